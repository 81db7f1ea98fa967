"""The errors that users see. The command line prints their message and exits with their status."""

import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pdebench.core.arrays import Floats

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
#: What parts a cause from the point at which it arose
AT_INPUTS = "\nIts inputs were "
#: Python's errors for code that could not work at any point
_BROKEN_CODE = (ImportError, ModuleNotFoundError, NameError, SyntaxError, NotImplementedError)


class PdebenchError(Exception):
    """A failure whose message names its cause."""

    exit_status = 1


class InputError(PdebenchError, ValueError):
    """A setting, array or file that cannot be used."""

    exit_status = 2


class SampleError(PdebenchError, RuntimeError):
    """A model failed, or gave an inaccurate answer, at one sample.

    Args:
        sample: The row of the array that the model was passed. A run renumbers it among all its samples.
        cause: What went wrong.
    """

    #: f and gradients of the rows before the failed one, if the model has them, for the driver to keep
    finished: "tuple[Floats, Floats] | None" = None
    _skippable = True
    _advice = ""

    def __init__(self, sample: int, cause: str) -> None:
        super().__init__(sample, cause)
        #: The number of the sample that failed
        self.sample = sample
        #: What went wrong
        self.cause = cause

    def __str__(self) -> str:
        return f"sample {self.sample} failed: {self.cause}{self._advice}"


def setup_fault(sample: int, cause: str) -> SampleError:
    """A fault in how the model is set up or called, which no run may skip."""
    return not_to_skip(SampleError(sample, cause))


def not_to_skip(error: SampleError) -> SampleError:
    error._skippable = False
    return error


def may_skip(error: SampleError) -> bool:
    return error._skippable and type(error.__cause__) not in _BROKEN_CODE


def renumbered(error: SampleError, sample: int) -> SampleError:
    """The same failure, with nothing attached that would not travel between ranks."""
    return (SampleError if may_skip(error) else setup_fault)(sample, error.cause)


def bare_cause(error: SampleError) -> str:
    return error.cause.partition(AT_INPUTS)[0]


def advise(error: SampleError, advice: str) -> None:
    """End its message with `advice`. A caller that makes an error of its own from the cause drops that."""
    error._advice = f"\n{advice}"


class Interrupted(KeyboardInterrupt):
    """A signal stopped the job. Not an Exception, so that a model's own handlers let it through.

    Args:
        signal_number: The signal.
        advice: How to go on, such as whether the samples so far are saved.
    """

    def __init__(self, signal_number: int = signal.SIGINT, advice: str = "") -> None:
        super().__init__(signal_number, advice)
        self.signal_number = signal_number
        self.advice = advice
        self.exit_status = 128 + signal_number

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(self.signal_number).name}. {self.advice}".strip()
