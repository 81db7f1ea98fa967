"""The named sets of Abaqus, Exodus, MED and FEniCS files, and what meshio alone would get wrong in them."""

import gzip

import dolfinx
import h5py
import meshio
import netCDF4
import numpy as np
import pytest
from mpi4py import MPI

from pdebench.core.errors import InputError
from pdebench.mesh.domains import open_domain
from pdebench.mesh.files import read_mesh
from tests.mesh.made_meshes import made, radii, saved, sector, volume

DECK = """*Heading
** Two squares, as Abaqus/CAE writes them
*Part, name=Plate
*Node
  10, 0., 0.
  20, 1.D0, 0.
  30, 2., 0.
*Node, nset=Upper
  40, 0., 1.
  50, 1., 1.
  60, 2., 1.
*Element, type=DC2D4
7, 10, 20, 50, 40
*element, TYPE=cpe4r, elset=Clay
9, 20, 30,
 60, 50
*Element, type=SPRINGA, elset=Springs
11, 10, 60
*Elset, elset=Set-1, generate
7, 9, 2
*End Part
*Assembly, name=Assembly
*Instance, name=Plate-1, part=Plate
  5., 0., 0.
  5., 0., 0., 5., 0., 1., 90.
*End Instance
*Node
  10, 9., 9., 9.
*Nset, nset=Point
 10,
*Nset, nset="Fixed end", instance=Plate-1
 10, 40
*Elset, elset=Set-1, instance=Plate-1
 7,
*Elset, elset=Both
 Set-1, Plate-1.Clay
*Elset, elset=_Load_S2, internal, instance=Plate-1
 9,
*Surface, type=ELEMENT, name=Load
_Load_S2, S2
*End Assembly
"""


def middles(mesh, boundary):
    return sorted(mesh.points[mesh.boundary(boundary)].mean(axis=1).round(9).tolist())


