"""One diffusion problem at many lengths and variances, on one mesh and one symbolic factorisation."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from pdebench.core.arguments import require_bool, require_callable
from pdebench.core.communicator import Comm
from pdebench.core.errors import InputError, SampleError
from pdebench.core.results import LEADING
from pdebench.core.run import Run
from pdebench.driver.estimate import Progress
from pdebench.driver.ladder import LevelsLike
from pdebench.driver.level_job import ladder_for
from pdebench.driver.sample import sample
from pdebench.estimators.settings import SamplingSettings
from pdebench.experiments.settings import SweepSettings
from pdebench.io.experiment_folder import Manifest, claimed_experiment
from pdebench.parallel.ranks import ranks_of
from pdebench.pde.diffusion import Diffusion
from pdebench.report.case_labels import Length, case_label

#: Given a run's label, a context that yields its `progress(done, total)`
ProgressBar = Callable[[str], AbstractContextManager[Progress | None]]


class Experiment:
    """Checks every setting, and every length against the mesh, before any solve. All calls are collective."""

    def __init__(
        self,
        lists: SweepSettings,
        problem: dict[str, Any],
        sampling: SamplingSettings,
        folder: Path | None,
        overwrite: bool,
        progress_bar: ProgressBar | None,
        comm: Comm | None,
        levels: LevelsLike | None = None,
    ) -> None:
        """`problem` has keywords of `Diffusion`, of which `lists` replaces the length and the variance."""
        require_bool(overwrite, "overwrite")
        if progress_bar is not None:
            require_callable(progress_bar, "progress_bar", "a function of a label")
        self.lists, self.sampling, self.ranks = lists, sampling, ranks_of(comm)
        self._folder, self._overwrite, self._comm = folder, overwrite, comm
        self._progress_bar: ProgressBar = progress_bar or (lambda label: nullcontext())
        self._model = Diffusion(**_without_lists(problem), length=lists.length[0], comm=comm)
        self._levels = levels
        ladder = ladder_for(self._model, sampling.method, levels, gradients=True, skip_failures=False)
        if ladder and ladder.models:
            raise InputError(
                "the levels of a sweep must be meshes, since a model has one length and variance"
            )
        self._listed = {"levels": ladder.identity()} if ladder and levels is not None else {}
        # Not kept: a field can be as large as the mesh times the terms.
        for length in lists.length[1:]:
            self._model.with_field(length=length)

    def claimed(self, command: str, runs: list[str], drawn: list[str]) -> AbstractContextManager[None]:
        """Hold the folder, if there is one, for these run files and the report's files `drawn`."""
        if self._folder is None:
            return nullcontext()
        fixed, sampling = _without_lists(self._model.identity()), self.sampling
        # As a release wrote it, so that its interrupted command is resumed and not cleared again
        asked = sampling.model_dump(exclude={"eigenvalues"} if sampling.eigenvalues == LEADING else None)
        manifest = Manifest(
            settings={
                "command": command,
                **fixed,
                "seed": sampling.seed,
                "method": sampling.method,
                **self._listed,
            },
            runs=runs,
            cleared_for=asked if self._overwrite else None,
        )
        return claimed_experiment(self._folder, manifest, drawn, self.ranks)

    def cases(self) -> Iterator[tuple[Length, float]]:
        return (
            (length, variance) for length in self.lists.length for variance in sorted(self.lists.variance)
        )

    def at(self, length: Length, variance: float = 1.0) -> Diffusion:
        return self._model.with_field(length=length, variance=variance)

    def on_mesh(self, mesh: int | str | None) -> Diffusion:
        """The problem on another mesh, or with None on its own."""
        settings = self._model.settings.model_dump()
        settings["mesh"] = mesh
        return Diffusion(**settings, comm=self._comm) if mesh else self._model

    def run(self, model: Diffusion, file: str, **changes: Any) -> Run:
        """Sample with the experiment's settings, but for `changes`. A stored run resumes."""
        label = case_label(model.settings.length, model.settings.variance)
        sampling = SamplingSettings.among(self.sampling.model_dump()) | changes
        out = self._folder and self._folder / file
        with self._progress_bar(f"{label} ({sampling['method']})") as progress:
            try:
                return sample(
                    model, **sampling, levels=self._levels, out=out, progress=progress, comm=self._comm
                )
            except SampleError as error:
                raise SampleError(error.sample, f"{error.cause} (at {label})") from None

    def run_plain(self, model: Diffusion, file: str, samples: int) -> Run:
        return self.run(model, file, samples=samples, method="mc", tolerance=None)

    def draw(self, write: Callable[[], Path]) -> Path:
        """Rank 0 alone writes the report."""
        with self._progress_bar("Drawing"):
            return self.ranks.on_root(write)


def _without_lists(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in SweepSettings.model_fields}
