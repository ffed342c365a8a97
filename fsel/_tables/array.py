"""A table held in NumPy arrays: one for all columns, or one for each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fsel._base.memory import as_slice, fits
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Workers
from fsel._tables.table import MemoryTable, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayTable(MemoryTable):
    """A dense table in memory."""

    store: NDArray[Any] | list[NDArray[Any]]  # store[j] is column j; often the caller's own memory

    reads_columns_cheaply: ClassVar[bool] = True

    @cached_property
    def n_rows(self) -> int:
        return len(self.store[0] if self.rows is None else self.rows)

    def usable(self, workers: Workers) -> Workers:
        # All the stored rows would go, pickled, and a memory-mapped array may not fit.
        is_too_large = workers.remote and not fits(24 * len(self.store[0]) * self.n_columns)
        return workers.local() if is_too_large else workers

    def _stored(self, columns: Ints, rows: slice) -> Floats:
        chosen = rows if self.rows is None else self.rows[rows]
        if isinstance(self.store, list):
            parts = [_unmasked(self.store[column][chosen]) for column in columns.tolist()]
            values = _stacked(parts, n_rows=len(range(self.n_rows)[rows]))
        else:
            wanted = as_slice(columns)
            if isinstance(wanted, np.ndarray) and isinstance(chosen, np.ndarray):
                wanted = columns[:, None]  # two lists would be paired, and not crossed
            values = _unmasked(self.store[wanted, chosen])

        # One layout for every input, so that sums are taken in one order.
        if values.dtype != np.float64 or values.strides[1] != values.itemsize:
            values = np.ascontiguousarray(values, np.float64)
        return values

    def _with_stored_columns(self, columns: Ints) -> "ArrayTable":
        if not len(columns):
            return self  # the store still counts the rows
        chunk = as_slice(columns)
        if isinstance(chunk, slice):
            return replace(self, store=self.store[chunk])
        return replace(self, store=[self.store[column] for column in columns])

    def _with_stored_target(self, target: Table) -> "ArrayTable":
        return replace(self, store=[*self.store, target.gathered().read_one(0)])


def _stacked(columns: list[NDArray[Any]], n_rows: int) -> NDArray[Any]:
    """Return these columns as [column, row]. A single one is not copied."""
    if not columns:
        return np.empty((0, n_rows))
    if len(columns) == 1:
        return columns[0][None]
    return np.concatenate(columns, dtype=np.float64).reshape(len(columns), n_rows)


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values with NaN for those that are masked."""
    if hasattr(values, "mask"):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values
