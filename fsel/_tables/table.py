"""The table seam: labelled columns of numbers, wherever and however they are held.

A table also knows what a pass over its rows costs, so that nothing else need ask what it is.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import WIDEST_STRIP, chunks, row_batches
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import Outcome, Workers, on_blas_threads
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import ColumnType, Kind

if TYPE_CHECKING:
    from typing_extensions import Self

ALL = slice(None)
SAMPLED_ROWS = 256  # enough to place a median within a few per cent

State = TypeVar("State")
Indexable = TypeVar("Indexable")
Join: TypeAlias = Callable[[Any, Any], Any]  # two batches' outcomes as one


def add_each(one: Iterable[Any], other: Iterable[Any]) -> list[Any]:
    return list(map(add, one, other))


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ABC):
    labels: pd.Index
    types: list[ColumnType]
    target: "Table | None" = None  # one column that is no feature, but follows the rows
    # What passes have found, under the function that would find it again; see `remembered`.
    known: dict[object, Any] = field(default_factory=dict, init=False)

    # Whether whole columns come at little more than the cost of their values.
    reads_columns_cheaply: ClassVar[bool] = False

    @property
    def n_columns(self) -> int:
        return len(self.labels)

    @property
    def columns(self) -> Ints:
        return np.arange(self.n_columns)

    def of_kind(self, kind: Kind) -> Mask:
        return np.array([type_.kind is kind for type_ in self.types], bool)

    def retyped(self, columns: Ints, **fields: Any) -> "Self":
        """With these fields in these columns' types: one value for all, or an array of one each."""
        types = self.types.copy()
        for place, column in enumerate(columns.tolist()):
            own = {k: v.item(place) if isinstance(v, np.ndarray) else v for k, v in fields.items()}
            types[column] = types[column]._replace(**own)
        return replace(self, types=types) if len(columns) else self

    def take_columns(self, columns: Ints) -> "Self":
        types = [self.types[column] for column in columns.tolist()]
        return replace(self._with_stored_columns(columns), labels=self.labels[columns], types=types)

    def beside_target(self) -> "Self":
        """With the target as the last column."""
        assert self.target is not None
        labels = pd.Index([*self.labels, *self.target.labels], dtype=object, tupleize_cols=False)
        stored = self._with_stored_target(self.target)
        return replace(stored, labels=labels, types=self.types + self.target.types)

    def per_pass(self, best: int) -> int:
        """The columns or tasks to take in one pass: the `best` number, unless passes are costly."""
        return best

    def remembered(self, compute: Callable[..., Indexable], *places: Ints) -> Indexable:
        """`compute(table, *places)`, which takes a pass and gives an item for each column or pair.

        If the pass is for all of them, as a costly one always is, its outcome is kept.
        """
        shape = (self.n_columns,) * len(places)
        if compute not in self.known:
            if self.per_pass(len(places[0])) < math.prod(shape):
                return compute(self, *places)
            self.known[compute] = compute(self, *np.indices(shape).reshape(len(shape), -1))
        return cast(Indexable, self.known[compute][np.ravel_multi_index(places, shape)])

    def usable(self, workers: Workers) -> Workers:
        """Those of the workers that the table can be sent to."""
        return workers

    def may_be_shifted(self, columns: Ints) -> Mask:
        """Whether a sum over batches may subtract a constant from these columns."""
        return np.ones(len(columns), bool)

    def sum_strips(
        self,
        columns: Ints,
        function: Callable[[Batch, slice], Iterable[NDArray[Any]]],
        join: Join = add_each,
        keep_sparse: bool = True,
    ) -> list[Any]:
        """One pass for arrays with an item per column, read a strip of the columns at a time."""

        def of_rows(read: BatchReader) -> list[Any]:
            parts = [
                function(read(columns[chunk]), chunk)
                for chunk in chunks(len(columns), WIDEST_STRIP)
            ]
            return list(map(np.concatenate, zip(*parts, strict=True)))

        width = min(len(columns), WIDEST_STRIP)
        return self.sum_batches(of_rows, width, join, keep_sparse=keep_sparse)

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
        join: Join = add,
        **batches: int,
    ) -> Outcome:
        """One pass over the rows. The function reads up to `width` columns at a time.

        With `keep_sparse`, a batch may be sparse. `shortest` asks for batches of so many rows.
        """

    @abstractmethod
    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        """One pass that takes a state through dense batches, with the rows in R's order."""

    @abstractmethod
    def row_sample(self, columns: Ints) -> Floats:
        """[column, row]: a few hundred rows, each drawn as often as its weight says."""

    @abstractmethod
    def gathered(self) -> "MemoryTable":
        """For work that needs whole columns. A lazy table brings its rows here, if they fit."""

    @abstractmethod
    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "Self":
        """These rows. For a sample, `draw_order` says when R draws each."""

    @abstractmethod
    def complete_rows(self, columns: Ints) -> "Self":
        """Without the rows that have a gap in these columns."""

    @abstractmethod
    def weighted_by(self, weights: "Table", largest: float) -> "Self":
        """With a one-column table's values as weights, and without the rows of weight 0."""

    @abstractmethod
    def with_target(self, target: "Table") -> "Self": ...

    @abstractmethod
    def _with_stored_columns(self, columns: Ints) -> "Self": ...

    @abstractmethod
    def _with_stored_target(self, target: "Table") -> "Self": ...


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryTable(Table):
    rows: Ints | None = None  # the stored rows in use, if not all; the target has them all
    weights: Floats | None = None  # of the rows in use; at most 1
    draw_order: Ints | None = None  # of the rows in use, if they are a sample

    @abstractmethod
    def _stored(self, columns: Ints, rows: slice) -> Floats: ...

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        """[column, row], as doubles. It may be a view of the caller's data, so it is read-only."""
        values, indicated = self._stored(columns, rows), self._indicated[columns]
        if (recoded := ~np.isnan(indicated)).any():
            values = values.copy()
            values[recoded] = indicators(values[recoded], indicated[recoded, None])
        values.flags.writeable = False
        return values

    @cached_property
    def _indicated(self) -> Floats:
        return np.array([np.nan if t.indicated is None else t.indicated for t in self.types])

    def gathered(self) -> "MemoryTable":
        return self

    def read_one(self, column: int) -> Floats:
        values: Floats = self.read(np.array([column]))[0]
        return values

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    def batch_readers(
        self, width: int, keep_sparse: int = False, shortest: int = 0
    ) -> list[BatchReader]:
        def read(rows: slice, columns: Ints) -> Batch:
            return Batch(
                self.read(columns, rows), None if self.weights is None else self.weights[rows]
            )

        return [partial(read, rows) for rows in row_batches(self.n_rows, width, shortest)]

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Join = add,
        **batches: int,
    ) -> Outcome:
        readers = self.batch_readers(width, **batches)
        if len(readers) < 8 or width < 8:  # threads would only wait for each other
            return reduce(join, map(function, readers))
        outcomes = on_blas_threads(function, readers)
        return reduce(join, progress(outcomes, "Reading rows", len(readers)))

    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        table = self if self.draw_order is None else self._as_drawn
        return reduce(step, progress(table.batch_readers(width), "Reading rows"), state)

    @cached_property
    def _as_drawn(self) -> "Self":
        return self.take_rows(np.argsort(cast(Ints, self.draw_order)))

    @cached_property
    def _drawn_by_weight(self) -> "Self":
        up_to = np.cumsum(cast(Floats, self.weights))
        shares = (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
        return self.take_rows(up_to.searchsorted(shares * up_to[-1]))

    def row_sample(self, columns: Ints) -> Floats:
        if self.is_weighted:
            return self._drawn_by_weight.read(columns)
        step = max(1, self.n_rows // SAMPLED_ROWS) | 1  # odd: tables often repeat in even periods
        return self.read(columns, slice(0, self.n_rows, step))

    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "Self":
        weights = None if self.weights is None else self.weights[rows]
        draw_order = draw_order if self.draw_order is None else self.draw_order[rows]
        stored = rows if self.rows is None else self.rows[rows]
        return replace(self, rows=stored, weights=weights, draw_order=draw_order)

    def _rows_where(self, wanted: Mask) -> "Self":
        return self if wanted.all() else self.take_rows(np.flatnonzero(wanted))

    def complete_rows(self, columns: Ints) -> "Self":
        def complete(read: BatchReader) -> list[Any]:
            return [~np.isnan(read(columns).values).any(axis=0)]

        return self._rows_where(np.concatenate(self.sum_batches(complete, len(columns))))

    def weighted_by(self, weights: Table, largest: float) -> "Self":
        values = weights.gathered().read_one(0)
        return replace(self, weights=values / largest)._rows_where(values > 0)

    def with_target(self, target: Table) -> "Self":
        return replace(self, target=target.gathered())


def indicators(values: Floats, indicated: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, values == indicated)
