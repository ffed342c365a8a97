"""A batch of rows made ready for summing: with gaps, with weights, fast or exact.

For exact sums, each value is split into a short whole number and a remainder (Ozaki et al. 2012).
Products of the whole parts are exact in any BLAS and any order, and rounding touches only the
remainders, some twenty bits below the last place of the result. So the outcome is the same on every
machine. The fast sums are the same sums with no split.

Weights enter as their roots, once with either factor of each product.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fsel._base.blocks import runs
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.pearson.presence import Presence
from fsel._tables.batch import Batch
from fsel._tables.profile import Profile, profile, safe_exponents
from fsel._tables.table import Table


@dataclass(frozen=True)
class Scale:
    """Each column is multiplied by a power of two, and then its centre is subtracted."""

    exponents: Ints
    centres: Floats
    varies: Mask
    bits: int = 0  # the length of the whole parts; 0 for no split
    looks_whole: bool = False  # so it is worth checking whether the fast sums are exact

    @classmethod
    def of_whole_numbers(cls, n_columns: int) -> "Scale":
        exponents, varies = np.zeros(n_columns, np.int32), np.ones(n_columns, bool)
        return cls(exponents, np.zeros(n_columns), varies, looks_whole=True)

    def __getitem__(self, columns: Ints | slice) -> "Scale":
        exponents, centres = self.exponents[columns], self.centres[columns]
        return replace(self, exponents=exponents, centres=centres, varies=self.varies[columns])


def centred_scale(table: Table, columns: Ints) -> tuple[Scale, Profile]:
    """Near each column's mean, so that sums over all of its rows do not cancel."""
    facts = profile(table, columns)
    exponents = safe_exponents(facts.low, facts.high)
    middles = facts.middle
    if table.is_weighted:  # the light rows may lie anywhere, so take the weighted median
        glanced = np.sort(table.glance(columns))
        middles = glanced[np.arange(len(columns)), np.count_nonzero(glanced == glanced, 1) // 2]
        middles = np.where(np.isfinite(middles), middles, facts.middle)
    centres = np.nan_to_num(np.ldexp(middles, exponents)) * table.may_be_shifted(columns)
    return Scale(exponents, centres, facts.varies), facts


class Split(NamedTuple):
    whole: Floats
    rest: Floats | None = None  # None if it is all zero


class Deviations:
    """A batch, scaled, centred and weighted, with 0 in place of gaps and infinities."""

    def __init__(self, batch: Batch, scale: Scale) -> None:
        self.batch, self.is_split, raw = batch, bool(scale.bits), batch.values
        scaled = np.ldexp(raw, batch.by_column(scale.exponents)) if scale.exponents.any() else raw
        whole, rest = self._centred(scaled, scale)
        roots = None if self.roots is None else self._per_value(self.roots.whole, whole)
        self.totals = batch.sums(whole, roots)
        suspects = ~np.isfinite(self.totals)
        self.presence, self.infinite = Presence(batch, suspects), None
        if suspects.any():
            finite = np.isfinite(raw)
            whole, rest = (
                np.where(finite, whole, 0),
                rest if rest is None else np.where(finite, rest, 0),
            )
            self.totals = batch.sums(whole, roots)
            if (infinite := np.isinf(raw)).any():
                self.infinite = infinite.astype(np.float64)
        # The start usually tells, which spares a pass.
        has_rest = rest is not None and (rest[:4].any() or rest.any())
        self.terms = Split(whole, rest if has_rest else None)
        self.are_whole = scale.looks_whole and all_whole(raw)

    def _centred(self, scaled: Floats, scale: Scale) -> Split:
        batch, self.roots = self.batch, None
        centres = batch.by_column(scale.centres) if scale.centres.any() else None
        if batch.weights is None:
            if not self.is_split:
                return Split(scaled if centres is None else scaled - centres)
            whole = np.rint(scaled)
            rest = np.subtract(scaled, whole, out=None if scaled is batch.values else scaled)
            return Split(whole if centres is None else np.subtract(whole, centres, out=whole), rest)
        roots = np.sqrt(batch.weights)
        if not self.is_split:
            self.roots = Split(roots)
            return Split((scaled if centres is None else scaled - centres) * batch.by_row(roots))
        short_roots = np.ldexp(np.rint(np.ldexp(roots, scale.bits)), -scale.bits)
        self.roots = Split(short_roots, roots - short_roots)
        deviations = DoubleDouble.sum_of(scaled, 0.0 if centres is None else -centres)
        weighted = deviations * DoubleDouble(batch.by_row(roots))
        whole = np.rint(weighted.high)
        return Split(whole, (weighted.high - whole) + weighted.low)

    def _per_value(self, per_row: Any, like: Floats) -> Any:
        return None if per_row is None else np.broadcast_to(self.batch.by_row(per_row), like.shape)

    # `add_up` takes one or two arrays of terms, and sums them or their products in some way.

    def _sum_of_squares(self, add_up: Callable[..., Floats], a: Split) -> Any:
        small = 0.0 if a.rest is None else add_up(a.rest, 2 * a.whole + a.rest)
        return self._joined(add_up(a.whole, a.whole), small)

    def sum_of_products(self, add_up: Callable[..., Floats], a: Split, b: Split) -> Any:
        small = 0.0 if a.rest is None else add_up(a.rest, b.whole)
        if b.rest is not None:
            small = small + add_up(a.whole if a.rest is None else a.whole + a.rest, b.rest)
        return self._joined(add_up(a.whole, b.whole), small)

    def _joined(self, large: Floats, small: Any) -> Any:
        return DoubleDouble(large, small) if self.is_split else large

    def moments(self, add_up: Callable[..., Floats]) -> tuple[Any, Any]:
        """The weighted sums of the deviations and of their squares."""
        (whole, rest), squares = self.terms, self._sum_of_squares(add_up, self.terms)
        if self.roots is None:
            return self._joined(add_up(whole), 0.0 if rest is None else add_up(rest)), squares
        roots = Split(*(self._per_value(part, self.terms.whole) for part in self.roots))
        return self.sum_of_products(add_up, self.terms, roots), squares

    def own_moments(self) -> tuple[Any, Any]:
        """The same over all the batch's rows, where a further sum costs less than a new array."""
        add_up, (whole, rest) = self.batch.sums, self.terms
        if self.roots is not None:
            return self.moments(add_up)
        small: Any = (0.0, 0.0)
        if rest is not None:
            small = add_up(rest), 2 * add_up(rest, whole) + add_up(rest, rest)
        return self._joined(self.totals, small[0]), self._joined(add_up(whole, whole), small[1])

    def weight(self, add_up: Callable[[Floats], Floats], n_rows: Floats) -> Any:
        """`add_up` sums a number for each row over the rows that count."""
        if self.roots is None:
            return self._joined(n_rows, 0.0)
        return self._sum_of_squares(lambda a, b: add_up(a * b), self.roots)

    def beside(self, other: "Deviations") -> tuple[Any, Any, Any]:
        """The moments and the infinities, over the rows shared with each other column."""
        add_up = partial(other.presence.sums, self.batch)
        if len(other.presence.gappy):
            sums, squares = self.moments(add_up)
        else:
            sums, squares = (total[:, None] for total in self.own_moments())
        return sums, squares, 0.0 if self.infinite is None else add_up(self.infinite)


def all_whole(values: Floats) -> bool:
    """Gaps aside."""
    parts = (values[run] for run in runs(len(values), len(values) // 4))
    matches = ((part, np.rint(part) == part) for part in parts)
    return all(is_whole.all() or (is_whole | np.isnan(part)).all() for part, is_whole in matches)
