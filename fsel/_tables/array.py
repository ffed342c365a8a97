"""A table held in NumPy arrays: one for all columns, or one for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import as_slice, cached_runs, fits
from fsel._base.types import Bytes, Floats, Ints
from fsel._tables.columns import NUMBER
from fsel._tables.table import ALL, MemoryTable, as_bytes


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayTable(MemoryTable):
    store: NDArray[Any] | list[NDArray[Any]]  # store[j] is column j; often the caller's own memory

    @classmethod
    def of_numbers(cls, store: NDArray[Any]) -> "ArrayTable":
        labels = pd.RangeIndex(len(store))
        return cls(labels=labels, types=[NUMBER] * len(store), store=store)

    @cached_property
    def n_rows(self) -> int:
        return len(self.store[0] if self.rows is None else self.rows)

    @property
    def can_travel(self) -> bool:
        # All the stored rows would go, and a memory-mapped array may not fit.
        return fits(24 * len(self.store[0]) * self.n_columns)

    def _stored(self, columns: Ints, rows: slice) -> Floats:
        values = self._in_own_type(columns, rows, np.float64)
        # One layout for every input, so that sums are taken in one order.
        if values.dtype != np.float64 or values.strides[1] != values.itemsize:
            values = np.ascontiguousarray(values, np.float64)
        return values

    def _in_own_type(self, columns: Ints, rows: slice, if_copied: Any = None) -> NDArray[Any]:
        chosen = rows if self.rows is None else self.rows[rows]
        if isinstance(self.store, list):
            parts = [_unmasked(stored[chosen]) for stored in self._each(columns)]
            if len(parts) == 1:
                return parts[0][None]
            values = np.concatenate(parts or [np.empty(0)], dtype=if_copied)
            return values.reshape(len(columns), len(range(self.n_rows)[rows]))
        wanted = as_slice(columns)
        if isinstance(wanted, np.ndarray) and isinstance(chosen, np.ndarray):
            wanted = wanted[:, None]
        return _unmasked(self.store[wanted, chosen])

    def read_bytes(self, columns: Ints, rows: slice = ALL) -> Bytes | None:
        if self.marks is not None:
            return super().read_bytes(columns, rows)
        if not isinstance(self.store, list):
            return as_bytes(self._in_own_type(columns, rows))
        room = np.empty((len(columns), len(range(self.n_rows)[rows])), np.int8)
        # A long column comes alone, and so is read where it lies.
        for strip in cached_runs(len(columns), 2 * room.shape[1]):
            if as_bytes(self._in_own_type(columns[strip], rows), room[strip]) is None:
                return None
        return room

    def _each(self, columns: Ints) -> Iterator[NDArray[Any]]:
        return (self.store[column] for column in columns.tolist())

    def take_columns(self, columns: Ints) -> "ArrayTable":
        run = as_slice(columns)
        store = self.store[run] if isinstance(run, slice) else list(self._each(columns))
        return replace(self, store=store, **self._described(columns))

    def beside_target(self, columns: Ints) -> "ArrayTable":
        assert self.target is not None
        described = self.take_columns(columns)._described_beside(self.target)
        store = [*self._each(columns), self.target.read_one(0)]
        return replace(self, store=store, **described)


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    if hasattr(values, "mask"):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values
