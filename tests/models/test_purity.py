"""Which functions may be called in another process."""

import functools
import math
import os
import random
import time

import numpy as np
import pytest
from scipy import integrate, special

import pdebench as pb
from pdebench.provenance.purity import data_if_pure

TABLE, GENERATOR, calls = {"rates": [1.0, 2.0], "matrix": np.eye(2)}, np.random.default_rng(0), 0


def fills_its_own_array(x, power=2):
    gradient = np.zeros(2)
    for k, rate in enumerate(TABLE["rates"]):
        gradient[k] += rate * special.erf(x[k]) ** power
    if not math.isfinite(gradient.sum()):
        raise ValueError(f"no gradient at {x}")
    return np.linalg.solve(TABLE["matrix"], gradient) @ x, gradient


def integrates(x):
    return integrate.solve_ivp(lambda t, y: -x[0] * y, (0, 1), [1.0]).y[0, -1]


def counts(x):
    global calls
    calls += 1


def counts_on_itself(x):
    counts_on_itself.calls = 1


def counter():
    count = 0

    def function(x):
        nonlocal count
        count += 1

    return function


def imports(x):
    import json

    return json


@pytest.mark.parametrize(
    "function", [fills_its_own_array, integrates, functools.partial(fills_its_own_array, power=3), np.sum]
)
def test_mathematics_is_pure(function):
    assert data_if_pure(function)


@pytest.mark.parametrize(
    "function",
    [
        counts,
        counts_on_itself,
        counter(),
        imports,
        functools.cache(lambda a: a),
        lambda x: [counts(each) for each in x],
        lambda x, then=print: then(x),
        lambda x: open("scratch").read(),  # noqa: SIM115
        lambda x: x.tofile("scratch"),
        lambda x: np.savetxt("scratch", x),
        lambda x: np.loadtxt("scratch"),
        lambda x: np.random.normal(),  # noqa: NPY002
        lambda x: GENERATOR.normal(),
        lambda x: random.random(),
        lambda x: time.time(),
        lambda x: os.system("solver"),
        lambda x: (lambda library: library.random.normal())(np),
        lambda x: x.__class__,
        np.frompyfunc(print, 1, 1),
        functools.partial(np.dot, np.array([print])),
        functools.partial(np.dot, np.zeros(2**23)),
    ],
)
def test_what_might_act_or_is_too_large_to_watch_is_not(function):
    assert data_if_pure(function) is None


def test_nor_is_shared_memory_or_a_library_function_that_was_replaced(tmp_path, monkeypatch):
    shared = np.asarray(np.memmap(tmp_path / "shared", float, "w+", shape=2))
    assert data_if_pure(lambda x: shared @ x) is None
    monkeypatch.setattr(np, "sinc", counts)
    assert data_if_pure(lambda x: np.sinc(x)) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data["seen"].append(1.0),
        lambda data: data.update(total=data["total"] + 1),
        lambda data: np.add(data["work"][0], 1, data["work"][0]),
    ],
)
def test_any_change_of_its_data_shows(change):
    data = {"seen": [], "total": 0.0, "work": (np.zeros(2),)}
    watched = data_if_pure(function := lambda: change(data))
    assert watched.is_unchanged()
    function()
    assert not watched.is_unchanged()


def test_a_model_is_pure_only_if_all_of_it_is():
    assert pb.Function(np.sum, 2)._as_pure()
    replaced = pb.Function(np.sum, 2)
    replaced.evaluate = counts
    for model in replaced, pb.Function(np.sum, 2, counts), type("Own", (pb.Function,), {})(np.sum, 2):
        assert model._as_pure() is None
