"""Whether the mesh puts a large error into a run, found by solving a few of its samples on other meshes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError, SampleError
from pdebench.core.run import Run
from pdebench.core.samples import Samples, rows_per_chunk, take
from pdebench.core.wording import counted
from pdebench.mesh.domain import Domain
from pdebench.mesh.domains import UnitBox
from pdebench.parallel.resources import memory_per_rank
from pdebench.pde.doubts.discretised import AnotherProblem, Discretised
from pdebench.pde.doubts.indicator import indicator
from pdebench.pde.edge_solvers.interface import ACCURACY
from pdebench.pde.fast_case.edge_engine import ModesEngine
from pdebench.pde.fast_case.reduction import edge_bytes
from pdebench.pde.statement.problem import building_bytes

#: A larger relative error makes a run unreliable. It is the default tolerance of the sampling error too.
LARGE_ERROR = 0.05
#: The same for a probability, and the failing points that it is judged by
_LARGE_IN_TAIL, _FEWEST_IN_TAIL = 0.1, 8
_UNTRIED = "the mesh may be too coarse, and a finer one could not be tried ({})"
#: The error falls as this power of the cells' size, or more slowly near corners and on coarse meshes.
_ORDER, _LEAST_ORDER = 2, 1.5
#: Below LARGE_ERROR, because the indicator understates the error near a singularity
_SMALL_INDICATOR = 0.03
#: With more of the variance in unresolved modes, u can look smooth, or two meshes agree, and yet be wrong.
_UNRESOLVED_IN_FILE, _UNRESOLVED_IN_BOX = 0.015, 0.1
#: Cells times samples that take no noticeable time
_CHEAP = 2**19
_CANDIDATES, _INDICATED, _PAIRED = 1024, 4, 64
#: By dimension, the divisions of a box that any one rank builds in a moment
_SMALL_BOX = {2: 128, 3: 24}


def mesh_doubts(problem: Discretised, run: Run, higher_degree: str) -> tuple[str, ...]:
    """Involves no other rank. `higher_degree` says how to ask for that."""
    remedy = "use a finer mesh" + (f", or {higher_degree}" if problem.degree == 1 else "")
    try:
        if "event" in run.config.details:
            return _tail_doubts(problem, run, remedy)
        return () if _levels_agree(problem, run) else _doubts(problem, run, remedy)
    except AnotherProblem:
        return ()


def _doubts(problem: Discretised, run: Run, remedy: str) -> tuple[str, ...]:
    """Most meshes are cleared cheaply; only the rest are solved on a finer one."""
    domain, count = problem.domain, _affordable(problem, run)
    telling, is_shared = _telling_rows(run, problem, count), problem.is_shared
    with suppress(InputError, SampleError):
        if is_shared and _small_box_agrees(problem, telling):
            return ()
    try:
        # A mesh that several ranks share is built again on this one.
        own = _on(domain, problem) if is_shared else problem
        rows = _solved(own, telling.x, telling.weights)
    except (InputError, SampleError):
        return ()  # too large for one rank, or a subclass's points at which the PDE itself cannot be solved
    with suppress(InputError, SampleError):
        if _clearly_fine(own, rows, run):
            return ()
    try:
        finer = _solved(_on(domain, problem, refine=True), rows.x, rows.weights)
    except (InputError, SampleError) as error:
        return (_UNTRIED.format(error),)
    changes = _changes(rows, finer, problem)
    name, change = max(changes.items(), key=lambda item: abs(item[1]))
    return _verdict(name, change, LARGE_ERROR, len(rows), remedy)


def _tail_doubts(problem: Discretised, run: Run, remedy: str) -> tuple[str, ...]:
    """For the failing points of a probability, which a small error in f changes by a large factor."""
    event, domain, names = run.config.details["event"], problem.domain, problem.output_names
    if event["output"] not in names or len(run.inputs) != problem.field.terms:
        return ()  # a subclass's own
    count = max(_affordable(problem, run), _FEWEST_IN_TAIL)
    chosen = np.searchsorted(np.cumsum(run.weights), (np.arange(count) + 0.5) / count * run.weights.sum())
    x, stored = run.x[chosen], run.f[chosen]
    scale = event["scale"] * (1 if event["side"] == "above" else -1)

    def on(mesh: Domain, refine: bool = False) -> Floats:
        return _on(mesh, problem, refine).engine.evaluate(x)[0][:, names.index(event["output"])]

    with suppress(InputError, SampleError):
        if (
            isinstance(domain, UnitBox)
            and domain.divisions >= 8
            and _unresolved(problem) <= _UNRESOLVED_IN_BOX
        ):
            coarser = on(domain.with_divisions(domain.divisions // 2))
            if np.abs((coarser - stored) / scale).mean() < _LARGE_IN_TAIL * (2**_LEAST_ORDER - 1):
                return ()
    try:
        if not np.allclose(on(domain), stored, 1e-6, 0):
            return ()  # a subclass has changed f
        change = float(np.mean(stored - on(domain, refine=True)) / scale)
    except (InputError, SampleError) as error:
        return (_UNTRIED.format(error),)
    return _verdict("the probability", min(change, 100), _LARGE_IN_TAIL, count, remedy)


def _verdict(name: str, change: float, large: float, count: int, remedy: str) -> tuple[str, ...]:
    """`change` is the logarithm of an estimate over that on a mesh twice as fine."""
    # Richardson's extrapolation, of logarithms so that nothing changes sign
    if not abs(error_of_mesh := np.expm1(change / (1 - 2.0**-_ORDER))) > large:
        return ()
    size = f"{abs(error_of_mesh):.0%}" if abs(error_of_mesh) < 2 else "200% or more"
    return (
        f"the mesh is too coarse: it puts an error of about {size} into {name}, judging by "
        f"{counted(count, 'sample')} on a mesh twice as fine; {remedy}",
    )


def _unresolved(problem: Discretised) -> float:
    return problem.field.unresolved_share(problem.domain.cell_extent() / problem.degree)


def _small_box_agrees(problem: Discretised, stored: Samples) -> bool:
    """Spares one rank a mesh that was shared because of its size."""
    box = problem.domain
    if not isinstance(box, UnitBox) or box.divisions < 8 or _unresolved(problem) > _UNRESOLVED_IN_BOX:
        return False
    return _agrees(problem, stored, box, min(box.divisions // 2, _SMALL_BOX[box.dimension]))


def _clearly_fine(problem: Discretised, rows: Samples, run: Run) -> bool:
    domain, unresolved = problem.domain, _unresolved(problem)
    if not isinstance(domain, UnitBox):
        engine = problem.engine
        if unresolved > _UNRESOLVED_IN_FILE or not isinstance(engine, ModesEngine) or not engine.simplices:
            return False
        return (
            indicator(engine, engine.simplices, _telling_rows(run, problem, _INDICATED).x) < _SMALL_INDICATOR
        )
    if domain.divisions < 8 or unresolved > _UNRESOLVED_IN_BOX:
        return False
    # In 3D a finer mesh costs so much that a second, nearer comparison pays.
    shares = (1 / 2, 3 / 4)[: domain.dimension - 1]
    return any(_agrees(problem, rows, domain, int(share * domain.divisions)) for share in shares)


def _agrees(problem: Discretised, rows: Samples, box: UnitBox, divisions: int) -> bool:
    """Whether a coarser box differs so little that this one's error must be small."""
    coarser = _solved(_on(box.with_divisions(divisions), problem), rows.x, rows.weights)
    return _is_close(
        coarser, rows, problem, box.divisions / divisions if divisions >= box.divisions // 2 else 2
    )


