"""Mathematical functions on lanes, against the C library's, over all doubles."""

import dolfinx
import numpy as np
import pytest
import scipy.special
import ufl
from mpi4py import MPI

from pdebench.linalg.compiling import LANES
from tests.pde.assembly.generated_forms import on_lanes

CELLS = 4096
EDGES = [
    0,
    5e-324,
    1e-310,
    1e-20,
    0.5,
    1,
    2,
    2.5,
    3,
    709.7,
    709.8,
    745,
    746,
    1e9,
    2.0**53,
    1e308,
    np.inf,
    np.nan,
]
SPECIAL = np.array([*EDGES, *np.negative(EDGES[1:])])


@pytest.fixture(scope="module")
def evaluate():
    """A function of x and y, through a form that multiplies it by nothing but 1."""
    mesh = dolfinx.mesh.create_interval(MPI.COMM_SELF, CELLS, [0, CELLS])
    space = dolfinx.fem.functionspace(mesh, ("DG", 0))
    functions = dolfinx.fem.Function(space), dolfinx.fem.Function(space)

    def of(formula, *arguments):
        form = formula(*functions[: len(arguments)]) * ufl.TestFunction(space) * ufl.dx(degree=0)
        values = {f: np.resize(x, (CELLS, LANES)) for f, x in zip(functions, arguments, strict=False)}
        return on_lanes(form, values).ravel()[: len(arguments[0])]

    return of


def numbers(seed, count=2000):
    rng = np.random.default_rng(seed)
    any_size = rng.choice([-1, 1], count) * 2 ** rng.uniform(-1074, 1023, count)
    spread = [rng.uniform(-size, size, count) for size in (3, 760, 2e9)]
    return np.concatenate(
        [SPECIAL, any_size, *spread, 1 + rng.normal(0, 1e-6, count), np.pi / 2 * np.arange(99)]
    )


def assert_close(found, truth, *arguments, roundings=4):
    with np.errstate(all="ignore"):
        expected = truth(*arguments)
    np.testing.assert_allclose(found, expected, rtol=roundings * np.finfo(float).eps, atol=1e-323)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        (ufl.exp, np.exp),
        (ufl.ln, np.log),
        (ufl.sin, np.sin),
        (ufl.cos, np.cos),
        (ufl.tanh, np.tanh),
        (ufl.sqrt, np.sqrt),
        (ufl.acos, np.arccos),
        (ufl.erf, scipy.special.erf),
    ],
)
def test_functions_are_right_to_the_last_digits(evaluate, formula, truth):
    x = numbers(0)
    assert_close(evaluate(formula, x), truth, x)


def test_powers_have_the_special_cases_of_c(evaluate):
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    assert_close(evaluate(pow, x, y), np.power, x, y, roundings=50)


def test_powers_are_accurate_even_when_huge(evaluate):
    x = numbers(1)
    y = np.random.default_rng(2).uniform(-4, 4, len(x))
    y[::2] = y[::2].round()
    assert_close(evaluate(pow, x, y), np.power, x, y)


@pytest.mark.parametrize("exponent", [2, 7, -3, 0.5, -2.5, 0.3, 17])
def test_known_powers(evaluate, exponent):
    x = np.array([0, np.inf, np.nan, *np.random.default_rng(3).uniform(-9, 9, 999)])
    assert_close(evaluate(lambda x: x**exponent, x), np.power, x, exponent, roundings=8)


def test_conditionals_and_extremes_treat_nan_as_c_does(evaluate):
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    assert_close(evaluate(ufl.max_value, x, y), np.fmax, x, y)
    assert_close(evaluate(ufl.min_value, x, y), np.fmin, x, y)
    for condition, truth in ((ufl.ne, np.not_equal), (ufl.eq, np.equal), (ufl.le, np.less_equal)):
        found = evaluate(lambda x, y, holds=condition: ufl.conditional(holds(x, y), 1, 0), x, y)
        np.testing.assert_array_equal(found, truth(x, y))


def test_the_branch_not_taken_leaks_nothing(evaluate):
    found = evaluate(
        lambda x: ufl.conditional(ufl.gt(x, 0), ufl.sqrt(x), 7), np.array([4, -1, np.nan, -np.inf])
    )
    np.testing.assert_array_equal(found, [2, 7, 7, 7])
