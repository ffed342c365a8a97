"""Dask's DataFrames and arrays: a table in memory for each partition, wherever that lies."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, ClassVar

import dask
import dask.bag
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.diagnostics.progress import ProgressBar
from dask.highlevelgraph import HighLevelGraph

from fsel._base.arguments import is_name, refusal
from fsel._base.extras import is_dask
from fsel._base.memory import require_memory
from fsel._base.messages import listing, shows_progress
from fsel._base.types import Floats, Ints
from fsel._base.workers import Outcome
from fsel._tables.array import ArrayTable
from fsel._tables.batch import BatchReader
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.partition_types import Survey
from fsel._tables.table import MemoryTable, State, Table

# Dask does not say whether a graph moves rows between partitions, but the tasks' names do.
# These are inner tasks, which `persist()` leaves behind as it settles the order.
_SHUFFLE = re.compile(r"split-\w*shuffle|shuffle-(partition|barrier)|inter-broadcastjoin")
_UNPAIRED = (
    "A Dask `target` or `weights` must have the partitions of `data`, and the same index in each. "
    "Make it a column of `data`, and pass its name."
)


def _computed(lazy: Any) -> Any:
    with ProgressBar(minimum=1, out=sys.stderr) if shows_progress() else nullcontext():
        # Alone, a bag would go to a pool of processes, and the partitions with it.
        return dask.delayed(lazy).compute()


def _folded(outcomes: list[Any], join: Callable[[Any, Any], Any]) -> Any:
    """Join the partitions' outcomes where they lie, in a tree that depends only on their number."""
    bag = dask.bag.from_delayed([dask.delayed(_listed)(outcome) for outcome in outcomes])
    # Fusing would give the tasks that all passes share another meaning in each.
    return _computed(bag.fold(join, split_every=8).to_delayed(optimize_graph=False))


def _listed(outcome: Outcome) -> list[Outcome]:
    return [outcome]


def _sum_partition(
    function: Callable[[BatchReader], Outcome], width: int, join: Any, table: MemoryTable
) -> Outcome:
    total: Outcome = reduce(join, map(function, table.batch_readers(width, False)))
    return total


