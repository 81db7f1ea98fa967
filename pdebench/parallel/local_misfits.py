"""A model's misfits at many points, on this rank's threads or forked processes."""

import time
from collections import deque
from concurrent import futures
from contextlib import nullcontext
from functools import partial

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_misfit
from pdebench.core.errors import PdebenchError, SampleError, renumbered
from pdebench.core.model import Model, is_pointwise
from pdebench.parallel.forks import Forks, fork_seconds
from pdebench.parallel.resources import thread_pool
from pdebench.parallel.signals import StopRequest
from pdebench.parallel.tasks import Span, contained

#: f (n, q) and the gradients (n, m), or why there are none
Misfits = tuple[Floats, Floats] | BaseException
#: A thread looks for a signal, and for more work, about this often.
_SPAN_SECONDS = 0.05
#: Processes start once the calls have taken this many times as long as that will.
_FORK_AFTER = 4


def joined(parts: list[tuple[int, Misfits]]) -> Misfits:
    """From each part's first row and its outcome. Of several failed rows, the first is the one reported."""
    parts = sorted(parts, key=lambda part: part[0])
    errors = [(start, error) for start, error in parts if isinstance(error, BaseException)]
    for _, error in errors:
        if not isinstance(error, SampleError):
            return error
    for start, error in errors:
        assert isinstance(error, SampleError)
        return SampleError(start + error.sample, error.cause) if start else error
    answers = [answer for _, answer in parts if isinstance(answer, tuple)]
    if len(answers) == 1:
        return answers[0]
    return np.concatenate([f for f, _ in answers]), np.concatenate([gradients for _, gradients in answers])


class LocalMisfits:
    """Errors are returned and not raised, as other ranks may be waiting. Collective on the model's group."""

    def __init__(self, model: Model, data: Floats, precision: Floats, stop: StopRequest) -> None:
        self._model, self._data, self._precision, self._stop = model, data, precision, stop
        self._is_alone = model.group is None or model.group.size == 1
        self._threads = model.threads if self._is_alone else 1
        self._pool = thread_pool(self._threads - 1) if self._threads > 1 else None
        self._for_forks: deque[tuple[int, Floats]] = deque()
        self._forks = Forks(model, self._in_fork, self._for_forks)
        #: The most that can share a call
        self.workers = self._forks.most or self._threads
        self._is_pointwise = is_pointwise(model)
        self._seconds_per_row, self._seconds = _SPAN_SECONDS, 0.0

    def close(self) -> None:
        self._forks.close()
        if self._pool:
            self._pool.shutdown()

    def compute(self, x: Floats, threads: int) -> Misfits:
        if (
            self._forks.most
            and not self._forks
            and self._seconds > _FORK_AFTER * self.workers * fork_seconds()
        ):
            self._forks.start(self.workers, self._seconds_per_row)
        available = len(self._forks) or (1 if self._forks.most else self._threads)
        threads, began = min(threads, available), time.perf_counter()
        size = self._span_size(len(x), threads)
        todo = deque((start, start + size) for start in range(0, len(x), size))
        done: list[tuple[int, Misfits]] = []
        if self._forks and threads > 1:
            self._use_forks(x, todo, done)
        helpers = range(min(threads, len(todo)) - 1)
        helping = [self._pool.submit(self._work, x, todo, done) for _ in helpers] if self._pool else []
        try:
            with self._stop.interruptible() if self._is_alone else nullcontext():
                self._work(x, todo, done)
        except KeyboardInterrupt as error:
            done.append((0, error))
        for helper in helping:
            self._wait_for(helper)
        seconds = time.perf_counter() - began
        self._seconds_per_row, self._seconds = seconds * threads / len(x), self._seconds + seconds
        # A call that a signal cancelled must not pass for a failure of the model.
        return self._stop.error or joined(done)

    def _span_size(self, rows: int, threads: int) -> int:
        batch = self._model.batch
        if not self._is_pointwise and batch > 1:
            return batch  # always, so that its rounding cannot depend on the sharing
        share = -(-rows // threads)
        if self._is_pointwise and self._is_alone:
            share = min(share, int(_SPAN_SECONDS / self._seconds_per_row) + 1)
        return -(-share // batch) * batch

    def _use_forks(self, x: Floats, todo: deque[Span], done: list[tuple[int, Misfits]]) -> None:
        """What they cannot do stays in `todo`."""
        self._for_forks.extend((start, x[start:stop]) for start, stop in todo)
        while todo and self._forks and not self._stop.error:
            for answer in self._forks.exchange(_SPAN_SECONDS):
                todo.popleft()
                done.append(answer)
        self._for_forks.clear()

    def _in_fork(self, model: Model, part: tuple[int, Floats]) -> tuple[int, Misfits]:
        start, x = part
        try:
            return start, self._answer(model, x)
        except SampleError as error:
            return start, renumbered(error, error.sample)

    def _work(self, x: Floats, todo: deque[Span], done: list[tuple[int, Misfits]]) -> None:
        while not (self._is_alone and self._stop.error):
            try:
                start, stop = todo.popleft()
            except IndexError:
                return
            try:
                done.append((start, self._answer(self._model, x[start:stop])))
            except PdebenchError as error:
                todo.clear()  # all the earlier rows have been taken
                done.append((start, error))

    def _answer(self, model: Model, x: Floats) -> tuple[Floats, Floats]:
        try:
            return self._call(model, x)
        except Exception as error:
            # The model's own exception leaves a group out of step, and only ending the job frees it.
            if isinstance(error, PdebenchError) or not self._is_alone:
                raise
        return self._row_by_row(model, x)

    def _row_by_row(self, model: Model, x: Floats) -> tuple[Floats, Floats]:
        """The model's own exception names no row, and a chain must not be refused a step for another's."""
        answers = []
        for row in range(len(x)):
            try:
                answers.append(contained(partial(self._call, model))(x[row : row + 1]))
            except SampleError as error:
                raise SampleError(row, error.cause) from error.__cause__
        f, gradients = map(np.concatenate, zip(*answers, strict=True))
        return f, gradients

    def _call(self, model: Model, x: Floats) -> tuple[Floats, Floats]:
        return call_misfit(model, x.copy(), self._data, self._precision)  # a model may change its x

    def _wait_for(self, helper: futures.Future[None]) -> None:
        while not helper.cancel():  # one that has not begun has nothing left to do
            if self._stop.error:
                self._model.cancel()
            try:
                return helper.result(_SPAN_SECONDS)
            except TimeoutError:
                continue
