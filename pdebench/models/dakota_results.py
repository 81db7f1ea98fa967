"""Dakota's results files: each value before its label, then gradients in [ ], Hessians in [[ ]] and metadata.

A program's log may come before them. Its lines, such as "12 iterations", must not pass for results.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from pdebench.core.wording import counted, listed, option
from pdebench.models.pointwise import PointFailure, SetupFault, miscounted
from pdebench.models.printed_numbers import number_in, numbers_in

#: A number or a label, which may have an index
_WORD = r"[^\W\d][^\s\[\]]*\[\d+\]|[^\s\[\]]+"
#: A Hessian, a gradient, a word, or a bracket that has no partner
_TOKEN = re.compile(rf"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]|{_WORD}|\S")
#: What Dakota calls responses that have no names of their own
_DEFAULT_LABEL = re.compile(
    r"(?i)f\d*|(response_fn|obj_fn|least_sq_term|calibration_term|nln_ineq_con|nln_eq_con)(_\d+)?"
)
#: Words that follow a number in a log
_LOG_WORD = re.compile(
    r"(?i)\W+|(m?s|secs?|seconds?|minutes?|hours?|[kmg]i?b|bytes?|iters?|iterations?|steps?|errors|warnings?|"
    r"cells|nodes|elements|threads|processes|ranks|fail(ed|ures?)?|done|ok)\W*"
)
#: Lines for values that were not asked for. The limit spares reading a long log of numbers.
_MOST_FURTHER = 2000
_FAIL = re.compile(r"(?i)fail(ed|ure)?\W*")


class _Value(NamedTuple):
    number: float
    label: str | None = None


@dataclass
class _Results:
    values: list[_Value] = field(default_factory=list)
    gradients: list[list[float]] = field(default_factory=list)
    #: How many values come before the first bracket
    leading: int | None = None
    #: The lines before the results
    log: list[str] = field(default_factory=list)


def require_no_failure(lines: list[str], is_file: bool) -> None:
    """A results file that starts with "fail" reports a failure, whatever follows.

    Standard output may start with any warning, so there it is the word itself, first or after the log.
    """
    starts = re.match(r"(?i)fail" if is_file else r"(?i)fail\b", lines[0]) and not numbers_in(lines[0])
    last_text = next((line for line in reversed(lines) if not re.match(r"[-+.\d\[\]]", line)), "")
    if starts or _FAIL.fullmatch(last_text):
        raise PointFailure(f"the command reported a failure: {(lines[0] if starts else last_text)[:200]!r}")


def read_results(
    lines: list[str], outputs: tuple[str, ...] | None, widths: set[int], is_file: bool
) -> tuple[list[float], list[list[float]]] | None:
    """The outputs and their gradients, if any; None unless the last lines are in Dakota's form.

    `outputs` are the names that were declared, if any. A gradient's length is one of `widths`.
    """
    declared = {name.casefold() for name in outputs or ()}
    longest = len(outputs or "f") * (max(widths) + 2) ** 2 + _MOST_FURTHER
    results = _last_results(lines, declared, longest)
    values, gradients = results.values, results.gradients
    if gradients and len(gradients) != len(values):
        values = values[: results.leading]  # the others are metadata
    if not (values and _is_dakota(results, values, outputs, widths, is_file)):
        _refuse_damaged(lines, len(results.log), declared)
        return None
    chosen = _chosen([value.label for value in values], outputs)
    if gradients and (len(gradients) != len(values) or {*map(len, gradients)} not in ({w} for w in widths)):
        raise miscounted([value.number for value in values])(
            f"the command gave {counted(len(values), 'value')}, and gradients of "
            f"{listed(map(len, gradients), 6)} numbers; each value needs one of {min(widths)}, or none does"
        )
    return [values[k].number for k in chosen], [gradients[k] for k in chosen] if gradients else []


def _refuse_damaged(lines: list[str], first: int, declared: set[str]) -> None:
    """The last gradient of results that are cut short, or hold Fortran's stars, could pass for an answer."""
    end = "\n".join(lines[first:])
    if "[" in end:
        labelled = (len(words := line.split()) <= 2 and _is_known(words[-1], declared) for line in lines)
        if end.count("[") > end.count("]") or (end.startswith("[") and any(labelled)):
            raise PointFailure(f"the command's results are cut short or cannot be read: {lines[-1][:200]!r}")


def _is_known(label: str | None, declared: set[str]) -> bool:
    return bool(label and (label.casefold() in declared or _DEFAULT_LABEL.fullmatch(label)))


