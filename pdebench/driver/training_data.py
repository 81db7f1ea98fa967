"""Many solutions in one file, which a stopped job continues."""

import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError, SampleError
from pdebench.core.model import Model
from pdebench.core.samples import rows_per_chunk
from pdebench.core.wording import byte_sizes, start_again
from pdebench.driver.estimate import Progress
from pdebench.driver.solution_files import objection_to
from pdebench.io.hdf5 import attributes_of, open_hdf5
from pdebench.io.lock import partial_folder
from pdebench.io.ownership import require_replaceable
from pdebench.io.requeue import is_earlier_attempt
from pdebench.io.solutions.growing_file import GrowingFile
from pdebench.io.solutions.renumbering import renumbering
from pdebench.parallel.pool import ModelPool, call_once, with_pool
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.receivers import InOrder
from pdebench.parallel.resources import memory_per_rank
from pdebench.parallel.tasks import Call, Task
from pdebench.pde.equation import PDE
from pdebench.pde.solution_fields import Fields, named_inputs, named_parts
from pdebench.provenance.record import Provenance
from pdebench.sampling.points import PointStream

#: The share of rank 0's memory that solutions may take while they wait for an earlier one
_HELD_BACK = 1 / 8


def _solved(model: PDE, x: Floats) -> Fields:
    """The file holds no adjoint, so further outputs' are not worth their solves."""
    fields = model.many_fields(x) if len(model._own_outputs) == 1 else model._fields(x, adjoints=1)
    return model._with_own_answers(fields, x)


def _on_mesh(fields: Fields) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The datasets on vertices, and those on cells."""
    parts = named_parts(fields.shapes, fields.u)
    return parts, named_inputs(fields, parts)


@dataclass(frozen=True)
class _Solutions:
    """Rows of the file's datasets, by name."""

    columns: dict[str, Floats]

    @classmethod
    def of(cls, x: Floats, fields: Fields) -> "_Solutions":
        on_vertices, on_cells = _on_mesh(fields)
        return cls(
            {"x": x, **on_cells, **on_vertices, "f": np.asarray(fields.f), "gradients": fields.gradient}
        )

    def __len__(self) -> int:
        return len(self.columns["x"])


class _SolveFields(Task):
    def __init__(self, stream: PointStream, example: _Solutions) -> None:
        self._stream = stream
        self.shapes = {name: values.shape[1:] for name, values in example.columns.items()}
        #: How many numbers a sample has
        self.width = sum(map(math.prod, self.shapes.values()))

    def prepare(self, plan: None) -> None:
        """Its points are those of the stream."""

    def call(self, model: Model, x: Floats) -> _Solutions:
        assert isinstance(model, PDE)
        return _Solutions.of(x, _solved(model, x))

    def compute(self, call: Call, start: int, stop: int) -> tuple[_Solutions | None, SampleError | None]:
        try:
            return call(self._stream.points(start, stop)[0]), None
        except SampleError as error:
            return None, error

    def longest_span(self, model: Model) -> int:
        return rows_per_chunk(self.width)


class TrainingSet:
    """Rank 0 must hold the file's partial folder."""

    def __init__(self, model: PDE, count: int, seed: int, path: Path, attributes: dict[str, str]) -> None:
        self._model, self._count, self._path, self._attributes = model, count, path, attributes
        self._stream = PointStream(model.inputs, seed, "mc")
        self._provenance = Provenance(model, path, partial_folder(path))
        #: Where the file's vertices and cells lie among the model's, if they are numbered differently
        self._order: dict[str, Integers] = {}

    def write(self, ranks: Ranks, overwrite: bool, progress: Progress | None) -> None:
        """Collective."""
        model = self._model
        ranks.on_root(lambda: require_replaceable(self._path, overwrite or self._is_same(self._path)))
        point = self._stream.points(0, 1)[0]
        with self._provenance:
            first = call_once(model, ranks, lambda: _solved(model, point))
        if ranks.on_root(lambda: self._is_finished(first, overwrite)):
            return
        task = _SolveFields(self._stream, _Solutions.of(point, first))
        with_pool(model, ranks, lambda pool: self._fill(pool, task, first, overwrite, progress), task)

    def _fill(
        self, pool: ModelPool, task: _SolveFields, first: Fields, overwrite: bool, progress: Progress | None
    ) -> None:
        count, file = self._count, self._resumed(first, overwrite)
        _require_disk(self._path, 8 * (count - file.rows) * task.width)
        if not file.rows:
            attributes = self._attributes | {"provenance": json.dumps(self._provenance.record())}
            shapes = {name: (count, *shape) for name, shape in task.shapes.items()}
            file.lay_out(shapes, {"points": first.points, "cells": first.cells}, attributes)

        def store(solutions: _Solutions) -> None:
            columns = solutions.columns
            append(columns | {name: columns[name][:, order] for name, order in self._order.items()})
            if progress:
                progress(file.rows, count)

        with file.appending() as append:
            if file.rows < count:
                most_ahead = int(_HELD_BACK * memory_per_rank() / (8 * task.width))
                pool.run(None, [(file.rows, count)], InOrder(store, most_ahead, file.rows))
        file.finish()

    def _is_same(self, path: Path) -> bool:
        return attributes_of(path).get("request") == self._attributes["request"]

    def _is_finished(self, first: Fields, overwrite: bool) -> bool:
        if overwrite and not is_earlier_attempt(attributes_of(self._path).get("attempt")):
            return False
        file = GrowingFile(self._path)
        if file.rows or self._objection(self._path, first):
            return False
        file.discard()
        return True

    def _resumed(self, first: Fields, overwrite: bool) -> GrowingFile:
        """The unfinished file, or an empty one if there is none or the user lets it go."""
        file = GrowingFile(self._path)
        objection = self._objection(file.unfinished, first)
        if file.rows and objection and not overwrite:
            raise InputError(
                f"{file.unfinished.parent} holds an unfinished file, but {objection}. {start_again()}"
            )
        if objection or not file.rows:
            file.discard()
            return file
        with open_hdf5(file.unfinished) as stored:
            points, cells = stored["points"][()], stored["cells"][()]
        if not (np.array_equal(points, first.points) and np.array_equal(cells, first.cells)):
            orders = renumbering((points, cells), (first.points, first.cells))
            self._order = {
                name: order for names, order in zip(_on_mesh(first), orders, strict=True) for name in names
            }
        return file

    def _objection(self, path: Path, first: Fields) -> str | None:
        """Why the samples at `path` are not those of this job, if they are not."""
        config, values = self._attributes["config"], np.append(first.f, first.gradient)
        return objection_to(
            path, config, self._provenance, values, lambda file: np.append(file["f"][0], file["gradients"][0])
        )


def _require_disk(path: Path, needed: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        wanted, room = byte_sizes(needed, free)
        raise InputError(
            f"{path} would take {wanted} more, but its disk has {room} free; "
            "ask for fewer samples or a coarser mesh"
        )
