"""The containers that people hold tables in, behind one face."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sized
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.arguments import is_name, positions, refusal
from fsel._base.messages import listing, show
from fsel._base.numerics import Ints
from fsel._tables.array import ArrayTable
from fsel._tables.batch import row_sums
from fsel._tables.columns import (
    BOOLEAN,
    LARGEST_EXACT,
    NUMBER,
    Column,
    as_series,
    plain_type,
    read_column,
)
from fsel._tables.table import Table

_PLAIN_KINDS = {
    type(dtype): dtype.kind.replace("u", "i")
    for dtype in map(np.dtype, "?" + np.typecodes["AllInteger"] + np.typecodes["Float"])
}


class Container(ABC):
    labels: pd.Index
    n_rows: int
    index: pd.Index | None = None  # the row labels, where the container has them
    is_named = True  # if not, the labels only number the columns
    matrix: NDArray[Any] | None = None  # the whole table as one array, if that takes no copy

    @abstractmethod
    def column(self, position: int) -> "pd.Series[Any]": ...

    @abstractmethod
    def select(self, columns: Ints) -> Any:
        """These columns, in a container of the same kind."""

    def columns(self, columns: Ints) -> "Iterable[pd.Series[Any]]":
        return map(self.column, columns.tolist())

    def _read(self, columns: Ints) -> list[Column]:
        return [read_column(series) for series in self.columns(columns)]

    def table(self, columns: Ints) -> Table:
        whole = len(columns) == len(self.labels)
        if (matrix := self.matrix) is not None and (type_ := plain_type(matrix)):
            table = ArrayTable(labels=self.labels, types=[type_] * len(self.labels), store=matrix.T)
            return table if whole else table.take_columns(columns)
        return _table_of(self.labels if whole else self.labels[columns], self._read(columns))

    def vector_table(self, name: str, value: Any) -> tuple[Table, Ints]:
        """`vector`, as a table of one column."""
        if is_name(value, self.labels):
            own = positions(name, value, self.labels)
            return self.table(own), own
        series, own = self.vector(name, value)
        return _table_of(pd.Index([name]), [read_column(series)]), own

    def vector(self, name: str, value: Any) -> "tuple[pd.Series[Any], Ints]":
        """An argument that is a column's name or a value per row; and the column, if it is one."""
        if is_name(value, self.labels):
            own = positions(name, value, self.labels)
            return self.column(int(own[0])), own
        shape = getattr(value, "shape", (0,))
        if len(shape) != 1 or isinstance(value, Mapping | set) or not isinstance(value, Sized):
            raise TypeError(refusal(name, "a column's name or a one-dimensional vector", value))
        if len(value) != self.n_rows:
            raise ValueError(
                f"`{name}` must have a value for each of the {self.n_rows:,} rows of `data`; "
                f"got {len(value):,} values."
            )
        if isinstance(value, pd.Series) and self.index is not None:
            value = _aligned(name, value, self.index)
        return as_series(value), np.empty(0, np.intp)


def _table_of(labels: pd.Index, columns: list[Column]) -> Table:
    types, store = [column.type for column in columns], [column.values for column in columns]
    return ArrayTable(labels=labels, types=types, store=store)


def _aligned(name: str, series: "pd.Series[Any]", index: pd.Index) -> "pd.Series[Any]":
    if series.index.equals(index):
        return series
    if series.index.is_unique and index.is_unique and index.isin(series.index).all():
        return series.reindex(index)
    raise ValueError(
        f"The index of `{name}` does not match the index of `data`, so their rows cannot be "
        f"paired by label. Give them one index, or pass `{name}.to_numpy()` to pair by position."
    )


class _Pandas(Container):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.labels, self.index, self.n_rows = frame.columns, frame.index, len(frame)

    def column(self, position: int) -> "pd.Series[Any]":
        return self.frame.iloc[:, position]

    def columns(self, columns: Ints) -> "Iterable[pd.Series[Any]]":
        if 4 * len(columns) < len(self.labels):
            return super().columns(columns)
        every = [series for _, series in self.frame.items()]
        return (every[position] for position in columns.tolist())

    def table(self, columns: Ints) -> Table:
        # Short columns are copied together sooner than pandas hands them over one by one.
        is_small = self.n_rows <= 8192 and 0 < self.n_rows * len(columns) <= 2**23
        kinds = self._kinds[columns]
        if is_small and "O" not in kinds and ("f" in kinds or self.matrix is None):
            frame = self.frame if len(columns) == len(self.labels) else self.select(columns)
            store = frame.to_numpy(np.float64).T
            if not (row_sums(store, store)[kinds == "i"] >= float(LARGEST_EXACT) ** 2).any():
                types = [BOOLEAN if kind == "b" else NUMBER for kind in kinds.tolist()]
                return ArrayTable(labels=frame.columns, types=types, store=store)
        return super().table(columns)

    def select(self, columns: Ints) -> pd.DataFrame:
        return self.frame.take(columns, axis=1)

    @cached_property
    def _kinds(self) -> NDArray[np.str_]:
        """For each column, "b", "i" or "f" for NumPy's booleans, integers or floats; else "O"."""
        dtypes = self.frame.dtypes.to_numpy()
        return np.array([_PLAIN_KINDS.get(type(dtype), "O") for dtype in dtypes], "U1")

    @cached_property
    def matrix(self) -> NDArray[Any] | None:  # type: ignore[override]
        if not len(kinds := self._kinds) or kinds[0] == "O" or (kinds != kinds[0]).any():
            return None
        # One row shows whether pandas would hand over its own memory or assemble a copy.
        head = self.frame.iloc[:1]
        is_view = np.may_share_memory(head.to_numpy(), head.to_numpy())
        return self.frame.to_numpy() if is_view else None


