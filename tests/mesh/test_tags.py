"""Groups that are the numbers in cell arrays, in the mesh's file or in that of its facets."""

import meshio
import numpy as np
import pytest

import pdebench as pb

POINTS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
BLOCKS = [("triangle", np.array([[0, 1, 2], [0, 2, 3]])), ("line", np.array([[0, 3], [1, 2]]))]
#: With u = 0 on the left alone, u = s - s²/2.
FIXED_LEFT, FIXED_RIGHT = 0.21875, 0.46875
#: What the first release recorded for a square with a group 1 on its left
RELEASED_DIGEST = "c4a4b2d81f176552298214fafb2e9070960baf93c33b12abf42fb9608a6def40"


def write(folder, suffix=".xdmf", **arrays):
    data = {name: [np.array(values[:2]), np.array(values[2:])] for name, values in arrays.items()}
    meshio.write_points_cells(folder / f"a{suffix}", POINTS, BLOCKS, cell_data=data)
    return folder / f"a{suffix}"


def solve(mesh, output="point:0.25,0.5", dirichlet=1, facets=None):
    return pb.Diffusion(mesh, terms=1, degree=2, facets=facets, dirichlet=dirichlet, output=output).values(
        [[0.0]]
    )[0]


def test_arrays_that_disagree_must_be_named(tmp_path):
    path = write(tmp_path, ids=[0, 0, 2, 1], markers=[0, 0, 1, 2])
    with pytest.raises(pb.InputError, match=r"ids, markers\. Which.*a\.xdmf:markers"):
        solve(path)
    assert [solve(f"{path}:markers"), solve(f"{path}:ids")] == pytest.approx([FIXED_LEFT, FIXED_RIGHT])
    with pytest.raises(pb.InputError, match="called 'marker'; it has ids, markers"):
        solve(f"{path}:marker")


def test_nothing_is_asked_where_the_choice_does_not_matter(tmp_path):
    path = write(tmp_path, cells=[1, 2, 0, 0], ranks=[1, 1, 0, 0], facets=[0, 0, 1, 2], copy=[0, 0, 1, 2])
    assert solve(path) == pytest.approx(FIXED_LEFT)
    with pytest.raises(pb.InputError, match="cells, ranks"):
        solve(path, "domain:1")
    assert solve(f"{path}:ranks", "domain:1") == pytest.approx(1 / 3)


@pytest.mark.parametrize("outlet", [1, 2])
def test_grids_of_tags_are_joined_unless_they_share_a_number(tmp_path, outlet):
    from dolfinx import io
    from dolfinx import mesh as meshes
    from mpi4py import MPI

    domain, path = meshes.create_unit_square(MPI.COMM_SELF, 2, 2), tmp_path / "a.xdmf"
    domain.topology.create_connectivity(1, 2)
    with io.XDMFFile(MPI.COMM_SELF, path, "w") as file:
        file.write_mesh(domain)
        for name, side, number in (("inlet", 0, 1), ("outlet", 1, outlet)):
            facets = meshes.locate_entities(domain, 1, lambda s, side=side: s[0] == side)
            tags = meshes.meshtags(domain, 1, facets, np.full(len(facets), number, dtype=np.int32))
            tags.name = name
            file.write_meshtags(tags, domain.geometry)
    if outlet == 2:
        assert solve(path, "2") == pytest.approx(1 / 2)
    else:
        with pytest.raises(pb.InputError, match="inlet, outlet"):
            solve(path)
    assert solve(f"{path}:inlet") == pytest.approx(FIXED_LEFT)


@pytest.mark.parametrize("suffix", [".xdmf", ".vtu", ".mesh", ".msh"])
@pytest.mark.parametrize("tag", [-7, 0])
def test_negative_and_zero_tags(tmp_path, suffix, tag):
    data = {"gmsh:physical" if suffix == ".msh" else "tags": [np.array([3, 3]), np.array([tag, 1])]}
    form = {"file_format": "gmsh22"} if suffix == ".msh" else {}
    meshio.write_points_cells(tmp_path / f"a{suffix}", POINTS, BLOCKS, cell_data=data, **form)
    assert solve(tmp_path / f"a{suffix}", dirichlet=tag) == pytest.approx(FIXED_LEFT)


def test_negative_tags_that_disagree_must_be_named(tmp_path):
    path = write(tmp_path, ".vtu", ids=[0, 0, -2, -1], markers=[0, 0, -1, -2])
    with pytest.raises(pb.InputError, match=r"ids, markers\. Which.*a\.vtu:markers"):
        solve(path, dirichlet=-1)
    assert solve(f"{path}:ids", dirichlet=-1) == pytest.approx(FIXED_RIGHT)
    assert solve(path, dirichlet="left") == pytest.approx(FIXED_LEFT)


def test_tags_below_one_count_in_the_digest_only_where_they_are_used(tmp_path):
    """Stored runs have digests without them."""

    def digest(tags, dirichlet):
        blocks = [BLOCKS[0], ("line", [[0, 3], [1, 2], [0, 1]])]
        meshio.write_points_cells(tmp_path / "a.xdmf", POINTS, blocks, cell_data={"tags": [[0, 0], tags]})
        model = pb.Diffusion(tmp_path / "a.xdmf", terms=1, degree=2, dirichlet=dirichlet, output="domain")
        return model.identity()["mesh_digest"]

    assert digest([1, 0, -1], 1) == digest([1, -1, 0], 1) == RELEASED_DIGEST
    assert digest([1, 0, -1], 0) != digest([1, -1, 0], 0)


def test_the_file_of_the_facets_can_be_named(tmp_path):
    """Its points are others, in single precision, and its groups take the place of the mesh's own."""
    mesh, facets = write(tmp_path, own=[0, 0, 2, 1]), tmp_path / "walls.vtu"
    data = {"ids": [[2]], "markers": [[1]]}
    meshio.write_points_cells(
        facets, np.float32([[1e-9, 1, 0], [0, 0, 0]]), [("line", [[0, 1]])], cell_data=data
    )
    assert (
        solve(mesh, facets=f"{facets}:markers")
        == solve(f"{mesh}+{facets}:markers")
        == pytest.approx(FIXED_LEFT)
    )
    for changes, message in [
        ({"facets": facets}, "ids, markers"),
        ({"facets": tmp_path / "no.vtu"}, "facets file .*no.vtu does not exist"),
        ({"facets": 3}, "facets should be a mesh file"),
        ({"mesh": 8, "facets": facets}, "facets goes with one mesh file"),
    ]:
        with pytest.raises(pb.InputError, match=message):
            solve(**{"mesh": mesh} | changes)
