"""When a call with one point gets kernels for one lane. They are faster, but take seconds to compile, once.

Their results are the same to the bit.
"""

#: A smaller factor stays in the cache with all its lanes, and gains little.
_FEWEST_ENTRIES = 2**12
#: So many calls in a row with one point each show that the caller has a loop of its own.
_CALLS_IN_A_ROW = 3

_are_expected = False


def expect_lone_points() -> None:
    """Use one lane from the next such call on, in all models."""
    global _are_expected
    _are_expected = True


class LonePoints:
    """Watches the calls of one solver, whose factor has so many `entries`."""

    def __init__(self, entries: int) -> None:
        self._entries, self._in_a_row = entries, 0

    def take_one_lane(self, points: int) -> bool:
        if points != 1 or self._entries < _FEWEST_ENTRIES:
            self._in_a_row = 0
            return False
        self._in_a_row += 1
        if self._in_a_row >= _CALLS_IN_A_ROW:
            expect_lone_points()
        return _are_expected
