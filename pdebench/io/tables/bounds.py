"""Files of bounds, ours and SALib's: one row for each input, with its range and perhaps its name."""

import difflib
import math
import os
import re
import tomllib
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pdebench.core.errors import InputError
from pdebench.core.input_specs import TEXT_FORM, InputsLike, input_from_spec, parse_inputs, spec_key
from pdebench.core.inputs import Inputs
from pdebench.core.paths import PathLike, user_path
from pdebench.core.random_input import DISTRIBUTIONS, MAX_INPUTS, Input
from pdebench.io.tables.cells import RECALCULATE, TextRow, filled_width, find_decimal, is_number, number
from pdebench.io.tables.header import uncommented
from pdebench.io.tables.text_rows import raw_rows, trimmed

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_DISTRIBUTIONS = {*DISTRIBUTIONS, "log", "lin", "linear", "gaussian", "unif"}
#: What SALib's two bounds stand for, if they are none
_SALIB = {"norm": ("mean", "std"), "lognorm": ("mu", "sigma")}


class Bounds(NamedTuple):
    items: list[Input]
    #: False if x1, x2, … only stand in for names
    are_named: bool


def inputs_from(source: InputsLike | PathLike, name: str = "inputs") -> Inputs:
    """A model's inputs, from a file of bounds or a description. `name` is the keyword that gave them."""
    return Inputs(read_bounds(source, name, None, None).items)


def read_bounds(source: Any, name: str, decimal: str | None, columns: set[str] | None) -> Bounds:
    """A table's `columns`, in lower case, tell an input from a total or comment that looks alike."""
    if isinstance(source, str | os.PathLike) and not _is_description(source):
        path = user_path(source)
        if isinstance(source, str) and not re.search("[./]", source) and not os.path.exists(path):
            raise InputError(f"{name} {source!r:.80} is neither a file nor a description such as {TEXT_FORM}")
        if path.suffix.lower() != ".toml":
            return _read_table(path, decimal, columns)
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
        source = document.get("inputs", document)
    items = parse_inputs(source, name)
    is_bare = bool(items) and items[0].name == "x1" and "x1" not in str(source)  # as a count or pairs are
    return Bounds(items, not is_bare or "x1" in (columns or ()))


def _is_description(source: PathLike) -> bool:
    """Whether text is meant as a count or as "a=0:1", mistakes and all, and not as the name of a file."""
    if not isinstance(source, str) or os.path.isfile(user_path(source)) or re.search(r"\.[A-Za-z]+$", source):
        return False
    return source.isdecimal() or bool(re.search(r"[:±%]|\+/?-|=.*\(.*\)|^[^/]*=[^/]*$", source))


def _read_table(path: Path, decimal: str | None, columns: set[str] | None) -> Bounds:
    rows = list(islice(trimmed(raw_rows(path, None, decimal, "bounds")), 2 * MAX_INPUTS))
    at = next((k for k, (_, cells) in enumerate(rows) if _is_header(cells)), -1)
    header = rows[at][1] if at >= 0 else []
    rows = [row for row in rows[at + 1 :] if row[1] != header and not _is_remark(row[1], header, columns)]
    if not rows or not (header or any(map(is_number, rows[0][1]))):
        raise InputError(f"{path} should have the columns name, lower and upper, and a row for each input")
    if len(rows) > MAX_INPUTS:
        raise InputError(f"{path} lists more than {MAX_INPUTS:,} inputs, which is the limit")
    keys = _headed_keys(header, rows[-1][1], len(rows)) if header else _plain_keys(rows, path)
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has more than one column that stands for {twice[0]!r}")
    decimal = decimal or find_decimal(rows, path)
    total = next(filter(_TOTAL.fullmatch, rows[-1][1]), None)
    if total and total.casefold() not in (columns or ()) and _adds_up([cells for _, cells in rows], decimal):
        line, last = rows.pop()
        if columns is None and all(filled_width(cells) <= filled_width(last) for _, cells in rows):
            raise InputError(
                f"{path}, line {line}: {total!r} may be an input or the sum of the rows above; move it above "
                "them if it is an input, or else delete it"
            )
    items: list[Input] = []
    for line, cells in rows:
        try:
            items.append(_input_of(cells, keys, decimal, "" if "name" in keys else f"x{len(items) + 1}"))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return Bounds(items, "name" in keys)


def _key(heading: str) -> str | None:
    return "group" if heading.casefold() in ("group", "groups") else spec_key(heading)


