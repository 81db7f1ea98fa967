"""Every sparse solver against SciPy and NumPy."""

import copy
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pdebench.core.errors import InputError
from pdebench.linalg import MatrixError, analyse

SOLVERS = ["batched", "batched-lu", "petsc"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def gram(random, n, density):
    """Entries of both signs, and no dominant diagonal."""
    root = sparse.random_array((n, n), density=density, rng=random, data_sampler=random.standard_normal)
    return root @ root.T + 0.1 * sparse.eye_array(n)


def arrow(random, n):
    matrix = np.diag(random.uniform(1, 2, n))
    matrix[7] = matrix[:, 7] = random.standard_normal(n)
    matrix[7, 7] = 2 * n
    return matrix


def mass_plus_stiffness(random, n):
    mass, stiffness = (
        sparse.diags_array(row, offsets=[-1, 0, 1], shape=(n, n)) for row in ([1.0, 4, 1], [-1.0, 2, -1])
    )
    return random.uniform(0.1, 2) * sparse.kron(mass, mass) + sparse.kronsum(stiffness, stiffness)


KINDS = {
    "one by one": lambda random: [[random.uniform(1, 9)]],
    "diagonal": lambda random: sparse.diags_array(random.uniform(1, 9, 3000)),
    "disconnected": lambda random: sparse.block_diag([gram(random, n, 0.2) for n in (1, 30, 2, 1, 17)]),
    "dense row": lambda random: arrow(random, 300),
    "dense": lambda random: gram(random, int(random.integers(50, 130)), 1),
    "mixed signs": lambda random: gram(random, int(random.integers(2, 300)), random.uniform(0.002, 0.03)),
    "mass plus stiffness": lambda random: mass_plus_stiffness(random, int(random.integers(5, 40))),
}


def variants(random, matrix, count):
    """Definite if the matrix is, as the entrywise product of two such matrices."""
    matrix, n = sparse.coo_array(matrix), matrix.shape[0]
    vectors = random.standard_normal((count, n, 3))
    return matrix.data * np.sum(vectors[:, matrix.row] * vectors[:, matrix.col], axis=2)


def with_values(pattern, values):
    return sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape, copy=True)


def assert_close(found, expected, tolerance=1e-10):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


@every_solver
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_scipy(solver, kind, seed):
    random = np.random.default_rng(seed)
    pattern = sparse.csr_array(KINDS[kind](random))
    values = variants(random, pattern, (1, 8, 11)[seed])
    factors = analyse(pattern, solver).factor(values)
    for sides, transposed in (((), False), ((11,), True), ((2,), False)):
        b = random.standard_normal((len(values), pattern.shape[0], *sides))
        for one, right, x in zip(values, b, factors.solve(b, transposed=transposed), strict=True):
            assert_close(x, spsolve(with_values(pattern, one), right).reshape(right.shape))


@every_solver
def test_scales_of_unknowns_cost_no_accuracy(solver):
    random = np.random.default_rng(0)
    matrix, b = sparse.csr_array(gram(random, 60, 0.05)), random.standard_normal(60)
    # PETSc's pivoting follows the scales, so it cannot ignore them as the others do.
    scales = 10 ** (random.uniform(-1, 1, 60) * (3 if solver == "petsc" else 100))
    scaled = sparse.diags_array(scales) @ matrix @ sparse.diags_array(scales)
    assert_close(scales * analyse(scaled, solver).factor(scaled).solve(scales * b), spsolve(matrix, b))


@every_solver
def test_factors_survive_solves_and_other_factors(solver):
    random = np.random.default_rng(0)
    pattern, b = sparse.csr_array(gram(random, 40, 0.05)), random.standard_normal(40)
    analysed, values, original = analyse(pattern, solver), variants(random, pattern, 9), b.copy()
    factors = copy.copy(analysed.factor(values))
    alone = [analysed.factor(one).solve(b) for one in values]
    values[:] = np.nan
    for _ in range(3):
        analysed.factor(variants(random, pattern, 9)).solve(b)
        assert np.array_equal(factors.solve(b), alone) and np.array_equal(b, original)
    assert np.array_equal(factors.solve(np.column_stack([b * np.nan, b])[None])[..., 1], alone)


@every_solver
def test_values_follow_the_patterns_own_order_or_come_as_matrices(solver):
    rows, columns, values = [2, 0, 1, 0, 2, 0, 1, 2], [2, 2, 1, 0, 0, 0, 2, 1], [5, 1, 3, 2, 1, 2, 0, 0]
    repeated, b = sparse.coo_array((values, (rows, columns))), np.array([1.0, 2, 3])
    analysed, expected = analyse(repeated, solver), np.linalg.solve(repeated.toarray(), b)
    assert_close(analysed.factor(values).solve(b), expected)
    several = [sparse.csc_matrix(repeated), sparse.lil_array(2 * repeated), sparse.eye_array(3)]
    assert_close(analysed.factor(several).solve(b), np.array([expected, expected / 2, b]))
    assert analysed.factor(np.empty((0, 8))).solve(b).shape == (0, 3)
    assert analysed.factor(values).solve(np.empty((3, 0))).shape == (3, 0)
    repeated.sum_duplicates()  # as many of SciPy's own functions do
    with pytest.raises(InputError, match="reordered since it was analysed"):
        analysed.factor(values)


