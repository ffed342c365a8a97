"""Rounding decides, so round as R does.

In a table with copies or unit conversions, the last bit of a correlation picks the column to drop.
Everything is first computed the fast way, within a known error. A value is contested if that error
could change a decision: it lies that close to the threshold, or to a value that it is ranked
against. Only contested values are computed again, to the last bit. Decisions are then R's, and do
not depend on the machine, the BLAS, the threads or the tiles.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Measure


@dataclass(frozen=True)
class Pairs:
    """Pairs of columns, the earlier one first, and their correlations."""

    first: Ints
    second: Ints
    values: Floats

    @classmethod
    def joined(cls, parts: "list[Pairs]") -> "Pairs":
        return cls(
            np.concatenate([part.first for part in parts]),
            np.concatenate([part.second for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen], self.values[chosen])

    def members(self, n_columns: int) -> Mask:
        involved = np.zeros(n_columns, bool)
        involved[self.first] = involved[self.second] = True
        return involved


def near_a_neighbour(ordered: Floats, tolerance: float) -> Mask:
    close = np.abs(np.diff(ordered)) <= tolerance
    near = np.zeros(len(ordered), bool)
    near[1:] = close
    near[:-1] |= close
    return near


def settle_pairs(candidates: Pairs, measure: Measure, threshold: float) -> Pairs:
    """The pairs in featR's order, strongest first, with the contested ones made exact."""
    pairs = candidates[np.argsort(-np.abs(candidates.values))]
    strengths, error = np.abs(pairs.values), measure.error
    contested = near_a_neighbour(strengths, 2 * error)
    contested |= (strengths <= threshold + error) | (strengths >= 1 - error)
    if contested.any():
        tied = pairs[contested]
        if error:
            tied = Pairs(tied.first, tied.second, measure.exact_cells(tied.first, tied.second))
        # They move by less than their distance from any other pair, so they keep their slots.
        position = tied.second.astype(np.int64) * measure.n_columns + tied.first
        tied = tied[np.lexsort((position, -np.abs(tied.values)))]
        pairs.first[contested], pairs.second[contested] = tied.first, tied.second
        pairs.values[contested] = tied.values
    return pairs


def exact_total(strengths: Floats) -> Fraction:
    """The sum of numbers from 0 to 1, with no rounding; several times faster than math.fsum."""
    total, scale, rest = 0, 0, strengths
    while rest.any():
        rest = rest * 2.0**30
        whole = np.rint(rest)
        rest -= whole
        total, scale = (total << 30) + int(whole.sum()), scale + 30
    return Fraction(total, 1 << scale)