def _last_results(lines: list[str], declared: set[str], longest: int) -> _Results:
    """From as many of the last lines as can be results, up to `longest`."""

    def is_label(word: str) -> bool:
        return word.casefold() in declared or not (
            _LOG_WORD.fullmatch(word) or word[-1] in "=:,;" or numbers_in(word)
        )

    def may_be_results(line: str) -> bool:
        words = re.findall(_WORD, line.replace(",", " ") if "[" in line or "]" in line else line)
        labels = [k for k, word in enumerate(words) if number_in(word) is None]
        if not labels and line.count("[") > line.count("]") and not line.startswith("["):
            return False  # as NumPy wraps `print(f, gradient)`
        if labels == [0] and len(words) == 1:  # a label may have a line to itself
            return _is_known(words[0], declared)
        return all(k and k - 1 not in labels and is_label(words[k]) for k in labels)

    first = len(lines)
    while first > max(len(lines) - longest, 0) and may_be_results(lines[first - 1]):
        first -= 1
    # Rows of numbers before the first label, such as an echo of the inputs, belong to the log.
    labelled = next((k for k in range(first, len(lines)) if not numbers_in(lines[k])), first)
    rows = (k for k in range(first, labelled) if len(numbers_in(lines[k])) > 1 or "[" in lines[k])
    first = max(rows, default=first - 1) + 1
    results = _parsed("\n".join(lines[first:]))
    # After a log, a label below a number may be that of a value that is missing.
    if first and any(_is_known(line, declared) for line in lines[first:]):
        results = _Results()
    results.log = lines[:first]
    return results


def _parsed(text: str) -> _Results:
    """Empty unless all of the text is in Dakota's form."""
    results, may_label = _Results(), False
    for token in _TOKEN.findall(text):
        if token.startswith("[") and results.values and (numbers := numbers_in(token)):
            results.gradients += [] if token.startswith("[[") else [numbers]
            results.leading = len(results.values) if results.leading is None else results.leading
        elif (number := number_in(token)) is not None:
            results.values.append(_Value(number))
            may_label = True
            continue
        elif may_label and token[0] not in "[]":
            results.values[-1] = results.values[-1]._replace(label=token)
        else:
            return _Results()
        may_label = False
    return results


def _is_dakota(
    results: _Results, values: list[_Value], outputs: tuple[str, ...] | None, widths: set[int], is_file: bool
) -> bool:
    """Whether these are the answer, and not a log or the end of an answer in another form."""
    declared, gradients = {name.casefold() for name in outputs or ()}, results.gradients
    if any(_is_known(value.label, declared) for value in values):
        return True
    if values[-1].label:
        # With nothing to vouch for the label, an answer further up may be the real one.
        return bool(gradients or outputs) or not any(map(numbers_in, results.log))
    if gradients:
        return len(gradients) == len(values) and (not results.log or {*map(len, gradients)} <= widths)
    is_plain = not (results.log or results.leading or any(value.label for value in values))
    return is_file and is_plain and len(values) == len(declared) > 1


def _chosen(labels: list[str | None], outputs: tuple[str, ...] | None) -> list[int]:
    """The place of each output among the values."""
    count, given = len(outputs or "f"), [label for label in labels if label]
    for fold in (str, str.casefold):
        found, wanted_names = defaultdict[str, list[int]](list), [fold(name) for name in outputs or ()]
        for place, label in enumerate(labels):
            found[fold(label or "")].append(place)
        if len(set(wanted_names)) == count and all(len(found[name]) == 1 for name in wanted_names):
            return [found[name][0] for name in wanted_names]
    # What comes before the first response is the log's.
    if not outputs and (_ends_with_first(labels)):
        return [len(labels) - 1]
    if len(labels) != count:
        wanted = f"{listed(outputs, 6)}, each once" if outputs else "f alone"
        hint = f". If those are outputs, name them with {option('outputs')}" * (len(labels) > count)
        raise SetupFault(
            f"the command should give {wanted}, but gave {counted(len(labels), 'value')}"
            + f", labelled {listed(given, 6)}" * bool(given)
            + hint
        )
    return _by_position(labels, outputs or ())


def _ends_with_first(labels: list[str | None]) -> bool:
    *earlier, last = labels
    if last == "response_fn_1":
        return not any(_is_known(label, set()) for label in earlier)
    return last in ("f", "f1", "obj_fn") and not any(earlier)


def _by_position(labels: list[str | None], outputs: tuple[str, ...]) -> list[int]:
    """Dakota ignores labels unless asked. Here, those that say something else than the order are heeded."""
    places = list(range(len(labels)))
    numbered = [re.fullmatch(r"(.*?)(\d+)", label or "") for label in labels]
    are_default = all(label is None or _DEFAULT_LABEL.fullmatch(label) for label in labels)
    are_counted = outputs == tuple(f"f{k + 1}" for k in range(len(outputs)))
    if are_default and len({match and match[1] for match in numbered}) == 1 and all(numbered):
        return sorted(places, key=[int(match[2]) for match in numbered if match].__getitem__)
    agree = all(
        not label or label.casefold() == name.casefold() for label, name in zip(labels, outputs, strict=False)
    )
    if are_default or are_counted or agree:
        return places
    raise SetupFault(
        f"the command's values are labelled {listed(filter(None, labels), 6)}, but its outputs are "
        f"{listed(outputs, 6)}; give {option('outputs')} the names that it prints"
    )
