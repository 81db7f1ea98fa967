"""Recognising and removing what a run leaves on disk: its file, and the pieces of its checkpoint."""

from pathlib import Path

import h5py

from pdebench.io.hdf5 import attributes_of
from pdebench.io.lock import locked_folder, partial_folder
from pdebench.io.ownership import remove_ours

#: The one piece that is replaced as a run with `keep` goes on
SKETCH_PIECE = "samples-sketch.h5"


def is_run_file(path: Path) -> bool:
    """Also true of one that is cut short."""
    attributes = attributes_of(path)
    return "format_version" in attributes or (not attributes and path.is_file() and _is_damaged_hdf5(path))


def _is_damaged_hdf5(path: Path) -> bool:
    with path.open("rb") as stream:
        signature = stream.read(4)
        try:
            h5py.File(stream, "r").close()
        except OSError:
            return b"\x89HDF".startswith(signature)
    return False


def pieces_of(path: Path) -> list[Path]:
    """The checkpoint of the run whose file is `path`."""
    return sorted(partial_folder(path).glob("samples-*.h5"))


def remove_run(path: Path) -> None:
    """The file itself stays if the user has put something else there."""
    if path.exists() or partial_folder(path).is_dir():
        with locked_folder(partial_folder(path), path):
            for piece in pieces_of(path):
                piece.unlink()
            remove_ours([path], is_run_file)
