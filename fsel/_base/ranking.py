"""Ranking by scores that rounding may have set a little apart."""

import numpy as np

from fsel._base.types import Floats, Ints

SAME_SCORE = 1e-12


def highest_first(scores: Floats, tie: float = SAME_SCORE) -> Ints:
    """Positions by falling score, NaN last. Scores within `tie` of each other keep their order."""
    ranked = np.argsort(-scores, kind="stable")
    if not tie:
        return ranked
    new_level = ~(np.diff(scores[ranked], prepend=np.inf) >= -tie)
    return ranked[np.lexsort((ranked, np.cumsum(new_level)))]
