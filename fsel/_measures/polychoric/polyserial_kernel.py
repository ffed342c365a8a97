"""Polyserial correlation (Olsson, Drasgow and Dorans 1982), with the margins' cut points."""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, kernel
from fsel._measures.polychoric.bivariate_normal import normal_quantile, upper_tail
from fsel._measures.polychoric.newton import MOST_STEPS, newton_step

_FAR = 30.0  # standard deviations, beyond which a tail is about to underflow
_NO_CUT = 1e9
_PEAK = 1 / math.sqrt(2 * math.pi)


@helper
def _derivatives(rho: float, z: Any, levels: Any, weights: Any, n_rows: int, cuts: Any) -> Any:
    """Of Σ w log(Φ(b) − Φ(a)), where a and b are (τ − ρz) / √(1 − ρ²) at a row's two cut points."""
    stretch = 1 / math.sqrt(1 - rho * rho)
    cubed, score, curvature = stretch**3, 0.0, 0.0
    for row in range(n_rows):
        near, far, x = cuts[levels[row] - 1], cuts[levels[row]], z[row]
        if near + far < 2 * rho * x:  # mirror it into the upper tail, where nothing cancels
            near, far, x = -far, -near, -x
        a, b = (near - rho * x) * stretch, (far - rho * x) * stretch
        a1, b1 = (rho * near - x) * cubed, (rho * far - x) * cubed
        a2, b2 = near * cubed + 3 * rho * a1 * stretch**2, far * cubed + 3 * rho * b1 * stretch**2
        if a > _FAR:
            at_a, at_b = a + 1 / a - 2 / a**3, 0.0  # the asymptotic Mills ratio
        else:
            probability, at_a, at_b = upper_tail(a), _PEAK * math.exp(-a * a / 2), 0.0
            if far < _NO_CUT:
                probability, at_b = probability - upper_tail(b), _PEAK * math.exp(-b * b / 2)
            at_a, at_b = at_a / probability, at_b / probability
        slope = at_b * b1 - at_a * a1
        bend = at_b * (b2 - b * b1 * b1) - at_a * (a2 - a * a1 * a1) - slope * slope
        score, curvature = score + weights[row] * slope, curvature + weights[row] * bend
    return score, curvature


@helper
def _standardise(z: Any, weights: Any, n_rows: int) -> bool:
    """With the divisor n − 1, where n is Kish's; False if z is constant or has an infinity."""
    origin, largest, total, squared_weights, mean, squares = z[0], 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(n_rows):
        z[row] = z[row] / 2 - origin / 2
        largest = max(largest, abs(z[row]))
        total, squared_weights = total + weights[row], squared_weights + weights[row] ** 2
    for row in range(n_rows):
        z[row] /= largest
        mean += weights[row] * z[row] / total
    for row in range(n_rows):
        squares += weights[row] * (z[row] - mean) ** 2
    deviation = math.sqrt(squares / (total - squared_weights / total))
    for row in range(n_rows):
        z[row] = (z[row] - mean) / deviation
    return deviation > 0


@helper
def _cut_points(margins: Any, n_levels: int, cuts: Any) -> float:
    """Fill in the cut above each level; return Σ φ(τ), which is 0 if only one level is used."""
    total = margins[1 : n_levels + 1].sum()
    below = heights = 0.0
    cuts[0] = -_NO_CUT
    for level in range(1, n_levels + 1):
        below, above = below + margins[level], margins[level + 1 : n_levels + 1].sum()
        if below == 0 or above == 0:
            cuts[level] = _NO_CUT if below else -_NO_CUT
        else:
            cuts[level] = normal_quantile(below / total, above / total)
            heights += _PEAK * math.exp(-(cuts[level] ** 2) / 2)
    return heights


@kernel(
    "uint16[,]", "int64[]", "float64[,]", "float64[]", "int64[]", "int64[]", "int64",
    "out float64[]",
)  # fmt: skip
def fit_polyserial(
    codes: Any,
    n_codes: Any,
    measures: Any,
    weights: Any,
    items: Any,
    others: Any,
    fewest_rows: int,
    estimates: Any,
) -> None:
    """Codes count from 1, with 0 for a gap; `weights` may be empty. Undefined pairs are left."""
    z, own_weights = np.empty(codes.shape[1]), np.empty(codes.shape[1])
    levels = np.empty(codes.shape[1], np.int64)
    margins, cuts = np.empty(n_codes.max() + 1), np.empty(n_codes.max() + 1)
    for pair in range(len(items)):
        item, measure, n_levels = codes[items[pair]], measures[others[pair]], n_codes[items[pair]]
        n_rows = 0
        for level in range(n_levels + 1):
            margins[level] = 0
        for row in range(len(item)):
            if item[row] and not math.isnan(measure[row]):
                z[n_rows], levels[n_rows] = measure[row], item[row]
                own_weights[n_rows] = weights[row] if len(weights) else 1.0
                margins[item[row]] += own_weights[n_rows]
                n_rows += 1
        heights = _cut_points(margins, n_levels, cuts)
        if n_rows < fewest_rows or heights == 0 or not _standardise(z, own_weights, n_rows):
            continue

        # The closed form is only a start: it can lie beyond ±1.
        covariance = total = 0.0
        for row in range(n_rows):
            covariance += own_weights[row] * z[row] * levels[row]
            total += own_weights[row]
        rho, low, high = min(max(covariance / total / heights, -0.95), 0.95), -1.0, 1.0
        for _ in range(MOST_STEPS):
            score, curvature = _derivatives(rho, z, levels, own_weights, n_rows, cuts)
            rho, low, high, is_final = newton_step(rho, score, curvature, low, high)
            if is_final:
                break
        estimates[pair] = rho
