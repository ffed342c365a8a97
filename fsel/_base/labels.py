"""Converting between the labels (names) of columns and their positions."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.numerics import Ints, Mask


def label_key(label: Hashable) -> Hashable:
    """Return a form of `label` that can be compared and looked up in a dict.

    The label of a MultiIndex is a tuple, whose parts may be missing. NaN does not equal itself, so
    missing parts become None.
    """
    if not isinstance(label, tuple):
        return label
    return tuple(None if part is pd.NA or part != part else label_key(part) for part in label)


def label_positions(wanted: Iterable[Hashable], labels: Iterable[Hashable]) -> Ints:
    """Return the position in `labels` of each wanted label, or −1 where it is absent."""
    # Converting an Index to a list is ten times faster than iterating over it.
    if isinstance(wanted, pd.Index):
        wanted = wanted.tolist()
    if isinstance(labels, pd.Index):
        labels = labels.tolist()
    position_of = {label_key(label): position for position, label in enumerate(labels)}
    return np.array([position_of.get(label_key(label), -1) for label in wanted], np.intp)


def label_column(labels: pd.Index, positions: Ints) -> Any:
    """Return the labels at `positions` as a column for a DataFrame, with None for −1."""
    column = labels.to_flat_index().array.take(positions)
    if (positions < 0).any():
        return pd.Series(column, dtype=object).where(positions >= 0, None)
    return column


def label_list(labels: pd.Index, which: Ints | Mask) -> list[Any]:
    """Return the labels that `which` selects, as a list."""
    # Convert first: indexing a MultiIndex could change the types within its labels.
    return list(labels.to_numpy(object)[which])