@pytest.mark.parametrize("solver", ["batched-lu", "petsc"])
@pytest.mark.parametrize("seed", range(4))
def test_lu_solves_with_a_matrix_and_its_transpose(solver, seed):
    """The rows are shuffled, so the diagonal has zeros, and the pattern is not symmetric either."""
    random = np.random.default_rng(seed)
    unshuffled = sparse.random_array((50, 50), density=0.05, rng=random) + 3 * sparse.eye_array(50)
    pattern = sparse.csr_array(unshuffled)[random.permutation(50)]
    values, b = pattern.data * random.uniform(0.5, 2, (3, pattern.nnz)), random.standard_normal((3, 50, 2))
    dense = np.array([with_values(pattern, one).toarray() for one in values])
    factors = analyse(pattern, solver).factor(values)
    for transposed in (True, False, True):
        assert_close(
            factors.solve(b, transposed=transposed), np.linalg.solve(dense.mT if transposed else dense, b)
        )


def path(n, ends=0.0):
    """The Laplacian of a path with uneven edges, which is singular unless its ends are held."""
    weights = np.random.default_rng(n).uniform(0.1, 3, n - 1)
    return np.diag(np.r_[weights, ends] + np.r_[ends, weights]) - np.diag(weights, 1) - np.diag(weights, -1)


def changed(place, value):
    matrix = path(30, 1)
    matrix[place] = value
    return matrix


BAD = [
    *((solver, changed((4, 4), np.nan), "not finite") for solver in SOLVERS),
    *((solver, changed((4, 5), np.inf), "not finite") for solver in SOLVERS),
    *((solver, changed((0, 9), 1e-30), r"at \(0, 9\), which is outside the pattern") for solver in SOLVERS),
    *((solver, matrix, "singular") for solver in SOLVERS for matrix in (path(30), np.zeros((30, 30)))),
    ("batched", np.tril(path(30, 1)), "not symmetric"),
    ("batched", path(30, 1) + 1e-9 * np.eye(30, k=1), "not symmetric"),
    ("batched", path(30) - 1e-9 * np.eye(30), "not positive definite"),
    ("batched", changed((29, 29), -1), "not positive definite"),
    ("batched", -path(30, 1), "not positive definite"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("solver", "bad", "cause"), BAD)
def test_a_bad_matrix_is_named_and_harms_no_other(solver, bad, cause):
    good, b = [sparse.csr_array(path(30, 1 + k)) for k in range(11)], np.ones(30)
    analysed, mixed = analyse(good[0], solver), [*good[:9], sparse.csr_array(bad), good[10]]
    with pytest.raises(MatrixError, match=f"^matrix 9 .*{cause}") as caught:
        analysed.factor(mixed)
    assert pickle.loads(pickle.dumps(caught.value)).matrix == 9
    factors = analysed.factor(mixed, check=False)
    x = factors.solve(b)
    assert list(factors.failures) == [9] and np.isnan(x[9]).all() and "matrix 9" in repr(factors)
    del factors  # so that its memory is used again
    expected = analysed.factor(good).solve(b)
    assert np.array_equal(np.delete(x, 9, 0), np.delete(expected, 9, 0))
    assert_close(expected[9], spsolve(good[9], b))


@every_solver
def test_an_ill_conditioned_matrix_is_not_taken_for_singular(solver):
    matrix = sparse.csr_array(path(30, 1e-9))
    assert_close(analyse(matrix, solver).factor(matrix).solve(matrix @ np.ones(30)), np.ones(30), 1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_matrices_of_lower_rank_are_refused_whatever_their_pivots(solver):
    random = np.random.default_rng(0)
    for size in (3, 8, 30):
        columns = random.standard_normal((100, size, size)) * random.lognormal(0, 2, (100, size, 1))
        singular, whole = (part @ part.mT for part in (columns[..., 1:], np.dstack([columns, columns[::-1]])))
        factor = analyse(sparse.csr_array(np.ones((size, size))), solver).factor
        assert len(factor(singular.reshape(100, -1), check=False).failures) == 100
        assert not factor(whole.reshape(100, -1), check=False).failures


EYE = sparse.eye_array(3, format="csr")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: analyse(np.eye(3)), "pattern should be a SciPy sparse matrix"),
        (lambda: analyse(EYE[:2]), "pattern should be square"),
        (lambda: analyse(EYE[:0, :0]), "at least one row"),
        (lambda: analyse(EYE, "lu"), "solver should be"),
        (lambda: analyse(EYE).factor(np.ones(4)), r"values should have shape \(3,\)"),
        (lambda: analyse(EYE).factor(None), "values must be an array"),
        (lambda: analyse(EYE).factor(1j * EYE), "complex"),
        (lambda: analyse(EYE).factor([EYE, sparse.eye_array(4)]), "matrix 1 should have the pattern's shape"),
        (lambda: analyse(EYE).factor([EYE, np.eye(3)]), r"values\[1\] should be a sparse matrix"),
        (lambda: analyse(EYE).factor(EYE).solve(np.ones((2, 3))), r"b should have shape \(3,\) or"),
        (lambda: analyse(EYE).factor(EYE).solve(1.0), "b should have shape"),
        (lambda: analyse(EYE).factor([EYE] * 2).solve(np.ones((3, 3))), r"\(2, 3\) or \(2, 3, k\)"),
        (lambda: analyse(EYE).factor(EYE).solve(np.ones(3), transposed="no"), "transposed should be"),
    ],
)
def test_wrong_arguments_name_their_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
