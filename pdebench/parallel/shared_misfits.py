"""Sharing calls of a millisecond among ranks and threads, for which the scheduler's polling is too slow."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.model import Model, is_pointwise
from pdebench.parallel.crew_size import CrewSize
from pdebench.parallel.local_misfits import LocalMisfits, Misfits, joined
from pdebench.parallel.ranks import POLL_SECONDS, Ranks
from pdebench.parallel.resources import as_worker
from pdebench.parallel.signals import StopRequest

_POINTS, _MISFITS = 7303, 7304  # message tags
#: A wait keeps its core for this long, and then sleeps between its looks.
_ALERT_SECONDS = 0.005
#: Shorter calls cannot gain from being shared.
_LEAST_SHARED_SECONDS = 4e-4
#: How many calls in a row must be longer than that, as the first may compile
_LONG_CALLS = 3


class MisfitTarget(NamedTuple):
    data: Floats
    precision: Floats


class SharedMisfits:
    """Rank 0 makes calls, while the others are in `serve`. Collective to create.

    Chains magnify rounding errors. So a call is cut up only where that changes no bit of its answer.
    """

    def __init__(self, model: Model, target: MisfitTarget, ranks: Ranks, stop: StopRequest) -> None:
        self.target, self._ranks, self._batch = target, ranks, model.batch
        leader = Ranks(model.group).share(ranks.rank)
        self._is_leader = leader == ranks.rank
        groups: dict[int, list[int]] = {}
        for rank, its_leader in enumerate(ranks.gather_all(leader)):
            groups.setdefault(its_leader, []).append(rank)
        #: The ranks that make each call together, with the one that answers first
        self._groups = [[first, *set(members) - {first}] for first, members in sorted(groups.items())]
        self._resources = ExitStack()
        self._local = self._resources.enter_context(closing(LocalMisfits(model, *target, stop)))
        self._resources.enter_context(as_worker())
        self._workers = len(self._groups) * self._local.workers
        #: Whether calls may be cut up; None until that matters
        self.may_cut = True if is_pointwise(model) or model.batch > 1 else None
        self._long_calls = 0
        #: By the number of bits in a call's count of batches
        self._crews: dict[int, CrewSize] = {}

    def serve(self) -> None:
        """On the other ranks: answer until rank 0 calls `close`."""
        with self._resources:
            while (request := self._receive(0, _POINTS)) is not None:
                answer = self._local.compute(*request)
                if self._is_leader:
                    self._send(answer, [0], _MISFITS)

    def close(self) -> None:
        with self._resources:
            self._send(None, list(range(1, self._ranks.size)), _POINTS)

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        batches, began = -(-len(x) // self._batch), time.perf_counter()
        crew = self._crew_for(batches) if self.may_cut else None
        answer = self._shared(x, min(crew.workers, batches) if crew else 1)
        if isinstance(answer, BaseException):
            raise answer
        seconds = time.perf_counter() - began
        if crew:
            crew.record(batches, seconds)
        elif self.may_cut is None and self._workers > 1 and len(x) > 2:
            self._long_calls = self._long_calls + 1 if seconds > _LEAST_SHARED_SECONDS else 0
            if self._long_calls == _LONG_CALLS:
                self.may_cut = all(self._is_same_alone(x, row, answer) for row in (0, len(x) // 2, -1))
        return answer

    def _crew_for(self, batches: int) -> CrewSize:
        bits = (batches - 1).bit_length()
        if bits not in self._crews:
            self._crews[bits] = CrewSize(min(self._workers, 2**bits))
        return self._crews[bits]

    def _is_same_alone(self, x: Floats, row: int, among_all: tuple[Floats, Floats]) -> bool:
        """A product of matrices, for one, is rounded by how many rows it has."""
        alone = self._shared(x[[row]], 1)
        return isinstance(alone, tuple) and all(
            np.array_equal(one[0], many[row]) for one, many in zip(alone, among_all, strict=True)
        )

    def _shared(self, x: Floats, workers: int) -> Misfits:
        groups = self._groups[:workers]
        batches, threads = -(-len(x) // self._batch), -(-workers // len(groups))
        edges = [batches * k // len(groups) * self._batch for k in range(len(groups) + 1)]
        for members, start, stop in zip(groups, edges, edges[1:], strict=False):
            self._send((x[start:stop], threads), [rank for rank in members if rank], _POINTS)
        own = self._local.compute(x[: edges[1]], threads)
        if len(groups) == 1:
            return own
        others = (self._receive(members[0], _MISFITS) for members in groups[1:])
        return joined(list(zip(edges, [own, *others], strict=False)))

    def _send(self, message: Any, ranks: list[int], tag: int) -> None:
        # A large message moves only while both ends look, so it must be gone before the work begins.
        for request in [self._ranks.comm.isend(message, rank, tag) for rank in ranks]:
            _soon(request.Test)

    def _receive(self, rank: int, tag: int) -> Any:
        return _soon(lambda: self._ranks.comm.improbe(rank, tag)).recv()


def _soon(look: Callable[[], Any]) -> Any:
    """What `look` finds, once it finds anything. Ranks that share this core get their turn meanwhile."""
    alert_until = time.perf_counter() + _ALERT_SECONDS
    while not (found := look()):
        if time.perf_counter() < alert_until:
            os.sched_yield()
        else:
            time.sleep(POLL_SECONDS)
    return found
