"""The array types that pass between modules, and the ways to order their items."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

SAME_SCORE = 1e-12  # for scores of about 1 that have no error bound: thousands of roundings
# A column with no larger share of its variance left is explained exactly. A hundredth of that would
# lie within the rounding noise of a correlation matrix.
EXACT = 1e-10


Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bytes: TypeAlias = NDArray[np.int8]
Codes: TypeAlias = NDArray[np.uint32]
Words: TypeAlias = NDArray[np.uint64]  # sets of bits
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)


def tie_levels(falling: Floats, tie: float) -> Ints:
    """A number for each of these falling scores, shared by neighbours within `tie`."""
    levels: Ints = np.cumsum(~(np.diff(falling, prepend=np.inf) >= -tie))
    return levels


def highest_first(scores: Floats, tie: float = SAME_SCORE) -> Ints:
    """Positions by falling score, NaN last. Scores within `tie` of each other keep their order."""
    ranked = np.argsort(-scores, kind="stable")
    return ranked[np.lexsort((ranked, tie_levels(scores[ranked], tie)))] if tie else ranked


def first_of_each(items: Ints, n_items: int) -> Ints:
    """Where each of the numbers below `n_items` first appears in a list, in the list's order."""
    firsts = np.full(n_items, len(items))
    np.minimum.at(firsts, items, np.arange(len(items)))
    return np.sort(firsts[firsts < len(items)])
