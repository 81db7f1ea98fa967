import struct
from pathlib import Path

import meshio
import numpy as np
import pytest

from pdebench.core.errors import InputError
from pdebench.mesh.files import read_mesh

SHIPPED = Path(__file__).parents[2] / "meshes"
#: Written by Gmsh from two-materials.geo beside them
SAVED = Path(__file__).parents[1] / "data/meshes"
NODES = {10: (0, 0, 0), 7: (1, 0, 0), 2_000_000_000: (1, 1, 0), 31: (0, 1, 0), 5: (9, 9, 9)}
A, B, C, D, UNUSED = NODES
#: Gmsh's type, group, nodes
ELEMENTS = [(1, 1, D, A), (1, 2, B, C), (2, 9, A, B, C), (2, 9, A, C, D)]


def write_msh(folder, nodes=NODES, elements=ELEMENTS, binary=False):
    if binary:
        one = struct.pack("<i", 1) + b"\n"
        node_rows = [struct.pack("<i3d", number, *point) for number, point in nodes.items()]
        rows = [
            np.array([kind, 1, 2, 1, group, 1, *rest], "<i4").tobytes() for kind, group, *rest in elements
        ]
    else:
        one = b""
        node_rows = [b"%d %r %r %r\n" % (number, *point) for number, point in nodes.items()]
        rows = [
            f"1 {kind} 2 {group} 1 {' '.join(map(str, rest))}\n".encode() for kind, group, *rest in elements
        ]
    path = folder / "mesh.msh"
    path.write_bytes(
        b"$MeshFormat\n2.2 %d 8\n%s$EndMeshFormat\n" % (binary, one)
        + b'$PhysicalNames\n2\n1 1 "Left wall"\n2 9 "Left wall"\n$EndPhysicalNames\n'
        + b"$Nodes\n%d\n%s\n$EndNodes\n" % (len(nodes), b"".join(node_rows))
        + b"$Elements\n%d\n%s\n$EndElements\n" % (len(rows), b"".join(rows))
    )
    return path


def measure(mesh, simplices):
    edges = mesh.points[simplices[:, 1:]] - mesh.points[simplices[:, :1]]
    return np.sqrt(np.linalg.det(edges @ edges.transpose(0, 2, 1))).sum() / [1, 2, 6][edges.shape[1] - 1]


@pytest.mark.parametrize(
    ("name", "volume", "output"),
    [
        ("square", 1, 1),
        ("l-shape", 0.75, 0.5),
        ("plate-with-holes", 2 - np.pi * (0.18**2 + 0.15**2 + 0.2**2), 1),
        ("bored-block", 1 - np.pi * 0.2**2, 1),
    ],
)
def test_shipped_meshes(name, volume, output):
    mesh = read_mesh(SHIPPED / f"{name}.msh")
    assert measure(mesh, mesh.cells) == pytest.approx(volume, rel=5e-3)  # the holes are polygons
    assert measure(mesh, mesh.boundary("output")) == pytest.approx(output)
    assert len(mesh.boundary("dirichlet"))


@pytest.mark.parametrize("name", ["22-text", "22-binary", "41-text", "41-binary", "41-all-parametric"])
def test_every_format_that_gmsh_writes(name):
    mesh = read_mesh(SAVED / f"{name}.msh")
    assert mesh.points.min(axis=0).tolist() == [5e5, 4e6]
    assert measure(mesh, mesh.cells) == pytest.approx(200 * 100)
    lengths = [measure(mesh, mesh.boundary(group)) for group in ("inlet", 2, "3")]
    assert lengths == pytest.approx([100, 100, 600])
    areas = [measure(mesh, mesh.cells[mesh.region(group)]) for group in ("sand", "clay", 13)]
    assert areas == pytest.approx([1e4, 1e4, 2e4])


def test_windows_line_ends(tmp_path):
    (tmp_path / "a.MSH").write_bytes((SAVED / "41-text.msh").read_bytes().replace(b"\n", b"\r\n"))
    assert read_mesh(tmp_path / "a.MSH").digest == read_mesh(SAVED / "41-text.msh").digest


@pytest.mark.parametrize("binary", [False, True])
def test_gaps_unused_nodes_and_a_name_in_two_dimensions(tmp_path, binary):
    mesh = read_mesh(write_msh(tmp_path, binary=binary))
    assert mesh.points.tolist() == [[0, 0], [1, 0], [1, 1], [0, 1]]
    assert mesh.cells.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert mesh.boundary("left WALL").tolist() == [[0, 3]]
    assert mesh.region("Left wall").tolist() == [0, 1]
    with pytest.raises(InputError, match=r"no boundary group 'lft'; it has Left wall \(1\), 2"):
        mesh.boundary("lft")


def test_the_digest_follows_points_and_groups(tmp_path):
    changes = [{}, {"nodes": NODES | {C: (1, 1.001, 0)}}, {"elements": [(1, 1, A, B), *ELEMENTS]}]
    assert len({read_mesh(write_msh(tmp_path, **change)).digest for change in changes}) == 3


