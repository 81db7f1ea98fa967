"""Tables as CSV, and a run's samples as CSV or NPZ, streamed."""

import csv
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pdebench.core.arguments import require_bool
from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.paths import PathLike, user_path
from pdebench.core.run import Run, require_run
from pdebench.core.samples import COLUMNS, rows_per_chunk, spans
from pdebench.io.atomic import atomic_path
from pdebench.io.ownership import claimed_file, require_replaceable
from pdebench.io.tables.gradients import derivative_name

_FORMULA_STARTS = ("=", "+", "-", "@")
_EIGENPAIRS = ("covariance", "eigenvalues", "eigenvectors", "intervals")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with atomic_path(Path(path)) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        print_csv(file, header, rows)


def print_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Strings stay text in a spreadsheet, so pass numbers as numbers, in full precision."""
    writer = csv.writer(file)
    writer.writerow(map(_as_text, header))
    for row in rows:
        if isinstance(row, np.ndarray) and row.dtype.kind == "f":
            file.write(",".join(map(repr, row.tolist())) + writer.dialect.lineterminator)
        else:
            writer.writerow(map(_as_text, row))


def extended_header(names: Sequence[str], extra: Iterable[str]) -> list[str]:
    """The user's own column names, then `extra`, with underscores added to any that would clash."""
    header = dict.fromkeys(names)
    for name in extra:
        while name in header:
            name += "_"
        header[name] = None
    return list(header)


def export(run: Run, path: PathLike, normalised: bool = False, overwrite: bool = False) -> Path:
    """Write the rows that a run holds for other programs. Under MPI, call it on one rank.

    Args:
        run: From `sample`, `load` or `load_table`.
        path: A .csv file, which gets one row for each sample, or a .npz file, which gets the arrays in both
            physical and normalised units, and the eigenpairs.
        normalised: Write the CSV's inputs and gradients in normalised units, not physical ones.
        overwrite: Replace a file that is there, instead of refusing it.

    Returns:
        The file's path.
    """
    require_run(run)
    require_bool(normalised, "normalised")
    require_bool(overwrite, "overwrite")
    path = user_path(path)
    if path.suffix.lower() not in (".csv", ".npz"):
        raise InputError(f"cannot export to {path}: the name must end in .csv or .npz")
    with claimed_file(path):
        require_replaceable(path, overwrite)
        if path.suffix.lower() == ".csv":
            _export_csv(run, path, normalised)
        else:
            _export_npz(run, path)
    return path


def _chunks(run: Run, column: str, physical: bool = False) -> Iterator[Floats]:
    for start, stop in spans(len(run), rows_per_chunk(len(run.inputs) * len(run.output_names))):
        values = run.rows.read(column, start, stop)
        if physical and column == "x":
            values = run.inputs.to_physical(values)
        elif physical and column == "gradients" and values.size:
            stretch = run.inputs.stretch(run.inputs.to_physical(run.rows.read("x", start, stop)))
            values = values / (stretch if values.ndim == 2 else stretch[:, None])
        yield values


def _export_csv(run: Run, path: Path, normalised: bool) -> None:
    names = run.inputs.names
    outputs = run.output_names
    slopes = [derivative_name(output, name) for output in outputs for name in names] if run.subspace else []
    header = extended_header(names, [*outputs, *slopes, "weight"])
    blocks = zip(*(_chunks(run, column, not normalised) for column in COLUMNS), strict=True)
    tables = (np.hstack([part.reshape(len(part), -1) for part in block]) for block in blocks)
    write_csv(path, header, (row for table in tables for row in table))


def _of_each_output(run: Run) -> dict[str, Any]:
    spaces = [own.subspace for own in run.by_output if own.subspace]
    stacked = {f"output_{key}": [getattr(space, key) for space in spaces] for key in _EIGENPAIRS if spaces}
    return {"output_names": run.output_names} | stacked


def _export_npz(run: Run, path: Path) -> None:
    small: dict[str, Any] = {
        "names": run.inputs.names,
        "replicates": run.replicates,
        "samples": run.sample_count,
    }
    large = {"x": ("x", False), "x_physical": ("x", True), "f": ("f", False), "weights": ("weights", False)}
    if run.subspace:
        large |= {"gradients": ("gradients", False), "gradients_physical": ("gradients", True)}
        for name in _EIGENPAIRS:
            small[name] = getattr(run.subspace, name)
    if len(run.output_names) > 1:
        small |= _of_each_output(run)
    if failures := run.skipped_failures:
        small |= {"failed_samples": failures.samples, "failed_x_physical": failures.x}
        small |= {"failed_causes": failures.causes, "failed_share": failures.share}
    # np.savez needs every array whole in memory.
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, value in small.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
        for name, (column, physical) in large.items():
            shape = (len(run), *run.rows.read(column, 0, 1).shape[1:])
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for chunk in _chunks(run, column, physical):
                    member.write(np.ascontiguousarray(chunk, dtype="<f8").tobytes())
