"""One point x, typed on the command line or kept in a file."""

import os
import re
from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.paths import user_path

_SEPARATORS = str.maketrans({**dict.fromkeys(',;[]"', " "), "−": "-"})


def read_vector(text: Any, size: int) -> Floats | None:
    """Numbers in `text`, or in the text, JSON or .npy file that it names; "zeros" is `size` of them."""
    if text is None:
        return None
    text = str(text)  # a config file may hold a list
    if text == "zeros":
        return np.zeros(size)
    is_file = os.path.exists(path := user_path(text))
    try:
        if is_file and text.endswith(".npy"):
            return np.load(path)
        numbers = path.read_text(encoding="utf-8-sig") if is_file else text
        return np.array(re.sub("(?m)^#.*", "", numbers).translate(_SEPARATORS).split(), dtype=float)
    except (OSError, ValueError, EOFError) as error:
        subject = f"cannot read x from {text}" if is_file else "x is neither a file nor a list of numbers"
        raise InputError(f"{subject}: {error}") from None
