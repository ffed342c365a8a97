"""Opening a Dask table: its partitions, and the vectors that belong to its rows."""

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
from fsel._base.labels import label_positions
from fsel._base.messages import listing
from fsel._base.numerics import Ints
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.dask import UNPAIRED, DaskTable, joined_in_a_tree
from fsel._tables.survey import Survey
from fsel._tables.table import Table

# Dask does not say whether a graph moves rows between partitions, but the tasks' names do.
# These are inner tasks, which `persist()` leaves behind as it settles the order.
_SHUFFLE = re.compile(r"split-\w*shuffle|shuffle-(partition|barrier)|inter-broadcastjoin")


def _pair_rows(frame: pd.DataFrame, *vectors: pd.DataFrame) -> list[pd.DataFrame]:
    """Return one partition of a table and of each of its vectors, if they have the same index."""
    if not all(vector.index.equals(frame.index) for vector in vectors):
        raise ValueError(UNPAIRED)
    return [frame, *(vector.set_axis([0], axis=1) for vector in vectors)]


def _open_partition(part: Any, labels: pd.Index) -> Container:
    """Open one computed partition, with its columns in the table's order."""
    if hasattr(part, "nnz"):
        raise TypeError(
            "The chunks of a Dask array must be dense; these are sparse. Convert them with "
            "`map_blocks`, or pass the whole as one SciPy sparse matrix."
        )
    if isinstance(part, pd.DataFrame) and not part.columns.equals(labels):
        if len(part):
            unshared = labels.symmetric_difference(part.columns, sort=False)
            if len(unshared):
                raise ValueError(
                    "The partitions of a Dask table must have the same columns; some lack "
                    f"{listing(unshared)}. Read each kind of file apart, and join them with "
                    "`dd.concat`."
                )
        part = part.reindex(columns=labels)
    return in_memory_container(part)


def _survey(parts: list[Delayed], labels: pd.Index, columns: Ints, disputed: set[int]) -> Survey:
    """Survey these columns of all the partitions, in one pass."""

    def survey_one(part: Any, is_first: bool) -> Survey:
        return Survey.of(_open_partition(part, labels), columns, disputed, is_first)

    lazy_survey = dask.delayed(survey_one)
    surveys = [lazy_survey(part, index == 0) for index, part in enumerate(parts)]
    whole: Survey = joined_in_a_tree(surveys, add)
    return whole


def _table_of(parts: list[Delayed], labels: pd.Index, columns: Ints) -> DaskTable:
    """Return a table of these columns, in whose partitions a value always has the same number."""
    survey = _survey(parts, labels, columns, disputed=set())
    if survey.disputed:  # the first pass kept no distinct values where these columns were plain
        survey = _survey(parts, labels, columns, survey.disputed)
    numbering = survey.numbering()

    def read(part: Any, index: int) -> Table:
        return numbering.read(_open_partition(part, labels), columns, index)

    lazy_read = dask.delayed(read)
    with_rows = np.flatnonzero(survey.lengths)
    return DaskTable(
        labels=labels[columns],
        types=survey.types(),
        partitions=[lazy_read(parts[index], index) for index in with_rows.tolist()],
        lengths=survey.lengths[with_rows],
        inherited=survey.statistics(),
    )


