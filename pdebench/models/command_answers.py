"""Reading the outputs, and their gradients, from what a program printed."""

import re

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.wording import listed, option
from pdebench.models.pointwise import Answer, PointFailure

_LABEL = re.compile(r"^[A-Za-z_]\w*\s*[=:]")


def read_answer(text: str, x: Floats, outputs: tuple[str, ...] | None = None, fixed: int = 0) -> Answer:
    """The answer at the point x. `outputs` are the names that were declared, if any.

    The last line holds the outputs, or those and then the gradient of each. Declared outputs may instead
    each follow their name. A gradient may leave out the entries of x that are `fixed`.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    count = len(outputs or "f")
    sizes = sorted({len(x) - fixed, len(x)})
    numbers = (outputs and _by_name(lines, outputs, sizes)) or _in_order(lines, x, outputs, sizes)
    gradients = np.array(numbers[count:]) if len(numbers) > count else None
    if count == 1:
        return numbers[0], gradients
    return np.array(numbers[:count]), None if gradients is None else gradients.reshape(count, -1)


def _numbers(line: str) -> list[float]:
    """The numbers that make up a line, after a label such as "f =" if it has one; none for other text."""
    words = re.findall(r"[^\s,;\[\]()]+", _LABEL.sub("", line))
    try:
        return [float(word.lower().replace("d", "e")) for word in words]
    except ValueError:
        return []


def _in_order(lines: list[str], x: Floats, outputs: tuple[str, ...] | None, sizes: list[int]) -> list[float]:
    """`sizes` are the numbers of derivatives that an output may have."""
    numbers, count = _numbers(lines[-1]), len(outputs or "f")
    expected = f"a last line with f, or with f and its {_either(sizes)} derivatives"
    if outputs and count > 1:
        expected = (
            f"a last line with {count} numbers ({listed(outputs, 6)}), or with those and then the "
            f"{_either(sizes)} derivatives of each; or each output after its name, as in '{outputs[0]} = 1.5'"
        )
    if len(numbers) not in [count * (1 + size) for size in (0, *sizes)]:
        hint = f". If those are outputs, name them all with {option('outputs')}" * (len(numbers) > count)
        raise PointFailure(f"the command should give {expected}, but gave {lines[-1][:200]!r}{hint}")
    if len(numbers) == count and (spread := max(_wrapped_lines(lines, x, count, size) for size in sizes)):
        last = "number is f" if count == 1 else "line holds the outputs"
        raise PointFailure(
            f"the command's answer seems to be wrapped over {spread} lines; it should give {expected}. "
            f"If the last {last}, print 'f =' before it"
        )
    return numbers


def _either(sizes: list[int]) -> str:
    return " or ".join(map(str, sizes))


def _wrapped_lines(lines: list[str], x: Floats, outputs: int, size: int) -> int:
    """NumPy and Fortran break long lines, and the last derivatives alone on one would pass for the outputs.

    How many lines an answer so broken takes up, whatever log comes before it; 0 if there is none.
    """

    def is_echo(numbers: list[float]) -> bool:
        return len(numbers) == len(x) and np.allclose(numbers, x, rtol=0.01, atol=0.01)

    numbers: list[float] = []
    first = len(lines) - 1
    while first and len(numbers) < outputs * size and not _LABEL.match(lines[first]):
        if not (more := _numbers(lines[first - 1])):
            break
        numbers, first = more + numbers, first - 1
    if lines[-1].count("]") > lines[-1].count("["):
        return max(2, len(lines) - first)
    if len(numbers) != outputs * size or is_echo(numbers):
        return 0
    above = _numbers(lines[first - 1]) if first else []
    in_a_table = len(above) == len(_numbers(lines[first])) and not (outputs > 1 and is_echo(above))
    return 0 if in_a_table else len(lines) - first


def _by_name(lines: list[str], outputs: tuple[str, ...], sizes: list[int]) -> list[float]:
    """The numbers in the order of an unlabelled line; none if the last lines name no output."""
    found = _labelled(lines, outputs)
    if not found:
        return []
    if missing := [name for name in outputs if name not in found]:
        raise PointFailure(f"the command's last lines give {listed(found, 6)}, but not {listed(missing, 6)}")
    rows = [found[name] for name in outputs]
    for name, row in zip(outputs, rows, strict=True):
        if len(row) - 1 not in (0, *sizes) or len(row) != len(rows[0]):
            raise PointFailure(
                f"the command gave {len(row)} number(s) for {name!r}; every output should have its value "
                f"alone, or every one its value and {_either(sizes)} derivatives"
            )
    return [row[0] for row in rows] + [number for row in rows for number in row[1:]]


def _labelled(lines: list[str], outputs: tuple[str, ...]) -> dict[str, list[float]]:
    """The numbers after each output's name, in the last lines that are all of the form `label = numbers`."""
    names = "|".join(map(re.escape, sorted(outputs, key=len, reverse=True)))
    label = re.compile(rf"""(?<![^\s,;{{])["']?({names}|[A-Za-z_]\w*)["']?\s*[=:]""")
    wanted, found = set(outputs), dict[str, list[float]]()
    for line in reversed(lines):
        before, *parts = label.split(line.removeprefix("{").removesuffix("}"))
        entries = list(zip(parts[::2], map(_numbers, parts[1::2]), strict=True))
        if not entries or _numbers(before):
            break
        for name, numbers in reversed(entries):
            if name in found:  # what lies above belongs to an earlier iteration
                return found
            if name in wanted:
                found[name] = numbers
    return found
