"""One interface to the containers that people hold tables in: pandas, NumPy, dicts and others."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    import narwhals as nw

# "b", "i" or "f", by the class of each of NumPy's boolean, integer and floating-point dtypes.
_PLAIN_KINDS = {
    type(np.dtype(code)): np.dtype(code).kind.replace("u", "i")
    for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]
}

# Up to this size, pandas copies a frame into one array faster than it hands over its columns.
_MOST_ROWS_TO_COPY = 8192
_MOST_VALUES_TO_COPY = 2**23


class Container(ABC):
    """The caller's `data`, in whatever form it came. Columns are addressed by position."""

    labels: pd.Index  # the column names
    n_rows: int
    index: pd.Index | None = None  # the row labels, where the container has them
    is_named = True  # if not, the labels only number the columns
    matrix: NDArray[Any] | None = None  # (n_rows, n_columns), if that takes no copy

    @abstractmethod
    def column(self, position: int) -> "pd.Series[Any]":
        """Return one column as a pandas Series."""

    @abstractmethod
    def select(self, columns: Ints) -> Any:
        """Return these columns, in the same type of object as the caller passed."""

    def columns(self, columns: Ints) -> "Iterable[pd.Series[Any]]":
        """Yield each of these columns as a pandas Series."""
        return (self.column(position) for position in columns.tolist())

    def _read(self, columns: Ints) -> list[Column]:
        """Return each of these columns as numbers and a type."""
        return [read_column(series) for series in self.columns(columns)]

    def table(self, columns: Ints) -> Table:
        """Return these columns as a table, without a copy if they are one array of numbers."""
        is_every_column = len(columns) == len(self.labels)
        matrix = self.matrix
        if matrix is not None:
            type_ = plain_type(matrix)
            if type_ is not None:
                types = [type_] * len(self.labels)
                table = ArrayTable(labels=self.labels, types=types, store=matrix.T)
                return table if is_every_column else table.take_columns(columns)

        labels = self.labels if is_every_column else self.labels[columns]
        return _table_of(labels, self._read(columns))

    def vector_table(self, name: str, value: Any) -> Table:
        """Return the values that `vector` does, as a table of one column."""
        if is_name(value, self.labels):
            return self.table(positions(name, value, self.labels))
        series, _ = self.vector(name, value)
        return _table_of(pd.Index([name]), [read_column(series)])

    def vector(self, name: str, value: Any) -> "tuple[pd.Series[Any], Ints]":
        """Read the argument `name`, whose `value` is a column's name or has a value for each row.

        Return the values, and an array with the position of the named column. That array is empty
        if the values were passed directly.
        """
        if is_name(value, self.labels):
            position = positions(name, value, self.labels)
            return self.column(int(position[0])), position

        if not _is_one_dimensional(value):
            raise TypeError(refusal(name, "a column's name or a one-dimensional vector", value))
        if len(value) != self.n_rows:
            raise ValueError(
                f"`{name}` must have a value for each of the {self.n_rows:,} rows of `data`; "
                f"got {len(value):,} values."
            )
        if isinstance(value, pd.Series) and self.index is not None:
            value = _aligned(name, value, self.index)
        return as_series(value), np.empty(0, np.intp)


def _is_one_dimensional(value: object) -> bool:
    """Return whether `value` is a sequence or a one-dimensional array."""
    if isinstance(value, Mapping | set) or not isinstance(value, Sized):
        return False
    shape = getattr(value, "shape", (0,))  # a list has no shape, and counts as one dimension
    return len(shape) == 1


def _table_of(labels: pd.Index, columns: list[Column]) -> Table:
    """Return the table that holds these columns, each in its own array."""
    types = [column.type for column in columns]
    store = [column.values for column in columns]
    return ArrayTable(labels=labels, types=types, store=store)


def _aligned(name: str, series: "pd.Series[Any]", index: pd.Index) -> "pd.Series[Any]":
    """Return `series` in the order of `index`. Raise an error if their rows cannot be paired."""
    if series.index.equals(index):
        return series
    if series.index.is_unique and index.is_unique and index.isin(series.index).all():
        return series.reindex(index)
    raise ValueError(
        f"The index of `{name}` does not match the index of `data`, so their rows cannot be "
        f"paired by label. Give them one index, or pass `{name}.to_numpy()` to pair by position."
    )


