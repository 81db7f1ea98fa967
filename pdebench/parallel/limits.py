"""The limits on cores and memory that the host, a container, a batch job and ulimit set for this process."""

import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pdebench.core.wording import byte_size
from pdebench.parallel.launchers import ranks_on_this_host

_PROCESS, _CGROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")
#: Each limit, its command, and the column of /proc/self/statm with the pages that count against it
_ULIMITS = ((resource.RLIMIT_AS, "ulimit -v", 0), (resource.RLIMIT_DATA, "ulimit -d", 5))


class MemoryLimit(NamedTuple):
    #: The bytes that it allows this process
    size: float
    #: Where that number comes from, as a phrase for messages
    origin: str


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""


def _cgroup_numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """What these files hold for this process's control group and each parent, where a limit is set.

    Version 1 has a tree for each controller. Version 2 has one for all, whose `controller` is empty.
    """
    tree, group = controller, Path("/")
    for line in _read(_PROCESS / "cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if controller in controllers.split(","):
            tree, group = controllers if (_CGROUPS / controllers).is_dir() else controller, Path(path)
    for folder in (group, *group.parents):  # a container sees its own group at the top
        words = [word for name in names for word in _read(Path(f"{_CGROUPS}/{tree}{folder}", name)).split()]
        if words and all(word.isdecimal() for word in words):  # no limit is "max" or -1
            yield [int(word) for word in words]


def usable_cores() -> int:
    """As many as the affinity and any quota of processor time allow."""
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *(math.ceil(pair[0] / pair[1]) for pair in quotas if len(pair) == 2 and all(pair))])


def memory_limit() -> MemoryLimit:
    """The tightest one. A host's ranks share its memory and a job's, but each has a ulimit of its own."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    groups = [*_cgroup_numbers("", "memory.max"), *_cgroup_numbers("memory", "memory.limit_in_bytes")]
    whole, ranks = min([installed, *(numbers[0] for numbers in groups)]), ranks_on_this_host()
    origin = "the memory of this host" if whole == installed else "the limit of its job or container"
    if ranks > 1:
        origin = f"{ranks:,} ranks share {byte_size(whole)}, {origin}"
    return min([MemoryLimit(whole / ranks, origin), *ulimits()])


def ulimits() -> list[MemoryLimit]:
    """The room for data under each one that is set. Libraries and threads reserve most of a GB besides."""
    limits = []
    for kind, command, column in _ULIMITS:
        if (whole := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            pages = [int(word) for word in _read(_PROCESS / "statm").split()] or [0] * 7
            # As under the other limits, the data that are already held count as part of the room.
            reserved = max(pages[column] - (pages[1] - pages[2]), 0) * os.sysconf("SC_PAGE_SIZE")
            origin = f"{command} allows {byte_size(whole)}, and libraries take {byte_size(reserved)}"
            limits.append(MemoryLimit(max(whole - reserved, 0), origin))
    return limits
