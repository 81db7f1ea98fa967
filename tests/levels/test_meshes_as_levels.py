"""Multilevel runs of PDEs, and the mesh auto, against quadrature."""

import json
from dataclasses import replace
from functools import partial

import meshio
import numpy as np
import pytest
import ufl

import pdebench as pb
from benchmarks.jobs import Job
from benchmarks.level_truths import TERMS, by_quadrature, extrapolated, l_shape
from pdebench.driver.level_gain import multilevel_gain
from pdebench.report.run_text import describe_run

on_l_shape = partial(pb.Diffusion, terms=TERMS, dirichlet="all", output="domain")


def assert_near(run, truth):
    """Within twice the intervals' reach, which no seed should miss."""
    values, moments = run.space.eigenvalues[:2], run.moments
    assert (np.abs(values - truth.eigenvalues[:2]) < 2 * run.space.reaches(2) * values).all()
    assert abs(moments.mean - truth.mean) < 4 * moments.mean_error
    assert abs(moments.std - truth.std) < 4 * moments.std_error


@pytest.fixture(scope="module")
def l_shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("l-shapes")
    return {size: l_shape(folder, size) for size in (6, 10, 22, 34, 70)}


def test_a_built_in_mesh_coarsens_itself_alike_on_any_threads():
    model = pb.Diffusion(mesh=65, terms=TERMS, threads=1)
    options = {"method": "multilevel", "tolerance": "0.3%", "eigenvalues": 2}
    run = pb.sample(model, **options)
    assert run.reliable and run.levels[-1].name == "mesh 65" and 8 * len(run) <= run.sample_count
    assert_near(run, by_quadrature(model))
    again = pb.sample(pb.Diffusion(mesh=65, terms=TERMS, threads=2), **options)
    assert np.array_equal(again.space.intervals, run.space.intervals)
    assert all(f"{level.count:,}" in describe_run(run) for level in run.levels)


def test_where_levels_do_not_pay_there_is_one():
    model = pb.Diffusion(mesh=12, terms=TERMS)
    run = pb.sample(model, method="multilevel")
    assert len(run.levels) == 1 and np.array_equal(run.space.intervals, pb.sample(model).space.intervals)


def test_each_of_several_outputs_and_their_joint_c():
    outputs = {"mean": "domain", "probe": (0.3, 0.7)}
    model = pb.Diffusion(mesh=64, terms=TERMS, output=outputs)
    run = pb.sample(model, method="multilevel", tolerance="1%", eigenvalues=2)
    assert run.reliable and len(run.levels) > 1
    truths = [
        by_quadrature(pb.Diffusion(mesh=64, terms=TERMS, output={name: at})) for name, at in outputs.items()
    ]
    for name, truth in zip(outputs, truths, strict=True):
        assert_near(run.output(name), truth)
    joint = np.linalg.eigvalsh(sum(truth.covariance / truth.std**2 for truth in truths))[::-1]
    assert run.space.eigenvalues[:2] == pytest.approx(joint[:2], rel=0.02)


def test_a_nonlinear_pde():
    def residual(u, v, w):
        return (ufl.exp(w.log_k) * (1 + u**2) * ufl.dot(ufl.grad(u), ufl.grad(v)) - v) * w.dx

    inputs = {"log_k": pb.RandomField(variance=0.25, terms=TERMS)}
    model = pb.PDE(residual, 32, inputs=inputs, dirichlet={"left": 0}, outputs=lambda u, w: u * w.dx)
    run = pb.sample(model, method="multilevel", tolerance="1%", eigenvalues=2)
    assert run.reliable and len(run.levels) > 1
    assert_near(run, by_quadrature(model))


def test_listed_files_share_the_finest_ones_field(l_shapes, tmp_path):
    mesh = meshio.read(l_shapes[22])
    mesh.points[:, 0] *= 0.999  # its own modes would come in another order
    mesh.write(narrow := tmp_path / "narrow.xdmf")
    model = on_l_shape(l_shapes[70])
    run = pb.sample(model, levels=[narrow], tolerance="0.5%", eigenvalues=2)
    coarse, fine = (level.samples for level in run.levels)
    assert coarse.gradients[:64] == pytest.approx(fine.gradients[:64], rel=0.1, abs=0.02 * fine.f.max())
    assert np.corrcoef(coarse.gradients[:64, 1], fine.gradients[:64, 1])[0, 1] > 0.999
    assert_near(run, by_quadrature(model))


def test_meshes_of_another_domain_or_no_coarser_are_refused(l_shapes, tmp_path):
    mesh = meshio.read(l_shapes[6])
    mesh.points *= 2
    mesh.write(large := tmp_path / "large.xdmf")
    model = on_l_shape(l_shapes[10])
    for levels, cause in {
        large: "not of the same domain",
        l_shapes[22]: "must be coarser",
        "auto": "single",
    }.items():
        with pytest.raises(pb.InputError, match=cause):
            pb.sample(model, levels=levels)


