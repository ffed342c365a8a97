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
_WORD_BITS = 64


class BinContent(NamedTuple):
    """Rows whose values show what a bin holds.

    They are the two ends of a range, or else one row for each level. The bin of missing values
    has no such rows.
    """

    rows: Ints
    is_range: bool


class Bins(NamedTuple):
    """The bins of all features as sets of rows, in the form that the compiled test reads.

    A set has a bit for each row. The rows are sorted by class, and each class starts a new word.
    """

    bits: Words  # [bin, word]
    bin_starts: Ints  # feature f has the bins from bin_starts[f] up to bin_starts[f + 1]
    class_starts: Ints  # class c has the words from class_starts[c] up to class_starts[c + 1]
    class_sizes: Ints  # in rows
    guessing_miss: Floats  # [feature]: the class-averaged miss rate of guessing its commonest bin


class Features(NamedTuple):
    """The binned features, with their scores."""

    bins: Bins
    scores: Floats  # [feature]: see `class_score`
    one_bin_share: Floats  # [feature]: the largest share that a single bin holds of every class
    contents: list[list[BinContent]]  # [feature][bin]


def bin_features(table: MemoryTable, classes: Ints, n_bins: int) -> Features:
    """Cut every column of the table into bins, and score it.

    `classes` holds each row's class, numbered from 0 with no number unused.
    """
    class_sizes = np.bincount(classes).astype(np.int64)
    class_starts, bit_of_row = _bit_layout(classes, class_sizes)
    n_words = class_starts[-1]
    weights = 1 / class_sizes[classes]
    in_last_class = classes == len(class_sizes) - 1

    # A word takes 8 bytes, and is held twice while the features' bins are joined.
    require_memory(
        16 * n_words * table.n_columns * min(n_bins + 1, table.n_rows),
        f"{n_bins:,} bins of {table.n_columns:,} features",
        "Lower `n_bins`.",
    )

    scores = np.empty(table.n_columns)
    guessing_miss = np.empty(table.n_columns)
    one_bin_share = np.empty(table.n_columns)
    bits = []
    contents = []
    for column in progress(range(table.n_columns), "Binning"):
        values = table.read_one(column)
        ordered = table.types[column].storage not in _UNORDERED
        bin_of_row = bin_column(values, ordered, weights, in_last_class, n_bins)
        n_used = bin_of_row.max() + 1

        counts = np.bincount(classes * n_used + bin_of_row, minlength=len(class_sizes) * n_used)
        counts = counts.reshape(len(class_sizes), n_used)  # [class, bin]
        shares = counts / class_sizes[:, None]
        scores[column] = class_score(counts)
        guessing_miss[column] = 1 - shares.mean(axis=0).max()
        one_bin_share[column] = shares.min(axis=0).max()

        in_bin = np.zeros((n_used, _WORD_BITS * n_words), bool)
        in_bin[bin_of_row, bit_of_row] = True
        bits.append(np.packbits(in_bin, axis=1).view(np.uint64))
        contents.append(
            [_bin_content(values, np.flatnonzero(bin_of_row == b), ordered) for b in range(n_used)]
        )

    bin_starts = _starts([len(feature_bits) for feature_bits in bits])
    bins = Bins(np.concatenate(bits), bin_starts, class_starts, class_sizes, guessing_miss)
    return Features(bins, scores, one_bin_share, contents)


def _starts(lengths: Ints | list[int]) -> Ints:
    """Return where each of these consecutive runs starts, followed by where the last one ends."""
    return np.cumsum([0, *lengths], dtype=np.int64)


def _bit_layout(classes: Ints, class_sizes: Ints) -> tuple[Ints, Ints]:
    """Return `Bins.class_starts`, and the bit that stands for each row."""
    words_per_class = (class_sizes + _WORD_BITS - 1) // _WORD_BITS
    class_starts = _starts(words_per_class)

    # A row's bit is its position once sorted by class, plus the unused bits of earlier classes.
    unused_before = _WORD_BITS * class_starts[:-1] - _starts(class_sizes)[:-1]
    padding = np.repeat(unused_before, class_sizes)
    bit_of_row = np.empty(len(classes), np.intp)
    bit_of_row[np.argsort(classes, kind="stable")] = np.arange(len(classes)) + padding
    return class_starts, bit_of_row


def _bin_content(values: Floats, rows: Ints, ordered: bool) -> BinContent:
    """Describe the bin that holds these `rows` of a column's `values`."""
    in_bin = values[rows]
    if np.isnan(in_bin[0]):
        return BinContent(np.empty(0, np.intp), is_range=False)
    if ordered and in_bin.min() < in_bin.max():
        return BinContent(rows[[in_bin.argmin(), in_bin.argmax()]], is_range=True)
    _, first_of_level = np.unique(in_bin, return_index=True)
    return BinContent(rows[np.sort(first_of_level)], is_range=False)