def test_an_abaqus_deck(tmp_path):
    start, end = DECK.index("*Node"), DECK.index("*Element")
    (tmp_path / "nodes.txt").write_text(DECK[start:end])
    (tmp_path / "a.inp").write_text(f"{DECK[:start]}*INCLUDE, INPUT=nodes.txt\n{DECK[end:]}", newline="\r\n")
    mesh = read_mesh(tmp_path / "a.inp")
    regions = {group.name: group.members.tolist() for group in mesh.regions}
    assert regions == {"Clay": [1], "Plate-1.Set-1": [0, 1], "Set-1": [0], "Both": [0, 1]}
    assert [middles(mesh, name) for name in ("fixed END", "load", "Upper")] == [
        [[4.5, 0]],
        [[4.5, 2]],
        [[4, 0.5], [4, 1.5]],
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "*End Instance",
            "*End Instance\n*Instance, name=Plate-2, part=Plate\n*End Instance",
            "several parts",
        ),
        ("*End Part", "*Ngen\n1, 5\n*End Part", r"uses \*NGEN"),
        ("DC2D4", "U17", "type U17"),
        ("50, 40", "50, 41", "node 41"),
        (", 50, 40", "", "does not have 4 nodes"),
    ],
)
def test_decks_that_cannot_be_used(tmp_path, old, new, message):
    (tmp_path / "a.inp").write_text(DECK.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_mesh(tmp_path / "a.inp")


@pytest.mark.parametrize("kind", ["triangle", "quad8", "tetra10", "hexahedron"])
@pytest.mark.parametrize("suffix", [".inp", ".exo"])
def test_node_sets_are_boundaries(tmp_path, kind, suffix):
    source = made(kind, 2, sector)
    source.point_sets["pin"] = source.cells[0].data[0, :1]
    mesh = read_mesh(saved(source, tmp_path / f"a{suffix}"))
    assert len(mesh.boundary("outer")) == {"tetra10": 8, "hexahedron": 4}.get(kind, 2)
    assert np.allclose(radii(mesh, "outer"), 2)
    with pytest.raises(InputError, match=r"node set pin.* is no boundary"):
        mesh.boundary("pin")


@pytest.mark.parametrize("shape", ["C3D8", "C3D6", "C3D4", "HEX8", "WEDGE6", "PYRAMID5", "TETRA4"])
def test_the_sides_of_a_solid_are_numbered_as_in_the_manuals(tmp_path, shape):
    cube = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
    corners = {"8": range(8), "6": (0, 1, 3, 4, 5, 7), "5": range(5), "4": (0, 1, 3, 4)}[shape[-1]]
    points = np.array([cube[k] for k in corners], float)
    # Each side by the coordinate that is constant on it, and that constant; a slanting one by None
    expected = {
        "C3D8": [(2, 0), (2, 1), (1, 0), (0, 1), (1, 1), (0, 0)],
        "C3D6": [(2, 0), (2, 1), (1, 0), None, (0, 0)],
        "C3D4": [(2, 0), (1, 0), None, (0, 0)],
        "HEX8": [(1, 0), (0, 1), (1, 1), (0, 0), (2, 0), (2, 1)],
        "WEDGE6": [(1, 0), None, (0, 0), (2, 0), (2, 1)],
        "PYRAMID5": [(1, 0), None, None, (0, 0), (2, 0)],
        "TETRA4": [(1, 0), None, (0, 0), (2, 0)],
    }[shape]
    numbers = range(1, len(expected) + 1)
    if shape.startswith("C3D"):
        lines = ["*NODE", *(f"{k + 1},{x},{y},{z}" for k, (x, y, z) in enumerate(points))]
        lines += [f"*ELEMENT,TYPE={shape}", ",".join(map(str, [1, *range(1, len(points) + 1)]))]
        (path := tmp_path / "a.inp").write_text(
            "\n".join(lines + [f"*SURFACE,NAME={k}\n1,S{k}" for k in numbers])
        )
    else:
        path = exodus(tmp_path, points, shape, [range(len(points))], {k: ([1], [k]) for k in numbers})
    mesh = read_mesh(path)
    for number, side in zip(numbers, expected, strict=True):
        corners = mesh.points[mesh.boundary(number).ravel()]
        assert next(((k, corners[0, k]) for k in range(3) if not np.ptp(corners[:, k])), None) == side


def exodus(folder, points, kind, cells, side_sets):
    """As Cubit writes it. The block is number 7 and is called rock."""
    with netCDF4.Dataset(folder / "a.g", "w", format="NETCDF3_64BIT_OFFSET") as file:

        def add(name, values, kind="i4"):
            axes = [file.createDimension(f"{name}_{k}", size).name for k, size in enumerate(np.shape(values))]
            file.createVariable(name, kind, axes)[:] = values

        file.createDimension("num_dim", points.shape[1])
        file.createDimension("num_nodes", len(points))
        for axis, values in zip("xyz", points.T, strict=False):
            add(f"coord{axis}", values, "f8")
        add("connect1", np.array(cells) + 1)
        file["connect1"].elem_type = kind
        add("eb_prop1", [7])
        add("eb_names", np.frombuffer(b"rock\0junk", "S1")[None], "S1")
        add("ss_prop1", list(side_sets))
        for place, (elements, sides) in enumerate(side_sets.values(), 1):
            add(f"elem_ss{place}", elements)
            add(f"side_ss{place}", sides)
    return folder / "a.g"


def test_exodus_has_its_own_order_of_nodes(tmp_path):
    source = made("hexahedron27", 1, sector)
    order = [*range(12), *range(16, 20), *range(12, 16), 26, 24, 25, 20, 21, 22, 23]
    mesh = read_mesh(
        exodus(tmp_path, source.points, "HEX27", source.cells[0].data[:, order], {40: ([1], [2])})
    )
    assert volume(mesh, mesh.region("rock")) == pytest.approx(
        volume(read_mesh(saved(source, tmp_path / "a.vtu")))
    )
    assert np.allclose(radii(mesh, 40), 2) and len(mesh.region(7)) == 1


@pytest.mark.parametrize(
    ("kind", "axes", "first"), [("TRI3", 2, 1), ("TRI3", 3, 1), ("TRI3", 3, 3), ("TRISHELL3", 3, 3)]
)
def test_the_edges_of_an_exodus_shell_come_after_its_faces(tmp_path, kind, axes, first):
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.0]])[:, :axes]
    mesh = read_mesh(exodus(tmp_path, points, kind, [[0, 1, 2]], {1: ([1], [first]), 2: ([1], [first + 2])}))
    assert [middles(mesh, 1), middles(mesh, 2)] == [[[0.5, 0]], [[0, 0.5]]]


