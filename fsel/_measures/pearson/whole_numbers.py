"""Dummies, items and counts: single precision multiplies them exactly, and twice as fast."""

from functools import partial, reduce
from typing import Any

import numpy as np

from fsel._base.blocks import MOST_BATCH_ROWS, row_batches, runs
from fsel._base.types import Bytes, Floats, Ints
from fsel._base.workers import on_blas_threads
from fsel._measures.measure import Tile
from fsel._measures.pearson.deviations import Scale, all_whole
from fsel._measures.pearson.sums import Sums, sums_of_batch, tile_sums
from fsel._tables.batch import Batch, products, row_sums
from fsel._tables.table import MemoryTable, Table

_LARGEST_SINGLE = 2**24  # a single holds every whole number up to this
_BYTES_AT_ONCE = 2**22  # with shorter steps, threads mostly wait for each other
_FEWEST_ROWS = 2**12  # that are worth a thread


def _plain(table: Table) -> MemoryTable | None:
    return None if table.is_distant or table.is_sparse or table.is_weighted else table.in_memory()


def looks_whole(table: Table, tile: Tile) -> bool:
    return bool(_plain(table)) and all(all_whole(table.glance(side)) for side in _sides(tile))


def whole_number_sums(table: Table, tile: Tile, left: Scale, right: Scale) -> Sums:
    """The same as `tile_sums`, and faster on rows whose values each fit in a byte."""
    if (plain := _plain(table)) is None or not _as_bytes(plain, tile, slice(32)):
        return tile_sums(table, tile, left, right)
    longest = min(_BYTES_AT_ONCE // max(tile.shape), max(-(-table.n_rows // 4), _FEWEST_ROWS))
    of_rows = partial(_sums_of_rows, plain, tile, left, right)
    return reduce(Sums.joined, on_blas_threads(of_rows, runs(table.n_rows, longest))).mirrored()


def _sides(tile: Tile) -> list[Ints]:
    return [tile.left] if tile.symmetric else [tile.left, tile.right]


def _as_bytes(table: MemoryTable, tile: Tile, rows: slice) -> list[Bytes]:
    """Each side, or none."""
    sides = []
    for columns in _sides(tile):
        if (values := table.read_bytes(columns, rows)) is None:
            return []
        sides.append(values)
    return sides


def _sums_of_rows(table: MemoryTable, tile: Tile, left: Scale, right: Scale, rows: slice) -> Sums:
    if sides := _as_bytes(table, tile, rows):
        return _centred(_in_singles(sides), sides[0].shape[1], left.centres, right.centres)

    def of_batch(run: slice) -> Sums:
        within = slice(rows.start + run.start, rows.start + run.stop)
        return sums_of_batch(tile, left, right, lambda columns: Batch(table.read(columns, within)))

    return reduce(Sums.joined, map(of_batch, row_batches(rows.stop - rows.start, max(tile.shape))))


def _in_singles(sides: list[Bytes]) -> list[Floats]:
    """Σxy, and then each side's Σx and Σx²."""
    largest = max(max(int(side.max()), -int(side.min()), 1) for side in sides)
    totals: list[Any] = [0.0] * (1 + 2 * len(sides))
    for run in runs(sides[0].shape[1], min(_LARGEST_SINGLE // largest**2, MOST_BATCH_ROWS)):
        singles: list[Any] = [side[:, run].astype(np.float32) for side in sides]
        sums = [xy := products(singles[0], singles[-1])]
        for x in singles:
            sums += [row_sums(x), row_sums(x, x) if len(sides) > 1 else xy.diagonal()]
        totals = [np.add(*both, dtype=np.float64) for both in zip(totals, sums, strict=True)]
    return totals


def _centred(totals: list[Floats], n_rows: int, x_centres: Floats, y_centres: Floats) -> Sums:
    def moved(sums: Floats, squares: Floats, centres: Floats) -> tuple[Floats, Floats]:
        deviations = sums - n_rows * centres
        return deviations[:, None], (squares - centres * (sums + deviations))[:, None]

    xy, count = totals[0], np.full((1, 1), float(n_rows))
    x, xx = moved(totals[1], totals[2], x_centres)
    if x_centres.any() or y_centres.any():
        xy -= np.c_[x_centres, x] @ np.array([totals[-2], y_centres])
    of_y = moved(totals[3], totals[4], y_centres) if len(totals) > 3 else ()
    return Sums(count, 0.0, True, count, xy, x, xx, *map(np.transpose, of_y))
