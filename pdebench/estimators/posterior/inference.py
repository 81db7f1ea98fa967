"""An inference in rounds: the search, windows of warm-up, and sampling until the tolerance is met."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.estimators.posterior import diagnostics
from pdebench.estimators.posterior.assessment import assess, equal_draws
from pdebench.estimators.posterior.findings import Findings
from pdebench.estimators.posterior.history import History
from pdebench.estimators.posterior.packing import packed, unpacked
from pdebench.estimators.posterior.posterior_verdict import (
    GOOD_RHAT,
    MOST_DIVERGED,
    faults,
    remarks,
    shortfalls,
)
from pdebench.estimators.posterior.settings import PosteriorSettings
from pdebench.estimators.posterior.standing import Standing
from pdebench.estimators.posterior.warmup import Warmup
from pdebench.sampling.chains.ensemble import Ensemble
from pdebench.sampling.chains.hump_search import survey
from pdebench.sampling.chains.posterior_density import Density, MisfitFunction, OutOfBudget

#: Changes whenever a seed's draws, or the state's layout, do
VERSION = 2
_MOST_CHAINS, _FEWEST_CHAINS, _BUDGET_PER_CHAIN = 64, 4, 2000
#: The largest share of the budget that the search may take
_SEARCH = 0.25
#: A round ends with the trajectory that brings it to this many evaluations.
_ROUND = 1000
_FEWEST_TRANSITIONS = 128
#: The least and the most by which the sampling grows between two reviews
_REVIEW_GROWTH = (1.05, 1.25)
#: Steps shrink by a factor, a few times at most, while more than a share of the trajectories diverge.
_EASING, _MOST_EASINGS, _EASED_ABOVE = 0.7, 6, 0.007


class Inference:
    """It knows nothing of files or ranks. From any `state`, the same settings give the same bits."""

    def __init__(
        self,
        inputs: Inputs,
        data: Floats,
        precision: Floats,
        evaluate: MisfitFunction,
        settings: PosteriorSettings,
        state: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._settings = settings
        self._standing: Standing = unpacked(Standing, state) if state else Standing()
        self._density = Density(inputs, data, precision, evaluate)
        self._density.spent = self._standing.spent
        #: Kept from the last round, if it made them, since that takes seconds for many inputs
        self._reviewed: Findings | None = None

    @property
    def evaluations(self) -> int:
        return self._standing.spent.evaluations

    @property
    def stage(self) -> str:
        return "search" if not self._standing.chains else "warm-up" if self._standing.warmup else "sampling"

    @property
    def error(self) -> float | None:
        """The largest at the last review, as the tolerance measures it."""
        return self._standing.error if np.isfinite(self._standing.error) else None

    @property
    def finished(self) -> bool:
        standing, goal, budget = self._standing, self._settings.goal, self._settings.budget
        if budget <= max(standing.exhausted, self.evaluations) or standing.wrong_gradient:
            return True
        if not self._settings.samples and standing.evaluations_to_agree > 2 * budget:
            return True
        return goal is not None and standing.settled and standing.error <= goal

    def state(self) -> dict[str, np.ndarray]:
        return packed(self._standing)

    def advance(self) -> None:
        standing, budget = self._standing, self._settings.budget
        if standing.survey and not standing.survey.is_thorough and budget >= 2 * standing.planned:
            self._standing = standing = Standing(standing.spent, standing.rounds)  # too little to build on
        random = np.random.default_rng([self._settings.seed, standing.rounds])
        standing.rounds += 1
        self._density.limit, self._reviewed = budget, None
        with np.errstate(all="ignore"):  # a wild proposal may overflow, and is then refused
            try:
                if not standing.chains:
                    self._search(random)
                elif standing.warmup:
                    self._warm_up(random)
                else:
                    self._sample(random)
            except OutOfBudget:
                standing.exhausted = budget

    def findings(self) -> Findings:
        with np.errstate(all="ignore"):
            found = self._reviewed or assess(self._density, self._standing, self._settings.goal)
            case = self._density, self._standing, found
            return replace(found, warnings=(*faults(*case), *shortfalls(*case)), notes=tuple(remarks(*case)))

    def _search(self, random: np.random.Generator) -> None:
        standing, density, budget = self._standing, self._density, self._settings.budget
        density.limit = self.evaluations + max(int(_SEARCH * density.left), 1)
        standing.survey = survey(density, random)
        standing.search_evaluations, standing.planned = self.evaluations, budget
        count = int(2 ** np.floor(np.log2(np.clip(budget / _BUDGET_PER_CHAIN, _FEWEST_CHAINS, _MOST_CHAINS))))
        standing.chains = Ensemble.started(standing.survey, count)
        standing.warmup = Warmup.begun(density, standing.chains)
        standing.history = History.empty(density, standing.chains)

    def _warm_up(self, random: np.random.Generator) -> None:
        standing, density = self._standing, self._density
        chains, warmup, history = standing.chains, standing.warmup, standing.history
        assert chains and warmup and history
        stop = self.evaluations + _ROUND
        while not warmup.is_window_over(density, history):
            if self.evaluations >= stop:
                return
            transition = chains.advance(density, random, warmup.travels)
            history.add(density, chains, transition)
            warmup.tune_steps(chains, transition, history)
            standing.warmup_evaluations = self.evaluations - standing.search_evaluations
        if warmup.last:
            standing.warmup = None
        else:
            warmup.end_window(density, chains, history, self._settings, random)
        standing.history = History.empty(density, chains)

    def _sample(self, random: np.random.Generator) -> None:
        standing, density = self._standing, self._density
        chains, history = standing.chains, standing.history
        assert chains and history
        stop = self.evaluations + _ROUND
        while history.transitions < standing.next_review:
            if self.evaluations >= stop:
                return
            history.add(density, chains, chains.advance(density, random))
            standing.settled = False

        self._review(chains, history)

    def _review(self, chains: Ensemble, history: History) -> None:
        standing, density = self._standing, self._density
        diverging = self._ease_steps(chains, history)
        if history.transitions < _FEWEST_TRANSITIONS:
            standing.next_review *= 2
            return
        standing.error = float(diagnostics.relative_errors(history, diagnostics.mean_errors(history)).max())
        # R̂ - 1 falls as the inverse of the chains' length.
        sampled = self.evaluations - standing.search_evaluations - standing.warmup_evaluations
        standing.evaluations_to_agree = sampled * (diagnostics.rough_rhat(history) - 1) / (GOOD_RHAT - 1)
        goal = self._settings.goal
        growth = (standing.error / goal) ** 2 if goal and standing.error > goal else np.inf
        standing.next_review = int(history.transitions * np.clip(growth, *_REVIEW_GROWTH))
        if goal and standing.error <= goal and not diverging:
            z = equal_draws(density, chains, history)[..., :-1]
            if (rhat := diagnostics.rhat_within(z, GOOD_RHAT)) is not None:
                self._reviewed = assess(density, standing, goal, rhat)
                standing.settled = not any(shortfalls(density, standing, self._reviewed))

    def _ease_steps(self, chains: Ensemble, history: History) -> bool:
        """Shorten the steps if trajectories have lately diverged. True if it is worth waiting for fewer."""
        standing = self._standing
        lately = history.divergences - standing.reviewed_divergences
        share = lately / (history.trajectories - standing.reviewed_trajectories)
        standing.reviewed_divergences = history.divergences
        standing.reviewed_trajectories = history.trajectories
        if share > _EASED_ABOVE and lately > 2:
            if standing.easings == _MOST_EASINGS:
                return False
            standing.easings += 1
            for dynamics in chains.dynamics:
                dynamics.step *= _EASING
        return history.divergences > MOST_DIVERGED * history.trajectories
