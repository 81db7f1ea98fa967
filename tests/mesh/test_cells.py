"""Quadrilaterals, hexahedra and curved cells keep their shapes, whatever the order of their nodes."""

from pathlib import Path

import meshio
import numpy as np
import pytest
from mpi4py import MPI

from pdebench.core.errors import InputError
from pdebench.mesh.cell_maps import in_every_cell
from pdebench.mesh.domains import open_domain
from pdebench.mesh.files import read_mesh
from pdebench.mesh.files.refine import refined
from pdebench.mesh.locate import locate_points
from tests.mesh.made_meshes import KINDS, made, radii, saved, sector, volume

FROM_GMSH = Path(__file__).parents[1] / "data/meshes/sector"
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1.0]]


def under_arcs(count):
    """The area between the origin and so many parabolas along a quarter of the unit circle, by Archimedes."""
    half = np.pi / 4 / count
    return count * np.sin(half) * (np.cos(half) + 4 / 3 * (1 - np.cos(half)))


def written(folder, points, *cells, **data):
    meshio.write_points_cells(
        folder / "a.vtu", np.pad(points, ((0, 0), (0, 3 - len(points[0])))), list(cells), **data
    )
    return folder / "a.vtu"


@pytest.mark.parametrize(
    "path", sorted(set(FROM_GMSH.iterdir()) - {FROM_GMSH / "sector.geo"}), ids=lambda p: p.name
)
def test_curved_cells_as_gmsh_writes_them(path):
    mesh = read_mesh(path)
    area = 4 * under_arcs(4 if path.name.startswith("mixed") else 3) - under_arcs(3)
    # Gmsh puts the nodes inside the tetrahedra's curved faces on the cylinder too.
    assert volume(mesh) == pytest.approx(area, rel=2e-3 if mesh.cell_type == "tetrahedron" else 1e-8)
    assert len(mesh.region("rock")) == len(mesh.cells)
    finer = refined(mesh)
    assert volume(finer, finer.region("rock")) == pytest.approx(volume(mesh), rel=1e-12)
    for name, radius in (("inner", 1), ("outer", 2)):
        assert np.allclose(radii(mesh, name), radius) and np.allclose(radii(finer, name), radius)
        assert len(finer.boundary(name)) == len(mesh.boundary(name)) * 2 ** (mesh.dimension - 1) > 0


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".xdmf", ".exo", ".msh"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_cell_as_meshio_writes_it(tmp_path, kind, suffix):
    mesh = read_mesh(
        saved(made(kind, 3, sector), tmp_path / f"a{suffix}", "gmsh" if suffix == ".msh" else None)
    )
    assert (mesh.cell_type, mesh.order) == KINDS[kind][:2]
    assert volume(mesh) == pytest.approx(3 * under_arcs(3) if mesh.order == 2 else 9 / 2 * np.sin(np.pi / 6))


@pytest.mark.parametrize("kind", ["triangle6", "quad8", "tetra10", "hexahedron20"])
def test_straight_cells_of_second_order_are_those_of_first_order(tmp_path, kind):
    mesh = read_mesh(
        saved(made(kind, 2, lambda s: s @ [[1, 0.5, 0], [0, 2, 0], [0, 0, 1]]), tmp_path / "a.vtu")
    )
    assert (mesh.order, len(mesh.points), volume(mesh)) == (1, 3**mesh.dimension, pytest.approx(2))


def test_thin_curved_cells_are_read_and_split(tmp_path):
    """The middle of each inner edge lies far beyond the chord of the outer one."""
    source = made("quad8", 3, lambda s: sector(s * [1e-3, 1, 1]))
    quads = source.cells[0].data
    source.points = np.vstack([source.points, [[5, 5, 0], [6, 5, 0], [5, 6, 0]]])
    lone = ("triangle", [len(source.points) - np.array([3, 2, 1])])
    assert read_mesh(written(tmp_path, source.points, ("quad8", quads))).cell_type == "quadrilateral"
    mixed = read_mesh(written(tmp_path, source.points, ("quad8", quads), lone))
    assert volume(mixed) - 0.5 == pytest.approx((1.001**2 - 1) * under_arcs(3))


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
def test_a_flat_mesh_in_any_coordinate_plane(tmp_path, axes):
    source = made("quad9", 2)
    points = np.vstack([(source.points * [3, 2, 0] + [0, 0, 7])[:, axes], [np.nan] * 3])
    mesh = read_mesh(written(tmp_path, points, ("vertex", [[0]]), ("quad9", source.cells[0].data)))
    assert (mesh.dimension, volume(mesh)) == (2, pytest.approx(6))


