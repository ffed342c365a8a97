"""Opening a Dask table: its partitions, read so that a value gets the same number in each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any
from zlib import crc32

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from pandas.api.types import union_categoricals

from fsel._base.arguments import is_name, refusal
from fsel._base.extras import is_dask
from fsel._base.labels import places
from fsel._base.messages import listing, show
from fsel._base.numerics import Ints
from fsel._tables.array import ArrayTable
from fsel._tables.columns import ColumnType, Kind, Storage, read_column, seconds_since
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.dask import UNPAIRED, DaskTable, joined_in_a_tree
from fsel._tables.statistics import Profile, find_profile, join_profiles, level_sizes, profile
from fsel._tables.table import Table

# Dask does not say whether a graph moves rows between partitions, but the tasks' names do.
# These are inner tasks, which `persist()` leaves behind as it settles the order.
_SHUFFLE = re.compile(r"split-\w*shuffle|shuffle-(partition|barrier)|inter-broadcastjoin")
_MOST_VALUES = 10_000  # each travels to every partition


def _concatenated(*parts: "pd.Series[Any]") -> "pd.Series[Any]":
    """One column's parts, joined as Dask's `compute()` joins them."""
    if not any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat(parts, ignore_index=True)
    try:
        return pd.Series(union_categoricals(list(parts)), name=parts[0].name)
    except (TypeError, AttributeError):  # the latter, if only some are categorical
        raise TypeError(
            f"The partitions of {show(parts[0].name)} differ in their categories' type or order. "
            "Give them one list, with `astype(pd.CategoricalDtype([...]))`."
        ) from None


@dataclass(frozen=True)
class _Seen:
    """What has been seen of one column that is not `_plain`."""

    values: "pd.Series[Any]"  # the distinct ones as they come, up to one more than the most
    storages: set[tuple[Storage, bool]]  # of the partitions with values; and whether they are huge

    @classmethod
    def of(cls, series: "pd.Series[Any]", numbers: Any, type_: ColumnType) -> "_Seen":
        first = np.flatnonzero(~pd.Index(numbers).duplicated())[: _MOST_VALUES + 1]
        storages = {(type_.storage, bool(type_.origin))} if series.count() else set()
        return cls(series.iloc[first].reset_index(drop=True), storages)

    def __add__(self, later: "_Seen") -> "_Seen":
        both = _concatenated(self.values, later.values)
        return _Seen(_Seen.of(both, *read_column(both)).values, self.storages | later.storages)

    @cached_property
    def type(self) -> ColumnType:
        type_ = read_column(self.values).type
        has_origin = len(self.storages) == 1 and (type_.storage is Storage.TIME or type_.origin)
        if len(self.values) <= _MOST_VALUES or has_origin:
            return type_
        raise TypeError(
            f"A column of a Dask table may have {_MOST_VALUES:,} different values if they are "
            f"labels, or differ in kind between partitions; {show(self.values.name)} has more. "
            "Convert it with `astype(float)`, or leave it out with `ignore=[...]`."
        )

    def read(self, series: "pd.Series[Any]", numbers: Any, type_: ColumnType) -> Any:
        """A partition's numbers in the whole column, given those that it has on its own."""
        if type_.storage is self.type.storage is Storage.TEXT:  # spares hashing each text again
            codes = np.append(places(type_.levels, self.type.levels), np.nan)
            return codes[np.nan_to_num(numbers, nan=-1).astype(np.intp, copy=False)]
        if len(self.values) <= _MOST_VALUES:  # after all distinct values, they are read as those
            return read_column(_concatenated(self.values, series)).values[len(self.values) :]
        if self.type.storage is Storage.TIME:
            return seconds_since(series, self.type.start)
        return (series.astype(object) - self.type.origin).to_numpy(float, na_value=np.nan)


def _plain(type_: ColumnType) -> bool:
    """Whether the whole column has this type and these numbers, provided that all partitions do."""
    if type_.storage is Storage.CATEGORY:  # it may have two values here, and two others there
        return type_.kind is Kind.NOMINAL or len(type_.levels) <= 2
    return type_.storage is Storage.ORDERED or (type_.is_numeric and not type_.origin)


