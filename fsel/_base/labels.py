"""Finding columns by their labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.numerics import Ints, Mask


def label_key(label: Hashable) -> Hashable:
    """What to compare. A level of a MultiIndex may hold NaN, which would not equal itself."""
    if not isinstance(label, tuple):
        return label
    return tuple(None if part is pd.NA or part != part else label_key(part) for part in label)


def label_positions(wanted: Iterable[Hashable], labels: Iterable[Hashable]) -> Ints:
    """Where each wanted label stands among the labels; −1 if it does not."""
    # pandas hands over a list ten times sooner than its items one by one.
    wanted, labels = (x.tolist() if isinstance(x, pd.Index) else x for x in (wanted, labels))
    place = {label_key(label): position for position, label in enumerate(labels)}
    return np.array([place.get(label_key(label), -1) for label in wanted], np.intp)


def label_column(labels: pd.Index, positions: Ints) -> Any:
    """These labels as a column of a table; None for −1."""
    column = labels.to_flat_index().array.take(positions)
    if (positions < 0).any():
        return pd.Series(column, dtype=object).where(positions >= 0, None)
    return column


def label_list(labels: pd.Index, which: Ints | Mask) -> list[Any]:
    """Indexing a MultiIndex first could change the types within its labels."""
    return list(labels.to_numpy(object)[which])