@pytest.mark.parametrize(
    "triangle", [("triangle", [[1, 4, 2]]), ("quad", [[1, 4, 4, 2]]), ("quad", [[2, 1, 4, 2]])]
)
def test_quadrilaterals_among_triangles_are_split_with_their_groups(tmp_path, triangle):
    cells, tags = [("quad", [[0, 1, 2, 3]]), ("line", [[4, 2]]), triangle], [[5], [1], [6]]
    mesh = read_mesh(written(tmp_path, [*SQUARE, [2, 0]], *cells, cell_data={"tags": tags}))
    assert [volume(mesh, mesh.region(number)) for number in (5, 6)] == pytest.approx([1, 0.5])
    assert (mesh.cells.shape, mesh.boundary(1).tolist()) == ((3, 3), [[2, 4]])


@pytest.mark.parametrize("start", range(4))
def test_a_quadrilateral_that_is_not_convex_is_split_inside_itself(tmp_path, start):
    mesh = read_mesh(
        written(tmp_path, [[0, 0], [1, 0], [0.2, 0.2], [0, 1]], ("quad", [np.roll(range(4), start)]))
    )
    assert (mesh.cell_type, volume(mesh)) == ("triangle", pytest.approx(0.2))


CUBE = [[*corner, height] for height in (0, 1) for corner in SQUARE]


@pytest.mark.parametrize(
    "prism", [("wedge", [1, 9, 2, 5, 10, 6]), ("hexahedron", [1, 9, 9, 2, 5, 10, 10, 6])]
)
@pytest.mark.parametrize("seed", range(6))
def test_mixed_solids_are_split_with_their_groups_and_no_crack(tmp_path, prism, seed):
    """A cube with a roof, a prism on its right, and a tetrahedron on that. The cuts depend on the numbers."""
    points = np.array([*CUBE, [0.5, 0.5, 2], [2, 0, 0], [2, 0, 1], [1.2, 0.2, 2]])
    cells = [("hexahedron", range(8)), ("pyramid", range(4, 9)), prism, ("tetra", [5, 10, 6, 11])]
    new = np.random.default_rng(seed).permutation(len(points))
    cells = [(kind, [new[list(nodes)]]) for kind, nodes in [*cells, ("quad", [0, 3, 7, 4])]]
    path = written(tmp_path, points[np.argsort(new)], *cells, cell_data={"tags": [[1], [2], [3], [4], [5]]})
    mesh, domain = read_mesh(path), open_domain(str(path))
    assert [volume(mesh, mesh.region(k)) for k in (1, 2, 3, 4)] == pytest.approx([1, 1 / 3, 1 / 2, 1 / 6])
    assert mesh.points[mesh.boundary(5), 0].tolist() == [[0, 0, 0]] * 2
    assert len(domain.facets(domain.build(MPI.COMM_SELF), "all")) == 8 + 4 + 5 + 3


@pytest.mark.parametrize(
    ("points", "cells", "message"),
    [
        (CUBE, [("wedge", [[0, 1, 2, 4, 6, 5]])], "too distorted"),
        (CUBE, [("pyramid", [range(5)]), ("tetra10", [[*range(8), 0, 1]])], "mixed solids of second"),
        (CUBE, [("hexahedron", [[0, 1, 3, 2, 4, 5, 7, 6]])], "tangled"),
        (
            [*CUBE, [0.5, 0.5, -1]],
            [("hexahedron", [range(8)]), ("tetra", [[0, 1, 3, 8], [1, 2, 3, 8]])],
            "a quadrilateral side meets triangular ones",
        ),
        (CUBE, [("quad", [[0, 1, 2, 3], [0, 1, 5, 4]])], "surface in space"),
        ([*SQUARE, [-1, 0.5]], [("polygon", [range(5)])], "it has polygons"),
        ([*SQUARE, [0.5, 0.9], [0.5, 0.5], [0, 0.5]], [("triangle6", [[0, 1, 3, 4, 5, 6]])], "tangled"),
        (
            [*SQUARE, [2, 0], [2, 0.5], [1, 0.5], [2, 1]],
            [("quad", [[0, 1, 2, 3], [1, 4, 5, 6], [6, 5, 7, 2]])],
            r"hanging nodes, the first at \(1, 0.5\)",
        ),
        (
            [*SQUARE, [1, 0], [2, 0], [2, 1], [1, 1]],
            [("quad", [[0, 1, 2, 3], [4, 5, 6, 7]])],
            r"pieces meet at \(1, .\) but share no node",
        ),
    ],
)
def test_cells_that_cannot_be_used(tmp_path, points, cells, message):
    with pytest.raises(InputError, match=message):
        read_mesh(written(tmp_path, np.array(points, float), *cells))


