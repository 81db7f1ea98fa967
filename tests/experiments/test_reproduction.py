"""The whole talk on a coarse mesh, against the published and independent values."""

import csv
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb
from pdebench.experiments import protocol, reproduction
from pdebench.experiments.settings import TALK_LENGTHS, TALK_VARIANCES, SweepSettings
from pdebench.report.file_names import talk_files

REFERENCE = json.loads((Path(__file__).parents[1] / "data/diffusion.json").read_text())


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return pb.reproduce(tmp_path_factory.mktemp("talk"), mesh=32, samples=4096, repeats=30)


def table(talk, name):
    with (talk.report.parent / f"tables/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_figure_is_on_the_page_and_in_both_formats(talk):
    folder = talk.report.parent
    names = {path.stem for path in folder.glob("figures/*.png")}
    assert names == {path.stem for path in folder.glob("figures/*.pdf")}
    assert talk.report.read_text(encoding="utf-8").count("data:image/png") == len(names)
    assert sum(name.startswith("sweep-") for name in names) == 14
    for case in ("long", "short"):
        kinds = (
            "realisation-1",
            "eigenvalues",
            "subspace-errors",
            "eigenvector-field",
            "summary",
            "protocol",
        )
        assert {f"{case}-{kind}" for kind in kinds} <= names
        assert pb.load(folder / f"{case}.h5").config.model["length"] == REFERENCE[case]["length"]


def test_every_result_shows_itself_briefly(talk):
    case, curve = talk.benchmarks[0], talk.sweep.curve(1)
    parts = [talk.sweep, talk.sweep.cases[0], curve, curve.fit, case, case.placements[0], talk.publication]
    for result in (talk, *parts):
        name = type(result).__name__
        assert getattr(pb, name) is type(result)
        assert repr(result).startswith(f"<{name}") and len(repr(result)) < 500
        assert name in result._repr_html_()


def test_every_file_is_known_before_the_work(talk):
    listed = (talk.report.parent / "pdebench.sha256").read_text().splitlines()
    assert {line.split()[1] for line in listed} == set(talk_files(TALK_LENGTHS, TALK_VARIANCES))


def test_table_holds_the_independent_solvers_first_eigenvalues(talk):
    rows = table(talk, "sweep")
    for case, own in zip(("long", "short"), (rows[:7], rows[7:]), strict=True):
        expected = [
            spectrum["eigenvalues"][0] for spectrum in REFERENCE[case]["variance_sweep_mesh_32"].values()
        ]
        np.testing.assert_allclose([float(row["λ₁"]) for row in own[:6]], expected[:6], rtol=0.02)


def test_published_ratios_lie_within_our_spread(talk):
    rows = table(talk, "published-ratios")
    cited = [
        REFERENCE[case]["published_300_samples"]["eigenvalue_2_to_5_over_1"] for case in ("long", "short")
    ]
    assert [float(row["published"]) for row in rows] == cited[0] + cited[1]
    assert {row["verdict"] for row in rows} == {"inside the central 95%"}


def test_first_repeat_is_the_protocols_own_run(talk):
    for case in talk.benchmarks:
        gradients = talk.protocol_sweep.run(case.length, 1).gradients
        expected = np.linalg.eigvalsh(gradients.T @ gradients / 300)[::-1][:5]
        np.testing.assert_allclose(case.repeated[0], expected, rtol=1e-8)


def test_protocol_keeps_the_published_percentile_bootstrap(talk):
    run, random = talk.protocol_sweep.run(0.01, 1), np.random.default_rng(0)
    resampled = [
        np.linalg.svdvals(run.gradients[random.integers(300, size=300)])[:3] ** 2 / 300 for _ in range(400)
    ]
    assert run.space.intervals[:3, 1] == pytest.approx(np.percentile(resampled, 97.5, axis=0), rel=0.05)
    assert run.space.intervals[1, 0] > pb.active_subspace(run.gradients).intervals[1, 0]


def test_protocol_is_shown_to_fail_at_high_variance(talk):
    last = table(talk, "long-protocol-sweep")[-1]
    assert float(last["share of best"]) < 1e-10 and last["covers best"] == "no"


def test_linear_check_finds_the_long_cases_direction_on_log_f(talk):
    on_f, on_log = talk.benchmarks[0].check_angles
    assert 10 < on_f < 35 and on_log < 3


@pytest.mark.parametrize(
    ("value", "verdict", "percentile"),
    [(49.5, "inside the central 95%", 50), (0.5, "in a tail", 1), (200, "outside all runs", 100)],
)
def test_placement_follows_the_data(value, verdict, percentile):
    placed = protocol.place(value, np.arange(100.0))
    assert (placed.verdict, placed.percentile) == (verdict, percentile)


@pytest.mark.parametrize("change", [{"terms": 5}, {"samples": 2}, {"repeats": 1}])
def test_too_small_a_problem_is_refused_by_name(tmp_path, change):
    with pytest.raises(pb.InputError, match=next(iter(change))):
        pb.reproduce(tmp_path / "out", mesh=4, **change)
    assert not (tmp_path / "out").exists()


@pytest.fixture
def undrawn(monkeypatch):
    """With two variances at each length, and no report."""
    monkeypatch.setattr(reproduction, "SweepSettings", partial(SweepSettings, variance=(1, 4)))
    monkeypatch.setattr(reproduction, "_draw", lambda folder, result: folder)


def methods(talk):
    return [case.run.config.method for case in talk.sweep.cases]


def test_by_default_levels_serve_all_but_the_two_cases_and_the_protocol(tmp_path, undrawn):
    talk = pb.reproduce(tmp_path, mesh=64, terms=20, repeats=10, tolerance="10%")
    assert methods(talk) == ["auto", "multilevel"] * 2
    assert {case.run.config.method for case in talk.protocol_sweep.cases} == {"mc"}
    expected = REFERENCE["long"]["variance_sweep_mesh_32"]["4"]["eigenvalues"][0]
    run = talk.sweep.run(1, 4)
    assert len(run.levels) > 1
    assert run.space.eigenvalues[0] == pytest.approx(expected, rel=0.1)
    assert run.f == pytest.approx(pb.Diffusion(mesh=64, terms=20, variance=4).values(run.x), rel=1e-8)


def test_a_folder_keeps_its_method(tmp_path, undrawn):
    small = partial(pb.reproduce, tmp_path, mesh=4, terms=6, repeats=10)
    first, extended = small(samples=64), small(max_samples=128)
    assert methods(first) == methods(extended) == ["auto"] * 4
    np.testing.assert_array_equal(extended.sweep.run(1, 4).x[:64], first.sweep.run(1, 4).x)
    with pytest.raises(pb.InputError, match="method"):
        small(method="multilevel")