@dataclass(frozen=True, eq=False, kw_only=True)
class DaskTable(Table):
    partitions: list[Any]  # each a delayed `ArrayTable`; none is empty
    lengths: Ints
    has_weights: bool = False
    is_sample: bool = False
    target: Table | None = None  # for its description only: the partitions carry the values

    is_distant: ClassVar[bool] = True

    @property
    def n_rows(self) -> int:
        return int(self.lengths.sum())

    @property
    def is_weighted(self) -> bool:
        return self.has_weights

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Apply a function to each partition, with an item of each list of arguments."""
        remark, call = dask.delayed(partial(replace, marks=self.marks)), dask.delayed(function)
        items = zip(self.partitions, *arguments, strict=True)
        return [call(remark(partition), *rest) for partition, *rest in items]

    def _with(self, partitions: list[Any], lengths: Any = None, **changes: Any) -> "DaskTable":
        if lengths is None:
            lengths = _computed([partition.n_rows for partition in partitions])
        partitions = [part for part, length in zip(partitions, lengths, strict=True) if length]
        lengths = np.array([length for length in lengths if length], np.int64)
        return replace(self, partitions=partitions, lengths=lengths, **changes)

    def sum_batches(
        self,
        function: Callable[[BatchReader], Outcome],
        width: int,
        join: Callable[[Outcome, Outcome], Outcome] = add,
        keep_sparse: bool = False,
    ) -> Outcome:
        total: Outcome = _folded(self._each(partial(_sum_partition, function, width, join)), join)
        return total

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

    @cached_property
    def _glanced(self) -> Floats:
        glances = self._each(lambda table: table.glance(table.columns))
        weights = (
            _computed(self._each(lambda table: table.weights.sum())) if self.has_weights else 0
        )
        rows: Floats = _computed(glances[np.argmax(weights)])
        return rows

    def glance(self, columns: Ints) -> Floats:
        return self._glanced[columns]

    def in_memory(self) -> MemoryTable:
        return self._gathered

    @cached_property
    def _gathered(self) -> MemoryTable:
        require_memory(
            32 * self.n_rows * self.n_columns,  # the parts, the whole, and what a measure makes
            f"This method needs whole columns on one machine. {self.n_rows:,} × "
            f"{self.n_columns:,} values",
            'Lower `sample_frac`, or use method="pearson", which leaves the rows where they lie.',
        )
        parts = _computed(self._each(lambda t: (t.read(t.columns), t.weights, t.turns)))
        values, weights, turns = zip(*parts, strict=True)
        return ArrayTable(
            labels=self.labels,
            types=self.types,
            store=np.hstack(values),
            weights=np.concatenate(weights) if self.has_weights else None,
            turns=np.concatenate(turns) if self.is_sample else None,
        )

    def take_columns(self, columns: Ints) -> "DaskTable":
        partitions = self._each(lambda table: table.take_columns(columns))
        return replace(self, partitions=partitions, **self._described(columns))

    def _ranges(self) -> Iterator[tuple[int, int]]:
        stops = np.cumsum(self.lengths)
        return zip((stops - self.lengths).tolist(), stops.tolist(), strict=True)

    def take_rows(self, rows: Ints, turns: Ints | None = None) -> "DaskTable":
        """The rows must be in order."""
        starts = np.cumsum(self.lengths) - self.lengths
        cuts = rows.searchsorted(starts[1:])
        own = [part - start for part, start in zip(np.split(rows, cuts), starts, strict=True)]
        their_turns = [None] * len(own) if turns is None else np.split(turns, cuts)
        partitions = self._each(ArrayTable.take_rows, own, their_turns)
        return self._with(partitions, list(map(len, own)), is_sample=turns is not None)

    def complete_rows(self, columns: Ints) -> "DaskTable":
        return self._with(self._each(lambda table: table.complete_rows(columns)))

    def _alongside(self, vector: Table) -> list[Any]:
        """A one-column table, cut as this one is."""
        if not isinstance(vector, DaskTable):
            values = vector.in_memory().read(vector.columns)
            described: dict[str, Any] = {"labels": vector.labels, "types": vector.types}
            parts = (ArrayTable(store=values[:, a:b], **described) for a, b in self._ranges())
            return [dask.delayed(part, traverse=False) for part in parts]
        if not np.array_equal(vector.lengths, self.lengths):
            raise ValueError(_UNPAIRED)
        return vector.partitions

    def weighted_by(self, weights: Table, largest: float) -> "DaskTable":
        weigh = partial(ArrayTable.weighted_by, largest=largest)
        return self._with(self._each(weigh, self._alongside(weights)), has_weights=True)

    def with_target(self, target: Table) -> "DaskTable":
        partitions = self._each(ArrayTable.with_target, self._alongside(target))
        return replace(self, partitions=partitions, target=target)

    def beside_target(self, columns: Ints) -> "DaskTable":
        assert self.target is not None
        described = self.take_columns(columns)._described_beside(self.target)
        partitions = self._each(lambda table: table.beside_target(columns))
        return replace(self, partitions=partitions, **described)


def _paired(frame: pd.DataFrame, *vectors: pd.DataFrame) -> list[pd.DataFrame]:
    """One partition of a table, then of each of its vectors as a table of one column."""
    if not all(vector.index.equals(frame.index) for vector in vectors):
        raise ValueError(_UNPAIRED)
    return [frame, *(vector.set_axis([0], axis=1) for vector in vectors)]


def _opened(part: Any, labels: pd.Index) -> Container:
    """One partition, with its columns in the table's order."""
    if hasattr(part, "nnz"):
        raise TypeError(
            "The chunks of a Dask array must be dense; these are sparse. Convert them with "
            "`map_blocks`, or pass the whole as one SciPy sparse matrix."
        )
    if isinstance(part, pd.DataFrame) and not part.columns.equals(labels):
        if len(part) and len(odd := labels.symmetric_difference(part.columns, sort=False)):
            raise ValueError(
                f"The partitions of a Dask table must have the same columns; some lack "
                f"{listing(odd)}. Read each kind of file apart, and join them with `dd.concat`."
            )
        part = part.reindex(columns=labels)
    return in_memory_container(part)