class _Array(Container):
    is_named = False

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = self.matrix = array if hasattr(array, "mask") else np.asarray(array)
        self.labels, self.n_rows = pd.RangeIndex(array.shape[1]), len(array)

    def column(self, position: int) -> "pd.Series[Any]":
        return as_series(self.array[:, position])

    def select(self, columns: Ints) -> NDArray[Any]:
        return self.array[:, columns]


class _Dict(Container):
    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.items = list(columns.items())
        self.labels = pd.Index(list(columns), tupleize_cols=False)
        if flat := [
            label
            for label, values in self.items
            if isinstance(values, str | Mapping | set)
            or not isinstance(values, Sized)
            or len(getattr(values, "shape", (0,))) != 1
        ]:
            raise TypeError(
                f"Each entry of `data` must be a list or a one-dimensional array; "
                f"these are not: {listing(flat)}."
            )
        self.n_rows = len(self.items[0][1]) if self.items else 0
        if uneven := [label for label, values in self.items if len(values) != self.n_rows]:
            raise ValueError(
                f"The columns of `data` must have one length; {show(self.items[0][0])} has "
                f"{self.n_rows:,} values, unlike {listing(uneven)}."
            )
        indexes = (values.index for _, values in self.items if isinstance(values, pd.Series))
        self.index = next(indexes, None)

    def column(self, position: int) -> "pd.Series[Any]":
        label, values = self.items[position]
        return self.vector(f"data[{show(label)}]", values)[0]

    def select(self, columns: Ints) -> dict[Any, Any]:
        return dict(self.items[column] for column in columns)


class _Records(_Dict):
    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__({name: array[name] for name in array.dtype.names or ()})
        self.array = array

    def select(self, columns: Ints) -> Any:
        return self.array[self.labels[columns].tolist()]


class _OtherFrame(Container):
    """polars, pyarrow, and whatever else narwhals wraps."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.labels, self.n_rows = frame, pd.Index(frame.columns), len(frame)

    def column(self, position: int) -> "pd.Series[Any]":
        return as_series(self.frame.get_column(self.labels[position]).to_native())

    def _read(self, columns: Ints) -> list[Column]:
        every = list(self.frame.iter_columns())

        def read(position: int) -> Column:
            column = every[position]
            whole = column.dtype.is_integer() and not str(column.dtype).endswith("128")
            if column.dtype.is_float() or (whole and not column.null_count()):
                values = column.to_numpy()  # pandas would take thrice as long
                if type_ := plain_type(values):
                    return Column(values, type_)
            return read_column(self.column(position))

        return list(map(read, columns.tolist()))

    def select(self, columns: Ints) -> Any:
        return self.frame[:, columns.tolist()].to_native()


def in_memory_container(data: Any, name: str = "data") -> Container:
    if isinstance(data, pd.DataFrame):
        return _Pandas(data)
    if isinstance(data, np.ndarray):
        if data.ndim == 1 and data.dtype.names:
            return _Records(data)
        if data.ndim != 2:
            raise ValueError(refusal(name, "two-dimensional: rows by columns", data))
        return _Array(data)
    if isinstance(data, Mapping):
        return _Dict(data)
    if hasattr(type(data), "collect"):
        raise TypeError(f"`{name}` is a lazy frame. Load it with `{name}.collect()`.")
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"The column names of `{name}` must be unique. {error}") from None
    if isinstance(frame, nw.DataFrame):
        return _OtherFrame(frame)
    tables = "a pandas, polars, pyarrow or Dask table, a dict of columns or a 2-D array"
    raise TypeError(
        refusal(name, tables, data)
        + " Make one with `pd.DataFrame(...)`, or read a file with `pd.read_csv(...)`."
    )
