"""A PDE in a run: its pilot, resuming, and ranks that share a sample."""

import json
import sys

import dolfinx
import numpy as np
import pytest
from ufl import conditional, exp

import pdebench as pb
from benchmarks.jobs import Job
from tests.pde.general.plain_dolfinx import FIELD, stiffness

FIELDS = {name: pb.RandomField(**FIELD) for name in "ab"}


def make(
    field="a", source=1.0, side="top", known=1.0, degree=2, well=0.3, level=np.sin, probe=0.5, **options
):
    def residual(u, v, w):
        data = dolfinx.fem.Function(u.function_space)
        data.interpolate(lambda s: known * s[0])
        inside = exp(w[field]) * stiffness(u, v) + (u**3 - source - data) * v
        return inside * w.dx(degree=degree) - v * w.ds(side) - v * w.at((well, 0.5))

    given = {
        "mesh": 3,
        "inputs": FIELDS,
        "dirichlet": {"left": lambda x: level(x[1])},
        "outputs": (probe, 0.5),
    }
    return pb.PDE(residual, **given | options)


@pytest.mark.parametrize(
    "change",
    [
        {"field": "b"},
        {"source": 1 + 1e-12},
        {"side": "bottom"},
        {"known": 1 + 1e-7},
        {"degree": 3},
        {"well": 0.31},
        {"level": np.tanh},
        {"probe": 0.51},
        {"element": ("P", 2)},
        {"mesh": "quad:3"},
        {"initial": 1},
        {"dirichlet": {"right": lambda x: np.sin(x[1])}},
        {"inputs": FIELDS | {"a": pb.RandomField(**FIELD, mean=1)}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_change_shows_in_the_identity(change):
    assert make(**change).identity() != make().identity()


def test_a_run_resumes_only_with_the_same_forms(tmp_path):
    options = {"method": "mc", "out": tmp_path / "run.h5"}
    first = pb.sample(make(), samples=32, **options)
    longer = pb.sample(make(threads=1), samples=64, **options)
    assert np.array_equal(longer.gradients[:32], first.gradients)
    with pytest.raises(pb.InputError, match=r"its residual.* differ"):
        pb.sample(make(source=2.0), samples=128, **options)
    assert len(pb.load(options["out"])) == 64


def test_another_mesh_is_refused_once_the_residual_has_changed():
    levels = [1.0]
    model = make(level=lambda s: levels[-1] * s)
    assert model.with_mesh(4).settings.mesh == 4
    levels.append(2.0)
    with pytest.raises(pb.InputError, match="no longer gives"):
        model.with_mesh(4)


def test_a_subclass_that_writes_evaluate_alone_has_its_own_values():
    class Difference(pb.PDE):
        output_names = ("drop",)

        def evaluate(self, x):
            f, gradients = super().evaluate(x)
            return f[:, 0] - f[:, 1], gradients[:, 0] - gradients[:, 1]

    class Flat(pb.PDE):
        def evaluate(self, x):
            return self.values(x), np.zeros((len(x), 2, 1))

    given = {"inputs": {"s": [1, 3]}, "outputs": [(1, 1), (0.5, 0)]}
    model, flat = (
        kind(lambda u, v, w: (u - w.s * w.x[0]) * v * w.dx, 2, **given) for kind in (Difference, Flat)
    )
    assert model([0.0]) == pytest.approx(1) and pb.taylor_test(model).verdict == "correct"
    assert flat.evaluate([0.0])[0] == pytest.approx([2, 1])


def test_changing_a_constant_later_changes_no_model():
    constants = []

    def residual(u, v, w):
        constants.append(dolfinx.fem.Constant(w.mesh, 2.0))
        return (u - constants[0] * w.s) * v * w.dx

    model = pb.PDE(residual, 2, inputs={"s": [1, 3]}, outputs="domain", solver="petsc")
    constants[0].value = 5.0
    assert model([0.0]) == pytest.approx(4)


def test_the_coarse_model_is_the_same_problem():
    model = make(mesh=32)
    coarse, x = model.coarse(), np.full(8, 0.3)
    assert coarse.identity() == make(mesh=16).identity()
    assert coarse(x) == pytest.approx(model(x), rel=0.01)


SHARED = """
import json
import numpy as np
import pytest
import ufl
import pdebench as pb
from tests.pde.general import test_adjoint, test_against_dolfinx, test_hard_problems, test_runs
from tests.pde.general.plain_dolfinx import INPUTS, points

def cases(**options):
    yield test_adjoint.make(test_adjoint.nonlinear_in_time, **options)
    yield test_runs.make(mesh=5, **options)
    # One of the ranks holds no node of one of these corners.
    corners = {(0, 0): lambda s: s[0] - s.min(), (1, 1): lambda s: [max(point) for point in s.T]}
    yield test_runs.make(mesh=5, dirichlet={"left": lambda s: s[1] / np.ptp(s[1]), **corners}, **options)
    for name in ("elasticity", "stokes", "interior facets"):
        residual, mesh, element, dirichlet, _ = test_against_dolfinx.CASES[name]
        yield pb.PDE(residual, mesh, element, INPUTS, dirichlet, ["domain"], **options)

for alone, shared in zip(cases(), cases(ranks_per_sample=2)):
    assert shared.group.size == 2 and "2 ranks share" in shared.details()["notes"][0]
    assert shared.identity() == alone.identity()
    x = points(alone, 2)
    for found, expected in zip(shared.evaluate(x), alone.evaluate(x)):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-11)
with pytest.raises(pb.InputError, match="initial failed"):
    test_runs.make(mesh=5, initial=lambda s: [1 / float(sum(point)) for point in s.T], ranks_per_sample=2)
residual, element, dirichlet = test_hard_problems.SINGULAR["a load that balances"]
try:
    pb.PDE(residual, 5, element, {"s": [1, 2]}, dirichlet, "domain", ranks_per_sample=2)([0.0])
except pb.SampleError as error:
    run = pb.sample(test_runs.make(ranks_per_sample=2), samples=16, method="mc")
    print(json.dumps(["singular" in error.cause, run.mean]))
"""


def test_ranks_share_a_sample(tmp_path, request):
    script = tmp_path / "shared.py"
    script.write_text(f"import sys; sys.path.insert(0, {str(request.config.rootpath)!r})\n{SHARED}")
    with Job(ranks=2, wrapper=[sys.executable, script]) as job:
        lines = job.succeed().stdout.replace("][", "]\n[").split("\n")
    expected = [True, pytest.approx(pb.sample(make(), samples=16, method="mc").mean, rel=1e-9)]
    assert [json.loads(line) for line in lines if line] == [expected] * 2


@pytest.mark.parametrize(("beyond", "reliable"), [(lambda s: 0.06, False), (lambda s: s - 2, True)])
def test_a_small_jump_makes_a_run_unreliable_but_a_kink_does_not(beyond, reliable):
    def residual(u, v, w):
        return (u - w.s - conditional(w.s > 2, beyond(w.s), 0)) * v * w.dx

    run = pb.sample(pb.PDE(residual, 2, inputs={"s": [1, 3]}, outputs="domain"), samples=1024)
    assert run.reliable == reliable
