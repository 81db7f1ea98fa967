"""A form's machine code: compiled once by LLVM, kept on disk, and loaded."""

import ctypes
import json
import os
import threading
import uuid
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import basix
import ffcx
import llvmlite
import llvmlite.binding as llvm
import numpy as np
import ufl

from pdebench.core.digest import digest_name, digest_of
from pdebench.linalg.compiling import CPU_FEATURES, LANES
from pdebench.parallel.resources import cache_folder
from pdebench.pde.assembly.kernel_layout import SpaceLayout
from pdebench.pde.assembly.kernel_source import kernel_source

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)  # calls release the GIL
#: UFL numbers its objects from global counters, so one thread at a time may use it.
USING_UFL = threading.RLock()
_loaded: dict[str, "FormKernel"] = {}


class FormKernel:
    """Loaded code. kernel_layout.py says what its functions are called with."""

    def __init__(self, content: bytes) -> None:
        line, _, self._code = content.partition(b"\n")
        facts = json.loads(line)
        self.is_zero: bool = facts["is_zero"]
        #: The words of the plan that `assemble` reads.
        self.words: set[int] = set(facts["words"])
        #: How many numbers `store` writes for each entity.
        self.stored: int = facts["stored"]
        self.scratch_rows: int = facts["scratch_rows"]
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(self._code))
        engine.finalize_object()
        self.store = _SIGNATURE(engine.get_function_address("store"))
        self.assemble = _SIGNATURE(engine.get_function_address("assemble"))
        engine.detach()  # the code must outlive any thread that is still in it at exit


def form_kernel(form: ufl.Form, varying: Collection[Any], lanes: int) -> FormKernel:
    """The kernel of a form whose integrals are all of one type, and over the whole mesh."""
    with USING_UFL:
        name = digest_name("integral", [_toolchain(), _description(form, varying), lanes], digits=32)
        if name not in _loaded:
            path = cache_folder() / "integrals" / name
            content = _read(path)
            if content is None:
                content = _compile(form, varying, lanes)
                _write(path, content)
            _loaded[name] = FormKernel(content)
        return _loaded[name]


@cache
def _toolchain() -> list[Any]:
    sources = [digest_of(file.read_bytes()) for file in sorted(Path(__file__).parent.glob("*.py"))]
    versions = [library.__version__ for library in (basix, ffcx, llvmlite, ufl)]
    return [sources, versions, llvm.get_process_triple(), _processor(), CPU_FEATURES, LANES]


def _description(form: ufl.Form, varying: Collection[Any]) -> list[Any]:
    """UFL's signature shows arrays as they print, rounded and abridged, so they are added in full."""
    spaces = [each.ufl_function_space() for each in (*form.arguments(), *form.coefficients())]
    elements = ufl.algorithms.analysis.extract_sub_elements([space.ufl_element() for space in spaces])
    arrays = [array for each in elements if each.has_custom_quadrature for array in each.custom_quadrature()]
    for integral in form.integrals():
        arrays += [integral.metadata().get(key, []) for key in ("quadrature_points", "quadrature_weights")]
    return [
        form.signature(),
        [np.asarray(array, float).tolist() for array in arrays],
        [element.basix_hash() for element in elements],
        [repr(SpaceLayout.of(space)) for space in spaces],
        [function in varying for function in form.coefficients()],
    ]


def _processor() -> str:
    return os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()  # as for CPU_FEATURES


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(_processor(), CPU_FEATURES, opt=2, codemodel="jitdefault", jit=True)


def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


def _compile(form: ufl.Form, varying: Collection[Any], lanes: int) -> bytes:
    """The graph has already shared, hoisted and unrolled, so LLVM's slow optimiser is not run."""
    text, facts = kernel_source(form, varying, lanes)
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(text, context) as module,
        _machine() as machine,
    ):
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        return json.dumps(facts).encode() + b"\n" + machine.emit_object(module)


def _read(path: Path) -> bytes | None:
    """The content, unless it is missing or does not match the digest in front of it."""
    try:
        digest, _, content = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if digest == digest_of(content).encode() else None


def _write(path: Path, content: bytes) -> None:
    """Racing writers need no lock, as each renames a whole file. A full disk only costs another compile."""
    private = path.with_name(f"compiling-{uuid.uuid4().hex}")
    with suppress(OSError):
        try:
            path.parent.mkdir(exist_ok=True)
            private.write_bytes(digest_of(content).encode() + b"\n" + content)
            private.replace(path)
        finally:
            private.unlink(missing_ok=True)
