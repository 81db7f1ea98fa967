"""The cores, memory and cache folder that this process may use."""

import math
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pdebench.core.errors import InputError
from pdebench.core.paths import user_path
from pdebench.core.wording import byte_sizes
from pdebench.parallel.launchers import launched_ranks, number_in
from pdebench.parallel.limits import memory_limit, usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def default_threads() -> int:
    """One per rank under a launcher; otherwise every core that affinity, quota and OMP_NUM_THREADS allow."""
    if launched_ranks() > 1:
        return 1
    asked = number_in("OMP_NUM_THREADS")
    return usable_cores() if asked is None else max(1, min(usable_cores(), asked))


def memory_per_rank() -> float:
    """The bytes that this process may take."""
    return memory_limit().size


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse, before allocating, a job that needs more bytes than this rank has."""
    if needed == math.inf:  # as the batched solver says of a factor that 32 bits cannot address
        raise InputError(f"{what} would be too large, whatever the memory; {remedy}")
    available = memory_per_rank()
    if needed > available:
        wanted, own = byte_sizes(needed, available)
        raise InputError(
            f"{what} needs about {wanted} of memory, but this process has {own} ({memory_limit().origin}); "
            f"{remedy}"
        )


@cache
def cache_folder() -> Path:
    """Where compiled code is kept: the user's cache, or the temporary folder if there is no writable home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or user_path("~/.cache"), "pdebench")
    for folder in (home, Path(tempfile.gettempdir(), f"pdebench-{os.getuid()}")):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        # Code is loaded from here, so in a shared temporary folder it must be this user's own.
        if os.access(folder, os.W_OK) and (folder == home or folder.lstat().st_uid == os.getuid()):
            return folder
    raise InputError(f"cannot write compiled code to {home}; set XDG_CACHE_HOME to a writable folder")


@cache
def _thread_pools(_modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on one thread: ranks then do not compete, and sums do not depend on the core count."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """Threads that each stay on one core: BLAS and `parallel_map` start no further threads from them."""
    controller = _thread_pools(len(sys.modules))

    def mark() -> None:
        _this_thread.is_worker = True
        controller.limit(limits=1, user_api="openmp")  # OpenMP's limit is per thread

    return ThreadPoolExecutor(threads, initializer=mark)


@contextmanager
def as_worker() -> Iterator[None]:
    """In here, `parallel_map` starts no threads from the calling one."""
    before, _this_thread.is_worker = getattr(_this_thread, "is_worker", False), True
    try:
        yield
    finally:
        _this_thread.is_worker = before


def usable_threads(threads: int) -> int:
    """How many of these the calling thread may use: only itself, if it is one of a pool's workers."""
    return 1 if getattr(_this_thread, "is_worker", False) else threads


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Map on up to `threads` threads, unless this thread is already one of a pool's workers."""
    items = list(items)
    if min(usable_threads(threads), len(items)) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
