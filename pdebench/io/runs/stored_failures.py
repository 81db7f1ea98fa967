"""The group `failures` of a run file, or of a piece of its checkpoint."""

from collections.abc import Sequence

import h5py
import numpy as np

from pdebench.core.failures import FailedSample, Failures
from pdebench.core.inputs import Inputs

#: The datasets that hold the fields of `FailedSample`
_COLUMNS = ("sample", "x", "drawn_weight", "cause", "retreated")


def write_failed(file: h5py.File, failed: Sequence[FailedSample]) -> None:
    if failed:
        columns = dict(zip(_COLUMNS, zip(*failed, strict=True), strict=True))
        # HDF5 text is UTF-8 and ends at a zero byte, but a program may print anything.
        causes = [cause.replace("\0", " ").encode(errors="replace") for cause in columns["cause"]]
        file.create_group("failures").update(columns | {"cause": np.array(causes, h5py.string_dtype())})


def read_failed(file: h5py.File) -> tuple[FailedSample, ...]:
    if "failures/sample" not in file:
        return ()
    columns = (file["failures"][name][()] for name in _COLUMNS)
    return tuple(
        FailedSample(int(sample), x, float(weight), cause.decode(errors="replace"), bool(retreated))
        for sample, x, weight, cause, retreated in zip(*columns, strict=True)
    )


def write_failures(file: h5py.File, failures: Failures | None) -> None:
    if failures is not None:
        write_failed(file, failures.records)
        group = file.require_group("failures")
        group.update(x_physical=failures.x, weight=failures.weights)
        group.attrs.update(tried=failures.tried, share=failures.share, share_interval=failures.share_interval)
        group.attrs["unlisted"] = failures.unlisted


def read_failures(file: h5py.File, inputs: Inputs) -> Failures | None:
    if (group := file.get("failures")) is None:
        return None
    tried, share, (low, high) = (group.attrs[name].tolist() for name in ("tried", "share", "share_interval"))
    unlisted = int(group.attrs.get("unlisted", 0))
    return Failures(
        inputs, read_failed(file), group["weight"][()], tried, share, (low, high), unlisted=unlisted
    )
