"""Computing spans of a task on this rank."""

import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from pdebench.core.arrays import Floats
from pdebench.core.errors import PdebenchError, SampleError, not_to_skip, renumbered
from pdebench.core.model import Model
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.resources import thread_pool
from pdebench.parallel.signals import StopRequest
from pdebench.parallel.tasks import Span, Task, contained

#: Short enough for a prompt stop, and long enough to keep the batched solver's pipeline full
SPAN_SECONDS = 0.3


class Outcome(NamedTuple):
    start: int
    #: Those that were finished, from `start` on
    rows: Any
    error: BaseException | None = None
    seconds: float = 0.0


class Worker:
    """Takes spans and gives back outcomes, from a pool of threads or else from the calling thread."""

    #: What the spans are spans of. It changes only while there is no work in hand.
    task: Task
    #: If set, it is given each span's start and rows on their thread, and an outcome has only their numbers.
    reduce: Callable[[int, Any], None] | None = None

    def __init__(self, model: Model, stop: StopRequest, ranks: Ranks) -> None:
        self.model, self.stop = model, stop
        threaded = model.threads > 1 or (model.thread_safe and ranks.size > 1)
        self._pool = thread_pool(model.threads) if threaded else None
        self._queued: deque[Span] = deque()
        self._running: set[futures.Future[Outcome]] = set()
        self._group = Ranks(model.group)

    @property
    def blocks(self) -> bool:
        """Whether `collect` does the work itself, keeping the caller from its messages meanwhile."""
        return self._pool is None

    def submit(self, span: Span) -> None:
        if self._pool:
            self._running.add(self._pool.submit(self._compute, span))
        else:
            self._queued.append(span)

    def collect(self, timeout: float) -> list[Outcome]:
        """Outcomes as soon as there are any, or none after `timeout` seconds."""
        if self.stop.error:
            self.model.cancel()
        if self._queued:
            return [self._compute(self._queued.popleft())]
        if not self._running:
            time.sleep(timeout)
        done, self._running = futures.wait(self._running, timeout, futures.FIRST_COMPLETED)
        return [future.result() for future in done]

    def span_size(self, before: int, count: int, seconds: float, aim: float) -> int:
        """The rows that take `aim` seconds, if `count` took `seconds`, but not far more than `before`."""
        largest = min(8 * before, self.task.longest_span(self.model))
        return max(1, min(largest, int(count * aim / max(seconds, 1e-6))))

    def follow(self) -> None:
        """Join the first rank of the model's group in each of its calls, until it releases the group."""
        while (x := self._group.share(None)) is not None:
            with suppress(PdebenchError):  # every rank of the group raises it, and the first reports it
                self.task.call(self.model, x)

    def release_group(self) -> None:
        self._group.share(None)

    def close(self) -> None:
        if self._pool:
            if self._running:
                self.model.cancel()
            self._pool.shutdown(cancel_futures=True)

    def _compute(self, span: Span) -> Outcome:
        start, together = span[0], self._group.size > 1
        if self.stop.error:
            return Outcome(start, None, self.stop.error)
        began = time.perf_counter()
        # The model's own exception leaves a group out of step, and only ending the job frees it.
        call = self._call if together else contained(self._call)
        try:
            with self.stop.interruptible() if self.blocks and not together else nullcontext():
                rows, failure = self.task.compute(call, *span)
        except (KeyboardInterrupt, PdebenchError) as error:
            return Outcome(start, None, error)
        if self.reduce and rows:
            self.reduce(start, rows)
            rows = range(start, start + len(rows))
        if failure:
            return Outcome(start, rows, self.stop.error or renumbered(failure, start + failure.sample))
        return Outcome(start, rows, None, time.perf_counter() - began)

    def _call(self, x: Floats) -> Any:
        # A call that was cancelled has failed, and must not be tried again nearer the centre.
        if self.stop.error and self._group.size == 1:
            raise self.stop.error
        try:
            return self.task.call(self.model, self._group.share(x.copy()))
        except SampleError as error:
            if self.stop.error:  # nor be recorded as the model's own failure
                not_to_skip(error)
            raise