def _surveyed(parts: list[Any], labels: pd.Index, columns: Ints) -> DaskTable:
    """One pass finds the partitions' lengths, and what they need to code their values alike."""

    def surveyed(disputed: set[int]) -> Any:
        look = dask.delayed(lambda part: Survey.of(_opened(part, labels), columns, disputed))
        return _folded(list(map(look, parts)), add)

    survey = surveyed(set())
    if survey.disputed:  # the first pass kept no values where these columns were plain
        survey = surveyed(survey.disputed)
    read = dask.delayed(lambda part, number: survey.read(_opened(part, labels), columns, number))
    lengths = np.array([length for length, _ in survey.checksums], np.int64)
    partitions = [read(parts[number], number) for number in np.flatnonzero(lengths).tolist()]
    described = {"labels": labels[columns], "types": survey.types()}
    return DaskTable(partitions=partitions, lengths=lengths[lengths > 0], **described)


class DaskContainer(Container):
    def __init__(self, data: Any, name: str, vectors: Mapping[str, Any]) -> None:
        """`vectors` are the arguments that `vector_table` will be asked for."""
        if getattr(data, "ndim", None) != 2:
            raise TypeError(refusal(name, "a Dask DataFrame or a two-dimensional array", data))
        self.data, self.is_named = data, hasattr(data, "columns")
        self.labels = data.columns if self.is_named else pd.RangeIndex(data.shape[1])
        self._series = {k: v for k, v in vectors.items() if is_dask(v) and hasattr(v, "to_frame")}

    @cached_property
    def _partitions(self) -> dict[str, list[Any]]:
        """Those of "data", and of the Dask Series that go with a DataFrame, from one graph."""
        if not self.is_named:
            return {"data": list(self.data.rechunk({1: -1}).to_delayed().ravel())}
        # The other ways to shuffle deliver the rows in another order at each pass.
        with dask.config.set({"dataframe.shuffle.method": "tasks"}):
            if not self._series:
                return {"data": list(self.data.to_delayed())}
            vectors = [series.to_frame() for series in self._series.values()]
            if any(vector.npartitions != self.data.npartitions for vector in vectors):
                raise ValueError(_UNPAIRED)
            paired = self.data.map_partitions(_paired, *vectors, meta={}, enforce_metadata=False)
            # The full optimiser would fuse the files of the table and of a vector differently,
            # and in Dask 2024 `to_delayed` always runs it.
            keys = (paired := paired.simplify()).__dask_keys__()
            graph = HighLevelGraph.from_collections(keys[0][0], paired.__dask_graph__())
        parts = [Delayed(key, graph, layer=key[0]) for key in keys]
        return {k: [part[at] for part in parts] for at, k in enumerate(["data", *self._series])}

    @property
    def n_rows(self) -> int:  # type: ignore[override]
        if self.is_named or not np.isnan(self.data.shape[0]):
            return len(self.data)
        # On a copy, since this changes the array in place.
        return len(self.data.copy().compute_chunk_sizes())

    def column(self, position: int) -> "pd.Series[Any]":
        return pd.Series(self.select(np.array([position])).compute().squeeze(axis=1))

    def select(self, columns: Ints) -> Any:
        return self.data[self.labels[columns].tolist()] if self.is_named else self.data[:, columns]

    def table(self, columns: Ints) -> Table:
        return _surveyed(self._partitions["data"], self.labels, columns)

    def vector_table(self, name: str, value: Any) -> tuple[Table, Ints]:
        if is_name(value, self.labels):
            return super().vector_table(name, value)
        if is_dask(value) and value.ndim != 1:
            raise TypeError(refusal(name, "a column's name or a one-dimensional vector", value))
        first, none = np.zeros(1, np.intp), np.empty(0, np.intp)
        if name in self._partitions:
            return _surveyed(self._partitions[name], pd.RangeIndex(1), first), none
        if any(_SHUFFLE.search(str(key)) for key in self._partitions["data"][0].dask):
            raise ValueError(
                f"After a merge or a shuffle, the rows of a Dask table have no set order to pair "
                f"`{name}` with. Make it a column of the Dask DataFrame, and pass that column."
            )
        if is_dask(value):
            column = value.to_frame() if hasattr(value, "to_frame") else value[:, None]
            return DaskContainer(column, name, {}).table(first), none
        if self.is_named and isinstance(value, pd.Series):  # by label, as in memory
            rows = pd.DataFrame(index=self.data.index.compute())
            return in_memory_container(rows).vector_table(name, value)
        return super().vector_table(name, value)
