"""The settings with which a table is read."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from pdebench.core.schema import Number, Settings, setting

GradientUnits = Literal["auto", "raw", "normalised"]
DecimalMark = Literal[".", ","]
ColumnsBy = Literal["name", "position"]


def _units(value: Any) -> Any:
    return {"normalized": "normalised", "physical": "raw"}.get(str(value), value)


def _selection(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if not isinstance(value, Iterable):
        raise ValueError("should be a name, a position from 0, or a list of them")
    return list(value)


def _markers(value: Any) -> Any:
    if isinstance(value, str):
        return [] if value.casefold() == "none" else value.split(",")
    import numpy as np

    return value if value is None else np.ravel(value).tolist()


_Selection = Annotated[str | int | list[str | int] | None, BeforeValidator(_selection)]


class TableSettings(Settings):
    output: _Selection = setting(
        None,
        "The table's output column: a name, or a position from 0. Repeat it, or give a pattern, for several.",
        "COLUMN",
        repeated=True,
    )
    #: A file, or a description of the inputs
    bounds: Any = setting(
        None, "A file of the inputs, with columns name, lower, upper and optionally distribution.", "FILE"
    )
    inputs: _Selection = setting(
        None, "The table's input columns: names, patterns such as 'x*', or positions such as 0-6.", "COLUMNS"
    )
    gradients: Annotated[bool | str | int | list[str | int] | None, BeforeValidator(_selection)] = setting(
        None, "The gradient's columns, one for each input and output.", "COLUMNS", shown="found by name"
    )
    gradient_units: Annotated[GradientUnits, BeforeValidator(_units)] = setting(
        "auto", "The gradient's units.", "UNITS", meanings={"auto": "whichever matches the output's slope"}
    )
    rows: str | None = setting(None, "Use only these data rows, counted from 1, as in 1-50,60-.", "RANGES")
    drop_outside: bool = setting(False, "Leave out rows that are outside the bounds.")
    drop_missing: bool = setting(False, "Leave out rows with missing cells.")
    failed: Annotated[list[Number] | None, BeforeValidator(_markers)] = setting(
        None,
        "Leave out rows with these outputs, as in -1,1e30; or none.",
        "VALUES",
        shown="refuse marks of failure",
    )
    header: bool | None = setting(
        None, "The first row is a header, even if it holds numbers.", opposite="The first row is data."
    )
    sheet: str | None = setting(None, "The sheet of an xlsx file.", "NAME")
    decimal: DecimalMark | None = setting(None, "The decimal mark.", "MARK", shown="as the numbers show")
    columns_by: ColumnsBy | None = setting(
        None, "What a number that chooses a column means, under a numeric header.", "WHICH"
    )
