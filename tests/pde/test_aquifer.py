"""Regions, wells and inflow, against plain DOLFINx and exact solutions."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import dolfinx
import meshio
import numpy as np
import pytest
import ufl
from mpi4py import MPI
from scipy.sparse.linalg import spsolve

import pdebench as pb

ROOT = Path(__file__).parents[2]
AQUIFER = tomllib.loads((ROOT / "runs/aquifer.toml").read_text("utf-8")) | {
    "mesh": ROOT / "meshes/aquifer.msh"
}
del AQUIFER["out"]
X = np.random.default_rng(0).standard_normal((3, AQUIFER["terms"]))


@pytest.fixture(scope="module")
def aquifer():
    return pb.Diffusion(**AQUIFER)


def plain_heads(field, x):
    """The shipped problem in plain DOLFINx, on the mesh as meshio reads it."""
    file = meshio.read(AQUIFER["mesh"])
    points, cells, lines = file.points[:, :2], file.cells_dict["triangle"], file.cells_dict["line"]
    tags = {kind: file.cell_data_dict["gmsh:physical"][kind] for kind in ("line", "triangle")}
    means = sum(
        mean * (tags["triangle"] == file.field_data[name][0]) for name, mean in AQUIFER["mean"].items()
    )
    element = dolfinx.mesh.create_unit_square(MPI.COMM_SELF, 1, 1).ufl_domain().ufl_coordinate_element()
    mesh = dolfinx.mesh.create_mesh(MPI.COMM_SELF, cells.astype(np.int64), ufl.Mesh(element), points)
    space = dolfinx.fem.functionspace(mesh, ("P", 1))
    a = dolfinx.fem.Function(dolfinx.fem.functionspace(mesh, ("DG", 0)))
    a.x.array[:] = np.exp(means + field.modes(points[cells].mean(axis=1)) @ x)[
        mesh.topology.original_cell_index
    ]
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    stiffness = dolfinx.fem.form(a * ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx)
    matrix = dolfinx.fem.assemble_matrix(stiffness).to_scipy()
    load = dolfinx.fem.assemble_vector(dolfinx.fem.form(AQUIFER["source"] * v * ufl.dx)).array
    dof = np.empty(len(points), int)
    dof[mesh.geometry.input_global_indices[mesh.geometry.dofmaps[0]]] = space.dofmap.list
    hills, river = (lines[tags["line"] == file.field_data[name][0]] for name in ("hills", "river"))
    lengths = np.linalg.norm(points[hills[:, 0]] - points[hills[:, 1]], axis=1)
    np.add.at(load, dof[hills], AQUIFER["inflow"]["hills"] * lengths[:, None] / 2)
    for *position, rate in AQUIFER["wells"]:
        (vertex,) = np.flatnonzero((points == position).all(axis=1))
        load[dof[vertex]] += rate
    head, free = dolfinx.fem.Function(space), np.setdiff1d(dof, dof[river])
    head.x.array[:] = AQUIFER["dirichlet"]["river"]
    head.x.array[free] += spsolve(matrix[free][:, free], load[free])
    places = np.array([[*map(float, text[6:].split(",")), 0] for text in AQUIFER["output"].values()])
    near = dolfinx.geometry.compute_collisions_points(dolfinx.geometry.bb_tree(mesh, 2), places)
    holding = dolfinx.geometry.compute_colliding_cells(mesh, near, places)
    return head.eval(places, holding.array[holding.offsets[:-1]])[:, 0], load.sum()


def test_heads_agree_with_plain_dolfinx_and_the_river_takes_the_balance(aquifer):
    heads, balance = plain_heads(aquifer.field, X[0])
    assert aquifer.output_names == tuple(AQUIFER["output"])
    for model in (aquifer, pb.Diffusion(**AQUIFER, solver="petsc")):
        assert model.values(X[0]) - 20 == pytest.approx(heads - 20, rel=1e-9)
    f, gradients = pb.Diffusion(**AQUIFER | {"output": ["flux:river", "domain:clay"]}).evaluate(X)
    assert f[:, 0] == pytest.approx(balance, rel=1e-11) and np.abs(gradients[:, 0]).max() < 1e-9 * balance


def test_every_heads_taylor_remainder_has_slope_2(aquifer):
    (f, gradients), steps = aquifer.evaluate(X[0]), np.array([[1e-3], [1e-4]])
    remainders = np.abs(aquifer.values(X[0] + steps * X[1]) - f - steps * (gradients @ X[1]))
    assert np.log10(remainders[0] / remainders[1]) == pytest.approx(2, abs=0.1)


def test_the_fields_and_other_means_follow_the_regions(aquifer):
    fields = aquifer.fields(0 * X[0])
    assert np.unique(fields.log_a) == pytest.approx(sorted(AQUIFER["mean"].values()))
    assert fields.adjoint.shape == (12, len(fields.points)) and fields.gradient.shape == (12, len(X[0]))
    for mean in ({"clay": 1, "sand": 4, "gravel": 5}, 5):
        expected = pb.Diffusion(**AQUIFER | {"mean": mean}).values(X)
        assert np.array_equal(aquifer.with_field(mean=mean).values(X), expected)
    alike = aquifer.with_field(mean=dict.fromkeys(AQUIFER["mean"], 5))
    assert alike.values(X) == pytest.approx(expected, rel=1e-12)


def write_layers(path):
    """A strip of three layers in series, each 1 long and 0.5 wide."""
    points = np.array([[i / 2, j / 4, 0] for i in range(7) for j in range(3)])
    corners = np.array([3 * i + j for i in range(6) for j in range(2)])[:, None]
    cells, lines = (
        np.vstack([np.add(corners, [0, 3, 4]), np.add(corners, [0, 4, 1])]),
        [[0, 1], [1, 2], [18, 19], [19, 20]],
    )
    tags = [np.array([1, 1, 2, 2]), 11 + points[cells, 0].mean(axis=1).astype(int)]
    names = {"in": [1, 1], "out": [2, 1], "one": [11, 2], "two": [12, 2], "three": [13, 2]}
    data = {"gmsh:physical": tags, "gmsh:geometrical": tags}
    mesh = meshio.Mesh(points, [("line", lines), ("triangle", cells)], cell_data=data, field_data=names)
    meshio.write(path, mesh, file_format="gmsh22", binary=False)
    return path


@pytest.mark.parametrize(
    ("solver", "degree", "contrast"), [("batched", 1, 40), ("batched", 2, 3), ("petsc", 1, 3)]
)
def test_layers_in_series_add_their_resistances(tmp_path, solver, degree, contrast):
    mean = {"one": contrast / 2, "two": -contrast / 2, "three": 1}
    outputs = ["boundary:in", "point:1,0.1", "point:2,0.4", "flux:out"]
    settings = {"source": 0, "dirichlet": "out", "inflow": "in=3", "solver": solver, "degree": degree}
    model = pb.Diffusion(
        write_layers(tmp_path / "layers.msh"), terms=2, mean=mean, output=outputs, **settings
    )
    heads = 3 * np.cumsum(np.exp(-np.array(list(mean.values())))[::-1])[::-1]
    assert model.values([0, 0]) == pytest.approx([*heads, 1.5], rel=1e-11)


@pytest.mark.parametrize(("mesh", "degree"), [(96, 1), (48, 2)])
def test_the_drawdown_near_a_well_is_thiems(mesh, degree):
    """Between two radii, u differs by Q ln(r₂/r₁) / (2π a). The square's corners add only (r/L)⁴."""
    well, radii, way = np.array([0.503, 0.498]), np.array([0.06, 0.12]), np.array([0.6, 0.8])
    outputs = [f"point:{s},{t}" for radius in radii for s, t in (well + radius * way, well - radius * way)]
    model = pb.Diffusion(
        mesh,
        terms=1,
        mean=np.log(5),
        degree=degree,
        source=0,
        dirichlet="all",
        wells=[(*well, -7)],
        output=outputs,
    )
    near, far = model.values([0.0]).reshape(2, 2).mean(axis=1)
    assert far - near == pytest.approx(7 * np.log(2) / (2 * np.pi * 5), rel=5e-3)


