"""Refusing work that cannot fit, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 2**26  # bytes; spares small calls the question to the system

_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")
# By controller (none in version 2): the limit, the use, and the part of that which is only a cache.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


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
