"""η²: the share of a number's variance that lies between the levels of a label."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fsel._base.memory import WIDEST_STRIP, chunks
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.deviations import Deviations, Scale, rough_scale, spread
from fsel._measures.measure import Measure, Settings
from fsel._measures.presence import Presence
from fsel._measures.tiles import Tile
from fsel._tables.batch import BatchReader
from fsel._tables.statistics import profile
from fsel._tables.table import Table, add_each

_MOST_TOTALS = 2**21  # levels × numbers that are summed at a time


class Explained(NamedTuple):
    """For each [label, number], on the pair's shared rows."""

    share: Floats  # NaN if the number is constant or has an infinity
    n_levels: Floats
    n_rows: Floats
    effective_rows: Floats  # Kish's (Σw)² / Σw²


def explained_by_levels(table: Table, labels: Ints, numbers: Ints) -> Explained:
    starts = np.cumsum([0, *(len(table.types[label].levels) for label in labels.tolist())])
    strips = chunks(len(numbers), table.per_pass(min(WIDEST_STRIP, _MOST_TOTALS // starts[-1])))
    parts = [_explained(table, labels, starts, numbers[strip]) for strip in strips]
    return Explained(*map(np.hstack, zip(*parts, strict=True)))


@np.errstate(all="ignore")
def _explained(table: Table, labels: Ints, starts: Ints, numbers: Ints) -> Explained:
    """`starts` says where each label's levels start among all."""
    facts = profile(table, numbers)
    of_batch = partial(_totals, labels, starts, numbers, rough_scale(table, numbers))
    # A batch with fewer rows than levels would be outgrown by its totals.
    sums, weights, squares, n_rows, squared_weights = table.sum_batches(
        of_batch, len(labels) + len(numbers), add_each, shortest=starts[-1]
    )

    def by_label(terms: Floats | Mask) -> Floats:
        return np.add.reduceat(np.broadcast_to(terms, sums.shape), starts[:-1], dtype=np.float64)

    weight = by_label(weights)
    centred, is_accurate = spread(by_label(sums), squares, weight)
    between = (
        by_label(np.where(weights > 0, sums * sums / weights, 0)) - by_label(sums) ** 2 / weight
    )
    share = np.where(facts.varies & ~facts.infinite, between / centred, np.nan).clip(0, 1)
    n_rows = np.broadcast_to(n_rows, weight.shape)

    # A number is centred on all of its rows. That may not suit those that it shares with a label.
    ill_conditioned = (
        (~is_accurate | facts.infinite) & facts.varies & (n_rows > 0) & (n_rows < facts.count)
    )
    for row in np.flatnonzero(ill_conditioned.any(axis=1)):
        label, again = labels[[row]], ill_conditioned[row]
        share[row, again] = explained_by_levels(
            table.complete_rows(label), label, numbers[again]
        ).share
    return Explained(share, by_label(weights > 0), n_rows, weight**2 / squared_weights)


@np.errstate(all="ignore")
def _totals(
    labels: Ints, starts: Ints, numbers: Ints, scale: Scale, read: BatchReader
) -> list[Any]:
    """Σwd and Σw as [level, number]; then Σwd², the rows and Σw² as [label, number]."""
    from scipy import sparse

    batch, coded = read(numbers), read(labels)
    deviations, gaps = Deviations(batch, scale), np.isnan(coded.values)
    labelled, terms = Presence(coded, coded.counts(gaps) > 0), deviations.terms
    roots = np.ones(batch.n_rows) if batch.weights is None else np.sqrt(batch.weights)

    # [level, row]: the root of the row's weight, at its level of each label.
    codes, entries = coded.values, roots.repeat(len(labels))
    if len(labelled.incomplete):
        codes, entries = np.fmax(codes, 0), entries * ~gaps.T.reshape(-1)
    levels = (codes.astype(np.int32) + starts[:-1, None].astype(np.int32)).T.reshape(-1)
    stored = entries, levels, np.arange(batch.n_rows + 1, dtype=np.int32) * len(labels)
    members = sparse.csc_array(stored, (starts[-1], batch.n_rows))

    present = ~np.isnan(batch.values) if len(deviations.presence.incomplete) else np.ones((1, 1))
    n_rows = labelled.shared(deviations.presence)
    squared_weights = (
        n_rows if batch.weights is None else labelled.shared(deviations.presence, batch.weights**2)
    )
    squares = labelled.sums(batch, terms, terms).T
    return [members @ terms.T, members @ (present * roots).T, squares, n_rows, squared_weights]


class CorrelationRatio(Measure):
    """η between columns of classes, on a tile's left, and numbers."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.n_columns = table, table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)

    def block(self, tile: Tile) -> Floats:
        found = explained_by_levels(self.table, tile.left, tile.right)
        return np.where(found.n_rows >= self.fewest_rows, np.sqrt(found.share), np.nan)
