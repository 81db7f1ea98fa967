"""The analysis of a pattern, which threads share."""

import numpy as np
import pytest

from pdebench.linalg.symbolic import level_cuts, updates
from pdebench.linalg.symbolic.plan import Assembly, build_plan
from pdebench.linalg.symbolic.supernodes import find_supernodes


def grid_edges(side, kept, random):
    """With few of them kept, the grid falls into many pieces."""
    nodes = random.permutation(side**2).reshape(side, side)
    edges = np.vstack([np.column_stack([each[1:].ravel(), each[:-1].ravel()]) for each in (nodes, nodes.T)])
    return edges[random.random(len(edges)) < kept]


@pytest.mark.parametrize("threads", [2, 3, 16])
@pytest.mark.parametrize(("side", "kept"), [(2, 1), (5, 0), (40, 1), (40, 0.7), (40, 0.3)])
def test_the_plan_is_the_same_on_any_number_of_threads(monkeypatch, side, kept, threads):
    monkeypatch.setattr(level_cuts, "_NODES_PER_THREAD", 1)
    monkeypatch.setattr(updates, "_PIECES_PER_THREAD", 1)
    edges = grid_edges(side, kept, np.random.default_rng(threads))
    assembly = Assembly(*edges.T, np.arange(len(edges)), np.ones(len(edges)))

    def plan_on(count):
        supernodes = find_supernodes(side**2, edges, dimension=2, threads=count)
        assert sorted(supernodes.nodes) == list(range(side**2))
        return build_plan(supernodes, assembly, count)

    for alone, shared in zip(plan_on(1), plan_on(threads), strict=True):
        assert np.array_equal(alone, shared)


@pytest.mark.parametrize("unknowns", [0, 1, 7])
def test_unknowns_that_meet_no_other_are_all_ordered(unknowns):
    supernodes = find_supernodes(unknowns, np.zeros((0, 2), int), dimension=2)
    assert sorted(supernodes.nodes) == list(range(unknowns))
