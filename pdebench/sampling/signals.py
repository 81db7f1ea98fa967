"""Turning a scheduler's or user's signal into an orderly stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pdebench.core.errors import STOP_SIGNALS, Interrupted


class StopRequest:
    """Inside this context a signal is only noted, except in the parts that are marked interruptible."""

    def __init__(self) -> None:
        self.error: Interrupted | None = None
        self._at_once = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._handle) for number in STOP_SIGNALS}
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self.error and not failure:
            raise self.error  # the work ended first, but whatever comes next must not start

    def _handle(self, number: int, _: object) -> None:
        self.error = Interrupted(number)
        if self._at_once:
            self._at_once = False
            raise self.error

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        self._at_once = True
        try:
            if self.error:
                raise self.error
            yield
        finally:
            self._at_once = False
