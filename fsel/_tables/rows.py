"""Which rows are used, and how much each counts."""

import math

import numpy as np

from fsel._base.messages import RowLossWarning, listing, narrate, warn
from fsel._tables.columns import Kind, Storage, alphabetical
from fsel._tables.sampling import sample_rows
from fsel._tables.statistics import count_values, profile
from fsel._tables.table import Table


def weighted_rows(table: Table, weights: Table) -> Table:
    """The table with these weights. A row of weight 0 is absent."""
    (type_,) = weights.types
    if not type_.is_numeric:
        raise TypeError(f"`weights` must be numbers; got {type_}. Convert them first.")
    facts = profile(weights)
    faults = {
        "some are missing. Drop those rows, or give them the weight 0": facts.count < table.n_rows,
        "some are infinite": facts.infinite,
        f"they go beyond 2**53, to {type_.origin:.3g}. Scale them down": type_.origin,
        f"the lowest is {facts.low[0]:g}": facts.low < 0,
        "all are zero": facts.high == 0,
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise ValueError(f"`weights` must be finite numbers from 0, not all zero; {fault}.")
    weighted = table.weighted_by(weights, float(facts.high[0]))
    return weighted if weighted.n_rows == table.n_rows else _without_absent_levels(weighted)


def _without_absent_levels(table: Table) -> Table:
    """Labels of which only two values are left are read as any two-valued column is."""
    if not len(nominal := np.flatnonzero(table.of_kind(Kind.NOMINAL))):
        return table
    counts = count_values(table, nominal)
    for place in np.flatnonzero(counts.n_values == 2):
        type_, codes = table.types[nominal[place]], [counts.low[place], counts.high[place]]
        if type_.storage is Storage.TEXT:
            codes.sort(key=lambda code: alphabetical(type_.levels[int(code)]))
        table = table.retyped(nominal[[place]], indicated=codes[1])
    return table.retyped(nominal[~counts.has_more], kind=Kind.ORDERED)


def sampled_rows(table: Table, share: float, seed: int) -> Table:
    size = math.ceil(share * table.n_rows)
    narrate(f"Sampling {size:,} of {table.n_rows:,} rows.")
    drawn = sample_rows(table.n_rows, size, seed)
    turns = np.argsort(
        drawn
    )  # only the replay needs R's order, and in their own they are read faster
    return table.take_rows(drawn[turns], turns)


def complete_rows(table: Table, cure: str) -> Table:
    complete = table.complete_rows(table.columns)
    if not complete.n_rows:
        raise ValueError(
            f"`data` has no complete rows; values are missing in {gappy_columns(table)}. {cure}"
        )
    if 2 * complete.n_rows < table.n_rows:
        warn(
            f"Only {complete.n_rows:,} of {table.n_rows:,} rows are complete, and the rest are not "
            f"used; values are missing in {gappy_columns(table)}. {cure}",
            RowLossWarning,
        )
    return complete


def gappy_columns(table: Table) -> str:
    """The names of those with the most gaps; empty if there are none."""
    counts = profile(table).count
    order = np.argsort(counts, kind="stable")
    return listing(table.labels[order[counts[order] < table.n_rows]])
