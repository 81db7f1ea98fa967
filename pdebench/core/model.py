"""What the sampler needs from a model."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs
from pdebench.core.run import Picture, Run


class Model(ABC):
    """A scalar function of random inputs. Points and gradients are in normalised units."""

    inputs: Inputs
    has_gradients: bool = True
    #: How many calls may run at once, each on its own thread
    threads: int = 1
    #: Whether calls may leave the calling thread even at one thread, which keeps it free for MPI traffic
    thread_safe: bool = False
    #: The driver passes multiples of this many points where it can.
    batch: int = 1
    #: The MPI communicator whose ranks must all make every call together, if there is one.
    group: Any = None

    @abstractmethod
    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """(n, m) points -> f (n,) and gradients (n, m). A failure raises SampleError with its row."""

    def values(self, x: ArrayLike) -> Floats:
        """(n, m) points -> f (n,), at less cost than `evaluate` where the model allows."""
        return self.evaluate(x)[0]

    def identity(self) -> dict[str, Any]:
        """The settings that decide f, as JSON data. A run resumes only if they and the inputs match."""
        return {"kind": type(self).__name__}

    def details(self) -> dict[str, Any]:
        """Further JSON data for the run file. The summary prints the list under "notes"."""
        return {}

    def fingerprint(self) -> str | None:
        """A digest of the model's code. If unknown or changed, a resume spot-checks the stored samples."""
        return None

    def coarse(self) -> "Model | None":
        """A much cheaper approximation with the same inputs, on which to fit the importance sampler."""
        return None

    def doubts(self, run: Run) -> tuple[str, ...]:
        """Reasons of the model's own not to trust a finished run of it. Called on rank 0 alone."""
        return ()

    def picture(self, direction: Floats) -> Picture | None:
        """A direction among the inputs as a field on the model's domain, if it has one."""
        return None

    def cancel(self) -> None:  # noqa: B027 - most models have nothing to cancel
        """End the calls that are running on other threads, because the job is stopping."""
