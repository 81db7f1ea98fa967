"""Samples as they arrive, in any order, in immutable pieces beside the run file."""

import json
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.core.failures import FailureLog
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Rows, Samples, join, rows_per_chunk, take
from pdebench.core.wording import byte_sizes, option, start_again
from pdebench.estimators.blocks import PlacedRows
from pdebench.io.differences import differences
from pdebench.io.hdf5 import FileRows, create_hdf5, open_hdf5, write_rows
from pdebench.io.lock import partial_folder
from pdebench.io.ownership import claimed_file, require_same
from pdebench.io.runs import runfile
from pdebench.io.runs.on_disk import SKETCH_PIECE, pieces_of
from pdebench.io.runs.run_identity import RECORD_KEYS, identity_of_run, record_of
from pdebench.io.runs.sample_store import SampleStore, row_bytes
from pdebench.io.runs.stored_failures import read_failed, write_failed

SAVE_SECONDS = 10.0
SPOT_CHECKS = 4
#: Gives the record of the model's code and data, as far as they are known by now
Recorder = Callable[[], dict[str, Any]]


class SpotSamples(NamedTuple):
    """The few stored samples that a resume evaluates again."""

    numbers: Integers
    x: Floats
    f: Floats
    gradients: Floats


class Checkpoint(SampleStore):
    """Keeps samples in PATH.partial/, and starts from those that are there or in the finished file."""

    def __init__(self, path: Path, identity: dict[str, Any], recorder: Recorder, overwrite: bool) -> None:
        super().__init__()
        self.path, self.folder, self.overwrite = path, partial_folder(path), overwrite
        self._identity, self._recorder = json.loads(json.dumps(identity)), recorder
        self._pieces: dict[Path, list[list[int]]] = {}  # each one's spans
        #: Of the code and data that made the restored samples
        self.records: list[dict[str, Any]] = []
        self._unsaved: list[tuple[int, Samples]] = []
        self._unsaved_rows, self._saved_at = 0, time.monotonic()

    def restore(self) -> None:
        # With `overwrite`, the old run file stays until the new one replaces it.
        if self.path.exists() and not self.overwrite:
            try:
                earlier = runfile.load(self.path, lazy=True)
            except InputError as error:
                raise InputError(f"{error}. {start_again()}") from None
            self._require_same(identity_of_run(earlier))
            self.continue_from(earlier)
        for piece in pieces_of(self.path):
            try:
                self._restore_piece(piece)
            except InputError:
                if not self.overwrite:
                    raise
                piece.unlink()
        if self.placed and not len(self._answered()):  # such a model has probably been mended since
            self.discard()

    def discard(self) -> None:
        """Delete the restored pieces."""
        for piece in self._pieces:
            piece.unlink()
        self.placed, self.records, self._pieces, self.earlier = [], [], {}, None
        self.failures = FailureLog()

    def _answered(self) -> Integers:
        numbers = np.concatenate([np.arange(part.start, part.stop) for part in self.placed])
        return numbers[~np.isin(numbers, self.failures.skipped())]

    def spot_samples(self) -> SpotSamples | None:
        if not self.placed:
            return None
        numbers = self._answered()
        numbers = np.unique(numbers[np.linspace(0, len(numbers) - 1, SPOT_CHECKS, dtype=int)])
        x, f, gradients = (
            np.concatenate([self.read(column, number, number + 1) for number in numbers])
            for column in ("x", "f", "gradients")
        )
        return SpotSamples(numbers, x, f, gradients)

    def continue_from(self, run: Run) -> None:
        """Take in a finished run, with its weights as they were before they made up for the pilot's rows."""
        count = len(run)
        if run.config.all_samples:
            raise InputError(
                f"{self.path} keeps only {count:,} of its {run.sample_count:,} samples; go on with "
                f"{option('keep', run.config.keep)} or more. Or: {start_again()}"
            )
        as_drawn = Reweighted(run.rows, count, 0, (count - run.config.pilot_rows) / count * run.working_share)
        self.placed.insert(0, PlacedRows(0, count, as_drawn))
        self._take_over(run)

    def _take_over(self, run: Run) -> None:
        self.earlier = run
        self.failures.add(run.failures.records if run.failures else ())
        self.records.insert(0, record_of(run.config.as_json()))

    def _restore_piece(self, piece: Path) -> None:
        if piece.name == SKETCH_PIECE and not self.keep:
            raise InputError(
                f"{self.path} belongs to an unfinished run that keeps only some of its rows; go on with "
                f"{option('keep')}. Or: {start_again()}"
            )
        try:
            with open_hdf5(piece) as file:
                identity = json.loads(file.attrs["identity"])
                record = record_of({key: json.loads(file.attrs.get(key, "null")) for key in RECORD_KEYS})
                take_in = self._read_piece(piece, file)
        except InputError as error:
            raise InputError(f"{error}. Delete that piece, and its samples will be computed again") from None
        self._require_same(identity)
        take_in()
        self.records.append(record)

    def _read_piece(self, piece: Path, file: h5py.File) -> Callable[[], None]:
        """Gives the step that takes its samples in, should they be this run's."""
        rows, spans, failed = FileRows(piece, file), file["spans"][()].tolist(), read_failed(file)

        def take_in() -> None:
            self._index(rows, spans)
            self.failures.add(failed)

        return take_in

    def add(self, start: int, rows: Rows) -> None:
        samples = take(rows, 0, len(rows))
        super().add(start, samples)
        self._unsaved.append((start, samples))
        self._unsaved_rows += len(samples)

    def require_room(self, count: int, inputs: int, outputs: int, gradients: bool) -> None:
        count = self.rows_among(count)
        needed = (count + self.count_missing(count)) * row_bytes(inputs, outputs, gradients)
        if needed > (free := shutil.disk_usage(self.folder).free):
            wanted, room = byte_sizes(needed, free)
            raise InputError(
                f"cannot write {self.path}: no space left on the disk for {count:,} samples, which need "
                f"{wanted} with their checkpoints; {room} are free"
            )

    def save(self, only_if_due: bool = False) -> None:
        if not self._unsaved:
            return
        one = self._unsaved[0][1][:1]
        large = self._unsaved_rows >= rows_per_chunk(max(one.x.size, one.f.size, one.gradients.size))
        if only_if_due and not large and time.monotonic() - self._saved_at < SAVE_SECONDS:
            return
        self._unsaved.sort(key=lambda item: item[0])
        spans: list[list[int]] = []
        for start, samples in self._unsaved:
            if not spans or spans[-1][1] != start:
                spans.append([start, start])
            spans[-1][1] += len(samples)
        piece = self.folder / f"samples-{spans[0][0]:010d}-{uuid.uuid4().hex[:8]}.h5"
        with create_hdf5(piece) as file:
            write_rows(file, join([samples for _, samples in self._unsaved]))
            file["spans"] = spans
            write_failed(file, self.failures.within(spans))
            self._label(file)
            rows = FileRows(piece, file)
        self.placed = [block for block in self.placed if not isinstance(block.rows, Samples)]
        self._index(rows, spans)
        self._unsaved, self._unsaved_rows, self._saved_at = [], 0, time.monotonic()

    def finish(self, run: Run) -> None:
        """Write the run file, then drop the pieces whose samples are all in it."""
        if run is not self.earlier:
            runfile.save(run, self.path, scratch=self.folder)
        self._unsaved = []
        for piece, spans in self._pieces.items():
            if self._is_covered(spans, run):
                piece.unlink(missing_ok=True)

    def _is_covered(self, spans: list[list[int]], run: Run) -> bool:
        return spans[-1][1] <= (run.config.all_samples or len(run))

    def _label(self, piece: h5py.File) -> None:
        piece.attrs.update({key: json.dumps(item) for key, item in self._recorder().items()})
        piece.attrs["identity"] = json.dumps(self._identity)

    def _index(self, rows: FileRows, spans: list[list[int]]) -> None:
        offset = 0
        for start, stop in spans:
            self.placed.append(PlacedRows(start, stop, rows, offset))
            offset += stop - start
        self._pieces[rows.path] = spans

    def _require_same(self, stored: dict[str, Any]) -> None:
        require_same(self.path, differences(stored, self._identity))


@contextmanager
def open_checkpoint(
    path: Path,
    identity: dict[str, Any],
    recorder: Recorder,
    overwrite: bool,
    kind: type[Checkpoint] = Checkpoint,
    keep: int | None = None,
) -> Iterator[Checkpoint]:
    with claimed_file(path):
        checkpoint = kind(path, identity, recorder, overwrite)
        checkpoint.keep = keep
        checkpoint.restore()
        yield checkpoint
