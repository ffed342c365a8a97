"""Cutting a column into bins, with every class weighing the same."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.ranking import SAME_SCORE, highest_first
from fsel._base.types import Floats, Ints, Mask


def bin_column(
    values: Floats, ordered: bool, weights: Floats, last_class: Mask, n_bins: int
) -> Ints:
    """Each row's bin, from 0. Gaps have the last bin to themselves."""
    present = ~np.isnan(values)
    weights = weights[present]
    if ordered:
        distinct, levels = np.unique(values[present], return_inverse=True)
    else:
        levels, distinct = pd.factorize(values[present])  # by first appearance, never by label

    if len(distinct) <= n_bins:
        bin_of_level = np.arange(len(distinct))
    elif ordered:
        bin_of_level = _cut(np.bincount(levels, weights), levels, n_bins)
    else:
        totals = np.bincount(levels, weights)
        rates = np.bincount(levels, weights * last_class[present]) / totals
        bin_of_level = _group(totals / totals.sum(), rates, n_bins)
    bins = np.full(len(values), bin_of_level.max(initial=-1) + 1)
    bins[present] = bin_of_level[levels]
    return bins


def _cut(weights: NDArray[Any], appearances: Ints, n_bins: int) -> Ints:
    """Cut ordered levels at the boundaries nearest each quantile, alike if they are reversed."""
    below = np.cumsum(weights)[:-1] / weights.sum()
    starts_bin = np.zeros(len(weights), int)
    for quantile in np.arange(1, n_bins) / n_bins:
        after = int(np.searchsorted(below, quantile))
        best = np.arange(max(after - 1, 0), min(after + 1, len(below)))
        for goal in (quantile, 0.5):
            distances = np.abs(below[best] - goal)
            best = best[distances <= distances.min() + SAME_SCORE]
        if len(best) > 1:
            # A level sits squarely on the middle. It joins the side that appears first.
            first_other = appearances[np.argmax(appearances != best[1])]
            best = best[1:] if first_other < best[1] else best[:1]
        starts_bin[best[0] + 1] = 1
    return np.cumsum(starts_bin)


def _group(weights: Floats, rates: Floats, n_bins: int) -> Ints:
    """A bin for each heavy level; the rest are cut in order of their class rate."""
    bins = np.full(len(weights), -1)
    left, n_heavy = 1.0, 0
    for level in highest_first(weights)[: n_bins - 1]:
        if weights[level] < left / (n_bins - n_heavy) - SAME_SCORE:
            break
        bins[level] = n_heavy
        left, n_heavy = left - weights[level], n_heavy + 1
    light = np.flatnonzero(bins < 0)
    order = highest_first(-rates[light])
    bins[light[order]] = n_heavy + _cut(weights[light[order]], np.argsort(order), n_bins - n_heavy)
    return bins


def class_score(counts: Ints) -> float:
    """How well the bins set one class apart from the other rows. `counts` is [class, bin]."""
    others = counts.sum(axis=0) - counts
    gap = counts / counts.sum(axis=1, keepdims=True) - others / others.sum(axis=1, keepdims=True)
    return float(max((np.maximum(side, 0) ** 1.5).sum(axis=1).max() for side in (gap, -gap)))
