"""Problems that each stretch pb.PDE in one way, as functions from a folder and a size to its arguments."""

from pathlib import Path
from typing import Any

import meshio
import numpy as np
import ufl

import pdebench as pb
from benchmarks.baselines import write_unstructured_square
from benchmarks.plain_problem import example_arguments

Arguments = dict[str, Any]


def example(name: str, _: Path, mesh: int | str, **changes: Any) -> Arguments:
    """With its first output alone."""
    arguments = example_arguments(name)
    return arguments | {"mesh": mesh, "outputs": dict(list(arguments["outputs"].items())[:1])} | changes


def advection(folder: Path, mesh: int | str, **changes: Any) -> Arguments:
    return example("advection_diffusion", folder, mesh, **changes)


def quadratic(folder: Path, mesh: int | str) -> Arguments:
    """With the rule at whose points the loop holds the field."""

    def residual(u: Any, v: Any, w: Any) -> Any:
        flow = w.speed * 4 * w.x[1] * (1 - w.x[1]) * u.dx(0) * v
        return (ufl.exp(w.log_k) * ufl.dot(ufl.grad(u), ufl.grad(v)) + flow) * w.dx(degree=4)

    return advection(folder, mesh, residual=residual, element=("P", 2))


def solid(folder: Path, divisions: int) -> Arguments:
    def residual(u: Any, v: Any, w: Any) -> Any:
        strain = ufl.sym(ufl.grad(u))
        stress = ufl.exp(w.log_E) * (strain + 0.75 * ufl.tr(strain) * ufl.Identity(3))
        return ufl.inner(stress, ufl.grad(v)) * w.dx + 1e6 * v[1] * w.ds("right")

    changes = {"residual": residual, "element": ("P", 1, (3,)), "dirichlet": {"left": (0, 0, 0)}}
    return example("elasticity", folder, f"cube:{divisions}", **changes)


def in_a_cube(folder: Path, divisions: int) -> Arguments:
    return advection(folder, f"cube:{divisions}")


def unstructured(folder: Path, side: int) -> Arguments:
    return advection(folder, str(write_unstructured_square(folder / "square.msh", side)))


def curved(folder: Path, side: int) -> Arguments:
    """Triangles of second order, whose nodes a smooth map of the square onto itself has moved."""
    straight = meshio.read(write_unstructured_square(folder / "straight.msh", side), "gmsh")
    cells = straight.cells_dict["triangle"]
    edges, middle = np.unique(np.sort(cells[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), True, True, axis=0)[
        ::2
    ]
    nodes = np.vstack([straight.points, straight.points[edges].mean(axis=1)])
    nodes[:, :2] += 0.03 * np.sin(2 * np.pi * nodes[:, :2]).prod(axis=1, keepdims=True)
    cells = np.hstack([cells, len(straight.points) + middle.reshape(-1, 3)])
    meshio.Mesh(nodes, [("triangle6", cells)]).write(path := folder / "curved.vtu")
    return quadratic(folder, str(path))


def many_steps(folder: Path, steps: int) -> Arguments:
    return example("heat", folder, 48, steps=steps)


def many_outputs(folder: Path, count: int, name: str = "advection_diffusion", **changes: Any) -> Arguments:
    probes = np.random.default_rng(0).uniform(0.05, 0.95, (count, 2)).tolist()
    return example(name, folder, 48, outputs={"probe": probes}, **changes)


def fast_outputs(folder: Path, count: int) -> Arguments:
    """In the fast case."""
    changes = {
        "residual": lambda u, v, w: (ufl.exp(w.log_k) * ufl.dot(ufl.grad(u), ufl.grad(v)) - v) * w.dx,
        "inputs": {"log_k": pb.RandomField(length=0.3, terms=20)},
    }
    return many_outputs(folder, count, **changes)


def many_terms(folder: Path, terms: int) -> Arguments:
    field = pb.RandomField(kernel="matern", length=0.1, variance=0.25, terms=terms, mean=np.log(0.05))
    return advection(folder, 72, inputs={"log_k": field, "speed": [0.5, 2]})


def several_fields(folder: Path, mesh: int) -> Arguments:
    def residual(u: Any, v: Any, w: Any) -> Any:
        flux = ufl.as_vector([ufl.exp(w.log_kx) * u.dx(0), ufl.exp(w.log_ky) * u.dx(1)])
        return (ufl.dot(flux, ufl.grad(v)) + (ufl.exp(w.log_decay) * u - w.source) * v) * w.dx

    names = ("log_kx", "log_ky", "log_decay", "source")
    inputs = {name: pb.RandomField(length=0.1 * (k + 1), terms=25) for k, name in enumerate(names)}
    return advection(folder, mesh, residual=residual, inputs=inputs)


def discontinuous(folder: Path, mesh: int) -> Arguments:
    """Diffusion by the interior penalty method."""

    def residual(u: Any, v: Any, w: Any) -> Any:
        k, penalty = ufl.exp(w.log_k), 20 / ufl.CellDiameter(w.mesh)
        step, test_step = ufl.jump(u, w.n), ufl.jump(v, w.n)
        inside = ufl.avg(k * penalty) * ufl.dot(step, test_step)
        inside -= ufl.dot(ufl.avg(k * ufl.grad(u)), test_step) + ufl.dot(ufl.avg(k * ufl.grad(v)), step)
        wall = k * (penalty * u * v - ufl.dot(ufl.grad(u), w.n) * v - ufl.dot(ufl.grad(v), w.n) * u)
        return (
            (k * ufl.dot(ufl.grad(u), ufl.grad(v)) - w.speed * v) * w.dx + inside * w.dS + wall * w.ds("left")
        )

    return advection(folder, mesh, residual=residual, element=("DG", 1), dirichlet={})
