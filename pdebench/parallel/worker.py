"""Computing spans of a task on this rank."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

from pdebench.core.arrays import Floats
from pdebench.core.errors import PdebenchError, SampleError, not_to_skip, renumbered
from pdebench.core.model import Model
from pdebench.parallel.forks import Forks, fork_seconds
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.resources import thread_pool
from pdebench.parallel.signals import StopRequest
from pdebench.parallel.tasks import Span, Task, contained

#: Short enough for a prompt stop, and long enough to keep the batched solver's pipeline full
SPAN_SECONDS = 0.3
#: A model's speed is not judged by less work than this.
_TIMED_SECONDS = 0.005


class Outcome(NamedTuple):
    start: int
    #: Those that were finished, from `start` on
    rows: Any
    error: BaseException | None = None
    seconds: float = 0.0


class Worker:
    """Takes spans and gives back outcomes, from threads, from forked processes or from the calling thread."""

    #: What the spans are spans of. It changes only while there is no work in hand.
    task: Task
    #: If set, it is given each span's start and rows on their thread, and an outcome has only their numbers.
    reduce: Callable[[int, Any], None] | None = None
    #: None if there are other ranks
    _forks: Forks[Span, Outcome] | None = None

    def __init__(self, model: Model, stop: StopRequest, ranks: Ranks) -> None:
        self.model, self.stop = model, stop
        threaded = model.threads > 1 or (model.thread_safe and ranks.size > 1)
        self._pool = thread_pool(model.threads) if threaded else None
        self._queued: deque[Span] = deque()
        self._running: set[futures.Future[Outcome]] = set()
        self._group = Ranks(model.group)
        if ranks.size == 1:
            self._forks = Forks(model, self._outcome, self._queued)
        self._rows, self._model_seconds = 0, 0.0

    @property
    def blocks(self) -> bool:
        """Whether `collect` does the work itself, keeping the caller from its messages meanwhile."""
        # Threads would wait for Python's lock, so they are only for a model that cannot be forked.
        return self._pool is None or (self._forks is not None and self._forks.most > 0)

    @property
    def forked(self) -> int:
        """How many processes are taking its spans."""
        return len(self._forks or ())

    def fork_for(self, rows: int) -> int:
        """Start processes for these further rows, if that is safe and saves time. Returns their number."""
        if self._forks is None or self.forked or self._model_seconds < _TIMED_SECONDS or not self._rows:
            return 0
        each = self._model_seconds / self._rows
        rows += sum(stop - start for start, stop in self._queued)
        # They start one after another, so the best number is a square root. A few less leave a clear gain.
        count = min(rows, int(math.sqrt(rows * each / (2 * fork_seconds()))))
        if count > 1 and self._forks.most:
            self._forks.start(count, each)
        return self.forked

    def submit(self, span: Span) -> None:
        if self._pool and not self.blocks:
            self._running.add(self._pool.submit(self._compute, span))
        else:
            self._queued.append(span)

    def collect(self, timeout: float) -> list[Outcome]:
        """Outcomes as soon as there are any, or none after `timeout` seconds."""
        if self.stop.error:
            self.model.cancel()
            self._end_forks()
        if self._forks:
            return self._up_to_failure([*map(self._reduced, self._forks.exchange(timeout))])
        if self._queued:
            return self._up_to_failure([self._compute(self._queued.popleft())])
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

    def release(self) -> None:
        """Let go of the group, and of processes, which know only the present plan of the task."""
        self._end_forks()
        self._group.share(None)

    def close(self) -> None:
        self._end_forks()
        if self._pool:
            if self._running:
                self.model.cancel()
            self._pool.shutdown(cancel_futures=True)

    def _end_forks(self) -> None:
        if self._forks:
            self._forks.close()

    def _up_to_failure(self, outcomes: list[Outcome]) -> list[Outcome]:
        """A lone rank works in order, so it has no need of the spans after one that failed."""
        errors = [outcome.error for outcome in outcomes if outcome.error]
        if errors and self._forks is not None:
            self._end_forks()
            outcomes += [Outcome(start, None, errors[0]) for start, _ in self._queued]
            self._queued.clear()
        return outcomes

    def _compute(self, span: Span) -> Outcome:
        outcome = self._outcome(self.model, span)
        self._rows += len(outcome.rows or ())
        return self._reduced(outcome)

    def _reduced(self, outcome: Outcome) -> Outcome:
        if not (self.reduce and outcome.rows):
            return outcome
        start, began = outcome.start, time.perf_counter()
        self.reduce(start, outcome.rows)
        seconds = outcome.seconds + time.perf_counter() - began
        return Outcome(start, range(start, start + len(outcome.rows)), outcome.error, seconds)

    def _outcome(self, model: Model, span: Span) -> Outcome:
        start, together = span[0], self._group.size > 1
        if self.stop.error:
            return Outcome(start, None, self.stop.error)
        began = time.perf_counter()
        # The model's own exception leaves a group out of step, and only ending the job frees it.
        call = partial(self._call, model) if together else contained(partial(self._call, model))
        try:
            with self.stop.interruptible() if self.blocks and not together else nullcontext():
                rows, failure = self.task.compute(call, *span)
        except (KeyboardInterrupt, PdebenchError) as error:
            return Outcome(start, None, error)
        if failure:
            return Outcome(start, rows, self.stop.error or renumbered(failure, start + failure.sample))
        return Outcome(start, rows, None, time.perf_counter() - began)

    def _call(self, model: Model, x: Floats) -> Any:
        # A call that was cancelled has failed, and must not be tried again nearer the centre.
        if self.stop.error and self._group.size == 1:
            raise self.stop.error
        began = time.perf_counter()
        try:
            return self.task.call(model, self._group.share(x.copy()))
        except SampleError as error:
            if self.stop.error:  # nor be recorded as the model's own failure
                not_to_skip(error)
            raise
        finally:
            self._model_seconds += time.perf_counter() - began