def test_a_group_off_the_mesh_is_refused_only_when_used(tmp_path):
    mesh = read_mesh(write_msh(tmp_path, elements=[(1, 4, A, UNUSED), (1, 4, B, D), *ELEMENTS]))
    with pytest.raises(InputError, match="2 elements of boundary group 4 are not the side"):
        mesh.boundary(4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"elements": [(kind, 0, *rest) for kind, _, *rest in ELEMENTS]}, "no physical groups"),
        ({"elements": ELEMENTS[:2]}, "no triangles or tetrahedra"),
        ({"elements": [*ELEMENTS, (21, 9, *[A, B, C, D, A] * 2)]}, "10 nodes; .* first or second order"),
        ({"elements": [(3, 9, A, B, D, C)]}, "twisted quadrilaterals"),
        ({"elements": [*ELEMENTS, (2, 9, A, B, B)]}, "degenerate"),
        ({"elements": [*ELEMENTS, (2, 9, A, B, 99)]}, "node 99"),
        ({"nodes": NODES | {D: (0.3, 0.3, 0)}}, "degenerate"),
        ({"nodes": NODES | {D: (0, 1, 0.5)}}, "not flat"),
        ({"nodes": NODES | {D: (0, float("nan"), 0)}}, "not finite"),
        ({"nodes": NODES | {5: (0, 2, 0)}, "elements": [*ELEMENTS, (2, 9, A, C, 5)]}, "overlap"),
    ],
)
def test_faulty_meshes(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_mesh(write_msh(tmp_path, **change)).boundary(1)


@pytest.mark.parametrize("name", ["22-text", "22-binary", "41-text", "41-binary"])
def test_truncated_files(tmp_path, name):
    whole = (SAVED / f"{name}.msh").read_bytes()
    for length in range(0, len(whole) - 1, 37):
        (tmp_path / "cut.msh").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.msh"):
            read_mesh(tmp_path / "cut.msh")


@pytest.mark.parametrize(
    ("name", "message"), [("a.xdmf", "damaged"), ("a.geo", "mesh it first"), ("a.msh", "MeshFormat")]
)
def test_other_files(tmp_path, name, message, capsys):
    with pytest.raises(InputError, match="does not exist"):
        read_mesh(tmp_path / name)
    (tmp_path / name).write_text("hello")
    with pytest.raises(InputError, match=message):
        read_mesh(tmp_path / name)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["l-shape", "bored-block"])
@pytest.mark.parametrize("layout", ["one file", "two files", "pruned points"])
def test_xdmf_from_meshio(tmp_path, name, layout):
    source = read_mesh(SHIPPED / f"{name}.msh")
    dimension, points, facets = source.points.shape[1], source.points, source.boundary("output")
    facet_type, cell_type = ["line", "triangle", "tetra"][dimension - 2 : dimension]
    cells, cell_tags, tags = (cell_type, source.cells), np.full(len(source.cells), 7), np.full(len(facets), 2)
    if layout == "one file":
        data = {"gmsh:geometrical": [cell_tags + 1, tags + 1], "gmsh:physical": [cell_tags, tags]}
        meshio.write_points_cells(tmp_path / "a.xdmf", points, [cells, (facet_type, facets)], cell_data=data)
    else:
        meshio.write_points_cells(
            tmp_path / "a.xdmf", points, [cells], cell_data={"name_to_read": [cell_tags]}
        )
        with pytest.raises(InputError, match=r"a_facets\.xdmf"):
            read_mesh(tmp_path / "a.xdmf").boundary(1)
        if layout == "pruned points":
            used = np.unique(facets)
            points, facets = points[used], np.searchsorted(used, facets)
        companion = tmp_path / "a_facets.xdmf"
        meshio.write_points_cells(companion, points, [(facet_type, facets)], cell_data={"tags": [tags * 1.0]})
    mesh = read_mesh(tmp_path / "a.xdmf")
    np.testing.assert_array_equal(mesh.points, source.points)
    np.testing.assert_array_equal(mesh.boundary(2), source.boundary("output"))
    assert len(mesh.region(7)) == len(source.cells)


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("encoding", ["HDF5", "ASCII"])
def test_xdmf_from_dolfinx(tmp_path, dimension, encoding):
    from dolfinx import io
    from dolfinx import mesh as meshes
    from mpi4py import MPI

    create = meshes.create_unit_square if dimension == 2 else meshes.create_unit_cube
    domain = create(MPI.COMM_SELF, *[4] * dimension)
    with io.XDMFFile(
        MPI.COMM_SELF, tmp_path / "a.xdmf", "w", getattr(io.XDMFFile.Encoding, encoding)
    ) as file:
        file.write_mesh(domain)
        for dim, where in [(dimension - 1, lambda s: s[0] > 0.99), (dimension, lambda s: s[0] < 0.3)]:
            entities = meshes.locate_entities(domain, dim, where)
            domain.topology.create_connectivity(dim, dimension)
            tags = meshes.meshtags(domain, dim, entities, np.full(len(entities), 5, dtype=np.int32))
            tags.name = f"tags{dim}"
            file.write_meshtags(tags, domain.geometry)
    mesh = read_mesh(tmp_path / "a.xdmf")
    assert measure(mesh, mesh.cells) == pytest.approx(1)
    assert measure(mesh, mesh.cells[mesh.region(5)]) == pytest.approx(0.25)
    assert measure(mesh, mesh.boundary(5)) == pytest.approx(1)
    assert (mesh.points[mesh.boundary(5), 0] == 1).all()
