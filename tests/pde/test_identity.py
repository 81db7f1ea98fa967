"""Which models may share a run."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb
from pdebench.cli.options import default_out

MESH = Path(__file__).parents[2] / "meshes/l-shape.msh"
SMALL = {"mesh": 8, "terms": 3}
X = np.random.default_rng(0).standard_normal((2, 3))


class Doubled(pb.Diffusion):
    def evaluate(self, x):
        f, gradients = super().evaluate(x)
        return 2 * f, 2 * gradients


class Configured(Doubled):
    def __init__(self):
        super().__init__(**SMALL)


def test_a_subclass_does_not_get_its_parents_run(tmp_path):
    parent, child = pb.Diffusion(**SMALL), Doubled(**SMALL)
    run = pb.sample(parent, 16, method="mc", out=tmp_path / "run.h5")
    with pytest.raises(pb.InputError, match="Doubled"):
        pb.sample(child, 16, method="mc", out=run.path)
    assert len({default_out(model) for model in (parent, child, Configured())}) == 3
    assert child.fingerprint() is None


def test_no_plain_model_stands_in_for_a_subclass():
    child = Doubled(**SMALL)
    for other, changes in ((child.with_mesh(4), {"mesh": 4}), (child.with_field(mean=1), {"mean": 1})):
        assert other.evaluate(X)[0] == pytest.approx(2 * pb.Diffusion(**SMALL | changes).values(X))
    assert child.coarse() is None
    with pytest.raises(pb.InputError, match="Configured has its own __init__"):
        Configured().with_mesh(4)
    with pytest.raises(pb.InputError, match="Configured has its own __init__"):
        Configured().with_field(mean=1)


def test_every_spelling_of_a_mesh_file_names_one_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MESH, "l.msh")
    Path("below").mkdir()
    first = pb.Diffusion("l.msh", terms=3)
    run = pb.sample(first, 8, method="mc", out=default_out(first))
    for spelling in ("./l.msh", Path("below/../l.msh"), f"..//{tmp_path.name}/l.msh"):
        model = pb.Diffusion(spelling, terms=3)
        assert default_out(model) == default_out(first)
        assert np.array_equal(pb.sample(model, 16, method="mc", out=run.path).f[:8], run.f)
    assert run.config.model["mesh"] == "l.msh"


def test_one_output_and_no_wells_keep_the_released_identity():
    field = {"kernel": "separable", "length": 1.0, "variance": 1.0, "terms": 3, "nu": None, "mean": 0.0}
    problem = {"mesh": 8, "degree": 1, "source": 1.0, "dirichlet": None, "output": "domain"}
    released = {"kind": "diffusion", **field, **problem, "mesh_digest": None}
    for output in ("domain", ["domain"]):
        assert pb.Diffusion(**SMALL, output=output, wells=[], inflow={}).identity() == released


def test_the_order_of_outputs_is_part_of_the_identity():
    outputs = {"a": "domain", "b": "boundary"}
    one, other = (
        pb.Diffusion(**SMALL, output=dict(items)) for items in (outputs.items(), reversed(outputs.items()))
    )
    assert one.identity() != other.identity()


def test_a_subclass_pulls_back_through_its_own_evaluate():
    assert Doubled(**SMALL).pullback(X, 1) == pytest.approx(2 * pb.Diffusion(**SMALL).pullback(X, 1))


class Shifted(pb.Diffusion):
    def __init__(self):
        super().__init__(**SMALL)
        self.inputs = pb.Inputs.standard_normal(4)

    def evaluate(self, x):
        f, gradients = super().evaluate(x[:, :3])
        return f + x[:, 3], np.column_stack([gradients, np.ones(len(x))])

    def values(self, x):
        return self.evaluate(x)[0]


def test_a_subclass_may_have_inputs_of_its_own():
    run = pb.sample(Shifted(), 16, method="mc")
    assert run.f == pytest.approx(pb.Diffusion(**SMALL).values(run.x[:, :3]) + run.x[:, 3])
