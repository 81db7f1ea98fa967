"""What a job says to a user who has not asked to skip failures."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pdebench.core.errors import InputError, SampleError, advise, may_skip
from pdebench.core.model import Model
from pdebench.core.wording import counted, option, start_again
from pdebench.io.runs.checkpoint import Checkpoint
from pdebench.verify.mesh_error import pde_in


@contextmanager
def offering_to_skip(model: Model, pool: Model) -> Iterator[None]:
    try:
        yield
    except SampleError as error:
        if may_skip(error) and not (pde_in(model) and error.sample == 0 and _fails_at_centre(pool)):
            advise(
                error, f"To record such failures and go on without them, add {option('skip_failures', True)}."
            )
        raise


def _fails_at_centre(pde: Model) -> bool:
    """A PDE that fails there, and at its first sample too, has a fault that skipping would not get round."""
    try:
        pde.values(np.zeros((1, len(pde.inputs))))
    except SampleError:
        return True
    return False


def require_none_skipped(store: Checkpoint) -> None:
    """Or a run would rest on skipped failures without saying so."""
    if not (skipped := store.failures.skipped()):
        return
    if not store.overwrite:
        raise InputError(
            f"the samples of {store.path} include {counted(len(skipped), 'skipped failure')}; go on with "
            f"{option('skip_failures', True)}. Or, to try them again: {start_again()}"
        )
    store.discard()
