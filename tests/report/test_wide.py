"""Wide letters in tables, and more inputs or outputs than a figure has pixels."""

import numpy as np

from pdebench.report.output_plots import plot_directions
from pdebench.report.style import new_figure
from pdebench.report.text_tables import aligned


def test_columns_allow_for_wide_letters_and_accents():
    rows = [["温度", "1"], ["e\N{COMBINING ACUTE ACCENT}", "22"], ["width", "力"]]
    assert aligned(rows, right=True) == ["温度    1", "e\N{COMBINING ACUTE ACCENT}      22", "width  力"]


def test_no_large_component_falls_between_the_pixels():
    vectors, names = np.zeros((1000, 2000)), [f"n{k}" for k in range(2000)]
    vectors[0, 0], vectors[501, 1001], vectors[500] = 1, -1, np.nan
    figure, ax = new_figure()
    plot_directions(ax, vectors, names[:1000], names, "weight")
    figure.draw_without_rendering()
    pixels = ax.images[0].make_image(None)[0][..., :3]
    red, blue = (ax.images[0].to_rgba(value, bytes=True)[:3] for value in (1.0, -1.0))
    assert (pixels == red).all(axis=-1).any() and (pixels == blue).all(axis=-1).any()