def _is_header(cells: list[str]) -> bool:
    return len(set(map(_key, cells)) - {None}) > 1 and not any(map(is_number, cells))


def _is_remark(cells: list[str], header: list[str], columns: set[str] | None) -> bool:
    """A comment, or a row of units or of empty totals, which has neither an input's name nor numbers."""
    name = next((cell for cell, word in zip(cells, header, strict=False) if _key(word) == "name"), cells[0])
    is_nameless = re.match(r"-?$|[\[(]", name) or _TOTAL.fullmatch(name)
    is_remark = cells[0].startswith("#") or (is_nameless and not any(map(is_number, cells)))
    return bool(is_remark) and not (name and columns and name.casefold() in columns)


def _adds_up(rows: list[list[str]], decimal: str) -> bool:
    """Whether the last row holds the sums of the others."""
    *above, last = ([number(cell, decimal) for cell in cells] for cells in rows)
    sums = [sum(row[k] for row in above if k < len(row) and math.isfinite(row[k])) for k in range(len(last))]
    misses = (abs(a - b) > 1e-3 * abs(b) + 1e-12 for a, b in zip(sums, last, strict=True))
    return len(above) > 1 and not any(misses)


def _headed_keys(header: list[str], last: list[str], count: int) -> list[str | None]:
    keys = list(map(_key, uncommented(header, len(last))))
    # R heads no column of the rows' names or numbers.
    if "name" not in keys and any(last[len(keys) :]) and (last[0] == str(count) or not is_number(last[0])):
        return [None if is_number(last[0]) else "name", *keys]
    return ["name", *keys[1:]] if "name" not in keys and keys[0] is None else keys


def _plain_keys(rows: list[TextRow], path: Path) -> list[str | None]:
    """A fourth column is our distribution or SALib's group, and SALib's distribution is the fifth."""
    if all(is_number(cells[0]) and not any(map(is_number, cells[2:])) for _, cells in rows):
        return ["lower", "upper", "distribution"]
    fourth = {cells[3].lower().replace("-", ""): line for line, cells in rows if filled_width(cells) == 4}
    if fourth.keys() <= _DISTRIBUTIONS and all(filled_width(cells) < 5 for _, cells in rows):
        return ["name", "lower", "upper", "distribution"]
    for word, line in fourth.items():
        if is_number(word) or difflib.get_close_matches(word, [*_DISTRIBUTIONS, "triang", "weibull"], 1, 0.8):
            raise InputError(
                f"{path}, line {line}: {word!r} is where SALib has a group, but does not look like one; head "
                "the columns, as in name, lower, upper, group, distribution"
            )
    return ["name", "lower", "upper", "group", "distribution"]


def _input_of(cells: list[str], keys: list[str | None], decimal: str, name: str) -> Input:
    if filled_width(cells) > len(keys):
        raise InputError(f"it has {filled_width(cells)} cells for {len(keys)} columns")
    fields: dict[str, Any] = {key: cell for key, cell in zip(keys, cells, strict=False) if key and cell}
    if not (name := fields.pop("name", name)):
        raise InputError("the name is missing")
    fields.pop("group", None)
    for key in fields.keys() - {"distribution"}:
        if math.isinf(value := number(fields[key], decimal)):
            raise InputError(f"{key} of {name!r} {RECALCULATE}")
        if not math.isnan(value):  # input_from_spec judges other text, such as inf
            fields[key] = number(fields[key].removesuffix("%"), decimal) if key == "percent" else value
    is_salib = "group" in keys and fields.keys() == {"lower", "upper", "distribution"}
    return input_from_spec(name, _from_salib(**fields) if is_salib else fields)


def _from_salib(lower: Any, upper: Any, distribution: str) -> dict[str, Any]:
    if distribution == "truncnorm":
        raise InputError("truncnorm needs four numbers; head the columns name,lower,upper,mean,std,dist")
    if distribution != "triang":
        first, second = _SALIB.get(distribution, ("lower", "upper"))
        return {first: lower, second: upper, "distribution": distribution}
    if {type(lower), type(upper)} != {float} or not (lower > 0 and 0 <= upper <= 1):
        raise InputError(
            "SALib's triang runs from 0 to the first number, and the second is its peak's share of that; "
            "for any other, head the columns name, lower, mode, upper and distribution"
        )
    return {"lower": 0, "mode": lower * upper, "upper": lower, "distribution": distribution}
