"""Correlations to the bit, as R's `cor()` has them on x86."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fsel._base.memory import chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import blas_threads, on_blas_threads
from fsel._measures.presence import shared_rows
from fsel._measures.replay.extended import Wide, fl, wide
from fsel._measures.replay.sums import accumulate, repays_compiling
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


class _Task:
    """Some cells. A column's lane is shared by all its partners that have no gaps."""

    def __init__(self, cells: Ints, gappy: Mask, exponents: Ints, compiled: bool) -> None:
        first, second, n_shared = cells
        self.columns, places = distinct_columns(first, second)
        own, other = np.concatenate([first, second]), np.concatenate([second, first])
        keys = places[own] * len(self.columns) + places[np.where(gappy[other], other, own)]
        lane_of, distinct = pd.factorize(keys)
        self.lanes = np.array(np.divmod(distinct, len(self.columns)))
        # The lanes of each cell, and then each lane with itself.
        self.pairs = np.hstack([lane_of.reshape(2, -1), np.tile(np.arange(len(distinct)), (2, 1))])
        self.counts = np.empty(len(distinct))  # each lane's rows
        self.counts[lane_of.reshape(2, -1)] = n_shared
        # Scaling by a power of two changes no rounding, and prevents overflow.
        self.exponents, self.compiled = exponents[self.columns, None], compiled

    def correlations(self, sums: "_Sums", rounding: Rounding) -> Floats:
        moments = sums.totals / wide(self.counts[self.pairs[0]] - 1)
        n_cells = self.pairs.shape[1] - len(self.counts)
        a, b = (moments[n_cells + lanes] for lanes in self.pairs[:, :n_cells])
        return rounded_correlation(rounding, moments[:n_cells], a, b)


class _Sums(NamedTuple):
    """A task's running sums in one pass over the rows: of `pairs` of lanes, or of the lanes."""

    task: _Task
    centres: Wide
    pairs: Ints | None = None
    totals: Wide = None

    def continued(self, read: BatchReader) -> "_Sums":
        task, values = self.task, read(self.task.columns).values
        values = np.ldexp(values, task.exponents) if task.exponents.any() else values
        totals = accumulate(
            values, task.lanes, self.centres, self.pairs, self.totals, task.compiled
        )
        return self._replace(totals=totals)

    @property
    def means(self) -> Wide:
        return self.centres + self.totals / wide(self.task.counts)


def _continued(sums: list[_Sums], read: BatchReader) -> list[_Sums]:
    return list(on_blas_threads(partial(_Sums.continued, read=read), sums))


def replay(table: Table, first: Ints, second: Ints, rounding: Rounding) -> Floats:
    """R's value for each of these defined cells. Neighbours in the list should share columns.

    It takes three passes over the rows, or two for pairwise Pearson.
    """
    facts, cells = profile(table), np.array([first, second, shared_rows(table, first, second)])
    gappy, exponents = facts.count < table.n_rows, safe_exponents(facts.low, facts.high)
    n_sums = len(first) + 4 * len(distinct_columns(first, second)[0])
    compiled = repays_compiling(table.n_rows * n_sums, 3 * table.n_rows)
    longest = min(_MOST_CELLS, -(-len(first) // max(1, blas_threads() * compiled)))
    parts = chunks(len(first), longest)

    @np.errstate(all="ignore")
    def of_group(group: slice) -> list[Floats]:
        tasks = [_Task(cells[:, part], gappy, exponents, compiled) for part in parts[group]]
        fold = partial(table.fold_batches, _continued, width=max(len(t.columns) for t in tasks))
        sums = fold([_Sums(task, wide(np.zeros(task.lanes.shape[1]))) for task in tasks])
        means = [found.means for found in sums]
        if rounding is not round_once:
            means = [wide(fl(found.means)) for found in fold(list(map(_Sums, tasks, means)))]
        sums = fold(list(map(_Sums, tasks, means, [task.pairs for task in tasks])))
        return [found.task.correlations(found, rounding) for found in sums]

    groups = chunks(len(parts), table.per_pass(1))
    found = progress(on_blas_threads(of_group, groups), "Replaying R's sums", len(groups))
    return np.concatenate([values for group in found for values in group])
