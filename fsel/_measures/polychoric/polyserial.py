"""Polyserial correlation, as in Olsson, Drasgow and Dorans (1982), with the margins' cut points."""

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.polychoric.conditional import DENSITY_AT_ZERO, fill_interval_terms
from fsel._measures.polychoric.contingency import CUT_POINT, Items, level_boundaries
from fsel._measures.polychoric.likelihood import maximise
from fsel._tables.batch import row_sums


def polyserial(items: Items, chosen: Ints, x: Floats) -> Floats:
    """Return the correlation of each chosen item with its continuous column; NaN where undefined.

    `chosen` is [pair], and `x` is [pair, row]. With z for the standardised x, and a and b for the
    cut points around a row's level, the estimate maximises

        Σ w log(Φ((b − ρz) / √(1 − ρ²)) − Φ((a − ρz) / √(1 − ρ²))).
    """
    codes = items.codes[chosen]
    is_shared = (codes > 0) & ~np.isnan(x)
    weights = np.where(is_shared, 1.0 if items.weights is None else items.weights, 0)
    z = _standardised(x, weights)

    # The item's cut points on each pair's shared rows. Code 0 is a missing value.
    n_pairs = len(x)
    n_codes = int(codes.max()) + 1
    flat_index = codes + n_codes * np.arange(n_pairs)[:, None]  # into a [pair, code] array
    totals = np.bincount(flat_index.ravel(), weights.ravel(), minlength=n_pairs * n_codes)
    margins = totals.reshape(n_pairs, n_codes)[:, 1:].astype(float)
    cut_points = level_boundaries(margins)[..., CUT_POINT]
    limits = cut_points.take([flat_index - 1, flat_index])  # [2, pair, row]: a and b

    shared_z = np.where(is_shared, z, np.nan)
    terms = np.zeros((4, *z.shape))

    def derivatives(rho: Floats) -> tuple[Floats, Floats]:
        fill_interval_terms(rho, shared_z, limits, terms)
        _, _, d1, d2 = terms
        return row_sums(weights, d1), row_sums(weights, d2)

    # The closed form cov(z, code) / Σ φ(cut point) is only a start, since it can lie beyond ±1.
    covariance = (weights * z * codes).sum(axis=1) / weights.sum(axis=1)
    total_density = DENSITY_AT_ZERO * np.exp(-cut_points * cut_points / 2).sum(axis=1)
    start = (covariance / total_density).clip(-0.95, 0.95)
    has_one_level = total_density == 0
    has_too_few_rows = is_shared.sum(axis=1) < items.fewest_rows
    start[has_one_level | has_too_few_rows] = np.nan
    return maximise(derivatives, start)


def _standardised(x: Floats, weights: Floats) -> Floats:
    """Return the z-scores of `x`, which is [pair, row]; NaN if it is constant or has an infinity.

    The variance has the divisor n − 1, where n is Kish's effective sample size.
    """
    # Measure from the heaviest row: a light one may lie so far out that the others would round to
    # one value. Halving and then scaling to at most 1 keep the differences and squares finite.
    origin = np.take_along_axis(x, weights.argmax(axis=1, keepdims=True), axis=1)
    z = np.where(weights, x / 2 - origin / 2, 0)
    z /= np.abs(z).max(axis=1, keepdims=True)

    total_weight = weights.sum(axis=1, keepdims=True)
    z -= (weights * z).sum(axis=1, keepdims=True) / total_weight
    divisor = total_weight - (weights * weights).sum(axis=1, keepdims=True) / total_weight
    variance = (weights * z * z).sum(axis=1, keepdims=True) / divisor
    return np.asarray(z / np.sqrt(variance))
