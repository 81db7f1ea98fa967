"""The checkpoint of a run that keeps only some rows: those as usual, and one piece that sketches them all."""

import time
from collections.abc import Callable
from pathlib import Path

import h5py

from pdebench.core.errors import InputError
from pdebench.core.run import Run
from pdebench.core.samples import Reweighted, Rows
from pdebench.core.wording import option, start_again
from pdebench.estimators.blocks import PlacedRows, gaps
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.io.hdf5 import create_hdf5
from pdebench.io.runs import checkpoint
from pdebench.io.runs.checkpoint import Checkpoint
from pdebench.io.runs.on_disk import SKETCH_PIECE
from pdebench.io.runs.remainder import KeptRows
from pdebench.io.runs.stored_sketch import read_sketch, write_sketch

#: Saving a large sketch takes no more than this share of rank 0's time.
_MOST_SAVING = 0.1


class SketchCheckpoint(Checkpoint):
    """The sketch lists its own samples and is replaced whole, so none can be counted twice."""

    _saved_sketch: Sketch | None = None
    _sketch_due = 0.0

    def continue_from(self, run: Run) -> None:
        assert self.keep
        if self.keep < len(run):
            raise InputError(
                f"{self.path} holds {len(run):,} rows, of which {option('keep', self.keep)} would drop some; "
                f"go on with {option('keep', len(run))} or more. Or: {start_again()}"
            )
        if run.sample_count == len(run):
            return super().continue_from(run)
        if not isinstance(run.rows, KeptRows):
            raise InputError(f"{self.path} lacks the sums that would be needed to extend it. {start_again()}")
        remainder = run.rows.remainder.read()
        self._place(Reweighted(run.rows, len(run), 0, run.working_share), remainder.spans)
        others = Reweighted(remainder.others, len(remainder.others), 0, 1.0)
        self._place(others, gaps(remainder.spans, len(run) + len(others)))
        self._take_over(run)
        self._adopt(remainder.sketch)

    def discard(self) -> None:
        super().discard()
        self.sketch = self._saved_sketch = None

    def save(self, only_if_due: bool = False) -> None:
        sketch, began = self.sketch, time.monotonic()
        if not sketch or sketch is self._saved_sketch or (only_if_due and began < self._sketch_due):
            return super().save(only_if_due)
        super().save()
        with create_hdf5(piece := self.folder / SKETCH_PIECE) as file:
            write_sketch(file.create_group("sketch"), sketch)
            self._label(file)
        self._saved_sketch, self._pieces[piece] = sketch, sketch.spans.tolist()
        # A little sooner than the ranks' sketches arrive, so that those never just miss their turn
        self._sketch_due = began + max(
            0.8 * checkpoint.SAVE_SECONDS, (time.monotonic() - began) / _MOST_SAVING
        )

    def _read_piece(self, piece: Path, file: h5py.File) -> Callable[[], None]:
        if piece.name != SKETCH_PIECE:
            return super()._read_piece(piece, file)
        sketch = read_sketch(file["sketch"])

        def take_in() -> None:
            self._pieces[piece] = sketch.spans.tolist()
            self._adopt(sketch)

        return take_in

    def _adopt(self, sketch: Sketch | None) -> None:
        """A kill can leave the checkpoint beside the finished file, and either may then be the later."""
        if sketch and len(sketch) > len(self.sketch or ()):
            self.sketch = self._saved_sketch = sketch
            self.failures.add(sketch.failures.records)

    def _place(self, rows: Rows, spans: list[tuple[int, int]]) -> None:
        offset = 0
        for start, stop in spans:
            self.placed.insert(0, PlacedRows(start, stop, rows, offset))
            offset += stop - start