@pytest.mark.parametrize("pieces", [2, 3, 5])
@pytest.mark.parametrize("kind", ["triangle", "tetra"])
def test_a_simplex_whose_neighbour_alone_is_refined_is_refused(tmp_path, kind, pieces):
    along = [[k / pieces, 0, 0] for k in range(pieces + 1)]
    points = np.array([[0.5, 1, 0], [0.5, -1, 0], [0.5, 0, 1], *along])
    apex = [2] * (kind == "tetra")
    cells = [[0, 3, 3 + pieces, *apex], *([1, 3 + k, 4 + k, *apex] for k in range(pieces))]
    with pytest.raises(InputError, match="hanging nodes"):
        read_mesh(written(tmp_path, points, (kind, cells)))


@pytest.mark.parametrize("seed", range(5))
def test_a_node_that_hangs_inside_the_side_of_a_tetrahedron_is_refused(tmp_path, seed):
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0.3, 0.3, 1], [0.3, 0.3, -1], [0.2, 0.5, 0]])
    points = points @ np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    below = [[0, 1, 5, 4], [1, 2, 5, 4], [2, 0, 5, 4]]
    with pytest.raises(InputError, match="hanging nodes"):
        read_mesh(written(tmp_path, points, ("tetra", [[0, 1, 2, 3], *below])))
    above = [[*cell[:3], 3] for cell in below]
    assert volume(read_mesh(written(tmp_path, points, ("tetra", above + below)))) == pytest.approx(1 / 3)


def test_a_node_that_hangs_on_a_curved_edge_is_refused(tmp_path):
    """One triangle lies above the parabola y = x (1 - x) / 2, and two below it."""
    arc = [[x, x * (1 - x) / 2] for x in np.linspace(0, 1, 5)]
    above, below = [[0.5, 1], [0.75, 0.5], [0.25, 0.5]], [[0.5, -1], [0.25, -0.5], [0.5, -0.4], [0.75, -0.5]]
    cells = [[0, 4, 5, 2, 6, 7], [0, 2, 8, 1, 10, 9], [2, 4, 8, 3, 11, 10]]
    with pytest.raises(InputError, match=r"hanging nodes, the first at \(0.5, 0.125\)"):
        read_mesh(written(tmp_path, np.array([*arc, *above, *below]), ("triangle6", cells)))


def test_the_faces_of_a_slit_may_be_meshed_differently(tmp_path):
    """It runs from its tip at (0, 0) to the right, with two edges above and three below."""
    upper, lower = [[0.5, 0], [1, 0]], [[0.3, 0], [0.6, 0], [1, 0]]
    points = np.array([[0, 0], [0, 1], [0, -1], [-1, 0], *upper, *lower])
    cells = [[3, 0, 1], [3, 0, 2], [1, 0, 4], [1, 4, 5], [2, 0, 6], [2, 6, 7], [2, 7, 8]]
    assert volume(read_mesh(written(tmp_path, points, ("triangle", cells)))) == pytest.approx(2)


@pytest.mark.parametrize("kind", ["triangle6", "quad", "quad9", "tetra10", "hexahedron", "hexahedron27"])
def test_points_in_bent_cells_are_where_dolfinx_puts_them(tmp_path, kind):
    # Turned, so that the arcs bulge beyond all their nodes
    source = made(kind, 2, lambda s: sector(s + np.array([0, 0.3, 0])))
    mesh = open_domain(str(saved(source, tmp_path / "a.vtu"))).build(MPI.COMM_SELF)
    d, geometry = mesh.topology.dim, mesh.geometry
    reference = np.random.default_rng(0).dirichlet([0.3] * (d + 1), 12)[:, :d]
    reference = reference if mesh.ufl_cell().is_simplex else np.vstack([reference, 1 - reference])

    def mapped(points, cell):
        return geometry.cmaps[0].push_forward(points, geometry.x[geometry.dofmaps[0][cell], :d].copy())

    points = np.array([mapped(reference.copy(), cell) for cell in range(len(geometry.dofmaps[0]))])
    assert in_every_cell(mesh, reference) == pytest.approx(points, abs=1e-13)
    which, cells, found = locate_points(mesh, points.reshape(-1, d), "probe")
    again = np.vstack([mapped(found[k : k + 1], cell) for k, cell in enumerate(cells)])
    assert again == pytest.approx(points.reshape(-1, d)[which], abs=1e-11)
    assert len(which) == points.size // d and found.min() > -1e-9
    with pytest.raises(InputError, match="outside"):
        locate_points(mesh, [[0, 0.85, 0.5][:d]], "probe")
