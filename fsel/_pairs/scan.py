"""One pass over the tiles of the matrix, which keeps what the rules and the result need."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.memory import fits, require_memory
from fsel._base.types import Floats, Ints
from fsel._base.workers import Workers
from fsel._measures.measure import Measure
from fsel._measures.tiles import Tile, map_tiles
from fsel._pairs.contested import Pairs, settle_pairs
from fsel._tables.table import runs

ALWAYS_STORED = 1024  # columns; a matrix this small spares the rules a second look at the data
_BYTES_PER_PAIR = 100  # at the peak: sorting, pruning and the table of labels
_CACHED_CELLS = 2**16


@dataclass(frozen=True)
class Correlations:
    measure: Measure
    matrix: Floats | None  # with 0 on the diagonal
    flagged: Pairs
    sums: Floats  # of each column's |r| with the others
    largest: Floats  # of the same; NaN if none is defined
    undefined: Ints  # each column's number of undefined cells


class _Digest(NamedTuple):
    values: Floats | None
    rows: Floats  # [sum, largest, undefined] for each row
    columns: Floats
    candidates: Pairs


def _digest(measure: Measure, tile: Tile, *, cutoff: float, keep_values: bool) -> _Digest:
    left, right = tile.columns()
    values = measure.block(left, right)
    if left is right:
        np.fill_diagonal(values, 0)
    rows, columns = np.zeros((3, len(left))), np.zeros((3, len(right)))
    found = []
    for strip in runs(len(left), _CACHED_CELLS // len(right)):
        strengths = np.abs(values[strip])
        rows[1, strip] = strengths.max(axis=1)
        if np.isnan(rows[1, strip]).any():
            undefined = np.isnan(strengths)
            rows[2, strip] = np.count_nonzero(undefined, axis=1)
            columns[2] += np.count_nonzero(undefined, axis=0)
            np.fmax(strengths, 0, out=strengths)
            rows[1, strip] = strengths.max(axis=1)
        rows[0, strip] = np.einsum("ij->i", strengths)
        if left is not right:
            columns[0] += strengths.sum(axis=0)
            np.maximum(columns[1], strengths.max(axis=0), out=columns[1])
        if rows[1, strip].max() > cutoff:
            found.append(np.flatnonzero(strengths > cutoff) + strip.start * len(right))
    i, j = np.divmod(np.concatenate(found or [np.empty(0, int)]), len(right))
    if left is right:
        i, j = i[i < j], j[i < j]
    candidates = Pairs(left[i].astype(np.int32), right[j].astype(np.int32), values[i, j])
    if cutoff < 0:
        candidates = candidates[~np.isnan(candidates.values)]
    return _Digest(values if keep_values else None, rows, columns, candidates)


def scan(measure: Measure, threshold: float, store: bool, workers: Workers) -> Correlations:
    n_columns = measure.n_columns
    _foresee_pairs(measure, threshold)
    store, matrix = store or n_columns <= ALWAYS_STORED, None
    sums, largest, undefined = np.zeros((3, n_columns))
    found, n_found, next_check = [], 0, 0
    digest_tile = partial(_digest, cutoff=threshold - measure.error, keep_values=store)
    for (left, right), digest in map_tiles(digest_tile, measure, workers):
        margins = [(left, digest.rows), (right, digest.columns)][: 1 if left == right else 2]
        for columns, margin in margins:
            sums[columns] += margin[0]
            largest[columns] = np.maximum(largest[columns], margin[1])
            undefined[columns] += margin[2]
        if digest.values is not None:
            matrix = _placed(matrix, Tile(left, right), digest.values, n_columns)
        found.append(digest.candidates)
        if (n_found := n_found + len(digest.candidates)) > next_check:
            _require_room_for_pairs(n_found, "At least", threshold)
            next_check = n_found + n_found // 8

    candidates = Pairs.joined(found)
    del found
    pairs = settle_pairs(candidates, measure, threshold)
    strengths = np.abs(pairs.values)
    largest[pairs.members(n_columns)] = 0
    for one, other in ((pairs.first, pairs.second), (pairs.second, pairs.first)):
        np.maximum.at(largest, one, strengths)
        if matrix is not None and measure.error:
            matrix[one, other] = pairs.values
    largest[undefined == n_columns - 1] = np.nan
    flagged = pairs[: np.count_nonzero(strengths > threshold)]
    return Correlations(measure, matrix, flagged, sums, largest, undefined.astype(np.int64))


def _placed(matrix: Floats | None, tile: Tile, values: Floats, n_columns: int) -> Floats:
    if len(values) == n_columns:
        return values
    if matrix is None:
        matrix = np.empty((n_columns, n_columns))
    matrix[tile.left, tile.right] = values
    if tile.left != tile.right:
        matrix[tile.right, tile.left] = values.T
    return matrix


def _foresee_pairs(measure: Measure, threshold: float) -> None:
    """If all pairs would be too many, estimate from a sample of columns how many are flagged."""
    n_pairs = measure.n_columns * (measure.n_columns - 1) / 2
    if not fits(_BYTES_PER_PAIR * n_pairs):
        size = min(measure.n_columns, 256, 4 * measure.tile_width)
        sample = np.sort(np.random.default_rng(0).choice(measure.n_columns, size, replace=False))
        strengths = np.abs(measure.block(sample, sample)[np.triu_indices(size, 1)])
        _require_room_for_pairs(n_pairs * np.mean(strengths > threshold), "About", threshold)


def _require_room_for_pairs(n_pairs: float, qualifier: str, threshold: float) -> None:
    require_memory(
        _BYTES_PER_PAIR * n_pairs,
        f"{qualifier} {n_pairs:,.0f} pairs exceed threshold={threshold:g}. Listing them",
        "Raise `threshold`, or examine fewer columns at a time.",
    )
