"""Whether noise in R's numerical search decides a selection.

That noise depends on R's C library, so it cannot be replayed. Instead, the near-ties are broken by
made-up noise, and then by its negative. One of the two reverses any single tie.
"""

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.matrices import Searched
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import as_abs_r

# Only near-ties are shown the noise, so it may be large enough to outweigh fsel's own.
_NOISE = 1e-3
# Multiples of this add up exactly, so that the rows of two copies tie in any order of addition.
_GRID = 2.0**-32


class Noise(Ties):
    """Breaks near-ties by seeded noise, which is the same for the copies of a column."""

    def __init__(self, measure: Searched, candidates: Pairs, sign: int) -> None:
        self._candidates = candidates
        originals = measure.originals
        cells = np.ix_(originals, originals)

        draws = np.random.default_rng(0).normal(size=measure.matrix.shape)
        noise = sign * _NOISE * (draws + draws.T)[cells]
        # A search that runs into its bound gives the bound itself.
        noise[np.abs(measure.matrix) == measure.bound] = 0

        are_copies = originals[:, None] == originals
        values = np.where(are_copies, measure.matrix, measure.matrix[cells])
        self._abs_r = np.rint((np.abs(values) + noise) / _GRID) * _GRID
        np.fill_diagonal(self._abs_r, 0)

    def values(self, indices: Ints, decide: bool) -> Floats:
        """Return the noisy correlations of the candidates at `indices`."""
        pairs = self._candidates[indices]
        return np.asarray(np.copysign(self._abs_r[pairs.first, pairs.second], pairs.values))

    def rows(self, columns: list[int], n_terms: int) -> Floats:
        """Return these rows of the noisy matrix of |r|."""
        return as_abs_r(self._abs_r[columns])
