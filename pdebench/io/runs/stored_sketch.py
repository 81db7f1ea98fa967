"""A sketch in an HDF5 group: all its numbers in one dataset, however many outputs it has."""

import json
import math
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import h5py
import numpy as np

from pdebench.core.arrays import Integers
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.io.runs.stored_failures import read_failed, write_failed

#: Raise it whenever a field of a sketch, or of a part of one, changes.
_LAYOUT = 1


def write_sketch(group: h5py.Group, sketch: Sketch) -> None:
    write_failed(group, sketch.failures.records)
    arrays = list(_arrays(replace(sketch, failures=replace(sketch.failures, records=()))))
    group["numbers"] = np.concatenate([each.ravel() for each in arrays], dtype=float)
    group["shapes"] = json.dumps([each.shape for each in arrays])
    group.attrs["layout"] = _LAYOUT


def read_sketch(group: h5py.Group) -> Sketch:
    """A fault is one that `open_hdf5` reports as damage."""
    if group.attrs["layout"] != _LAYOUT:
        raise ValueError("its sketch was made by another version")
    shapes = json.loads(group["shapes"][()])
    parts = np.split(group["numbers"][()], np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    try:
        sketch: Sketch = _built(Sketch, iter(arrays))
    except StopIteration:
        raise ValueError("its sketch is incomplete") from None
    return replace(sketch, failures=replace(sketch.failures, records=read_failed(group)))


def _arrays(value: Any) -> Iterator[np.ndarray]:
    """Those of nested dataclasses and tuples, depth first. A tuple begins with its length."""
    if is_dataclass(value):
        for field in fields(value):
            yield from _arrays(getattr(value, field.name))
    elif isinstance(value, tuple):
        yield np.array(len(value))
        for item in value:
            yield from _arrays(item)
    else:
        yield np.asarray(value)


def _built(kind: Any, arrays: Iterator[np.ndarray]) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*[_built(each, arrays) for each in _field_kinds(kind)])
    value = next(arrays)
    if get_origin(kind) is tuple:
        return tuple([_built(get_args(kind)[0], arrays) for _ in range(int(value))])
    return kind(value) if kind in (int, float) else value.astype(int) if kind == Integers else value


@cache
def _field_kinds(kind: type) -> list[Any]:
    return list(get_type_hints(kind).values())
