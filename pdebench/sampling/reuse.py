"""Whether the samples that an earlier call stored may be used again."""

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.model import Model
from pdebench.core.samples import Reweighted
from pdebench.sampling.worker import call_model
from pdebench.storage.checkpoint import START_AGAIN, SampleStore, Segment

_SPOT_CHECKS = 4


def adopt_stored(model: Model, store: SampleStore, fingerprint: str | None, gradients: bool) -> None:
    """Take in the finished run, and if the code may have changed, see that it gives a few stored answers."""
    if earlier := store.earlier:
        count, pilot = len(earlier), earlier.config.get("pilot_rows", 0)
        as_drawn = Reweighted(earlier.rows, count, 0, (count - pilot) / count)
        store.segments.insert(0, Segment(0, count, as_drawn, 0, earlier.config["fingerprint"]))
    doubtful = [part for part in store.segments if fingerprint is None or part.fingerprint != fingerprint]
    if not doubtful:
        return
    indices = np.concatenate([np.arange(part.start, part.stop) for part in doubtful])
    for index in np.unique(indices[np.linspace(0, len(indices) - 1, _SPOT_CHECKS, dtype=int)]):
        x = store.read("x", index, index + 1)
        for column, new in zip(("f", "gradients"), call_model(model, x, gradients), strict=True):
            old = store.read(column, index, index + 1)
            if np.linalg.norm(new - old) > 1e-7 * np.linalg.norm(old):
                raise InputError(
                    f"the model has changed: it no longer gives the stored {column} at sample {index}. "
                    f"{START_AGAIN}"
                )
