"""Whole solutions of a PDE: one for ParaView, or many as training data."""

import json
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import require_bool, require_kind
from pdebench.core.arrays import Floats, one_point
from pdebench.core.communicator import Comm
from pdebench.core.digest import digest_name, digest_of
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.paths import PathLike, user_path
from pdebench.driver.estimate import Progress, require_progress
from pdebench.driver.training_data import TrainingSet
from pdebench.estimators.settings import SamplingSettings
from pdebench.io.ownership import claimed_file
from pdebench.io.solutions.paraview import claim_xdmf, picture_file, write_xdmf
from pdebench.io.solutions.xdmf_grids import MeshArrays
from pdebench.parallel.pool import call_once
from pdebench.parallel.ranks import ranks_of
from pdebench.pde.equation import PDE
from pdebench.pde.solution_fields import Fields, named_adjoints, named_inputs, named_parts
from pdebench.report.solution_text import solution_title
from pdebench.sampling.points import PointStream

_DEFAULT = SamplingSettings.defaults()


@dataclass(frozen=True)
class Solution(Displayed):
    """One solve, and the files that it was written to."""

    #: (m,) the inputs, in normalised units
    x: Floats
    #: The field inputs, u and the adjoint on the mesh, with f and its gradient
    fields: Fields
    #: The file for ParaView. Its arrays are in an HDF5 file beside it.
    xdmf: Path
    #: A PNG of the fields; None for a 3D mesh
    picture: Path | None

    def _description(self) -> Description:
        return Description("Solution", {"f": self.fields.f, "xdmf": self.xdmf, "picture": self.picture})


def write_solution(
    model: PDE,
    x: ArrayLike | None = None,
    seed: int = _DEFAULT.seed,
    out: PathLike | None = None,
    overwrite: bool = False,
    *,
    comm: Comm | None = None,
) -> Solution:
    """Solve at one point, and write the field inputs, u and the adjoint for ParaView.

    A problem in time gives u at every step. The call is collective.

    Args:
        model: The problem to solve.
        x: (m,) the inputs, in normalised units. By default, the seed's first Monte Carlo point.
        seed: Of that point.
        out: A file ending in .xdmf, or a folder, in which the name follows the settings. By default, runs/.
        overwrite: Replace the results of other settings at `out`.
        comm: The mpi4py communicator whose ranks make the call. By default, all that were launched.
    """
    _check_arguments(model, overwrite)
    stream = PointStream(model.inputs, SamplingSettings.checked(seed=seed).seed, "mc")
    point = stream.points(0, 1)[0][0] if x is None else one_point(x, len(model.inputs))
    request = {"model": _identity(model), "x": point.tolist()}
    xdmf = _destination(out, digest_name("solve", request), (".xdmf", ".xmf"))
    png = picture_file(xdmf) if model._domain.dimension == 2 else None
    ranks = ranks_of(comm)

    with claimed_file(xdmf, ranks):
        ranks.on_root(lambda: claim_xdmf(xdmf, png, digest_of(request), overwrite))
        solution = Solution(point, call_once(model, ranks, lambda: model.fields(point)), xdmf, png)
        history = model._history(point)

        def write() -> None:
            try:
                _write(solution, history, _attributes(model, request))
            finally:
                _keep_in_step(model, history)

        if not ranks.is_root:
            _keep_in_step(model, history)
        ranks.on_root(write)
    return solution


def _keep_in_step(model: PDE, history: Iterator[object]) -> None:
    """Ranks that share the mesh all take every step, even if rank 0 has failed to write one."""
    if model.group is not None:
        deque(history, maxlen=0)


def _write(solution: Solution, history: Iterator[tuple[float, Floats]], attributes: dict[str, str]) -> None:
    from pdebench.report.solution_picture import solution_png  # only the rank that draws loads Matplotlib

    fields = solution.fields
    on_vertices = named_parts(fields, fields.u) | named_adjoints(fields)
    steps = ((time, named_parts(fields, u)) for time, u in history)
    mesh = MeshArrays(fields.points, fields.cells, on_vertices, named_inputs(fields, on_vertices), steps)
    others = {"x": solution.x, "f": np.asarray(fields.f), "gradient": fields.gradient}
    picture = solution_png(mesh, solution_title(fields)) if solution.picture else None
    write_xdmf(solution.xdmf, mesh, others, attributes, picture)


def write_training_data(
    model: PDE,
    samples: int,
    seed: int = _DEFAULT.seed,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    *,
    comm: Comm | None = None,
) -> Path:
    """Write x, the field inputs, u, f and its gradient at many Monte Carlo points into one HDF5 file.

    In time, u is that of the last step. The call is collective. The same call resumes one that was stopped,
    on any number of ranks.

    Args:
        model: The problem to solve.
        samples: How many points.
        seed: Of the points, which are those of `sample` with `method="mc"`.
        out: A file ending in .h5, or a folder, in which the name follows the settings. By default, runs/.
        overwrite: Replace the results of other settings at `out`.
        progress: Called on rank 0 as `progress(done, total)`, in samples.
        comm: The mpi4py communicator whose ranks share the work. By default, all that were launched.

    Returns:
        The file's path.
    """
    _check_arguments(model, overwrite)
    require_progress(progress)
    settings = SamplingSettings.checked(samples=samples, seed=seed)
    if (count := settings.samples) is None:
        raise InputError("samples should be a whole number, not None")
    request = {"model": _identity(model), "seed": settings.seed, "samples": count}
    path = _destination(out, digest_name("training", request), (".h5", ".hdf5", ".hdf"))
    attributes = _attributes(model, request, seed=settings.seed, samples=count)
    with claimed_file(path, ranks := ranks_of(comm)):
        TrainingSet(model, count, settings.seed, path, attributes).write(ranks, overwrite, progress)
    return path


def _check_arguments(model: PDE, overwrite: bool) -> None:
    require_kind(model, PDE, "model", "a pb.PDE or pb.Diffusion, as no other model has fields on a mesh")
    require_bool(overwrite, "overwrite")


def _identity(model: PDE) -> dict[str, Any]:
    """With the inputs' distributions and the outputs' names, unless they go without saying."""
    identity = model.identity()
    if list(model.inputs) != list(Inputs.standard_normal(len(model.inputs))):
        identity = identity | {
            "inputs": [[item.name, item.distribution, float(item.a), float(item.b)] for item in model.inputs]
        }
    return identity if model.output_names == ("f",) else identity | {"output_names": list(model.output_names)}


def _destination(out: PathLike | None, default_name: str, suffixes: tuple[str, ...]) -> Path:
    """`out` if it names a file. In a folder, the name follows the settings, so that results never collide."""
    path = user_path("runs" if out is None else out, "out")
    if path.suffix.lower() in suffixes:
        return path
    if path.suffix and not os.path.isdir(path):
        raise InputError(f"out should be a folder or end in {suffixes[0]}, not {path}")
    return path / f"{default_name}{suffixes[0]}"


def _attributes(model: PDE, request: dict[str, Any], **settings: Any) -> dict[str, str]:
    config = {"model": request["model"], "details": model.details(), **settings}
    return {"config": json.dumps(config), "request": digest_of(request)}