def bin_column(
    values: Floats, ordered: bool, weights: Floats, in_last_class: Mask, n_bins: int
) -> Ints:
    """Return each row's bin, numbered from 0.

    The observed values get at most `n_bins` bins, and missing values get one more after those.
    Each distinct value counts as a level. All three arrays have an entry for each row.
    """
    observed = ~np.isnan(values)
    weights = weights[observed]
    if ordered:
        levels, level_of_row = np.unique(values[observed], return_inverse=True)
    else:
        # In order of first appearance, so that the names of the levels play no part.
        level_of_row, levels = pd.factorize(values[observed])

    if len(levels) <= n_bins:
        bin_of_level = np.arange(len(levels))
    elif ordered:
        bin_of_level = _cut_ordered(np.bincount(level_of_row, weights), level_of_row, n_bins)
    else:
        totals = np.bincount(level_of_row, weights)
        class_rates = np.bincount(level_of_row, weights * in_last_class[observed]) / totals
        bin_of_level = _group_unordered(totals / totals.sum(), class_rates, n_bins)

    missing_bin = bin_of_level.max(initial=-1) + 1
    bin_of_row = np.full(len(values), missing_bin)
    bin_of_row[observed] = bin_of_level[level_of_row]
    return bin_of_row


def _cut_ordered(weights: NDArray[np.number[Any]], appearances: Ints, n_bins: int) -> Ints:
    """Return the bin of each ordered level, cutting at the boundary nearest each quantile.

    `weights` has an entry for each level, and `appearances` lists levels in the order of the data.
    Ties are broken so that a reversed scale gets the same bins.
    """
    # Boundary k lies between the levels k and k + 1.
    share_below = np.cumsum(weights)[:-1] / weights.sum()
    starts_bin = np.zeros(len(weights), int)
    for quantile in np.arange(1, n_bins) / n_bins:
        # Of the boundaries on either side, take the nearer; on a tie, the one nearer the median.
        above = int(np.searchsorted(share_below, quantile))
        nearest = np.arange(max(above - 1, 0), min(above + 1, len(share_below)))
        for goal in (quantile, 0.5):
            distances = np.abs(share_below[nearest] - goal)
            nearest = nearest[distances <= distances.min() + SAME_SCORE]

        boundary = nearest[0]
        if len(nearest) > 1:
            # A level is centred on the median. It joins the side that appears first in the data.
            middle_level = nearest[1]
            first_other_level = appearances[np.argmax(appearances != middle_level)]
            if first_other_level < middle_level:
                boundary = nearest[1]
        starts_bin[boundary + 1] = 1
    return np.cumsum(starts_bin)


def _group_unordered(shares: Floats, class_rates: Floats, n_bins: int) -> Ints:
    """Return the bin of each unordered level, given its share of the weight and its class rate.

    A heavy level gets a bin to itself: one with at least an equal share of the weight that is
    left for the remaining bins. The light levels are cut in order of their class rate.
    """
    bin_of_level = np.full(len(shares), -1)
    share_left = 1.0
    n_heavy = 0
    for level in highest_first(shares)[: n_bins - 1]:
        if shares[level] < share_left / (n_bins - n_heavy) - SAME_SCORE:
            break
        bin_of_level[level] = n_heavy
        share_left -= shares[level]
        n_heavy += 1

    light = np.flatnonzero(bin_of_level < 0)
    order = highest_first(-class_rates[light])
    by_rate = light[order]
    appearances = np.argsort(order)  # the levels are numbered by first appearance
    bin_of_level[by_rate] = n_heavy + _cut_ordered(shares[by_rate], appearances, n_bins - n_heavy)
    return bin_of_level


def class_score(counts: Ints) -> float:
    """Return how well the bins set one class apart from the other rows. `counts` is [class, bin].

    Let p and q be the shares of a class and of the other rows in each bin. Add up |p − q|^1.5
    over the bins where p > q, and over those where p < q. The score is the largest such sum
    over all classes.
    """
    other_counts = counts.sum(axis=0) - counts
    p = counts / counts.sum(axis=1, keepdims=True)
    q = other_counts / other_counts.sum(axis=1, keepdims=True)
    excess = (np.maximum(p - q, 0) ** 1.5).sum(axis=1)
    deficit = (np.maximum(q - p, 0) ** 1.5).sum(axis=1)
    return float(max(excess.max(), deficit.max()))
