"""The last resort: sums of pairs that are each centred and scaled on their own shared rows."""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import WIDEST_STRIP, cached_runs, runs
from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.pearson.sums import Deviations, Scale, Sums
from fsel._tables.batch import Batch, BatchReader, row_sums
from fsel._tables.table import Table


def ranges_on_shared_rows(table: Table, own: Ints, partners: Ints) -> tuple[Floats, Floats]:
    """The lowest and highest value of each column where its partner has one."""
    of_batch = partial(_extremes, own, partners)
    negated_low, high = table.sum_batches(of_batch, len(np.unique(partners)), np.fmax)
    return -negated_low, high


def _extremes(own: Ints, partners: Ints, read: BatchReader) -> Any:
    columns, places = np.unique(partners, return_inverse=True)
    strips = runs(len(columns), WIDEST_STRIP)
    present = np.vstack([~np.isnan(read(columns[strip]).values) for strip in strips])
    extremes, by_own = np.full((2, len(own)), np.nan), np.argsort(own, kind="stable")
    for pairs in np.split(by_own, np.flatnonzero(np.diff(own[by_own])) + 1):
        (values,) = read(own[pairs[:1]]).values
        rows = np.flatnonzero(~np.isnan(values))
        if len(rows := rows[np.argsort(values[rows])]):
            shared = present[places[pairs]].take(rows, axis=1)
            ends = (
                -values[rows[shared.argmax(axis=1)]],
                values[rows[~shared[:, ::-1].argmax(axis=1)]],
            )
            extremes[:, pairs] = np.where(shared.any(axis=1), ends, np.nan)
    return extremes


def sums_of_pairs(table: Table, first: Ints, second: Ints, x: Scale, y: Scale) -> Sums:
    """With a row for each pair, and one column."""
    return table.sum_batches(partial(_sums, first, second, x, y), 32, Sums.joined)


@np.errstate(all="ignore")
def _sums(first: Ints, second: Ints, x_scale: Scale, y_scale: Scale, read: BatchReader) -> Sums:
    parts = []
    for pairs in cached_runs(len(first), read(first[:1]).n_rows):
        ones, others = read(first[pairs]), read(second[pairs])
        shared = ~(np.isnan(ones.values) | np.isnan(others.values))
        rows = np.flatnonzero(shared.any(axis=0))
        shared, weights = (
            shared.take(rows, axis=1),
            None if ones.weights is None else ones.weights[rows],
        )
        x, y = (
            Deviations(
                Batch(np.where(shared, batch.values.take(rows, axis=1), np.nan), weights), scale
            )
            for batch, scale in ((ones, x_scale[pairs]), (others, y_scale[pairs]))
        )
        n_rows = np.count_nonzero(shared, axis=1) * 1.0
        weight, xy = x.weight(shared.dot, n_rows), x.sum_of_products(row_sums, x.terms, y.terms)
        parts.append([DoubleDouble(n_rows), weight, xy, *x.moments(row_sums), *y.moments(row_sums)])
    counts, *totals = map(_stacked, zip(*parts, strict=True))
    return Sums(counts.high, 0.0, False, *totals)


def _stacked(pieces: Any) -> DoubleDouble:
    lows = [np.broadcast_to(piece.low, piece.high.shape) for piece in pieces]
    highs = [piece.high for piece in pieces]
    return DoubleDouble(np.concatenate(highs)[:, None], np.concatenate(lows)[:, None])
