"""The names of a model's outputs, and how many there may be."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral

from pdebench.core.arguments import refuse
from pdebench.core.errors import InputError
from pdebench.core.random_input import MAX_INPUTS
from pdebench.core.wording import listed

#: The names of a model that gives none
UNNAMED = ("f",)
MAX_OUTPUTS = 10_000
#: In all the outputs' matrices C together: as many as one output may have
MAX_ENTRIES = MAX_INPUTS**2


def checked_output_names(
    names: object, input_names: Sequence[str], keyword: str = "output_names"
) -> tuple[str, ...]:
    """Names that can head the columns of a table, beside those of the inputs."""
    if not isinstance(names, list | tuple):
        refuse(names, keyword, 'a list of names, such as ["lift", "drag"]')
    if not names:
        raise InputError(f"{keyword} should name at least one output")
    check_output_count(len(names))
    for name in names:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            refuse(name, f"each name in {keyword}", "one line of text")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"output {name!r} is listed {count} times")
    if tuple(names) != UNNAMED and (shared := sorted({*names} & {*input_names})):
        raise InputError(f"{shared[0]!r} names both an input and an output; rename one of them")
    return tuple(map(str, names))


def check_output_count(outputs: int, inputs: int = 0) -> None:
    """With `inputs`, each output is to have its own C."""
    if outputs > MAX_OUTPUTS:
        raise InputError(f"{outputs:,} outputs are more than the limit of {MAX_OUTPUTS:,}")
    if outputs > 1 and outputs * inputs**2 > MAX_ENTRIES:
        raise InputError(
            f"{outputs:,} outputs of {inputs:,} inputs are too many: each has its own C, and outputs × "
            f"inputs² may be at most {MAX_ENTRIES:,}; ask for fewer outputs or inputs"
        )


def output_index(names: Sequence[str], key: object, keyword: str = "output") -> int:
    """The place of the output that `key` names or numbers, as in a list."""
    if isinstance(key, str):
        if key not in names:
            raise InputError(f"there is no output {key!r}; choose from {listed(names)}")
        return names.index(key)
    if isinstance(key, bool) or not isinstance(key, Integral):
        refuse(key, keyword, "an output's name or index")
    if not -len(names) <= int(key) < len(names):
        raise InputError(f"there is no output {key}; their indices run from 0 to {len(names) - 1}")
    return int(key) % len(names)


def output_axis(outputs: int) -> tuple[int, ...]:
    """The shape of f at one point."""
    return (outputs,) if outputs > 1 else ()


def named_outputs(names: Sequence[str]) -> str:
    """output a; or outputs a, b, c and 5 more"""
    return f"output{'s' * (len(names) > 1)} {listed(names, 6)}"
