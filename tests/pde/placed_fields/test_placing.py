"""Fields on meshes, against their modes and the places of DOLFINx's dofs."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import basix
import meshio
import numpy as np
import pytest
from mpi4py import MPI

import pdebench as pb
from pdebench.linalg.lanes import LANES
from pdebench.mesh.domains import open_domain
from pdebench.pde.placed_fields.placing import place_field

L_SHAPE = str(Path(__file__).parents[3] / "meshes/l-shape.msh")


def placed_on(mesh, field, degree=1):
    domain = open_domain(mesh)
    return place_field("k", field, domain, domain.build(MPI.COMM_SELF), degree)


def filled(placed, x):
    out = np.full((len(placed.function.x.array), len(x)), np.nan)
    placed.fill(np.asarray(x, float), out)
    return out


def dof_points(placed):
    return placed.function.function_space.tabulate_dof_coordinates()[:, : placed.domain.dimension]


def strip(folder, groups, names):
    """A row of triangles, each listed once for each of its groups."""
    points = [[k / 2, k % 2, 0] for k in range(len(groups) + 2)]
    cells, tags = zip(*(([k, k + 1, k + 2], tag) for k, own in enumerate(groups) for tag in own), strict=True)
    data = {"gmsh:physical": [tags], "gmsh:geometrical": [tags]}
    named = {name: np.array([k + 1, 2]) for k, name in enumerate(names)}
    mesh = meshio.Mesh(points, [("triangle", cells)], cell_data=data, field_data=named)
    mesh.write(folder / "strip.msh", "gmsh22")
    return str(folder / "strip.msh")


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("mesh", [37, "quad:21", "cube:5", "hex:6", L_SHAPE])
def test_a_random_field_is_the_sum_of_its_modes(mesh, degree):
    placed = placed_on(mesh, pb.RandomField(0.3, 2, 17, mean=-1), degree)
    modes, random = placed.field.modes(dof_points(placed)), np.random.default_rng(degree)
    x, sensitivity = random.normal(size=(LANES, 17)), random.normal(size=(len(modes), LANES))
    values, gradients = filled(placed, x), placed.pull(sensitivity)
    np.testing.assert_allclose(values, modes @ x.T - 1, rtol=0, atol=1e-12)
    np.testing.assert_allclose(gradients, sensitivity.T @ modes, rtol=0, atol=1e-10)
    placed.pull(np.full_like(sensitivity, np.nan))
    filled(placed, np.full_like(x, np.nan))
    assert np.array_equal(placed.pull(sensitivity[:, 2:3].copy()), gradients[2:3])
    assert np.array_equal(filled(placed, x[2:3]), values[:, 2:3])


@pytest.mark.parametrize(
    ("mesh", "degree", "rule"), [(2, 2, 4), ("cube:2", 2, 2), ("quad:2", 2, 4), ("hex:2", 3, 6)]
)
def test_the_nodes_are_the_points_of_the_least_rule(mesh, degree, rule):
    placed = placed_on(mesh, pb.RandomField(terms=3), degree)
    element = placed.function.function_space.element.basix_element
    table = element.tabulate(0, basix.make_quadrature(element.cell_type, rule)[0])[0, :, :, 0]
    assert placed.least_quadrature == rule
    assert table[:, table.argmax(axis=1)] == pytest.approx(np.eye(element.dim), abs=1e-12)


def test_a_random_field_is_that_of_diffusion():
    settings = {"length": "0.5x0.2", "variance": "1/4", "terms": "80%", "kernel": "matern", "mean": 1}
    placed, model = placed_on(6, pb.RandomField(**settings)), pb.Diffusion(6, **settings)
    x = np.random.default_rng(0).normal(size=len(model.inputs))
    assert [item.name for item in placed.inputs] == [f"k_{k + 1}" for k in range(len(x))]
    assert filled(placed, [x])[:, 0] == pytest.approx(model.fields(x).log_a, abs=1e-12)
    assert np.array_equal(placed.picture(x).first_mode, model.picture(x).first_mode)
    assert not placed.doubts()
    assert "of the variance of k, since" in placed_on(6, pb.RandomField(1e-4)).doubts()[0]


def test_threads_do_not_disturb_each_other():
    placed = placed_on(64, pb.RandomField())
    batches = np.random.default_rng(0).normal(size=(40, LANES, 100))

    def there_and_back(x):
        return placed.pull(filled(placed, x))

    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(there_and_back, batches)), list(map(there_and_back, batches)))


@pytest.mark.parametrize(
    ("mesh", "blocks"), [(8, (4, 2)), ("quad:6", 3), ("cube:4", (1, 2, 4)), ("hex:2", 2)]
)
def test_blocks_count_with_the_first_axis_fastest(mesh, blocks):
    placed = placed_on(mesh, pb.BlockField("1:2", blocks))
    counts = np.broadcast_to(blocks, placed.domain.dimension)
    block = (dof_points(placed) * counts).astype(int) @ np.cumprod([1, *counts[:-1]])
    x = np.random.default_rng(0).random((LANES, counts.prod()))
    assert placed.inputs[-1] == pb.Input(f"k_{counts.prod()}", "uniform", 1, 2)
    assert np.array_equal(values := filled(placed, x), x.T[block])
    assert placed.pull(values) == pytest.approx(x * np.bincount(block))


def test_a_centroid_between_two_blocks_goes_to_the_later():
    for divisions in range(3, 30, 2):
        placed = placed_on(f"quad:{divisions}", pb.BlockField([1, 2], (2, 1)))
        assert filled(placed, [[1, 0]]).sum() == divisions * (divisions // 2)


def test_regions_have_their_own_inputs_or_fixed_values(tmp_path):
    mesh = strip(tmp_path, [[2], [1], [3], [1]], ["upper", "lower"])
    same = placed_on(mesh, pb.RegionField({"mean": 5, "std": "1/2"}))
    assert same.inputs == [pb.Input(f"k_{name}", "normal", 5, 0.5) for name in ("upper", "lower", 3)]
    along = np.argsort(dof_points(same)[:, 0])
    assert filled(same, [[10, 20, 30]])[along, 0].tolist() == [20, 10, 30, 10]
    own = placed_on(mesh, pb.RegionField({3: pb.Input("a", "lognormal", 0, 1), "lower": 7, "upper": [1, 2]}))
    assert own.inputs == [pb.Input("k_3", "lognormal", 0, 1), pb.Input("k_upper", "uniform", 1, 2)]
    assert (values := filled(own, [[10, 20]]))[along, 0].tolist() == [7, 20, 10, 20]
    assert own.pull(values).tolist() == [[10, 40]]
    assert own.picture(np.array([1.0, 2.0])).first_mode.tolist() == [0, 2, 1, 2]
    known = placed_on(mesh, pb.RegionField({1: 1, 2: 2, 3: 3}))
    assert filled(known, [[]])[along, 0].tolist() == [2, 1, 3, 1]
    assert len({str(placed.identity()) for placed in (same, own, known)}) == 3


@pytest.mark.parametrize(
    ("groups", "field", "message"),
    [
        ([[1], [2], [0]], pb.RegionField([1, 2], [1, 2]), "the cell at .* is in no region .* add 0"),
        ([[1], [2], [2]], pb.RegionField([1, 2], ["upper"]), "2 cells, .* in no region .* add lower"),
        ([[1], [1, 2]], pb.RegionField([1, 2]), "in two regions, upper and lower"),
        ([[1], [2]], pb.RegionField({"uper": "1:2"}), r"'uper'; it has upper \(1\), lower \(2\)"),
        ([[1], [2]], pb.RegionField({"lower": 1, "upper": 2}), "also describe one input"),
        ([[0], [0]], pb.RegionField([1, 2]), "has no regions"),
        ([[1], [2]], pb.BlockField([1, 2], (3, 1)), "1 of the 3 × 1 blocks hold no cell"),
        ([[1], [2]], pb.BlockField([1, 2], (1, 1, 1)), "3 values, but the mesh has 2 axes"),
        ([[1], [2]], pb.BlockField([1, 2], 101), "limit of 10,000"),
        ([[1], [2]], pb.RandomField((1, 1, 1)), "3 values, but the mesh has 2 axes"),
    ],
)
def test_a_field_that_does_not_suit_the_mesh(tmp_path, groups, field, message):
    with pytest.raises(pb.InputError, match=f"^input 'k': .*{message}"):
        placed_on(strip(tmp_path, groups, ["upper", "lower"]), field)


def test_a_cell_in_no_group(tmp_path):
    source = meshio.read(strip(tmp_path, [[1], [1]], []))
    meshio.Mesh(source.points, source.cells, cell_sets={"clay": [np.array([0])]}).write(tmp_path / "a.inp")
    with pytest.raises(pb.InputError, match=r"the cell at .* is in no region .* physical group"):
        placed_on(str(tmp_path / "a.inp"), pb.RegionField([1, 2]))


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (pb.RegionField, ([2, 1],), "lower bound"),
        (pb.RegionField, ({"clay": [1], "sand": 2},), "'clay': should be"),
        (pb.RegionField, ({"clay": np.inf},), "finite"),
        (pb.RegionField, ([1, 2], [1, "1"]), "listed 2 times"),
        (pb.RegionField, ({"clay": "1:2"}, ["sand"]), "leave regions out"),
        *((pb.BlockField, ([1, 2], blocks), "blocks should be") for blocks in (0, 2.5, True, (2, -1), ())),
    ],
)
def test_a_wrong_description(kind, arguments, message):
    with pytest.raises(pb.InputError, match=message):
        kind(*arguments)
