"""What rank 0 does with the rows that the scheduler brings in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any


class Receiver(ABC):
    @abstractmethod
    def add(self, start: int, rows: Any) -> None:
        """Take the rows of one span. Spans arrive in any order."""

    def admits(self, start: int) -> bool:
        """Whether a span that begins at this row may be handed out yet."""
        return True

    def between_spans(self, stopping: bool) -> None:  # noqa: B027 - most have nothing to do then
        """Called often, also while no rows arrive. If `stopping`, the job may be killed at any moment."""


class SummaryReceiver(Receiver):
    """`add` gets only the rows' numbers, and sooner than the rows are in any summary."""

    @abstractmethod
    def merge(self, summary: Any) -> None:
        """Take a summary of rows that are in no other. It must not fail, since ranks may be waiting."""


class InOrder(Receiver):
    """Passes rows on to `consume` in order, from row `first` on.

    No span starts more than `most_ahead` rows after the next one due, which bounds the rows held back.
    """

    def __init__(self, consume: Callable[[Any], None], most_ahead: int, first: int = 0) -> None:
        self._consume, self._most_ahead, self._due = consume, most_ahead, first
        self._held: dict[int, Any] = {}

    def admits(self, start: int) -> bool:
        return start - self._due <= self._most_ahead

    def add(self, start: int, rows: Any) -> None:
        self._held[start] = rows
        while (rows := self._held.pop(self._due, None)) is not None:
            self._consume(rows)
            self._due += len(rows)
