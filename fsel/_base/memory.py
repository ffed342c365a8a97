"""How much is worked on at a time, and refusing work that cannot fit before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fsel._base.numerics import Ints

CACHED_VALUES = 2**16  # so many doubles stay in a core's cache through a chain of steps
_BATCH_VALUES = 2**19  # a batch of rows holds about so many, which fit in the shared cache
_MOST_BATCH_ROWS = 2**14  # so that even a narrow table has batches for each thread
_FEWEST_BATCH_ROWS = 2**10  # with fewer, adding up the products costs more than making them
WIDEST_STRIP = 512  # columns; with the fewest rows, they make a batch
_ALWAYS_FITS = 2**26  # bytes; spares small calls the question to the system

_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")
# By controller (none in version 2): the limit, the use, and the part of that which is only a cache.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def chunks(count: int, longest: int) -> list[slice]:
    """Cut range(count) into the fewest chunks of nearly equal length."""
    n_chunks = -(-count // max(1, longest))
    return [slice(count * k // n_chunks, count * (k + 1) // n_chunks) for k in range(n_chunks)]


def cached_chunks(count: int, values_each: int) -> list[slice]:
    """Chunks of items, such as whole columns, that together stay in the cache."""
    return chunks(count, CACHED_VALUES // max(1, values_each))


def row_batches(n_rows: int, n_columns: int, shortest: int = 0) -> list[slice]:
    """Ranges of rows, each small enough to read for this many columns at once."""
    length = min(_BATCH_VALUES // max(1, n_columns), _MOST_BATCH_ROWS)
    return chunks(n_rows, max(length, _FEWEST_BATCH_ROWS, shortest))


def as_slice(positions: Ints) -> slice | Ints:
    """Consecutive positions as a slice, which indexes without copying."""
    if len(positions) and (positions[1:] - positions[:-1] == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def available_bytes() -> int:
    """The least that the machine, a container and `ulimit -v` leave to this process."""
    import psutil

    rooms = [psutil.virtual_memory().available, *_room_in_control_groups()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append(limit - process.memory_info().vms)
    return max(0, int(min(rooms)))


def _room_in_control_groups() -> Iterator[int]:
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit, use, cache = _GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _ALL_GROUPS / controller / group
            with suppress(OSError, ValueError):  # the group is not visible, or its limit is "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counters = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + int(counters.get(cache, 0))


def fits(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_bytes()


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    if not fits(n_bytes):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available_bytes() / 1e9:,.1f} GB is available. {cure}"
        )
