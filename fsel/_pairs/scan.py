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
_BYTES_PER_PAIR = 100  # at the peak: sorting, pruning and the table of labels


class ColumnStatistics(NamedTuple):
    """For each column, over its cells with the others."""

    sums: Floats  # of |r|
    largest: Floats
    n_undefined: Floats

    @classmethod
    def zeros(cls, n_columns: int) -> "ColumnStatistics":
        return cls(*np.zeros((3, n_columns)))

    def include(self, columns: Ints, part: "ColumnStatistics") -> None:
        self.sums[columns] += part.sums
        self.largest[columns] = np.maximum(self.largest[columns], part.largest)
        self.n_undefined[columns] += part.n_undefined


@dataclass(frozen=True)
class Correlations:
    measure: Measure
    matrix: Floats | None  # with 0 on the diagonal
    candidates: Pairs  # those that may exceed the threshold, by falling fast strength
    statistics: ColumnStatistics  # `largest` is NaN where no cell is defined

    @cached_property
    def source(self) -> Measure:
        """The cheapest way to a cell."""
        return self.measure if self.matrix is None else Stored(self.matrix, self.measure.tolerance)

    def above(self, threshold: float, candidates: Pairs) -> Pairs:
        """The candidates that may exceed this threshold."""
        lowest = threshold - self.measure.tolerance
        return candidates[: np.count_nonzero(np.abs(candidates.values) > lowest)]


def as_abs_r(values: Floats) -> Floats:
    """|r| in place, undefined cells counting as 0."""
    np.abs(values, out=values)
    return undefined_as_zero(values) if np.isnan(values.max(initial=0)) else values


def undefined_as_zero(abs_r: Floats) -> Floats:
    """In place. A row of zeros is twice as fast as a single one."""
    return np.fmax(abs_r, np.zeros(abs_r.shape[-1]), out=abs_r)


class _Digest(NamedTuple):
    values: Floats  # empty unless they are to be stored
    rows: ColumnStatistics
    columns: ColumnStatistics
    candidates: Pairs


def _digest(measure: Measure, tile: Tile, *, cutoff: float, keep_values: bool) -> _Digest:
    values, (height, width) = measure.block(tile), tile.shape
    if tile.symmetric:
        np.fill_diagonal(values, 0)
    rows, columns = ColumnStatistics.zeros(height), ColumnStatistics.zeros(width)
    found = [np.empty(0, np.intp)]
    for strip in cached_chunks(height, width):
        abs_r = np.abs(values[strip])
        rows.largest[strip] = abs_r.max(axis=1)
        if np.isnan(rows.largest[strip]).any():
            undefined = np.isnan(abs_r)
            rows.n_undefined[strip] = undefined.sum(axis=1, dtype=np.uint32)
            columns.n_undefined[:] += undefined.sum(axis=0, dtype=np.uint32)
            rows.largest[strip] = undefined_as_zero(abs_r).max(axis=1)
        rows.sums[strip] = row_sums(abs_r)
        if not tile.symmetric:
            columns.sums[:] += abs_r.sum(axis=0)
            np.maximum(columns.largest, abs_r.max(axis=0), out=columns.largest)
        if rows.largest[strip].max() > cutoff:
            found.append(np.flatnonzero(abs_r > cutoff) + strip.start * width)
    i, j = np.divmod(np.concatenate(found), width)
    if tile.symmetric:
        i, j = i[i < j], j[i < j]
    if rows.largest.max() > 1:
        np.clip(values, -1, 1, out=values)
    candidates = Pairs(tile.left[i].astype(np.int32), tile.right[j].astype(np.int32), values[i, j])
    if cutoff < 0:
        candidates = candidates[~np.isnan(candidates.values)]
    return _Digest(values if keep_values else np.empty(0), rows, columns, candidates)


def scan(measure: Measure, lowest: float, store: bool) -> Correlations:
    """`lowest` is the lowest threshold that will be applied."""
    n_columns = measure.n_columns
    _foresee_pairs(measure, lowest)
    store = store or n_columns <= max(ALWAYS_STORED, measure.schedule.tile_width)
    matrix = np.empty((0, 0))
    statistics, found, n_found, next_check = ColumnStatistics.zeros(n_columns), [], 0, 0
    digest_tile = partial(_digest, cutoff=lowest - measure.tolerance, keep_values=store)
    for tile, digest in measure.map_upper_half(digest_tile):
        statistics.include(tile.left, digest.rows)
        if not tile.symmetric:
            statistics.include(tile.right, digest.columns)
        if store and len(tile.left) == n_columns:
            matrix = digest.values
        elif store:
            matrix = matrix if matrix.size else np.empty((n_columns, n_columns))
            tile.place(digest.values, matrix)
        found.append(digest.candidates)
        if (n_found := n_found + len(digest.candidates)) > next_check:
            _require_room_for_pairs(n_found, "At least", lowest)
            next_check = n_found + n_found // 8

    candidates = Pairs.joined(found)
    del found
    statistics.largest.clip(max=1, out=statistics.largest)
    statistics.largest[statistics.n_undefined == n_columns - 1] = np.nan
    candidates = candidates[np.argsort(-np.abs(candidates.values))]
    return Correlations(measure, matrix if store else None, candidates, statistics)


def _foresee_pairs(measure: Measure, threshold: float) -> None:
    """If all pairs would be too many, estimate from a sample of columns how many are flagged."""
    n_pairs = measure.n_columns * (measure.n_columns - 1) / 2
    if not fits(_BYTES_PER_PAIR * n_pairs):
        size = min(measure.n_columns, 256, 4 * measure.schedule.tile_width)
        sample = np.sort(np.random.default_rng(0).choice(measure.n_columns, size, replace=False))
        abs_r = np.abs(measure.block(Tile.square(sample))[np.triu_indices(size, 1)])
        _require_room_for_pairs(n_pairs * np.mean(abs_r > threshold), "About", threshold)


def _require_room_for_pairs(n_pairs: float, qualifier: str, threshold: float) -> None:
    require_memory(
        _BYTES_PER_PAIR * n_pairs,
        f"{qualifier} {n_pairs:,.0f} pairs exceed threshold={threshold:g}. Listing them",
        "Raise `threshold`, or examine fewer columns at a time.",
    )
