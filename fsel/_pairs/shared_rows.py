"""How many rows the two columns of a pair share, and the pairs that share too few to count."""

from functools import partial

import numpy as np

from fsel._base.memory import WIDEST_STRIP
from fsel._base.messages import FewSharedRowsWarning, counted, pair_listing, warn
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.deviations import Presence
from fsel._measures.tiles import covering_tiles
from fsel._pairs.pairs import Pairs
from fsel._tables.batch import BatchReader
from fsel._tables.statistics import profile
from fsel._tables.table import Table


def too_few_rows(counts: Ints, n_rows: int) -> Mask:
    return (counts < 10) & (2 * counts < n_rows)


def shared_rows(table: Table, first: Ints, second: Ints) -> Ints:
    return table.remembered(_counted, first, second) if len(first) else first


def _counted(table: Table, first: Ints, second: Ints) -> Ints:
    own = profile(table).count
    shared = np.minimum(own[first], own[second])
    if len(both := np.flatnonzero(np.maximum(own[first], own[second]) < table.n_rows)):
        of_batch = partial(_count_shared, first[both], second[both])
        shared[both] = table.sum_batches(of_batch, WIDEST_STRIP, keep_sparse=True)
    return shared


def _count_shared(first: Ints, second: Ints, read: BatchReader) -> Floats:
    def presence(columns: Ints) -> Presence:
        return Presence(read(columns), np.ones(len(columns), bool))

    counts = np.empty(len(first))
    for tile, pairs, rows, columns in covering_tiles(first, second):
        left = presence(tile.left)
        counts[pairs] = left.shared(left if tile.symmetric else presence(tile.right))[rows, columns]
    return counts


def split_off_thin(flagged: Pairs, table: Table) -> tuple[Pairs, Pairs]:
    """The pairs that rest on enough rows, and the others: any two rows correlate at ±1."""
    own = profile(table).count
    thin = too_few_rows(own[flagged.first] + own[flagged.second] - table.n_rows, table.n_rows)
    thin[thin] = too_few_rows(
        shared_rows(table, flagged.first[thin], flagged.second[thin]), table.n_rows
    )
    if not thin.any():
        return flagged, flagged[:0]
    warn(
        f"Not flagged, since fewer than 10 shared rows, and under half of all, say little: "
        f"{counted(thin.sum(), 'pair')} above the threshold, "
        f"{pair_listing(table.labels, flagged.first[thin], flagged.second[thin])}. R flags them; "
        "pass as_in_r=True for R's result.",
        FewSharedRowsWarning,
    )
    return flagged[~thin], flagged[thin]