def _levels_agree(problem: Discretised, run: Run) -> bool:
    """The last two levels of a multilevel run have already been solved at the same points."""
    box = problem.domain
    if len(run.levels) < 2 or not isinstance(box, UnitBox) or _unresolved(problem) > _UNRESOLVED_IN_BOX:
        return False
    halves = (
        f"mesh {box.with_divisions(box.divisions >> k).name}" for k in range(1, box.divisions.bit_length())
    )
    if (
        run.levels[-2].name not in halves
        or run.config.pilot_rows
        or len(run.output_names) != len(problem.output_names)
    ):
        return False
    pair = (take(level.rows, 0, _PAIRED) for level in run.levels[-2:])
    coarser, own = (
        replace(
            rows,
            f=rows.f.reshape(_PAIRED, -1),
            gradients=rows.gradients.reshape(_PAIRED, len(run.output_names), rows.gradients.shape[-1]),
        )
        for rows in pair
    )
    return _is_close(coarser, own, problem, 2)


def _is_close(coarser: Samples, rows: Samples, problem: Discretised, ratio: float) -> bool:
    """A far coarser box need not show the order yet, so give no `ratio` of divisions above about 2."""
    # Errors of single values cannot cancel by chance, as those of the estimates can.
    roots = np.sqrt(rows.weights)[:, None]
    scatter, size = (np.linalg.norm(roots * f, axis=0) for f in (coarser.f - rows.f, rows.f))
    changes = [*scatter / (size + 1e-300), *_changes(coarser, rows, problem).values()]
    return bool(np.abs(changes).max() < LARGE_ERROR * (ratio**_LEAST_ORDER - 1))


