"""Cutting each column into bins, with every class weighing the same; the bins as sets of rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import require_memory
from fsel._base.messages import progress
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Mask, Words, highest_first
from fsel._tables.columns import Storage
from fsel._tables.table import MemoryTable

_UNORDERED = (Storage.CATEGORY, Storage.TEXT)


class BinContent(NamedTuple):
    """Rows that show what a bin holds: its ends, or each of its levels; none for the gaps."""

    rows: Ints
    is_range: bool


class Bins(NamedTuple):
    bits: Words  # [bin, word]: a bit for each row, class after class
    bin_starts: Ints  # where each feature's bins start in `bits`
    class_starts: Ints  # the word at which each class starts
    class_sizes: Ints
    guessing_miss: Floats  # the class-averaged miss rate of always guessing the commonest bin


class Features(NamedTuple):
    bins: Bins
    scores: Floats
    one_bin_share: Floats  # the most that one bin holds of every class
    contents: list[list[BinContent]]


def bin_features(table: MemoryTable, classes: Ints, n_bins: int) -> Features:
    """`classes` counts from 0 and has no unused number."""
    sizes = np.bincount(classes).astype(np.int64)
    class_starts = np.cumsum([0, *-(-sizes // 64)], dtype=np.int64)
    bit_of_row = np.empty(table.n_rows, np.intp)
    padding = np.repeat(64 * class_starts[:-1] - (np.cumsum(sizes) - sizes), sizes)
    bit_of_row[np.argsort(classes, kind="stable")] = np.arange(table.n_rows) + padding
    weights, last_class = 1 / sizes[classes], classes == len(sizes) - 1
    require_memory(
        16 * class_starts[-1] * table.n_columns * min(n_bins + 1, table.n_rows),
        f"{n_bins:,} bins of {table.n_columns:,} features",
        "Lower `n_bins`.",
    )

    bits, contents = [], []
    scores, guessing_miss, one_bin_share = np.empty((3, table.n_columns))
    for column in progress(range(table.n_columns), "Binning"):
        values, ordered = table.read_one(column), table.types[column].storage not in _UNORDERED
        bins = bin_column(values, ordered, weights, last_class, n_bins)
        width = bins.max() + 1
        counts = np.bincount(classes * width + bins, minlength=len(sizes) * width)
        counts = counts.reshape(len(sizes), width)
        shares = counts / sizes[:, None]
        scores[column] = class_score(counts)
        guessing_miss[column] = 1 - shares.mean(axis=0).max()
        one_bin_share[column] = shares.min(axis=0).max()

        members = np.zeros((width, 64 * class_starts[-1]), bool)
        members[bins, bit_of_row] = True
        bits.append(np.packbits(members, axis=1).view(np.uint64))
        contents.append(
            [_content(values, np.flatnonzero(bins == b), ordered) for b in range(width)]
        )
    bin_starts = np.cumsum([0, *map(len, bits)], dtype=np.int64)
    binned = Bins(np.concatenate(bits), bin_starts, class_starts, sizes, guessing_miss)
    return Features(binned, scores, one_bin_share, contents)


def _content(values: Floats, rows: Ints, ordered: bool) -> BinContent:
    own = values[rows]
    if np.isnan(own[0]):
        return BinContent(np.empty(0, np.intp), False)
    if ordered and own.min() < own.max():
        return BinContent(rows[[own.argmin(), own.argmax()]], True)
    return BinContent(rows[np.sort(np.unique(own, return_index=True)[1])], False)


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
