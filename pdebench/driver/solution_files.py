"""What the files of `solve` share: their names, their record of the model, and whether they may go on."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pdebench.core.arguments import require_bool, require_kind
from pdebench.core.arrays import Floats
from pdebench.core.digest import digest_of
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.paths import PathLike, user_path
from pdebench.core.problem_labels import labelled_details
from pdebench.core.random_input import input_as_json
from pdebench.io.differences import differences
from pdebench.io.hdf5 import attributes_of, open_hdf5
from pdebench.io.runs.run_identity import record_of
from pdebench.pde.equation import PDE
from pdebench.provenance.record import Provenance

XDMF_SUFFIXES = (".xdmf", ".xmf")
#: Between solvers, stored and new values differ by far less than this.
_AGREEMENT = 1e-6


def check_arguments(model: PDE, overwrite: bool) -> None:
    require_kind(model, PDE, "model", "a pb.PDE or pb.Diffusion, as no other model has fields on a mesh")
    require_bool(overwrite, "overwrite")
    if (count := len(model.inputs)) != (own := len(model._own_inputs)):
        raise InputError(
            f"{type(model).__name__} has {count:,} inputs and the PDE that it extends has {own:,}, so its "
            "points do not say which u to solve for; use that PDE itself"
        )


def identity_of(model: PDE) -> dict[str, Any]:
    """With the inputs' distributions and the outputs' names, unless they go without saying."""
    identity = model.identity()
    if model.inputs.listed != Inputs.standard_normal(len(model.inputs)).listed:
        identity = identity | {"inputs": [input_as_json(item) for item in model.inputs.listed]}
    return identity if model.output_names == ("f",) else identity | {"output_names": list(model.output_names)}


def solution_notes(model: PDE) -> tuple[str, ...]:
    note = (
        f"{type(model).__name__} computes its own f, but the arrays on the mesh are those of the PDE that "
        "it extends, at the same x."
    )
    return (note,) * model._has_answers_of_its_own()


def solution_details(model: PDE) -> dict[str, Any]:
    details, notes = labelled_details(model), solution_notes(model)
    return details | {"notes": [*details.get("notes", ()), *notes]} if notes else details


def destination(out: PathLike | None, default_name: str, suffixes: tuple[str, ...]) -> Path:
    """`out` if it names a file. In a folder, the name follows the settings, so that results never collide."""
    path = user_path("runs" if out is None else out, "out")
    if path.suffix.lower() in suffixes:
        return path
    if path.suffix and not os.path.isdir(path):
        raise InputError(f"out should be a folder or end in {suffixes[0]}, not {path}")
    return path / f"{default_name}{suffixes[0]}"


def file_attributes(model: PDE, request: dict[str, Any], **settings: Any) -> dict[str, str]:
    config = {"model": request["model"], "details": solution_details(model), **settings}
    return {"config": json.dumps(config), "request": digest_of(request)}


def objection_to(
    path: Path, config: str, provenance: Provenance, first: Floats, read_first: Callable[[h5py.File], Floats]
) -> str | None:
    """Why the samples at `path` are not those of the job with this `config` and `first` sample, if so."""
    if "config" not in (attributes := attributes_of(path)):
        return "it is damaged"
    if changes := differences(_flat(attributes["config"]), _flat(config)):
        return "; ".join(changes[:3])
    with open_hdf5(path) as stored:
        before = read_first(stored)
    if first.shape != before.shape or np.linalg.norm(first - before) > _AGREEMENT * np.linalg.norm(before):
        return "the model no longer gives its first sample"
    record = record_of(json.loads(attributes.get("provenance", "{}")))
    change = provenance.evident_change(record) or provenance.change(record)
    return change and f"the model may differ: {change}"


def _flat(config: str) -> dict[str, Any]:
    """The settings that decide the samples."""
    settings = json.loads(config)
    return settings.get("model", {}) | {key: settings.get(key) for key in ("seed", "samples", "frames")}
