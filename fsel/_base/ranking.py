"""Ranking by scores that rounding may have set a little apart."""

import numpy as np

from fsel._base.types import Floats, Ints

SAME_SCORE = 1e-12


def tie_levels(falling: Floats, tie: float) -> Ints:
    """A number for each of these falling scores, shared by neighbours within `tie`."""
    levels: Ints = np.cumsum(~(np.diff(falling, prepend=np.inf) >= -tie))
    return levels


def highest_first(scores: Floats, tie: float = SAME_SCORE) -> Ints:
    """Positions by falling score, NaN last. Scores within `tie` of each other keep their order."""
    ranked = np.argsort(-scores, kind="stable")
    return ranked[np.lexsort((ranked, tie_levels(scores[ranked], tie)))] if tie else ranked
