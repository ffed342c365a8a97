"""Climbing a likelihood in ρ by Newton's method, kept within a shrinking bracket."""

import math
from typing import Any

from fsel._base.compile import helper

LIMIT = 0.9999
MOST_STEPS = 100
# Where the likelihood flattens like exp(−1 / (1 − ρ)), Newton gains one e-folding a step, and may
# need 700. So bisection takes over, and closes the bracket in log₂(2 / 1e-15) = 51 more.
_NEWTON_STEPS = 20


@helper
def newton_step(rho: float, score: float, curvature: float, low: float, high: float, n: int) -> Any:
    """The next ρ, the new bracket, and whether that ρ is final. Start with the bracket (−1, 1).

    `score` and `curvature` are the log-likelihood's derivatives. `n` counts the steps so far.
    """
    if score == 0 and curvature >= 0:  # flat to the last digit, yet rising all the way out
        score = rho
    low, high = (rho, high) if score > 0 else (low, rho)
    step = -score / curvature if curvature < 0 and n < _NEWTON_STEPS else math.copysign(2.0, score)
    following = rho + step
    if abs(step) < 1e-7 * (1 - rho * rho):  # the error that is left is about this squared
        return min(max(following, -LIMIT), LIMIT), low, high, True
    if not low < following < high:
        following = (low + high) / 2
    following = min(max(following, -LIMIT), LIMIT)
    return following, low, high, following == rho or high - low < 1e-15
