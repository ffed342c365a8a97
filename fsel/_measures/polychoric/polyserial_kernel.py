"""Polyserial correlation (Olsson, Drasgow and Dorans 1982), with the margins' cut points."""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._measures.polychoric.bivariate_normal import normal_quantile
from fsel._measures.polychoric.conditional import PEAK, between
from fsel._measures.polychoric.newton import MOST_STEPS, newton_step


@section
def _derivatives(rho: float, z: Any, levels: Any, weights: Any, n_rows: int, cuts: Any) -> Any:
    """Of Σ w log(Φ(b) − Φ(a)), where a and b are (τ − ρz) / √(1 − ρ²) at a row's two cut points."""
    stretch, score, curvature = 1 / math.sqrt(1 - rho * rho), 0.0, 0.0
    for row in range(n_rows):
        _, _, slope, bend = between(rho, stretch, z[row], cuts[levels[row] - 1], cuts[levels[row]])
        score, curvature = score + weights[row] * slope, curvature + weights[row] * bend
    return score, curvature


@helper
def _standardise(z: Any, weights: Any, n_rows: int) -> bool:
    """With the divisor n − 1, where n is Kish's; False if z is constant or has an infinity."""
    heaviest, largest, total, squared_weights, mean, squares = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(n_rows):
        heaviest = row if weights[row] > weights[heaviest] else heaviest
    origin = z[heaviest]  # a light row may lie so far out as to round the others together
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
    cuts[0] = -np.inf
    for level in range(1, n_levels + 1):
        below, above = below + margins[level], margins[level + 1 : n_levels + 1].sum()
        if below == 0 or above == 0:
            cuts[level] = np.inf if below else -np.inf
        else:
            cuts[level] = normal_quantile(below / total, above / total)
            heights += PEAK * math.exp(-(cuts[level] ** 2) / 2)
    return heights


@kernel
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
        for n_steps in range(MOST_STEPS):
            score, curvature = _derivatives(rho, z, levels, own_weights, n_rows, cuts)
            rho, low, high, is_final = newton_step(rho, score, curvature, low, high, n_steps)
            if is_final:
                break
        estimates[pair] = rho
