"""Turn a sketch into a Run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench.core.config import RunConfig
from pdebench.core.failures import nothing_works
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Rows, Samples, take
from pdebench.estimators.settings import SamplingSettings
from pdebench.estimators.sketches.kept_rows import FRAME_ROWS
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.estimators.sketches.sketch_estimates import SketchEstimates
from pdebench.estimators.sketches.sketch_outputs import SketchOutputs
from pdebench.estimators.stopping_rule import StoppingRule
from pdebench.sampling.points import Round, counted_rows, replicates_of


class SketchRun:
    """The part of a run whose samples are no longer held as rows. It stops where it would have with them."""

    def __init__(
        self, model: Model, settings: SamplingSettings, config: RunConfig, rounds: Sequence[Round], held: Rows
    ) -> None:
        """`held` are the first rows, with their weights as drawn. `config` has what the pilot found."""
        self._inputs, self._names = model.inputs, tuple(map(str, model.output_names))
        self._settings, self._config, self._rounds, self._held = settings, config, rounds, held
        self._suspect = 0

    def empty_sketch(self) -> Sketch:
        start, first = self._rounds[-1].start, counted_rows(self._rounds, len(self._held)).first
        rows = take(self._held, start, start + FRAME_ROWS)
        if rows.weights.any():
            rows = rows[np.flatnonzero(rows.weights)]
        else:  # the model hardly ever works, so any frame will do
            rows = Samples(rows.x, np.zeros(rows.f.shape), rows.gradients, np.ones(len(rows)))
        noisy = [self._names.index(name) for name in self._config.noisy_outputs or ()]
        return Sketch.framed(rows, first, replicates_of(self._settings.method), noisy)

    def ending_with(self, sketch: Sketch, last: bool) -> Run | None:
        """The run of the sketch's samples, with the held rows, if it is the `last` or needs no more."""
        count, inputs, skips = len(sketch), self._inputs, bool(self._config.skip_failures)
        if not sketch.weighted:
            which = f"{sketch.failures.count:,} of {count:,} samples, and at all that count"
            raise nothing_works(sketch.failures.records[-1], which)
        first, used, tilted = counted_rows(self._rounds, count)
        estimates = SketchEstimates(sketch, used, skips)
        config = replace(
            self._config,
            pilot_rows=count - used,
            tilted=tilted,
            failed_rows=estimates.far_failures if sketch.factors else 0,
            all_samples=count,
        )
        rule, held = StoppingRule(self._settings, config, count), len(self._held)
        rows = Reweighted(
            self._held, held, first, estimates.scale * used / count * held / (held - count + used)
        )
        if len(self._names) == 1:
            own = estimates.of_output(0, inputs, config.seed, config.searched)
            run = Run(
                rows, inputs, config, sketch.replicates, own.moments, own.subspace, warnings=own.warnings
            )
        else:
            outputs = SketchOutputs(estimates, rows, inputs, config, self._names, rule.missed_tolerance)
            if not (last or rule.fails) and (suspect := outputs.first_unreliable(self._suspect)) is not None:
                self._suspect = suspect
                return None
            run = outputs.run()
        run, ends = rule.judged(replace(run, output_names=self._names, failures=estimates.failures(inputs)))
        return run if ends or last else None
