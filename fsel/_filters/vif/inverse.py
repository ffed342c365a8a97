"""A generalised inverse of the design's correlations, and the scores that follow from it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import EPSILON, EXACT, Floats, Ints, Mask
from fsel._filters.vif.design import Design, inverse_root

_ILL_CONDITIONED = 100  # a VIF
FAR_FROM_EXACT = 1e-6  # so much is left that no digits are at stake


class Residuals(NamedTuple):
    """What a basis leaves of some columns, as uncorrelated combinations of the design's columns."""

    rows: Floats  # scaled to variance 1
    nulls: Floats  # those that are constant
    log_variance: float  # summed over the rows, before they were scaled

    @property
    def score(self) -> float:
        return float(np.exp(-self.log_variance / len(self.rows))) if len(self.rows) else np.inf


@dataclass(frozen=True)
class Basis:
    """Gram and Schmidt's basis of some terms. Its rows give the inverse as rowsᵀ rows."""

    design: Design
    workspace: Floats  # holds the rows, so a longer basis writes over any other such
    rank: int
    nulls: Floats
    diagonal: Floats  # of the inverse

    @classmethod
    def empty(cls, design: Design) -> "Basis":
        n = len(design.matrix)
        return cls(design, np.empty((n, n)), 0, np.empty((0, n)), np.zeros(n))

    @property
    def rows(self) -> Floats:
        return self.workspace[: self.rank]

    def residuals(self, terms: Ints | list[int]) -> Residuals:
        matrix, columns = self.design.matrix, self.design.columns(terms)
        loadings = matrix[columns] @ self.rows.T
        combinations = -loadings @ self.rows
        combinations[np.arange(len(columns)), columns] += 1
        covariances = matrix[columns][:, columns] - loadings @ loadings.T
        # After near-dependencies the rows are not quite orthogonal, and a second round mends that.
        if self.diagonal.max() > _ILL_CONDITIONED:
            correlations = combinations @ matrix
            combinations -= (correlations @ self.rows.T) @ self.rows
            covariances = correlations @ combinations.T
        with suppress(np.linalg.LinAlgError):  # Cholesky's way is several times as fast
            np.linalg.cholesky(covariances - FAR_FROM_EXACT * np.eye(len(columns)))
            root = inverse_root(covariances)
            log_variance = -2 * np.log(root.diagonal()).sum()
            return Residuals(root @ combinations, self.nulls[:0], log_variance)
        variances, axes = np.linalg.eigh(covariances)
        combinations, real = axes.T @ combinations, variances > EXACT
        rows = combinations[real] / np.sqrt(variances[real])[:, None]
        return Residuals(rows, combinations[~real], np.log(variances[real]).sum())

    def plus(self, residuals: Residuals) -> "Basis":
        rank = self.rank + len(residuals.rows)
        self.workspace[self.rank : rank] = residuals.rows
        nulls = np.vstack([self.nulls, residuals.nulls]) if len(residuals.nulls) else self.nulls
        diagonal = self.diagonal + _squares(residuals.rows)
        return replace(self, rank=rank, nulls=nulls, diagonal=diagonal)


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", rows, rows)
    return squares


def unexplained_root(block: Floats, nulls: Floats) -> Floats:
    """W, where Wᵀ W is what all other columns leave of the covariances of some.

    From their block of rowsᵀ rows + nullsᵀ nulls, and their part of the nulls. W has no row for a
    direction without which a null would not be constant.
    """
    root = inverse_root(block)
    if not len(nulls):
        return root
    parts = root @ nulls.T
    variances, axes = np.linalg.eigh(parts @ parts.T)
    return np.asarray(axes[:, variances <= EXACT].T @ root)


class Inflation:
    """Each member's score: GVIF^(1/size) (Fox and Monette 1992), in the directions not aliased."""

    def __init__(self, basis: Basis, members: Mask) -> None:
        design = self.design = basis.design
        self.members, in_nulls = members.copy(), _squares(basis.nulls)
        self._diagonal = basis.diagonal + in_nulls
        self._is_single = (members & (design.sizes == 1))[design.term_of]
        self._is_single &= in_nulls <= EXACT * self._diagonal
        self.sizes = design.by_term(self._is_single)
        self._log_gvifs = design.by_term(np.log(np.where(self._is_single, self._diagonal, 1)))
        self._unexplained: dict[int, Floats] = {}
        for term in np.flatnonzero(members & (design.sizes > 1)).tolist():
            rows, nulls = basis.rows[:, design.span(term)], basis.nulls[:, design.span(term)]
            root = unexplained_root(rows.T @ rows + nulls.T @ nulls, nulls)
            self._unexplained[term], self.sizes[term] = root.T @ root, len(root)
            self._log_gvifs[term] = -np.linalg.slogdet(root @ root.T)[1]

    @property
    def is_aliased(self) -> Mask:
        return self.members & (self.sizes < self.design.sizes)

    def scores(self, growth: Floats | float = 0) -> Floats:
        """0 for other terms than the members."""
        scores = np.exp((self._log_gvifs + growth) / np.maximum(self.sizes, 1))
        return np.where(self.members, np.where(self.sizes > 0, scores, np.inf), 0)

    def growth(self, rows: Floats, sign: int) -> Floats:
        """Of each log GVIF, if sign · rowsᵀ rows were added to the inverse (determinant lemma)."""
        shares = _squares(rows) / np.where(self._is_single, self._diagonal, np.inf)
        growth = self.design.by_term(np.log(np.maximum(1 + sign * shares, EPSILON)))
        for term, unexplained in self._unexplained.items():
            own = rows[:, self.design.span(term)]
            ratio = np.eye(len(own)) + sign * own @ unexplained @ own.T
            growth[term] = np.linalg.slogdet(ratio)[1]
        return growth

    def remove(self, term: int, rows: Floats) -> Floats:
        """Drop a term that is not aliased, by Woodbury's identity. Return how the logs fell."""
        self.members[term] = self._is_single[self.design.span(term)] = False
        self._unexplained.pop(term, None)
        growth = self.growth(rows, -1)
        self._log_gvifs += growth
        self._diagonal -= _squares(rows)
        for label, unexplained in self._unexplained.items():
            own = rows[:, self.design.span(label)]
            parts = own @ unexplained
            unexplained += np.dot(parts.T, np.linalg.solve(np.eye(len(own)) - parts @ own.T, parts))
        return -growth


class Inverse:
    """Dropping a term subtracts rowsᵀ rows from it. Only what is read is updated."""

    def __init__(self, basis: Basis) -> None:
        """This uses the basis up."""
        self._design, self._nulls, self._workspace = basis.design, basis.nulls, basis.workspace
        self._first, self._removed = basis.rows.T @ basis.rows, basis.workspace[:0]

    def residuals(self, terms: list[int]) -> tuple[Floats, Floats]:
        """What the others leave of these terms: `unexplained_root`, and as standardised rows."""
        own = self._design.columns(terms)
        current = self._first[own] - self._removed[:, own].T @ self._removed
        nulls = self._nulls[:, own]
        root = unexplained_root(current[:, own] + nulls.T @ nulls, nulls)
        return root, root @ current

    def subtract(self, rows: Floats) -> None:
        self._removed = self._workspace[: len(self._removed) + len(rows)]
        self._removed[-len(rows) :] = rows

    def score_without(self, term: int, other: int) -> float:
        root = self.residuals([term, other])[0][:, : self._design.sizes[term]]
        variances = np.linalg.eigvalsh(root.T @ root)
        real = variances[variances > EXACT]
        return float(np.exp(-np.log(real).mean())) if len(real) else np.inf