def test_the_groups_of_med_are_unions_of_families(tmp_path):
    cells = [("triangle", [[0, 1, 2], [0, 2, 3]]), ("line", [[0, 1], [1, 2], [2, 3]])]
    source = meshio.Mesh(
        [[0, 0], [1, 0], [1, 1], [0, 1.0]], cells, cell_data={"cell_tags": [[-4, -5], [-6, -7, 0]]}
    )
    source.cell_tags = {-4: ["sand"], -5: ["clay"], -6: ["walls"], -7: ["walls", "outlet"]}
    source.write(tmp_path / "a.med")
    mesh = read_mesh(tmp_path / "a.med")
    assert [middles(mesh, name) for name in ("walls", "outlet", -6)] == [
        [[0.5, 0], [1, 0.5]],
        [[1, 0.5]],
        [[0.5, 0]],
    ]
    assert mesh.region_names() == ("clay", "sand")
    with h5py.File(tmp_path / "a.med", "r+") as file:  # a family need have no group, and a cell no family
        names = []
        file.visit(names.append)
        for name in [name for name in names if name.endswith(("/GRO", "TR3/FAM"))]:
            del file[name]
    assert middles(read_mesh(tmp_path / "a.med"), -7) == [[1, 0.5]]


MEDIT = """MeshVersionFormatted 1
Dimension
2
Geometry
"Triangles.gmsh"
# Far from the origin, as on a map
Vertices 3
5000000.1 0 0
5000001.3 0 0
5000000.1 1 0
RequiredEdges 1 1
 Edges
1
2 3 4
Triangles 1 1 2 3 7
End
"""


def test_medit_as_other_programs_write_it(tmp_path):
    (path := tmp_path / "a.mesh").write_text(MEDIT)
    mesh = read_mesh(path)
    assert volume(mesh, mesh.region(7)) == pytest.approx(0.6) and mesh.boundary(4).tolist() == [[1, 2]]
    for text, message in [(MEDIT.replace("End", "TrianglesP2 0"), "TrianglesP2"), ("MFEM mesh v1.0", "MFEM")]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_mesh(path)


def test_an_inp_file_may_be_in_the_format_of_avs(tmp_path):
    lines = [
        "# as deal.II has it",
        "3 2 0 0 0",
        "1 0 0 0",
        "2 2 0 0",
        "3 0 1 0",
        "1 7 tri 1 2 3",
        "2 4 line 2 3",
    ]
    (tmp_path / "a.inp").write_text("\n".join(lines))
    assert middles(read_mesh(tmp_path / "a.inp"), 4) == [[1, 0.5]]


def test_an_xdmf_series_gives_its_first_mesh(tmp_path):
    def step(size):
        return f"""<Grid><Topology TopologyType="Triangle">
            <DataItem Reference="XML">/Xdmf/Domain/DataItem[@Name="cells"]</DataItem></Topology>
            <Geometry GeometryType="XY">
            <DataItem Format="XML" Dimensions="3 2">0 0 {size} 0 0 {size}</DataItem></Geometry></Grid>"""

    (tmp_path / "a.xdmf").write_text(
        '<Xdmf><Domain><DataItem Name="cells" Format="XML" NumberType="Int" Dimensions="1 3">0 1 2</DataItem>'
        f'<Grid GridType="Collection" CollectionType="Temporal">{step(2)}{step(3)}</Grid></Domain></Xdmf>'
    )
    assert volume(read_mesh(tmp_path / "a.xdmf")) == pytest.approx(2)


@pytest.mark.parametrize("form", ["by cell", "as met", "by vertices"])
def test_the_tags_beside_a_fenics_mesh(tmp_path, form):
    source = made("triangle", 3, lambda s: s)
    points, cells = source.points[:, :2], np.sort(source.cells[0].data)
    regions = 1 + (points[cells].mean(axis=1)[:, 0] > 1 / 3)
    meshio.write_points_cells(
        tmp_path / "a.xml", points, [("triangle", cells)], cell_data={"zones": [regions]}
    )
    sides = [(k, i, tuple(np.delete(cell, i))) for k, cell in enumerate(cells) for i in range(3)]
    facets = list(dict.fromkeys(facet for *_, facet in sides))

    def tag(facet):
        return 5 if (points[list(facet), 0] == 1).all() else 2**64 - 1

    if form == "by cell":
        rows = [f'<value cell_index="{k}" local_entity="{i}" value="{tag(facet)}"/>' for k, i, facet in sides]
        text = '<mesh_function><mesh_value_collection type="uint" dim="1">'
        text += f"{''.join(rows)}</mesh_value_collection>"
    else:
        ordered = sorted(facets) if form == "by vertices" else facets
        rows = [f'<entity index="{k}" value="{tag(facet)}"/>' for k, facet in enumerate(ordered)]
        text = f'<mesh_function type="uint" dim="1">{"".join(rows)}'
    tags = tmp_path / "a_facet_region.xml.gz"
    tags.write_bytes(gzip.compress(f"<dolfin>{text}</mesh_function></dolfin>".encode()))
    for mesh in (
        read_mesh(tmp_path / "a.xml"),
        read_mesh(tmp_path / "a.xml", facets=tags.rename(tmp_path / "b.xml.gz")),
    ):
        assert [middle[0] for middle in middles(mesh, 5)] == [1, 1, 1]
        assert volume(mesh, mesh.region(1)) == pytest.approx(1 / 3)


