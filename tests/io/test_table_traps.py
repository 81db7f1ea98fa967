"""Tables whose rows are not all independent, successful runs from the stated density."""

import json
import re

import numpy as np
import pytest
from scipy.stats import qmc

import pdebench as pb
from pdebench.estimators.linear_check import CLEAR, NONE
from pdebench.estimators.repeated_rows import repeat_groups
from pdebench.io.tables.bounds import inputs_from

CUBE = dict.fromkeys("abc", (-1, 1))


def box(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3))


@pytest.fixture
def load(tmp_path):
    def load(*columns, header="a,b,c,y", **options):
        np.savetxt(tmp_path / "t.csv", np.column_stack(columns), "%.17g", ",", header=header, comments="")
        return pb.load_table(tmp_path / "t.csv", **{"output": "y", "bounds": CUBE, **options})

    return load


X = box(60)
Y = 12 + X @ [1, 0.3, 0]
INDEX = np.arange(60)
BY_POSITION = {"bounds": None, "inputs": "1-3", "output": "4"}


@pytest.mark.parametrize("header", [",0,1,2,0", ",0,1,0,1", ",0,0,0,0", ",0,1,2,y"])
def test_the_header_of_joined_frames_is_no_run(load, header):
    np.testing.assert_array_equal(load(INDEX, X, Y, header=header, **BY_POSITION).f, Y)


def test_such_a_header_with_no_index_is_asked_about(load):
    columns = {"bounds": None, "inputs": [0, 1, 2], "output": 3}
    with pytest.raises(pb.InputError, match="header=True or header=False"):
        load(X, Y, header="0,1,2,0", **columns)


@pytest.mark.parametrize("levels", [",0,0,0,0,0", ",0,0,0,0,1", ",,,,0,1", ",0,0,0,0,0\nrun,,,,,"])
def test_further_levels_of_a_header_are_no_runs(load, levels):
    np.testing.assert_array_equal(load(INDEX, X, Y, -Y, header=f",a,b,c,y,z\n{levels}").f, Y)


def test_a_row_of_zeros_is_a_run_only_if_it_fits(load):
    with pytest.raises(pb.InputError, match=r"row 1 \(line 2\)"):
        load(X, Y, header="a,b,c,y\n0,0,0,0")
    assert len(load(X, Y - 12, header="a,b,c,y\n0,0,0,0")) == 61


@pytest.mark.parametrize("marker", [-1, 0, -999, 9999, -999.25, 1e30, -9.99e9, np.finfo(float).max])
@pytest.mark.parametrize("failed", [INDEX == 7, INDEX % 5 == 0, X[:, 2] > 0.5, INDEX > 15])
def test_marks_of_failure_are_refused_or_dropped(load, marker, failed):
    y = np.where(failed, marker, Y)
    with pytest.raises(pb.InputError, match=rf"row {failed.argmax() + 1} \(.*failed=\[") as refusal:
        load(X, y)
    advised = json.loads(str(refusal.value).split("failed=")[1].split()[0])
    np.testing.assert_array_equal(load(X, y, failed=advised).f, Y[~failed])


@pytest.mark.parametrize("y", [2 * X[:, 0] + X[:, 1], np.exp(2 * X[:, 0]), np.sum(X**2, axis=1)])
@pytest.mark.parametrize("marker", [0, -1])
def test_marks_among_the_true_outputs_are_found(load, y, marker):
    y = np.where(INDEX % 5 == 0, marker, y)
    with pytest.raises(pb.InputError, match="12 of 60 rows"):
        load(X, y)
    assert len(load(X, y, failed="none")) == 60


def test_several_marks_and_those_of_a_gradient(load):
    with pytest.raises(pb.InputError, match=r"failed=\[-999,-1\] "):
        load(X, np.r_[-1, -1, -999, Y[3:]])
    gradients = np.where(INDEX[:, None] == 4, -9999, 2 * X)
    table = (X, np.sum(X**2, axis=1), gradients)
    with pytest.raises(pb.InputError, match=r"row 5 .*'da' is -9999"):
        load(*table, header="a,b,c,y,da,db,dc")
    assert len(load(*table, header="a,b,c,y,da,db,dc", failed=-9999)) == 59


