"""η²: the share of a number's variance that lies between the levels of a label."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fsel._base.blocks import WIDEST_STRIP, runs
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.sums import Deviations, Scale, centred_scale
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table

_MOST_TOTALS = 2**21  # levels × numbers that are summed at a time


class Explained(NamedTuple):
    """Arrays that broadcast to [label, number], on each pair's shared rows."""

    share: Floats  # NaN if the number is constant or has an infinity
    n_levels: Any
    n_rows: Any
    effective_rows: Any  # Kish's (Σw)² / Σw²


def explained_by_levels(table: Table, labels: Ints, numbers: Ints) -> Explained:
    """The labels must have no gaps, so that each number can be centred once."""
    n_levels = np.array([len(table.types[label].levels) for label in labels.tolist()])
    width = max(1, min(WIDEST_STRIP, _MOST_TOTALS // int(n_levels.sum())))
    strips = runs(len(numbers), len(numbers) if table.is_distant else width)
    parts = [_explained(table, labels, n_levels, numbers[strip]) for strip in strips]
    return Explained(*map(np.hstack, zip(*parts, strict=True)))


@np.errstate(all="ignore")
def _explained(table: Table, labels: Ints, n_levels: Ints, numbers: Ints) -> Explained:
    (scale, facts), starts = centred_scale(table, numbers), np.cumsum([0, *n_levels])
    sums, weights, squares, squared_weights = table.sum_batches(
        partial(_totals_by_level, labels, starts, numbers, scale),
        len(labels) + len(numbers),
        lambda one, other: [a + b for a, b in zip(one, other, strict=True)],
    )

    def by_label(terms: Any) -> Any:
        return np.add.reduceat(np.broadcast_to(terms, sums.shape), starts[:-1], dtype=float)

    weight = by_label(weights)
    offset = by_label(sums) ** 2 / weight
    between = by_label(np.where(weights > 0, sums * sums / weights, 0)) - offset
    share = np.where(facts.varies & ~facts.infinite, between / (squares - offset), np.nan)
    effective_rows = weight**2 / squared_weights
    return Explained(share.clip(0, 1), by_label(weights > 0), facts.count[None], effective_rows)


@np.errstate(all="ignore")
def _totals_by_level(
    labels: Ints, starts: Ints, numbers: Ints, scale: Scale, read: BatchReader
) -> list[Any]:
    from scipy import sparse

    batch = read(numbers)
    deviations, weights = Deviations(batch, scale), batch.weights
    weights = np.ones(batch.n_rows) if weights is None else weights
    levels = np.ascontiguousarray((read(labels).values + starts[:-1, None]).T, np.int32)
    row_starts = np.arange(batch.n_rows + 1, dtype=np.int32) * len(labels)
    roots, shape = np.sqrt(weights), (starts[-1], batch.n_rows)
    members = sparse.csc_array((roots.repeat(len(labels)), levels.reshape(-1), row_starts), shape)

    terms = deviations.terms.whole
    present = ~np.isnan(batch.values) if len(deviations.presence.gappy) else np.ones((1, 1))
    level_weights = members @ (present * roots).T
    squared_weights = (present * weights**2).sum(axis=1)
    return [members @ terms.T, level_weights, batch.sums(terms, terms), squared_weights]


class CorrelationRatio(Measure):
    """η between one column of classes, on a tile's left, and numbers."""

    tie = SAME_SCORE

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.n_columns = table, table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)

    def block(self, tile: Tile) -> Floats:
        if not (labelled := self.table.complete_rows(tile.left)).n_rows:
            return np.full(tile.shape, np.nan)
        found = explained_by_levels(labelled, tile.left, tile.right)
        return np.where(found.n_rows >= self.fewest_rows, np.sqrt(found.share), np.nan)
