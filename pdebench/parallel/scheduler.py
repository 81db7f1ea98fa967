"""Sharing spans of a task among ranks and threads, each asking for more as it finishes."""

from collections import Counter, deque
from collections.abc import Callable

from pdebench.core.model import Model
from pdebench.parallel.leases import Leases
from pdebench.parallel.mailbox import Mailbox
from pdebench.parallel.ranks import POLL_SECONDS, Ranks
from pdebench.parallel.receivers import Receiver
from pdebench.parallel.tasks import Span
from pdebench.parallel.worker import SPAN_SECONDS, Outcome, Worker

_SPAN, _OUTCOME = 7301, 7302  # message tags
#: In place of a span: a sample has failed, or the job is stopping.
_HALT = "halt"


def threads_by_rank(ranks: Ranks, model: Model) -> dict[int, int]:
    """Collective: of the ranks that take spans, which are the first of each group."""
    leads = model.group is None or model.group.rank == 0
    return {rank: count for rank, count in enumerate(ranks.gather_all(model.threads * leads)) if count}


class Scheduler:
    """Rank 0 hands out the work and receives the results, and computes too."""

    def __init__(self, ranks: Ranks, worker: Worker, threads: dict[int, int]) -> None:
        self._ranks, self._worker, self._stop = ranks, worker, worker.stop
        self._work: Worker | Leases = worker
        self._mailbox, self._threads = Mailbox(ranks.comm), threads
        self._thread_count = sum(self._threads.values())
        self._span_size = dict.fromkeys(self._threads, worker.model.batch)
        self._root_seconds = 0.0
        self._poll_seconds = 5 * POLL_SECONDS

    @property
    def _all_threads(self) -> int:
        return self._worker.forked or self._thread_count

    def serve(self) -> None:
        """On the other ranks: compute what rank 0 sends, until it is done."""
        if self._ranks.rank not in self._threads:
            return self._worker.follow()
        pending = 0
        while True:
            for span in self._mailbox.receive(_SPAN):
                if span is None:
                    return self._end()
                if span == _HALT:
                    self._halt()
                else:
                    self._work.submit(span)
                    pending += 1
            for outcome in self._collect(pending > 0):
                self._mailbox.send((self._ranks.rank, outcome), 0, _OUTCOME)
                pending -= 1

    def dismiss(self) -> None:
        """On rank 0: end the others' `serve`."""
        for rank in self._threads.keys() - {0}:
            self._mailbox.send(None, rank, _SPAN)
        self._end()

    def run(self, spans: list[Span], receiver: Receiver) -> None:
        """On rank 0: compute `spans`. After a failure, the work in hand is still finished and received."""
        todo, remaining = deque(spans), sum(stop - start for start, stop in spans)
        pending, errors = Counter[int](), list[BaseException]()
        places = {
            rank: count + (rank > 0 or not self._worker.blocks) for rank, count in self._threads.items()
        }
        free = deque(rank for level in range(max(places.values())) for rank in places if level < places[rank])
        while pending or (todo and not errors):
            if not errors:
                free += [0] * 2 * self._worker.fork_for(remaining)  # each has one span, and one waiting
            while free and todo and not errors and receiver.admits(todo[0][0]):
                rank = free.popleft()
                is_busy = pending[rank] >= (self._worker.forked or self._threads[rank])
                if is_busy and remaining <= self._all_threads:
                    continue  # the last samples should not queue behind others
                start, stop = self._next_span(todo, rank, remaining)
                remaining -= stop - start
                pending[rank] += 1
                if rank:
                    self._mailbox.send((start, stop), rank, _SPAN)
                else:
                    self._work.submit((start, stop))
            arrived = self._mailbox.receive(_OUTCOME) or [(0, own) for own in self._collect(0 in pending)]
            was_sound = not errors
            for rank, outcome in arrived:
                pending[rank] -= 1
                if not pending[rank]:
                    del pending[rank]
                free.append(rank)
                errors += [outcome.error] if outcome.error else []
                if outcome.rows:
                    self._resize(rank, len(outcome.rows), outcome.seconds)
                    errors += _errors_of(receiver.add, outcome.start, outcome.rows)
            errors += _errors_of(receiver.between_spans, bool(errors or self._stop.error))
            if errors and was_sound:
                self._halt()
                for rank in pending.keys() - {0}:
                    self._mailbox.send(_HALT, rank, _SPAN)
        if errors:
            raise self._stop.error or min(errors, key=lambda error: getattr(error, "sample", -1))

    def _end(self) -> None:
        self._mailbox.flush()
        self._worker.release()

    def _halt(self) -> None:
        """Spans are short, so those in hand are finished."""

    def _collect(self, busy: bool) -> list[Outcome]:
        """This rank's outcomes, or none when it is time to look for messages again."""
        can_wait = self._ranks.size == 1 or (busy and not self._mailbox.in_transit)
        outcomes = self._work.collect(self._poll_seconds if can_wait else POLL_SECONDS)
        for outcome in outcomes:
            # Each rank has its next span in hand, so messages can wait, and every look disturbs the solver.
            self._poll_seconds = min(max(outcome.seconds / 10, POLL_SECONDS), SPAN_SECONDS / 10)
        return outcomes

    def _next_span(self, todo: deque[Span], rank: int, remaining: int) -> Span:
        batch = self._worker.model.batch
        size = self._wanted(rank, remaining)
        start, stop = todo.popleft()
        end = min(stop, start + max(size // batch, 1) * batch)
        if end < stop:
            todo.appendleft((end, stop))
        return start, end

    def _wanted(self, rank: int, remaining: int) -> int:
        """Spans shrink toward the end, so that ranks of any speed finish together."""
        return min(self._span_size[rank], remaining // (2 * self._all_threads - 1))

    def _resize(self, rank: int, count: int, seconds: float) -> None:
        if rank == 0 and self._worker.blocks:
            self._root_seconds = min(seconds, 10.0)
        # The others need enough in hand for while rank 0 is busy, and fewer messages as they grow in number.
        aim = max(SPAN_SECONDS, 2 * self._root_seconds, 1e-3 * self._ranks.size) if rank else SPAN_SECONDS
        self._span_size[rank] = self._worker.span_size(self._span_size[rank], count, seconds, aim)


def _errors_of(step: Callable[..., None], *arguments: object) -> list[BaseException]:
    """A receiver may call the user's `progress`, which may stop the job as a signal would."""
    try:
        step(*arguments)
    except (Exception, KeyboardInterrupt) as error:
        return [error]
    return []
