"""Binned features as sets of rows, ready for counting."""

from dataclasses import dataclass

import numpy as np

from fsel._base.memory import require_memory
from fsel._base.messages import progress
from fsel._base.types import Floats, Ints, Words
from fsel._filters.bins.binning import bin_column, class_score
from fsel._tables.columns import Storage
from fsel._tables.table import MemoryTable

_UNORDERED = (Storage.CATEGORY, Storage.TEXT)


@dataclass(frozen=True)
class BinContent:
    """Rows that show what a bin holds: its ends, or each of its levels; none for the gaps."""

    rows: Ints
    is_range: bool


@dataclass(frozen=True)
class Features:
    bits: Words  # [bin, word]: a bit for each row, class after class
    bin_starts: Ints  # where each feature's bins start in `bits`
    class_starts: Ints  # the word at which each class starts
    class_sizes: Ints
    scores: Floats
    guessing_miss: Floats  # the class-averaged miss rate of always guessing the commonest bin
    one_bin_share: Floats  # the most that one bin holds of every class
    contents: list[list[BinContent]]


def bin_features(table: MemoryTable, classes: Ints, n_bins: int) -> Features:
    """`classes` counts from 0 and has no unused number."""
    sizes = np.bincount(classes).astype(np.int64)  # the kernel takes no narrower integers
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
    facts = scores, guessing_miss, one_bin_share
    return Features(np.concatenate(bits), bin_starts, class_starts, sizes, *facts, contents)


def _content(values: Floats, rows: Ints, ordered: bool) -> BinContent:
    own = values[rows]
    if np.isnan(own[0]):
        return BinContent(np.empty(0, np.intp), False)
    if ordered and own.min() < own.max():
        return BinContent(rows[[own.argmin(), own.argmax()]], True)
    return BinContent(rows[np.sort(np.unique(own, return_index=True)[1])], False)
