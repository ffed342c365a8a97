"""SciPy's sparse arrays. Zeros are values, and a stored NaN is a missing value."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fsel._base.arguments import refusal
from fsel._base.memory import as_slice, row_batches
from fsel._base.numerics import Floats, Ints, Mask
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import NUMBER, plain_type, read_column
from fsel._tables.containers import Container
from fsel._tables.table import ALL, MemoryTable, Table, indicators

_MOST_BATCH_ROWS = 2**18  # slicing by rows is slow; `near_tie` counts on this limit
_FULLEST = 0.05  # with a larger share of the values stored, dense batches are multiplied faster


@dataclass(frozen=True)
class SparseBatch(Batch):
    """A batch whose `values` are the stored ones, column after column. The others are zeros."""

    stored: Any = field(kw_only=True)  # CSR, [column, row], which says where each lies

    @property
    def n_rows(self) -> int:
        return int(self.stored.shape[1])

    @cached_property
    def lengths(self) -> Ints:
        """The number of stored values in each column."""
        return np.asarray(np.diff(self.stored.indptr))

    def by_column(self, per_column: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_column, self.lengths)

    def by_row(self, per_row: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(per_row[self.stored.indices])

    def _reduced(self, operation: np.ufunc, terms: NDArray[Any], if_empty: float) -> Any:
        """Reduce each column's terms. A column with no stored value gets `if_empty`."""
        totals = np.full(len(self.lengths), if_empty)
        has_values = self.lengths > 0
        starts = self.stored.indptr[:-1][has_values]
        totals[has_values] = operation.reduceat(terms, starts, dtype=totals.dtype)
        return totals

    def sums(self, terms: NDArray[Any], factors: Floats | None = None) -> Floats:
        sums: Floats = self._reduced(np.add, terms if factors is None else terms * factors, 0.0)
        return sums

    def counts(self, which: Mask) -> Ints:
        counts: Ints = self._reduced(np.add, which, 0)
        return counts

    def extremes(self, terms: Floats) -> tuple[Floats, Floats]:
        zeros = np.where(self.lengths < self.n_rows, 0, np.nan)
        low = np.fmin(self._reduced(np.fmin, terms, np.nan), zeros)
        high = np.fmax(self._reduced(np.fmax, terms, np.nan), zeros)
        return low, high

    def any_between(self, low: Floats, high: Floats) -> Mask:
        has_zeros = self.lengths < self.n_rows
        return super().any_between(low, high) | (has_zeros & (low < 0) & (high > 0))

    def matrix(self, terms: NDArray[Any]) -> Any:
        return sparse.csr_array((terms, self.stored.indices, self.stored.indptr), self.stored.shape)

    def present(self, columns: Ints) -> Mask:
        is_missing: Mask = self.matrix(np.isnan(self.values))[columns].toarray()
        return ~is_missing


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseTable(MemoryTable):
    """A sparse table in memory."""

    store: Any  # CSR, [column, row], of the rows in use

    @property
    def n_rows(self) -> int:
        return int(self.store.shape[1])

    def _part(self, columns: Ints, rows: slice) -> Any:
        """Return these columns and rows, still sparse."""
        part = self.store[as_slice(columns)]
        return part if len(range(self.n_rows)[rows]) == self.n_rows else part[:, rows]

    def _stored(self, columns: Ints, rows: slice) -> Floats:
        values: Floats = self._part(columns, rows).toarray()
        return values

    def may_be_shifted(self, columns: Ints) -> Mask:
        stores_all: Mask = np.diff(self.store.indptr)[columns] == self.n_rows
        return stores_all | (not self.has_sparse_batches)

    @cached_property
    def has_sparse_batches(self) -> bool:
        return bool(self.store.nnz <= _FULLEST * self.n_rows * self.n_columns)

    def batch_readers(
        self, width: int, keep_sparse: bool = False, shortest: int = 0
    ) -> list[BatchReader]:
        if not (keep_sparse and self.has_sparse_batches):
            return super().batch_readers(width, keep_sparse, shortest)

        def read(rows: slice, columns: Ints) -> Batch:
            part = self._part(columns, rows)
            values = part.data
            weights = None if self.weights is None else self.weights[rows]
            if not np.isnan(self._indicated[columns]).all():
                indicated = self._indicated[columns].repeat(np.diff(part.indptr))
                # No correlation sees a shift, and this one keeps zero at zero.
                shifted = indicators(values, indicated) - (indicated == 0)
                values = np.where(np.isnan(indicated), values, shifted)
            return SparseBatch(values, weights, stored=part)

        # It takes a dense array to say where values are missing, and so short batches.
        fewest_rows = _MOST_BATCH_ROWS if self._is_all_finite else 0
        batches = row_batches(self.n_rows, width // 8, fewest_rows)
        return [partial(read, rows) for rows in batches]

    @cached_property
    def _is_all_finite(self) -> bool:
        return bool(np.isfinite(self.store.data).all())

    def _with_stored_columns(self, columns: Ints) -> "SparseTable":
        return replace(self, store=self.store[columns])

    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "SparseTable":
        return replace(super().take_rows(rows, draw_order), store=self.store[:, rows])

    def complete_rows(self, columns: Ints) -> "SparseTable":
        part = self.store[as_slice(columns)]
        incomplete_rows = part.indices[np.isnan(part.data)]
        return self._rows_where(np.bincount(incomplete_rows, minlength=self.n_rows) == 0)

    def _with_stored_target(self, target: Table) -> "SparseTable":
        values = target.gathered().read(target.columns)[:, ALL if self.rows is None else self.rows]
        store = sparse.vstack([self.store, sparse.csr_array(values)], "csr")
        return replace(self, store=sparse.csr_array(store))


class SparseContainer(Container):
    """A SciPy sparse array or matrix, in any format."""

    is_named = False

    def __init__(self, array: Any, name: str) -> None:
        if array.ndim != 2:
            raise ValueError(refusal(name, "two-dimensional: rows by columns", array))
        if array.dtype.kind not in "biuf":
            raise TypeError(
                f"`{name}` must hold real numbers; got a sparse array of {array.dtype}."
            )
        self.array = array
        self.labels = pd.RangeIndex(array.shape[1])
        self.n_rows = array.shape[0]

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
        store = stored.astype(np.float64, copy=False)
        type_ = plain_type(stored.data)
        if type_ is None:
            # Huge whole numbers lose their common part. A column with a zero has none.
            type_ = NUMBER
            for column in np.flatnonzero(np.diff(store.indptr) == self.n_rows):
                own = slice(store.indptr[column], store.indptr[column + 1])
                store.data[own] = read_column(pd.Series(stored.data[own])).values
        types = [type_] * len(columns)
        return SparseTable(labels=self.labels[columns], types=types, store=store)
