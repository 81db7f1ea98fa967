"""Tables as other programs write them: two files, SALib's bounds, COMSOL, Tecplot and formulas."""

import json
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy import stats

import pdebench as pb
from pdebench.cli.main import build_app
from pdebench.io.tables.bounds import inputs_from

Z = np.random.default_rng(0).uniform(-1, 1, (30, 3))
X = (Z + 1) / 2 * [1, 10, 100]
Y = 9 + Z @ [3, 1, 0.5]
ALL = np.c_[X, Y]
INDEX = np.arange(30)
BOUNDS = "k=0:1,q=0:10,r=0:100"
NAMELESS = "0 1\n0 10\n0 100\n"


def text(*columns, separator=" "):
    return "".join(separator.join(map(repr, row)) + "\n" for row in np.column_stack(columns).tolist())


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def assert_is_clean(run, names=("k", "q", "r")):
    np.testing.assert_allclose(run.x, Z, atol=1e-12)
    np.testing.assert_allclose(run.f, Y, rtol=1e-14)
    assert run.inputs.names == tuple(names)


@pytest.mark.parametrize(
    ("inputs", "outputs", "options"),
    [
        (text(X), text(Y), {}),
        (text(X), "Peak stress\n" + text(Y), {}),
        (text(X), "# y\n" + text(Y), {"output": "y"}),
        (text(X), text(-Y, Y, 2 * Y, Y**2, Y**3), {"output": "1"}),
        (text(X).replace(".", ","), text(Y).replace(".", ","), {"decimal": ","}),
        ("r q k\n" + text(X[:, ::-1]), text(Y), {}),
        ("id k q r\n" + text(INDEX, X), "y ID k\n" + text(Y, INDEX, X[:, 0]), {}),
        (",0,1,2\n" + text(INDEX, X, separator=","), ",0\n" + text(INDEX, Y, separator=","), {}),
    ],
)
def test_inputs_and_outputs_in_two_files(saved, inputs, outputs, options):
    inputs, outputs = (part.replace(".0,", ",") for part in (inputs, outputs))
    assert_is_clean(pb.load_table([saved(inputs), saved(outputs, "y.txt")], bounds=BOUNDS, **options))


def test_the_first_file_has_the_inputs_and_the_second_any_gradients(saved):
    files = saved("k q r\n" + text(X)), saved("y dk dq dr\n" + text(Y, 0 * X + [6, 0.2, 0.01]), "y.txt")
    assert pb.load_table(files, "y").inputs.names == ("k", "q", "r")
    for gradients in (None, "1-3"):
        run = pb.load_table(files, "y", BOUNDS, gradients=gradients)
        np.testing.assert_allclose(run.gradients, 0 * Z + [3, 1, 0.5])


LABELS = [f"run_{k}" for k in INDEX]