def test_a_plain_run_says_when_levels_would_be_much_faster():
    model = pb.Diffusion(mesh=128, terms=TERMS)
    run = pb.sample(model, 64)
    assert run.config.multilevel_gain is None
    gain = multilevel_gain(model, replace(run, config=replace(run.config, all_samples=10**5)))
    advised = replace(run, config=replace(run.config, multilevel_gain=gain))
    assert gain > 5 and "method='multilevel'" in describe_run(advised)


def test_auto_answers_for_the_continuous_problem_at_a_point():
    problem = partial(pb.Diffusion, terms=TERMS, output="point:0.3,0.7")
    run = pb.sample(problem("auto"), tolerance="1%", eigenvalues=2)
    budget = run.budget
    assert run.reliable and budget.names == ("λ₁", "λ₂") and (budget.sampling + budget.mesh <= 0.01).all()
    assert run.space.reaches(2) == pytest.approx(budget.sampling + budget.mesh, rel=0.02)
    assert_near(run, by_quadrature(problem(40, degree=2)))
    last = problem(run.config.details["mesh"])
    assert len(run.picture.cells) == len(last.picture(run.space.eigenvectors[:, 0]).cells)


def test_auto_refines_a_problem_of_the_catalogue():
    run = pb.sample(pb.problem("long", mesh="auto").model, tolerance="5%", eigenvalues=1)
    low, high = run.space.intervals[0]
    assert run.budget and low < pb.problem("long").reference["eigenvalues"].value[0] < high
    with pytest.raises(pb.InputError, match="version of its own mesh"):
        pb.problem("long", mesh="cube:auto")


def test_auto_measures_the_slow_rate_of_a_corner(l_shapes, tmp_path):
    run = pb.sample(on_l_shape(f"auto:{','.join(l_shapes.values())}"), tolerance="3%", eigenvalues=2)
    assert run.reliable and 4 / 3 < run.budget.rate[0] < 1.9
    truths = (by_quadrature(on_l_shape(l_shape(tmp_path, size), degree=2)) for size in (16, 32))
    assert_near(run, extrapolated(*truths, 4 / 3))


def test_auto_says_when_the_listed_meshes_are_not_enough(l_shapes):
    run = pb.sample(
        on_l_shape(f"auto:{','.join(list(l_shapes.values())[:3])}"), tolerance="1%", eigenvalues=1
    )
    assert "the mesh may put an error" in run.warnings[0] and "finest that is listed" in run.warnings[0]


def test_the_effect_of_more_terms_is_what_a_run_with_them_finds():
    problem = partial(pb.Diffusion, length=0.2, variance=0.5)
    run = pb.sample(problem("auto", terms=2), tolerance="5%", eigenvalues=1)
    few, many = (pb.sample(problem(32, terms=terms), 4096).space for terms in (2, 8))
    along = few.eigenvectors[:, 0] @ many.covariance[:2, :2] @ few.eigenvectors[:, 0]
    budget = run.budget
    assert budget.more_inputs == 8
    assert abs(budget.truncation[0] - (along / few.eigenvalues[0] - 1)) < 4 * budget.truncation_error[0]


@pytest.mark.parametrize(
    "call",
    [
        pb.taylor_test,
        pb.check,
        partial(pb.probability, above=1),
        partial(pb.serve, port=0, client=str),
        lambda m: m([0.0] * 3),
    ],
)
def test_only_a_run_takes_the_mesh_auto(call):
    with pytest.raises(pb.InputError, match="in place of auto"):
        call(pb.Diffusion("auto", terms=TERMS))


def test_a_sweep_with_levels(tmp_path):
    sweep = pb.sweep(1, [0.5, 1], mesh="auto", terms=TERMS, eigenvalues=2, out=tmp_path)
    assert all(case.run.reliable and case.run.budget for case in sweep.cases) and sweep.report.exists()


def test_the_command_on_two_ranks_and_its_analysis(tmp_path):
    out = tmp_path / "run.h5"
    flags = ["--mesh", "auto", "--terms", TERMS, "--eigenvalues", 1, "--tolerance", "0.5%", "--out", out]
    data = json.loads(Job("run", *flags, "--json", ranks=2).succeed().stdout)
    alone = pb.sample(pb.Diffusion("auto", terms=TERMS), tolerance="0.5%", eigenvalues=1)
    assert data["intervals"] == alone.space.intervals.tolist() and data["samples"] == alone.sample_count
    assert [level["samples"] for level in data["levels"]] == [level.count for level in alone.levels]
    assert data["budget"]["mesh"] == alone.budget.mesh.tolist()
    Job("analyze", out, "--rebuild", "--out", tmp_path / "report").succeed()
    assert "Errors against the continuous problem" in (tmp_path / "report" / "report.html").read_text()
