"""Polyserial correlation, as in Olsson, Drasgow and Dorans (1982), with the margins' cut points."""

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.polychoric.conditional import PEAK, fill_between
from fsel._measures.polychoric.contingency import Items, cut_points
from fsel._measures.polychoric.likelihood import maximum
from fsel._tables.batch import row_sums


def _standardised(x: Floats, weights: Floats) -> Floats:
    """With the divisor n − 1, where n is Kish's; NaN if x is constant or has an infinity."""
    total = weights.sum(axis=1, keepdims=True)
    # From the heaviest row, since a light one may lie so far out as to round the others together.
    origin = np.take_along_axis(x, weights.argmax(axis=1, keepdims=True), axis=1)
    z = np.where(weights, x / 2 - origin / 2, 0)
    z /= np.abs(z).max(axis=1, keepdims=True)
    z -= (weights * z).sum(axis=1, keepdims=True) / total
    divisor = total - (weights * weights).sum(axis=1, keepdims=True) / total
    return np.asarray(z / np.sqrt((weights * z * z).sum(axis=1, keepdims=True) / divisor))


def polyserial(items: Items, chosen: Ints, x: Floats) -> Floats:
    """Of each chosen item with a row of `x`, which is [pair, row].

    The log-likelihood is Σ w log(Φ(b) − Φ(a)), with (τ − ρz) / √(1 − ρ²) at a row's two cut points.
    """
    codes = items.codes[chosen]
    is_shared, width = (codes > 0) & ~np.isnan(x), int(codes.max()) + 1
    weights = np.where(is_shared, 1.0 if items.weights is None else items.weights, 0)
    places = codes + width * np.arange(len(x))[:, None]
    margins = np.bincount(places.ravel(), weights.ravel(), width * len(x)).reshape(-1, width)
    z, cuts = _standardised(x, weights), cut_points(margins[:, 1:].astype(float))[..., 0]
    own_cuts, shared_z = cuts.take([places - 1, places]), np.where(is_shared, z, np.nan)
    terms = np.zeros((4, *z.shape))

    def derivatives(rho: Floats) -> Floats:
        fill_between(rho, shared_z, own_cuts, terms)
        return np.array([row_sums(weights, term) for term in terms[2:]])

    # The closed form is only a start: it can lie beyond ±1.
    heights = PEAK * np.exp(-cuts * cuts / 2).sum(axis=1)
    start = ((weights * z * codes).sum(axis=1) / weights.sum(axis=1) / heights).clip(-0.95, 0.95)
    start[(heights == 0) | (is_shared.sum(axis=1) < items.fewest_rows)] = np.nan
    return maximum(derivatives, start)
