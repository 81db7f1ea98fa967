"""Recognising that memory has run out, which libraries report as a missing file, a failed import and more."""

import errno
import re

from pdebench.core.errors import PdebenchError
from pdebench.core.wording import byte_size
from pdebench.parallel.limits import memory_limit, ulimits

_ALWAYS = r"Cannot allocate memory|cannot allocate \d+ bytes|bad_alloc|Out of memory\."
#: From the loader and from Python. With no ulimit they have other causes, such as a noexec mount.
_UNDER_ULIMIT = r"failed to map segment|cannot map zero-fill pages|can't start new thread"


def lack_of_memory(error: BaseException | None) -> BaseException | None:
    """The error, of this one and those that led to it, which says that memory ran out."""
    signs = f"{_ALWAYS}|{_UNDER_ULIMIT}" if ulimits() else _ALWAYS
    seen = []
    while error is not None and error not in seen:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return error
        if not isinstance(error, PdebenchError) and re.search(signs, str(error)):
            return error
        seen.append(error)
        error = error.__cause__ or error.__context__
    return None


def raise_if_out_of_memory(error: BaseException) -> None:
    """For a handler that would otherwise blame something else."""
    if lack := lack_of_memory(error):
        raise MemoryError(str(lack)) from error


def out_of_memory_message(lack: BaseException) -> str:
    detail = " ".join(str(lack).split())[:200]
    # An allocation fails at a ulimit, whereas the kernel kills a process that passes another limit.
    limit = min(ulimits(), default=None) or memory_limit()
    return (
        f"out of memory{f' ({detail})' if detail else ''}. This process has {byte_size(limit.size)} "
        f"({limit.origin}); give it more, or ask for a smaller job or fewer threads"
    )
