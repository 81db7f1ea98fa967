"""Fluxes through parts of the Dirichlet boundary."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

import pdebench as pb
from benchmarks.jobs import Job

MESHES = Path(__file__).parents[2] / "meshes"
X = np.random.default_rng(0).standard_normal((2, 5))


@pytest.mark.parametrize("solver", ["batched", "petsc"])
@pytest.mark.parametrize(
    ("mesh", "degree", "sides", "volume"),
    [
        (7, 1, "left,top,bottom", 1),
        (4, 2, "left,top,bottom,right", 1),
        ("cube:4", 1, "left,top,bottom,back,front", 1),
        ("cube:2", 2, "left,top,back", 1),
        (MESHES / "l-shape.msh", 1, "left,top,bottom,notch", 0.75),
    ],
)
def test_the_parts_add_up_to_the_source(solver, mesh, degree, sides, volume):
    settings = {"terms": 5, "degree": degree, "dirichlet": sides, "source": 2, "solver": solver}
    parts = [pb.Diffusion(mesh, **settings, output=f"flux:{side}").evaluate(X) for side in sides.split(",")]
    f, gradients = (sum(column) for column in zip(*parts, strict=True))
    assert f == pytest.approx([2 * volume] * 2, rel=1e-10)
    assert np.abs(gradients).max() < 1e-10 < np.abs(parts[0][1]).max()


def exact_left_flux():
    """Of the default problem at a = 1, from its sine series."""
    k = np.pi * np.arange(1, 4001, 2)
    return (8 * np.tanh(k) / k**3).sum()


@pytest.mark.parametrize("degree", [1, 2])
def test_a_part_converges_to_its_exact_value(degree):
    models = [pb.Diffusion(n, terms=1, degree=degree, output="flux:left") for n in (16, 64)]
    coarse, fine = (abs(model.values([[0.0]])[0] / exact_left_flux() - 1) for model in models)
    assert fine < min(coarse / 10, 1e-3)


@pytest.mark.parametrize(
    ("mesh", "degree", "sides", "within"),
    [
        ("cube:4", 2, "left,right,top,bottom,back,front", 1e-10),
        (MESHES / "square.msh", 1, "left,right,top,bottom", 1e-3),
    ],
)
def test_equal_sides_carry_equal_shares(mesh, degree, sides, within):
    model = pb.Diffusion(mesh, terms=1, degree=degree, dirichlet=sides, output="flux:left")
    assert model.values([[0.0]])[0] == pytest.approx(1 / len(sides.split(",")), rel=within)


def test_ranks_that_share_the_mesh_share_the_corners_alike(tmp_path):
    flags = [
        "--mesh",
        "cube:4",
        "--terms",
        5,
        "--output",
        "flux:left,top",
        "--x",
        ",".join(map(str, abs(X[0]))),
    ]
    job = Job("solve", *flags, "--ranks-per-sample", 2, "--json", ranks=2, folder=tmp_path).succeed()
    serial = pb.Diffusion("cube:4", terms=5, output="flux:left,top").values(abs(X[:1]))[0]
    assert json.loads(job.stdout)["f"] == pytest.approx(serial, rel=1e-9)


@pytest.mark.parametrize("mesh", [4, "cube:3", MESHES / "square.msh"])
def test_only_a_flux_that_ends_at_a_jump_is_refused(mesh):
    settings = {"terms": 1, "source": 0, "dirichlet": "left=1,bottom=0,right=0"}
    for side in ("left", "bottom"):
        with pytest.raises(pb.InputError, match=r"infinite.*jumps from 0 to 1 at \(0, 0"):
            pb.Diffusion(mesh, **settings, output=f"flux:{side}")
    both, far = (pb.Diffusion(mesh, **settings, output=f"flux:{name}") for name in ("left,bottom", "right"))
    assert both.values([[0.3]]) == pytest.approx(-far.values([[0.3]]))


def test_a_run_that_counted_corners_wholly_is_not_extended(tmp_path):
    model = pb.Diffusion(4, terms=2, output="flux:left")
    path = pb.sample(model, 8, method="mc", out=tmp_path / "run.h5").path
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["config"])
        del config["model"]["corner_flux"]
        file.attrs["config"] = json.dumps(config)
    with pytest.raises(pb.InputError, match="corner_flux"):
        pb.sample(model, 16, method="mc", out=path)
    assert "corner_flux" not in pb.Diffusion(4, dirichlet="left=1,right=0", output="flux:right").identity()
