"""Finding columns by their labels."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from fsel._base.types import Ints


def key(label: Hashable) -> Hashable:
    """What to compare. A level of a MultiIndex may hold NaN, which would not equal itself."""
    if not isinstance(label, tuple):
        return label
    return tuple(None if part is pd.NA or part != part else key(part) for part in label)


def places(wanted: Iterable[Hashable], labels: Iterable[Hashable]) -> Ints:
    """Where each wanted label stands among the labels; −1 if it does not."""
    place = {key(label): position for position, label in enumerate(labels)}
    return np.array([place.get(key(label), -1) for label in wanted], np.intp)
