"""Compiling forms for DOLFINx."""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import dolfinx
import ffcx
from mpi4py import MPI

from pdebench.core.digest import digest_name
from pdebench.core.errors import PdebenchError
from pdebench.parallel.exhaustion import raise_if_out_of_memory
from pdebench.parallel.resources import cache_folder


def compile_form(form: Any) -> Any:
    """Compile in a private folder that is then renamed, so no kill or race leaves a half-built cache."""
    key = f"{form.signature()} {dolfinx.__version__} {ffcx.__version__} {sys.version} {sys.prefix}"
    folder = cache_folder() / digest_name("form", key, digits=24)

    def compile_in(place: Path) -> Any:
        return dolfinx.fem.form(form, jit_options={"cache_dir": place}, jit_comm=MPI.COMM_SELF)

    if folder.exists():
        return compile_in(folder)
    private = Path(tempfile.mkdtemp(prefix="compiling-", dir=folder.parent))
    try:
        compiled = compile_in(private)
    except Exception as error:
        raise_if_out_of_memory(error)
        raise PdebenchError(f"FFCx could not compile a form (is a C compiler on PATH?): {error}") from error
    else:
        if not folder.exists():
            with suppress(OSError):  # another process got there first
                private.rename(folder)
        return compiled
    finally:
        shutil.rmtree(private, ignore_errors=True)
