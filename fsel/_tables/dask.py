"""A Dask table: a table in memory for each partition, wherever that lies."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, cast

import dask
import dask.bag
import numpy as np
from dask.diagnostics.progress import ProgressBar

from fsel._base.memory import require_memory
from fsel._base.messages import shows_progress
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Outcome, Workers, blas_held_to, blas_threads
from fsel._tables.array import ArrayTable
from fsel._tables.batch import BatchReader
from fsel._tables.table import Join, MemoryTable, State, Table

UNPAIRED = (
    "A Dask `target` or `weights` must have the partitions of `data`, and the same index in each. "
    "Make it a column of `data`, and pass its name."
)


def _computed(lazy: Any) -> Any:
    with ProgressBar(minimum=1, out=sys.stderr) if shows_progress() else nullcontext():
        # Alone, a bag would go to a pool of processes, and the partitions with it.
        return dask.delayed(lazy).compute()


def joined_in_a_tree(outcomes: list[Any], join: Callable[[Any, Any], Any]) -> Any:
    """Join the partitions' outcomes where they lie, in a tree that depends only on their number."""
    bag = dask.bag.from_delayed(list(map(dask.delayed(lambda x: [x]), outcomes)))
    with blas_held_to(blas_threads() // len(outcomes)):
        # Fusing would give the tasks that all passes share another meaning in each.
        return _computed(bag.fold(join, split_every=8).to_delayed(optimize_graph=False))


@dataclass(frozen=True, eq=False, kw_only=True)
class DaskTable(Table):
    partitions: list[Any]  # each a delayed `ArrayTable`; none is empty
    lengths: Ints
    has_weights: bool = False
    is_sample: bool = False

    @property
    def n_rows(self) -> int:
        return int(self.lengths.sum())

    @property
    def is_weighted(self) -> bool:
        return self.has_weights

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Apply a function to each partition, with an item of each list of arguments."""
        retype, call = dask.delayed(partial(replace, types=self.types)), dask.delayed(function)
        items = zip(self.partitions, *arguments, strict=True)
        return [call(retype(partition), *rest) for partition, *rest in items]

    def _with(self, partitions: list[Any], lengths: Any = None, **changes: Any) -> "DaskTable":
        if lengths is None:
            lengths = _computed([partition.n_rows for partition in partitions])
        partitions = [part for part, length in zip(partitions, lengths, strict=True) if length]
        lengths = np.array([length for length in lengths if length], np.int64)
        return replace(self, partitions=partitions, lengths=lengths, **changes)

    def per_pass(self, best: int) -> int:
        return sys.maxsize

    def usable(self, workers: Workers) -> Workers:
        return workers.local()

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Join = add,
        **batches: int,
    ) -> Outcome:
        def of_partition(table: MemoryTable) -> Any:
            return reduce(join, map(function, table.batch_readers(width, **batches)))

        return cast(Outcome, joined_in_a_tree(self._each(of_partition), join))

    def fold_batches(
        self, step: Callable[[State, BatchReader], State], state: State, width: int
    ) -> State:
        if self.is_sample:  # R's order then jumps between the partitions
            return self._gathered.fold_batches(step, state, width)
        fold, lazy = dask.delayed(ArrayTable.fold_batches), dask.delayed(state, traverse=False)
        for partition in self._each(lambda table: table):
            lazy = fold(partition, step, lazy, width)
        state = _computed(lazy)
        return state

    def row_sample(self, columns: Ints) -> Floats:
        return self.remembered(DaskTable._sample_of_heaviest_partition, columns)

    def _sample_of_heaviest_partition(self, columns: Ints) -> Floats:
        weights = _computed(self._each(lambda t: t.weights.sum())) if self.has_weights else 0
        return cast(
            Floats, _computed(self._each(lambda t: t.row_sample(columns))[np.argmax(weights)])
        )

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
        parts = _computed(self._each(lambda t: (t.read(t.columns), t.weights, t.draw_order)))
        values, weights, draw_order = zip(*parts, strict=True)
        return ArrayTable(
            labels=self.labels,
            types=self.retyped(self.columns, indicated=None).types,  # reading has applied that
            store=np.hstack(values),
            weights=np.concatenate(weights) if self.has_weights else None,
            draw_order=np.concatenate(draw_order) if self.is_sample else None,
        )

    def _with_stored_columns(self, columns: Ints) -> "DaskTable":
        return replace(self, partitions=self._each(lambda table: table.take_columns(columns)))

    def take_rows(self, rows: Ints, draw_order: Ints | None = None) -> "DaskTable":
        """The rows must be in order."""
        starts = np.cumsum(self.lengths) - self.lengths
        cuts = rows.searchsorted(starts[1:])
        own = [part - start for part, start in zip(np.split(rows, cuts), starts, strict=True)]
        their_draw_order = [None] * len(own) if draw_order is None else np.split(draw_order, cuts)
        partitions = self._each(ArrayTable.take_rows, own, their_draw_order)
        return self._with(partitions, list(map(len, own)), is_sample=draw_order is not None)

    def complete_rows(self, columns: Ints) -> "DaskTable":
        return self._with(self._each(lambda table: table.complete_rows(columns)))

    def _alongside(self, vector: Table) -> list[Any]:
        """A one-column table, cut as this one is."""
        if not isinstance(vector, DaskTable):
            parts = np.split(vector.gathered().read(vector.columns), self.lengths.cumsum()[:-1], 1)
            tables = (ArrayTable(labels=vector.labels, types=vector.types, store=x) for x in parts)
            return [dask.delayed(table, traverse=False) for table in tables]
        if not np.array_equal(vector.lengths, self.lengths):
            raise ValueError(UNPAIRED)
        return vector.partitions

    def weighted_by(self, weights: Table, largest: float) -> "DaskTable":
        weigh = partial(ArrayTable.weighted_by, largest=largest)
        return self._with(self._each(weigh, self._alongside(weights)), has_weights=True)

    def with_target(self, target: Table) -> "DaskTable":
        partitions = self._each(ArrayTable.with_target, self._alongside(target))
        return replace(self, partitions=partitions, target=target)

    def _with_stored_target(self, target: Table) -> "DaskTable":
        return replace(self, partitions=self._each(ArrayTable.beside_target))
