"""Pearson correlations from sums that are exact, or as good as exact.

Each column is split into a short whole-number part and a remainder (Ozaki et al. 2012). Products of
the whole parts are exact in any BLAS and any order, and rounding touches only the remainders, some
twenty bits below the last place of the result. So the outcome is the same on every machine.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import Wide
from fsel._measures.exact.rounding import Rounding, as_in_r
from fsel._measures.measure import Gaps
from fsel._measures.pearson.presence import Presence
from fsel._tables.profile import Profile, profile, row_sums, safe_exponents, zero_gaps
from fsel._tables.table import MOST_BLOCK_ROWS, Reader, over_row_blocks, runs

_NOISE = 2.0**-66  # a smaller correlation is what the remainders' rounding leaves of a zero
_CACHED_CELLS = 2**15


class _Sums(NamedTuple):
    n: Wide
    x: Wide
    y: Wide
    xx: Wide
    yy: Wide
    xy: Wide


class _Split(NamedTuple):
    whole: Floats
    rest: Floats

    def moments(self, summed: Callable[..., Floats]) -> tuple[Wide, Wide]:
        """The sums of the values and of their squares, given a way to sum terms or products."""
        whole, rest = self
        small = summed(rest, 2 * whole + rest)
        return Wide.sum_of(summed(whole), summed(rest)), Wide.sum_of(summed(whole, whole), small)


def _bits(n_rows: int) -> int:
    """The length of a whole part such that the products of a block of rows add up exactly."""
    return (52 - (min(n_rows, MOST_BLOCK_ROWS) - 1).bit_length()) // 2


@np.errstate(all="ignore")
def _split(values: Floats, columns: Profile, n_rows: int) -> _Split:
    safe = safe_exponents(columns.low, columns.high)
    spread = np.ldexp(columns.high, safe) - np.ldexp(columns.low, safe)
    exponents = safe + _bits(n_rows) - np.frexp(spread)[1]
    rest = np.ldexp(values, exponents[:, None])
    whole = np.rint(rest)
    rest -= whole
    whole -= np.rint(np.ldexp(columns.middle, exponents))[:, None]
    if columns.infinite.any():
        whole[np.isinf(whole)] = 0
    if (columns.count < n_rows).any() or columns.infinite.any():
        return _Split(zero_gaps(whole), zero_gaps(rest))
    return _Split(whole, rest)


def _total(block_sums: Callable[[slice], _Sums], n_rows: int, n_columns: int) -> _Sums:
    def joined(one: _Sums, other: _Sums) -> _Sums:
        return _Sums(*map(add, one, other))

    return reduce(joined, over_row_blocks(block_sums, n_rows, n_columns))


def _correlations(sums: _Sums, rounding: Rounding, whole_columns: bool) -> tuple[Floats, Any, Any]:
    """The correlations, and the variances on either side."""
    count, x, y, xx, yy, xy = sums
    divisor = Wide(count.high - 1)

    def covariance(products: Wide, first: Wide, second: Wide) -> Wide:
        if whole_columns:
            # These were centred on their own means, so the correction is tiny and needs no care.
            correction = first.high * (second.high / count.high)
            return Wide.sum_of(products.high, products.low - correction) / divisor
        return (products - first * (second / count)) / divisor

    c, a, b = covariance(xy, x, y), covariance(xx, x, x), covariance(yy, y, y)
    values = as_in_r(rounding, c, a, b)
    values[np.abs(values) < _NOISE] = 0
    return values, a.high, b.high


@np.errstate(all="ignore")
def exact_block(
    read: Reader, n_rows: int, gaps: Gaps, left: Ints, right: Ints, rounding: Rounding
) -> Floats:
    """Each left column against each right one, on their shared rows."""
    sides = [(columns, profile(read, columns, n_rows)) for columns in (left, right)]

    def block_sums(rows: slice) -> _Sums:
        splits, presences = [], []
        for columns, facts in sides:
            values = read(columns, rows)
            splits.append(_split(values, facts, n_rows))
            presences.append(Presence(values, facts.count < n_rows))
        (x, y), (in_x, in_y) = splits, presences
        x1, x2 = x.moments(in_y.sums)
        y1, y2 = y.moments(lambda *terms: in_x.sums(*terms).T)
        xy = Wide(x.whole @ y.whole.T, x.rest @ y.whole.T + (x.whole + x.rest) @ y.rest.T)
        return _Sums(Wide(in_x.count_shared(in_y)), x1, y1, x2, y2, xy)

    sums = _total(block_sums, n_rows, max(len(left), len(right)))
    values = np.empty((len(left), len(right)))
    doubtful = np.zeros(values.shape, bool)
    complete = all((facts.count == n_rows).all() for _, facts in sides)
    for strip in runs(len(left), _CACHED_CELLS // len(right)):
        part = _Sums(*(_rows_of(total, strip) for total in sums))
        values[strip], a, b = _correlations(part, rounding, complete)
        # The split suits a whole column. Shared rows that vary far less need one of their own.
        doubtful[strip] = np.minimum(a, b) < 4.0 ** _bits(n_rows) / (64 * n_rows)
    (_, x_facts), (_, y_facts) = sides
    doubtful |= np.logical_or.outer(x_facts.infinite, y_facts.infinite)
    defined = np.logical_and.outer(x_facts.varies, y_facts.varies)
    defined &= sums.n.high >= gaps.fewest_rows(n_rows)
    values[~defined] = np.nan
    rows, columns = np.nonzero(doubtful & defined)
    values[rows, columns] = exact_pairs(read, n_rows, left[rows], right[columns], rounding)
    return values


def _rows_of(sums: Wide, strip: slice) -> Wide:
    return Wide(*(p[strip] if np.ndim(p) and len(p) > 1 else p for p in (sums.high, sums.low)))


@np.errstate(all="ignore")
def exact_pairs(read: Reader, n_rows: int, first: Ints, second: Ints, rounding: Rounding) -> Floats:
    """A list of pairs, each centred and scaled on its own shared rows. Slow, and never misled."""
    values = np.empty(len(first))
    for pairs in runs(len(first), max(16, 2**15 // n_rows)):
        values[pairs] = _few_pairs(read, n_rows, first[pairs], second[pairs], rounding)
    return values


def _few_pairs(read: Reader, n_rows: int, first: Ints, second: Ints, rounding: Rounding) -> Floats:
    both = np.concatenate([first, second])
    x, y = slice(len(first)), slice(len(first), None)

    def read_shared(columns: Ints, rows: slice) -> Floats:
        values = read(columns, rows)
        gaps = np.isnan(values[x]) | np.isnan(values[y])
        return np.where(np.concatenate([gaps, gaps]), np.nan, values)

    facts = profile(read_shared, both, n_rows)

    def block_sums(rows: slice) -> _Sums:
        values = read_shared(both, rows)
        whole, rest = _split(values, facts, n_rows)
        x1, x2 = _Split(whole[x], rest[x]).moments(row_sums)
        y1, y2 = _Split(whole[y], rest[y]).moments(row_sums)
        small = row_sums(rest[x], whole[y]) + row_sums(whole[x] + rest[x], rest[y])
        xy = Wide.sum_of(row_sums(whole[x], whole[y]), small)
        return _Sums(Wide((values[x] == values[x]).sum(axis=1, dtype=float)), x1, y1, x2, y2, xy)

    values = _correlations(_total(block_sums, n_rows, len(both)), rounding, whole_columns=True)[0]
    usable = facts.varies & ~facts.infinite
    return np.where(usable[x] & usable[y], values, np.nan)
