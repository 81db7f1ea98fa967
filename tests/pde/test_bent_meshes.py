"""Problems on distorted and curved meshes, against exact solutions and plain DOLFINx."""

import basix.ufl
import dolfinx
import meshio
import numpy as np
import pytest
import ufl
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI

import pdebench as pb
from tests.mesh.made_meshes import made, saved, sector

ZEROS = np.zeros((1, 2))


def radial(r):
    """-Δu = 1, with u = 0 at r = 1 and no flux at r = 2."""
    return (1 - r**2) / 4 + 2 * np.log(r)


@pytest.mark.parametrize(
    ("kind", "degree", "divisions", "order"),
    [
        ("quad", 1, 8, 2),
        ("quad8", 2, 4, 4),
        ("triangle6", 1, 8, 2),
        ("tetra10", 2, 3, 3),
        ("hexahedron20", 1, 3, 2),
    ],
)
def test_convergence_on_a_ring(tmp_path, kind, degree, divisions, order):
    errors = []
    for count in (divisions, 2 * divisions):
        path = saved(made(kind, count, sector), tmp_path / "a.exo")
        model = pb.Diffusion(path, terms=2, degree=degree, dirichlet="inner", output=["outer", "flux:inner"])
        errors.append(np.abs(model.values(ZEROS)[0] / [radial(2), 3 * np.pi / 4] - 1))
    assert (np.log2(errors[0] / errors[1]) > order - 0.3).all() and errors[1].max() < 2e-2


def test_distorted_quadrilaterals_hold_a_linear_solution(tmp_path):
    path = saved(made("quad", 5), tmp_path / "a.vtu")
    outputs = ["point:0.37,0.61", "flux:left", "top"]
    model = pb.Diffusion(path, terms=2, source=0, dirichlet="left=0,right=1", output=outputs)
    assert model.values(ZEROS)[0] == pytest.approx([0.37, 1, 0.5], rel=1e-12)
    fields = model.fields(ZEROS[0])
    assert fields.u == pytest.approx(fields.points[:, 0], abs=1e-12)


def test_a_well_and_a_probe_can_change_places(tmp_path):
    path, places = saved(made("quad8", 4, sector), tmp_path / "a.exo"), [(1.2, 0.3), (0.4, 1.7)]
    one, other = (
        pb.Diffusion(
            path, terms=2, degree=2, source=0, dirichlet="inner", wells=[(*well, 1)], output={"f": probe}
        )
        for well, probe in (places, places[::-1])
    )
    assert one.values(ZEROS + 1) == pytest.approx(other.values(ZEROS + 1), rel=1e-10)
    assert one.fields(ZEROS[0]).points.shape == (25, 2)


def test_regions_and_the_verdict_on_quadrilaterals(tmp_path):
    def model(divisions):
        source = made("quad", divisions, lambda s: s + 0.1 * np.sin(np.pi * s) * s[:, :1] * [0, 1, 0])
        tags = 1 + (source.points[source.cells[0].data, 0].mean(axis=1) > 0.5)
        meshio.write_points_cells(tmp_path / "a.vtu", source.points, source.cells, cell_data={"tags": [tags]})
        return pb.Diffusion(tmp_path / "a.vtu", terms=2, mean={"1": 0, "2": 1})

    coarse, fine = (pb.sample(model(divisions), samples=16, method="mc") for divisions in (2, 32))
    assert ["too coarse" in " ".join(run.warnings) for run in (coarse, fine)] == [True, False]
    (shown,) = model(4)._field_maps()
    assert np.array_equal(shown.offset, shown.points[shown.cells, 0].mean(axis=1) > 0.5)


def test_a_curved_dolfinx_mesh_gives_what_dolfinx_does():
    source = made("quad9", 3, sector)
    cells = source.cells[0].data[:, dolfinx.cpp.io.perm_vtk(dolfinx.mesh.CellType.quadrilateral, 9)]
    element = ufl.Mesh(basix.ufl.element("P", "quadrilateral", 2, shape=(2,)))
    mesh = dolfinx.mesh.create_mesh(MPI.COMM_SELF, cells, element, source.points[:, :2])
    inner = dolfinx.mesh.locate_entities_boundary(mesh, 1, lambda s: np.isclose(np.hypot(s[0], s[1]), 1))

    def residual(u, v, k, x, dx):
        return (k * (1 + x[0]) * ufl.dot(ufl.grad(u), ufl.grad(v)) + u.dx(1) * v - v) * dx(degree=5)

    space, dx = dolfinx.fem.functionspace(mesh, ("P", 2)), ufl.dx(mesh)
    form = residual(ufl.TrialFunction(space), ufl.TestFunction(space), 1.5, ufl.SpatialCoordinate(mesh), dx)
    fixed = dolfinx.fem.dirichletbc(0.0, dolfinx.fem.locate_dofs_topological(space, 1, inner), space)
    options = {"petsc_options_prefix": "ring", "petsc_options": {"ksp_type": "preonly", "pc_type": "lu"}}
    u = LinearProblem(*ufl.system(form), bcs=[fixed], **options).solve()
    model = pb.PDE(
        lambda u, v, w: residual(u, v, w.k, w.x, w.dx),
        (mesh, dolfinx.mesh.meshtags(mesh, 1, inner, 4), {"inner": (1, 4)}),
        ("P", 2),
        {"k": [1, 2]},
        {"inner": 0},
        lambda u, w: u * w.dx,
    )
    assert model.values([[0.0]])[0] == pytest.approx(
        dolfinx.fem.assemble_scalar(dolfinx.fem.form(u * dx)), rel=1e-10
    )


def test_an_untagged_box_is_the_built_in_problem(tmp_path):
    mesh = dolfinx.mesh.create_unit_square(MPI.COMM_SELF, 4, 4)
    given, x = pb.Diffusion(mesh, terms=2), ZEROS + 1
    assert given.values(x) == pytest.approx(pb.Diffusion(4, terms=2).values(x), rel=1e-12)
    pb.sample(given.with_field(mean=0), samples=16, method="mc", out=tmp_path / "a.h5")
    assert pb.load(tmp_path / "a.h5").config.model["mesh"] == given.identity()["mesh"]
    left = dolfinx.mesh.locate_entities_boundary(mesh, 1, lambda s: s[0] == 0)
    tagged = pb.Diffusion(
        mesh, terms=2, facets=dolfinx.mesh.meshtags(mesh, 1, left, -3), dirichlet=-3, output="right"
    )
    assert tagged.values(ZEROS)[0] == pytest.approx(0.5)
    with pytest.raises(pb.InputError, match="only by its own MeshTags"):
        pb.Diffusion((mesh, 3))


def test_an_untagged_mesh_that_is_no_box_is_fixed_all_round(tmp_path):
    path = saved(made("quad", 4, sector), tmp_path / "a.vtu")
    details = pb.Diffusion(path, terms=2).details()
    assert (details["dirichlet"], details["output"]) == (["all=0.0"], "domain")
    with pytest.raises(pb.InputError, match="no group 'top', and none of its facets lies in that side"):
        pb.Diffusion(path, terms=2, dirichlet="left,top")


def test_a_group_comes_before_a_side_with_its_name(tmp_path):
    source = made("quad", 4)
    source.point_sets = {"Left": source.point_sets["outer"]}
    path = saved(source, tmp_path / "a.inp")
    model = pb.Diffusion(path, terms=2, degree=2, dirichlet="left", output="point:0.25,0.5")
    assert model.values(ZEROS)[0] == pytest.approx((1 - 0.25**2) / 2)
