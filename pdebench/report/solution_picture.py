"""One solution of a PDE, or the statistics of many, as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pdebench.core.arrays import Floats, Integers
from pdebench.io.solutions.xdmf_grids import MeshArrays
from pdebench.report.labels import StandIns
from pdebench.report.page import png_bytes
from pdebench.report.plots import plot_field
from pdebench.report.solution_slice import middle_slice
from pdebench.report.style import fit_height, literal, mark_unreliable, new_figure, subscript

MOST_PANELS = 12
#: By the number of a cell's corners
_TRIANGLES = {3: [[0, 1, 2]], 4: [[0, 1, 2], [0, 2, 3]]}
Panel = tuple[str, Floats]


def solution_png(mesh: MeshArrays, title: str, outputs: Sequence[str] = ()) -> bytes:
    """The first few arrays side by side, on a 2D mesh. A vector or tensor is shown by its magnitude."""
    points, cells, on_vertices, on_cells, _ = mesh
    triangles = _triangles(cells)
    shown = list(on_cells.items())[: max(MOST_PANELS // 2, MOST_PANELS - len(on_vertices))]
    panels = [(name, values.repeat(len(triangles) // len(cells))) for name, values in shown]
    panels += [_magnitude(*item) for item in list(on_vertices.items())[: MOST_PANELS - len(panels)]]
    stand_ins = StandIns({"field": list(on_cells), "output": outputs})
    return png_bytes(_side_by_side(points, triangles, panels, title), stand_ins)


def statistics_png(mesh: MeshArrays, title: str, warnings: Sequence[str]) -> bytes:
    """Two rows for each of the first parts of u: its mean and spread, and their errors. In 3D, on a slice."""
    panels = [_magnitude(*item) for item in list(mesh.on_vertices.items())[:MOST_PANELS]]
    axes = list(range(mesh.points.shape[1]))
    if len(axes) == 2:
        points, triangles = mesh.points, _triangles(mesh.cells)
    else:
        cut = middle_slice(mesh.points, mesh.cells)
        axes.remove(cut.axis)
        points = np.column_stack([cut.of(mesh.points[:, axis]) for axis in axes])
        triangles = np.arange(len(points)).reshape(-1, 3)
        panels = [(name, cut.of(values)) for name, values in panels]
        title += f", on the plane s{subscript(cut.axis + 1)} = {cut.level:.4g}"
    figure = _side_by_side(points, triangles, panels, title, columns=2)
    for ax in figure.axes[: len(panels)]:
        ax.set(xlabel=f"s{subscript(axes[0] + 1)}", ylabel=f"s{subscript(axes[1] + 1)}")
    mark_unreliable(figure, warnings)
    if layout := figure.get_layout_engine():
        layout.execute(figure)  # with axes of a fixed shape, one pass leaves the last label outside
    return png_bytes(figure)


def _triangles(cells: Integers) -> Integers:
    return cells[:, _TRIANGLES[cells.shape[1]]].reshape(-1, 3)


def _magnitude(name: str, values: Floats) -> Panel:
    if values.ndim == 1:
        return name, values
    return f"|{name}|", np.linalg.norm(values.reshape(len(values), -1), axis=1)


def _side_by_side(
    points: Floats, triangles: Integers, panels: list[Panel], title: str, columns: int | None = None
) -> Figure:
    columns = columns or (2 if len(panels) in (2, 4) else 3)
    rows = -(-len(panels) // columns)
    figure, axes = new_figure(rows, columns)
    for ax, (name, values) in zip(axes.flat, panels, strict=False):
        plot_field(ax, points, triangles, values, "log a" if name == "log_a" else name)
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    fit_height(figure, points, rows)
    figure.suptitle(literal(title))
    return figure
