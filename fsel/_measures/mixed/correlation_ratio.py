"""η²: the share of a number's variance that lies between the levels of a label."""

from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fsel._base.memory import MOST_BATCH_ROWS, WIDEST_STRIP, runs
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.deviations import Deviations, Presence, Scale, centred_scale
from fsel._measures.pearson.sums import WORST_CANCELLATION
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.table import Table

_MOST_TOTALS = 2**21  # levels × numbers that are summed at a time


class Explained(NamedTuple):
    """For each [label, number], on the pair's shared rows."""

    share: Floats  # NaN if the number is constant or has an infinity
    n_levels: Floats
    n_rows: Floats
    effective_rows: Floats  # Kish's (Σw)² / Σw²


class _Totals(NamedTuple):
    level_sums: Any  # [level, number]
    level_weights: Any
    squares: Any  # [label, number]
    n_rows: Any
    squared_weights: Any

    def joined(self, later: "_Totals") -> "_Totals":
        return _Totals(*map(add, self, later))


def explained_by_levels(table: Table, labels: Ints, numbers: Ints) -> Explained:
    n_levels = np.array([len(table.types[label].levels) for label in labels.tolist()])
    # With very many levels, a batch's totals would outgrow it, so all rows are taken at once.
    at_once = n_levels.sum() > MOST_BATCH_ROWS and not table.is_distant
    width = min(WIDEST_STRIP, _MOST_TOTALS // max(int(n_levels.sum()), at_once * table.n_rows))
    strips = runs(len(numbers), len(numbers) if table.is_distant else width)
    parts = [_explained(table, labels, n_levels, numbers[strip], at_once) for strip in strips]
    return Explained(*map(np.hstack, zip(*parts, strict=True)))


@np.errstate(all="ignore")
def _explained(
    table: Table, labels: Ints, n_levels: Ints, numbers: Ints, at_once: bool
) -> Explained:
    (scale, facts), starts = centred_scale(table, numbers), np.cumsum([0, *n_levels])
    of_batch = partial(_totals, labels, starts, numbers, scale)
    if at_once:
        whole = table.in_memory()
        totals = of_batch(lambda columns: Batch(whole.read(columns), whole.weights))
    else:
        totals = table.sum_batches(of_batch, len(labels) + len(numbers), _Totals.joined)
    sums, weights = totals.level_sums, totals.level_weights

    def by_label(terms: Any) -> Any:
        return np.add.reduceat(np.broadcast_to(terms, sums.shape), starts[:-1], dtype=float)

    weight = by_label(weights)
    offset = by_label(sums) ** 2 / weight
    between = by_label(np.where(weights > 0, sums * sums / weights, 0)) - offset
    spread, n_rows = totals.squares - offset, np.broadcast_to(totals.n_rows, weight.shape).copy()
    share = np.where(facts.varies & ~facts.infinite, between / spread, np.nan).clip(0, 1)
    found = Explained(share, by_label(weights > 0), n_rows, weight**2 / totals.squared_weights)

    # A number is centred on all of its rows. That may not suit those that it shares with a label.
    is_sound = (spread * WORST_CANCELLATION > totals.squares) & (spread > 1e-200) & ~facts.infinite
    doubtful = ~is_sound & facts.varies & (n_rows > 0) & (n_rows < facts.count)
    for row in np.flatnonzero(doubtful.any(axis=1)):
        label, again = labels[[row]], doubtful[row]
        share[row, again] = explained_by_levels(
            table.complete_rows(label), label, numbers[again]
        ).share
    return found


@np.errstate(all="ignore")
def _totals(labels: Ints, starts: Ints, numbers: Ints, scale: Scale, read: BatchReader) -> _Totals:
    from scipy import sparse

    batch, coded = read(numbers), read(labels)
    deviations, gaps = Deviations(batch, scale), np.isnan(coded.values)
    labelled, terms = Presence(coded, coded.counts(gaps) > 0), deviations.terms
    roots = np.ones(batch.n_rows) if batch.weights is None else np.sqrt(batch.weights)

    # [level, row]: the root of the row's weight, at its level of each label.
    codes, entries = coded.values, roots.repeat(len(labels))
    if len(labelled.gappy):
        codes, entries = np.fmax(codes, 0), entries * ~gaps.T.reshape(-1)
    levels = (codes.astype(np.int32) + starts[:-1, None].astype(np.int32)).T.reshape(-1)
    stored = entries, levels, np.arange(batch.n_rows + 1, dtype=np.int32) * len(labels)
    members = sparse.csc_array(stored, (starts[-1], batch.n_rows))

    present = ~np.isnan(batch.values) if len(deviations.presence.gappy) else np.ones((1, 1))
    n_rows = labelled.shared(deviations.presence)
    return _Totals(
        level_sums=members @ terms.T,
        level_weights=members @ (present * roots).T,
        squares=labelled.sums(batch, terms, terms).T,
        n_rows=n_rows,
        squared_weights=n_rows
        if batch.weights is None
        else labelled.shared(deviations.presence, batch.weights**2),
    )


class CorrelationRatio(Measure):
    """η between columns of classes, on a tile's left, and numbers."""

    tolerance = SAME_SCORE

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.n_columns = table, table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)

    def block(self, tile: Tile) -> Floats:
        found = explained_by_levels(self.table, tile.left, tile.right)
        return np.where(found.n_rows >= self.fewest_rows, np.sqrt(found.share), np.nan)
