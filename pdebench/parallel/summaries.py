"""Reducing rows to a summary on the thread that computed them."""

import threading
from collections.abc import Sequence
from typing import Any, Protocol, Self


class Summary(Protocol):
    """What is needed of some rows, in a size that does not grow with them. It never changes."""

    def __len__(self) -> int:
        """How many rows it stands for."""

    @property
    def block_rows(self) -> int:
        """How many rows are worth adding at once."""

    def with_blocks(self, blocks: Sequence[tuple[int, Any]]) -> Self:
        """With these rows too: the number of each block's first, and the block."""

    def merged(self, other: Self) -> Self: ...


class _Share:
    def __init__(self, summary: Summary) -> None:
        self.lock, self.summary = threading.Lock(), summary
        self.waiting: list[tuple[int, Any]] = []
        self.waiting_rows = 0

    def reduce(self) -> None:
        if self.waiting:
            self.summary, self.waiting, self.waiting_rows = self.summary.with_blocks(self.waiting), [], 0


class ThreadSummaries:
    """One summary for each thread that adds rows, so that none waits for another."""

    def __init__(self, empty: Summary) -> None:
        self.empty = empty
        self._shares: dict[int, _Share] = {}

    def add(self, start: int, rows: Any) -> None:
        share = self._shares.setdefault(threading.get_ident(), _Share(self.empty))
        with share.lock:
            share.waiting.append((start, rows))
            share.waiting_rows += len(rows)
            if share.waiting_rows >= self.empty.block_rows:
                share.reduce()

    def drained(self, into: Summary) -> Summary:
        """`into` with all the rows that were added since the last call."""
        for share in list(self._shares.values()):
            with share.lock:
                share.reduce()
                summary, share.summary = share.summary, self.empty
            into = merged(into, summary)
        return into


def merged(first: Summary, second: Summary) -> Summary:
    return first.merged(second) if len(first) and len(second) else first or second
