"""A program's input deck as a template. Only `{name}` changes, and every other byte stays as it is."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from pdebench.core.errors import InputError
from pdebench.core.wording import listed, option
from pdebench.models.scripts import is_script

#: `${name}` is a variable of a shell's, or of OpenFOAM's.
_PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}\r\n]+)\}")
#: Bytes that are not UTF-8 come back as they were.
_TEXT = ("utf-8", "surrogateescape")
#: A number with an exponent and all its digits takes no more characters than this.
_LONGEST_NUMBER = 24
#: Shorter words than this are all much alike.
_SHORTEST_MISSPELT = 4


def deck_number(value: float) -> str:
    """With all its digits. Not every reader takes an exponent, but many have little room for zeros."""
    plain = np.format_float_positional(value, trim="0")
    return plain if len(plain) <= _LONGEST_NUMBER else np.format_float_scientific(value, trim="0")


class Deck:
    """It is read once, so an edit during a run does not reach that run."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        """`names` are those of the inputs."""
        if path.is_dir():
            raise InputError(
                f"the template {path} is a folder; give it with {option('files')}, "
                f"and the decks in it with {option('templates')}"
            )
        if path.exists() and not path.is_file():
            raise InputError(f"the template {path} is not a regular file")
        try:
            content, self._mode = path.read_bytes(), path.stat().st_mode & 0o777
        except OSError as error:
            raise InputError(f"cannot read the template {path}: {error.strerror}") from None
        if b"\0" in content:
            raise InputError(f"the template {path} is binary or UTF-16; save it as UTF-8 text")
        self.path, text = path, content.decode(*_TEXT)
        known, words = set(names), dict.fromkeys(_PLACEHOLDER.findall(text))
        self.used = known & words.keys()
        #: Other words in braces, which are left as they are
        self.others = [word for word in words if word not in known and word.isidentifier()]
        #: Those that it holds in a form that is not filled in, such as ${name}
        self.lookalikes = {
            match[1]: match[0] for match in re.finditer(r"\$?\{\s*(\w+)\s*\}", text) if match[1] in known
        }
        #: Text, and between its pieces the names to fill in
        self._pieces, start = list[str](), 0
        for match in _PLACEHOLDER.finditer(text):
            if match[1] in known:
                self._pieces += [text[start : match.start()], match[1]]
                start = match.end()
        self._pieces.append(text[start:])
        if not is_script(path):  # whose own variables may have any names
            self._refuse_misspelt(names)

    def write(self, target: Path, values: Mapping[str, str]) -> None:
        pieces = self._pieces.copy()
        pieces[1::2] = (values[name] for name in pieces[1::2])
        target.parent.mkdir(parents=True, exist_ok=True)
        # It may replace a copy of itself, in a copy of a folder that is read-only.
        target.parent.chmod(0o700 | target.parent.stat().st_mode)
        target.unlink(missing_ok=True)
        target.write_bytes("".join(pieces).encode(*_TEXT))
        target.chmod(self._mode)

    def _refuse_misspelt(self, names: Sequence[str]) -> None:
        folded = {name.casefold(): name for name in names}
        for word in self.others:
            cutoff = 0.8 if len(word) >= _SHORTEST_MISSPELT else 1.0
            if close := get_close_matches(word.casefold(), folded, 1, cutoff):
                raise InputError(
                    f"the template {self.path} has {{{word}}}, but the inputs are {listed(names)}; "
                    f"did you mean {{{folded[close[0]]}}}?"
                )


def why_unused(name: str, decks: Sequence[Deck]) -> str:
    """What the decks have in place of `{name}`, to end a sentence with."""
    for deck in decks:
        if name in deck.lookalikes:
            return f"; {deck.path} has {deck.lookalikes[name]}, but only {{{name}}} itself is filled in"
    if others := unfilled(decks):
        return f"; they have {others}, which no input is called"
    return "" if name.isascii() else "; save decks that hold this name as UTF-8"


def unfilled(decks: Sequence[Deck]) -> str:
    return listed(dict.fromkeys(f"{{{word}}}" for deck in decks for word in deck.others), 6)
