"""The linear check of a model, which is sampled first, or of a finished run or table."""

import os
from collections.abc import Callable

from pdebench.analysis.linear import LinearCheck, linear_check, require_enough_rows
from pdebench.core.errors import InputError
from pdebench.core.model import Model
from pdebench.core.run import Run
from pdebench.core.schema import Count, Seed, Settings
from pdebench.core.world import world
from pdebench.sampling.driver import sample

SAMPLES_PER_INPUT = 4


class CheckSettings(Settings):
    samples: Count | None = None
    seed: Seed = 0
    log: bool = False


def check(
    source: Model | Run,
    samples: int | None = None,
    seed: int = 0,
    log: bool = False,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> LinearCheck:
    """Collective: fit a linear model to f, or to log f, and judge whether it shows one active direction.

    A model is evaluated, without gradients, at `samples` points from its inputs' density: four for each
    input by default. With `out` they are saved to that run file, from which a stopped check resumes.
    """
    settings = CheckSettings.checked(samples=samples, seed=seed, log=log)
    if isinstance(source, Model):
        count = settings.samples or SAMPLES_PER_INPUT * len(source.inputs)
        require_enough_rows(count, len(source.inputs))
        run = sample(
            source,
            samples=count,
            seed=settings.seed,
            method="mc",
            gradients=False,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    elif not isinstance(source, Run):
        raise InputError(f"check takes a model or a run, as from Function or load_table, not {source!r:.80}")
    elif samples is not None or out is not None:
        raise InputError("samples and out apply to a model; this run's samples are already drawn")
    else:
        run = source

    def fit() -> LinearCheck:
        rows = run.typical()
        return linear_check(rows.x, rows.f, run.inputs.names, settings.log, settings.seed)

    return world().on_root(fit)
