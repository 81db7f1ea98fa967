"""Draw the figures of examples.md: python docs/example_figures.py [NAME...]."""

import runpy
import sys
from pathlib import Path

import numpy as np
from matplotlib.tri import LinearTriInterpolator, Triangulation
from PIL import Image

import pdebench as pb
from pdebench.report.style import new_figure

DOCS = Path(__file__).parent


def contours(ax, mesh, values, title):
    ax.figure.colorbar(ax.tricontourf(mesh, values, levels=12, cmap="viridis"), ax=ax)
    ax.set_title(title, fontsize=10)


def scalar(title):
    return lambda ax, mesh, u: contours(ax, mesh, u, title)


def deformed(ax, mesh, u):
    moved = Triangulation(mesh.x + 700 * u[:, 0], mesh.y + 700 * u[:, 1], mesh.triangles)
    contours(ax, moved, -1e6 * u[:, 1], "drop (µm), drawn 700 times larger")
    ax.plot([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], "k--", linewidth=0.7)


def flow(ax, mesh, u):
    contours(ax, mesh, u[:, 2], "pressure, and velocity")
    grid = np.meshgrid(np.linspace(0.04, 0.84, 5), np.linspace(1 / 12, 11 / 12, 11))
    ax.quiver(*grid, *(LinearTriInterpolator(mesh, u[:, k])(*grid) for k in range(2)), color="white", scale=7)


def heads(ax, mesh, u):
    contours(ax, mesh, u, "head (m), and the wells")
    ax.plot([1500, 2100], [1050, 1550], "v", color="white", markeredgecolor="black")


#: The title of each example's field, what draws its solution, and the label of its first output
FIGURES = {
    "advection_diffusion": ("log k", scalar("concentration (g/m³)"), "outlet (g/m³)"),
    "nonlinear_diffusion": ("log k", scalar("temperature"), "average"),
    "elasticity": ("log E", deformed, "sag (µm)"),
    "heat": ("log k", scalar("temperature after 10 days (°C)"), "average (°C)"),
    "stokes": ("log μ", flow, "inlet_pressure"),
    "aquifer": ("log a", heads, "north (m)"),
}


def draw(name):
    field_title, draw_solution, label = FIGURES[name]
    model = runpy.run_path(str(DOCS.parent / "examples" / f"{name}.py"))["model"]
    run = pb.sample(model, 300, seed=list(FIGURES).index(name), method="mc").output(0)
    fields = model.fields(run.x[0])
    mesh, (field,) = Triangulation(*fields.points.T, fields.cells), fields.inputs.values()
    figure, (left, middle, right) = new_figure(1, 3)
    figure.get_layout_engine().set(wspace=0.08)
    figure.colorbar(left.tripcolor(mesh, facecolors=field, cmap="cividis"), ax=left)
    left.set_title(f"one sample of {field_title}", fontsize=10)
    draw_solution(middle, mesh, fields.u)
    for ax in (left, middle):
        ax.set_aspect("equal")
        ax.margins(0)
    right.plot(run.x @ run.space.eigenvectors[:, 0], run.f, ".", markersize=3)
    right.set(xlabel="x along the leading direction", ylabel=label)
    right.set_title(f"{len(run)} samples", fontsize=10)
    path = DOCS / "examples" / f"{name}.png"
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or FIGURES:
        draw(name)