class DaskContainer(Container):
    """A Dask DataFrame, or a two-dimensional Dask array.

    `vectors` holds the arguments that `vector_table` will be asked for, by name.
    """

    _named_vectors: DaskTable

    def __init__(self, data: Any, name: str, vectors: Mapping[str, Any]) -> None:
        if getattr(data, "ndim", None) != 2:
            raise TypeError(refusal(name, "a Dask DataFrame or a two-dimensional array", data))
        self.data = data
        self.is_named = hasattr(data, "columns")
        self.labels = data.columns if self.is_named else pd.RangeIndex(data.shape[1])
        names = (vector for vector in vectors.values() if vector is not None)
        self._vector_names = list(dict.fromkeys(x for x in names if is_name(x, self.labels)))
        self._series = {
            argument: vector
            for argument, vector in vectors.items()
            if is_dask(vector) and hasattr(vector, "to_frame")
        }

    @cached_property
    def _partitions(self) -> dict[str, list[Delayed]]:
        """The partitions of "data" and, for a DataFrame, of each argument that is a Dask Series."""
        if not self.is_named:
            whole_rows = self.data.rechunk({1: -1})
            return {"data": list(whole_rows.to_delayed().ravel())}
        # The other ways to shuffle deliver the rows in another order at each pass.
        with dask.config.set({"dataframe.shuffle.method": "tasks"}):
            if not self._series:
                return {"data": list(self.data.to_delayed())}
            parts = self._paired_partitions()
        return {
            name: [part[position] for part in parts]
            for position, name in enumerate(["data", *self._series])
        }

    def _paired_partitions(self) -> list[Delayed]:
        """Return the outcome of `_pair_rows` for each partition, all from one graph."""
        vectors = [series.to_frame() for series in self._series.values()]
        if any(vector.npartitions != self.data.npartitions for vector in vectors):
            raise ValueError(UNPAIRED)
        paired = self.data.map_partitions(_pair_rows, *vectors, meta={}, enforce_metadata=False)

        # The full optimiser would fuse the files of the table and of a vector differently,
        # and in Dask 2024 `to_delayed` always runs it.
        paired = paired.simplify()
        keys = paired.__dask_keys__()
        layer = keys[0][0]
        graph = HighLevelGraph.from_collections(layer, paired.__dask_graph__())
        return [Delayed(key, graph, layer=layer) for key in keys]

    @property
    def _is_shuffled(self) -> bool:
        """Whether the table's graph moves rows between partitions."""
        graph = self._partitions["data"][0].dask
        return any(_SHUFFLE.search(str(key)) for key in graph)

    @property
    def n_rows(self) -> int:  # type: ignore[override]
        if self.is_named or not np.isnan(self.data.shape[0]):
            return len(self.data)
        # On a copy, since this changes the array in place.
        return len(self.data.copy().compute_chunk_sizes())

    def column(self, position: int) -> "pd.Series[Any]":
        one_column = self.select(np.array([position])).compute()
        return pd.Series(one_column.squeeze(axis=1))

    def select(self, columns: Ints) -> Any:
        if self.is_named:
            return self.data[self.labels[columns].tolist()]
        return self.data[:, columns]

    def table(self, columns: Ints) -> Table:
        # The columns that hold vectors are surveyed along with these, which spares each a pass.
        named = label_positions(self._vector_names, self.labels)
        surveyed = np.union1d(columns, named)
        whole = _table_of(self._partitions["data"], self.labels, surveyed)
        if not len(named):
            return whole
        self._named_vectors = whole.take_columns(surveyed.searchsorted(named))
        return whole.take_columns(surveyed.searchsorted(columns))

    def vector_table(self, name: str, value: Any) -> Table:
        """Return a vector as a table of one column. `table` must have been called."""
        if is_name(value, self.labels):
            return self._named_vectors.take_columns(label_positions([value], self._vector_names))
        if is_dask(value) and value.ndim != 1:
            raise TypeError(refusal(name, "a column's name or a one-dimensional vector", value))

        first_column = np.zeros(1, np.intp)
        if name in self._partitions:
            return _table_of(self._partitions[name], pd.RangeIndex(1), first_column)

        # Any other vector comes from outside the table's graph.
        if self._is_shuffled:
            raise ValueError(
                f"After a merge or a shuffle, the rows of a Dask table have no set order to pair "
                f"`{name}` with. Make it a column of the Dask DataFrame, and pass that column."
            )
        if is_dask(value):
            as_table = value.to_frame() if hasattr(value, "to_frame") else value[:, None]
            return DaskContainer(as_table, name, {}).table(first_column)
        if self.is_named and isinstance(value, pd.Series):  # paired by the index, as in memory
            rows = pd.DataFrame(index=self.data.index.compute())
            return in_memory_container(rows).vector_table(name, value)
        return super().vector_table(name, value)
