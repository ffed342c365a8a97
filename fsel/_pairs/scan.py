"""One pass over the tiles of the matrix, which keeps what the rules and the result need."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fsel._base.memory import cached_chunks, fits, require_memory
from fsel._base.numerics import Floats, Ints
from fsel._measures.measure import Measure, Stored
from fsel._measures.tiles import Tile
from fsel._pairs.pairs import Pairs
from fsel._tables.batch import row_sums

ALWAYS_STORED = 2048  # columns; a matrix this small spares the rules a second look at the data
# The peak of sorting, pruning and the result's table of pairs. It is highest, at a measured 167
# bytes, when all pairs are near-ties and are replayed.
_BYTES_PER_PAIR = 170


class ColumnStatistics(NamedTuple):
    """A summary of each column's correlations with the other columns."""

    sums: Floats  # of |r|
    largest: Floats  # |r|
    n_undefined: Floats

    @classmethod
    def zeros(cls, n_columns: int) -> "ColumnStatistics":
        """Return the statistics before any cell has been seen."""
        return cls(np.zeros(n_columns), np.zeros(n_columns), np.zeros(n_columns))

    def include(self, columns: Ints, part: "ColumnStatistics") -> None:
        """Add, in place, the statistics of further cells of `columns`."""
        self.sums[columns] += part.sums
        self.largest[columns] = np.maximum(self.largest[columns], part.largest)
        self.n_undefined[columns] += part.n_undefined


@dataclass(frozen=True)
class Correlations:
    """What a scan keeps of the correlation matrix."""

    measure: Measure
    matrix: Floats | None  # with 0 on the diagonal; None if it is not stored
    candidates: Pairs  # the pairs that may exceed the threshold, by falling |r| before any replay
    statistics: ColumnStatistics  # `largest` is NaN for a column with no defined cell

    @cached_property
    def source(self) -> Measure:
        """Return the cheapest source of cells: the stored matrix, or else the measure."""
        if self.matrix is None:
            return self.measure
        return Stored(self.matrix, self.measure.tolerance)

    def above(self, threshold: float, candidates: Pairs) -> Pairs:
        """Return those of the sorted `candidates` that may exceed `threshold`."""
        cutoff = threshold - self.measure.tolerance
        n_above = np.count_nonzero(np.abs(candidates.values) > cutoff)
        return candidates[:n_above]


def as_abs_r(values: Floats) -> Floats:
    """Overwrite correlations with |r|, and undefined ones with 0. Return the same array."""
    np.abs(values, out=values)
    has_undefined = np.isnan(values.max(initial=0))
    return undefined_as_zero(values) if has_undefined else values


def undefined_as_zero(abs_r: Floats) -> Floats:
    """Overwrite NaN with 0 in an array of |r|. Return the same array."""
    # `fmax` is twice as fast with a row of zeros as with a scalar.
    return np.fmax(abs_r, np.zeros(abs_r.shape[-1]), out=abs_r)


def scan(measure: Measure, lowest: float, store: bool) -> Correlations:
    """Compute every correlation once, and return the candidate pairs and the column statistics.

    `lowest` is the lowest threshold that will be applied. The matrix itself is kept if `store`
    is true, or if it is small.
    """
    n_columns = measure.n_columns
    _require_room_for_estimated_pairs(measure, lowest)
    if n_columns <= max(ALWAYS_STORED, measure.schedule.tile_width):
        store = True

    matrix: Floats | None = None
    statistics = ColumnStatistics.zeros(n_columns)
    found: list[Pairs] = []
    n_found = 0
    next_memory_check = 0
    summarise = partial(_summarise_tile, cutoff=lowest - measure.tolerance, keep_values=store)
    for tile, summary in measure.map_upper_half(summarise):
        statistics.include(tile.left, summary.left)
        if not tile.symmetric:
            statistics.include(tile.right, summary.right)

        if store and len(tile.left) == n_columns:
            matrix = summary.values  # the only tile, so it need not be copied
        elif store:
            if matrix is None:
                matrix = np.empty((n_columns, n_columns))
            tile.place(summary.values, matrix)

        found.append(summary.candidates)
        n_found += len(summary.candidates)
        if n_found > next_memory_check:
            _require_room_for_pairs(n_found, "At least", lowest)
            next_memory_check = n_found + n_found // 8

    statistics.largest.clip(max=1, out=statistics.largest)
    statistics.largest[statistics.n_undefined == n_columns - 1] = np.nan

    candidates = Pairs.joined(found)
    del found  # sorting makes another copy
    candidates = candidates[np.argsort(-np.abs(candidates.values))]
    return Correlations(measure, matrix, candidates, statistics)