@pytest.mark.parametrize(
    "output",
    [
        lambda a, b: np.maximum(a + b / 3, 0),
        lambda a, b: np.clip(2 * a + b, -1, 1),
        lambda a, b: np.sign(a) * np.maximum(np.abs(a) - 0.3, 0),
        lambda a, b: np.round(a - b, 1),
        lambda a, b: np.floor(3 * a),
        lambda a, b: a / b,
        lambda a, b: 1e20 * np.exp(9 * a),
    ],
)
def test_outputs_that_truly_rest_on_round_values_are_kept(load, output):
    for seed, count in enumerate([25, 60, 400] * 3):
        x = box(count, seed)
        assert len(load(x, output(x[:, 0], x[:, 1]))) == count


def test_without_bounds_the_mean_is_that_of_the_rows(load):
    x = np.random.default_rng(0).standard_normal((60, 3))
    y = 10 + x.sum(axis=1)
    run = load(x, y, bounds=None, inputs="a,b,c")
    mean = pb.analyze(run).mean
    assert run.reliable
    assert (mean.mean, mean.error) == pytest.approx((y.mean(), y.std(ddof=1) / 60**0.5), rel=0.1)
    assert mean.mean == pytest.approx(y.mean())


MANY = box(600)


@pytest.mark.parametrize(
    ("x", "said"),
    [
        (np.c_[MANY[:, :2], -0.75 * MANY[:, 0] + 0.25 * MANY[:, 2]], r"a and c correlate at -0\.9[456]"),
        (MANY[np.abs(MANY[:, 0]) + np.abs(MANY[:, 1]) < 1], "a and b depend"),
        (np.c_[MANY[:, :2], 2 * MANY[:, 1] ** 2 - 1], "b and c depend"),
        (MANY * [1, 0.8, 1], "distribution of b,"),
        (np.c_[MANY[:, :2], np.abs(MANY[:, 2])], "distribution of c,"),
        (np.c_[(MANY[:, 0] + box(600, 1)[:, 0]) / 2, MANY[:, 1:]], "distribution of a,"),
    ],
)
def test_rows_from_another_density_say_so_and_keep_their_own_mean(load, x, said):
    y = np.exp(x.sum(axis=1))
    run = load(x, y, y, y, y, header="a,b,c,y,da,db,dc")
    assert not run.space.reliable
    assert re.search(said, " ".join(run.warnings))
    assert pb.analyze(run).mean.mean == pytest.approx(y.mean())


def test_usual_designs_follow_their_density(load):
    grid = np.stack(np.meshgrid(*[np.linspace(-0.9, 0.9, 10)] * 3), axis=-1).reshape(-1, 3)
    designs = [box(count, seed) for seed in range(8) for count in (8, 20, 300)]
    designs += [2 * qmc.Sobol(3, rng=0).random(256) - 1, 2 * qmc.LatinHypercube(3, rng=0).random(30) - 1]
    for x in [*designs, grid, box(5000).round(2)]:
        run = load(x, 5 + np.sin(x @ [1, 0.7, 0.2]))
        assert run.reliable
        assert len(run) == len(x)


@pytest.mark.parametrize("jitter", [0, 1e-8, 1e-3, 1e-2])
@pytest.mark.parametrize("inputs", [2, 5, 8])
def test_repeated_noise_is_judged_as_its_distinct_rows_are(inputs, jitter):
    trends = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(np.repeat(rng.uniform(-1, 1, (12, inputs + 1)), 10, axis=0))
        rows += jitter * rng.uniform(-1, 1, rows.shape)
        check = pb.linear_check(rows[:, 1:], rows[:, 0])
        assert 10 <= len(check.f) <= 13
        trends += check.verdict != NONE
    assert trends <= 1


