"""Users' names in figures, in any script. One that no font can draw is shown as "input 3" or the like."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from rich.cells import cell_len

from pdebench.report.fonts import can_draw, fallback_families, is_truetype
from pdebench.report.style import OwnFigure, literal

#: The names of each kind, such as "input" or "output", in their order
Names = Mapping[str, Sequence[str]]


def wrapped(name: str, width: int = 20) -> str:
    """A literal label of two lines at most."""
    if not can_draw(name) or room_for(name) > len(name):  # wide scripts have no spaces to break at
        return literal(shortened(name, width + 4))
    return literal(textwrap.fill(name, width, max_lines=2, placeholder="…"))


def shortened(name: str, width: int = 24) -> str:
    """A name cut in its middle, since names of one kind differ at their ends.

    One that needs a stand-in stays whole, so that it can be found.
    """
    if not can_draw(name) or room_for(name) <= width:
        return name
    width = width * len(name) // room_for(name)
    return f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}"


def room_for(name: str) -> int:
    """How many Latin letters' room its label takes."""
    return cell_len(name if can_draw(name) else "input 10")


class StandIns:
    """Puts a kind and a number in place of each name that cannot be drawn."""

    def __init__(self, names: Names | None = None) -> None:
        self._names = names or {}
        #: The names that were replaced, by their stand-ins
        self._used: dict[str, str] = {}

    def apply(self, artist: Artist) -> None:
        """Give every text in a figure or axes the fonts that it needs, and stand-ins where there are none."""
        for part in artist.findobj(lambda part: isinstance(part, Text | Axis)):
            if isinstance(part, Text):
                self._mend(part)
            elif isinstance(part, Axis) and isinstance(locator := part.get_major_locator(), FixedLocator):
                # Ticks take their text from the formatter again when they are drawn.
                labels = part.get_major_formatter().format_ticks(list(locator()))
                if not all(map(can_draw, labels)):
                    part.set_ticklabels([self.drawable(label) for label in labels])

    def _mend(self, text: Text) -> None:
        if not text.get_text().isascii():
            text.set_text(self.drawable(text.get_text()))
            if families := fallback_families(text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
            if not all(map(is_truetype, families)):
                text.set_path_effects([Normal()])  # which draws outlines, and embeds no font

    def drawable(self, text: str) -> str:
        """Letters that belong to no known name are given by their code points."""
        if can_draw(text):
            return text
        found = {
            spelling: (f"{kind} {number}", name)
            for kind, names in self._names.items()
            for number, name in enumerate(names, 1)
            for spelling in (name, literal(name))
            if spelling in text and not can_draw(name)
        }
        for spelling in sorted(found, key=len, reverse=True):
            if spelling in text:
                stand_in, name = found[spelling]
                text, self._used[stand_in] = text.replace(spelling, stand_in), name
        return re.sub(r"[^\0-\x7f]+", lambda run: _coded(run[0]), text)

    def note(self) -> str | None:
        """The key to the stand-ins so far."""
        used = sorted(self._used, key=lambda stand_in: (stand_in[0], len(stand_in), stand_in))
        key = ", ".join(f"{stand_in} is \u2068{self._used[stand_in]}\u2069" for stand_in in used)
        return (
            f"The machine that drew the figures has no font for some names. In them, {key}." if used else None
        )


def _coded(letters: str) -> str:
    if can_draw(letters):
        return letters
    codes = [f"U+{ord(letter):04X}" for letter in letters]
    return " ".join(codes if len(codes) <= 3 else [codes[0], "…", codes[-1]])


def finished(ax: Axes, names: Names | None = None) -> Axes:
    """Mend the labels on a user's axes. The package's own figures are mended when they are saved."""
    if not isinstance(ax.figure, OwnFigure):
        for part in (ax, *(each.colorbar.ax for each in ax.collections if each.colorbar)):
            StandIns(names).apply(part)
    return ax
