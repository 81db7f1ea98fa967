from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from scipy import special, stats

import pdebench as pb
from pdebench.sampling.points import REPLICATES, PointStream, Round
from pdebench.sampling.proposal import Component, Proposal, Rotation
from pdebench.sampling.sobol import BITS, SobolSequences


def scipy_points(seed, sequence, inputs, start, stop):
    """The stream's rows in the unit cube, from SciPy's engines. Both ends are multiples of REPLICATES."""
    rows = []
    for random in np.random.default_rng(seed).spawn(REPLICATES * (sequence + 1))[-REPLICATES:]:
        engine = stats.qmc.Sobol(inputs + 1, bits=30, rng=random)
        if start:
            engine.fast_forward(start // REPLICATES)
        rows.append(engine.random((stop - start) // REPLICATES))
    return np.stack(rows, axis=1).reshape(stop - start, -1) + 0.5**31


def mixture(inputs):
    random = np.random.default_rng(1)
    axes = np.linalg.qr(random.standard_normal((inputs, 3)))[0]
    stretched = Component(0.75, random.standard_normal(inputs) / 3, axes[:, :2], np.array([1.6, 1.2]))
    return Proposal((Component.centred(0.25, inputs), stretched), Rotation.onto(axes, np.arange(inputs)))


@pytest.mark.parametrize(
    ("seed", "sequence", "inputs", "start"),
    [(0, 0, 100, 0), (7, 1, 100, 10**7), (2**64 + 3, 5, 1, 48), (11, 2, 6, 2**26 - 512)],
)
def test_the_points_are_scipys_to_the_bit(seed, sequence, inputs, start):
    stream = PointStream(pb.Inputs.standard_normal(inputs), seed, "auto")
    stream.use([Round(0, sequence=sequence)])
    expected = special.ndtri(scipy_points(seed, sequence, inputs, start, start + 1024)[:, 1:])
    assert np.array_equal(stream.points(start, start + 1024)[0], expected)


@pytest.mark.parametrize(("dimension", "bits"), [(stats.qmc.Sobol.MAXDIM, 4), (1200, 19), (3, 27)])
def test_every_coordinate_and_late_direction_is_scipys(dimension, bits):
    engine = stats.qmc.Sobol(dimension, bits=30, rng=np.random.default_rng(5))
    sequences = SobolSequences(dimension, np.random.SeedSequence(5).spawn(1), 4)
    for start in (2**bit for bit in range(2, bits + 1)):
        engine.fast_forward(start - engine.num_generated)
        assert np.array_equal(sequences.block(start // 4)[:, 0], engine.random(4))


def test_the_last_block_is_as_even_as_any_and_none_follows():
    sequences = SobolSequences(40, np.random.SeedSequence(2).spawn(2), 64)
    cells = np.sort(np.floor(64 * sequences.block(2**BITS // 64 - 1)), axis=0)
    assert (cells == np.arange(64)[:, None, None]).all()
    with pytest.raises(pb.InputError, match="only 1,073,741,824 points"):
        sequences.block(2**BITS // 64)


def test_too_many_inputs_are_refused():
    with pytest.raises(pb.InputError, match="at most 21,200 inputs, and the model has 21,201"):
        PointStream(pb.Inputs.standard_normal(21_201), 0, "auto").points(0, 1)


def test_weighted_points_come_from_scipys_and_have_the_ratio_of_densities():
    proposal, stream = mixture(8), PointStream(pb.Inputs.standard_normal(8), 3, "auto")
    stream.use([Round(0), Round(100, proposal, sequence=1, skipped=4096)])
    x, weights = stream.points(100, 612)
    cube = scipy_points(3, 1, 8, 4096, 4608)
    z, part = proposal.rotation.apply(special.ndtri(cube[:, 1:])), proposal.components[1]
    root = np.eye(8) + part.directions * (part.stretches - 1) @ part.directions.T
    assert x == pytest.approx(np.where(cube[:, :1] < 0.25, z, part.mean + z @ root), abs=1e-12)
    own = stats.norm.pdf(x).prod(axis=1)
    tilted = stats.multivariate_normal(part.mean, root @ root).pdf(x)
    assert weights == pytest.approx(own / (0.25 * own + 0.75 * tilted), rel=1e-11)


@pytest.mark.parametrize("method", ["auto", "mc"])
@pytest.mark.parametrize("start", [0, 10**9 + 5])
def test_threads_get_the_same_bits_however_the_spans_are_cut_and_ordered(method, start):
    whole, shared = (PointStream(pb.Inputs.standard_normal(37), 4, method) for _ in range(2))
    for stream in (whole, shared):
        stream.use([Round(0, mixture(37), sequence=1)])
    random = np.random.default_rng(0)
    ends = start + np.unique([0, 3000, *random.integers(3000, size=40)])
    spans = random.permutation(list(pairwise(ends))).tolist()
    x, weights = whole.points(start, start + 3000)
    with ThreadPoolExecutor(4) as pool:
        for (first, last), made in zip(
            spans, pool.map(lambda span: shared.points(*span), spans), strict=True
        ):
            assert np.array_equal(made[0], x[first - start : last - start])
            assert np.array_equal(made[1], weights[first - start : last - start])
