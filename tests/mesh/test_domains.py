"""Built-in meshes, boundaries by name, and the cells that hold points."""

import subprocess
import sys
from pathlib import Path

import dolfinx
import meshio
import numpy as np
import pytest
from mpi4py import MPI

import pdebench as pb
from pdebench.core.errors import InputError
from pdebench.mesh import domains
from pdebench.mesh.domains import open_domain
from pdebench.mesh.locate import locate_points
from pdebench.mesh.names import mesh_name

L_SHAPE = str(Path(__file__).parents[2] / "meshes/l-shape.msh")
OTHER_SIDES = ("right", "bottom", "top")
BOXES = [5, "quad:5", "cube:3", "hex:3"]


def built(name):
    domain = open_domain(mesh_name(name))
    return domain, domain.build(MPI.COMM_SELF)


def one_square(folder, corner=(0, 0), side=1.0, boundary="left"):
    points = np.pad(corner + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]), ((0, 0), (0, 1)))
    cells, tags = [("line", [[0, 3]]), ("triangle", [[0, 1, 2], [0, 2, 3]])], [[1], [2, 2]]
    groups = {"gmsh:physical": tags, "gmsh:geometrical": tags}
    mesh = meshio.Mesh(points, cells, cell_data=groups, field_data={boundary: np.array([1, 1])})
    mesh.write(folder / "square.msh", "gmsh22")
    return folder / "square.msh"


@pytest.mark.parametrize(
    ("name", "cell_type", "cells", "facets", "finer"),
    [
        ("5", "triangle", 50, 20, 10),
        ("QUAD:5", "quadrilateral", 25, 20, "quad:10"),
        ("cube:3", "tetrahedron", 162, 108, "cube:6"),
        ("hex:3.0", "hexahedron", 27, 54, "hex:6"),
    ],
)
def test_a_built_in_mesh(name, cell_type, cells, facets, finer):
    domain, mesh = built(name)
    assert domain.cell_type == mesh.topology.cell_name() == cell_type
    assert domain.cell_count == len(mesh.geometry.dofmaps[0]) == cells
    *sides, whole = (domain.facets(mesh, side) for side in domain.boundary_names)
    assert len(whole) == facets
    assert np.array_equal(np.sort(np.concatenate(sides)), whole)
    assert domain.refined().name == finer
    with pytest.raises(InputError, match=r"no boundary 'lfet'; its boundaries are left, right, .*, all"):
        domain.facets(mesh, "lfet")


@pytest.mark.parametrize("name", ["quad:1", "hex:", "quad:a.msh", "hex:2.5", "prism:4"])
def test_a_wrong_name(name):
    with pytest.raises(ValueError, match="quad:N or hex:N"):
        mesh_name(name)


def test_coarse_meshes_are_of_the_same_kind():
    names = [open_domain(name).coarse().name for name in (8, 128, "quad:30", "cube:12", "hex:64")]
    assert names == [4, 24, "quad:15", "cube:6", "hex:8"]
    assert open_domain(7).coarse() is open_domain(L_SHAPE).coarse() is None


@pytest.mark.parametrize(
    ("group", "names", "facets"),
    [("left", ("left", *OTHER_SIDES, "all"), 4), ("All", ("All", "left", *OTHER_SIDES), 1)],
)
def test_all_is_the_whole_boundary_unless_a_group_has_that_name(tmp_path, group, names, facets):
    domain, mesh = built(one_square(tmp_path, boundary=group))
    assert (domain.boundary_names, domain.region_names) == (names, ("2",))
    assert len(domain.facets(mesh, "all")) == facets
    domain.check_anchored(["all"])


@pytest.mark.parametrize("name", [*BOXES, L_SHAPE])
def test_points_inside_on_edges_and_at_vertices_are_found(name):
    domain, mesh = built(name)
    random, corners = np.random.default_rng(0), mesh.geometry.x[mesh.geometry.dofmaps[0]]
    weights = random.random((300, corners.shape[1])) * random.integers(2, size=(300, corners.shape[1]))
    weights[:, 0] += weights.sum(axis=1) == 0
    mixed = np.einsum("kv,kvd->kd", weights, random.choice(corners, 300)) / weights.sum(axis=1)[:, None]
    points = np.vstack([mixed, mesh.geometry.x])[:, : domain.dimension]
    which, cells, reference = locate_points(mesh, points, "probe")
    assert np.array_equal(which, np.arange(len(points)))
    assert -1e-9 < reference.min() < reference.max() < 1 + 1e-9
    element = dolfinx.fem.functionspace(mesh, ("P", 1)).element.basix_element
    again = np.einsum("kv,kvd->kd", element.tabulate(0, reference)[0, :, :, 0], corners[cells])
    assert again[:, : domain.dimension] == pytest.approx(points, abs=1e-13)


