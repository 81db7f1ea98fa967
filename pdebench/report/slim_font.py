"""A small copy of Matplotlib's font, for PDFs.

A PDF embeds only the letters that it uses. Cutting them from the whole font takes a third of a figure's time.
"""

import string
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

#: Those of our own labels. A text with any other, or with mathematics, keeps the whole font.
_LETTERS = frozenset(string.printable + "⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉ₖᵀℓκλσχ∇−×±°…") - {"$"}
_WHOLE = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")


def use_slim_font(figure: Figure) -> None:
    """For a figure that has been drawn, so that its ticks have their labels. Its look does not change."""
    with suppress(OSError):  # with no room for the copy, the PDF is only slower
        for text in figure.findobj(Text):
            font = text.get_fontproperties()
            if text.get_text() and _LETTERS.issuperset(text.get_text()) and Path(findfont(font)) == _WHOLE:
                font = font.copy()  # the original is a key in Matplotlib's caches
                font.set_file(str(Path(_folder_with_copy().name, _WHOLE.name)))
                text.set_fontproperties(font)


@cache
def _folder_with_copy() -> TemporaryDirectory[str]:
    """It lasts as long as the process."""
    options = subset.Options(glyph_names=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH"]
    cutter, folder = subset.Subsetter(options), TemporaryDirectory(prefix="pdebench-font-")
    cutter.populate(text="".join(_LETTERS))
    with subset.load_font(str(_WHOLE), options) as font:
        cutter.subset(font)
        font.save(Path(folder.name, _WHOLE.name))
    return folder
