"""pdebench export"""

from pathlib import Path
from typing import Annotated

import typer

from pdebench.cli.options import AsJson
from pdebench.cli.output import emit
from pdebench.core.errors import InputError


def export(
    file: Annotated[Path, typer.Argument(metavar="RUN.h5", help="A run file.")],
    target: Annotated[Path | None, typer.Argument(metavar="[OUT]", help="The same as --out.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .csv or .npz file. [default: RUN.csv]")
    ] = None,
    normalised: Annotated[
        bool, typer.Option("--normalised", help="Write CSV in normalised units, not physical ones.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is there.")] = False,
    as_json: AsJson = False,
) -> None:
    import pdebench as pb
    from pdebench.parallel.ranks import world

    if target and out:
        raise InputError(f"give one file to write, not both {target} and {out}")
    run = pb.load(file)
    path = world().on_root(
        lambda: pb.export(run, out or target or file.with_suffix(".csv"), normalised, overwrite)
    )
    written = f"the {len(run):,} kept of {run.sample_count:,}" if run.config.all_samples else f"{len(run):,}"
    text = f"Wrote {written} samples to {path}"
    if failures := run.skipped_failures:
        failed = (failures.weights > 0).sum() if run.config.all_samples else len(failures)
        text += f"\n{failed:,} failed and have the weight 0; the weights hold only where the model works."
    emit(as_json, {"out": path, "samples": len(run), "all_samples": run.sample_count}, text)
