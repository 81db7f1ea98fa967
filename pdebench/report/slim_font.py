"""A small copy of Matplotlib's font, for PDFs.

A PDF embeds only the letters that it uses. Cutting them from the whole font takes a third of a figure's time.
"""

import io
import string
from contextlib import suppress
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from pdebench.core.digest import digest_name
from pdebench.core.errors import InputError
from pdebench.io.atomic import write_bytes
from pdebench.parallel.resources import cache_folder

#: Those of our own labels. A text with any other, or with mathematics, keeps the whole font.
_LETTERS = frozenset(string.printable + "⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉ₖᵀℓκλσχ∇−×±°…") - {"$"}
_WHOLE = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")


def use_slim_font(figure: Figure) -> None:
    """For a figure that has been drawn, so that its ticks have their labels. Its look does not change."""
    with suppress(OSError, InputError):  # with no room for the copy, the PDF is only slower
        slim = _cached_copy()
        for text in figure.findobj(Text):
            font = text.get_fontproperties()
            if text.get_text() and _LETTERS.issuperset(text.get_text()) and Path(findfont(font)) == _WHOLE:
                font = font.copy()  # the original is a key in Matplotlib's caches
                font.set_file(str(slim))
                text.set_fontproperties(font)


def _cached_copy() -> Path:
    letters = "".join(sorted(_LETTERS))
    path = cache_folder() / f"{digest_name('font', [matplotlib.__version__, letters])}.ttf"
    if not path.exists():
        options = subset.Options(glyph_names=True, notdef_outline=True)
        options.drop_tables += ["FFTM", "MATH"]
        cutter, stream = subset.Subsetter(options), io.BytesIO()
        cutter.populate(text=letters)
        with subset.load_font(str(_WHOLE), options) as font:
            cutter.subset(font)
            font.save(stream)
        write_bytes(path, stream.getvalue())
    return path