def test_flags_and_toml_state_the_same_problem(aquifer, tmp_path):
    flags = ["--mesh", AQUIFER["mesh"], "--mean", "sand=5.3,gravel=6.9,clay=2.3", "--kernel", "matern"]
    flags += [
        "--length",
        "800",
        "--variance",
        "1/2",
        "--terms",
        "40",
        "--source",
        "3e-4",
        "--dirichlet",
        "river=20",
        "--inflow",
        "hills=.3",
    ]
    flags += ["--well", "1500,1050=-900", "--well", "2100,1550=-400"]
    flags += [word for name, text in AQUIFER["output"].items() for word in ("--output", f"{name}={text}")]
    command = [
        sys.executable,
        "-m",
        "pdebench",
        "run",
        *flags,
        "--samples",
        "64",
        "--out",
        tmp_path / "run.h5",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "channel_4" in result.stdout, result.stderr
    assert pb.load(tmp_path / "run.h5").config.model == json.loads(json.dumps(aquifer.identity()))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mean": {"sand": 1, "gravel": 2}}, "add clay"),
        ({"mean": "sand=1,gravel=2,cley=0"}, "no region group 'cley'"),
        ({"mean": "sand=1,sand=2"}, "each region once"),
        ({"mean": {"sand": 1000}}, "within ±300"),
        ({"mean": "sand=1,clay"}, "a value for each region"),
        ({"mesh": 4, "dirichlet": None, "inflow": None, "wells": None, "output": "domain"}, "no regions"),
        ({"inflow": "hills"}, "a value for each boundary"),
        ({"inflow": {"hils": 1}}, "no boundary group 'hils'"),
        ({"inflow": {"hills": np.nan}}, "finite"),
        ({"inflow": {"river": 1}}, "river.*Dirichlet"),
        ({"wells": [(1500, -900)]}, "a position and a rate"),
        ({"wells": [(1500, 1050, 0, -900)]}, "needs 2 coordinates"),
        ({"wells": "5000,0=-1"}, r"wells: .*\(5000, 0\) lies outside"),
        ({"output": "point:1500,1050"}, "at a well"),
        ({"output": ["domain", "domain"]}, "'domain' once"),
        ({"output": ["domain", "point:1,a"]}, "point:1,a.* should give numbers"),
        ({"output": ["domain", "boundary:river"]}, "Dirichlet boundary"),
        ({"output": {"domain", "flux:river"}}, "should be text"),
        ({"output": {"probe": (1500, 1050)}}, "at a well"),
        ({"wells": {(900, 900): -1, "12": -1}}, "a position and a rate"),
        ({"output": []}, "at least one"),
    ],
)
def test_mistakes_are_named(changes, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.Diffusion(**AQUIFER | {"kernel": "separable"} | changes)


SHARED = """
import numpy as np, pdebench as pb, tomllib
settings = tomllib.loads(open("runs/aquifer.toml", encoding="utf-8").read())
settings["output"] |= {"river": "flux:river", "clay": "domain:clay", "top": "boundary:north"}
del settings["out"]
x, r = np.random.default_rng(0).standard_normal((2, 1, 15))
alone, shared = (pb.Diffusion(**settings, ranks_per_sample=k).with_field(terms=15) for k in (1, 2))

def results(model):
    fields = model.fields(x[0])
    return *model.evaluate(x), model.values(x), model.pullback(x, r), np.sort(fields.log_a), np.sort(fields.u)

for one, other in zip(results(alone), results(shared)):
    assert np.abs(one - other).max() < 1e-9 * np.abs(one).max()
"""


def test_two_ranks_that_share_the_mesh_agree_with_one():
    command = ["mpiexec", "-n", "2", sys.executable, "-c", SHARED]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