class _TileSummary(NamedTuple):
    """What a worker sends back for one tile."""

    values: Floats  # [left, right]; empty unless the matrix is stored
    left: ColumnStatistics  # of the tile's left columns, which are its rows
    right: ColumnStatistics  # not to be used if the tile is symmetric
    candidates: Pairs


def _summarise_tile(
    measure: Measure, tile: Tile, *, cutoff: float, keep_values: bool
) -> _TileSummary:
    """Compute a tile, and return its column statistics and its pairs with |r| above `cutoff`."""
    values = measure.block(tile)
    if tile.symmetric:
        np.fill_diagonal(values, 0)

    height, width = tile.shape
    left = ColumnStatistics.zeros(height)
    right = ColumnStatistics.zeros(width)
    cells_above = [np.empty(0, np.intp)]  # flat indices into `values`
    # A strip of rows is read several times, so it is small enough to stay in the cache.
    for strip in cached_chunks(height, width):
        abs_r = np.abs(values[strip])
        left.largest[strip] = abs_r.max(axis=1)
        if np.isnan(left.largest[strip]).any():
            undefined = np.isnan(abs_r)
            left.n_undefined[strip] = undefined.sum(axis=1, dtype=np.uint32)
            right.n_undefined[:] += undefined.sum(axis=0, dtype=np.uint32)
            undefined_as_zero(abs_r)
            left.largest[strip] = abs_r.max(axis=1)

        left.sums[strip] = row_sums(abs_r)
        if not tile.symmetric:
            right.sums[:] += abs_r.sum(axis=0)
            np.maximum(right.largest, abs_r.max(axis=0), out=right.largest)

        if left.largest[strip].max() > cutoff:
            cells_above.append(np.flatnonzero(abs_r > cutoff) + strip.start * width)

    if left.largest.max() > 1:  # by rounding
        np.clip(values, -1, 1, out=values)

    i, j = np.divmod(np.concatenate(cells_above), width)
    if tile.symmetric:
        above_diagonal = i < j
        i = i[above_diagonal]
        j = j[above_diagonal]
    candidates = Pairs(tile.left[i].astype(np.int32), tile.right[j].astype(np.int32), values[i, j])
    if cutoff < 0:
        # Undefined cells were counted as 0, which exceeds this cutoff.
        candidates = candidates[~np.isnan(candidates.values)]
    return _TileSummary(values if keep_values else np.empty(0), left, right, candidates)


def _require_room_for_estimated_pairs(measure: Measure, threshold: float) -> None:
    """Refuse at once if a sample of the columns suggests that the flagged pairs will not fit."""
    n_columns = measure.n_columns
    n_pairs = n_columns * (n_columns - 1) / 2
    if fits(_BYTES_PER_PAIR * n_pairs):
        return

    sample_size = min(n_columns, 256, 4 * measure.schedule.tile_width)
    sample = np.sort(np.random.default_rng(0).choice(n_columns, sample_size, replace=False))
    abs_r = np.abs(measure.block(Tile.square(sample))[np.triu_indices(sample_size, 1)])
    share_flagged = np.mean(abs_r > threshold)
    _require_room_for_pairs(n_pairs * share_flagged, "About", threshold)


def _require_room_for_pairs(n_pairs: float, qualifier: str, threshold: float) -> None:
    """Refuse if so many pairs will not fit in memory. `qualifier` starts the message."""
    require_memory(
        _BYTES_PER_PAIR * n_pairs,
        f"{qualifier} {n_pairs:,.0f} pairs exceed threshold={threshold:g}. Listing them",
        "Raise `threshold`, or examine fewer columns at a time.",
    )
