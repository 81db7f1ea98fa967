"""A finished run: its samples, settings and estimates."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse, require_bool
from pdebench.core.arrays import Floats, real_array
from pdebench.core.config import RunConfig
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.failures import Failures
from pdebench.core.inputs import Inputs
from pdebench.core.level_results import ErrorBudget, Level, telescoped
from pdebench.core.outputs import UNNAMED, named_outputs, output_index
from pdebench.core.paths import PathLike
from pdebench.core.results import Moments, OutputEstimates, Picture, Subspace, warned
from pdebench.core.run_description import run_description
from pdebench.core.samples import OutputRows, Rows, Samples, gather
from pdebench.core.weights import checked_probabilities, weighted_mean, weighted_quantile


@dataclass(frozen=True, eq=False)
class Run(Displayed):
    """n evaluations of a model with m inputs, and their estimates. From `sample`, `load` or `load_table`.

    Rows may be importance-sampled, so plain averages over them mean nothing: use `mean`, `std`, `quantile`
    and `expectation`. The samples of a large stored run stay on disk until they are used.

    With q outputs, `subspace` is that of the joint C = Σ_j C_j / Var f_j, and `output` gives each one's run.
    """

    #: Internal: reads the samples in pieces, wherever they are
    rows: Rows
    #: The inputs' names and distributions
    inputs: Inputs
    #: How the run was made
    config: RunConfig
    #: 0 if rows are independent. Otherwise row i is in independent replicate i % replicates.
    replicates: int
    #: The mean and standard deviation of f, with their standard errors
    moments: Moments
    #: None if the run has no gradients
    subspace: Subspace | None
    #: None unless the model can draw a direction
    picture: Picture | None = None
    #: The file that it was read from or sampled into
    path: Path | None = None
    #: Why the estimates cannot be trusted; empty if they can
    warnings: tuple[str, ...] = ()
    #: The names of the q outputs
    output_names: tuple[str, ...] = UNNAMED
    #: Each output's own estimates, if there are several
    by_output: tuple[OutputEstimates, ...] = ()
    #: Where the model failed. None unless failures were to be skipped, or some lay far out in the tails.
    failures: Failures | None = None
    #: Of a multilevel run, cheapest first. The run's own rows are those of the last alone.
    levels: tuple[Level, ...] = ()
    #: Of a run whose mesh was "auto"
    budget: ErrorBudget | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sample_count(self) -> int:
        """How many points the estimates rest on. With `keep` or levels, it holds fewer rows: `len(run)`."""
        of_levels = self.levels[0].count + self.config.pilot_rows if self.levels else 0
        return self.config.all_samples or of_levels or len(self)

    @cached_property
    def x(self) -> Floats:
        """(n, m) points in normalised units. `inputs.to_physical` converts them."""
        return self.rows.read("x", 0, len(self))

    @cached_property
    def f(self) -> Floats:
        """(n,) the output at each point, or (n, q) if there are several."""
        return self.rows.read("f", 0, len(self))

    @cached_property
    def gradients(self) -> Floats:
        """(n, m) or (n, q, m) gradients by the normalised inputs; (n, 0) if there are none."""
        return self.rows.read("gradients", 0, len(self))

    @cached_property
    def weights(self) -> Floats:
        """(n,) importance weights, with a mean of about 1. Rows that only fitted the sampler have 0."""
        return self.rows.read("weights", 0, len(self))

    @property
    def space(self) -> Subspace:
        """The active subspace. Unlike `subspace`, this raises `InputError` if there are no gradients."""
        if self.subspace is None:
            raise InputError("this run has no gradients, so it has no eigenpairs; use the linear check")
        return self.subspace

    @property
    def reliable(self) -> bool:
        """Whether there are no `warnings`."""
        return not self.warnings

    @property
    def skipped_failures(self) -> Failures | None:
        """`failures`, if they were to be skipped. The estimates are then of where the model works."""
        return self.failures if self.config.skip_failures else None

    @property
    def working_share(self) -> float:
        """The share of the inputs' density that the estimates are of: below 1 if failures were skipped."""
        return 1 - self.skipped_failures.share if self.skipped_failures else 1.0

    @property
    def notes(self) -> tuple[str, ...]:
        """Facts that leave the run reliable: which outputs the joint C leaves out."""
        names = [name for name, own in zip(self.output_names, self.by_output, strict=False) if own.constant]
        note = f"the joint C leaves out {named_outputs(names)}: constant but for rounding error or noise"
        return (note,) if names and self.subspace else ()

    def output(self, key: str | int) -> "Run":
        """One output alone, with its own C, moments and warnings. The samples are shared, not copied.

        Args:
            key: Its name, or its index in `output_names`.
        """
        index = output_index(self.output_names, key, "key")
        if not self.by_output:
            return self
        own = {name: value for name, value in vars(self.by_output[index]).items() if name != "constant"}
        names = self.output_names[index : index + 1]
        own["levels"] = tuple(replace(level, rows=OutputRows(level.rows, index)) for level in self.levels)
        return replace(self, rows=OutputRows(self.rows, index), output_names=names, by_output=(), **own)

    @property
    def mean(self) -> float:
        """The mean of f under the inputs' density, (q,) for several outputs. `moments` has its error."""
        return self.moments.mean

    @property
    def std(self) -> float:
        """The standard deviation of f under the inputs' density, (q,) for several outputs."""
        return self.moments.std

    @overload
    def quantile(self, q: float) -> float: ...
    @overload
    def quantile(self, q: Sequence[float] | Floats) -> Floats: ...
    def quantile(self, q: ArrayLike) -> float | Floats:
        """Quantiles of f under the inputs' density. `pb.quantiles` gives their errors too.

        Args:
            q: A probability from 0 to 1, or an array of them.

        Returns:
            For each q, the least sampled f at or below which that share of the weight lies. Several
            outputs add a last axis.
        """
        found = self._over_levels(partial(weighted_quantile, q=checked_probabilities(q)))
        return found if found.ndim else float(found)

    @overload
    def expectation(self, h: Callable[[Floats], ArrayLike]) -> float: ...
    @overload
    def expectation(self, h: ArrayLike) -> Floats: ...
    def expectation(self, h: Callable[[Floats], ArrayLike] | ArrayLike) -> float | Floats:
        """E[h] under the inputs' density: the sum of weight × h over the sum of the weights.

        Args:
            h: A function of the array `f`, such as `np.log` or `lambda f: f > 1`. Or an array with a value
                (n,) or a row (n, k) for each sample, such as `run.x`. Rows of weight 0 take no part.

        Returns:
            A number, or (k,) for rows.
        """
        if not callable(h):
            return weighted_mean(real_array(h, "h"), self.weights)

        def mean(f: Floats, weights: Floats) -> Floats:
            with np.errstate(all="ignore"):  # h need not be defined where the weight is 0
                values = real_array(h(f.copy()), "h")
            return weighted_mean(values, weights)

        return self._over_levels(mean)

    def _over_levels(self, statistic: Callable[[Floats, Floats], Floats]) -> Floats:
        return telescoped(self.levels, statistic) if len(self.levels) > 1 else statistic(self.f, self.weights)

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write a run file, which `load` opens. Not collective: under MPI, call it on one rank.

        Args:
            path: The HDF5 file. If it already holds this very run, it is left as it is.
            overwrite: Whether to replace a file that holds anything else.

        Returns:
            The path.
        """
        from pdebench.io.runs.saving import save_run

        return save_run(self, path, overwrite)

    def with_warnings(self, *more: str) -> "Run":
        """A copy that is not `reliable`, and nor is its subspace or any of its outputs.

        Args:
            more: Further reasons not to trust it. With none, the copy is as reliable as this run.
        """
        whole = warned(OutputEstimates(self.moments, self.subspace, self.warnings), more)
        by_output = tuple(warned(own, more) for own in self.by_output)
        return replace(self, warnings=whole.warnings, subspace=whole.subspace, by_output=by_output)

    def typical(self, limit: int | None = None, gradients: bool = True) -> Samples:
        """Rows that follow the inputs' own density, for plots and fits that take no weights.

        Importance-sampled rows are thinned by rejection; rows of equal weight are all kept.

        Args:
            limit: The most rows to give.
            gradients: Whether to read their gradients too.
        """
        if limit is not None and not (isinstance(limit, Integral) and limit > 0):
            refuse(limit, "limit", "a whole number above 0")
        require_bool(gradients, "gradients")
        chance = self.weights / self.weights.max()
        kept = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chance)[:limit]
        x, f = (gather(self.rows, column, kept) for column in ("x", "f"))
        slopes = gather(self.rows, "gradients", kept) if gradients and self.subspace else x[:, :0]
        return Samples(x, f, slopes, np.ones(len(kept)))

    def _description(self) -> Description:
        return run_description(self)


def require_run(value: object, name: str = "run") -> None:
    """Refuse anything but a Run."""
    if not isinstance(value, Run):
        hint = "open the file with pb.load or pb.load_table" if isinstance(value, str | os.PathLike) else ""
        refuse(value, name, "a run, from pb.sample, pb.load or pb.load_table", hint)
