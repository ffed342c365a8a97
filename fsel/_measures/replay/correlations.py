"""Correlations to the last bit, as R's `cor()` has them on x86."""

from collections.abc import Callable
from functools import partial
from math import ceil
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

# A way from a covariance and two variances to r. R has three, chosen by the method and by `use=`.
# They differ in where they round to doubles.
Rounding: TypeAlias = Callable[[Wide, Wide, Wide], Floats]

_MOST_CELLS = 4096  # in a task, whose running sums and factors then fit in a core's cache


def round_variances(covariance: Wide, x_variance: Wide, y_variance: Wide) -> Floats:
    """Return r as R does for a whole matrix with no missing values: rounding before the roots."""
    return np.asarray(fl(covariance) / (np.sqrt(fl(x_variance)) * np.sqrt(fl(y_variance))))


def round_deviations(covariance: Wide, x_variance: Wide, y_variance: Wide) -> Floats:
    """Return r as R does for one pair of vectors: rounding the standard deviations."""
    return fl(covariance) / (fl(np.sqrt(x_variance)) * fl(np.sqrt(y_variance)))


def round_once(covariance: Wide, x_variance: Wide, y_variance: Wide) -> Floats:
    """Return r as R does for pairwise Pearson: rounding only the result.

    In this case R neither corrects nor rounds the means.
    """
    return fl(covariance / (np.sqrt(x_variance) * np.sqrt(y_variance)))


@np.errstate(all="ignore")
def rounded_correlation(
    rounding: Rounding, covariance: Wide, x_variance: Wide, y_variance: Wide
) -> Floats:
    """Return r, clamped to ±1. Where a variance is zero so is the covariance, and r is NaN."""
    return np.clip(rounding(covariance, x_variance, y_variance), -1, 1)


class _Task:
    """Some cells to replay together, with the lanes (see `sums.py`) that they need.

    Each side of a cell is a lane. A partner with no missing values takes no rows away, so a column
    has a single lane, with one mean and one variance, for all such partners.

    Attributes
    ----------
    columns
        The columns to read.
    lanes
        [2, lane]: each lane's column and partner, as positions in `columns`.
    counts
        [lane]: the number of rows in each lane.
    pairs
        [2, product]: the two lanes of each cell, for its covariance; and then each lane with
        itself, for its variance.
    """

    def __init__(
        self,
        first: Ints,
        second: Ints,
        n_shared: Ints,
        has_missing: Mask,
        exponents: Ints,
        compiled: bool,
    ) -> None:
        self.n_cells = len(first)
        self.columns, positions = distinct_columns(first, second)
        # Scaling by a power of two changes no rounding, and prevents overflow.
        self.exponents = exponents[self.columns, None]
        self.compiled = compiled

        # List both sides of every cell, and number the distinct (column, partner) among them.
        own = np.concatenate([first, second])
        other = np.concatenate([second, first])
        partner = np.where(has_missing[other], other, own)
        keys = positions[own] * len(self.columns) + positions[partner]
        lane_of_side, distinct_keys = pd.factorize(keys)
        self.lanes = np.array(np.divmod(distinct_keys, len(self.columns)))
        self.n_lanes = len(distinct_keys)

        cell_lanes = lane_of_side.reshape(2, self.n_cells)
        self.counts = np.empty(self.n_lanes)
        self.counts[cell_lanes] = n_shared

        each_with_itself = np.tile(np.arange(self.n_lanes), (2, 1))
        self.pairs = np.hstack([cell_lanes, each_with_itself])

    def correlations(self, products: Wide, rounding: Rounding) -> Floats:
        """Return each cell's r, given the sums of products of deviations for `pairs`."""
        moments = products / wide(self.counts[self.pairs[0]] - 1)
        covariances = moments[: self.n_cells]
        variances = moments[self.n_cells :]
        x_lanes, y_lanes = self.pairs[:, : self.n_cells]
        return rounded_correlation(rounding, covariances, variances[x_lanes], variances[y_lanes])


class _Sums(NamedTuple):
    """A task's running sums in one pass over the rows. The fields are as for `accumulate`."""

    task: _Task
    centres: Wide
    pairs: Ints | None = None
    totals: Wide | None = None

    def continued(self, read: BatchReader) -> "_Sums":
        """Return these sums with the next batch of rows added."""
        task = self.task
        values = read(task.columns).values
        if task.exponents.any():
            values = np.ldexp(values, task.exponents)
        totals = accumulate(
            values, task.lanes, self.centres, self.pairs, self.totals, task.compiled
        )
        return self._replace(totals=totals)

    def means(self) -> Wide:
        """Return each lane's centre + Σ(x − centre) / n, after a pass without `pairs`."""
        return self.centres + self.totals / wide(self.task.counts)


def _all_continued(running: list[_Sums], read: BatchReader) -> list[_Sums]:
    """Return every task's sums with the next batch of rows added."""
    return list(on_blas_threads(partial(_Sums.continued, read=read), running))


@np.errstate(all="ignore")
def _replay_tasks(table: Table, tasks: list[_Task], rounding: Rounding) -> list[Floats]:
    """Return each task's correlations. The tasks share their passes over the rows."""
    width = max(len(task.columns) for task in tasks)

    def one_pass(start: list[_Sums]) -> list[_Sums]:
        return table.fold_batches(_all_continued, start, width)

    # The rough means, t = Σx / n.
    passed = one_pass([_Sums(task, wide(np.zeros(task.n_lanes))) for task in tasks])
    centred = [_Sums(sums.task, sums.means()) for sums in passed]

    if rounding is not round_once:
        # R corrects them in a second pass, and stores them as doubles: fl(t + Σ(x − t) / n).
        centred = [_Sums(sums.task, wide(fl(sums.means()))) for sums in one_pass(centred)]

    # The sums of products of deviations from the means.
    passed = one_pass([_Sums(sums.task, sums.centres, sums.task.pairs) for sums in centred])
    return [sums.task.correlations(sums.totals, rounding) for sums in passed]


def replay(table: Table, first: Ints, second: Ints, rounding: Rounding) -> Floats:
    """Return R's value for each pair `(first[k], second[k])`. All must be defined.

    It takes three passes over the rows, or two for pairwise Pearson. It is fastest if neighbours in
    the list share columns.
    """
    summary = profile(table)
    has_missing = summary.count < table.n_rows
    exponents = safe_exponents(summary.low, summary.high)
    n_shared = shared_rows(table, first, second)

    columns, _ = distinct_columns(first, second)
    n_sums = len(first) + 4 * len(columns)
    compiled = repays_compiling(table.n_rows * n_sums, 3 * table.n_rows)

    # Only the compiled kernel gains from threads.
    n_threads = max(1, blas_threads()) if compiled else 1
    cells_per_task = min(_MOST_CELLS, ceil(len(first) / n_threads))
    parts = chunks(len(first), cells_per_task)

    def replay_group(group: slice) -> list[Floats]:
        tasks = [
            _Task(first[part], second[part], n_shared[part], has_missing, exponents, compiled)
            for part in parts[group]
        ]
        return _replay_tasks(table, tasks, rounding)

    # Each task makes its own passes, unless passes are expensive: then all tasks share them.
    groups = chunks(len(parts), table.per_pass(1))
    outcomes = on_blas_threads(replay_group, groups)
    values = []
    for outcome in progress(outcomes, "Replaying R's sums", len(groups)):
        values.extend(outcome)
    return np.concatenate(values)
