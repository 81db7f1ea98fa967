import numpy as np
import pytest
from scipy import stats

import pdebench as pb
from pdebench.core.errors import InputError
from pdebench.core.input_specs import input_from_spec
from pdebench.core.inputs import Inputs
from pdebench.core.random_input import Input
from pdebench.io.tables.bounds import inputs_from

EXPECTED = [Input("a", "uniform", 0.5, 1.5), Input("b", "loguniform", 0.001, 10)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv", "name,lower,upper,distribution\na,0.5,1.5,\nb,1e-3,10,log-uniform\n"),
        ("b.csv", "\ufeffRanges\n\nUnit;Max;Min;Parameter;Scale\nm;1,5;0,5;a;linear\n;10;0,001;b;log\n"),
        ("b.txt", "# name lower upper dist\na 0.5 1.5\nb 0.001 10 loguniform\n"),
        ("b.csv", ",name,lower,upper,dist\n,,[m],[m],\n,a,0.5,1.5,\n,b,1e-3,10,log\n,Total,0.501,11.5,\n"),
        ("b.csv", "a,0.5,1.5\nb,0.001,10,loguniform\n"),
        ("b.csv", "name,nominal,percent,lower,upper,dist\na,1,50%,,,\nb,,,0.001,10,log\n"),
        ("b.toml", '[inputs]\na = "1 ± 50%"\nb = {lower = 1e-3, upper = 10, distribution = "loguniform"}'),
        (
            "b.toml",
            '[[inputs]]\nname="a"\nnominal=1\npercent=50\n[[inputs]]\nname="b"\nmin=1e-3\nmax=10\ndist="log"',
        ),
    ],
)
def test_files_of_bounds(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert list(inputs_from(tmp_path / name)) == EXPECTED


def test_short_forms():
    assert list(Inputs("a=1+-50%, b=0.001:10:log")) == EXPECTED
    assert list(Inputs(2)) == [Input(name, "uniform", -1, 1) for name in ("x1", "x2")]
    assert list(Inputs(np.array([[0.5, 1.5]]))) == [Input("x1", "uniform", 0.5, 1.5)]
    assert input_from_spec("c", "-10 ± 20%") == Input("c", "uniform", -12, -8)


def test_log_normal_mean_and_std_are_those_of_the_input_itself():
    item = input_from_spec("k", {"distribution": "lognormal", "mean": 3, "std": 2})
    density = stats.lognorm(item.b, scale=np.exp(item.a))
    assert (density.mean(), density.std()) == pytest.approx((3, 2))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2,1", "line 3.*must be below"),
        ("b,,1", "line 3.*needs lower and upper"),
        ("b,one,2", "line 3.*'one'"),
        ("b,0,1,loguniform", "must be positive"),
        ("b,0,1,normal", "needs mean and std"),
        ("b,0,1,gamma", "unknown distribution"),
        ("b,0,5,1,5", "5 cells"),
        ("a,0,1", "listed 2 times"),
    ],
)
def test_faults_name_the_line_or_input(tmp_path, row, message):
    (tmp_path / "b.csv").write_text(f"name,lower,upper,distribution\na,0,1\n{row}\n")
    with pytest.raises(InputError, match=message):
        inputs_from(tmp_path / "b.csv")


@pytest.mark.parametrize("text", ["a=1+-50%, b=0.001:10:log", ["a=1±50%", "b=1e-3:10:loguniform"]])
def test_text_describes_inputs_wherever_they_are_taken(tmp_path, text):
    x = Inputs(EXPECTED).to_physical(np.random.default_rng(0).uniform(-1, 1, (20, 2)))
    np.savetxt(tmp_path / "t.txt", np.c_[x, x.sum(axis=1)], header="a b y")
    owners = pb.Function(sum, text), pb.Command("echo", text), pb.load_table(tmp_path / "t.txt", bounds=text)
    assert [list(owner.inputs) for owner in owners] == [EXPECTED] * 3
    with pytest.raises(InputError, match="their ranges go in `bounds`"):
        pb.load_table(tmp_path / "t.txt", inputs=text)


@pytest.mark.parametrize("name", ["2", "a=0:1"])
def test_a_file_comes_before_a_description(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert inputs_from(name).names != ("c",)
    (tmp_path / name).write_text("c,0,1\n")
    assert inputs_from(name).names == ("c",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bounds.csv", "cannot read bounds.csv"),
        ("runs/Re=100/bounds", "cannot read runs"),
        ("12:30/Re=100.toml", "cannot read 12"),
        ("a,b", "neither a file nor a description"),
        ("0:1,0:1", "with a name and a range"),
        ("a=0:1,b", "with a name and a range"),
        ("L/D=2:1", "input 'L/D': the lower bound"),
        ("a=0..1", "input 'a': should be .*lower:upper"),
        ("a=5+-1", "input 'a': should be .*percent%"),
        ("a=0:one", "input 'a': upper should be a number"),
    ],
)
def test_a_mistake_is_explained_as_the_file_or_description_that_was_meant(text, message):
    with pytest.raises(InputError, match=message):
        inputs_from(text)
