"""Tables with several output columns."""

import numpy as np
import pytest

import pdebench as pb

BOUNDS = "a=0:20,b=0:10"
A, B = np.random.default_rng(3).uniform([0, 0], [20, 10], (60, 2)).T
#: Values, and derivatives by a and b
U, V = (A * B, B, A), (1e-4 * (A - B**2), 1e-4 + 0 * A, -2e-4 * B)
TRUTH = np.stack([np.c_[U[1:]], np.c_[V[1:]]], axis=1) * [10, 5]


@pytest.fixture
def load(tmp_path):
    def load(header, columns, output, **options):
        path = tmp_path / "t.csv"
        np.savetxt(path, np.c_[A, B, *columns], delimiter=",", header=f"a,b,{header}", comments="")
        return pb.load_table(path, output, BOUNDS, **options)

    return load


@pytest.mark.parametrize("output", ["y1,y2", ["Y1", "y2"], "y*", "2-3", [2, 3], ["y1,y2"]])
def test_outputs_are_chosen_as_inputs_are(load, output):
    run = load("y1,y2", [U[0], V[0]], output)
    assert run.output_names == ("y1", "y2")
    np.testing.assert_allclose(run.f, np.c_[U[0], V[0]])


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("u,du/da,du/db,v,dv/da,dv/db", {}),
        ("u,du_a,du_b,v,grad_v_a,grad_v_b", {}),
        ("T,dT/da,dT/db,t,dt/da,dt/db", {}),
        ("h1.1,dh1.1/da,dh1.1/db,h11,dh11/da,dh11/db", {}),
        ("u,p,q,v,r,s", {"gradients": "p,q,r,s"}),
        ("u,k1,k2,v,k3,k4", {"gradients": "k*"}),
    ],
)
def test_each_output_gets_its_own_gradient(load, header, options):
    names = header.split(",")[::3]
    np.testing.assert_allclose(load(header, [*U, *V], names, **options).gradients, TRUTH)
    if options.get("gradients") != "p,q,r,s":
        np.testing.assert_allclose(load(header, [*U, *V], names[::-1], **options).gradients, TRUTH[:, ::-1])


def test_a_gradient_that_names_no_output_is_given_to_none(load):
    assert load("u,da,db,v", [*U, V[0]], "u,v").subspace is None
    run = load("u,du/da,du/db,v", [*U, V[0]], "u,v")
    assert run.subspace is None
    assert any("named as that of v" in note for note in run.config.details["notes"])


def test_swapped_gradients_and_mixed_units_are_refused(load):
    with pytest.raises(pb.InputError, match=r"do not match.*for u"):
        load("u,p,q,v,r,s", [*U, *V], "u,v", gradients="r,s,p,q")
    with pytest.raises(pb.InputError, match="not all in the same units"):
        load("u,du/da,du/db,v,dv/da,dv/db", [*U, V[0], *TRUTH[:, 1].T], "u,v")


def test_a_constant_output_does_not_hide_the_units_of_the_others(load):
    run = load("c,dc/da,dc/db,u,du/da,du/db", [0 * A + 2, 0 * A, 0 * A, *U], "c,u")
    np.testing.assert_allclose(run.gradients[:, 1], TRUTH[:, 0])


def test_a_failure_in_any_output_takes_the_whole_row(load):
    marked = np.where(np.arange(60) % 10, V[0], -999)
    with pytest.raises(pb.InputError, match="'v' is -999"):
        load("u,v", [U[0], marked], "u,v")
    assert load("u,v", [U[0], marked], "u,v", failed=-999).f.shape == (54, 2)


def test_an_export_with_importance_weights_is_refused(load):
    with pytest.raises(pb.InputError, match="importance weights"):
        load("u,du/da,du/db,v,dv/da,dv/db,weight", [*U, *V, A / 10], "u,v")
