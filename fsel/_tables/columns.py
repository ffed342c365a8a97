"""One column, of any dtype and from any library, as numbers and a kind."""

import unicodedata
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")

PLAIN_VALUES = "Every value in the argument must be a string, a date or a number."


class Kind(Enum):
    NUMBER = "numbers"
    ORDERED = "ordered categories"
    CATEGORY = "unordered categories"
    TEXT = "text"
    TIME = "dates or times"
    OTHER = "other objects"


class Column(NamedTuple):
    """Numbers stay as they are; anything else becomes the codes 0, 1, ... Gaps are NaN."""

    values: NDArray[Any]
    kind: Kind


def is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def read_column(series: "pd.Series[Any]") -> Column:
    dtype = series.dtype
    if is_plain_number(dtype):
        return Column(series.to_numpy(), Kind.NUMBER)
    if isinstance(dtype, pd.CategoricalDtype):
        kind = Kind.ORDERED if dtype.ordered else Kind.CATEGORY
        return Column(_with_gaps(series.array.codes), kind)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered"):
        return read_column(series.array.__arrow_array__().to_pandas())
    if dtype.kind in "biuf":
        return Column(series.to_numpy(np.float64, na_value=np.nan), Kind.NUMBER)
    return _read_objects(series)


def _read_objects(series: "pd.Series[Any]") -> Column:
    is_time = series.dtype.kind in "mM" or pd.api.types.infer_dtype(series) in _TIMES
    try:
        codes, levels = pd.factorize(series, sort=is_time)
    except (TypeError, NotImplementedError):  # lists, dicts and the like have no identity as values
        return Column(np.arange(len(series)), Kind.OTHER)
    if is_time:
        return Column(_with_gaps(codes), Kind.TIME)
    if all(isinstance(level, Real | Decimal | np.bool_) for level in levels):
        numbers = np.array([*levels, np.nan], np.float64)
        return Column(numbers[codes], Kind.NUMBER)
    # Only with two values does the order matter: it gives point-biserial its sign.
    if len(levels) == 2 and _alphabetical(levels[0]) > _alphabetical(levels[1]):
        codes = np.where(codes < 0, codes, 1 - codes)
    kind = Kind.TEXT if isinstance(levels[0], str | bytes) else Kind.OTHER
    return Column(_with_gaps(codes), kind)


def _alphabetical(level: object) -> tuple[str, str]:
    """R's order of text: by letter, then by accent, then lower case first."""
    text = unicodedata.normalize("NFD", str(level))
    letters = "".join(letter for letter in text if not unicodedata.combining(letter))
    return letters.casefold(), text.swapcase()


def _with_gaps(codes: NDArray[Any]) -> NDArray[Any]:
    gaps = codes < 0
    return np.where(gaps, np.nan, codes) if gaps.any() else codes


def as_series(vector: Any) -> "pd.Series[Any]":
    """A list, an array or another library's column as a pandas Series, levels in order."""
    if isinstance(vector, pd.Series):
        return vector
    if isinstance(vector, list | tuple | range | np.ndarray | pd.Index | pd.Categorical):
        return pd.Series(vector, copy=False)
    if type(vector).__module__.startswith("pyarrow"):
        return pd.Series(vector.to_pandas())
    import narwhals as nw

    column = nw.from_native(vector, series_only=True, pass_through=True)
    if not isinstance(column, nw.Series):
        return pd.Series(
            vector if isinstance(vector, pd.api.extensions.ExtensionArray) else np.asarray(vector)
        )
    if isinstance(column.dtype, nw.Enum):
        levels = pd.CategoricalDtype(list(column.dtype.categories), ordered=True)
        return pd.Series(column.to_numpy(), dtype=levels)
    if column.dtype.is_numeric():
        return pd.Series(column.cast(nw.Float64).to_numpy(), copy=False)
    return pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())
