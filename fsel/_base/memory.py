"""How much data is worked on at a time, and refusing work that cannot fit before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fsel._base.numerics import Ints

# This many doubles stay in one core's cache through a chain of NumPy operations.
CACHED_VALUES = 2**16
# A batch of rows holds about this many values, which fit in the cache that the cores share.
_BATCH_VALUES = 2**19
# With this limit, even a narrow table has enough batches for every thread.
_MOST_BATCH_ROWS = 2**14
# With fewer rows, adding up the batches' products costs more than computing them.
_FEWEST_BATCH_ROWS = 2**10
# A strip is a range of columns. This many columns of the fewest rows make one batch.
WIDEST_STRIP = 512
# This many bytes are assumed to fit, which spares small calls a query to the operating system.
_ALWAYS_FITS = 2**26

# Linux limits the memory of a container through control groups (cgroups).
_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")


class _GroupFiles(NamedTuple):
    """Where a control group reports its memory."""

    limit: str  # the file with the limit
    usage: str  # the file with the memory in use
    reclaimable: str  # the entry of memory.stat for the part of that which is only a file cache


# By the name of the controller, which is empty in version 2 of cgroups.
_GROUP_FILES = {
    "": _GroupFiles("memory.max", "memory.current", "inactive_file"),
    "memory": _GroupFiles("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def chunks(count: int, longest: int) -> list[slice]:
    """Cut range(count) into the fewest slices of nearly equal length, none above `longest`."""
    n_chunks = -(-count // max(1, longest))  # division that rounds up
    return [slice(count * k // n_chunks, count * (k + 1) // n_chunks) for k in range(n_chunks)]


def cached_chunks(count: int, values_each: int) -> list[slice]:
    """Cut `count` items, such as whole columns, into slices that each fit in a core's cache."""
    return chunks(count, CACHED_VALUES // max(1, values_each))


def row_batches(n_rows: int, n_columns: int, shortest: int = 0) -> list[slice]:
    """Cut the rows into slices that are small enough to read for `n_columns` columns at once.

    The limit on their length is never set below `shortest`.
    """
    length = min(_BATCH_VALUES // max(1, n_columns), _MOST_BATCH_ROWS)
    return chunks(n_rows, max(length, _FEWEST_BATCH_ROWS, shortest))


def as_slice(positions: Ints) -> slice | Ints:
    """Return consecutive positions as a slice, which indexes without a copy; others unchanged."""
    if len(positions) and (positions[1:] - positions[:-1] == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def available_bytes() -> int:
    """Return the least memory that the machine, a container and `ulimit -v` leave this process."""
    import psutil

    available = [psutil.virtual_memory().available]
    available.extend(_available_in_control_groups())
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        soft_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if soft_limit != psutil.RLIM_INFINITY:
            available.append(soft_limit - process.memory_info().vms)
    return max(0, int(min(available)))


def _available_in_control_groups() -> Iterator[int]:
    """Yield the bytes left in each limited control group that holds this process."""
    if not _OWN_GROUPS.exists():
        return
    for line in _OWN_GROUPS.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        own_group = Path(path.lstrip("/"))
        for group in (own_group, *own_group.parents):
            # Skip a group that is not visible, or whose limit is "max".
            with suppress(OSError, ValueError):
                yield _available_in(_ALL_GROUPS / controller / group, _GROUP_FILES[controller])


def _available_in(folder: Path, files: _GroupFiles) -> int:
    """Return the bytes left in the control group that `folder` describes."""
    limit = int((folder / files.limit).read_text())
    usage = int((folder / files.usage).read_text())
    lines = (folder / "memory.stat").read_text().splitlines()
    counters = dict(line.split() for line in lines)
    return limit - usage + int(counters.get(files.reclaimable, 0))


def fits(n_bytes: float) -> bool:
    """Return whether this many more bytes fit in memory."""
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_bytes()


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    """Raise a MemoryError unless `n_bytes` fit.

    `what` names the thing that needs the memory, and `cure` is a sentence on how to need less.
    """
    if not fits(n_bytes):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available_bytes() / 1e9:,.1f} GB is available. {cure}"
        )
