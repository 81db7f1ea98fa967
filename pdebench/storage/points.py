"""A table of points at which to predict."""

import os
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.storage.table_columns import Columns
from pdebench.storage.table_file import read_table


def read_points(path: str | os.PathLike[str], inputs: Inputs, decimal: str | None = None) -> Floats:
    """(k, m) points, with columns found by the inputs' names, or in their order if there is no header."""
    table = read_table(Path(path).expanduser(), inputs.names, decimal=decimal)
    if table.names:
        columns = list(map(Columns(table).one, inputs.names))
    elif table.width == len(inputs):
        columns = list(range(table.width))
    else:
        raise InputError(
            f"{path} has no header and {table.width} columns, but there are {len(inputs)} inputs"
        )
    points = table.values[:, columns]
    if not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise InputError(f"{path}, {table.where(row)}: there is no number for {inputs.names[column]!r}")
    return points
