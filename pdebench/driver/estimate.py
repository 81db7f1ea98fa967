"""Giving an estimator the samples that it asks for."""

from collections.abc import Callable

from pdebench.core.arguments import require_callable
from pdebench.core.communicator import Comm
from pdebench.core.model import Model, require_model
from pdebench.core.samples import Samples
from pdebench.estimators.blocks import RowRange
from pdebench.estimators.estimator import Estimator, Request, Result
from pdebench.io.runs.sample_store import SampleStore
from pdebench.parallel.pool import ModelPool, with_pool
from pdebench.parallel.ranks import ranks_of
from pdebench.parallel.receivers import Receiver
from pdebench.sampling.sampling_plan import EvaluateStream

#: Called on rank 0 with the samples that are done, and their total as far as it is known
Progress = Callable[[int, int], object]


def require_progress(progress: Progress | None) -> None:
    if progress is not None:
        require_callable(progress, "progress", "a function of (done, total)")


def estimate(model: Model, estimator: Estimator[Result], comm: Comm | None = None) -> Result:
    """Collective: the result of rank 0's `estimator`, with the samples kept in memory."""
    require_model(model)
    return with_pool(
        model, ranks_of(comm), lambda pool: feed(estimator, pool, SampleStore()), EvaluateStream(model.inputs)
    )


def feed(
    estimator: Estimator[Result], pool: ModelPool, store: SampleStore, progress: Progress | None = None
) -> Result:
    """On rank 0: meet every request, from `store` where it has the samples and from the model otherwise."""
    feed_until(lambda request: False, estimator, pool, store, progress)
    with pool.interruptible():
        return estimator.result()


def feed_until(
    is_refused: Callable[[Request], bool],
    estimator: Estimator[Result],
    pool: ModelPool,
    store: SampleStore,
    progress: Progress | None,
) -> Request | None:
    """The first request that `is_refused`, or None once there are no more."""
    given = 0
    while True:
        with pool.interruptible():
            if (request := estimator.needs()) is None or is_refused(request):
                return request
        fetch(request, pool, store, progress)
        # In one block, so that no sum depends on how the work was shared out or resumed.
        with pool.interruptible():
            estimator.add(given, RowRange(store, given, request.stop))
        given = request.stop


def fetch(request: Request, pool: ModelPool, store: SampleStore, progress: Progress | None) -> None:
    """On rank 0: evaluate the samples of `request` that `store` lacks."""
    if spans := store.missing(request.stop):
        total = request.total or request.stop
        store.require_room(total, len(pool.inputs), len(pool.output_names), request.plan.gradients)
        pool.run(request.plan, spans, _Storing(store, total, progress))


class _Storing(Receiver):
    def __init__(self, store: SampleStore, total: int, progress: Progress | None) -> None:
        self._store, self._total, self._progress = store, total, progress or (lambda done, total: None)
        self._done = total - store.count_missing(total)
        self._progress(self._done, total)

    def add(self, start: int, rows: Samples) -> None:
        self._store.add(start, rows)
        if rows.failed:
            self._store.failures.add(rows.failed)
            self._store.failures.require_success()
        self._done += len(rows)
        self._progress(self._done, self._total)

    def between_spans(self, stopping: bool) -> None:
        self._store.save(only_if_due=not stopping)