def test_rounding_far_from_the_origin_loses_no_point(tmp_path):
    corner = np.array([5e5, 6e6])
    mesh = built(one_square(tmp_path, corner, 0.1))[1]
    beyond = np.nextafter(corner + 0.1, np.inf)
    assert len(locate_points(mesh, [beyond, corner], "well")[0]) == 2
    with pytest.raises(InputError, match="outside"):
        locate_points(mesh, [beyond + 1e-6], "well")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0.1, 0.1], [0.75, 0.75], [-1e-6, 0]], r"\(0.75, 0.75\) lies outside the mesh \(the first of 2 "),
        ([[1e300, 0]], "outside"),
        ([[0.1, np.nan]], "not finite"),
        ([[0.1, 0.1, 0]], "needs 2 coordinates, not 3"),
        ([[0.1, 0.1], [0.2]], ""),
    ],
)
def test_a_bad_point(points, message):
    with pytest.raises(InputError, match=f"^the well.*{message}"):
        locate_points(built(L_SHAPE)[1], points, "the well")


SHARED = """
import sys
import numpy as np, pytest
from mpi4py import MPI
import pdebench as pb
from pdebench.mesh import domains
from pdebench.mesh.domains import UnitBox, open_domain
from pdebench.mesh.locate import locate_points
from pdebench.pde.placed_fields.placing import place_field

comm = MPI.COMM_WORLD
with pytest.raises(pb.InputError, match="leaves some of 2 ranks with none"):
    UnitBox("quadrilateral", 1).build(comm)
for name in ("quad:6", "cube:3", sys.argv[1]):
    domain, d = open_domain(name), open_domain(name).dimension
    alone, mesh = domain.build(MPI.COMM_SELF), domain.build(comm, ghosts=True)
    cell_map = mesh.topology.index_map(d)
    assert cell_map.num_ghosts and not domain.build(comm).topology.index_map(d).num_ghosts
    for boundary in domain.boundary_names:
        owned = domain.facets(mesh, boundary) < mesh.topology.index_map(d - 1).size_local
        assert comm.allreduce(owned.sum()) == len(domain.facets(alone, boundary))
    which, cells, _ = locate_points(mesh, alone.geometry.x[:, :d], "vertex")
    assert sorted(np.concatenate(comm.allgather(which))) == list(range(len(alone.geometry.x)))
    assert (cells < cell_map.size_local).all()

    pieces = pb.RegionField([1, 2]) if domain.region_names else pb.BlockField([1, 2], 3)
    for field in (pb.RandomField(terms=5), pieces):
        by_cell = []
        for part in (alone, mesh):
            placed = place_field("k", field, domain, part, 1)
            out = np.empty((len(placed.function.x.array), 1))
            placed.fill(np.arange(1.0, len(placed.inputs) + 1)[None], out)
            by_cell.append(out[placed.function.function_space.dofmap.list[:, 0], 0])
        in_order = by_cell[0][np.argsort(alone.topology.original_cell_index)]
        assert np.allclose(by_cell[1], in_order[mesh.topology.original_cell_index], rtol=0, atol=1e-12)
"""


def test_ranks_with_ghosts_share_boundaries_points_and_fields():
    command = ["mpiexec", "-n", "2", sys.executable, "-m", "mpi4py", "-c", SHARED, L_SHAPE]
    subprocess.run(command, check=True, timeout=300)


@pytest.mark.parametrize("divisions", [2, 7])
def test_a_large_square_has_the_cells_of_dolfinx(divisions, monkeypatch):
    monkeypatch.setattr(domains, "_MOST_REORDERED", 0)
    meshes = (
        open_domain(divisions).build(MPI.COMM_SELF),
        dolfinx.mesh.create_unit_square(MPI.COMM_SELF, divisions, divisions),
    )
    ours, theirs = (
        mesh.geometry.x[mesh.geometry.dofmaps[0]][np.argsort(mesh.topology.original_cell_index)]
        for mesh in meshes
    )
    assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_large_square_gives_the_same_answers(degree, monkeypatch):
    def answers():
        outputs = ["boundary:right", "flux:left", "point:0.3,0.6"]
        return pb.Diffusion(mesh=7, terms=5, degree=degree, output=outputs).evaluate(np.ones(5))

    expected = answers()
    monkeypatch.setattr(domains, "_MOST_REORDERED", 0)
    for found, own in zip(answers(), expected, strict=True):
        assert found == pytest.approx(own, rel=1e-10, abs=1e-14)