def _changes(coarse: Samples, fine: Samples, problem: Discretised) -> dict[str, float]:
    """The logarithm of each output's estimates on the coarse mesh over those on the fine one."""
    weights, names, changes = fine.weights / fine.weights.sum(), problem.output_names, {}
    for output, name in enumerate(names):
        f = fine.f[:, output]
        size = float(weights @ np.abs(f)) + 1e-300
        shift = float(weights @ (coarse.f[:, output] - f) * np.copysign(1 / size, weights @ f))
        changes[f"the mean of {name}"] = float(np.log(max(1 + shift, 1e-9)))
        if not fine.gradients.size:
            continue
        scaled = (np.sqrt(weights)[:, None] * (rows.gradients[:, output] / size) for rows in (coarse, fine))
        slopes = [float(np.linalg.norm(gradients, 2)) for gradients in scaled]
        # Or f is constant, and its gradients are rounding error.
        if slopes[1] > ACCURACY * problem.field.deviation:
            label = "λ₁" if len(names) == 1 else f"λ₁ of {name}"
            changes[label] = float(2 * np.log(max(slopes[0] / slopes[1], 1e-9)))
    return changes


def _affordable(problem: Discretised, run: Run) -> int:
    """Sampling error cancels between the meshes, so few samples settle the difference."""
    domain, passes = problem.domain, 1 + len(problem.output_names) // 8
    cheap = _CHEAP // (passes * domain.cell_count * 2**domain.dimension)
    return int(max(np.clip(cheap, 4, 256), min((run.config.all_samples or len(run)) // 128, 32)))


def _telling_rows(run: Run, problem: Discretised, count: int) -> Samples:
    """Up to `count` of the run's samples, thinned toward those that carry λ₁ and f, with an axis of q."""
    terms, outputs = problem.field.terms, len(problem.output_names)
    start = int(np.flatnonzero(run.weights)[0])
    rows = take(run.rows, start, min(start + min(_CANDIDATES, rows_per_chunk(outputs * terms)), len(run)))
    if rows.x.shape[1] != terms or rows.f[0].size != outputs:
        # A subclass with inputs or outputs of its own, whose values agree with nothing here
        x = np.random.default_rng(0).standard_normal((count, terms))
        return Samples(x, np.full((count, outputs), np.nan), np.empty((count, outputs, 0)), np.ones(count))
    shape = (len(rows), outputs, rows.gradients.shape[-1])
    rows = replace(rows, f=rows.f.reshape(shape[:2]), gradients=rows.gradients.reshape(shape))
    sizes = list(np.abs(rows.f).T)
    if run.subspace:
        sizes += list((rows.gradients @ run.subspace.eigenvectors[:, 0]).T ** 2)
    shares = [rows.weights * size for size in sizes if size.any()] or [rows.weights]
    chance = np.mean([share / share.sum() for share in shares], axis=0)
    drawn = np.searchsorted(np.cumsum(chance), (np.arange(count) + 0.5) / count)
    chosen, repeats = np.unique(drawn, return_counts=True)
    return replace(rows[chosen], weights=rows.weights[chosen] * repeats / chance[chosen])


def _on(domain: Domain, problem: Discretised, refine: bool = False) -> Discretised:
    """The same problem on another mesh, on this rank alone."""
    estimate = edge_bytes if isinstance(problem.engine, ModesEngine) else building_bytes
    # The run's own mesh still holds its share.
    if estimate(domain, problem.element) * 2 ** (domain.dimension * refine) > memory_per_rank() / 2:
        raise InputError("it would not fit in the memory")
    return problem.on(domain.refined() if refine else domain)


def _solved(problem: Discretised, x: Floats, weights: Floats) -> Samples:
    return Samples(x, *problem.engine.evaluate(x), weights)
