"""Numbers as programs print them."""

import re

#: A label such as "f =" at the start of a line
LABEL = re.compile(r"^[A-Za-z_]\w*\s*[=:]")
#: Fortran's exponents have a D or Q, and no letter at all once they have three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dq](?=[-+]?\d+$)|(?<=\.\d)(?=[-+]\d{3}$)|(?<=\d\d)(?=[-+]\d{3}$)")


def number_in(word: str) -> float | None:
    try:
        return float(
            _FORTRAN_EXPONENT.sub("e", word.lower()) if "." in word else word.lower().replace("d", "e")
        )
    except ValueError:
        return None


def numbers_in(line: str) -> list[float]:
    """The numbers that make up a line, after a label such as "f =" if it has one; none for other text."""
    numbers = [number_in(word) for word in re.findall(r"[^\s,;\[\]()]+", LABEL.sub("", line))]
    return [] if None in numbers else [number for number in numbers if number is not None]
