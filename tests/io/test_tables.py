import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdebench.core.errors import InputError
from pdebench.io.tables import table as table_file
from pdebench.io.tables.cells import number
from pdebench.io.tables.load import load_table
from pdebench.io.tables.settings import TableSettings

BOUNDS = {"span": (2, 6), "load": (100, 10000, "loguniform"), "gap": (-0.01, 0.03)}
HEADER = ["Run", "span", "load", "gap", "f", "other", "dspan", "dload", "dgap"]
Z = np.random.default_rng(1).uniform(-1, 1, (40, 3))
F = np.exp(Z @ [0.5, -0.3, 0.2])
SLOPES = F[:, None] * [0.5, -0.3, 0.2]
X = np.c_[4 + 2 * Z[:, 0], 1000 * 10 ** Z[:, 1], 0.01 + 0.02 * Z[:, 2]]
RAW_SLOPES = SLOPES / np.c_[np.full(40, 2), X[:, 1] * np.log(10), np.full(40, 0.02)]


def cells(slopes=RAW_SLOPES):
    numbers = np.c_[X, F, 3 * Z[:, 0] + Z[:, 1], slopes].tolist()
    return [list(HEADER), *([str(k + 1), *map(repr, row)] for k, row in enumerate(numbers))]


def text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture(params=[40_000, 55], ids=["one block", "many blocks"])
def load(request, tmp_path, monkeypatch):
    monkeypatch.setattr(table_file, "_BLOCK_CELLS", request.param)

    def load(content, **options):
        path = tmp_path / "runs.csv"
        path.write_bytes((content if isinstance(content, str) else text(content)).encode())
        return load_table(path, **{"output": "f", "bounds": BOUNDS, **options})

    return load


def assert_is_the_clean_table(run):
    np.testing.assert_allclose(run.x, Z, atol=1e-12)
    np.testing.assert_array_equal(run.f, F)
    np.testing.assert_allclose(run.gradients, SLOPES, rtol=1e-12)


def notes(run):
    return " ".join(run.config.details["notes"])


