"""Sorting each column once, to number its distinct values (its levels) in ascending order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.memory import cached_chunks, require_memory
from fsel._base.messages import progress
from fsel._base.numerics import Bytes, Codes, Floats, Ints, Mask
from fsel._tables.batch import Batch
from fsel._tables.table import MemoryTable, Table


class SortedStrip(NamedTuple):
    """A range of columns, each sorted in ascending order with its missing values last.

    `order`, `places` and `starts_run` have the shape (n_columns, n_rows), in sorted order.
    """

    columns: slice
    order: Ints  # the row that each sorted value came from
    places: Ints  # the same, as indices into the flattened strip
    starts_run: Mask  # whether a value differs from the one before it; a missing value always does
    counts: Ints  # (n_columns,): the number of values that are not missing

    def runs(self) -> tuple[Ints, Ints]:
        """Return where each run of equal values starts in its sorted column, and its length.

        Both arrays hold the runs of the first column, then those of the second, and so on.
        """
        n_rows = self.order.shape[1]
        flat_starts = np.flatnonzero(self.starts_run)
        return flat_starts % n_rows, np.diff(flat_starts, append=self.starts_run.size)


def require_room_for_codes(table: Table, bytes_per_value: int) -> None:
    """Raise a MemoryError unless this many bytes fit in memory for each value of the table."""
    require_memory(
        bytes_per_value * table.n_rows * table.n_columns,
        f"The ranks or codes of {table.n_rows:,} × {table.n_columns:,} values",
        'Lower `sample_frac`, or use method="pearson", which reads the rows in blocks.',
    )


def sorted_strips(table: MemoryTable) -> Iterator[SortedStrip]:
    """Sort every column, and yield them in strips that are small enough to stay in the cache."""
    n_rows = table.n_rows
    for strip in progress(cached_chunks(table.n_columns, n_rows), "Ranking"):
        values = table.read(table.columns[strip])
        counts = n_rows - Batch(values).counts(np.isnan(values))

        order = _argsort(values, has_missing=counts.min() < n_rows)
        flat_order = order + n_rows * np.arange(len(values))[:, None]
        ascending = values.take(flat_order)

        starts_run = np.ones(values.shape, bool)
        np.not_equal(ascending[:, 1:], ascending[:, :-1], out=starts_run[:, 1:])
        yield SortedStrip(strip, order, flat_order, starts_run, counts)


def _argsort(values: Floats, has_missing: bool) -> Ints:
    """Return the order that sorts each column of `values`, (n_columns, n_rows), with NaN last."""
    # NumPy's fast sort gives up on NaN. So sort NaN as infinity, unless that is a value too.
    keys = values
    if has_missing and not (values == np.inf).any():
        keys = np.fmin(values, np.inf)

    # NumPy's stable sort takes linear time on bytes. The first rows rule out most other columns.
    if as_bytes(keys[:, :64]) is not None:
        byte_keys = as_bytes(keys)
        if byte_keys is not None:
            return np.argsort(byte_keys, kind="stable")
    return np.argsort(keys)


@np.errstate(all="ignore")
def as_bytes(values: Floats) -> Bytes | None:
    """Return `values` as int8, or None if that would change any of them."""
    converted = values.astype(np.int8)
    return converted if (converted == values).all() else None


class Levels(NamedTuple):
    """Each column's distinct values as the codes 1, 2, ... in ascending order; 0 means missing.

    With `own_ends = ends[starts[j] : starts[j + 1]]`, the rows where column j has the code k are
    `order[j, own_ends[k - 1] : own_ends[k]]`. So `own_ends` begins with 0, and ends with the
    number of values that are not missing.
    """

    codes: Codes  # (n_columns, n_rows)
    order: Codes  # (n_columns, n_rows): the rows sorted by code, with the missing values last
    ends: Codes  # where each code's rows end in `order`, for one column after another
    starts: Ints  # (n_columns + 1,): where each column's part of `ends` starts

    @classmethod
    def of(cls, table: MemoryTable, strips: Iterable[SortedStrip] | None = None) -> "Levels":
        """Return the levels of a table. Pass its `strips` if they are being sorted anyway."""
        require_room_for_codes(table, 12)
        if strips is None:
            strips = sorted_strips(table)

        codes, order = np.empty((2, table.n_columns, table.n_rows), np.uint32)
        ends = [np.empty(0, np.uint32)]
        n_ends = np.zeros(table.n_columns, np.int64)
        for strip in strips:
            is_present = np.arange(table.n_rows) < strip.counts[:, None]
            starts_level = strip.starts_run & is_present
            # In sorted order, a value's code is the number of levels that have started so far.
            flat_codes = codes[strip.columns].reshape(-1)
            flat_codes[strip.places] = starts_level.cumsum(axis=1, dtype=np.uint32) * is_present
            order[strip.columns] = strip.order

            # A level ends where the next one starts, and the last ends after the last value.
            width = len(starts_level)
            is_end = np.c_[starts_level, np.zeros(width, bool)]
            is_end[np.arange(width), strip.counts] = True
            ends.append((np.flatnonzero(is_end) % is_end.shape[1]).astype(np.uint32))
            n_ends[strip.columns] = np.count_nonzero(is_end, axis=1)

        starts = np.append(0, n_ends).cumsum()
        return cls(codes, order, np.concatenate(ends), starts)

    @classmethod
    def of_categories(cls, table: MemoryTable) -> "Levels":
        """Return the levels of categorical columns, whose stored codes spare most of a sort."""
        require_room_for_codes(table, 12)
        codes, order = np.empty((2, table.n_columns, table.n_rows), np.uint32)
        ends = []
        for column, type_ in enumerate(table.types):
            missing_code = len(type_.levels)
            # NumPy sorts integers of up to 16 bits in linear time.
            stored = np.fmin(table.read_one(column), missing_code)
            stored = stored.astype(np.min_scalar_type(missing_code))
            order[column] = np.argsort(stored, kind="stable")

            sizes = np.bincount(stored, minlength=missing_code + 1)[:-1]
            new_codes = np.append(np.cumsum(sizes > 0), 0).astype(np.uint32)
            new_codes.take(stored, out=codes[column], mode="clip")
            ends.append(np.append(0, np.cumsum(sizes[sizes > 0])))
        starts = np.cumsum([0, *map(len, ends)])
        return cls(codes, order, np.concatenate(ends).astype(np.uint32), starts)

    @property
    def n_levels(self) -> Ints:
        """The number of distinct values in each column, apart from missing ones."""
        return np.diff(self.starts) - 1
