"""The course of a run for the continuous problem: it refines until sampling and mesh meet the tolerance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.level_results import ErrorBudget
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.estimators.levels.candidate import SURVEY, Candidate
from pdebench.estimators.levels.convergence import (
    COMPARED,
    SLOWEST_RATE,
    MeshErrors,
    mesh_errors,
)
from pdebench.estimators.levels.course import Course, LevelCourse
from pdebench.estimators.levels.terms import JOINT, MEAN, STD, Column, EstimateTerms
from pdebench.estimators.levels.widening import with_errors

#: The mesh may take this share of the tolerance. Beyond it, a finer one costs less than more samples.
_MESH_SHARE = 0.6
#: If the mesh turns out worse, or there is no finer one, sampling still gets this share.
_LEAST_SAMPLING_SHARE = 0.25
#: The most samples on which meshes are compared
_MOST_COMPARED = 1024
#: A `Limit.why_no_finer`
LAST_LISTED = "the finest that is listed"
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Limit(NamedTuple):
    """What is known of the meshes besides their sizes."""

    #: The power of the cell size that the elements allow at best
    fastest: float
    #: Ends the sentence "mesh N is …"
    why_no_finer: str


class RefiningCourse(LevelCourse):
    """Its candidates are ever finer meshes, of which it builds only as many as it needs."""

    def refining_steps(self, coarse: Model | None, gradients: bool, limit: Limit) -> Course[Run]:
        self._limit = limit
        yield from self._start(coarse, gradients)
        finest = max([2, *(k for k, each in enumerate(self._candidates) if each.place in self._earlier)])
        for candidate in self._candidates[max(finest + 1 - COMPARED, 0) : finest + 1]:
            yield from self._samples.ask(candidate, SURVEY)
        self._finest = self._candidates[finest]
        while True:
            survey = yield from self._survey(self._finest)
            if (yield from self._refine_for(goal := survey.goal, _MESH_SHARE)):
                continue
            if (left := self._sampling_goals(gradients)) is not None:
                survey.goal = left.min(initial=goal)
            levels = yield from self._choose(survey, optional=False)
            run = yield from self._sample(levels, lambda: self._sampling_goals(gradients))
            if not (yield from self._refine_for(goal, 1 - _LEAST_SAMPLING_SHARE)):
                return self._continuous(run)

    def _compared(self) -> list[Candidate]:
        return self._candidates[: self._candidates.index(self._finest) + 1][-COMPARED:]

    def _mesh_errors(self, estimates: EstimateTerms | None = None) -> MeshErrors:
        """Of the judged estimates, unless others are given."""
        samples, meshes = self._samples, self._compared()
        count = min(_MOST_COMPARED, *(samples.counts[mesh] for mesh in meshes))
        terms = [
            estimates.of(samples.rows(mesh, count)) if estimates else samples.terms(mesh, count)
            for mesh in meshes
        ]
        return mesh_errors(terms, [mesh.cell_size or 0.0 for mesh in meshes], self._limit.fastest)

    def _refine_for(self, goal: float, share: float) -> Course[bool]:
        """Go on to the next mesh, if there is one, and this one takes more than `share` of the goal."""
        errors, rates = self._mesh_errors()
        finer = self._candidates[self._candidates.index(self._finest) + 1 :]
        if not finer or not ((errors > share * goal) | _diverges(errors, rates, goal)).any():
            return False
        try:
            yield from self._samples.ask(finer[0], SURVEY)
        except InputError as error:
            if self._limit.why_no_finer == LAST_LISTED:
                raise
            self._limit = self._limit._replace(why_no_finer=f"the finest that could be built ({error})")
            del self._candidates[-len(finer) :]
            return False
        self._finest = finer[0]
        return True

    def _sampling_goals(self, gradients: bool) -> Floats | None:
        if not (goal := gradients and self._settings.goal):
            return None
        left = goal - self._mesh_errors().errors
        # If the mesh alone misses the tolerance, no number of samples would meet it.
        return np.maximum(left, _LEAST_SAMPLING_SHARE * goal) if (left > 0).all() else self._goals(goal)

    def _continuous(self, run: Run) -> Run:
        """With the mesh's error in every interval, and the budget."""
        judged, (errors, rates) = self._samples.judged_columns, self._mesh_errors()
        names = tuple(_name(column, run.output_names) for column in judged)
        sampling = (
            self._reaches(run) if run.subspace else np.array([_moment_reach(run, each) for each in judged])
        )
        budget = ErrorBudget(names, sampling, errors, rates, np.zeros(len(names)), np.zeros(len(names)), 0)
        everything = EstimateTerms.from_run(run, len(run.inputs))
        run = with_errors(
            replace(run, budget=budget), everything.columns, self._mesh_errors(everything).errors
        )
        if faults := self._mesh_faults(budget):
            return run.with_warnings(*faults)
        return self._judged(run)

    def _mesh_faults(self, budget: ErrorBudget) -> list[str]:
        goal, last = self._settings.goal, f"{self._finest.name} is {self._limit.why_no_finer}"
        diverging = _diverges(budget.mesh, budget.rate, goal or budget.sampling.max(initial=0))
        if diverging.any():
            return [
                f"{budget.names[diverging.argmax()]} does not converge as the mesh is refined, and {last}"
            ]
        if not goal or (budget.mesh <= (1 - _LEAST_SAMPLING_SHARE) * goal).all():
            return []
        if (budget.sampling + budget.mesh <= goal).all():
            return []
        worst = budget.mesh.argmax()
        return [
            f"the tolerance of {100 * goal:.3g}% was not reached: the mesh may put an error of "
            f"{100 * budget.mesh[worst]:.2g}% into {budget.names[worst]}, and {last}"
        ]


def _diverges(errors: Floats, rates: Floats, goal: float) -> np.ndarray:
    """Changes that do not fall cannot be summed, and are harmless only if they are tiny."""
    return (rates <= SLOWEST_RATE) & (errors > goal / 20)


def _moment_reach(run: Run, column: Column) -> float:
    moments = run.output(column.output).moments
    return 1.96 * (moments.mean_error if column.estimate == MEAN else moments.std_error) / moments.std


def _name(column: Column, outputs: tuple[str, ...]) -> str:
    name = {MEAN: "mean", STD: "standard deviation"}.get(
        column.estimate, f"λ{column.estimate + 1}".translate(_SUBSCRIPTS)
    )
    if len(outputs) == 1:
        return name
    return f"joint {name}" if column.output == JOINT else f"{name} of {outputs[column.output]}"
