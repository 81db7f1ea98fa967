"""One solution of a PDE as a picture."""

import numpy as np

from pdebench.io.solutions.xdmf_grids import MeshArrays
from pdebench.report.page import png_bytes
from pdebench.report.plots import plot_field
from pdebench.report.style import literal, new_figure

MOST_PANELS = 12
#: By the number of a cell's corners
_TRIANGLES = {3: [[0, 1, 2]], 4: [[0, 1, 2], [0, 2, 3]]}


def solution_png(mesh: MeshArrays, title: str) -> bytes:
    """The first few arrays side by side, on a 2D mesh. A vector or tensor is shown by its magnitude."""
    points, cells, on_vertices, on_cells, _ = mesh
    triangles = cells[:, _TRIANGLES[cells.shape[1]]].reshape(-1, 3)
    shown = list(on_cells.items())[: max(MOST_PANELS // 2, MOST_PANELS - len(on_vertices))]
    panels = [(name, values.repeat(len(triangles) // len(cells))) for name, values in shown]
    for name, values in list(on_vertices.items())[: MOST_PANELS - len(panels)]:
        is_scalar = values.ndim == 1
        size = values if is_scalar else np.linalg.norm(values.reshape(len(values), -1), axis=1)
        panels.append((name if is_scalar else f"|{name}|", size))
    columns = 2 if len(panels) in (2, 4) else 3
    rows = -(-len(panels) // columns)
    figure, axes = new_figure(rows, columns)
    for ax, (name, values) in zip(axes.flat, panels, strict=False):
        plot_field(ax, points, triangles, values, "log a" if name == "log_a" else name)
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    width, height = np.ptp(points, axis=0)
    figure.set_figheight(0.4 + rows * (0.6 + 2.1 * np.clip(height / width, 0.4, 2)))
    figure.suptitle(literal(title))
    return png_bytes(figure)
