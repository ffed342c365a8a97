"""How much is worked on at a time."""

from fsel._base.types import Ints

CACHED_VALUES = 2**16  # so many doubles stay in a core's cache through a chain of steps
BATCH_VALUES = 2**19  # a batch of rows holds about so many
MOST_BATCH_ROWS = 2**14
_FEWEST_BATCH_ROWS = (
    2**10
)  # with fewer, adding up the batches' products costs more than making them
WIDEST_STRIP = 512  # columns that are read together


def runs(count: int, longest: int) -> list[slice]:
    """Cut range(count) into the fewest runs of nearly equal length."""
    n_runs = -(-count // max(1, longest))
    return [slice(count * k // n_runs, count * (k + 1) // n_runs) for k in range(n_runs)]


def cached_runs(count: int, values_each: int) -> list[slice]:
    """Runs of items, such as whole columns, that together stay in the cache."""
    return runs(count, CACHED_VALUES // max(1, values_each))


def row_batches(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows, each small enough to read for this many columns at once."""
    length = max(BATCH_VALUES // max(1, n_columns), _FEWEST_BATCH_ROWS)
    return runs(n_rows, min(length, MOST_BATCH_ROWS))


def as_slice(positions: Ints) -> slice | Ints:
    """Consecutive positions as a slice, which indexes without copying."""
    if len(positions) and (positions[1:] - positions[:-1] == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions
