"""Which rows are used, and how much each counts."""

import math

import numpy as np
import pandas as pd

from fsel._base.messages import RowLossWarning, listing, narrate, warn
from fsel._base.numerics import Ints
from fsel._tables.columns import Kind, Storage, alphabetical
from fsel._tables.statistics import count_values, profile
from fsel._tables.table import Table

_LARGEST_LISTED = 10**7  # above this, R keeps no list of the remaining rows for a small sample
_BATCH = 2**15  # draws; longer batches take more rounds to settle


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
    draw_order = np.argsort(drawn)  # rows are read faster in their own order
    return table.take_rows(drawn[draw_order], draw_order)


def complete_rows(table: Table, cure: str) -> Table:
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
    """The names of those with the most gaps; empty if there are none."""
    counts = profile(table).count
    order = np.argsort(counts, kind="stable")
    return listing(table.labels[order[counts[order] < table.n_rows]])


def sample_rows(n_rows: int, size: int, seed: int) -> Ints:
    """The rows that R picks for `set.seed(seed); sample.int(n, size)`, counted from 0."""
    generator = _seeded_as_in_r(seed)
    if n_rows > _LARGEST_LISTED and size <= n_rows / 2:
        return _skipping_repeats(generator, n_rows, size)
    return _from_shrinking_list(_shrinking_indices(generator, n_rows, size), n_rows)


def _seeded_as_in_r(seed: int) -> np.random.MT19937:
    """R fills the generator's key from a congruential one, after discarding 51 values."""
    scrambled = []
    for _ in range(51 + 624):
        seed = (69069 * seed + 1) % 2**32
        scrambled.append(seed)
    generator = np.random.MT19937(0)
    key = np.array(scrambled[51:], np.uint32)
    generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    return generator


def _candidates(generator: np.random.MT19937, limit: int, count: int) -> Ints:
    """Random numbers with just enough bits for an index below the limit."""
    bits = (limit - 1).bit_length()
    joined = np.zeros(count, np.int64)
    for output in generator.random_raw((count, bits // 16 + 1)).T:
        joined = joined << 16 | (output >> 16).astype(np.int64)
    joined &= 2**bits - 1
    return joined


def _skipping_repeats(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    seen = np.zeros(n_rows, bool)
    batches, missing = [], size
    while missing:
        drawn = _candidates(generator, n_rows, missing)
        drawn = drawn[drawn < n_rows]
        batches.append(pd.unique(drawn[~seen[drawn]]))
        seen[drawn] = True
        missing -= len(batches[-1])
    return np.concatenate(batches)


def _shrinking_indices(generator: np.random.MT19937, n_rows: int, size: int) -> Ints:
    """An index below n_rows, then one below n_rows - 1, and so on."""
    batches, limit = [], n_rows
    while missing := size - (n_rows - limit):
        # A batch stops short of any draw that R would make with fewer bits, or not at all.
        same_bits = limit - 2 ** (limit - 1).bit_length() // 2
        drawn = _candidates(generator, limit, min(missing, same_bits, _BATCH))
        # Each accepted draw lowers the limit for the later ones; repeat until that settles.
        accepted, before = drawn < limit, None
        while not np.array_equal(accepted, before):  # type: ignore[arg-type]
            before, accepted = accepted, drawn < limit - (np.cumsum(accepted) - accepted)
        batches.append(drawn[accepted])
        limit -= len(batches[-1])
    return np.concatenate(batches)


def _from_shrinking_list(indices: Ints, n_rows: int) -> Ints:
    """The rows drawn when each draw takes an entry and the last entry moves into its place."""
    left, rows = np.arange(n_rows).data, []  # a memoryview indexes faster than an array
    for last, index in zip(range(n_rows - 1, -1, -1), indices.tolist(), strict=False):
        rows.append(left[index])
        left[index] = left[last]
    return np.array(rows)