def _alike(one: ColumnType, other: ColumnType) -> bool:
    return one.storage is other.storage and (one.levels is None or one.levels.equals(other.levels))


def _checksum(table: Table) -> tuple[int, int]:
    """Of a few hundred evenly spaced rows, which shows at little cost that rows have moved."""
    return table.n_rows, crc32(table.row_sample(table.columns).tobytes())


@dataclass(frozen=True)
class Survey:
    """What one pass finds in a run of partitions. Columns go by their place among those read."""

    checksums: list[tuple[int, int]]  # each partition's, after its length
    plain: dict[int, ColumnType]  # the columns that are `_plain` somewhere
    seen: dict[int, _Seen]
    disputed: set[int]  # plain in some partitions, and something else in others
    profile: list[Any]  # its fields, if there are rows; they hold for plain columns
    sizes: dict[int, Any]  # of the plain columns' levels

    @classmethod
    def of(cls, partition: Container, columns: Ints, disputed: set[int]) -> "Survey":
        """The distinct values of the `disputed` columns are kept even where they are plain."""
        if not partition.n_rows:  # as in `compute()`, its types do not count
            return cls([(0, 0)], {}, {}, set(), [], {})
        table, plain, seen = partition.table(columns), {}, {}
        for place, type_ in enumerate(table.types):
            if _plain(type_) and place not in disputed:
                plain[place] = type_._replace(is_flag=False)  # the others may hold more
            else:
                series = partition.column(int(columns[place])).rename(table.labels[place])
                seen[place] = _Seen.of(series, table.gathered().read_one(place), type_)
        coded = [place for place, type_ in plain.items() if type_.levels is not None]
        sizes = dict(zip(coded, level_sizes(table, np.array(coded)), strict=True))
        return cls([_checksum(table)], plain, seen, set(), [*vars(profile(table)).values()], sizes)

    def __add__(self, later: "Survey") -> "Survey":
        both = {at: self.seen[at] + later.seen[at] for at in self.seen.keys() & later.seen}
        plain, seen = self.plain | later.plain, self.seen | later.seen | both
        disputed = {
            at for at, type_ in plain.items() if not _alike(self.plain.get(at, type_), type_)
        }
        disputed |= self.disputed | later.disputed | (plain.keys() & seen)
        profiles = self.profile, later.profile
        joined = join_profiles(*profiles) if all(profiles) else max(profiles, key=len)
        agreed = (self.sizes.keys() | later.sizes) - disputed
        sizes = {at: self.sizes.get(at, 0) + later.sizes.get(at, 0) for at in agreed}
        return Survey(self.checksums + later.checksums, plain, seen, disputed, joined, sizes)

    def read(self, partition: Container, columns: Ints, number: int) -> ArrayTable:
        """The partition with this number, once it is known to hold the rows that were surveyed."""
        table = partition.table(columns)
        assert isinstance(table, ArrayTable)
        if _checksum(table) != self.checksums[number]:
            raise ValueError(
                "The Dask table gives other rows, or another order, each time it is computed, as "
                'with `shuffle_method="disk"` or "p2p". Call `persist()` on it first.'
            )
        store = list(table.store) if self.seen else table.store
        for place, seen in self.seen.items():
            series = partition.column(int(columns[place]))
            store[place] = seen.read(series, store[place], table.types[place])
        return replace(table, store=store)  # `DaskTable` gives it the whole columns' types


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
    by_place = survey.plain | {place: seen.type for place, seen in survey.seen.items()}
    types, lengths = [by_place[place] for place in sorted(by_place)], lengths[lengths > 0]
    table = DaskTable(labels=labels[columns], types=types, partitions=partitions, lengths=lengths)
    table.known[level_sizes] = survey.sizes
    if survey.profile and not survey.seen:
        table.known[find_profile] = Profile(*survey.profile)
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
