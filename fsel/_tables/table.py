"""The table seam: labelled columns of numbers, wherever and however they are held."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import WIDEST_STRIP, row_batches, runs
from fsel._base.messages import progress
from fsel._base.types import Bytes, Floats, Ints, Mask
from fsel._base.workers import Outcome, on_blas_threads
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import ColumnType, Kind

if TYPE_CHECKING:
    from typing_extensions import Self

ALL = slice(None)
GLANCED_ROWS = 256

State = TypeVar("State")


def add_each(one: Iterable[Any], other: Iterable[Any]) -> list[Any]:
    return list(map(add, one, other))


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ABC):
    labels: pd.Index
    types: list[ColumnType]
    # A column with a mark (not NaN) is read as 1 where it has that value, and 0 elsewhere.
    marks: Floats | None = None

    # Each pass over a distant table is dear, so take all that may be needed in one.
    is_distant: ClassVar[bool] = False
    is_sparse: ClassVar[bool] = False

    @property
    def n_columns(self) -> int:
        return len(self.labels)

    @property
    def columns(self) -> Ints:
        return np.arange(self.n_columns)

    def of_kind(self, kind: Kind) -> Mask:
        return np.array([type_.kind is kind for type_ in self.types], bool)

    def read_as(self, kind: Kind, columns: Ints) -> "Self":
        types = self.types.copy()
        for column in columns.tolist():
            types[column] = types[column]._replace(kind=kind)
        return replace(self, types=types)

    def marked(self, columns: Ints, values: Floats) -> "Self":
        """With each of these columns as the indicator of one of its values."""
        marks = np.full(self.n_columns, np.nan) if self.marks is None else self.marks.copy()
        marks[columns] = values
        return replace(self, marks=marks) if len(columns) else self

    def _described(self, columns: Ints) -> dict[str, Any]:
        return {
            "labels": self.labels[columns],
            "types": [self.types[column] for column in columns.tolist()],
            "marks": None if self.marks is None else self.marks[columns],
        }

    def _described_beside(self, other: "Table") -> dict[str, Any]:
        marks = [
            np.full(t.n_columns, np.nan) if t.marks is None else t.marks for t in (self, other)
        ]
        return {
            "labels": pd.Index([*self.labels, *other.labels], dtype=object, tupleize_cols=False),
            "types": self.types + other.types,
            "marks": None if self.marks is other.marks is None else np.concatenate(marks),
        }

    @property
    def can_travel(self) -> bool:
        """Whether it may be sent to other processes."""
        return not self.is_distant

    def may_be_shifted(self, columns: Ints) -> Mask:
        """Whether a sum over batches may subtract a constant from these columns."""
        return np.ones(len(columns), bool)

    def per_pass(self, count: int, best: int) -> list[slice]:
        """Cut work into runs that get a pass each: of the `best` length, unless passes are dear."""
        return runs(count, count if self.is_distant else best)

    def sum_strips(
        self,
        columns: Ints,
        function: Callable[[Batch, slice], Iterable[NDArray[Any]]],
        join: Callable[[Any, Any], Iterable[NDArray[Any]]] = add_each,
        keep_sparse: bool = True,
    ) -> list[Any]:
        """One pass for arrays with an item per column, read a strip of the columns at a time."""

        def of_rows(read: BatchReader) -> list[Any]:
            parts = [function(read(columns[run]), run) for run in runs(len(columns), WIDEST_STRIP)]
            return list(map(np.concatenate, zip(*parts, strict=True)))

        width = min(len(columns), WIDEST_STRIP)
        return self.sum_batches(of_rows, width, lambda a, b: list(join(a, b)), keep_sparse)

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @property
    @abstractmethod
    def is_weighted(self) -> bool: ...

    @abstractmethod
    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Callable[[Outcome, Outcome], Outcome] = add,
        keep_sparse: bool = False,
    ) -> Outcome:
        """One pass over the rows. The function reads up to `width` columns at a time."""

    @abstractmethod
    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        """One pass that takes a state through dense batches, with the rows in R's order."""

    @abstractmethod
    def glance(self, columns: Ints) -> Floats:
        """A few hundred rows, at little cost, each drawn as often as its weight says."""

    @abstractmethod
    def in_memory(self) -> "MemoryTable":
        """For measures that need whole columns."""

    @abstractmethod
    def take_columns(self, columns: Ints) -> "Self": ...

    @abstractmethod
    def take_rows(self, rows: Ints, turns: Ints | None = None) -> "Self":
        """These rows. For a sample, `turns` says when R draws each."""

    @abstractmethod
    def complete_rows(self, columns: Ints) -> "Self":
        """Without the rows that have a gap in these columns."""

    @abstractmethod
    def weighted_by(self, weights: "Table", largest: float) -> "Self":
        """With a one-column table's values as weights, and without the rows of weight 0."""

    @abstractmethod
    def with_target(self, target: "Table") -> "Self":
        """With a one-column table that is no feature, but follows the rows that are taken."""

    @abstractmethod
    def beside_target(self, columns: Ints) -> "Self":
        """These columns, and the target as the last."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryTable(Table):
    rows: Ints | None = None  # the stored rows in use, if not all
    weights: Floats | None = None  # of the rows in use; at most 1
    turns: Ints | None = None  # of the rows in use, if they are a sample
    target: "MemoryTable | None" = None  # on the stored rows

    @abstractmethod
    def _stored(self, columns: Ints, rows: slice) -> Floats: ...

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        """[column, row], as doubles. It may be a view of the caller's data, so it is read-only."""
        values = self._stored(columns, rows)
        if self.marks is not None and (marked := ~np.isnan(self.marks[columns])).any():
            values, raw = values.copy(), values[marked]
            values[marked] = indicators(raw, self.marks[columns[marked], None])
        values.flags.writeable = False
        return values

    def read_bytes(self, columns: Ints, rows: slice = ALL) -> Bytes | None:
        """The same values, if all are whole numbers from −128 to 127."""
        return as_bytes(self.read(columns, rows))

    def read_one(self, column: int) -> Floats:
        values: Floats = self.read(np.array([column]))[0]
        return values

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    def batch_readers(self, width: int, keep_sparse: bool) -> list[BatchReader]:
        def reader(rows: slice) -> BatchReader:
            weights = None if self.weights is None else self.weights[rows]
            return lambda columns: Batch(self.read(columns, rows), weights)

        return list(map(reader, row_batches(self.n_rows, width)))

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Callable[[Outcome, Outcome], Outcome] = add,
        keep_sparse: bool = False,
    ) -> Outcome:
        readers = self.batch_readers(width, keep_sparse)
        if len(readers) < 8 or width < 8:  # threads would only wait for each other
            return reduce(join, map(function, readers))
        return reduce(
            join, progress(on_blas_threads(function, readers), "Reading rows", len(readers))
        )

    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        table = self if self.turns is None else self._as_drawn
        return reduce(step, progress(table.batch_readers(width, False), "Reading rows"), state)

    @cached_property
    def _as_drawn(self) -> "Self":
        return self.take_rows(np.argsort(cast(Ints, self.turns)))

    @cached_property
    def _drawn_by_weight(self) -> "Self":
        up_to = np.cumsum(cast(Floats, self.weights))
        shares = (np.arange(GLANCED_ROWS) + 0.5) / GLANCED_ROWS
        return self.take_rows(up_to.searchsorted(shares * up_to[-1]))

    def glance(self, columns: Ints) -> Floats:
        if self.is_weighted:
            return self._drawn_by_weight.read(columns)
        step = max(1, self.n_rows // GLANCED_ROWS) | 1  # odd: tables often repeat in even periods
        return self.read(columns, slice(0, self.n_rows, step))

    def in_memory(self) -> "MemoryTable":
        return self

    def take_rows(self, rows: Ints, turns: Ints | None = None) -> "Self":
        weights = None if self.weights is None else self.weights[rows]
        turns = turns if self.turns is None else self.turns[rows]
        stored = rows if self.rows is None else self.rows[rows]
        return replace(self, rows=stored, weights=weights, turns=turns)

    def _rows_where(self, wanted: Mask) -> "Self":
        return self if wanted.all() else self.take_rows(np.flatnonzero(wanted))

    def complete_rows(self, columns: Ints) -> "Self":
        def complete(read: BatchReader) -> list[Any]:
            return [~np.isnan(read(columns).values).any(axis=0)]

        return self._rows_where(np.concatenate(self.sum_batches(complete, len(columns))))

    def weighted_by(self, weights: Table, largest: float) -> "Self":
        values = weights.in_memory().read_one(0)
        return replace(self, weights=values / largest)._rows_where(values > 0)

    def with_target(self, target: Table) -> "Self":
        return replace(self, target=target.in_memory())


def indicators(values: Floats, marks: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, values == marks)


@np.errstate(all="ignore")
def as_bytes(values: NDArray[Any], room: Bytes | None = None) -> Bytes | None:
    """None if that would change a value."""
    room = np.empty_like(values, np.int8) if room is None else room
    room[:] = values
    return room if (room == values).all() else None
