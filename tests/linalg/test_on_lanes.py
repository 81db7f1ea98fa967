"""Factoring and solving from inside another kernel."""

import numba
import numpy as np
import pytest
from scipy import sparse

from pdebench.linalg import compiling
from pdebench.linalg.cholesky.on_lanes import (
    cholesky_plan,
    factor_lanes,
    lane_factors,
    lane_vectors,
    solve_lanes,
)
from pdebench.linalg.lanes import LANES
from pdebench.linalg.pattern import Pattern


def test_a_time_loop_factors_once():
    @numba.njit(_nrt=False)
    def march(cholesky, values, factor, vectors, steps):
        factor_lanes(cholesky, values, factor)
        for _ in range(steps):
            solve_lanes(cholesky, factor, vectors)

    n, speeds = 25, np.linspace(0.1, 2, LANES)
    laplacian = sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n))
    pattern = Pattern(laplacian)
    values = np.column_stack([pattern.read(sparse.eye_array(n) + speed * laplacian)[0] for speed in speeds])
    cholesky = cholesky_plan(pattern)
    (factor,), (vectors,) = lane_factors(cholesky), lane_vectors(cholesky)
    angle = np.pi / (n + 1)
    mode = np.sin(angle * np.arange(1, n + 1))[:, None]  # an eigenvector
    vectors[: 2 * n : 2] = mode
    march(cholesky, values, factor, vectors, 20)
    assert (factor.faults <= 1).all()
    assert vectors[: 2 * n : 2] == pytest.approx(
        mode / (1 + speeds * (2 - 2 * np.cos(angle))) ** 20, rel=1e-12
    )


@pytest.mark.parametrize(("edited", "stale"), [("inner", "inner outer top"), ("top", "top"), ("idle", "")])
def test_an_edit_discards_every_kernel_that_may_hold_its_code(tmp_path, monkeypatch, edited, stale):
    def cache_names():
        return {
            name: compiling._cache_name.__wrapped__(f"pdebench.{name}") for name in ("inner", "outer", "top")
        }

    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "pdebench/linalg/compiling.py"))
    monkeypatch.setattr(compiling, "_source", compiling._source.__wrapped__)
    (package := tmp_path / "pdebench").mkdir()
    for name, used in {
        "inner": "numpy",
        "outer": "pdebench.inner",
        "top": "pdebench.outer",
        "idle": "os",
    }.items():
        (package / f"{name}.py").write_text(f"from {used} import (\n    step,\n)\n")
    before, source = cache_names(), package / f"{edited}.py"
    source.write_text(source.read_text() + "STEP = 2")
    assert [name for name, cache in cache_names().items() if cache != before[name]] == stale.split()
