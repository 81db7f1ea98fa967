"""The page is self-contained, and users' text stays text in it, in its figures and in its CSV files."""

import base64
import csv
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

from pdebench.report.page import Page, png_bytes
from pdebench.report.slim_font import use_slim_font
from pdebench.report.style import literal, new_figure

MARKUP = '<script>alert("x")</script> & $\\frac{$'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    report = Page(MARKUP, tmp_path_factory.mktemp("page"))
    for add in (report.section, report.subsection, report.text, report.warning):
        add(MARKUP)
    figure, ax = new_figure()
    ax.set_xlabel(literal(MARKUP))
    report.figure("plot", figure, MARKUP, [MARKUP])
    report.table("table", ["=1+1", "value"], [[MARKUP, np.pi], ["hidden row", -2]], MARKUP, shown=1)
    return report.write(), figure


def test_markup_stays_text(written):
    page = ParsedPage(written[0])
    assert "script" not in [tag for tag, _ in page.tags]
    assert page.text.count(MARKUP) == 9


def test_page_needs_no_other_file(written):
    path, _ = written
    links = [attrs[key] for _, attrs in ParsedPage(path).tags for key in ("src", "href") if key in attrs]
    assert all(link.startswith(("data:", "#")) for link in links)
    (image,) = re.findall('image/png;base64,([^"]*)', path.read_text(encoding="utf-8"))
    assert base64.b64decode(image) == (path.parent / "figures/plot.png").read_bytes()


def test_pdf_has_no_type_3_fonts(written):
    pdf = (written[0].parent / "figures/plot.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_csv_has_every_row_and_digit(written):
    path, _ = written
    with (path.parent / "tables/table.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["'=1+1", "value"], [MARKUP, repr(np.pi)], ["hidden row", "-2"]]
    text = ParsedPage(path).text
    assert "3.142" in text and "hidden row" not in text and "first 1 of 2 rows" in text


def test_warnings_are_on_the_figure(written):
    assert written[1].get_supxlabel().startswith("Unreliable: <script>")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(alphabet="$\\_^{} a", min_size=1))
def test_matplotlib_shows_literal_text_unchanged(text):
    assert Text()._preprocess_math(literal(text)) == (text, False)


def test_the_slim_font_draws_the_same_picture():
    figure, ax = new_figure()
    ax.plot([-1e-5, 2e-5], [0, 1], label="давление")
    ax.set(xlabel="AVAIL fit w₁ᵀx, ℓ = 1, σ² = 1/4", ylabel=literal("$ λₖ"))
    ax.legend()
    whole = png_bytes(figure)
    use_slim_font(figure)
    assert ax.xaxis.label.get_fontproperties().get_file() and png_bytes(figure) == whole
