"""SciPy's sparse arrays. Zeros are values, and a stored NaN is a gap."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fsel._base.arguments import refusal
from fsel._base.memory import as_slice, row_batches, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._tables.batch import Batch, BatchReader, RaggedBatch
from fsel._tables.columns import NUMBER, plain_type, read_column
from fsel._tables.containers import Container
from fsel._tables.table import MemoryTable, Table, indicators

_MOST_BATCH_ROWS = 2**18
_FULLEST = 0.05  # with more values stored, dense batches are multiplied faster


@dataclass(frozen=True)
class SparseBatch(RaggedBatch):
    """The rows that a column lacks are zeros."""

    shape: tuple[int, int] = field(kw_only=True)

    @property
    def n_rows(self) -> int:
        return self.shape[1]

    def extremes(self, terms: Floats) -> tuple[Floats, Floats]:
        (low, high), zeros = super().extremes(terms), np.where(self._has_zeros, 0, np.nan)
        return np.fmin(low, zeros), np.fmax(high, zeros)

    def any_between(self, low: Floats, high: Floats) -> Mask:
        return super().any_between(low, high) | (self._has_zeros & (low < 0) & (high > 0))

    @property
    def _has_zeros(self) -> Mask:
        return self.lengths < self.n_rows

    def matrix(self, terms: NDArray[Any]) -> Any:
        return sparse.csr_array((terms, self.rows, self.starts), self.shape)

    def present(self, columns: Ints) -> Mask:
        gaps: Mask = self.matrix(np.isnan(self.values))[columns].toarray()
        return ~gaps


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseTable(MemoryTable):
    store: Any  # CSR, [column, row], of the rows in use

    is_sparse: ClassVar[bool] = True

    @property
    def n_rows(self) -> int:
        return int(self.store.shape[1])

    def _part(self, columns: Ints, rows: slice) -> Any:
        part = self.store[as_slice(columns)]
        return part if len(range(self.n_rows)[rows]) == self.n_rows else part[:, rows]

    def _stored(self, columns: Ints, rows: slice) -> Floats:
        values: Floats = self._part(columns, rows).toarray()
        return values

    def may_be_shifted(self, columns: Ints) -> Mask:
        stores_all: Mask = np.diff(self.store.indptr)[columns] == self.n_rows
        return stores_all | (not self._is_thin)

    @cached_property
    def _is_thin(self) -> bool:
        return bool(self.store.nnz <= _FULLEST * self.n_rows * self.n_columns)

    @cached_property
    def _has_gaps(self) -> bool:
        return not np.isfinite(self.store.data).all()

    def batch_readers(self, width: int, keep_sparse: bool) -> list[BatchReader]:
        if not (keep_sparse and self._is_thin):
            return super().batch_readers(width, keep_sparse)

        def reader(rows: slice) -> BatchReader:
            def read(columns: Ints) -> Batch:
                part = self._part(columns, rows)
                weights = None if self.weights is None else self.weights[rows]
                batch = SparseBatch(
                    part.data, weights, starts=part.indptr, rows=part.indices, shape=part.shape
                )
                if self.marks is None:
                    return batch
                marks = batch.by_column(self.marks[columns])
                # No correlation sees a shift, and this one keeps zero at zero.
                shifted = indicators(part.data, marks) - (marks == 0)
                values = np.where(np.isnan(marks), part.data, shifted)
                return replace(batch, values=values)

            return read

        # Where the gaps are takes a dense array to say, and so needs short batches.
        if self._has_gaps:
            return list(map(reader, row_batches(self.n_rows, width // 8)))
        return list(map(reader, runs(self.n_rows, _MOST_BATCH_ROWS)))

    def take_columns(self, columns: Ints) -> "SparseTable":
        return replace(self, store=self.store[columns], **self._described(columns))

    def take_rows(self, rows: Ints, turns: Ints | None = None) -> "SparseTable":
        return replace(super().take_rows(rows, turns), store=self.store[:, rows])

    def complete_rows(self, columns: Ints) -> "SparseTable":
        part = self.store[as_slice(columns)]
        gap_rows = part.indices[np.isnan(part.data)]
        return self._rows_where(np.bincount(gap_rows, minlength=self.n_rows) == 0)

    def beside_target(self, columns: Ints) -> "SparseTable":
        assert self.target is not None
        chosen = self.take_columns(columns)
        target = self.target if self.rows is None else self.target.take_rows(self.rows)
        store = sparse.vstack([chosen.store, sparse.csr_array(target.read(target.columns))], "csr")
        return replace(self, store=sparse.csr_array(store), **chosen._described_beside(target))


class SparseContainer(Container):
    is_named = False

    def __init__(self, array: Any, name: str) -> None:
        if array.ndim != 2:
            raise ValueError(refusal(name, "two-dimensional: rows by columns", array))
        if array.dtype.kind not in "biuf":
            raise TypeError(
                f"`{name}` must hold real numbers; got a sparse array of {array.dtype}."
            )
        self.array, self.labels, self.n_rows = array, pd.RangeIndex(array.shape[1]), array.shape[0]

    @cached_property
    def _by_column(self) -> Any:
        store = sparse.csr_array(self.array.T, copy=True)
        store.sum_duplicates()
        store.eliminate_zeros()
        return store

    def column(self, position: int) -> "pd.Series[Any]":
        return pd.Series(self._by_column[[position]].toarray()[0])

    def select(self, columns: Ints) -> Any:
        indexable = self.array if self.array.format in ("csr", "csc") else self.array.tocsr()
        return indexable[:, columns].asformat(self.array.format)

    def table(self, columns: Ints) -> Table:
        stored = self._by_column[as_slice(columns)]
        store, type_ = stored.astype(np.float64, copy=False), plain_type(stored.data)
        if type_ is None:  # huge whole numbers; a column with a zero has no common part to remove
            for row in np.flatnonzero(np.diff(store.indptr) == self.n_rows):
                own = slice(store.indptr[row], store.indptr[row + 1])
                store.data[own] = read_column(pd.Series(stored.data[own])).values
        types = [type_ or NUMBER] * len(columns)
        return SparseTable(labels=self.labels[columns], types=types, store=store)
