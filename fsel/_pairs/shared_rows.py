"""How many rows the two columns of a pair share, and the pairs that share too few to count."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fsel._base.memory import WIDEST_STRIP
from fsel._base.messages import FewSharedRowsWarning, counted, pair_listing, warn
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.cells import covering_tiles
from fsel._measures.pearson.deviations import Presence
from fsel._pairs.pairs import Pairs
from fsel._tables.batch import BatchReader
from fsel._tables.profile import rows_present
from fsel._tables.table import Table


def too_few_rows(counts: Ints, n_rows: int) -> Mask:
    return (counts < 10) & (2 * counts < n_rows)


@dataclass(frozen=True)
class SharedRows:
    table: Table

    @cached_property
    def own(self) -> Ints:
        """Each column's rows."""
        return rows_present(self.table)

    @cached_property
    def _of_all_pairs(self) -> Ints:
        width = self.table.n_columns
        return self._counted(*np.divmod(np.arange(width**2), width)).reshape(width, width)

    def of(self, first: Ints, second: Ints) -> Ints:
        if self.table.is_distant and len(first):
            return np.asarray(self._of_all_pairs[first, second])
        return self._counted(first, second)

    def _counted(self, first: Ints, second: Ints) -> Ints:
        shared = np.minimum(self.own[first], self.own[second])
        both_gappy = np.flatnonzero(
            np.maximum(self.own[first], self.own[second]) < self.table.n_rows
        )
        if len(both_gappy):
            of_batch = partial(_count_shared, first[both_gappy], second[both_gappy])
            shared[both_gappy] = self.table.sum_batches(of_batch, WIDEST_STRIP, keep_sparse=True)
        return shared


def _count_shared(first: Ints, second: Ints, read: BatchReader) -> Floats:
    def presence(columns: Ints) -> Presence:
        return Presence(read(columns), np.ones(len(columns), bool))

    counts = np.empty(len(first))
    for tile, pairs, rows, columns in covering_tiles(first, second):
        left = presence(tile.left)
        counts[pairs] = left.shared(left if tile.symmetric else presence(tile.right))[rows, columns]
    return counts


def split_off_thin(flagged: Pairs, shared: SharedRows) -> tuple[Pairs, Pairs]:
    """The pairs that rest on enough rows, and the others: any two rows correlate at ±1."""
    table = shared.table
    at_least = shared.own[flagged.first] + shared.own[flagged.second] - table.n_rows
    thin = too_few_rows(at_least, table.n_rows)
    thin[thin] = too_few_rows(shared.of(flagged.first[thin], flagged.second[thin]), table.n_rows)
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
