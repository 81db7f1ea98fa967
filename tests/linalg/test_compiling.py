"""The cache of compiled kernels."""

import pytest

from pdebench.linalg import compiling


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
