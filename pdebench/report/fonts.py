"""Which of this machine's fonts can draw a character that Matplotlib's own font lacks.

Matplotlib falls back only among the families that a text names, and never searches for one.
"""

import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import cache

from matplotlib import font_manager, ft2font
from matplotlib.font_manager import FontEntry, FontProperties, findfont, fontManager, get_font

#: Before version 3.11, Matplotlib sets every script as separate letters from left to right.
_SHAPES_TEXT = hasattr(ft2font, "__libraqm_version__")
_INDIC = range(0x0900, 0x10A0)


def can_draw(text: str) -> bool:
    return text.isascii() or (
        all(map(_fallback_for, _lacking(text))) and (_SHAPES_TEXT or not any(map(_needs_shaping, text)))
    )


def fallback_families(text: str) -> list[str]:
    """Those that the text needs besides the default."""
    return [] if text.isascii() else list(dict.fromkeys(filter(None, map(_fallback_for, _lacking(text)))))


def is_truetype(family: str) -> bool:
    """Matplotlib would embed a font of PostScript outlines in a PDF as if it were TrueType."""
    table = get_font(findfont(FontProperties(family=[family]))).get_sfnt_table("maxp")
    return table is not None and table["version"][0] == 1


def _lacking(text: str) -> list[str]:
    font = get_font(findfont(FontProperties()))
    return [letter for letter in text if letter != "\n" and not font.get_char_index(ord(letter))]


def _needs_shaping(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL") or ord(letter) in _INDIC


@cache
def _fallback_for(letter: str) -> str | None:
    return next((_own_family(entry) for entry in _candidates() if _has_outline(entry, letter)), None)


@cache
def _candidates() -> list[FontEntry]:
    """One plain face of each family, those without serifs first."""
    # Matplotlib's list is a cache, which misses whatever was installed after its first use.
    for path in sorted({*font_manager.findSystemFonts()} - {entry.fname for entry in fontManager.ttflist}):
        with suppress(Exception):  # as Matplotlib skips a font that it cannot read
            fontManager.addfont(path)

    def rank(entry: FontEntry) -> tuple[object, ...]:
        weight = font_manager.weight_dict.get(str(entry.weight), entry.weight)
        is_odd = entry.style != "normal", abs(int(weight) - 400) > 100, entry.stretch != "normal"
        return *is_odd, "Sans" not in entry.name, "Mono" in entry.name, abs(int(weight) - 400), entry.name

    best: dict[str, FontEntry] = {}
    for entry in sorted(fontManager.ttflist, key=rank):
        # This one has a placeholder for everything, and TeX's have other glyphs than they claim.
        if not entry.name.replace(" ", "").startswith((".LastResort", "LastResort", "cm")):
            best.setdefault(entry.name, entry)
    return list(best.values())


@cache
def _own_family(entry: FontEntry) -> str:
    """A family of this face alone. By its real name Matplotlib might pick another, or warn of its weight."""
    name = f"{entry.name} (pdebench)"
    fontManager.ttflist.append(replace(entry, name=name, weight=400))
    return name


def _has_outline(entry: FontEntry, letter: str) -> bool:
    """Fonts of coloured emoji hold pictures, which Matplotlib cannot draw."""
    if ord(letter) not in _characters(entry):
        return False
    with suppress(OSError, RuntimeError):
        font = _opened(entry)
        font.load_char(ord(letter))
        return len(font.get_path()[0]) > 0 or unicodedata.category(letter) in ("Zs", "Cf")
    return False


@cache
def _characters(entry: FontEntry) -> frozenset[int]:
    try:
        return frozenset(_opened(entry).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


def _opened(entry: FontEntry) -> ft2font.FT2Font:
    index = getattr(entry, "index", 0)  # of a face in a collection, which only newer versions tell apart
    return ft2font.FT2Font(entry.fname, face_index=index) if index else ft2font.FT2Font(entry.fname)
