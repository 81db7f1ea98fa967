"""How long a run with `keep` takes on many ranks, from parts that were measured on one or two.

The sharing out is not a formula: the real scheduler is run against simulated ranks, on a simulated clock.
"""

import heapq
import math
import random
from itertools import count
from types import SimpleNamespace

import pdebench as pb
from pdebench.estimators.sketches.kept_rows import FRAME_ROWS
from pdebench.io.runs.checkpoint import SAVE_SECONDS
from pdebench.io.runs.sample_store import row_bytes
from pdebench.parallel.ranks import POLL_SECONDS
from pdebench.parallel.receivers import Receiver
from pdebench.parallel.reducing_scheduler import ReducingScheduler, Reduction
from pdebench.parallel.relay import CHILDREN
from pdebench.parallel.scheduler import Scheduler
from pdebench.parallel.tasks import EvaluatePoints
from pdebench.parallel.worker import Outcome, Worker

#: Besides those that start each share of the work: to set up the pool, to close it, and to give the result
_COLLECTIVES = 6
_ROW_BYTES = row_bytes(inputs=100, outputs=1, gradients=True)
#: The simulated ranks' speeds differ by this share to either side.
_UNEVEN = 0.1


class SimulatedRanks(Receiver):
    """Stands in for the scheduler's mailbox, and for rank 0's own thread."""

    in_transit = halted = False

    def __init__(self, ranks: int, parts: SimpleNamespace) -> None:
        self.now, self.messages, self._parts, self._order = 0.0, 0, parts, count()
        speeds = [random.Random(rank).uniform(1 - _UNEVEN, 1 + _UNEVEN) for rank in range(ranks)]
        self._seconds = [parts.sample * sum(speeds) / ranks / speed for speed in speeds]
        self._free, self._remote, self._own = [0.0] * ranks, [], []

    def send(self, span, rank: int, tag: int = 0) -> None:
        seconds = (span[1] - span[0]) * self._seconds[rank]
        self._free[rank] = max(self._free[rank], self.now + POLL_SECONDS) + seconds
        outcome = Outcome(span[0], range(*span), None, seconds)
        heapq.heappush(
            self._remote if rank else self._own, (self._free[rank], next(self._order), rank, outcome)
        )

    def submit(self, span) -> None:
        self.send(span, 0)

    def receive(self, tag: int) -> list:
        arrived = self._due(self._remote)
        self.messages += len(arrived)
        self.now += len(arrived) * self._parts.message
        return arrived

    def collect(self, timeout: float) -> list[Outcome]:
        self.now = max(self.now, min([self.now + timeout, *(each[0] for each in self._own)]))
        return [outcome for _, outcome in self._due(self._own)]

    def add(self, start: int, rows: range) -> None:
        pass

    def step(self, stopping: bool, linger: bool) -> None:
        """As the relay, whose costs are added afterwards."""

    def _due(self, events: list) -> list:
        due = []
        while events and events[0][0] <= self.now:
            due.append(heapq.heappop(events)[2:])
        return due


def shared_out(samples: int, ranks: int, parts: SimpleNamespace, reduced: bool = True) -> SimulatedRanks:
    model = SimpleNamespace(inputs=pb.Inputs.standard_normal(100), output_names="f", batch=parts.batch)
    worker = Worker.__new__(Worker)
    vars(worker).update(model=model, stop=SimpleNamespace(error=None), task=EvaluatePoints(), _pool=True)
    given = SimpleNamespace(rank=0, size=ranks, comm=None), worker, dict.fromkeys(range(ranks), 1)
    scheduler = ReducingScheduler(*given, Reduction(None, math.inf)) if reduced else Scheduler(*given)
    others = scheduler._mailbox = scheduler._work = scheduler._relay = SimulatedRanks(ranks, parts)
    Scheduler.run(scheduler, [(0, samples)], others)
    return others


def forecast(parts: SimpleNamespace, ranks: int, sizes: list[int]) -> tuple[dict[str, float], int]:
    """The seconds of each part of `pb.sample`, if it is analysed at these `sizes`; and rank 0's messages."""
    depth, steps = math.ceil(math.log((CHILDREN - 1) * ranks + 1, CHILDREN)) - 1, math.log2(ranks)
    # Every step of a barrier may wait for a poll, and rank 0 ends a share with a message to each rank.
    barrier = steps * POLL_SECONDS
    order = barrier + steps * parts.order_bytes * parts.byte + ranks * parts.message / 2
    hop = CHILDREN * (parts.merge + parts.sketch_bytes * parts.byte)

    first = shared_out(FRAME_ROWS, ranks, parts, reduced=False)
    stages = [shared_out(b - a, ranks, parts) for a, b in zip([FRAME_ROWS, *sizes], sizes, strict=False)]
    solving, waves = sizes[-1] * parts.solve / ranks, sum(stage.now // SAVE_SECONDS for stage in stages)
    besides = sizes[-1] * (parts.sample - parts.solve) / ranks
    framing = max(parts.first_use, 0) + parts.frame + FRAME_ROWS * _ROW_BYTES * parts.byte
    waiting = sum(each.now for each in (first, *stages)) - solving - besides
    seconds = {
        "solves": solving,
        "points and reducing": besides,
        "opening the file, and the pilot": parts.pilot,
        "first calls, and framing the sketch": framing,
        "waiting for leases, and for the last rank": waiting,
        "collective calls": (len(sizes) + 1) * order + _COLLECTIVES * barrier,
        # A quarter of the ranks have children, and the others take over the work that they miss meanwhile.
        "merges for checkpoints": waves * (parts.drain + hop / CHILDREN + parts.checkpoint / ranks),
        "last merges": len(sizes) * (parts.drain + depth * hop),
        "analysis": len(sizes) * parts.analysis,
        "the model's doubts": parts.doubts,
        "writing and broadcasting the run": parts.writing + steps * parts.result_bytes * parts.byte,
    }
    return seconds, int(sum(each.messages for each in (first, *stages)) + CHILDREN * (waves + len(sizes)))
