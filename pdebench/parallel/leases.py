"""Long spans, which a rank cuts up for itself, so that it seldom has to ask for more."""

from collections import deque
from dataclasses import dataclass

from pdebench.parallel.tasks import Span
from pdebench.parallel.worker import SPAN_SECONDS, Outcome, Worker


@dataclass
class _OpenLease:
    start: int
    stop: int
    reached: int
    seconds: float = 0.0


class Leases:
    """Used as a `Worker` is. Each lease gets one thread, and its outcome's rows are only their numbers."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._size = worker, worker.model.batch
        self._waiting: deque[_OpenLease] = deque()
        self._running: dict[int, _OpenLease] = {}  # by the start of the part in hand
        self._ended: list[Outcome] = []
        self.halted = False

    def submit(self, span: Span) -> None:
        self._waiting.append(_OpenLease(*span, reached=span[0]))
        self._advance()

    def halt(self) -> None:
        """Give up all leases, and any that are still to come, once the parts in hand are finished."""
        self.halted = True
        self._advance()

    def collect(self, timeout: float) -> list[Outcome]:
        for part in [] if self._ended else self._worker.collect(timeout):
            lease = self._running.pop(part.start)
            lease.reached += len(part.rows or ())
            lease.seconds += part.seconds
            self.halted |= bool(part.error)
            if part.error or lease.reached == lease.stop:
                self._end(lease, part.error)
            else:
                self._waiting.appendleft(lease)
            if not part.error:
                self._size = self._worker.span_size(self._size, len(part.rows), part.seconds, SPAN_SECONDS)
        self._advance()
        ended, self._ended = self._ended, []
        return ended

    def _advance(self) -> None:
        model = self._worker.model
        while self._waiting and self.halted:
            self._end(self._waiting.popleft(), None)
        while self._waiting and len(self._running) < (2 * self._worker.forked or model.threads):
            lease = self._waiting.popleft()
            self._running[lease.reached] = lease
            size = max(self._size // model.batch, 1) * model.batch
            self._worker.submit((lease.reached, min(lease.reached + size, lease.stop)))

    def _end(self, lease: _OpenLease, error: BaseException | None) -> None:
        self._ended.append(Outcome(lease.start, range(lease.start, lease.reached), error, lease.seconds))
