"""The array types and tolerances that modules share, and a few plain operations on arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bytes: TypeAlias = NDArray[np.int8]
Codes: TypeAlias = NDArray[np.uint32]  # the levels of columns, numbered
Words: TypeAlias = NDArray[np.uint64]  # sets, with one bit for each member
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)

# Scores of about 1 that have no error bound of their own are tied if they differ by no more than
# this, which allows for thousands of roundings.
SAME_SCORE = 1e-12

# A column is explained exactly if no more than this share of its variance is left. A hundredth of
# it would lie within the rounding noise of a correlation matrix.
EXACT = 1e-10


def has_eigenvalues_above(matrix: Floats, bound: float) -> bool:
    """Return whether every eigenvalue of a symmetric matrix exceeds `bound`.

    Cholesky's method tells this far faster than the eigenvalues would.
    """
    try:
        np.linalg.cholesky(matrix - bound * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True


def tie_levels(falling: Floats, tie: float) -> Ints:
    """Number the groups of tied scores, given the scores in descending order.

    A score is in the same group as the one before it if it is lower by at most `tie`. NaN is tied
    with nothing.
    """
    is_tied = np.diff(falling, prepend=np.inf) >= -tie
    groups: Ints = np.cumsum(~is_tied)
    return groups


def highest_first(scores: Floats, tie: float = SAME_SCORE) -> Ints:
    """Return the positions that sort `scores` in descending order, with NaN last.

    Scores within `tie` of each other keep their original order.
    """
    order = np.argsort(-scores, kind="stable")
    if not tie:
        return order
    groups = tie_levels(scores[order], tie)
    return order[np.lexsort((order, groups))]


def first_of_each(items: Ints, n_items: int) -> Ints:
    """Return the position of each distinct item's first occurrence, in ascending order.

    The items are whole numbers in range(n_items).
    """
    absent = len(items)
    firsts = np.full(n_items, absent)
    np.minimum.at(firsts, items, np.arange(len(items)))
    return np.sort(firsts[firsts < absent])
