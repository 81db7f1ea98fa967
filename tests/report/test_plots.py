"""The plots draw the data that they are given, on the axes that they are given."""

import io

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg

import pdebench as pb
from pdebench.report import plots
from pdebench.report.style import new_figure

POINTS = np.array([[0.0, 0], [2, 0], [2, 1], [0, 1]])
CELLS = np.array([[0, 1, 2], [0, 2, 3]])


@pytest.fixture
def ax():
    figure, ax = new_figure()
    yield ax
    figure.savefig(io.BytesIO(), dpi=30)


def space_of(scales):
    return pb.active_subspace(np.random.default_rng(0).normal(size=(200, len(scales))) * scales)


def test_eigenvalues_come_with_their_intervals(ax):
    space = space_of(0.3 ** np.arange(8))
    assert plots.plot_eigenvalues(ax, space) is ax
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), space.eigenvalues[:6])
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 1], space.intervals[:6])
    bottom, top = ax.get_ylim()
    assert ax.get_yscale() == "log" and bottom < space.intervals[5, 0] and space.intervals[0, 1] < top


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scales", [[1.0], [1.0, 0.0, 0.0], [1e-70, 1e-71], [1e70, 1.0]])
@pytest.mark.parametrize("plot", [plots.plot_eigenvalues, plots.plot_subspace_errors])
def test_degenerate_spectra_are_drawn(ax, plot, scales):
    plot(ax, space_of(scales))
    assert np.isfinite(ax.get_ylim()).all() and ax.get_xlabel() and ax.get_ylabel()


@pytest.mark.parametrize(("growth", "shift", "scale"), [(0.1, 0, "linear"), (5, 0, "log"), (5, -1, "linear")])
def test_summary_is_logarithmic_for_wide_positive_outputs(ax, growth, shift, scale):
    active = np.linspace(-3, 3, 100_000)
    plots.plot_summary(ax, active, np.exp(growth * active) + shift, ylabel="cost in $, $\\oops")
    shown, f = ax.lines[0].get_data()
    np.testing.assert_allclose(f, np.exp(growth * shown) + shift)
    assert ax.get_yscale() == scale and len(f) <= plots.SUMMARY_POINTS


@pytest.mark.parametrize("values", [[1.0, -3.0], [-1.0, 1.0, 2.0, 3.0]], ids=["cells", "vertices"])
def test_signed_field_is_centred_on_zero(ax, values):
    assert plots.plot_field(ax, POINTS, CELLS, np.array(values), "a", signed=True) is ax
    assert ax.collections[0].get_clim() == (-3, 3) and ax.get_xlim() == (0, 2)


def test_each_cell_is_painted_in_its_own_colour(ax):
    plots.plot_field(ax, POINTS, CELLS, np.array([1.0, 2.0]), "a")
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    for point, level in [((1.5, 0.2), 0.0), ((1.0, 0.4), 0.0), ((1.0, 0.6), 1.0), ((0.2, 0.9), 1.0)]:
        column, row = ax.transData.transform(point).astype(int)
        np.testing.assert_allclose(pixels[row, column] / 255, colormaps["viridis"](level), atol=0.01)


def test_few_components_are_named(ax):
    plots.plot_components(ax, np.array([0.6, -0.8]), ["$a$", "mass"])
    assert [bar.get_width() for bar in ax.patches] == [0.6, -0.8]
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$a\$", "mass"]
