"""A Dask table: a table in memory for each partition, wherever that lies."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, cast

import dask
import dask.bag
import numpy as np
from dask.delayed import Delayed
from dask.diagnostics.progress import ProgressBar

from fsel._base.memory import require_memory
from fsel._base.messages import shows_progress
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Outcome, Workers, blas_held_to, blas_threads
from fsel._tables.array import ArrayTable
from fsel._tables.batch import BatchReader
from fsel._tables.summaries import ColumnStatistics
from fsel._tables.table import Join, MemoryTable, State, Table

UNPAIRED = (
    "A Dask `target` or `weights` must have the partitions of `data`, and the same index in each. "
    "Make it a column of `data`, and pass its name."
)


def _compute(lazy: Any) -> Any:
    """Compute a delayed value or a list of them, with a progress bar if one is wanted."""
    with ProgressBar(minimum=1, out=sys.stderr) if shows_progress() else nullcontext():
        # Unless it is wrapped, a bag is sent to a pool of processes, and the partitions with it.
        return dask.delayed(lazy).compute()


def joined_in_a_tree(outcomes: list[Delayed], join: Join) -> Any:
    """Join the partitions' outcomes where they lie, in a tree that depends only on their number."""
    in_a_list = dask.delayed(lambda outcome: [outcome])
    bag = dask.bag.from_delayed([in_a_list(outcome) for outcome in outcomes])
    with blas_held_to(blas_threads() // len(outcomes)):
        # Fusing would give the tasks that all passes share another meaning in each.
        joined = bag.fold(join, split_every=8).to_delayed(optimize_graph=False)
        return _compute(joined)


@dataclass(frozen=True, eq=False, kw_only=True)
class DaskTable(Table):
    """A table whose partitions are computed anew in each pass, so that passes are expensive."""

    partitions: list[Delayed]  # each gives an `ArrayTable`; none is empty
    lengths: Ints  # the number of rows in each
    has_weights: bool = False
    is_sample: bool = False

    @property
    def n_rows(self) -> int:
        return int(self.lengths.sum())

    @property
    def is_weighted(self) -> bool:
        return self.has_weights

    def per_pass(self, best: int) -> int:
        return sys.maxsize

    def usable(self, workers: Workers) -> Workers:
        return workers.local()

    def _map(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Delayed]:
        """Apply a function lazily to each partition, and to its item in each list of arguments."""
        with_types = dask.delayed(partial(replace, types=self.types))
        call = dask.delayed(function)
        return [
            call(with_types(partition), *items)
            for partition, *items in zip(self.partitions, *arguments, strict=True)
        ]

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Join = add,
        *,
        keep_sparse: bool = False,
        shortest: int = 0,
    ) -> Outcome:
        def sum_partition(table: MemoryTable) -> Outcome:
            readers = table.batch_readers(width, keep_sparse, shortest)
            return reduce(join, map(function, readers))

        return cast(Outcome, joined_in_a_tree(self._map(sum_partition), join))

    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        if self.is_sample:  # R's order then jumps between the partitions
            return self._gathered.fold_batches(step, state, width)

        fold = dask.delayed(ArrayTable.fold_batches)
        lazy_state = dask.delayed(state, traverse=False)
        for partition in self._map(lambda table: table):
            lazy_state = fold(partition, step, lazy_state, width)
        return cast(State, _compute(lazy_state))

    def row_sample(self, columns: Ints) -> Floats:
        return self._whole_row_sample[columns]

    @cached_property
    def _whole_row_sample(self) -> Floats:
        """The sample of the partition with the most weight; without weights, of the first."""
        if self.inherited.row_sample is not None:
            return self.inherited.row_sample

        heaviest = 0
        if self.has_weights:
            total_weights = _compute(self._map(lambda table: table.weights.sum()))
            heaviest = int(np.argmax(total_weights))
        samples = self._map(lambda table: table.row_sample(table.columns))
        return cast(Floats, _compute(samples[heaviest]))

    def gathered(self) -> MemoryTable:
        return self._gathered

    @cached_property
    def _gathered(self) -> MemoryTable:
        require_memory(
            32 * self.n_rows * self.n_columns,  # the parts, the whole, and what a measure makes
            f"This method needs whole columns on one machine. {self.n_rows:,} × "
            f"{self.n_columns:,} values",
            'Lower `sample_frac`, or use method="pearson", which leaves the rows where they lie.',
        )

        def contents(table: MemoryTable) -> tuple[Floats, Floats | None, Ints | None]:
            return table.read(table.columns), table.weights, table.draw_order

        values, weights, draw_order = zip(*_compute(self._map(contents)), strict=True)
        return ArrayTable(
            labels=self.labels,
            types=self.retyped(self.columns, indicated=None).types,  # `read` made the indicators
            store=np.hstack(values),
            weights=np.concatenate(weights) if self.has_weights else None,
            draw_order=np.concatenate(draw_order) if self.is_sample else None,
        )

    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "DaskTable":
        """Return a table of these rows, which must be in ascending order."""
        starts = np.cumsum(self.lengths) - self.lengths
        cuts = rows.searchsorted(starts[1:])
        own_rows = [part - start for part, start in zip(np.split(rows, cuts), starts, strict=True)]
        draw_orders = [None] * len(own_rows) if draw_order is None else np.split(draw_order, cuts)

        partitions = self._map(ArrayTable.take_rows, own_rows, draw_orders)
        table = self._with_rows(partitions, [len(part) for part in own_rows])
        return replace(table, is_sample=draw_order is not None)

    def complete_rows(self, columns: Ints) -> "DaskTable":
        partitions = self._map(lambda table: table.complete_rows(columns))
        complete = self._with_rows(partitions, _count_rows(partitions))
        return self if complete.n_rows == self.n_rows else complete

    def rows_with_target(self) -> "DaskTable":
        partitions = self._map(ArrayTable.rows_with_target)
        return self._with_rows(partitions, _count_rows(partitions))

    def weighted_by(self, weights: Table, largest: float) -> "DaskTable":
        weigh = partial(ArrayTable.weighted_by, largest=largest)
        partitions = self._map(weigh, self._partitioned_alike(weights))
        table = self._with_rows(partitions, _count_rows(partitions))
        if table.n_rows == self.n_rows:
            table = replace(table, inherited=self.statistics.after_weighting())
        return replace(table, has_weights=True)

    def _with_rows(self, partitions: list[Delayed], lengths: list[int]) -> "DaskTable":
        """Return a table of those of the partitions that have rows, with no statistics."""
        return replace(
            self,
            partitions=[part for part, length in zip(partitions, lengths, strict=True) if length],
            lengths=np.array([length for length in lengths if length], np.int64),
            inherited=ColumnStatistics(),
        )

    def _partitioned_alike(self, vector: Table) -> list[Delayed]:
        """Return a one-column table as partitions that have the rows of this table's."""
        if isinstance(vector, DaskTable):
            if not np.array_equal(vector.lengths, self.lengths):
                raise ValueError(UNPAIRED)
            return vector.partitions

        values = vector.gathered().read(vector.columns)
        partitions = []
        for part in np.split(values, self.lengths.cumsum()[:-1], axis=1):
            table = ArrayTable(labels=vector.labels, types=vector.types, store=part)
            partitions.append(dask.delayed(table, traverse=False))
        return partitions

    def _with_target_attached(self, target: Table) -> "DaskTable":
        partitions = self._map(ArrayTable.with_target, self._partitioned_alike(target))
        return replace(self, partitions=partitions, target=target)

    def _with_stored_columns(self, columns: Ints) -> "DaskTable":
        return replace(self, partitions=self._map(lambda table: table.take_columns(columns)))

    def _with_stored_target(self, target: Table) -> "DaskTable":
        return replace(self, partitions=self._map(ArrayTable.beside_target))


def _count_rows(partitions: list[Delayed]) -> list[int]:
    """Return the number of rows in each partition, which takes a pass."""
    return list(_compute([partition.n_rows for partition in partitions]))
