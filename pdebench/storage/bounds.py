"""Files of bounds: one row for each input, with its name and range."""

import math
import os
import tomllib
from itertools import islice
from pathlib import Path
from typing import Any

from pdebench.core.errors import InputError
from pdebench.core.inputs import MAX_INPUTS, Input, Inputs
from pdebench.storage.input_specs import input_from_spec, inputs_from_spec, spec_key
from pdebench.storage.table_cells import Row, find_decimal, is_number, number, read_rows
from pdebench.storage.table_layout import filled_width, uncommented

_PLAIN_ORDER: list[str | None] = ["name", "lower", "upper", "distribution"]


def inputs_from(source: Any, decimal: str | None = None) -> Inputs:
    """Inputs from a file of bounds (a table, or TOML with [inputs]), or from a description in Python."""
    if not isinstance(source, str | os.PathLike):
        return inputs_from_spec(source)
    path = Path(source).expanduser()
    return _read_toml(path) if path.suffix.lower() == ".toml" else _read_table(path, decimal)


def _read_toml(path: Path) -> Inputs:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return inputs_from_spec(document.get("inputs", document))


def _is_header(row: Row) -> bool:
    return len(set(map(spec_key, row.cells)) - {None}) > 1 and not any(map(is_number, row.cells))


def _is_remark(row: Row, keys: list[str | None]) -> bool:
    """A comment, a spreadsheet's total, or a row of units, which has neither name nor numbers."""
    name = dict(zip(keys, row.cells, strict=False)).get("name", "")
    is_units = (not name or name.startswith(("[", "("))) and not any(map(is_number, row.cells))
    return row.cells[0].startswith("#") or name == "Total" or is_units


def _read_table(path: Path, decimal: str | None) -> Inputs:
    rows = list(islice(read_rows(path, default_sheet="bounds"), 2 * MAX_INPUTS))
    header = next(filter(_is_header, rows), None)
    keys = _PLAIN_ORDER
    if header:
        keys = [spec_key(cell) for cell in uncommented(header.cells, len(rows[-1].cells))]
        if "name" not in keys and keys[0] is None:
            keys[0] = "name"
        rows = [row for row in rows if row.line > header.line and row.cells != header.cells]
    rows = [row for row in rows if not _is_remark(row, keys)]
    if not rows or "name" not in keys or (not header and not any(map(is_number, rows[0].cells))):
        raise InputError(f"{path} should have the columns name, lower and upper, and a row for each input")
    if len(rows) > MAX_INPUTS:
        raise InputError(f"{path} lists more than {MAX_INPUTS:,} inputs, which is the limit")
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has more than one column that stands for {twice[0]!r}")
    decimal = decimal or find_decimal(rows, path)
    return Inputs(_input_of(row, keys, decimal, path) for row in rows)


def _input_of(row: Row, keys: list[str | None], decimal: str, path: Path) -> Input:
    try:
        if filled_width(row.cells) > len(keys):
            raise InputError(f"it has {filled_width(row.cells)} cells for {len(keys)} columns")
        fields: dict[str, Any] = {
            key: cell for key, cell in zip(keys, row.cells, strict=False) if key and cell
        }
        if "name" not in fields:
            raise InputError("the name is missing")
        for key in fields.keys() - {"name", "distribution"}:
            value = number(fields[key].removesuffix("%") if key == "percent" else fields[key], decimal)
            if math.isnan(value):
                raise InputError(f"{key} of {fields['name']!r} should be a number, not {fields[key]!r}")
            fields[key] = value
        return input_from_spec(fields["name"], fields)
    except InputError as error:
        raise InputError(f"{path}, line {row.line}: {error}") from None