class _Pandas(Container):
    """A pandas DataFrame."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.labels = frame.columns
        self.index = frame.index
        self.n_rows = len(frame)

    def column(self, position: int) -> "pd.Series[Any]":
        return self.frame.iloc[:, position]

    def columns(self, columns: Ints) -> "Iterable[pd.Series[Any]]":
        # For a quarter of the columns or more, iterating over them all is faster than `iloc`.
        if 4 * len(columns) < len(self.labels):
            return super().columns(columns)
        every_column = [series for _, series in self.frame.items()]
        return (every_column[position] for position in columns.tolist())

    def table(self, columns: Ints) -> Table:
        if not self._is_faster_to_copy(columns):
            return super().table(columns)

        frame = self.frame if len(columns) == len(self.labels) else self.select(columns)
        store = frame.to_numpy(np.float64).T
        kinds = self._kinds[columns]

        # The copy may have rounded huge integers. A sum of squares is a fast bound on the largest.
        sums_of_squares = row_sums(store, store)
        if (sums_of_squares[kinds == "i"] >= float(LARGEST_EXACT) ** 2).any():
            return super().table(columns)

        types = [BOOLEAN if kind == "b" else NUMBER for kind in kinds.tolist()]
        return ArrayTable(labels=frame.columns, types=types, store=store)

    def _is_faster_to_copy(self, columns: Ints) -> bool:
        """Return whether these columns are best copied together into one array of doubles."""
        n_values = self.n_rows * len(columns)
        is_small = self.n_rows <= _MOST_ROWS_TO_COPY and 0 < n_values <= _MOST_VALUES_TO_COPY
        if not is_small:
            return False
        kinds = self._kinds[columns]
        if "O" in kinds:
            return False
        # Integers or booleans that are one array already are used as they are.
        return "f" in kinds or self.matrix is None

    def select(self, columns: Ints) -> pd.DataFrame:
        return self.frame.take(columns, axis=1)

    @cached_property
    def _kinds(self) -> NDArray[np.str_]:
        """For each column, "b", "i" or "f" for NumPy's booleans, integers or floats; else "O"."""
        dtypes = self.frame.dtypes.to_numpy()
        return np.array([_PLAIN_KINDS.get(type(dtype), "O") for dtype in dtypes], "U1")

    @cached_property
    def matrix(self) -> NDArray[Any] | None:  # type: ignore[override]
        """The frame's own array, if it holds all its columns in a single one."""
        kinds = self._kinds
        if not len(kinds) or kinds[0] == "O" or (kinds != kinds[0]).any():
            return None
        # One row shows whether pandas would hand over its own memory or assemble a copy.
        first_row = self.frame.iloc[:1]
        is_view = np.may_share_memory(first_row.to_numpy(), first_row.to_numpy())
        return self.frame.to_numpy() if is_view else None


class _Array(Container):
    """A two-dimensional NumPy array, which may be masked."""

    is_named = False

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array if hasattr(array, "mask") else np.asarray(array)
        self.matrix = self.array
        self.labels = pd.RangeIndex(array.shape[1])
        self.n_rows = len(array)

    def column(self, position: int) -> "pd.Series[Any]":
        return as_series(self.array[:, position])

    def select(self, columns: Ints) -> NDArray[Any]:
        return self.array[:, columns]


class _Dict(Container):
    """A mapping from column names to lists, arrays or Series."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.items = list(columns.items())
        self.labels = pd.Index(list(columns), tupleize_cols=False)

        not_vectors = [
            label
            for label, values in self.items
            if isinstance(values, str) or not _is_one_dimensional(values)
        ]
        if not_vectors:
            raise TypeError(
                f"Each entry of `data` must be a list or a one-dimensional array; "
                f"these are not: {listing(not_vectors)}."
            )

        first_label, first_values = self.items[0] if self.items else (None, [])
        self.n_rows = len(first_values)
        of_other_length = [label for label, values in self.items if len(values) != self.n_rows]
        if of_other_length:
            raise ValueError(
                f"The columns of `data` must have one length; {show(first_label)} has "
                f"{self.n_rows:,} values, unlike {listing(of_other_length)}."
            )

        # The first Series labels the rows, and any others are aligned with it.
        indexes = (values.index for _, values in self.items if isinstance(values, pd.Series))
        self.index = next(indexes, None)

    def column(self, position: int) -> "pd.Series[Any]":
        label, values = self.items[position]
        series, _ = self.vector(f"data[{show(label)}]", values)
        return series

    def select(self, columns: Ints) -> dict[Any, Any]:
        return dict(self.items[position] for position in columns)


class _Records(_Dict):
    """A structured NumPy array, whose fields are the columns."""

    def __init__(self, array: NDArray[Any]) -> None:
        assert array.dtype.names is not None
        super().__init__({name: array[name] for name in array.dtype.names})
        self.array = array

    def select(self, columns: Ints) -> Any:
        return self.array[self.labels[columns].tolist()]


class _OtherFrame(Container):
    """A table from polars, pyarrow or any other library that narwhals wraps."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.labels = pd.Index(frame.columns)
        self.n_rows = len(frame)

    def column(self, position: int) -> "pd.Series[Any]":
        return as_series(self.frame.get_column(self.labels[position]).to_native())

    def _read(self, columns: Ints) -> list[Column]:
        every_column = list(self.frame.iter_columns())
        return [self._read_one(position, every_column[position]) for position in columns.tolist()]

    def _read_one(self, position: int, column: "nw.Series[Any]") -> Column:
        """Read plain numbers directly, which is three times as fast, and the rest via pandas."""
        dtype = column.dtype
        is_numpy_integer = dtype.is_integer() and not str(dtype).endswith("128")
        if dtype.is_float() or (is_numpy_integer and not column.null_count()):
            values = column.to_numpy()
            type_ = plain_type(values)
            if type_ is not None:
                return Column(values, type_)
        return read_column(self.column(position))

    def select(self, columns: Ints) -> Any:
        return self.frame[:, columns.tolist()].to_native()


def in_memory_container(data: Any, name: str = "data") -> Container:
    """Wrap a dense table in memory in the container for its type. `name` is used in errors."""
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

    accepted = "a pandas, polars, pyarrow or Dask table, a dict of columns or a 2-D array"
    raise TypeError(
        refusal(name, accepted, data)
        + " Make one with `pd.DataFrame(...)`, or read a file with `pd.read_csv(...)`."
    )
