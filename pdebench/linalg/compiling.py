"""How the package's Numba functions are compiled and cached."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import codegen
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from pdebench.core.digest import digest_name, digest_of
from pdebench.core.errors import InputError
from pdebench.parallel.resources import cache_folder

_config: Any = numba.config  # its names are made at run time
intrinsic: Any = numba.extending.intrinsic  # its stubs count the typing context among the arguments
CPU_FEATURES = codegen.get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES


def _lanes() -> int:
    """One register's worth: wider lanes would spill the kernels' twelve accumulators."""
    asked = os.environ.get("PDEBENCH_LANES") or ("8" if "+avx512f" in CPU_FEATURES else "4")
    if asked not in ("4", "8"):
        raise InputError(f"PDEBENCH_LANES should be 4 or 8, not {asked!r}")
    return int(asked)


#: LLVM gives either width to any processor, so the tests run both.
LANES = _lanes()


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """The digest of one of the package's modules, and the others that it imports at its top."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    text = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    return digest_of(text), re.findall(r"^from (pdebench[.\w]*) import", text, re.MULTILINE)


def _linalg_modules() -> list[str]:
    folder = Path(__file__).parent
    files = sorted(folder.rglob("[!_]*.py"))
    return [".".join(file.relative_to(folder.parents[1]).with_suffix("").parts) for file in files]


@cache
def _cache_name(module: str) -> str:
    """Numba notices a change only in a function's own file, but kernels take in code from other files.

    So the name depends on every module that the function's own imports, directly or not. A function from
    outside the package may use any of linalg.
    """
    used = [module] if module.startswith("pdebench.") else _linalg_modules()
    for name in used:
        used += [other for other in dict.fromkeys(_source(name)[1]) if other not in used]
    return digest_name(f"kernels-{LANES}", [CPU_FEATURES, *(_source(name)[0] for name in used)], digits=16)


class _KernelCache(FunctionCache):
    """Loads a kernel without the rest of Numba's compiler, which takes longer to set up than all to load.

    Compiling sets that up by itself. Machine code needs only the runtime, unless it hashes text.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile to cached code that releases the GIL. The cache avoids the install, which may be read-only."""
    chosen = _config.CACHE_DIR
    _config.CACHE_DIR = str(Path(chosen or cache_folder(), _cache_name(function.__module__)))
    try:
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        is_own = function.__module__.startswith("pdebench.")
        dispatcher._cache = (_KernelCache if is_own else FunctionCache)(function)
        return dispatcher
    finally:
        _config.CACHE_DIR = chosen


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return compiled(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel, whose lanes must stay in registers."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, error_model="numpy", **options)(function)
