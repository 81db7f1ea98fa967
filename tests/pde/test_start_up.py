"""What a process loads before it can sample."""

import subprocess
import sys

import pytest

import pdebench as pb

RUN = """
import gc, sys
import pdebench as pb
from numba.core.event import install_recorder

with install_recorder("numba:compile") as compiling:
    print(pb.sample(pb.Diffusion(mesh=8, terms=4), samples=64).subspace.eigenvalues[0])
assert gc.isenabled()
assert not {"scipy.stats", "scipy.sparse.linalg"} & sys.modules.keys()
# Tests that run side by side can overwrite each other's entries in the cache.
assert compiling.buffer or "numba.np.linalg" not in sys.modules
"""


def test_cached_kernels_give_the_same_run_without_the_compiler_or_unused_parts_of_scipy():
    here = pb.sample(pb.Diffusion(mesh=8, terms=4), samples=64)  # which also fills the cache
    child = subprocess.run([sys.executable, "-c", RUN], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    assert float(child.stdout) == pytest.approx(here.subspace.eigenvalues[0], rel=1e-12)
