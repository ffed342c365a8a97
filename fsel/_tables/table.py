"""The table that the computations read: labelled columns of numbers, not copied until asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.messages import progress
from fsel._base.types import Floats, Ints, Mask
from fsel._base.workers import Outcome, on_blas_threads
from fsel._tables.columns import Kind

ALL = slice(None)

# Chosen columns and a range of rows, as float64 with a row of the array for each column.
Reader: TypeAlias = Callable[[Ints, slice], Floats]

MOST_BLOCK_ROWS = 2**14
_BLOCK_VALUES = 2**19  # about what stays in the processor's cache from one step to the next
_STRIP_VALUES = 2**16


@dataclass(frozen=True, eq=False)
class Table:
    labels: pd.Index
    kinds: list[Kind]
    store: NDArray[Any] | list[NDArray[Any]]  # store[j] is column j; often the caller's own memory
    rows: Ints | None = None  # the rows in use, if not all

    @classmethod
    def of_numbers(cls, columns: NDArray[Any] | list[NDArray[Any]]) -> "Table":
        return cls(pd.RangeIndex(len(columns)), [Kind.NUMBER] * len(columns), columns)

    @property
    def n_columns(self) -> int:
        return len(self.labels)

    @property
    def n_rows(self) -> int:
        return len(self.store[0] if self.rows is None else self.rows)

    @property
    def columns(self) -> Ints:
        return np.arange(self.n_columns)

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        """A `Reader`. The result may be a view of the caller's data, so it is read-only."""
        chosen = rows if self.rows is None else self.rows[rows]
        if isinstance(self.store, list):
            values = np.empty((len(columns), len(range(self.n_rows)[rows])))
            for target, column in zip(values, columns.tolist(), strict=True):
                target[:] = _unmasked(self.store[column][chosen])
        else:
            wanted = as_slice(columns)
            if isinstance(wanted, np.ndarray) and isinstance(chosen, np.ndarray):
                wanted = wanted[:, None]
            values = _unmasked(self.store[wanted, chosen])
            # One layout for every input, so that sums are taken in one order.
            if values.dtype != np.float64 or values.strides[1] != values.itemsize:
                values = np.ascontiguousarray(values, np.float64)
        values.flags.writeable = False
        return values

    def read_one(self, column: int) -> Floats:
        values: Floats = self.read(np.array([column]))[0]
        return values

    def take_rows(self, rows: Ints) -> "Table":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def take_columns(self, columns: Ints) -> "Table":
        return Table(
            self.labels[columns],
            [self.kinds[column] for column in columns],
            [self.store[column] for column in columns],
            self.rows,
        )

    def complete_rows(self) -> Mask:
        def complete(rows: slice) -> Any:
            return ~np.isnan(self.read(self.columns, rows)).any(axis=0)

        return np.concatenate(list(over_row_blocks(complete, self.n_rows, self.n_columns)))

    def shared_rows(self, first: Ints, second: Ints) -> Ints:
        """How many rows have a value in both columns of each pair."""

        def count(pairs: slice, rows: slice) -> Any:
            gaps = np.isnan(self.read(first[pairs], rows))
            gaps |= np.isnan(self.read(second[pairs], rows))
            return gaps.shape[1] - np.count_nonzero(gaps, axis=1)

        counts = np.zeros(len(first), np.int64)
        for pairs in runs(len(first), 64):
            counts[pairs] = sum(over_row_blocks(partial(count, pairs), self.n_rows, 64))
        return counts


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    if hasattr(values, "mask"):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values


def as_slice(positions: Ints) -> slice | Ints:
    """Consecutive positions as a slice, which indexes without copying."""
    if len(positions) and (positions[1:] - positions[:-1] == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def runs(count: int, longest: int) -> list[slice]:
    """Cut range(count) into the fewest runs of nearly equal length."""
    n_runs = -(-count // max(1, longest))
    return [slice(count * k // n_runs, count * (k + 1) // n_runs) for k in range(n_runs)]


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows, each small enough to read for this many columns at once."""
    return runs(n_rows, min(max(_BLOCK_VALUES // max(1, n_columns), 1024), MOST_BLOCK_ROWS))


def over_row_blocks(
    function: Callable[[slice], Outcome], n_rows: int, n_columns: int
) -> Iterable[Outcome]:
    """Apply a function to each block of rows, in order."""
    blocks = row_blocks(n_rows, n_columns)
    if len(blocks) < 8:
        return map(function, blocks)
    return progress(on_blas_threads(function, blocks), "Reading rows", len(blocks))


def column_strips(n_columns: int, n_rows: int) -> list[slice]:
    """Ranges of whole columns, each small enough to stay in the cache."""
    return runs(n_columns, _STRIP_VALUES // n_rows)
