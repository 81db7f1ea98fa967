"""Names in any script, with the machine's own fonts hidden."""

import io
import warnings

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

import pdebench as pb
from pdebench.report import fonts, page, plots
from pdebench.report.labels import shortened, wrapped
from pdebench.report.style import new_figure

NAMES = ["温度", "θ_давление", "$a$ <b>", "압력 " * 12, "तापमान", "🔥$"]


@pytest.fixture(autouse=True)
def installed(monkeypatch, caplog):
    """Paths of fonts that were installed after Matplotlib made its list. Any warning fails the test."""
    paths, manager = [], font_manager.fontManager
    own = [entry for entry in manager.ttflist if entry.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    caches = fonts._candidates, fonts._fallback_for, fonts._own_family, manager._findfont_cached
    for cache in caches:
        cache.cache_clear()
    with warnings.catch_warnings(action="error"):
        yield paths
    for cache in caches:
        cache.cache_clear()
    assert not [record for record in caplog.get_records("call") if record.levelname == "WARNING"]


def made_font(path, letters, truetype=True, blank=False):
    """A font of medium weight that draws each letter as a triangle."""
    pen = TTGlyphPen(None) if truetype else T2CharStringPen(1000, None)
    if not blank:
        pen.moveTo((0, 0)), pen.lineTo((500, 800)), pen.lineTo((900, 0)), pen.closePath()
    builder, glyphs = FontBuilder(1000, isTTF=truetype), [".notdef", "shape"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "shape"))
    if truetype:
        builder.setupGlyf(dict.fromkeys(glyphs, pen.glyph()))
    else:
        builder.setupCFF(path.stem, {}, dict.fromkeys(glyphs, pen.getCharString()), {})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Medium", "psName": path.stem})
    builder.setupOS2(usWeightClass=500, sTypoAscender=800, sTypoDescender=-200)
    builder.setupPost()
    builder.save(path)
    return str(path)


def ticks(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_names_that_no_font_has_are_numbered_with_one_key(tmp_path, installed):
    (tmp_path / "broken.ttf").write_text("not a font")
    installed += [made_font(tmp_path / "Pictures.ttf", "🔥", blank=True), str(tmp_path / "broken.ttf")]
    report = page.Page("温度", tmp_path / "out", {"input": NAMES, "output": ["升力"]})
    figure, ax = new_figure()
    plots.plot_components(ax, np.arange(6), NAMES[::-1], "log 升力")
    report.figure("bars", figure, "", ["f jumps with 温度"])
    assert ticks(ax) == ["input 6", "input 5", "input 4", r"\$a\$ <b>", "θ_давление", "input 1"]
    assert ax.get_xlabel() == "log output 1" and figure.get_supxlabel().endswith("jumps with input 1")
    html = report.write().read_text(encoding="utf-8")
    assert html.count("has no font") == 1
    assert (
        "input 1 is \u2068温度" in html
        and "input 6 is \u2068🔥$" in html
        and "output 1 is \u2068升力" in html
    )


@pytest.mark.parametrize("truetype", [True, False])
def test_a_font_that_has_the_letters_is_found_and_used(tmp_path, installed, truetype):
    installed.append(made_font(tmp_path / f"Made{truetype}.otf", "温度", truetype))
    report = page.Page("", tmp_path / "out", {"input": NAMES[:2]})
    figure, ax = new_figure()
    plots.plot_components(ax, [1, 2], NAMES[:2])
    report.figure("bars", figure, "")
    assert ticks(ax) == NAMES[:2] and "has no font" not in report.write().read_text(encoding="utf-8")
    assert (b"+Made" in (tmp_path / "out/figures/bars.pdf").read_bytes()) == truetype
    assert shortened("温度" * 10) == "温度温度温…温度温度温度" == wrapped("温度" * 10)


def test_plots_on_a_users_axes_need_no_page():
    figure = Figure()
    bars, field = figure.subplots(1, 2)
    plots.plot_components(bars, [1, 2], NAMES[:2], "重み")
    plots.plot_field(field, [[0, 0], [1, 0], [0, 1]], [[0, 1, 2]], [1.0], "温")
    figure.savefig(io.BytesIO())
    assert ticks(bars) == ["input 1", NAMES[1]] and bars.get_xlabel() == "U+91CD U+307F"
    assert figure.axes[2].get_ylabel() == "U+6E29"


def test_the_usual_letters_search_for_no_font():
    figure, ax = new_figure()
    plots.plot_components(ax, [1, 2], NAMES[1:3])
    page.png_bytes(figure)
    assert fonts._candidates.cache_info().misses == 0


def test_every_kind_of_page_knows_its_names(tmp_path, monkeypatch):
    shown = []

    def unsaved(figure, **_):
        shown.extend(text.get_text() for text in figure.findobj(Text))
        return b""

    monkeypatch.setattr(page, "_saved", unsaved)
    inputs = {"温度": "beta(0.5, 2)", "압력": "normal(0, 1)"}
    model = pb.Function(lambda x: (x[0] + x[1], [1, 1]), inputs, outputs=["升力"])
    results = (
        pb.analyze(pb.sample(model, samples=64)),
        pb.probability(model, above=2, samples=2000),
        pb.posterior(model, [0.5], 0.5, samples=3000),
    )
    for k, result in enumerate(results):
        shown.clear()
        html = pb.write_report(result, tmp_path / str(k)).read_text(encoding="utf-8")
        assert "input 2" in shown and not any("U+" in text for text in shown)
        assert "input 2 is \u2068압력" in html