def labelled(labels, values):
    return "".join(f"{label} {row}\n" for label, row in zip(labels, text(values).splitlines(), strict=True))


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        (text(X), text(Y[1:]), r"t\.txt has 30 rows, but .*y\.txt has 29"),
        (text(X), "0\n" + text(Y), "has 31; .*header=True"),
        (text(X), "nan\n" + text(Y[1:]), r"y\.txt, row 1 \(line 1\)"),
        (text(X), "y\nnan\n" + text(Y[1:]), r"y\.txt, row 1 \(line 2\)"),
        (text(X), text(Y, -Y), "say which column is the output"),
        (text(X), text(Y).replace(".", ","), "one column with decimal commas"),
        ("run k q r\n" + text(INDEX, X), "id y\n" + text(INDEX, Y).replace("3.0 ", "7.0 ", 1), "line 5"),
        ("job k q r\n" + labelled(LABELS, X), "job y\n" + labelled(sorted(LABELS), Y), "sort the runs"),
    ],
)
def test_two_files_whose_rows_may_not_pair_are_refused(saved, inputs, outputs, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.load_table([saved(inputs), saved(outputs, "y.txt")], bounds=BOUNDS)


@pytest.mark.parametrize("command", ["check", "analyze"])
def test_the_commands_take_two_files(saved, tmp_path, capsys, command):
    files = saved(text(X)), saved(text(Y), "y.txt"), "--bounds", saved("k 0 1\nq 0 10\nr 0 100", "b.txt")
    build_app()([command, *map(str, files), "--out", str(tmp_path / "out"), "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["inputs"] == ["k", "q", "r"]


@pytest.mark.parametrize(
    "bounds",
    [
        NAMELESS,
        "0,1\n0,10\n0,100\n",
        '"min" "max"\n' + NAMELESS,
        "upper;lower\n1,0;0\n10;0\n100;0\n",
        '"min" "max"\n"1" 0 1\n"2" 0 10\n"3" 0 100\n',
        '"min" "max"\n"k" 0 1\n"q" 0 10\n"r" 0 100\n',
        "k 0 1 soil\nq 0 10 soil\n#s 0 5 rain\nr 0 100 rain",
        "k,0,1,Group 1,unif\nq,0,10,NA\nr,0,100,2,unif\n",
        "# name lower_bound upper_bound group dist\nk 0 1 a unif\nq 0 10 a unif\nr 0 100 b unif\n",
    ],
)
def test_bounds_without_names_or_with_groups(saved, bounds):
    table, bounds = saved("run y k q r\n" + text(INDEX, Y, X)), saved(bounds, "b.txt")
    assert_is_clean(pb.load_table(table, "y", bounds))
    assert inputs_from(bounds).upper.tolist() == [1, 10, 100]


def test_a_cell_too_many_is_not_taken_for_the_number_of_a_row(saved):
    with pytest.raises(pb.InputError, match="3 cells for 2 columns"):
        inputs_from(saved("min,max\n0,1,5\n0,2,5\n"))


def test_bounds_go_in_order_only_if_the_count_settles_it(saved):
    bounds, table = saved(NAMELESS, "b.txt"), saved("x3 x1 x2 y z\n" + text(ALL, -Y))
    with pytest.raises(pb.InputError, match="3 inputs for x3, x1, x2, z"):
        pb.load_table(table, "y", bounds)
    assert_is_clean(pb.load_table(table, "y", bounds, "x*"), ["x3", "x1", "x2"])
    with pytest.raises(pb.InputError, match="no column 'k'"):
        pb.load_table(table, "y", BOUNDS)
    assert_is_clean(pb.load_table(saved("k q r y\n" + text(ALL)), "y", [(0, 1), (0, 10), (0, 100)]))
    assert_is_clean(pb.load_table(saved(text(Y, X)), 0, BOUNDS))
    assert pb.load_table(saved(text(Y, X)), 0, BOUNDS, "1,3").inputs.names == ("k", "r")
    with pytest.raises(pb.InputError, match="choose the columns"):
        pb.load_table(saved(text(Y, X)), bounds=BOUNDS)


@pytest.mark.parametrize("header", ["", "k c q r y\n"])
def test_a_fixed_input_needs_no_column_and_must_match_one(saved, header):
    bounds = "k=0:1,c=2.5,q=0:10,r=0:100"
    run = pb.load_table(saved(header + text(X[:, 0], 0 * Y + 2.5, X[:, 1:], Y)), 4, bounds)
    assert_is_clean(run)
    assert run.inputs.fixed == {"c": 2.5}
    assert_is_clean(pb.load_table(saved(header.replace("c ", "") + text(ALL)), 3, bounds))
    with pytest.raises(pb.InputError, match=r"at 2\.5, but its rows differ"):
        pb.load_table(saved(header + text(X[:, 0], Y, X[:, 1:], Y)), 4, bounds)


@pytest.mark.parametrize(
    ("row", "truth"),
    [
        ("2,5,NA,unif", stats.uniform(2, 3)),
        ("2,5,NA,logunif", stats.loguniform(2, 5)),
        ("2,5,NA,norm", stats.norm(2, 5)),
        ("2,0.5,NA,lognorm", stats.lognorm(0.5, scale=np.exp(2))),
        ("4,0.25,NA,triang", stats.triang(0.25, scale=4)),
        ("2,5,loguniform", stats.loguniform(2, 5)),
    ],
)
def test_salibs_two_numbers_mean_what_they_do_there(saved, row, truth):
    inputs, shares = inputs_from(saved(f"a,{row}\n")), np.array([0.1, 0.5, 0.8])
    z = 2 * shares - 1 if inputs.bounded[0] else stats.norm.ppf(shares)
    np.testing.assert_allclose(inputs.to_physical(z[:, None])[:, 0], truth.ppf(shares))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,3,NA,triang", "runs from 0 to the first number"),
        ("1,3,NA,truncnorm", "truncnorm needs four numbers"),
        ("1,3,NA,weibull", "unknown distribution"),
        ("1,3,0.5,NA,triang", "6 cells"),
        ("1,3,norm", "where SALib has a group"),
        ("1,3,logunifrom", "where SALib has a group"),
        ("1,2,3", "where SALib has a group"),
    ],
)
def test_what_salib_could_not_mean_is_refused(saved, row, cause):
    with pytest.raises(pb.InputError, match=f"line 2: .*{cause}"):
        inputs_from(saved(f"a,0,1\nb,{row}\n"))


def test_words_above_a_numeric_header_are_a_title_unless_they_are_asked_for(saved):
    table = saved("Wing study\n0 1\n" + text(X[:, 0], Y))
    np.testing.assert_array_equal(pb.load_table(table, 1, inputs=0).f, Y)
    assert len(pb.load_table(table, "study", inputs="Wing", failed=[])) == 31


def test_salibs_truncnorm_is_read_under_the_advised_header(saved):
    inputs = inputs_from(saved("name,lower,upper,mean,std,dist\na,1,4,2,0.5,truncnorm\n"))
    assert inputs.to_physical([[0.5]])[0, 0] == pytest.approx(
        stats.truncnorm(-2, 4, 2, 0.5).ppf(stats.norm.cdf(0.5))
    )


@pytest.mark.parametrize("title", ["runs,30", "Study\nruns,30,,", "# runs,30", "runs,30,seed,1"])
@pytest.mark.parametrize("width", [2, 3, 4])
@pytest.mark.parametrize("header", ["", "numbers", "pandas"])
def test_a_title_with_numbers_is_neither_a_header_nor_a_run(saved, title, width, header):
    rows = text(ALL[:, -width:], separator=",").splitlines()
    rows = [",".join(map(str, range(width)))] * bool(header) + rows
    if header == "pandas":
        rows = [f"{label},{row}" for label, row in zip(["", *INDEX], rows, strict=True)]
    last = width - (header != "pandas")
    run = pb.load_table(saved("\n".join([title, *rows])), last, inputs=last - 1)
    np.testing.assert_array_equal(run.f, Y)


TOP = "% Model:              a b.mph\n% Version:            COMSOL 6.2\n% Table:              Table 1 - x\n"
LONG = "Stress tensor, yy-component (N/(m*m))"


def comsol(names, widths=(25,) * 4):
    rows = [[f"% {names[0]}", *names[1:]], *ALL.tolist()]
    return TOP + "".join("".join(map(str.ljust, map(str, row), widths)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("names", "widths"),
    [
        (["k (m)", "q (Pa)", "r", "Peak stress (N/m^2)"], [25] * 4),
        (["k (m)", LONG, "r (1) @ t=1, lc=3", "y"], [25] * 4),
        (["k (m)", "Flow rate at the outlets", "r", "y"], [25] * 4),
        (["k (m)", "Temperature (K), probe of the hot side", "r", "y"], [25, 39, 25, 25]),
    ],
)
def test_comsols_names_hold_spaces_and_units(saved, names, widths):
    run = pb.load_table(saved(comsol(names, widths)), names[3], saved(NAMELESS, "b.txt"))
    assert_is_clean(run, names[:3])


def test_comsols_csv_and_names_without_their_units(saved):
    top = '% Model,a.mph\n% Version,COMSOL 6.2\n% Date,"Jan 2 2027, 10:00"\n% Nodes,30\n'
    for output in (f'"{LONG}"', "int1(x, y) (m^2)"):
        table = saved(f"{top}% k (m),q (Pa),r,{output}\n" + text(ALL, separator=","))
        assert_is_clean(pb.load_table(table, output.strip('"'), BOUNDS), ["k (m)", "q (Pa)", "r"])


def test_comsols_names_that_run_together_are_not_guessed(saved):
    table = saved(comsol(["k", "Temperature (K), probe at the hot_side", "r", "y"]))
    with pytest.raises(pb.InputError, match="by position"):
        pb.load_table(table, "y", inputs="k")
    assert_is_clean(pb.load_table(table, 3, BOUNDS))
    with pytest.raises(pb.InputError, match="heads another table"):
        pb.load_table(saved(comsol("kqry") + comsol("kqrz")), "y", BOUNDS)


VARIABLES = 'TITLE = "ZONE 3, x=1"\nVARIABLES = "k"\n"q", "r"\n# a remark\n"Drag, total"\n'


def wrapped(values, length):
    return "".join(text([part]) for part in np.split(values.ravel(), range(length, values.size, length)))


@pytest.mark.parametrize(
    "content",
    [
        VARIABLES + text(ALL, separator=", "),
        "variables=k,q r y\nzone i=30, f=point\n" + text(ALL),
        VARIABLES + 'ZONE T="a"\n' + text(ALL[:9]) + 'ZONE T="F=BLOCK", I=7, J=3\n' + text(ALL[9:]),
        VARIABLES + "ZONE I=30\n" + text(ALL),
        VARIABLES + "ZONE\n I=30, K=1, ZONETYPE=Ordered\n DATAPACKING=POINT\n" + wrapped(ALL, 3),
        VARIABLES + "ZONE I=30 DATAPACKING = BLOCK\n DT=(DOUBLE DOUBLE )\n" + wrapped(ALL.T, 4),
        VARIABLES + "".join("ZONE I=5, J=3, F=BLOCK\n" + text(half.T) for half in np.split(ALL, 2)),
    ],
)
def test_tecplots_zones_in_either_packing(saved, content):
    assert_is_clean(pb.load_table(saved(content), bounds=BOUNDS))


@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        ("ZONE I=31\n" + text(ALL), "120 values, not 31 points"),
        ("ZONE I=29, F=BLOCK\n" + text(ALL.T), "120 values, not 29 points"),
        ("ZONE F=BLOCK\n" + wrapped(ALL.T, 4), "size with I="),
        ("ZONE I=30\n" + wrapped(ALL.T, 5), "DATAPACKING=POINT or BLOCK"),
        ("ZONE I=30\n" + wrapped(ALL.T, 4), "DATAPACKING=POINT or BLOCK"),
        ("ZONE I=30, ZONETYPE=Ordered\n" + wrapped(ALL.T, 4), "DATAPACKING=POINT or BLOCK"),
        ("ZONE N=30, E=1, F=FEPOINT\n" + text(ALL) + "1 2 3 4\n", "is a mesh"),
        ("ZONE I=30, F=BLOCK, VARLOCATION=([4]=CELLCENTERED)\n" + text(ALL.T), "is a mesh"),
        (text(ALL) + "VARIABLES = q k r y\n" + text(ALL), "differ from those above"),
        (text(ALL) + "GEOMETRY T=LINE\n1 2 3 4\n", "no ZONE record"),
    ],
)
def test_a_zone_that_is_no_plain_table_is_refused(saved, zone, cause):
    with pytest.raises(pb.InputError, match=cause):
        pb.load_table(saved(VARIABLES + zone), bounds=BOUNDS)


