"""Forked copies of this process, which do work on a pure model.

A fork needs no pickled function and runs no script again, so it suits lambdas and notebooks. Pure work can be
done twice, so whatever goes wrong in a copy, its work is simply left to the caller.
"""

import ctypes
import gc
import math
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NoReturn, TypeVar

from pdebench.core.model import Model
from pdebench.parallel.fork_safety import PureModel, forkable, peak_bytes
from pdebench.parallel.resources import serial_blas

Request = TypeVar("Request")
Answer = TypeVar("Answer")

#: About the time to start and end a copy: a fixed part, and one for each byte of this process
_FORK_SECONDS, _FORK_SECONDS_PER_BYTE = 0.005, 5e-11
#: Copies that stay silent this long, and a hundred times as long as expected, are taken to be stuck.
_PATIENCE_SECONDS = 30.0
_PR_SET_PDEATHSIG = 1


def fork_seconds() -> float:
    return _FORK_SECONDS + _FORK_SECONDS_PER_BYTE * peak_bytes()


@dataclass
class _Sent:
    request: Any
    #: The answer and its warnings, once they are in
    reply: Any = None


class Forks(Generic[Request, Answer]):
    """They take requests from `todo` between `start` and `close`. `len` is the number that are running."""

    def __init__(
        self, model: Model, answer: Callable[[Model, Request], Answer], todo: deque[Request]
    ) -> None:
        self._model, self._answer, self._todo = model, answer, todo
        self._processes: dict[Any, int] = {}  # by their connections
        self._busy: dict[Any, _Sent] = {}
        self._sent: deque[_Sent] = deque()
        self._patience = self._deadline = math.inf
        self._warned: set[tuple[Any, ...]] = set()

    def __len__(self) -> int:
        return len(self._processes)

    @cached_property
    def most(self) -> int:
        """How many there may be: 0 if the model needs this process, and once anything has gone wrong."""
        return found[1] if (found := forkable(self._model)) else 0

    def start(self, count: int, expected_seconds: float) -> None:
        """`expected_seconds` is the time that a request may take."""
        from multiprocessing.connection import Pipe  # a job that never forks does not wait for the import

        self._patience = max(_PATIENCE_SECONDS, 100 * expected_seconds)
        if not (found := forkable(self._model)):  # again, since the program has run on
            return self._give_up()
        try:
            with serial_blas():  # which also spares each copy the search for the libraries
                for _ in range(min(count, found[1])):
                    self._fork(found[0], *Pipe())
            for connection in self._processes:  # each has let go of our files, and of the locks on them
                if not (connection.poll(self._patience) and connection.recv()):
                    raise TimeoutError
        except (OSError, EOFError):
            self._give_up()

    def exchange(self, timeout: float) -> list[Answer]:
        """The answers that are in within `timeout` seconds.

        They keep the requests' order, since a request that changes the model's data spoils all later answers.
        """
        from multiprocessing.connection import wait

        try:
            self._hand_out()
            ready: list[Any] = wait(list(self._busy), timeout)
            for connection in ready:
                self._busy.pop(connection).reply = connection.recv()
                self._deadline = time.monotonic() + self._patience
            if self._busy and time.monotonic() > self._deadline:
                raise TimeoutError
            self._hand_out()
        except (OSError, EOFError):
            self._give_up()
        answers = []
        while self._sent and self._sent[0].reply:
            answer, shown = self._sent.popleft().reply
            answers.append(answer)
            for warning in shown:
                if warning not in self._warned:
                    self._warned.add(warning)
                    warnings.showwarning(*warning)
        return answers

    def close(self) -> None:
        """End the copies at once, and put what they have not answered back in `todo`."""
        self._todo.extendleft(sent.request for sent in reversed(self._sent))
        processes, self._processes, self._busy, self._sent = self._processes, {}, {}, deque()
        for connection, process in processes.items():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
            connection.close()
        for process in processes.values():
            with suppress(ChildProcessError):  # the user's program may ignore SIGCHLD
                os.waitpid(process, 0)

    def _give_up(self) -> None:
        self.close()
        self.most = 0

    def _hand_out(self) -> None:
        for connection in self._processes:
            if self._todo and connection not in self._busy:
                self._busy[connection] = sent = _Sent(self._todo.popleft())
                self._sent.append(sent)
                self._deadline = time.monotonic() + self._patience
                connection.send(sent.request)

    def _fork(self, pure: PureModel, ours: Any, theirs: Any) -> None:
        cores = os.sched_getaffinity(0)
        # A copy keeps signals blocked. One sent to the whole job is for this process, which ends the copies.
        mask, collects = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()), gc.isenabled()
        gc.disable()  # until the copy has frozen our garbage, whose finalisers may write or delete files
        try:
            with theirs, warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # they were looked at
                if not (process := os.fork()):
                    self._serve(pure, theirs, cores)
                self._processes[ours] = process
        finally:
            if collects:
                gc.enable()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _serve(self, pure: PureModel, connection: Any, cores: set[int]) -> NoReturn:
        """In a copy. It ends with no word if it cannot answer just as its parent would have."""
        try:
            gc.freeze()
            gc.enable()
            # So that even kill -9 leaves no orphan
            is_tied = ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) == 0
            for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, connection.fileno()}:
                with suppress(OSError):
                    os.close(descriptor)
            # OpenMP resets its threads and the affinity at a fork. More threads would round differently.
            os.sched_setaffinity(0, cores)
            serial_blas().__enter__()
            connection.send(is_tied)
            shown: list[tuple[Any, ...]] = []
            warnings.showwarning = lambda text, *place: shown.append((str(text), *place[:3]))  # type: ignore[assignment]
            while True:
                answer = self._answer(pure.model, connection.recv())
                if not pure.data.is_unchanged():
                    break
                connection.send((answer, shown))
                shown.clear()
        finally:
            os._exit(0)  # which runs no exit handler, and flushes none of the parent's buffers
