"""The solvers' tables against the field's own modes."""

import numpy as np
import pytest

from pdebench.fields.build import build_field
from pdebench.fields.settings import FieldSettings
from pdebench.pde.edge_solvers.coefficient import arrays_for, log_coefficient, project_gradients
from pdebench.pde.placed_fields.tabulate import expand


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", ["separable", "matern"])
@pytest.mark.parametrize("seed", range(4))
def test_a_grid_with_ragged_edges_and_holes(kernel, seed):
    """So is one rank's part of a mesh. Separable modes must not fall back to a table of every point."""
    random = np.random.default_rng(seed)
    rows, columns = np.indices((int(random.integers(20, 60)), int(random.integers(300, 500))))
    ragged = columns < columns.max() - random.integers(9, size=(len(rows), 1))
    kept = ragged & (np.hypot(rows - 10, columns - random.integers(200)) > 3)
    points = np.column_stack([(columns + rows % 2 / 2)[kept] / 500, rows[kept] / 60])
    field = build_field(FieldSettings(kernel=kernel, length=0.1, mean=0.3, terms=60), np.zeros(2), np.ones(2))
    expansion, modes, x = expand(field, points), field.modes(points), random.standard_normal((5, 60))
    assert log_coefficient(expansion, x) == pytest.approx(0.3 + x @ modes.T, abs=1e-12)
    assert (expansion.by_line.across.size < modes.size / 10) == (kernel == "separable")

    arrays, gradients = arrays_for(expansion), np.empty((3, 60))
    arrays.a[:] = random.standard_normal(arrays.a.shape)
    project_gradients(expansion, arrays, gradients)
    assert gradients == pytest.approx(arrays.a[0, : len(points), :3].T @ modes, abs=1e-10)