def test_a_quote_that_is_never_closed_swallows_no_rows(saved):
    rows = text(ALL, separator=",").replace("\n", ",ok\n").splitlines(keepends=True)
    rows[20] = rows[20].replace("ok", '"slow')
    with pytest.raises(pb.InputError, match="line 22 is never closed"):
        pb.load_table(saved("k,q,r,y,note\n" + "".join(rows)), "y", BOUNDS)


def workbook(path, rows, stored="<v></v>"):
    """With formulas whose stored value is as given."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name).decode().replace("<v />", "<v></v>") for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, part in parts.items():
            new.writestr(name, part.replace("<v></v>", stored))
    return path


@pytest.mark.parametrize("stored", ["<v></v>", "", "<v>0</v>"])
def test_formulas_with_no_stored_values_matter_only_where_they_are_used(tmp_path, stored):
    rows = [[*"kqryz"], *([*row, "=2*A2"] for row in ALL.tolist()), ["Mean", "=AVERAGE(B2:B31)"]]
    path = workbook(tmp_path / "t.xlsx", rows, stored)
    assert_is_clean(pb.load_table(path, "y", BOUNDS))
    for options in ({"output": "z", "bounds": BOUNDS}, {"output": "y", "inputs": "*", "drop_missing": True}):
        with pytest.raises(pb.InputError, match=r"line 2\): 'z' is a formula .* recalculate .* save"):
            pb.load_table(path, **options)
    with pytest.raises(pb.InputError, match="upper of 'k' is a formula"):
        inputs_from(workbook(path, [["k", 0, "=1+1"]], stored))


def test_a_formulas_stored_value_is_used(tmp_path):
    assert inputs_from(workbook(tmp_path / "b.xlsx", [["k", 0, "=1+1"]], "<v>2</v>")).upper == [2]
