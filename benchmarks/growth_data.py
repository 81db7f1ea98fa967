"""Tables, analysis and users' models at a usual size and at ten times it: CPU time and added memory."""

from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import openpyxl

import pdebench as pb
from benchmarks.harness import Work, growth, points, run_cases
from pdebench.cli.main import build_app


def ridge(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """f and its gradient at one point or many: mostly, but not only, a function of one direction."""
    slope = 0.5 / np.arange(1, x.shape[-1] + 1)
    f = np.exp(x @ slope + 0.01 * np.mean(x**2, axis=-1))
    return f, f[..., None] * (slope + 0.02 * x / x.shape[-1])


def write_table(path: Path, rows: int, inputs: int) -> Path:
    x = np.random.default_rng(0).uniform(-1, 1, (rows, inputs))
    names = [f"x{k + 1}" for k in range(inputs)]
    header, values = [*names, "f", *(f"d{name}" for name in names)], np.column_stack([x, *ridge(x)])
    if path.suffix == ".csv":
        np.savetxt(path, values, "%.9g", ",", header=",".join(header), comments="")
        return path
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (header, *values.tolist()):
        sheet.append(row)
    book.save(path)
    return path


def read(name: str, folder: Path, rows: int, inputs: int = 20) -> Work:
    return partial(pb.load_table, write_table(folder / name, rows, inputs), "f", inputs, gradients=False)


def command(name: str, folder: Path, rows: int, inputs: int) -> Work:
    table = write_table(folder / "runs.csv", rows, inputs)
    arguments = [name, str(table), "--inputs", "x*", "--output", "f", "--out", str(folder)]
    units = ["--gradient-units", "raw"] if name == "analyze" else []

    def work() -> None:
        with redirect_stdout(StringIO()):
            build_app()([*arguments, *units], standalone_mode=False)

    return work


def run_of(samples: int, inputs: int = 100) -> pb.Run:
    return pb.sample(pb.Function(ridge, inputs), samples=samples, method="mc")


def export(name: str, folder: Path, samples: int) -> Work:
    return partial(pb.export, run_of(samples), folder / name, overwrite=True)


def differences(_: Path, inputs: int) -> Work:
    return partial(pb.Function(np.sum, inputs, differences=True).evaluate, np.tanh(points(100, inputs)))


def external(_: Path, inputs: int) -> Work:
    return partial(pb.Command(["sh", "-c", "echo 1", "{input}"], inputs).values, np.tanh(points(500, inputs)))


def surrogate(method: Callable[..., object], *arguments: object, **options: object) -> Work:
    return partial(method, pb.fit_ridge(run_of(1024)), *arguments, **options)


GROWTH: dict[str, tuple[str, int, Callable[[Path, int], Work]]] = {
    "csv": ("rows of 41 columns", 20_000, partial(read, "runs.csv")),
    "csv-tall": ("rows of 9 columns", 100_000, partial(read, "runs.csv", inputs=4)),
    "xlsx": ("rows of 41 columns", 2000, partial(read, "runs.xlsx")),
    "check-rows": ("rows of 20 inputs", 20_000, lambda folder, n: command("check", folder, n, 20)),
    "check-inputs": ("inputs, 4 rows each", 100, lambda folder, m: command("check", folder, 4 * m, m)),
    "analyze-rows": ("rows of 20 inputs", 20_000, lambda folder, n: command("analyze", folder, n, 20)),
    "analyze-inputs": ("inputs, 500 rows", 300, lambda folder, m: command("analyze", folder, 500, m)),
    "subspace-rows": ("rows of 100 inputs", 10_000, lambda _, n: partial(pb.active_subspace, points(n))),
    "subspace-inputs": (
        "inputs, 10,000 rows",
        100,
        lambda _, m: partial(pb.active_subspace, points(10_000, m)),
    ),
    "subspace-few-rows": ("inputs, 200 rows", 500, lambda _, m: partial(pb.active_subspace, points(200, m))),
    "kriging": (
        "rows, 2 active variables",
        1000,
        lambda _, n: partial(pb.fit_ridge, run_of(n), 2, "kriging"),
    ),
    "predict": ("points", 20_000, lambda _, n: surrogate(lambda fit, x: fit.predict(x), np.tanh(points(n)))),
    "match": ("matches", 1000, lambda _, n: surrogate(pb.matching_inputs, 1.1, count=n)),
    "export-csv": ("rows of 100 inputs", 4000, partial(export, "run.csv")),
    "export-npz": ("rows of 100 inputs", 4000, partial(export, "run.npz")),
    "differences": ("inputs, 100 gradients", 100, differences),
    "external": ("inputs, 500 runs", 100, external),
}
CASES = {name: partial(growth, *case) for name, case in GROWTH.items()}

if __name__ == "__main__":
    run_cases(__doc__, CASES)
