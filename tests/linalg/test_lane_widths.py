"""The batched solver at the lane width that this processor does not choose."""

import os
import subprocess
import sys
from pathlib import Path

from pdebench.linalg.lanes import LANES

HERE = Path(__file__).parent


def test_the_solvers_tests_pass_at_the_other_width():
    other = {4: 8, 8: 4}[LANES]
    script = f"""
import sys, pytest, pdebench as pb
assert pb.Diffusion(mesh=2, terms=1).batch == {other}
sys.exit(pytest.main(sys.argv[1:]))
"""
    # PETSc shares the kernels of the field and the gradient, which the comparisons of both solvers cover.
    options = [
        "-q",
        "-n0",
        "-p",
        "no:cacheprovider",
        "-k",
        "not petsc",
        "--ignore",
        __file__,
        HERE,
        HERE.parent / "pde/edge_solvers",
        HERE.parent / "pde/general/test_exact_solutions.py",
    ]
    environment = os.environ | {"PDEBENCH_LANES": str(other)}
    result = subprocess.run(
        [sys.executable, "-c", script, *options], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
