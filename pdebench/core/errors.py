"""The errors that users see. The command line prints their message and exits with their status."""

import signal
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


class PdebenchError(Exception):
    """A failure whose message names its cause."""

    exit_status = 1


class InputError(PdebenchError, ValueError):
    """A setting, array or file that cannot be used."""

    exit_status = 2


class SampleError(PdebenchError, RuntimeError):
    """A model failed, or gave an inaccurate answer, at one sample.

    Models give the row of the array that they were passed; the driver renumbers it for the whole run.
    """

    #: f and gradients of the rows before the failed one, if the model has them, for the driver to keep
    finished: tuple[Any, Any] | None = None

    def __init__(self, sample: int, cause: str) -> None:
        super().__init__(sample, cause)
        self.sample = sample
        self.cause = cause

    def __str__(self) -> str:
        return f"sample {self.sample} failed: {self.cause}"


class Interrupted(KeyboardInterrupt):
    """A signal stopped the job. Not an Exception, so that a model's own handlers let it through."""

    def __init__(self, signal_number: int = signal.SIGINT, advice: str = "") -> None:
        super().__init__(signal_number, advice)
        self.signal_number = signal_number
        self.advice = advice
        self.exit_status = 128 + signal_number

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(self.signal_number).name}. {self.advice}".strip()