def test_nothing_is_left_out_of_a_vtk_file_unnoticed(tmp_path):
    source = made("quad", 1)
    path = tmp_path / "a.vtu"
    meshio.write_points_cells(path, source.points, [*source.cells, ("triangle", [[0, 1, 2]])], binary=False)
    text = path.read_text()
    piece = text[text.index("<Piece") : text.index("</UnstructuredGrid>")]
    for old, new, message in [(piece, 2 * piece, "in 2 pieces"), ("9\n5\n", "9\n6\n", "VTK type 6")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(InputError, match=message):
            read_mesh(path)


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".inp", ".med", ".exo", ".mesh", ".xml", ".step"])
def test_a_file_of_another_kind_gets_one_message(tmp_path, suffix, capfd):
    (tmp_path / f"a{suffix}").write_text("hello\n")
    with pytest.raises(InputError, match=rf"cannot use mesh .*a\{suffix}"):
        read_mesh(tmp_path / f"a{suffix}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".dat", ".mdpa", ".su2", ".vtk"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    whole = saved(made("tetra", 2), path := tmp_path / f"a{suffix}").read_bytes()
    assert volume(read_mesh(path)) == pytest.approx(1, abs=0.05)
    for share in (0.3, 0.6, 0.9):
        path.write_bytes(whole[: whole.rindex(b"\n", 0, int(share * len(whole))) + 1])
        with pytest.raises(InputError, match="cannot use mesh"):
            read_mesh(path)


def test_the_names_of_su2_markers_and_flac3d_groups(tmp_path):
    lines = ["NDIME= 2", "NELEM= 1", "5 0 1 2 0", "NPOIN= 3", "0 0 0", "1 0 1", "0 1 2", "NMARK= 2"]
    lines += ["MARKER_TAG= 4", "MARKER_ELEMS= 1", "3 0 1", "MARKER_TAG= far", "MARKER_ELEMS= 1", "3 1 2"]
    (tmp_path / "a.su2").write_text("\n".join(lines))
    assert [middles(read_mesh(tmp_path / "a.su2"), name) for name in (4, "far")] == [[[0.5, 0]], [[0.5, 0.5]]]
    lines = [
        "G 1 0 0 0",
        "G 2 1 0 0",
        "G 3 0 1 0",
        "G 4 0 0 1",
        "G 5 0 0 -2",
        "Z T4 7 1 2 3 4",
        "Z T4 8 1 3 2 5",
    ]
    lines += ["F T3 1 1 2 4", 'ZGROUP "deep" SLOT 1', "8", 'FGROUP "wall" SLOT 1', "1"]
    (tmp_path / "a.f3grid").write_text("\n".join(lines) + "\n")
    mesh = read_mesh(tmp_path / "a.f3grid")
    assert (volume(mesh, mesh.region("deep")), mesh.boundary("wall").tolist()) == (
        pytest.approx(1 / 3),
        [[0, 1, 3]],
    )


def test_xdmf_with_points_lines_and_curved_cells_in_one_list(tmp_path):
    source = made("quad8", 2, sector)
    quads = source.cells[0].data
    cells = [("vertex", [[5]]), ("line3", quads[:1, [0, 1, 4]]), ("quad8", quads), ("line", quads[:1, 1:3])]
    meshio.write_points_cells(
        tmp_path / "a.xdmf", source.points, cells, cell_data={"t": [[1], [2], [3] * 4, [4]]}
    )
    mesh = read_mesh(tmp_path / "a.xdmf")
    assert volume(mesh, mesh.region(3)) == volume(read_mesh(saved(source, tmp_path / "a.vtu")))
    for number, ends in ((2, quads[0, :2]), (4, quads[0, 1:3])):
        assert np.allclose(middles(mesh, number), source.points[ends, :2].mean(axis=0))


@pytest.mark.parametrize("kind", ["quad", "triangle6", "hexahedron27"])
def test_what_dolfinx_writes_for_paraview(tmp_path, kind):
    source = saved(made(kind, 2, sector), tmp_path / "a.vtu")
    with dolfinx.io.VTKFile(MPI.COMM_SELF, tmp_path / "b.pvd", "w") as file:
        file.write_mesh(open_domain(str(source)).build(MPI.COMM_SELF))
    assert volume(read_mesh(next(tmp_path.glob("b*.vtu")))) == pytest.approx(volume(read_mesh(source)))
