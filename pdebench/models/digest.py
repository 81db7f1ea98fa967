"""The fingerprint of a model's files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

#: Larger files count by size and time of change, since reading them would delay every start.
_LARGEST_READ = 2**24


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        status = file.stat()
        digest.update(f"{status.st_size}:".encode())
        try:
            small = status.st_size <= _LARGEST_READ
            digest.update(file.read_bytes() if small else str(status.st_mtime_ns).encode())
        except PermissionError:  # a program may be executable but not readable
            digest.update(str(status.st_mtime_ns).encode())
    return digest.hexdigest()
