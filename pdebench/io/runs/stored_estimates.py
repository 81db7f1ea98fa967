"""A run's estimates in its file: the whole run's at the top, and each of several outputs' in a group."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import h5py
import numpy as np

from pdebench.core.outputs import output_axis
from pdebench.core.results import Moments, OutputEstimates, Picture, Subspace, stacked_moments
from pdebench.core.run import Run

_ARRAYS = ("covariance", "eigenvalues", "eigenvectors", "intervals", "distances", "distance_intervals")
_NUMBERS = ("dimension", "effective_samples")
_MOMENTS = {f"f_{field.name}": field.name for field in fields(Moments)}


def write_estimates(file: h5py.File, run: Run) -> None:
    moments = {key: getattr(run.moments, name) for key, name in _MOMENTS.items()}
    if run.by_output:
        group = file.create_group("outputs")
        group.update(moments)
        _write_outputs(group, run.by_output)
    else:
        file.attrs.update(moments)
    if run.subspace:
        file.update({name: getattr(run.subspace, name) for name in _ARRAYS})
        file.attrs.update({name: getattr(run.subspace, name) for name in _NUMBERS})
    if run.picture:
        file.create_group("picture").update(asdict(run.picture))


def _write_outputs(group: h5py.Group, outputs: tuple[OutputEstimates, ...]) -> None:
    group.attrs["warnings"] = json.dumps([own.warnings for own in outputs])
    group["constant"] = [own.constant for own in outputs]
    if outputs[0].subspace:
        for name in (*_ARRAYS, *_NUMBERS):
            group[name] = np.array([getattr(own.subspace, name) for own in outputs])
    for index, own in enumerate(outputs):
        if own.picture:  # on the same triangles as the joint one
            group[f"first_mode/{index}"] = own.picture.first_mode


def read_estimates(file: h5py.File, outputs: int) -> tuple[OutputEstimates, tuple[OutputEstimates, ...]]:
    """Those of the whole run, and of each output if there are several."""
    if file["f"].shape[1:] != output_axis(outputs):
        raise ValueError("f does not have one column for each output's name")
    warnings, space, picture = tuple(json.loads(file.attrs["warnings"])), None, None
    if file["gradients"].size:
        space = _subspace({**file.attrs, **{name: file[name][()] for name in _ARRAYS}}, warnings)
    if "picture" in file:
        picture = Picture(**{name: data[()] for name, data in file["picture"].items()})
    by_output = _read_outputs(file["outputs"], outputs, bool(space), picture) if outputs > 1 else ()
    moments = stacked_moments(by_output) if by_output else _moments(file.attrs)
    return OutputEstimates(moments, space, warnings, picture=picture), by_output


def _read_outputs(
    group: h5py.Group, count: int, has_gradients: bool, joint: Picture | None
) -> tuple[OutputEstimates, ...]:
    names = ["constant", *_MOMENTS, *(_ARRAYS + _NUMBERS) * has_gradients]
    columns = [json.loads(group.attrs["warnings"]), *(group[name][()] for name in names)]
    modes = {int(index): mode[()] for index, mode in group.get("first_mode", {}).items()}
    outputs = []
    for index, warnings, *row in zip(range(count), *columns, strict=True):
        values = dict(zip(names, row, strict=True))
        space = _subspace(values, tuple(warnings)) if has_gradients else None
        picture = replace(joint, first_mode=modes[index]) if joint and index in modes else None
        outputs.append(
            OutputEstimates(_moments(values), space, tuple(warnings), bool(values["constant"]), picture)
        )
    return tuple(outputs)


def _moments(values: Mapping[str, Any]) -> Moments:
    return Moments(*(float(values[key]) for key in _MOMENTS))


def _subspace(values: Mapping[str, Any], warnings: tuple[str, ...]) -> Subspace:
    return Subspace(
        **{name: values[name] for name in _ARRAYS},
        dimension=int(values["dimension"]),
        effective_samples=float(values["effective_samples"]),
        warnings=warnings,
    )
