"""Each column's distinct values as codes, from one sort."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.memory import cached_chunks, require_memory
from fsel._base.messages import progress
from fsel._base.numerics import Bytes, Codes, Floats, Ints, Mask
from fsel._tables.batch import Batch
from fsel._tables.table import MemoryTable, Table


class SortedStrip(NamedTuple):
    """Some columns, each in ascending order with its gaps last. The arrays are [column, place]."""

    columns: slice
    order: Ints  # the row at each place
    places: Ints  # the same, as indices into the flattened strip
    starts_run: Mask  # whether the value differs from the one before; every gap does
    counts: Ints  # [column]: values that are not gaps

    def runs(self) -> tuple[Ints, Ints]:
        """The place in its column at which each run of equal values starts, and its length."""
        starts = np.flatnonzero(self.starts_run)
        return starts % self.order.shape[1], np.diff(starts, append=self.starts_run.size)


def require_room_for_codes(table: Table, bytes_per_value: int) -> None:
    require_memory(
        bytes_per_value * table.n_rows * table.n_columns,
        f"The ranks or codes of {table.n_rows:,} × {table.n_columns:,} values",
        'Lower `sample_frac`, or use method="pearson", which reads the rows in blocks.',
    )


def sorted_strips(table: MemoryTable) -> Iterator[SortedStrip]:
    n_rows = table.n_rows
    for strip in progress(cached_chunks(table.n_columns, n_rows), "Ranking"):
        values = table.read(table.columns[strip])
        counts = n_rows - Batch(values).counts(np.isnan(values))
        # NumPy's fast sort gives up on NaN, so sort gaps as infinity unless that is a value.
        is_plain = counts.min() == n_rows or (values == np.inf).any()
        keys = values if is_plain else np.fmin(values, np.inf)
        if (small := as_bytes(keys[:, :64])) is not None:
            small = as_bytes(keys)
        # It sorts bytes in linear time.
        order = np.argsort(keys) if small is None else np.argsort(small, kind="stable")
        places = order + n_rows * np.arange(len(values))[:, None]
        ascending = values.take(places)
        starts_run = np.ones(values.shape, bool)
        np.not_equal(ascending[:, 1:], ascending[:, :-1], out=starts_run[:, 1:])
        yield SortedStrip(strip, order, places, starts_run, counts)


@np.errstate(all="ignore")
def as_bytes(values: Floats) -> Bytes | None:
    """None if that would change a value."""
    small = values.astype(np.int8)
    return small if (small == values).all() else None


class Levels(NamedTuple):
    """Each column's distinct values as the codes 1, 2, ... in ascending order; 0 is a gap."""

    codes: Codes  # [column, row]
    order: Codes  # [column, place]: the rows by code, and last the gaps
    ends: Codes  # the place after each code's rows, from code 0, column after column
    starts: Ints  # [column]: where each column's `ends` start; and then their length

    @classmethod
    def of(cls, table: MemoryTable, strips: Iterable[SortedStrip] | None = None) -> "Levels":
        require_room_for_codes(table, 12)
        codes, order = np.empty((2, table.n_columns, table.n_rows), np.uint32)
        ends, starts = [np.empty(0, np.uint32)], np.zeros(table.n_columns + 1, np.int64)
        for strip in strips or sorted_strips(table):
            is_value = np.arange(table.n_rows) < strip.counts[:, None]
            firsts = strip.starts_run & is_value
            codes[strip.columns].reshape(-1)[strip.places] = firsts.cumsum(1, np.uint32) * is_value
            order[strip.columns] = strip.order
            is_end = np.c_[firsts, np.zeros(len(firsts), bool)]
            is_end[np.arange(len(firsts)), strip.counts] = True
            ends.append((np.flatnonzero(is_end) % is_end.shape[1]).astype(np.uint32))
            starts[1:][strip.columns] = np.count_nonzero(is_end, axis=1)
        return cls(codes, order, np.concatenate(ends), starts.cumsum())

    @property
    def n_levels(self) -> Ints:
        return np.diff(self.starts) - 1
