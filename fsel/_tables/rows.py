"""Which rows are used, and how much each counts."""

import math

import numpy as np

from fsel._base.messages import RowLossWarning, listing, narrate, warn
from fsel._base.numerics import Floats, Ints, highest_first
from fsel._tables.batch import BatchReader, row_sums
from fsel._tables.columns import Kind, Storage, alphabetical
from fsel._tables.sampling import sample_rows
from fsel._tables.statistics import count_values, profile
from fsel._tables.table import Table


def weighted_rows(table: Table, weights: Table) -> Table:
    """Return `table` with these weights, and without the rows of weight 0.

    `weights` is a table of one column, which is checked here.
    """
    (weights_type,) = weights.types
    if not weights_type.is_numeric:
        raise TypeError(f"`weights` must be numbers; got {weights_type}. Convert them first.")

    summary = profile(weights)
    fault = None
    if summary.count[0] < table.n_rows:
        fault = "some are missing. Drop those rows, or give them the weight 0"
    elif summary.infinite[0]:
        fault = "some are infinite"
    elif weights_type.origin:
        fault = f"they go beyond 2**53, to {weights_type.origin:.3g}. Scale them down"
    elif summary.low[0] < 0:
        fault = f"the lowest is {summary.low[0]:g}"
    elif summary.high[0] == 0:
        fault = "all are zero"
    if fault is not None:
        raise ValueError(f"`weights` must be finite numbers from 0, not all zero; {fault}.")

    weighted = table.weighted_by(weights, float(summary.high[0]))
    if weighted.n_rows == table.n_rows:
        return weighted
    return _without_absent_levels(weighted)


def rows_with_target(table: Table) -> Table:
    """Return the table without the rows that lack the target, if it has one."""
    target = table.target
    if target is None or profile(target).count[0] == target.n_rows:
        return table
    return _without_absent_levels(table.rows_with_target())


def _without_absent_levels(table: Table) -> Table:
    """Retype the nominal columns that have at most two levels in the rows that are left.

    They are then read as they would have been if the other rows had never been there.
    """
    nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
    if not len(nominal):
        return table

    counts = count_values(table, nominal)
    for index in np.flatnonzero(counts.n_values == 2):
        type_ = table.types[nominal[index]]
        codes = [counts.low[index], counts.high[index]]
        if type_.storage is Storage.TEXT:
            codes.sort(key=lambda code: alphabetical(type_.levels[int(code)]))
        # The later of the two levels is read as 1, and the earlier as 0.
        table = table.retyped(nominal[[index]], indicated=codes[1])
    return table.retyped(nominal[~counts.has_more], kind=Kind.ORDERED)


def sampled_rows(table: Table, share: float, seed: int) -> Table:
    """Return a random `share` of the rows: the same ones that R draws with this seed."""
    size = math.ceil(share * table.n_rows)
    narrate(f"Sampling {size:,} of {table.n_rows:,} rows.")
    drawn = sample_rows(table.n_rows, size, seed)
    draw_order = np.argsort(drawn)  # rows are read faster in the table's own order
    return table.take_rows(drawn[draw_order], draw_order)


def complete_rows(table: Table, cure: str) -> Table:
    """Return the rows that have no missing value.

    Raise an error if there are none, and warn if they are fewer than half. `cure` is the sentence
    that ends both messages.
    """
    complete = table.complete_rows(table.columns) if names_with_missing(table) else table
    if not complete.n_rows:
        raise ValueError(
            f"`data` has no complete rows; values are missing in {names_with_missing(table)}. "
            f"{cure}"
        )
    if 2 * complete.n_rows < table.n_rows:
        warn(
            f"Only {complete.n_rows:,} of {table.n_rows:,} rows are complete, and the rest are not "
            f"used; values are missing in {names_with_missing(table)}. {cure}",
            RowLossWarning,
        )
    return complete


def names_with_missing(table: Table) -> str:
    """List the columns with the most missing values, for a message; "" if none is missing."""
    n_present = profile(table).count
    order = np.argsort(n_present, kind="stable")
    incomplete = order[n_present[order] < table.n_rows]
    return listing(table.labels[incomplete])


def refuse_lost_variation(whole: Table, complete: Table, lost: Ints, cure: str) -> None:
    """Refuse the `lost` columns, which vary, but not on the complete rows.

    `employed` is no constant just because `hours` is missing for all who are not employed.
    """
    if not len(lost):
        return
    usual = profile(complete, lost).low[:, None]

    def missing_where_they_vary(read: BatchReader) -> Floats:
        rows = (np.abs(read(lost).values - usual) > 0).any(axis=0)
        is_missing = np.isnan(read(whole.columns).values[:, rows])
        return row_sums(is_missing.astype(np.float64))

    n_missing = whole.sum_batches(missing_where_they_vary, whole.n_columns)
    culprits = highest_first(n_missing)[: np.count_nonzero(n_missing)]
    raise ValueError(
        f"On the {complete.n_rows:,} complete rows, nothing varies in "
        f"{listing(whole.labels[lost])}: the rows with other values lack "
        f"{listing(whole.labels[culprits])}. {cure}"
    )
