"""Tables of truncated normal, triangular, beta and fixed inputs."""

import numpy as np
import pytest
from scipy import stats

import pdebench as pb

LAWS = stats.triang(0.3), stats.beta(0.5, 0.8, 1), stats.truncnorm(-0.5, np.inf, 1, 2)
TEXT = "a=triangular(0, 3/10, 1), g=3, b=beta(0.5, 0.8, 1, 2), c=truncnormal(1, 2, 0)"
BOUNDS = """name,distribution,lower,upper,mode,alpha,beta,mean,std,value
a,triangular,0,1,0.3,,,,,
g,fixed,,,,,,,,3
b,beta,1,2,,0.5,0.8,,,
c,truncated normal,0,,,,,1,2,
"""


def written(path, x):
    a, b, c = x.T
    columns = {"a": a, "g": 3 + 0 * a, "b": b, "c": c, "y": 3 * a + b**2 + c}
    columns |= {"dy/da": 3 + 0 * a, "dy/dg": a, "dy/db": 2 * b, "dy/dc": 1 + 0 * a}
    np.savetxt(path, np.transpose([*columns.values()]), delimiter=",", header=",".join(columns), comments="")
    return path


@pytest.fixture
def x():
    """Rounded, as tables are, which puts some rows on a bound."""
    points = np.transpose([law.rvs(400, random_state=k) for k, law in enumerate(LAWS)]).round(3)
    points[0] = 1, 1, 0
    return points


@pytest.mark.parametrize("in_a_file", [False, True])
def test_rows_are_normalised_by_their_distributions(tmp_path, x, in_a_file):
    (tmp_path / "bounds.csv").write_text(BOUNDS)
    run = pb.load_table(written(tmp_path / "t.csv", x), "y", tmp_path / "bounds.csv" if in_a_file else TEXT)
    assert list(run.inputs) == list(pb.Inputs(TEXT)) and run.inputs.fixed == {"g": 3}
    assert not run.config.details["departures"] and np.abs(run.x).max() < 5
    assert np.allclose(run.inputs.to_physical(run.x), x, atol=0.005)
    z = np.transpose([stats.norm.ppf(law.cdf(column)) for law, column in zip(LAWS, x.T, strict=True)])
    inside = np.isfinite(z).all(axis=1)
    densities = np.transpose([law.pdf(column) for law, column in zip(LAWS, x[inside].T, strict=True)])
    slopes = np.where([False, True, False], 2 * x[inside], [3, 0, 1])
    assert np.allclose(run.x[inside], z[inside])
    assert np.allclose(run.gradients[inside], slopes * stats.norm.pdf(z[inside]) / densities)


def test_rows_beyond_a_bound_or_of_another_distribution_are_named(tmp_path, x):
    other = pb.load_table(written(tmp_path / "t.csv", x), "y", TEXT.replace("3/10", "0.9"))
    assert "do not follow the stated distribution of a," in other.config.details["departures"][0]
    x[5, 2] = -0.01
    with pytest.raises(pb.InputError, match=r"is -0.01, outside the bounds \[0, inf\]"):
        pb.load_table(written(tmp_path / "t.csv", x), "y", TEXT)
