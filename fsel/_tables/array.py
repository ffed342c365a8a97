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
        chosen, wanted = rows if self.rows is None else self.rows[rows], as_slice(columns)
        if not isinstance(self.store, list):
            both_listed = isinstance(wanted, np.ndarray) and isinstance(chosen, np.ndarray)
            values = _unmasked(self.store[columns[:, None] if both_listed else wanted, chosen])
        elif len(parts := [_unmasked(self.store[j][chosen]) for j in columns.tolist()]) == 1:
            values = parts[0][None]
        else:
            values = np.concatenate(parts or [np.empty(0)], dtype=np.float64)
            values = values.reshape(len(columns), len(range(self.n_rows)[rows]))
        # One layout for every input, so that sums are taken in one order.
        if values.dtype != np.float64 or values.strides[1] != values.itemsize:
            values = np.ascontiguousarray(values, np.float64)
        return values

    def _with_stored_columns(self, columns: Ints) -> "ArrayTable":
        chunk = as_slice(columns)
        store = self.store[chunk] if isinstance(chunk, slice) else [self.store[j] for j in columns]
        return replace(self, store=store) if len(columns) else self  # which still counts the rows

    def _with_stored_target(self, target: Table) -> "ArrayTable":
        return replace(self, store=[*self.store, target.gathered().read_one(0)])


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    return np.ma.filled(values.astype(np.float64), np.nan) if hasattr(values, "mask") else values
