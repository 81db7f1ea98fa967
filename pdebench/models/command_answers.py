"""Reading the outputs, and their gradients, from what a program printed."""

import re

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.wording import listed, option
from pdebench.models.dakota_results import read_results, require_no_failure
from pdebench.models.pointwise import Answer, SetupFault, miscounted
from pdebench.models.printed_numbers import LABEL, numbers_in


def read_answer(
    text: str, x: Floats, outputs: tuple[str, ...] | None = None, fixed: int = 0, is_file: bool = False
) -> Answer:
    """The answer at the point x. `outputs` are the names that were declared, if any.

    The last line holds the outputs, or those and then the gradient of each. Declared outputs may instead
    each follow their name, and any may be in Dakota's form. A gradient may leave out the `fixed` inputs of x.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    count, widths = len(outputs or "f"), {len(x), len(x) - fixed}
    require_no_failure(lines, is_file)
    if results := read_results(lines, outputs, widths, is_file):
        numbers = results[0] + [number for gradient in results[1] for number in gradient]
    else:
        numbers = (outputs and _by_name(lines, outputs, widths)) or _in_order(lines, x, outputs, widths)
    gradients = np.array(numbers[count:]) if len(numbers) > count else None
    if count == 1:
        return numbers[0], gradients
    return np.array(numbers[:count]), None if gradients is None else gradients.reshape(count, -1)


def _in_order(lines: list[str], x: Floats, outputs: tuple[str, ...] | None, widths: set[int]) -> list[float]:
    numbers, count = numbers_in(lines[-1]), len(outputs or "f")
    expected = f"a last line with f, or with f and its {min(widths)} derivatives"
    if outputs and count > 1:
        expected = (
            f"a last line with {count} numbers ({listed(outputs, 6)}), or with those and then the "
            f"{min(widths)} derivatives of each; or each output after its name, as in '{outputs[0]} = 1.5'"
        )
    if len(numbers) not in (count * (1 + width) for width in (0, *widths)):
        hint = f". If those are outputs, name them all with {option('outputs')}" * (len(numbers) > count)
        if re.fullmatch(r"\S*\d\S*\s+[^\W\d]\w*", lines[-1]):
            hint = f". If that is its value and label, name it with {option('outputs')}"
        raise miscounted(numbers)(f"the command should give {expected}, but gave {lines[-1][:200]!r}{hint}")
    if len(numbers) == count and (spread := max(_wrapped_lines(lines, x, count, each) for each in widths)):
        last = "number is f" if count == 1 else "line holds the outputs"
        raise SetupFault(
            f"the command's answer seems to be wrapped over {spread} lines; it should give {expected}. "
            f"If the last {last}, print 'f =' before it"
        )
    return numbers


def _wrapped_lines(lines: list[str], x: Floats, outputs: int, width: int) -> int:
    """NumPy and Fortran break long lines, and the last derivatives alone on one would pass for the outputs.

    How many lines an answer so broken takes up, whatever log comes before it; 0 if there is none.
    """

    def is_echo(numbers: list[float]) -> bool:
        return len(numbers) == len(x) and np.allclose(numbers, x, rtol=0.01, atol=0.01)

    numbers: list[float] = []
    first = len(lines) - 1
    while first and len(numbers) < outputs * width and not LABEL.match(lines[first]):
        if not (more := numbers_in(lines[first - 1])):
            break
        numbers, first = more + numbers, first - 1
    if lines[-1].count("]") > lines[-1].count("["):
        return max(2, len(lines) - first)
    if len(numbers) != outputs * width or is_echo(numbers):
        return 0
    above = numbers_in(lines[first - 1]) if first else []
    in_a_table = len(above) == len(numbers_in(lines[first])) and not (outputs > 1 and is_echo(above))
    return 0 if in_a_table else len(lines) - first


def _by_name(lines: list[str], outputs: tuple[str, ...], widths: set[int]) -> list[float]:
    """The numbers in the order of an unlabelled line; none if the last lines name no output."""
    found = _labelled(lines, outputs)
    if not found:
        return []
    if missing := [name for name in outputs if name not in found]:
        raise SetupFault(f"the command's last lines give {listed(found, 6)}, but not {listed(missing, 6)}")
    rows = [found[name] for name in outputs]
    for name, row in zip(outputs, rows, strict=True):
        if len(row) - 1 not in (0, *widths) or len(row) != len(rows[0]):
            raise miscounted(row if all(rows) else [])(
                f"the command gave {len(row)} number(s) for {name!r}; every output should have its value "
                f"alone, or every one its value and {min(widths)} derivatives"
            )
    return [row[0] for row in rows] + [number for row in rows for number in row[1:]]


def _labelled(lines: list[str], outputs: tuple[str, ...]) -> dict[str, list[float]]:
    """The numbers after each output's name, in the last lines that are all of the form `label = numbers`."""
    names = "|".join(map(re.escape, sorted(outputs, key=len, reverse=True)))
    label = re.compile(rf"""(?<![^\s,;{{])["']?({names}|[A-Za-z_]\w*)["']?\s*[=:]""")
    wanted, found = set(outputs), dict[str, list[float]]()
    for line in reversed(lines):
        before, *parts = label.split(line.removeprefix("{").removesuffix("}"))
        entries = list(zip(parts[::2], map(numbers_in, parts[1::2]), strict=True))
        if not entries or numbers_in(before):
            break
        for name, numbers in reversed(entries):
            if name in found:  # what lies above belongs to an earlier iteration
                return found
            if name in wanted:
                found[name] = numbers
    return found
