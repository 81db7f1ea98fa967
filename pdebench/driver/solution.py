"""Whole solutions of a PDE: one for ParaView, or many as training data."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, one_point
from pdebench.core.communicator import Comm
from pdebench.core.digest import digest_name, digest_of
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.paths import PathLike
from pdebench.driver.estimate import Progress, require_progress
from pdebench.driver.solution_files import (
    XDMF_SUFFIXES,
    check_arguments,
    destination,
    file_attributes,
    identity_of,
    solution_notes,
)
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
    #: For a subclass that computes its own f: which of the results are its own
    notes: tuple[str, ...] = ()

    def _description(self) -> Description:
        facts = {"f": self.fields.f, "xdmf": self.xdmf, "picture": self.picture}
        return Description("Solution", facts, list(self.notes))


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
    check_arguments(model, overwrite)
    stream = PointStream(model.inputs, SamplingSettings.checked(seed=seed).seed, "mc")
    point = stream.points(0, 1)[0][0] if x is None else one_point(x, len(model.inputs))
    request = {"model": identity_of(model), "x": point.tolist()}
    xdmf = destination(out, digest_name("solve", request), XDMF_SUFFIXES)
    png = picture_file(xdmf) if model._domain.dimension == 2 else None
    ranks = ranks_of(comm)

    with claimed_file(xdmf, ranks):
        ranks.on_root(lambda: claim_xdmf(xdmf, png, digest_of(request), overwrite))
        fields = call_once(model, ranks, lambda: model.fields(point))
        adjoints = named_adjoints(fields)
        if model._has_answers_of_its_own():
            fields = call_once(model, ranks, partial(model._with_own_answers, fields, point))
        solution = Solution(point, fields, xdmf, png, solution_notes(model))
        history = model._history(point)

        def write() -> None:
            try:
                _write(solution, adjoints, history, file_attributes(model, request))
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


def _write(
    solution: Solution,
    adjoints: dict[str, Floats],
    history: Iterator[tuple[float, Floats]],
    attributes: dict[str, str],
) -> None:
    from pdebench.report.solution_picture import solution_png  # only the rank that draws loads Matplotlib

    fields = solution.fields
    on_vertices = named_parts(fields.shapes, fields.u) | adjoints
    steps = ((time, named_parts(fields.shapes, u)) for time, u in history)
    mesh = MeshArrays(fields.points, fields.cells, on_vertices, named_inputs(fields, on_vertices), steps)
    others = {"x": solution.x, "f": np.asarray(fields.f), "gradient": fields.gradient}
    picture = solution_png(mesh, solution_title(fields), fields.output_names) if solution.picture else None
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
    check_arguments(model, overwrite)
    require_progress(progress)
    settings = SamplingSettings.checked(samples=samples, seed=seed)
    if (count := settings.samples) is None:
        raise InputError("samples should be a whole number, not None")
    request = {"model": identity_of(model), "seed": settings.seed, "samples": count}
    path = destination(out, digest_name("training", request), (".h5", ".hdf5", ".hdf"))
    attributes = file_attributes(model, request, seed=settings.seed, samples=count)
    with claimed_file(path, ranks := ranks_of(comm)):
        TrainingSet(model, count, settings.seed, path, attributes).write(ranks, overwrite, progress)
    return path