CLEAN = cells()
FORMS = {
    "csv": text(CLEAN),
    "tsv": text(CLEAN, "\t"),
    "spaces": text(CLEAN, "   "),
    "numpy header": "# " + text(CLEAN, " "),
    "decimal commas": text(CLEAN, ";").replace(".", ","),
    "spaces and decimal commas": text(CLEAN, " ").replace(".", ","),
    "quoted decimal commas": text([[f'"{cell}"'.replace(".", ",") for cell in row] for row in CLEAN]),
    "bom and crlf": "\ufeff" + text(CLEAN).replace("\n", "\r\n"),
    "title": "Wing study, 2024; final\n\n" + text(CLEAN),
    "title like Tecplot's": "Variables = span, load and gap\n" + text(CLEAN),
    "padded title": "Wing study;;;;;;;;\n" + text(CLEAN, ";").replace(".", ","),
    "units": text([HEADER, ["", "m", "N", "mm", "J", "K", "a", "b", "c"], *CLEAN[1:]]),
    "empty rows": text([*CLEAN[:9], [], [""] * 9, *CLEAN[9:], []]),
    "trailing separator": text(CLEAN).replace("\n", ",\n"),
    "repeated header": text([*CLEAN[:20], HEADER, *CLEAN[20:]]),
    "totals": text([*CLEAN, ["Mean", *CLEAN[5][1:]]]),
    "labels": text([[*row, '"a, b\nc"' if k % 9 == 1 else "ok"] for k, row in enumerate(CLEAN)]),
    "row names of R": text([HEADER[1:], *CLEAN[1:]], " "),
    "fortran": text(
        [HEADER, *([f"{float(cell):.17E}".replace("E", "D") for cell in row] for row in CLEAN[1:])]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_spelling_gives_the_clean_result(load, form):
    assert_is_the_clean_table(load(FORMS[form]))


def test_workbook_with_a_title_and_its_bounds_on_another_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Study"], [], HEADER, *([float(cell) for cell in row] for row in CLEAN[1:])]:
        book.active.append(row)
    ranges = book.create_sheet("Bounds")
    for row in [
        ["name", "lower", "upper", "distribution"],
        *([name, *rest] for name, rest in BOUNDS.items()),
    ]:
        ranges.append(row)
    book.save(path := tmp_path / "runs.xlsx")
    np.testing.assert_allclose(load_table(path, "f", bounds=path, sheet="Sheet").x, Z, atol=1e-12)
    with pytest.raises(InputError, match="with sheet"):
        load_table(path, "f", bounds=path)


def by_number(first):
    return {
        "bounds": {str(first + k): spec for k, spec in enumerate(BOUNDS.values())},
        "output": str(first + 3),
    }


def test_no_header_goes_by_position(load):
    assert_is_the_clean_table(load(CLEAN[1:], **by_number(1), gradients="6-8"))


def test_numeric_header_is_no_data_and_its_numbers_are_never_guessed(load):
    table = [["", *map(str, range(8))], *CLEAN[1:]]
    assert_is_the_clean_table(load(table, **by_number(1), gradients="6-8"))
    assert_is_the_clean_table(load(table, **by_number(0), gradients="5-7"))
    with pytest.raises(InputError, match="columns_by='name' or"):
        load(table, bounds=None, inputs="1-3", output="4")
    np.testing.assert_array_equal(load(table, bounds=None, inputs=[1, 2, 3], output=4).f, F)
    np.testing.assert_array_equal(load(table, bounds=None, inputs="0-2", output="3", columns_by="name").f, F)


def test_own_ranges_are_used_and_said(load):
    run = load(CLEAN, bounds=None, inputs="span,gap", gradients=False)
    np.testing.assert_allclose([run.x.min(axis=0), run.x.max(axis=0)], [[-1, -1], [1, 1]])
    assert "own ranges" in notes(run)


def test_columns_that_are_not_inputs_never_become_inputs(load):
    with pytest.raises(InputError, match="with bounds or inputs"):
        load(CLEAN, bounds=None)
    with pytest.raises(InputError, match="'Run' numbers the runs"):
        load(CLEAN, bounds=None, inputs="Run,span")
    with pytest.raises(InputError, match="'other'"):
        load(CLEAN, bounds=None, inputs="*")
    without_other = [row[:5] + row[6:] for row in CLEAN]
    assert load(without_other, bounds=None, inputs="*", gradients=False).inputs.names == tuple(BOUNDS)


@pytest.mark.parametrize("row", [1, 23, 40])
@pytest.mark.parametrize("cell", ["", "NaN", "failed", "inf", "1,5"])
def test_a_bad_cell_names_its_row(load, row, cell):
    table = cells()
    table[row][4] = cell
    with pytest.raises(InputError, match=rf"row {row} \(line {row + 1}\)"):
        load(table)
    np.testing.assert_array_equal(load(table, drop_missing=True).f, np.delete(F, row - 1))


def test_a_first_run_that_failed_is_not_taken_for_units(load):
    with pytest.raises(InputError, match=r"row 1 \(line 2\)"):
        load([HEADER, ["1", *["failed"] * 8], *CLEAN[2:]])
    with pytest.raises(InputError, match="header or data"):
        load([["1", *["failed"] * 8], *CLEAN[2:]], **by_number(1))


def test_a_missing_cell_in_an_unused_column_is_harmless(load):
    table = cells()
    table[12][5] = ""
    assert_is_the_clean_table(load(table))


@pytest.mark.parametrize("ranges", [{}, {"bounds": None, "inputs": "span,load,gap"}])
def test_rows_in_other_units_are_refused_or_dropped(load, ranges):
    table = cells()
    table[39][1] = table[40][1] = "4000"
    with pytest.raises(InputError, match=r"'span' is 4000.*rows 39, 40"):
        load(table, **ranges)
    for choice in ({"drop_outside": True}, {"rows": "1-38"}):
        np.testing.assert_array_equal(load(table, gradients=False, **choice, **ranges).f, F[:38])


def test_gradient_units_are_settled_and_a_mix_up_refused(load):
    assert_is_the_clean_table(load(cells(SLOPES)))
    with pytest.raises(InputError, match="look raw"):
        load(CLEAN, gradient_units="normalised")
    with pytest.raises(InputError, match="look normalised"):
        load(cells(SLOPES), gradient_units="raw")
    with pytest.raises(InputError, match="do not match the output"):
        load(CLEAN, output="other")


def test_gradient_units_of_a_bowl_which_has_no_slope(load):
    x = (Z + 1) / 2
    table = [["a", "b", "c", "f", "da", "db", "dc"], *np.c_[x, (Z**2).sum(axis=1), 4 * Z].astype(str)]
    np.testing.assert_allclose(load(table, bounds=dict.fromkeys("abc", (0, 1))).gradients, 2 * Z)


def test_gradient_units_of_a_wave_that_the_rows_do_not_resolve(load):
    phase = 4 * Z.sum(axis=1, keepdims=True)
    slopes = 4 * np.cos(phase) * np.ones(3)
    table = [["a", "b", "c", "f", "da", "db", "dc"], *np.c_[100 * Z, np.sin(phase), slopes / 100].astype(str)]
    bounds = dict.fromkeys("abc", (-100, 100))
    np.testing.assert_allclose(load(table, bounds=bounds).gradients, slopes)
    with pytest.raises(InputError, match="look raw"):
        load(table, bounds=bounds, gradient_units="normalised")


def test_gradients_follow_their_inputs_when_the_bounds_are_in_another_order(load):
    table = [[*HEADER[:6], "p", "q", "r"], *CLEAN[1:]]
    run = load(table, bounds=dict(reversed(BOUNDS.items())), gradients="[pqr]")
    np.testing.assert_allclose(run.gradients, SLOPES[:, ::-1], rtol=1e-12)


def test_ambiguous_commas_need_the_option(load):
    table = "a\tf\n1,234\t2,500\n3,000\t4,125\n5,500\t1,250\n"
    with pytest.raises(InputError, match="decimal=',' or"):
        load(table, bounds=None, inputs="a")
    assert load(table, bounds=None, inputs="a", decimal=",").f[0] == 2.5


@pytest.mark.parametrize("content", ["", "a,b,f\n", "\0\1\2", '"' + "x" * 200_000])
def test_files_that_are_no_tables_are_bad_input(load, content):
    with pytest.raises(InputError, match=r"runs\.csv"):
        load(content)


def test_the_size_limit_is_stated(load, monkeypatch):
    monkeypatch.setattr(table_file, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="more than 100 cells"):
        load(CLEAN)


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_double_survives_either_decimal_mark(value):
    assert number(repr(value)) == value
    assert number(repr(value).replace(".", ","), ",") == value


def test_lines_of_any_length_are_read(tmp_path):
    numbers = np.random.default_rng(0).uniform(1, 2, (4, 6000))
    np.savetxt(path := tmp_path / "wide.csv", numbers, delimiter=",")
    np.testing.assert_array_equal(table_file.TableFile(path, TableSettings()).values, numbers)


def test_among_decimal_commas_a_full_stop_is_no_decimal_point(load):
    table = [[cell.replace(".", ",") for cell in row] + ["run.log"] for row in CLEAN]
    assert_is_the_clean_table(load(text(table, ";")))
    table[30][4] = "1.250"
    assert load(text(table, ";"), gradients=False).f[29] == 1250
    table[30][4] = "1.25"
    with pytest.raises(InputError, match=r"row 30 \(line 61\)"):
        load(text(table, ";").replace("\n", "\n\n"))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_s_true_numbers_are_not_reread_with_its_text_s_decimal_comma(tmp_path, decimal):
    book = openpyxl.Workbook()
    for row in [["a", "f"], ["0,5", 1.125], ["1,5", 2.375], ["2,5", "3,5"]]:
        book.active.append(row)
    book.save(path := tmp_path / "runs.xlsx")
    assert load_table(path, "f", inputs="a", decimal=decimal).f.tolist() == [1.125, 2.375, 3.5]
