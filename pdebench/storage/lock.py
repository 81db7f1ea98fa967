"""One job at a time on an output."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.storage.atomic import cannot_write


@contextmanager
def locked_folder(folder: Path, output: Path) -> Iterator[None]:
    """Create and hold `folder` for the job that writes `output`, and remove it if it ends up empty.

    The system releases the lock however the job ends, so a killed job leaves nothing to clear.
    """
    lock = folder / "lock"
    try:
        descriptor = _acquire(lock)
    except BlockingIOError:
        raise InputError(f"another job is writing {output}; wait for it, or choose another output") from None
    except OSError as error:
        raise cannot_write(output, error) from None
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
        os.close(descriptor)
        with suppress(OSError):
            folder.rmdir()


def _acquire(lock: Path) -> int:
    while True:
        lock.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some cluster file systems have no locks. There a second job goes unnoticed.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                os.close(descriptor)
                raise
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # its last holder removed it in the meantime
