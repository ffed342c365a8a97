"""Opening a Dask table: its partitions, and the vectors that go with them."""

import re
from collections.abc import Mapping
from functools import cached_property
from operator import add
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from fsel._base.arguments import is_name, refusal
from fsel._base.extras import is_dask
from fsel._base.messages import listing
from fsel._base.numerics import Ints
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.dask import UNPAIRED, DaskTable, joined_in_a_tree
from fsel._tables.survey import Survey
from fsel._tables.table import Table

# Dask does not say whether a graph moves rows between partitions, but the tasks' names do.
# These are inner tasks, which `persist()` leaves behind as it settles the order.
_SHUFFLE = re.compile(r"split-\w*shuffle|shuffle-(partition|barrier)|inter-broadcastjoin")


def _paired(frame: pd.DataFrame, *vectors: pd.DataFrame) -> list[pd.DataFrame]:
    """One partition of a table, then of each of its vectors as a table of one column."""
    if not all(vector.index.equals(frame.index) for vector in vectors):
        raise ValueError(UNPAIRED)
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
        return joined_in_a_tree(list(map(look, parts)), add)

    survey = surveyed(set())
    if survey.disputed:  # the first pass kept no values where these columns were plain
        survey = surveyed(survey.disputed)
    read = dask.delayed(lambda part, number: survey.read(_opened(part, labels), columns, number))
    lengths = np.array([length for length, _ in survey.checksums], np.int64)
    partitions = [read(parts[number], number) for number in np.flatnonzero(lengths).tolist()]
    types, lengths = survey.types, lengths[lengths > 0]
    table = DaskTable(labels=labels[columns], types=types, partitions=partitions, lengths=lengths)
    table.known.update(survey.known())
    return table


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
                raise ValueError(UNPAIRED)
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
