"""The table seam: named columns of numbers, wherever and however they are held.

A table also knows what a pass over its rows costs, so that nothing else need ask what it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import WIDEST_STRIP, chunks, row_batches
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import Outcome, Workers, on_blas_threads
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import ColumnType, Kind, Storage
from fsel._tables.cures import PANDAS, Cures
from fsel._tables.summaries import ColumnStatistics, Profile, pool_profiles

if TYPE_CHECKING:
    from typing_extensions import Self

ALL = slice(None)
SAMPLED_ROWS = 256  # enough to locate a median within a few per cent

State = TypeVar("State")
Join: TypeAlias = Callable[[Any, Any], Any]  # combines the outcomes of two batches


def add_each(one: Iterable[Any], other: Iterable[Any]) -> list[Any]:
    """Add two sequences item by item."""
    return list(map(add, one, other))


def evenly_spaced_rows(n_rows: int) -> slice:
    """Return the rows that make the `row_sample` of a table without weights."""
    step = max(1, n_rows // SAMPLED_ROWS) | 1  # odd, since tables often repeat in even periods
    return slice(0, n_rows, step)


def indicators(values: Floats, indicated: Floats) -> Floats:
    """Return 1 where a value is the indicated one, NaN where it is missing, and 0 elsewhere."""
    return np.where(np.isnan(values), np.nan, values == indicated)


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(ABC):
    """Columns that are read as doubles, with NaN for a missing value.

    A table never changes. Choosing columns or rows gives a new one, which inherits those of the
    `statistics` that still hold for it.
    """

    labels: pd.Index
    types: list[ColumnType]
    target: "Table | None" = None  # one column that is not a feature, but follows the rows
    # What was known when the table was made. A `replace` that changes any value must set it.
    inherited: ColumnStatistics = field(default_factory=ColumnStatistics)
    cures: Cures = PANDAS  # what messages advise

    # Whether reading whole columns costs little more than copying their values.
    reads_columns_cheaply: ClassVar[bool] = False

    # Columns

    @property
    def n_columns(self) -> int:
        return len(self.labels)

    @property
    def columns(self) -> Ints:
        """The positions of all columns."""
        return np.arange(self.n_columns)

    def of_kind(self, kind: Kind) -> Mask:
        """Return whether each column is of this kind."""
        return np.array([type_.kind is kind for type_ in self.types], bool)

    def retyped(self, columns: Ints, **fields: Any) -> "Self":
        """Return the table with these fields of `ColumnType` changed in these columns.

        A field is given as one value for all of the columns, or as an array with one for each.
        """
        if not len(columns):
            return self

        types = self.types.copy()
        for position, column in enumerate(columns.tolist()):
            changes = {
                name: value.item(position) if isinstance(value, np.ndarray) else value
                for name, value in fields.items()
            }
            types[column] = types[column]._replace(**changes)

        statistics = self.statistics
        if "indicated" in fields:
            statistics = statistics.after_recoding()
        return replace(self, types=types, inherited=statistics)

    def take_columns(self, columns: Ints) -> "Self":
        """Return a table of these columns, which may repeat."""
        return replace(
            self._with_stored_columns(columns),
            labels=self.labels[columns],
            types=[self.types[column] for column in columns.tolist()],
            inherited=self.statistics.take_columns(columns),
        )

    def with_target(self, target: "Table") -> "Self":
        """Return the table with a one-column table as its target. Do so before choosing rows."""
        table = self._with_target_attached(target)
        assert table.target is not None
        return replace(table, inherited=replace(self.statistics, target=table.target.statistics))

    def beside_target(self) -> "Self":
        """Return the table with its target as a further, last column."""
        assert self.target is not None
        labels = pd.Index([*self.labels, *self.target.labels], dtype=object, tupleize_cols=False)
        return replace(
            self._with_stored_target(self.target),
            labels=labels,
            types=self.types + self.target.types,
            inherited=self.statistics.beside_target(self.n_columns),
        )

    # Statistics

    @property
    def statistics(self) -> ColumnStatistics:
        """What the table has inherited or has computed so far. This never takes a pass."""
        computed = vars(self)  # a cached property is in here once it has been used
        return ColumnStatistics(
            profile=computed.get("_whole_profile", self.inherited.profile),
            level_sizes=computed.get("_all_level_sizes", self.inherited.level_sizes),
            row_sample=computed.get("_whole_row_sample", self.inherited.row_sample),
            target=self.inherited.target,
        )

    def profile(self, columns: Ints) -> Profile:
        """Return the profile of these columns. That of the whole table is computed only once."""
        known = self.statistics.profile
        if known is not None:
            return known[columns]
        if self.per_pass(len(columns)) < self.n_columns:
            return self._compute_profile(columns)
        return self._whole_profile[columns]

    @cached_property
    def _whole_profile(self) -> Profile:
        return self._compute_profile(self.columns)

    def _compute_profile(self, columns: Ints) -> Profile:
        arrays = self.sum_strips(
            columns, lambda batch, _: Profile.of(batch).arrays(), pool_profiles
        )
        return Profile(*arrays)

    def level_sizes(self, columns: Ints) -> list[Ints]:
        """Return, for each of these categorical columns, the number of rows with each code."""
        wanted = columns.tolist()
        known = self.statistics.level_sizes
        if not all(column in known for column in wanted):
            # The levels of arbitrary objects may be incomplete, so they are counted on demand only.
            if any(self.types[column].storage is Storage.OTHER for column in wanted):
                return self._count_levels(columns)
            known = self._all_level_sizes
        return [known[column] for column in wanted]

    @cached_property
    def _all_level_sizes(self) -> dict[int, Ints]:
        categorical = [
            column
            for column, type_ in enumerate(self.types)
            if type_.levels is not None and type_.storage is not Storage.OTHER
        ]
        sizes = self._count_levels(np.array(categorical, np.intp))
        return {**self.inherited.level_sizes, **dict(zip(categorical, sizes, strict=True))}

    def _count_levels(self, columns: Ints) -> list[Ints]:
        n_levels = [len(self.types[column].levels) for column in columns.tolist()]

        def count_batch(read: BatchReader) -> list[Ints]:
            return [
                np.bincount(codes[codes >= 0].astype(np.intp), minlength=length)
                for codes, length in zip(read(columns).values, n_levels, strict=True)
            ]

        as_stored = self.retyped(columns, indicated=None)
        return as_stored.sum_batches(count_batch, len(columns), add_each)

    # Passes over the rows

    def per_pass(self, best: int) -> int:
        """Return how many columns or tasks to take in a pass: `best`, or all if it is expensive."""
        return best

    def usable(self, workers: Workers) -> Workers:
        """Return those of the workers that the table can be sent to."""
        return workers

    @property
    def has_sparse_batches(self) -> bool:
        """Whether a sum that asks for sparse batches gets them."""
        return False

    def may_be_shifted(self, columns: Ints) -> Mask:
        """Return whether a sum over batches may subtract a constant from each of these columns."""
        return np.ones(len(columns), bool)

    def sum_strips(
        self,
        columns: Ints,
        function: Callable[[Batch, slice], Iterable[NDArray[Any]]],
        join: Join = add_each,
        keep_sparse: bool = True,
    ) -> list[Any]:
        """Sum arrays that have an item per column in one pass, reading a strip of them at a time.

        `function(batch, strip)` returns the arrays for `columns[strip]` on the batch's rows.
        """

        def all_strips(read: BatchReader) -> list[NDArray[Any]]:
            strips = chunks(len(columns), WIDEST_STRIP)
            by_strip = [function(read(columns[strip]), strip) for strip in strips]
            return [np.concatenate(pieces) for pieces in zip(*by_strip, strict=True)]

        width = min(len(columns), WIDEST_STRIP)
        return self.sum_batches(all_strips, width, join, keep_sparse=keep_sparse)

    # What each way of holding the values must provide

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
        *,
        keep_sparse: bool = False,
        shortest: int = 0,
    ) -> Outcome:
        """Apply a function to each batch of rows in one pass, and join the outcomes.

        The function reads up to `width` columns at a time. With `keep_sparse`, a batch may be
        sparse. `shortest` asks for batches of at least about so many rows.
        """

    @abstractmethod
    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        """Take a state through dense batches in one pass, with the rows in R's order."""

    @abstractmethod
    def row_sample(self, columns: Ints) -> Floats:
        """Return a few hundred rows as [column, row], drawn in proportion to their weights."""

    @abstractmethod
    def gathered(self) -> "MemoryTable":
        """Return the table in memory, for work that needs whole columns; refuse if it can't fit."""

    @abstractmethod
    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "Self":
        """Return a table of these rows. For a sample, `draw_order` says when R draws each."""

    @abstractmethod
    def complete_rows(self, columns: Ints) -> "Self":
        """Return the table without the rows that have a missing value in these columns."""

    @abstractmethod
    def rows_with_target(self) -> "Self":
        """Return the table without the rows in which its target is missing."""

    @abstractmethod
    def weighted_by(self, weights: "Table", largest: float) -> "Self":
        """Return the table weighted by a one-column table, and without the rows of weight 0.

        The weights are divided by the `largest` of them.
        """

    @abstractmethod
    def _with_target_attached(self, target: "Table") -> "Self":
        """Do the part of `with_target` that depends on how the values are held."""

    @abstractmethod
    def _with_stored_columns(self, columns: Ints) -> "Self":
        """Do the part of `take_columns` that depends on how the values are held."""

    @abstractmethod
    def _with_stored_target(self, target: "Table") -> "Self":
        """Do the part of `beside_target` that depends on how the values are held."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryTable(Table):
    """A table on this machine, of which any columns and rows can be read directly."""

    rows: Ints | None = None  # the stored rows in use, if not all; the target stores them all
    weights: Floats | None = None  # of the rows in use; at most 1
    draw_order: Ints | None = None  # of the rows in use, if they are a sample

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    def gathered(self) -> "MemoryTable":
        return self

    @abstractmethod
    def _stored(self, columns: Ints, rows: slice) -> Floats:
        """Return these values as [column, row], before any is turned into an indicator."""

    @cached_property
    def _indicated(self) -> Floats:
        """The value that each column indicates; NaN for a column that is read as it is stored."""
        return np.array(
            [np.nan if type_.indicated is None else type_.indicated for type_ in self.types]
        )

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        """Return doubles as [column, row]; read-only, since they may be the caller's own data."""
        values = self._stored(columns, rows)
        indicated = self._indicated[columns]
        recoded = ~np.isnan(indicated)
        if recoded.any():
            values = values.copy()
            values[recoded] = indicators(values[recoded], indicated[recoded, None])
        values.flags.writeable = False
        return values

    def read_one(self, column: int) -> Floats:
        """Return the values of one column."""
        values: Floats = self.read(np.array([column]))[0]
        return values

    def batch_readers(
        self, width: int, keep_sparse: bool = False, shortest: int = 0
    ) -> list[BatchReader]:
        """Return a reader for each batch of rows. The arguments are those of `sum_batches`."""
        batches = row_batches(self.n_rows, width, shortest)
        return [partial(self._dense_batch, rows) for rows in batches]

    def _dense_batch(self, rows: slice, columns: Ints) -> Batch:
        weights = None if self.weights is None else self.weights[rows]
        return Batch(self.read(columns, rows), weights)

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Join = add,
        *,
        keep_sparse: bool = False,
        shortest: int = 0,
    ) -> Outcome:
        readers = self.batch_readers(width, keep_sparse, shortest)
        if len(readers) < 8 or width < 8:  # threads would only wait for each other
            return reduce(join, map(function, readers))
        outcomes = on_blas_threads(function, readers)
        return reduce(join, progress(outcomes, "Reading rows", len(readers)))

    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        table = self if self.draw_order is None else self._in_draw_order
        return reduce(step, progress(table.batch_readers(width), "Reading rows"), state)

    @cached_property
    def _in_draw_order(self) -> "Self":
        assert self.draw_order is not None
        return self.take_rows(np.argsort(self.draw_order))

    def row_sample(self, columns: Ints) -> Floats:
        if self.is_weighted:
            return self._drawn_by_weight.read(columns)
        return self.read(columns, evenly_spaced_rows(self.n_rows))

    @cached_property
    def _drawn_by_weight(self) -> "Self":
        """A systematic sample: the rows at evenly spaced shares of the cumulative weight."""
        assert self.weights is not None
        cumulative = np.cumsum(self.weights)
        shares = (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
        return self.take_rows(cumulative.searchsorted(shares * cumulative[-1]))

    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "Self":
        return replace(
            self,
            rows=rows if self.rows is None else self.rows[rows],
            weights=None if self.weights is None else self.weights[rows],
            draw_order=draw_order if self.draw_order is None else self.draw_order[rows],
            inherited=ColumnStatistics(),
        )

    def _rows_where(self, wanted: Mask) -> "Self":
        return self if wanted.all() else self.take_rows(np.flatnonzero(wanted))

    def complete_rows(self, columns: Ints) -> "Self":
        def find_complete(read: BatchReader) -> list[Mask]:
            is_missing = np.isnan(read(columns).values)
            return [np.asarray(~is_missing.any(axis=0))]

        by_batch = self.sum_batches(find_complete, len(columns))  # adding lists concatenates them
        return self._rows_where(np.concatenate(by_batch))

    def rows_with_target(self) -> "Self":
        assert self.target is not None
        values = self.target.gathered().read_one(0)
        return self._rows_where(~np.isnan(values[ALL if self.rows is None else self.rows]))

    def weighted_by(self, weights: Table, largest: float) -> "Self":
        values = weights.gathered().read_one(0)
        statistics = self.statistics.after_weighting()
        weighted = replace(self, weights=values / largest, inherited=statistics)
        return weighted._rows_where(values > 0)

    def _with_target_attached(self, target: Table) -> "Self":
        return replace(self, target=target.gathered())
