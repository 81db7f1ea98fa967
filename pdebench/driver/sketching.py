"""Adding samples to a store's sketch, with no row passing through rank 0."""

from dataclasses import replace

from pdebench.driver.estimate import Progress
from pdebench.estimators.blocks import gaps
from pdebench.estimators.estimator import Request
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.io.runs import checkpoint
from pdebench.io.runs.sample_store import SampleStore
from pdebench.parallel.pool import ModelPool
from pdebench.parallel.receivers import SummaryReceiver
from pdebench.parallel.reducing_scheduler import Reduction


def fetch_sketch(request: Request, pool: ModelPool, store: SampleStore, progress: Progress | None) -> Sketch:
    """On rank 0: complete `store.sketch`, from the store's rows where it has them and else from the model."""
    assert store.sketch is not None
    with pool.interruptible():
        step = store.sketch.block_rows
        for first, last in gaps([*store.missing(request.stop), *store.sketch.spans.tolist()], request.stop):
            for start in range(first, last, step):
                span = start, min(start + step, last)
                rows = replace(store.take(*span), failed=tuple(store.failures.within([span])))
                store.sketch = store.sketch.with_blocks([(start, rows)])
    if spans := store.sketch.missing(request.stop):
        receiver = _Sketching(store, request.total or request.stop, progress)
        pool.reduce(request.plan, spans, Reduction(store.sketch.emptied(), checkpoint.SAVE_SECONDS), receiver)
        store.save(only_if_due=True)
    return store.sketch


class _Sketching(SummaryReceiver):
    def __init__(self, store: SampleStore, total: int, progress: Progress | None) -> None:
        self._store, self._total, self._progress = store, total, progress or (lambda done, total: None)
        self._done = self._shown = len(store.sketch or ())
        self._progress(self._done, total)

    def add(self, start: int, rows: range) -> None:
        self._done += len(rows)

    def merge(self, summary: Sketch) -> None:
        assert self._store.sketch is not None
        self._store.sketch = self._store.sketch.merged(summary)

    def between_spans(self, stopping: bool) -> None:
        # In a long job, a rank's sketches arrive far more often than it ends a lease.
        if (done := max(self._done, len(self._store.sketch or ()))) > self._shown:
            self._shown = done
            self._progress(done, self._total)
        self._store.save(only_if_due=not stopping)
