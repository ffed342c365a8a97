"""Correlations to the bit, as R's `cor()` has them on x86."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fsel._base.memory import runs
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import blas_threads, on_blas_threads
from fsel._measures.replay.extended import Wide, fl, wide
from fsel._measures.replay.sums import Lanes, accumulate, repays_compiling
from fsel._measures.tiles import distinct_columns
from fsel._tables.batch import BatchReader
from fsel._tables.statistics import profile, safe_exponents
from fsel._tables.table import Table

# From the covariance c and the variances a and b to r. R has three ways, by method and `use=`.
Rounding: TypeAlias = Callable[[Wide, Wide, Wide], Floats]

_MOST_CELLS = 4096  # in a task, whose running sums and factors then stay in a core's cache


def round_variances(c: Wide, a: Wide, b: Wide) -> Floats:
    """For a whole matrix without gaps."""
    return np.asarray(fl(c) / (np.sqrt(fl(a)) * np.sqrt(fl(b))))


def round_deviations(c: Wide, a: Wide, b: Wide) -> Floats:
    """For one pair of vectors at a time."""
    return fl(c) / (fl(np.sqrt(a)) * fl(np.sqrt(b)))


def round_once(c: Wide, a: Wide, b: Wide) -> Floats:
    """For pairwise Pearson, which does not correct or round its means either."""
    return fl(c / (np.sqrt(a) * np.sqrt(b)))


@np.errstate(all="ignore")
def rounded_correlation(rounding: Rounding, c: Wide, a: Wide, b: Wide) -> Floats:
    """NaN where a variance is zero, since the covariance then is too."""
    return np.clip(rounding(c, a, b), -1, 1)


class _Task(NamedTuple):
    """Some cells. A column's lane is shared by all its partners that have no gaps."""

    columns: Ints
    exponents: Ints  # scaling by a power of two changes no rounding, and prevents overflow
    lanes: Lanes  # numbered among `columns`
    pairs: Ints  # [2, product]: the lanes of each cell, and then each lane with itself

    @classmethod
    def of(cls, first: Ints, second: Ints, gappy: Mask, exponents: Ints) -> "_Task":
        columns, places = distinct_columns(first, second)
        own, other = np.concatenate([first, second]), np.concatenate([second, first])
        keys = places[own] * len(columns) + places[np.where(gappy[other], other, own)]
        lane_of, distinct = pd.factorize(keys)
        pairs = np.hstack([lane_of.reshape(2, -1), np.tile(np.arange(len(distinct)), (2, 1))])
        return cls(columns, exponents[columns], Lanes(*np.divmod(distinct, len(columns))), pairs)


class _Running(NamedTuple):
    """A task's sums in one pass over the rows."""

    task: _Task
    centres: Wide
    pairs: Ints | None
    totals: Wide
    counts: Ints  # each lane's rows

    def continued(self, read: BatchReader, compiled: bool) -> "_Running":
        columns, exponents, lanes, _ = self.task
        values = read(columns).values
        values = np.ldexp(values, exponents[:, None]) if exponents.any() else values
        present = ~np.isnan(values)
        counts = values.shape[1]
        if not present.all():
            counts = np.count_nonzero(present[lanes.own] & present[lanes.partners], axis=1)
        totals = accumulate(self.totals, values, lanes, self.centres, self.pairs, compiled)
        return self._replace(totals=totals, counts=self.counts + counts)


def _continued(compiled: bool, sums: list[_Running], read: BatchReader) -> list[_Running]:
    return list(on_blas_threads(partial(_Running.continued, read=read, compiled=compiled), sums))


def replay(table: Table, first: Ints, second: Ints, rounding: Rounding) -> Floats:
    """R's value for each of these defined cells. Neighbours in the list should share columns.

    It takes three passes over the rows, or two for pairwise Pearson.
    """
    columns, places = distinct_columns(first, second)
    facts = profile(table, columns)[places]
    gappy, exponents = facts.count < table.n_rows, safe_exponents(facts.low, facts.high)
    compiled = repays_compiling(table.n_rows * (len(first) + 4 * len(columns)), 3 * table.n_rows)
    longest = min(_MOST_CELLS, -(-len(first) // max(1, blas_threads() * compiled)))
    cells = runs(len(first), longest)

    def of_group(group: slice) -> list[Floats]:
        tasks = [_Task.of(first[run], second[run], gappy, exponents) for run in cells[group]]
        return _replayed_together(table, tasks, rounding, compiled)

    groups = runs(len(cells), table.per_pass(1))
    found = progress(on_blas_threads(of_group, groups), "Replaying R's sums", len(groups))
    return np.concatenate([values for group in found for values in group])


@np.errstate(all="ignore")
def _replayed_together(
    table: Table, tasks: list[_Task], rounding: Rounding, compiled: bool
) -> list[Floats]:
    def summed(centres: list[Wide], of_products: bool = False) -> list[_Running]:
        start = []
        for task, centre in zip(tasks, centres, strict=True):
            pairs, counts = task.pairs if of_products else None, np.zeros_like(task.lanes.own)
            totals = wide(np.zeros(len(counts) if pairs is None else pairs.shape[1]))
            start.append(_Running(task, centre, pairs, totals, counts))
        width = max(len(task.columns) for task in tasks)
        return table.fold_batches(partial(_continued, compiled), start, width)

    zeros = [wide(np.zeros(len(task.lanes.own))) for task in tasks]
    means = [sums.totals / wide(sums.counts) for sums in summed(zeros)]
    if rounding is not round_once:
        means = [wide(fl(sums.centres + sums.totals / wide(sums.counts))) for sums in summed(means)]
    values = []
    for task, _, _, totals, counts in summed(means, of_products=True):
        moments, n_cells = (
            totals / wide(counts[task.pairs[0]] - 1),
            task.pairs.shape[1] - len(counts),
        )
        a, b = (moments[n_cells + lanes] for lanes in task.pairs[:, :n_cells])
        values.append(rounded_correlation(rounding, moments[:n_cells], a, b))
    return values
