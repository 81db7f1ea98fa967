"""Summaries on their way to rank 0, up a tree in which each rank merges its children's with its own."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from pdebench.parallel.mailbox import Mailbox
from pdebench.parallel.ranks import POLL_SECONDS, Ranks
from pdebench.parallel.summaries import Summary, ThreadSummaries, merged

#: No rank hears from more than this many others, so 1,000 ranks are five steps deep.
CHILDREN = 4
_SUMMARY = 7303  # the message tag
#: A rank waits for its children until this many periods have passed.
_PATIENCE = 1.5
#: Large summaries are passed on less often, so that merging them takes no more than this share of the time.
_MOST_MERGING = 0.1
#: The period of a job that is stopping, and may be killed at any moment
_HURRIED_SECONDS = 0.1
#: The longest that a rank keeps from its work to move a message
_LINGER_SECONDS = 0.5


class Relay:
    """Each rank passes on only what is new, so a summary is never counted twice."""

    #: Takes the summaries on rank 0
    deliver: Callable[[Summary], None] | None = None

    def __init__(self, ranks: Ranks, members: Sequence[int], own: ThreadSummaries, period: float) -> None:
        """Summaries climb the tree of `members` every `period` seconds."""
        place = members.index(ranks.rank)
        self._rank, self._parent = ranks.rank, members[(place - 1) // CHILDREN]
        self._children = members[CHILDREN * place + 1 : CHILDREN * (place + 1) + 1]
        self._mailbox, self._own, self._period = Mailbox(ranks.comm), own, period
        self._held, self._sent_at, self._sent = own.empty, time.monotonic(), 0
        self._unheard, self._received = set(self._children), Counter[int]()
        #: How many messages each child has sent in all, once it has ended. They may arrive in any order.
        self._totals: dict[int, int] = {}
        self._has_lingered, self._merge_seconds = False, 0.0

    @property
    def in_transit(self) -> bool:
        return self._mailbox.in_transit

    def step(self, stopping: bool, linger: bool) -> None:
        """Call it often. A rank that will not be back for a while should `linger`."""
        self._receive()
        # Every rank takes about as long over a merge, so all arrive at much the same period.
        usual = max(self._period, (CHILDREN + 1) * self._merge_seconds / _MOST_MERGING)
        period = min(usual, _HURRIED_SECONDS) if stopping else usual
        if time.monotonic() - self._sent_at >= period * (_PATIENCE if self._unheard else 1):
            self._pass_on(last=False)
        deadline = time.monotonic() + _LINGER_SECONDS * (linger and not self._has_lingered)
        while self.in_transit and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            self._receive()
        self._has_lingered = self.in_transit

    def finish(self) -> None:
        """Collective on the members, which have no work in hand: bring everything to rank 0."""
        self._held = self._own.drained(self._held)  # while the children do the same
        while any(self._totals.get(child) != self._received[child] for child in self._children):
            time.sleep(POLL_SECONDS)
            self._receive()
        self._pass_on(last=True)
        self._mailbox.flush()

    def _receive(self) -> None:
        for child, summary, total in self._mailbox.receive(_SUMMARY):
            self._held = merged(self._held, summary) if summary else self._held
            self._received[child] += 1
            self._unheard.discard(child)
            if total:
                self._totals[child] = total

    def _pass_on(self, last: bool) -> None:
        began = time.thread_time()
        summary, self._held = self._own.drained(self._held), self._own.empty
        self._merge_seconds = time.thread_time() - began if summary else self._merge_seconds
        if self.deliver:
            if summary:
                self.deliver(summary)
        elif summary or last:
            self._sent += 1
            self._mailbox.send((self._rank, summary or None, self._sent * last), self._parent, _SUMMARY)
        if summary:
            self._sent_at, self._unheard = time.monotonic(), set(self._children)
