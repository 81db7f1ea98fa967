"""What a job says to a user who has not asked to skip failures."""

from collections.abc import Iterator
from contextlib import contextmanager

from pdebench.core.errors import InputError, SampleError, advise, may_skip
from pdebench.core.wording import counted, option, start_again
from pdebench.io.runs.checkpoint import Checkpoint


@contextmanager
def offering_to_skip() -> Iterator[None]:
    try:
        yield
    except SampleError as error:
        if may_skip(error):
            advise(
                error, f"To record such failures and go on without them, add {option('skip_failures', True)}."
            )
        raise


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
