"""Sharing out rows that stay where they are computed: rank 0 gets only a summary of them all."""

from typing import NamedTuple

from pdebench.parallel.leases import Leases
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.receivers import Receiver, SummaryReceiver
from pdebench.parallel.relay import Relay
from pdebench.parallel.scheduler import Scheduler
from pdebench.parallel.summaries import Summary, ThreadSummaries
from pdebench.parallel.tasks import Span
from pdebench.parallel.worker import Outcome, Worker

#: A lease takes this share of the time that is left. A rank holds two, and may yet slow down by half.
_SHARE_OF_REST = 1 / 4


class Reduction(NamedTuple):
    empty: Summary
    #: How often, in seconds, rank 0 is brought up to date
    period: float


class ReducingScheduler(Scheduler):
    """For one list of spans. Leases shrink with the work that is left, so a long job needs hardly more."""

    def __init__(self, ranks: Ranks, worker: Worker, threads: dict[int, int], reduction: Reduction) -> None:
        super().__init__(ranks, worker, threads)
        self._rates: dict[int, float] = {}
        self._sum_of_rates, self._finished = 0.0, dict.fromkeys(threads, 0)
        if ranks.rank in threads:
            own = ThreadSummaries(reduction.empty)
            self._relay = Relay(ranks, list(threads), own, reduction.period)
            self._leases = self._work = Leases(worker)
            worker.reduce = own.add

    def run(self, spans: list[Span], receiver: Receiver) -> None:
        assert isinstance(receiver, SummaryReceiver)
        self._relay.deliver = receiver.merge
        super().run(spans, receiver)

    def _end(self) -> None:
        super()._end()
        self._worker.reduce = None
        self._relay.finish()

    def _halt(self) -> None:
        self._leases.halt()

    def _collect(self, busy: bool) -> list[Outcome]:
        outcomes = super()._collect(busy and not self._relay.in_transit)
        stopping = self._leases.halted or bool(self._stop.error)
        self._relay.step(stopping, linger=self._worker.blocks)
        return outcomes

    def _resize(self, rank: int, count: int, seconds: float) -> None:
        super()._resize(rank, count, seconds)
        rate = count / max(seconds, 1e-6)
        self._sum_of_rates += rate - self._rates.get(rank, 0.0)
        self._rates[rank] = rate
        self._finished[rank] += count

    def _wanted(self, rank: int, remaining: int) -> int:
        # Rank 0's own leases cost no messages, and short ones show the progress.
        if rank == 0 or rank not in self._rates:
            return super()._wanted(rank, remaining)
        share = self._rates[rank] * len(self._rates) / self._sum_of_rates / self._all_threads
        # A rate is trusted only as far as the rows that it was measured on allow.
        return max(
            super()._wanted(rank, remaining),
            min(int(_SHARE_OF_REST * share * remaining), 8 * self._finished[rank]),
        )