def test_a_table_of_repeats_gives_the_intervals_and_errors_of_its_distinct_rows(load):
    table = np.c_[X, np.sum(X**2, axis=1), 2 * X][:20]
    once, often = (load(np.tile(table, (k, 1)), header="a,b,c,y,da,db,dc") for k in (1, 10))
    assert "200 rows repeat 20 points" in " ".join(often.config.details["notes"])
    np.testing.assert_allclose(often.space.intervals, once.space.intervals)
    assert often.moments.mean_error == pytest.approx(once.moments.mean_error)
    assert pb.fit_ridge(often).held_out.r2 == pytest.approx(pb.fit_ridge(once).held_out.r2)
    with pytest.raises(pb.InputError, match="40 rows repeat 4 points"):
        load(np.tile(table[:4, :4], (10, 1)))


def test_replicates_of_a_noisy_code_all_count(load):
    x = np.tile(X[:6], (20, 1))
    run = load(x, 3 * x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 120))
    check = pb.check(run)
    assert (len(check.f), check.verdict) == (120, CLEAR)
    # Six points have five degrees of freedom, however often they are repeated.
    student = 2.571 / 1.96 * 3 * X[:6, 0].std(ddof=1) / 6**0.5
    assert student < run.moments.mean_error < 1.3 * student


@pytest.mark.parametrize("second_order", [False, True])
def test_saltellis_design_is_judged_by_its_independent_rows(load, second_order):
    own = np.eye(8, dtype=bool)
    from_b = np.vstack([own[0] & False, own, *[~own] * second_order, own[0] | True])
    options = {"header": "a,b,c,d,e,f,g,h,y", "bounds": dict.fromkeys("abcdefgh", (-1, 1))}
    for seed in range(5):
        a, b = np.random.default_rng(seed).uniform(-1, 1, (2, 16, 1, 8))
        x = np.where(from_b, b, a).reshape(-1, 8)
        run = load(x, y := x[:, 0] + 2 * x[:, 1], **options)
        check, ends = pb.check(run), y.reshape(16, -1)[:, [0, -1]]
        assert (run.reliable, check.verdict, len(check.f)) == (True, CLEAR, len(x))
        assert 1 <= run.moments.mean_error / (ends.std(ddof=1) / 32**0.5) < 1.3
        assert pb.linear_check(x, np.sin(997 * x[:, 0])).verdict == NONE


def test_crowded_but_distinct_points_are_no_repeats():
    for seed in range(5):
        normal = np.random.default_rng(seed).standard_normal((1000, 4))
        for x in (normal[:, :1], np.exp(normal), normal[:, :1] + 0.2 * normal):
            assert repeat_groups(x) is None


@pytest.mark.parametrize("name", ["Total", "sum", "Mean", "max", "#blades"])
@pytest.mark.parametrize("ends", ["-1,1", "-2,2"], ids=["own range", "sum of the others"])
def test_an_input_may_be_named_like_a_footer(load, tmp_path, name, ends):
    (bounds := tmp_path / "b.csv").write_text(f"name,lower,upper\na,-1,1\nb,-1,1\n{name},{ends}\n")
    assert load(X, Y, header=f"a,b,{name},y", bounds=bounds).inputs.names == ("a", "b", name)


def test_a_total_is_told_from_an_input_by_its_sums_and_the_table(load, tmp_path):
    (bounds := tmp_path / "b.csv").write_text("name,lower,upper\na,-1,1\nb,-1,1\nTotal,-2,2\n")
    assert load(X, Y, bounds=bounds).inputs.names == ("a", "b")
    assert load(X, Y, header="a,b,c,Total", output="Total", bounds=bounds).inputs.names == ("a", "b")
    with pytest.raises(pb.InputError, match="line 4: 'Total' may be an input"):
        inputs_from(bounds)
    bounds.write_text("name,lower,upper\na,-1,1\nb,-1,1\nTotal,3,9\n")
    assert inputs_from(bounds).names == ("a", "b", "Total")


def test_advice_is_in_flags_on_the_command_line_and_can_be_followed(load, monkeypatch):
    monkeypatch.setattr("pdebench.core.wording._as_flags", True)
    y = np.where(INDEX == 7, -999, Y)
    with pytest.raises(pb.InputError, match=r"--failed=-999 .* --failed=none .* --rows"):
        load(X, y)
    assert [len(load(X, y, failed=text)) for text in ("-999", "none")] == [len(Y) - 1, len(Y)]
