"""Problems on small mesh files whose answers are known."""

import meshio
import numpy as np
import pytest

import pdebench as pb

SQUARE, TRIANGLES = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]), np.array([[0, 1, 2], [0, 2, 3]])


def solve(folder, points, cells, groups, **settings):
    """f at a = 1. `groups` holds the edges of boundaries 1, 2, …"""
    tags = np.repeat(np.arange(len(groups)) + 1, [len(edges) for edges in groups])
    blocks = [("triangle", cells), ("line", np.concatenate(groups))]
    data = {"tags": [np.zeros(len(cells), int), tags]}
    meshio.write_points_cells(folder / "a.xdmf", points, blocks, cell_data=data)
    return pb.Diffusion(folder / "a.xdmf", terms=1, degree=2, **settings).values([[0.0]])[0]


def test_an_edge_between_two_nodes_of_a_boundary_is_not_part_of_it(tmp_path):
    # u = s₁ - s₁²/2 has mean 1/3 along the top and the bottom, which hold all four nodes.
    groups = [[[0, 3]], [[0, 1], [2, 3]]]
    assert solve(tmp_path, SQUARE, TRIANGLES, groups, dirichlet=1, output=2) == pytest.approx(1 / 3)


def two_squares(folder, gap, dirichlet):
    points, cells = (
        np.vstack([SQUARE, SQUARE + np.array([1 + gap, 0])]),
        np.vstack([TRIANGLES, TRIANGLES + 4]),
    )
    return solve(folder, points, cells, [[[0, 3]], [[5, 6]]], dirichlet=dirichlet, output="domain")


def test_pieces_that_lie_apart_are_solved(tmp_path):
    assert two_squares(tmp_path, 0.01, "1=0,2=1") == pytest.approx(1 / 3 + 1 / 2)


@pytest.mark.parametrize(
    ("gap", "dirichlet", "message"),
    [(1, "1", r"at \(2, 0\) touches no Dirichlet"), (1e-13, "1=0,2=1", r"meet at \(1, .\) but share no")],
)
def test_parts_that_were_never_joined_are_refused(tmp_path, gap, dirichlet, message):
    with pytest.raises(pb.InputError, match=message):
        two_squares(tmp_path, gap, dirichlet)
