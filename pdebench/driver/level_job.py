"""Rank 0's part of a multilevel run, for a given mesh or for the continuous problem."""

from dataclasses import replace
from functools import partial

from pdebench.core.errors import InputError, SampleError
from pdebench.core.level_results import Level
from pdebench.core.model import Model
from pdebench.core.problem_labels import labelled_details
from pdebench.core.run import Run
from pdebench.core.wording import option, start_again
from pdebench.driver.estimate import Progress, fetch
from pdebench.driver.ladder import Ladder, LevelsLike
from pdebench.driver.sampling_job import SamplingJob
from pdebench.driver.truncation_effect import with_truncation
from pdebench.estimators.levels.course import Course, LevelCourse, Result
from pdebench.estimators.levels.refinement import LAST_LISTED, Limit, RefiningCourse
from pdebench.estimators.settings import SamplingSettings
from pdebench.io.runs.level_stores import LevelCheckpoint, LevelStore
from pdebench.parallel.pool import ModelPool
from pdebench.pde.solution_model import ONLY_FOR_RUNS
from pdebench.verify.gradient_check import GradientCheck
from pdebench.verify.mesh_error import is_continuous
from pdebench.verify.outputs_check import OutputsCheck


def ladder_for(
    model: Model, method: str, levels: LevelsLike | None, gradients: bool, skip_failures: bool
) -> Ladder | None:
    """None if the run has no levels."""
    refines = is_continuous(model)
    if not (refines or method == "multilevel" or levels is not None):
        return None
    if method == "mc":
        needless = f"a multilevel run takes Sobol points, so leave out {option('method', 'mc')}"
        raise InputError(ONLY_FOR_RUNS if refines else needless)
    if skip_failures:
        subject = "a run with the mesh auto" if refines else "a multilevel run"
        raise InputError(f"{subject} cannot skip failures, since its levels would fail at different points")
    return Ladder(model, levels, gradients)


class LevelJob(SamplingJob):
    _CHECKPOINT = LevelCheckpoint

    def __init__(
        self,
        model: Model,
        settings: SamplingSettings,
        gradients: bool,
        alone: bool,
        ladder: Ladder,
        keep: int | None,
    ) -> None:
        # Points are made, and a single level is sampled, as the method auto does it.
        super().__init__(model, settings.model_copy(update={"method": "auto"}), gradients, alone, keep=keep)
        self._config = replace(self._config, method="multilevel", levels=ladder.identity())
        self._ladder, self._watched = ladder, ladder.as_one_model()

    def _adopt(self, pool: ModelPool, reuse: bool) -> bool:
        assert isinstance(self._store, LevelCheckpoint)
        if not (place := self._store.spot_place):
            return super()._adopt(pool, reuse)
        with pool.other(place) as other:
            return super()._adopt(other, reuse)

    def _finished_already(self) -> Run | None:
        if (earlier := self._store.earlier) and (keep := self._config.keep):
            held = max(len(level.rows) for level in earlier.levels)
            if keep != earlier.config.keep and keep < held:
                raise InputError(
                    f"{earlier.path} holds {held:,} samples of a level, of which "
                    f"{option('keep', keep)} would drop some. {start_again()}"
                )
        return super()._finished_already()

    def _gradient_check(self, pool: ModelPool) -> GradientCheck | OutputsCheck | None:
        return None if self._ladder.refines else super()._gradient_check(pool)

    def _estimate(self, pool: ModelPool, progress: Progress | None) -> Run:
        ladder, earlier = self._ladder, self._store.earlier
        sizes = {level.place: level.count for level in earlier.levels} if earlier else {}
        coarse = self._pilot_model(pool) if self._gradients else None
        config = (
            self._with_noisy_outputs(coarse if coarse and ladder.refines else pool)
            if self._gradients
            else self._config
        )
        parts = (
            self._model,
            ladder.candidates,
            self._settings,
            config,
            partial(LevelStore, self._store),
            sizes,
        )
        if ladder.refines:
            return self._continuous(RefiningCourse(*parts), coarse, pool, progress)
        steps = LevelCourse(*parts).steps(coarse, self._gradients, optional=not ladder.is_listed)
        return self._follow(steps, pool, progress) or self._alone(pool, progress)

    def _pilot_model(self, pool: ModelPool) -> Model | None:
        """A cheaper model that is no mesh may lack a hump, so the pilot then runs on the model itself."""
        meshes = [each for each in self._ladder.candidates if each.cell_size and each.place]
        if self._ladder.refines:
            return self._ladder.alone(meshes[0 if self._ladder.is_listed else 1].place)
        return pool.coarse() or (
            self._ladder.alone(meshes[0].place) if meshes and self._ladder.is_listed else None
        )

    def _alone(self, pool: ModelPool, progress: Progress | None) -> Run:
        run, name = super()._estimate(pool, progress), self._ladder.candidates[-1].name
        error = run.space.reaches(self._settings.eigenvalues).max(initial=0.0) if run.subspace else 0.0
        return replace(
            run, levels=(Level(name, run.rows, len(run) - run.config.pilot_rows, 1.0, float(error), 0),)
        )

    def _continuous(
        self, course: RefiningCourse, coarse: Model | None, pool: ModelPool, progress: Progress | None
    ) -> Run:
        from pdebench.pde.level_models import least_degree

        ladder = self._ladder
        assert ladder.pde
        finest = f"the finest that auto makes; list finer ones with {option('levels')}"
        limit = Limit(least_degree(ladder.pde) + 1, LAST_LISTED if ladder.is_listed else finest)
        run = self._follow(course.refining_steps(coarse, self._gradients, limit), pool, progress)
        with pool.other(run.levels[-1].place) as other:
            self._pictured = ladder.model(run.levels[-1].place)
            details = labelled_details(self._model, self._pictured)
            details["mesh"] = ladder.mesh_at(run.levels[-1].place)
            run = replace(run, config=replace(run.config, details=details))
            if check := super()._gradient_check(other):
                check.before(self._settings.seed)
                run = check.after(run, None)
        return with_truncation(run, ladder, pool)

    def _follow(self, steps: Course[Result], pool: ModelPool, progress: Progress | None) -> Result:
        """Meet each request of a course. It may do without a candidate that cannot be built or solved."""
        advance, done = steps.__next__, dict[int, int]()
        while True:
            try:
                with pool.interruptible():
                    candidate, request = advance()
            except StopIteration as end:
                return end.value
            first = request.plan.rounds[-1].start if candidate.place else 0
            store, advance = LevelStore(self._store, candidate.place, first), steps.__next__
            others = sum(count for place, count in done.items() if place != candidate.place)
            shifted = progress and partial(_shifted, progress, others)
            done[candidate.place] = request.stop
            if not candidate.place:
                fetch(request, pool, store, shifted)
            elif store.missing(request.stop):
                try:
                    with pool.other(candidate.place) as other:
                        fetch(request, other, store, shifted)
                except SampleError as error:
                    advance = partial(
                        steps.throw, SampleError(error.sample, f"{error.cause} (on {candidate.name})")
                    )
                except InputError as error:
                    named = InputError(f"the level {candidate.name}: {error}")
                    advance = partial(steps.throw, error if candidate.cell_size else named)


def _shifted(progress: Progress, others: int, done: int, total: int) -> None:
    progress(others + done, others + total)
