"""The design matrix of a linear model, held as its correlation matrix.

Each column of the table is a *term* of the model. A term has one column in the design, or several
if it is nominal, or none if it is constant.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel._base.memory import require_memory
from fsel._base.numerics import EXACT, Floats, Ints, Mask
from fsel._filters.vif.many_levels import MANY_LEVELS, correlations_with_levels
from fsel._measures.em.estimate import (
    SMALLEST_EIGENVALUE,
    Estimate,
    em_estimate,
    mean_filled_estimate,
)
from fsel._measures.pearson.measure import correlation_matrix
from fsel._measures.standardisation import Standardisation
from fsel._tables.columns import Kind, Storage, alphabetical
from fsel._tables.statistics import profile, varies_beyond_rounding
from fsel._tables.table import Table


@dataclass(frozen=True)
class Terms:
    """The size and the levels of each term.

    Attributes
    ----------
    sizes : ndarray of int, shape (n_terms,)
        The number of design columns. A nominal term has an indicator for each level but its
        commonest, which is the reference level.
    levels : dict of int to ndarray of int
        For each nominal term, the codes of its indicators' levels, and last the reference level's.
    seen : dict of int to ndarray of int
        For each categorical term, ordered or not, the codes that occur, in R's order of levels.
    """

    sizes: Ints
    levels: dict[int, Ints]
    seen: dict[int, Ints]

    @classmethod
    def of(cls, table: Table, among: Mask) -> "Terms":
        """Return the terms of a table. A column that is not `among` them gets the size 0."""
        varies = among & varies_beyond_rounding(table)
        has_levels = np.array([type_.levels is not None for type_ in table.types], bool)
        categorical = np.flatnonzero(has_levels & among)
        sizes = varies.astype(np.intp)
        levels: dict[int, Ints] = {}
        seen: dict[int, Ints] = {}
        for term, counts in zip(categorical.tolist(), table.level_sizes(categorical), strict=True):
            type_ = table.types[term]
            codes = np.flatnonzero(counts)
            if type_.storage is Storage.TEXT:
                in_order = sorted(codes, key=lambda code: alphabetical(type_.levels[code]))
                codes = np.array(in_order, np.intp)
            seen[term] = codes

            if type_.kind is Kind.NOMINAL and varies[term]:
                reference = codes[counts[codes].argmax()]
                levels[term] = np.append(codes[codes != reference], reference)
                sizes[term] = len(codes) - 1
        return cls(sizes, levels, seen)

    def among(self, members: Mask) -> "Terms":
        """Return these terms with the size 0 for all but the `members`."""
        levels = {term: codes for term, codes in self.levels.items() if members[term]}
        return Terms(self.sizes * members, levels, self.seen)

    def indicators(self, table: Table, also: Ints | None = None) -> Table:
        """Return the design's columns: numbers as they are, and an indicator for each level.

        The table's columns in `also` are appended as they are.
        """
        term_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        design = table.take_columns(term_of if also is None else np.append(term_of, also))
        if not self.levels:
            return design
        nominal = sorted(self.levels)
        indicated = np.concatenate([self.levels[term][:-1] for term in nominal])
        return design.retyped(np.flatnonzero(np.isin(term_of, nominal)), indicated=indicated)


class Design:
    """The correlations of the design's n columns, with the term to which each belongs.

    Each nominal term's indicators are whitened: turned into uncorrelated columns of variance 1.
    The term's generalised VIF is then the determinant of its block of the inverse matrix.

    Attributes
    ----------
    starts : ndarray of int, shape (n_terms + 1,)
        The position of each term's first column, and last n.
    term_of : ndarray of int, shape (n,)
        The term of each column.
    indicators : Table
        The design's columns before whitening: numbers as they are, and an indicator per level.
    has_missing : bool
        Whether any of their values are missing.
    fills_means : bool
        Whether missing values get their column's mean. They must if there are too few rows for EM.
    is_estimated : bool
        Whether the correlations are estimated by EM.
    exact : float
        A column is explained exactly if no more than this share of its variance is left.
    """

    def __init__(self, table: Table, terms: Terms, fills_means: bool = False) -> None:
        self.table = table
        self.terms = terms
        self.sizes = terms.sizes
        self.starts = np.append(0, np.cumsum(terms.sizes))
        self.term_of = np.repeat(table.columns, terms.sizes)
        self.indicators = terms.indicators(table)

        self.has_missing = bool((profile(table).count[self.term_of] < table.n_rows).any())
        self.fills_means = fills_means or len(self.term_of) >= table.n_rows
        self.is_estimated = self.has_missing and not self.fills_means
        self.exact = SMALLEST_EIGENVALUE if self.is_estimated else EXACT

    @property
    def matrix(self) -> Floats:
        """The correlations after whitening, of shape (n, n)."""
        return self._whitened[0]

    @property
    def whiteners(self) -> dict[int, Floats]:
        """For each term of several columns, the matrix that whitens its standardised indicators."""
        return self._whitened[1]

    @cached_property
    def standardisation(self) -> Standardisation:
        """The mean and the standard deviation of each column, before whitening."""
        if self.has_missing:
            return self._estimate.standardisation
        return Standardisation.of(self.indicators)

    @cached_property
    def _estimate(self) -> Estimate:
        estimate = em_estimate if self.is_estimated else mean_filled_estimate
        return estimate(self.indicators)

    @cached_property
    def _whitened(self) -> tuple[Floats, dict[int, Floats]]:
        n_columns = len(self.term_of)
        n_matrices = 10 if self.is_estimated else 4
        require_room_for_design(n_columns, n_doubles=n_matrices * n_columns**2)
        matrix = self._correlations()

        # With R_tt = L Lᵀ, multiplying by L⁻¹ on both sides makes the term's block the identity.
        whiteners = {}
        for term in np.flatnonzero(self.sizes > 1).tolist():
            span = self.span(term)
            whitener = inverse_root(matrix[span, span])
            matrix[span] = whitener @ matrix[span]
            matrix[:, span] = matrix[:, span] @ whitener.T
            whiteners[term] = whitener
        return matrix, whiteners

    def _correlations(self) -> Floats:
        """Return the correlations before whitening, by the cheapest way that applies."""
        if not len(self.term_of):
            return np.empty((0, 0))
        if self.has_missing:
            return self._estimate.correlations
        is_large = self.sizes >= MANY_LEVELS
        if not is_large.any():
            return correlation_matrix(self.indicators)

        large = np.flatnonzero(is_large)
        table = self.terms.among(~is_large).indicators(self.table, also=large)
        levels = [self.terms.levels[term][:-1] for term in large.tolist()]
        matrix = correlations_with_levels(table, table.columns[-len(large) :], levels)
        positions = np.argsort(np.argsort(is_large[self.term_of], kind="stable"))
        return matrix[np.ix_(positions, positions)]

    def span(self, term: int) -> slice:
        """Return the slice of one term's columns."""
        return slice(self.starts[term], self.starts[term + 1])

    def columns(self, terms: Ints | list[int]) -> Ints:
        """Return the positions of these terms' columns, in the order of `terms`."""
        spans = [np.arange(self.starts[term], self.starts[term + 1]) for term in terms]
        return np.concatenate([np.empty(0, np.intp), *spans])

    def sum_by_term(self, per_column: Floats | Mask) -> Floats:
        """Return the sum over each term's columns: from shape (n,) to (n_terms,)."""
        sums = np.bincount(self.term_of, weights=per_column, minlength=len(self.sizes))
        return sums.astype(np.float64)


def require_room_for_design(n_columns: int, n_doubles: int) -> None:
    """Refuse a design whose work needs more doubles than fit in memory."""
    require_memory(
        8 * n_doubles,
        f"A design of {n_columns:,} columns",
        "Leave out columns with many levels, or prune with `fs_correlation` first.",
    )


def inverse_root(matrix: Floats) -> Floats:
    """Return L⁻¹, where L is the Cholesky factor of a positive definite matrix, L Lᵀ."""
    if len(matrix) == 1:
        return matrix**-0.5
    return np.linalg.inv(np.linalg.cholesky(matrix))
