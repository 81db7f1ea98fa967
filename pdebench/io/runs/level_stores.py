"""Several levels' samples in one store: each has its own range of numbers."""

from pdebench.core.arrays import Floats
from pdebench.core.run import Run
from pdebench.core.samples import Outputs, Rows
from pdebench.estimators.blocks import PlacedRows
from pdebench.io.runs.checkpoint import Checkpoint, SpotSamples
from pdebench.io.runs.sample_store import SampleStore

#: Sample i of place p has the number p × STRIDE + i.
STRIDE = 2**32


class LevelStore(SampleStore):
    """One place's part of `whole`. Its samples before `first` are never needed."""

    def __init__(self, whole: SampleStore, place: int, first: int = 0) -> None:
        super().__init__()
        self._whole, self._offset, self._first = whole, place * STRIDE, first

    def add(self, start: int, rows: Rows) -> None:
        self._whole.add(self._offset + start, rows)

    def missing(self, count: int) -> list[tuple[int, int]]:
        gaps = (
            (start - self._offset, stop - self._offset)
            for start, stop in self._whole.missing(self._offset + count)
        )
        return [(max(start, self._first), stop) for start, stop in gaps if stop > self._first]

    def read(self, column: str, start: int, stop: int, outputs: Outputs = None) -> Floats:
        return self._whole.read(column, self._offset + start, self._offset + stop, outputs)

    def require_room(self, count: int, inputs: int, outputs: int, gradients: bool) -> None:
        self._whole.require_room(count, inputs, outputs, gradients)

    def save(self, only_if_due: bool = False) -> None:
        self._whole.save(only_if_due)


class LevelCheckpoint(Checkpoint):
    @property
    def spot_place(self) -> int:
        """The place whose stored samples a resume evaluates again: the model's own, if that has any."""
        return min((block.start for block in self.placed), default=0) // STRIDE

    def spot_samples(self) -> SpotSamples | None:
        place, everything = self.spot_place, self.placed
        self.placed = [block for block in everything if block.start // STRIDE == place]
        try:
            samples = super().spot_samples()
        finally:
            self.placed = everything
        return samples and samples._replace(numbers=samples.numbers - place * STRIDE)

    def continue_from(self, run: Run) -> None:
        super().continue_from(run)
        own = self.placed.pop(0)
        for level in run.levels:
            is_last = level is run.levels[-1]
            start = level.place * STRIDE + (0 if is_last else run.config.pilot_rows)
            rows = own.rows if is_last else level.rows
            self.placed.insert(0, PlacedRows(start, start + len(rows), rows))

    def _is_covered(self, spans: list[list[int]], run: Run) -> bool:
        """Those of a candidate that was only tried are of no more use."""
        stops = {level.place: level.count + run.config.pilot_rows for level in run.levels}
        return all(stop % STRIDE <= stops.get(start // STRIDE, STRIDE) for start, stop in spans)
