"""Files of users' PDEs, read back by meshio and h5py."""

import json
import runpy
import subprocess
import tracemalloc
from pathlib import Path

import h5py
import meshio
import numpy as np
import pytest
import ufl
from typer.testing import CliRunner

import pdebench as pb
from pdebench.cli.main import build_app
from pdebench.io.solutions.xdmf_grids import MeshArrays, write_grids

MODELS = """
import os
import pdebench as pb, ufl

def residual(u, v, w):
    (a, p), (b, q) = ufl.split(u), ufl.split(v)
    jumps = ufl.jump(p) * ufl.jump(q) * w.dS
    return (ufl.dot(u - w.previous, v) - w.dt * (w.c * ufl.dot(w.x, b) + w.f * q)) * w.dx + jumps

print("a line of the user's")
inputs = {"f": pb.BlockField([1, 2], 2), "c": [1, 3]}
outputs = {"a": lambda u, w: u[0] * w.dx, "p/q": lambda u, w: u[2] * w.dx}
model = pb.PDE(
    residual, "quad:4", [("P", 1, (2,)), ("DG", 0)], inputs, outputs=outputs, steps=3, end=1.5,
    ranks_per_sample=int(os.environ.get("SHARED", 1)),
)
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # a failing command would deafen pytest
    Path("mine.py").write_text(MODELS)


def solve(*arguments, status=0):
    result = CliRunner().invoke(build_app(), ["solve", *arguments, "--json"])
    assert result.exit_code == status, result.output
    return result.stderr if status else json.loads(result.stdout)


def series(path):
    with meshio.xdmf.TimeSeriesReader(path) as reader:
        points, cells = reader.read_points_cells()
        return points, cells[0].data, [reader.read_data(k) for k in range(reader.num_steps)]


def position(mesh, dimension, **options):
    """u = c s"""
    return pb.PDE(
        lambda u, v, w: ufl.dot(u - w.c * w.x, v) * w.dx,
        mesh,
        ("P", 1, (dimension,)),
        outputs={"size": lambda u, w: u[0] * w.dx},
        **{"inputs": {"c": [1, 3]}} | options,
    )


@pytest.mark.parametrize(("mesh", "kind"), [(2, "triangle"), ("quad:2", "quad"), ("hex:2", "hexahedron")])
def test_vectors_and_cells_are_as_paraview_expects(mesh, kind):
    d = 3 if kind == "hexahedron" else 2
    solution = pb.write_solution(position(mesh, d), [0.5])
    written = meshio.read(solution.xdmf)
    assert written.point_data["u"] == pytest.approx(2.5 * np.pad(written.points, ((0, 0), (0, 3 - d))))
    assert solution.xdmf.read_text().count('AttributeType="Vector"') == 2
    assert (solution.picture is None) == (d == 3)
    corners = written.points[written.cells_dict[kind]]
    if kind != "triangle":
        # VTK goes anticlockwise round the bottom face, and then round the top one.
        unit = np.array([[*corner, z] for z in (0, 1) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))])
        axes = corners[:, [1, 3, 4][:d]] - corners[:, :1]
        assert corners == pytest.approx(corners[:, :1] + unit[: 2**d, :d] @ axes)
        assert np.linalg.det(axes) == pytest.approx(0.5**d)


def test_other_ranges_are_another_solution():
    pb.write_solution(position(2, 2), [0.5], out="a.xdmf")
    with pytest.raises(pb.InputError, match="overwrite"):
        pb.write_solution(position(2, 2, inputs={"c": [1, 4]}), [0.5], out="a.xdmf")


def test_a_mixed_problem_in_time_from_the_command_line():
    printed = solve("--model", "mine.py:model", "--x", "-1,0,0,1,1")
    assert printed["f"] == pytest.approx([1.5 * 3 / 2, 1.5 * 1.5])
    assert (printed["outputs"], np.shape(printed["gradient"])) == (["a", "p/q"], (2, 5))
    points, cells, steps = series(printed["out"])
    assert [time for time, _, _ in steps] == [0, 0.5, 1, 1.5]
    for time, on_vertices, on_cells in steps:
        assert on_vertices["u_0"][:, :2] == pytest.approx(3 * time * points)
        assert on_cells["f_"][0] == pytest.approx(1 + (points[cells].mean(axis=1) > 0.5).sum(axis=1) / 2)
    assert steps[-1][1]["adjoint_p_q_1"] == pytest.approx(1)
    assert Path(printed["picture"]).read_bytes().startswith(b"\x89PNG")


def test_other_models_are_refused():
    Path("mine.py").write_text("inputs = 2\ndef plain(x):\n    return x[0]\n")
    assert "is not a pb.PDE" in solve("--model", "mine.py:plain", status=2)
    assert "built-in PDE" in solve("--model", "mine.py:plain", "--mesh", "4", status=2)


def test_a_series_is_never_held_in_memory():
    points, cells = np.zeros((20_000, 2)), np.array([[0, 1, 2]])
    history = ((step, {"u": points[:, 0] + step}) for step in range(100))
    with h5py.File("a.h5", "w") as file:
        tracemalloc.start()
        write_grids(file, "a.h5", MeshArrays(points, cells, {"u": points[:, 0]}, {}, history))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < Path("a.h5").stat().st_size / 5


def test_training_data_holds_each_part_and_field():
    model, path = (
        runpy.run_path("mine.py")["model"],
        solve("--model", "mine.py:model", "--samples", "5")["out"],
    )
    with h5py.File(path) as file:
        data, config = {name: values[()] for name, values in file.items()}, json.loads(file.attrs["config"])
    assert sorted(data) == ["cells", "f", "f_", "gradients", "points", "u_0", "u_1", "x"]
    assert config["model"]["output_names"] == ["a", "p/q"]
    f, gradients = model.evaluate(data["x"])
    assert data["f"] == pytest.approx(f)
    assert data["gradients"] == pytest.approx(gradients)
    assert data["u_0"] == pytest.approx(1.5 * np.multiply.outer(2 + data["x"][:, 4], data["points"]))
    written = Path(path).stat().st_mtime_ns
    assert solve("--model", "mine.py:model", "--samples", "5")["out"] == path
    assert Path(path).stat().st_mtime_ns == written


def test_ranks_that_share_the_mesh_write_the_same_series(monkeypatch):
    solve("--model", "mine.py:model", "--out", "one.xdmf")
    monkeypatch.setenv("SHARED", "2")
    command = ["mpiexec", "-n", "2", "pdebench", "solve", "--model", "mine.py:model", "--out", "two.xdmf"]
    subprocess.run(command, check=True, timeout=300)

    def by_place(path):
        points, cells, steps = series(path)
        at_points, at_cells = (np.argsort(s @ [1, np.pi]) for s in (points, points[cells].mean(axis=1)))
        arrays = [values[at_points] for _, own, _ in steps for values in own.values()]
        return [points[cells[at_cells]], *arrays, steps[0][2]["f_"][0][at_cells]]

    for one, two in zip(by_place("one.xdmf"), by_place("two.xdmf"), strict=True):
        assert two == pytest.approx(one, abs=1e-9)
