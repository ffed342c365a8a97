"""Dummies, items and counts: single precision multiplies them exactly, and twice as fast."""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import MOST_BATCH_ROWS, runs
from fsel._base.types import Floats
from fsel._base.workers import on_blas_threads
from fsel._measures.measure import Tile
from fsel._measures.pearson.sums import Sums
from fsel._tables.batch import products, row_sums
from fsel._tables.table import MemoryTable, Table

_LARGEST_SINGLE = 2**24  # a single holds every whole number up to this
_BYTES_AT_ONCE = 2**23  # with shorter steps, threads mostly wait for each other
_FEWEST_ROWS = 2**12  # that are worth a thread


def sums_of_small_numbers(table: Table, tile: Tile, centres: Floats) -> Sums | None:
    """Exact sums about whole centres; None unless each value fits in a byte."""
    if table.is_distant or table.is_sparse or table.is_weighted:
        return None
    table, n_rows = table.in_memory(), table.n_rows
    if any(table.read_bytes(side, slice(16)) is None for side in (tile.left, tile.right)):
        return None
    totals: list[Any] = [0.0] * 5
    longest = min(_BYTES_AT_ONCE // max(tile.shape), max(-(-n_rows // 4), _FEWEST_ROWS))
    tasks = runs(n_rows, longest)
    for sums in on_blas_threads(partial(_sums_of_rows, table, tile), tasks):
        if sums is None:
            return None
        totals = _added(totals, sums)
    xy, x, xx, y, yy = totals

    def centred(sums: Floats, squares: Floats, centres: Floats) -> tuple[Floats, Floats]:
        deviations = sums - n_rows * centres
        return deviations, squares - centres * (sums + deviations)

    x_centres, y_centres = centres[tile.left], centres[tile.right]
    x, xx = centred(x, xx, x_centres)
    xy -= np.c_[x_centres, x] @ np.array([y, y_centres])
    y, yy = centred(y, yy, y_centres)
    count = np.full((1, 1), float(n_rows))
    return Sums(count, 0.0, True, count, xy, x[:, None], xx[:, None], y[None], yy[None])


def _sums_of_rows(table: MemoryTable, tile: Tile, rows: slice) -> list[Any] | None:
    sides = []
    for columns in [tile.left] if tile.symmetric else [tile.left, tile.right]:
        if (values := table.read_bytes(columns, rows)) is None:
            return None
        sides.append(values)
    largest = max(max(int(side.max()), -int(side.min()), 1) for side in sides)
    totals: list[Any] = [0.0] * 5
    longest = min(_LARGEST_SINGLE // largest**2, MOST_BATCH_ROWS)
    for run in runs(sides[0].shape[1], longest):
        singles: list[Any] = [side[:, run].astype(np.float32) for side in sides]
        xy = products(singles[0], singles[-1])
        if tile.symmetric:
            moments = [row_sums(singles[0]), xy.diagonal()] * 2
        else:
            moments = [row_sums(x, factors) for x in singles for factors in (None, x)]
        totals = _added(totals, [xy, *moments])
    return totals


def _added(totals: list[Any], parts: list[Any]) -> list[Any]:
    return [np.add(*both, dtype=np.float64) for both in zip(totals, parts, strict=True)]
