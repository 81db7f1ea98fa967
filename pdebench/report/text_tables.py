"""Columns of text for a terminal, where a Chinese letter takes two places and an accent none."""

from collections.abc import Sequence

from rich.cells import cell_len


def padded(texts: Sequence[str], right: bool = False) -> list[str]:
    """Each as wide as the widest, and set to the left or the `right`."""
    widths = list(map(cell_len, texts))
    widest = max(widths, default=0)
    gaps = (" " * (widest - width) for width in widths)
    return [gap + text if right else text + gap for text, gap in zip(texts, gaps, strict=True)]


def aligned(rows: Sequence[Sequence[str]], right: bool = False) -> list[str]:
    """A line for each row. `right` holds for all columns but the first."""
    columns = [padded(column, right and k > 0) for k, column in enumerate(zip(*rows, strict=True))]
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
