"""Whole solutions of the diffusion problem: one for ParaView, or many as training data."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.samples import rows_per_chunk
from pdebench.core.world import world
from pdebench.experiments.taylor import one_point
from pdebench.pde.diffusion import Diffusion, Fields
from pdebench.sampling.points import PointStream
from pdebench.sampling.rounds import in_rounds, once
from pdebench.sampling.settings import SamplingSettings
from pdebench.storage.field_files import claim, data_file, request_digest, write_xdmf
from pdebench.storage.hdf5 import create_hdf5

Destination = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Solution:
    x: Floats  # (terms,)
    fields: Fields
    xdmf: Path
    #: None for a 3D mesh
    picture: Path | None


def write_solution(
    model: Diffusion,
    x: ArrayLike | None = None,
    seed: int = 0,
    out: Destination = None,
    overwrite: bool = False,
) -> Solution:
    """Collective: solve at `x` (terms,), or at the seed's first Monte Carlo point, and write the fields."""
    stream = PointStream(model.inputs, SamplingSettings.checked(seed=seed).seed, "mc")
    point = stream.points(0, 1)[0][0] if x is None else one_point(x, len(model.inputs))
    digest = request_digest({"model": model.identity(), "x": point.tolist()})
    xdmf = _destination(out, f"solve-{digest[:8]}", (".xdmf", ".xmf"))
    png = xdmf.with_suffix(".png") if len(model.field.box.sides) == 2 else None
    job = world()
    job.on_root(lambda: claim([data_file(xdmf), xdmf, *filter(None, [png])], digest, overwrite))
    fields = once(model, lambda: model.fields(point))

    def write() -> None:
        arrays = {"Node": {"u": fields.u, "adjoint": fields.adjoint}, "Cell": {"log_a": fields.log_a}}
        others = {"x": point, "f": fields.f, "gradient": fields.gradient}
        write_xdmf(xdmf, fields.points, fields.cells, arrays, others, _attributes(model, digest))
        if png:
            _draw(fields, png)

    job.on_root(write)
    return Solution(point, fields, xdmf, png)


def write_training_data(
    model: Diffusion,
    samples: int,
    seed: int = 0,
    out: Destination = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Collective: stream x, log a, u, f and gradients of the seed's Monte Carlo points into one HDF5 file."""
    settings = SamplingSettings.checked(samples=samples, seed=seed)
    count, job, stream = settings.samples or 1, world(), PointStream(model.inputs, settings.seed, "mc")
    digest = request_digest({"model": model.identity(), "seed": settings.seed, "samples": count})
    path = _destination(out, f"training-{digest[:8]}", (".h5", ".hdf5", ".hdf"))
    job.on_root(lambda: claim([path], digest, overwrite))
    terms = len(model.inputs)
    mesh = once(model, lambda: model.fields(np.zeros(terms)))
    shapes = {
        "x": [terms],
        "log_a": [len(mesh.cells)],
        "u": [len(mesh.points)],
        "f": [],
        "gradients": [terms],
    }
    width = sum(sum(shape) or 1 for shape in shapes.values())
    datasets: dict[str, Any] = {}

    def compute(start: int, stop: int) -> tuple[Any, ...]:
        x = stream.points(start, stop)[0]
        fields = model.many_fields(x)
        return x, fields.log_a, fields.u, fields.f, fields.gradient

    def store(start: int, columns: tuple[Any, ...]) -> None:
        stop = start + len(columns[0])
        for dataset, values in zip(datasets.values(), columns, strict=True):
            dataset[start:stop] = values
        if progress:
            progress(stop, count)

    with ExitStack() as stack:

        def begin() -> None:
            _require_disk(path, 8 * count * width)
            file = stack.enter_context(create_hdf5(path))
            file.update(points=mesh.points, cells=mesh.cells)
            file.attrs.update(_attributes(model, digest, seed=settings.seed))
            datasets.update(
                {name: file.create_dataset(name, (count, *shapes[name]), "f8") for name in shapes}
            )

        job.on_root(begin)
        together = model.batch * model.threads
        in_rounds(model, count, max(1, 2 * rows_per_chunk(width) // together) * together, compute, store)
        job.on_root(stack.close)
    return path


def _destination(out: Destination, default_name: str, suffixes: tuple[str, ...]) -> Path:
    """`out` if it names a file. In a folder, the name follows the settings, so that results never collide."""
    path = Path("runs" if out is None else out).expanduser()
    if path.suffix.lower() in suffixes:
        return path
    if path.suffix and not os.path.isdir(path):
        raise InputError(f"out should be a folder or end in {suffixes[0]}, not {path}")
    return path / f"{default_name}{suffixes[0]}"


def _attributes(model: Diffusion, digest: str, **settings: Any) -> dict[str, str]:
    config = {"model": model.identity(), "details": model.details(), **settings}
    return {"config": json.dumps(config), "request": digest}


def _require_disk(path: Path, needed: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"{path} would take {needed / 1e9:,.1f} GB, but its disk has {free / 1e9:,.1f} GB free; "
            "ask for fewer samples or a coarser mesh"
        )


def _draw(fields: Fields, path: Path) -> None:
    from pdebench.report.page import save_png
    from pdebench.report.plots import plot_field
    from pdebench.report.style import new_figure

    figure, axes = new_figure(columns=3)
    panels = {"log a": fields.log_a, "u": fields.u, "adjoint": fields.adjoint}
    for ax, (label, values) in zip(axes, panels.items(), strict=True):
        plot_field(ax, fields.points, fields.cells, values, label)
    width, height = np.ptp(fields.points, axis=0)
    figure.set_figheight(1 + 2.1 * np.clip(height / width, 0.4, 2))
    figure.suptitle(f"f = {fields.f:.6g}")
    save_png(figure, path)
