"""A generalised inverse of the design's correlation matrix, and the VIFs that follow from it.

Notation
--------
R   The correlation matrix of the design's n columns, of shape (n, n).
B   `rows`, of shape (rank, n). Each row holds the coefficients of a combination of the columns.
    These combinations are uncorrelated and have variance 1: B R Bᵀ = I.
N   `nulls`, of shape (n_nulls, n). Each row holds the coefficients of a combination that is
    constant, which is an exact dependency: N R = 0.
G   Bᵀ B, a generalised inverse of the part of R that belongs to the terms in the basis.

A subscript t selects the columns of term t. Without exact dependencies, the generalised VIF of a
term is GVIF = det(G_tt), and its score is GVIF^(1/size) (Fox and Monette 1992). For a term of one
column, both are the usual VIF, G_jj.

A direction within a term is *aliased* if the other terms explain it exactly, as when two
categorical columns share the level "no garage". Such directions are left out of the score.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import EPSILON, Floats, Ints, Mask, has_eigenvalues_above
from fsel._filters.vif.design import Design, inverse_root

# Once a VIF exceeds this, one round of Gram-Schmidt no longer gives orthogonal rows.
_ILL_CONDITIONED = 100
# A residual variance above this is so far from `EXACT` that rounding cannot decide anything.
FAR_FROM_EXACT = 1e-6


class Residuals(NamedTuple):
    """The residuals of some columns on a basis, as uncorrelated combinations of all n columns."""

    rows: Floats  # (n_rows, n): the combinations that vary, scaled to variance 1
    nulls: Floats  # (n_nulls, n): the combinations that are constant
    log_variance: float  # the sum of the rows' log variances, before they were scaled

    @property
    def score(self) -> float:
        """The geometric mean of 1 / variance, or infinity if no residual varies."""
        if len(self.rows) == 0:
            return np.inf
        return float(np.exp(-self.log_variance / len(self.rows)))


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis B of some terms, which Gram-Schmidt extends term by term."""

    design: Design
    workspace: Floats  # (n, n): B is in the first `rank` rows, and N in the last ones
    rank: int
    nulls: Floats  # N
    diagonal: Floats  # (n,): the diagonal of G

    @classmethod
    def empty(cls, design: Design) -> "Basis":
        """Return the basis of no terms, with room for all of them."""
        n = len(design.matrix)
        return cls(
            design,
            workspace=np.empty((n, n)),
            rank=0,
            nulls=np.empty((0, n)),
            diagonal=np.zeros(n),
        )

    @property
    def rows(self) -> Floats:
        """B, of shape (rank, n)."""
        return self.workspace[: self.rank]

    def residuals(self, terms: Ints | list[int]) -> Residuals:
        """Regress the columns of `terms` on the basis, and make the residuals orthonormal."""
        combinations, covariances = self._regress(self.design.columns(terms))

        # The usual case, in which Cholesky's factor is several times as fast as the eigenvectors.
        # With S = L Lᵀ, the rows of L⁻¹ C are orthonormal, and log det S = −2 Σ log (L⁻¹)_ii.
        if has_eigenvalues_above(covariances, FAR_FROM_EXACT):
            root = inverse_root(covariances)
            log_variance = -2 * np.log(root.diagonal()).sum()
            return Residuals(root @ combinations, self.nulls[:0], log_variance)

        # With S = V Λ Vᵀ, the rows of Vᵀ C are uncorrelated and have the variances Λ.
        variances, axes = np.linalg.eigh(covariances)
        combinations = axes.T @ combinations
        varies = variances > self.design.exact
        return Residuals(
            rows=combinations[varies] / np.sqrt(variances[varies])[:, None],
            nulls=combinations[~varies],
            log_variance=np.log(variances[varies]).sum(),
        )

    def _regress(self, columns: Ints) -> tuple[Floats, Floats]:
        """Return the residuals C of k columns, of shape (k, n), and their covariances S, (k, k)."""
        matrix = self.design.matrix
        loadings = matrix[columns] @ self.rows.T  # A = R_t Bᵀ
        combinations = -loadings @ self.rows  # C = I_t − A B
        combinations[np.arange(len(columns)), columns] += 1
        covariances = matrix[columns][:, columns] - loadings @ loadings.T  # S = R_tt − A Aᵀ

        # After near-dependencies the rows of B are not quite orthogonal. A second round of
        # Gram-Schmidt removes what the first one left.
        if self.diagonal.max() > _ILL_CONDITIONED:
            with_columns = combinations @ matrix  # C R
            combinations -= (with_columns @ self.rows.T) @ self.rows  # C − C R Bᵀ B
            covariances = with_columns @ combinations.T  # S = C R Cᵀ
        return combinations, covariances

    def extended(self, residuals: Residuals) -> "Basis":
        """Return this basis with the residuals added.

        The two share their workspace. This basis remains valid, but any earlier extension of it
        is overwritten.
        """
        rank = self.rank + len(residuals.rows)
        self.workspace[self.rank : rank] = residuals.rows
        nulls = self.workspace[::-1][: len(self.nulls) + len(residuals.nulls)]
        nulls[len(self.nulls) :] = residuals.nulls
        diagonal = self.diagonal + _sums_of_squares(residuals.rows)
        return replace(self, rank=rank, nulls=nulls, diagonal=diagonal)


def _sums_of_squares(rows: Floats) -> Floats:
    """Return each column's sum of squares, which is the diagonal of rowsᵀ rows."""
    sums: Floats = np.einsum("ij,ij->j", rows, rows)
    return sums


def _partial_covariance_root(block: Floats, nulls: Floats, exact: float) -> Floats:
    """Return W, where Wᵀ W is the covariance matrix of k columns, given all other columns.

    `block` is (G + Nᵀ N)_tt, of shape (k, k), and `nulls` is N_t, of shape (n_nulls, k). W has
    k columns, and a row for each direction that is not aliased.
    """
    # Without exact dependencies, the partial covariance is block⁻¹ = L⁻ᵀ L⁻¹.
    root = inverse_root(block)
    if len(nulls) == 0:
        return root

    # The eigenvalues of L⁻¹ N_tᵀ N_t L⁻ᵀ are the shares of the block that come from the nulls.
    # A direction with any such share is needed by an exact dependency, so it is aliased.
    whitened_nulls = root @ nulls.T
    null_shares, axes = np.linalg.eigh(whitened_nulls @ whitened_nulls.T)
    return np.asarray(axes[:, null_shares <= exact].T @ root)


class Inflation:
    """The scores of the terms in a basis, which can be updated as terms are dropped.

    Terms of one column are handled all at once, through the diagonal of G. Each larger term has
    its partial covariance matrix P given the other terms. If the term is not aliased, then
    P = (G_tt)⁻¹ and GVIF = 1 / det P.

    Attributes
    ----------
    members : ndarray of bool, shape (n_terms,)
        The terms in the model.
    sizes : ndarray of shape (n_terms,)
        The number of each member's directions that are not aliased.
    """

    def __init__(self, basis: Basis, members: Mask) -> None:
        design = basis.design
        self.design = design
        self.members = members.copy()

        # Terms of one column. `_is_single` marks the columns of those that are not aliased.
        from_nulls = _sums_of_squares(basis.nulls)
        self._diagonal = basis.diagonal + from_nulls  # of G + Nᵀ N
        self._is_single = (members & (design.sizes == 1))[design.term_of]
        self._is_single &= from_nulls <= design.exact * self._diagonal
        self.sizes = design.sum_by_term(self._is_single)
        self._log_gvifs = design.sum_by_term(np.log(np.where(self._is_single, self._diagonal, 1)))

        # Terms of several columns.
        self._partial_covariances: dict[int, Floats] = {}
        for term in np.flatnonzero(members & (design.sizes > 1)).tolist():
            rows = basis.rows[:, design.span(term)]
            nulls = basis.nulls[:, design.span(term)]
            root = _partial_covariance_root(rows.T @ rows + nulls.T @ nulls, nulls, design.exact)
            self._partial_covariances[term] = root.T @ root
            self.sizes[term] = len(root)
            # W Wᵀ has the eigenvalues of P = Wᵀ W, without the zeros of the aliased directions.
            self._log_gvifs[term] = -np.linalg.slogdet(root @ root.T)[1]

    @property
    def is_aliased(self) -> Mask:
        """Whether each term is a member with an aliased direction."""
        return self.members & (self.sizes < self.design.sizes)

    def scores(self, log_change: Floats | float = 0) -> Floats:
        """Return each term's GVIF^(1/size), after adding `log_change` to its log GVIF.

        A member that is aliased in all directions has an infinite score. Other terms than the
        members have 0.
        """
        scores = np.exp((self._log_gvifs + log_change) / np.maximum(self.sizes, 1))
        scores = np.where(self.sizes > 0, scores, np.inf)
        return np.where(self.members, scores, 0)

    def log_change(self, rows: Floats, sign: int) -> Floats:
        """Return how each term's log GVIF would change if G became G + sign · Uᵀ U.

        U is `rows`: the standardised residuals of a term that is added (sign 1) or dropped
        (sign −1). By the matrix determinant lemma, the change is log det(I + sign · U_t P U_tᵀ).
        """
        # For one column, this is log(1 + sign · Σ_i U_ij² / G_jj).
        shares = _sums_of_squares(rows) / np.where(self._is_single, self._diagonal, np.inf)
        change = self.design.sum_by_term(np.log(np.maximum(1 + sign * shares, EPSILON)))

        for term, covariance in self._partial_covariances.items():
            block = rows[:, self.design.span(term)]  # U_t
            ratio = np.eye(len(block)) + sign * block @ covariance @ block.T
            change[term] = np.linalg.slogdet(ratio)[1]
        return change

    def remove(self, term: int, rows: Floats) -> Floats:
        """Drop a term that is not aliased, and return how far each log GVIF fell.

        `rows` is U, the term's standardised residuals on the other members. G becomes G − Uᵀ U.
        """
        self.members[term] = False
        self._is_single[self.design.span(term)] = False
        self._partial_covariances.pop(term, None)

        change = self.log_change(rows, -1)
        self._log_gvifs += change
        self._diagonal -= _sums_of_squares(rows)

        # By Woodbury's identity, P becomes P + (U_t P)ᵀ (I − U_t P U_tᵀ)⁻¹ (U_t P).
        for other, covariance in self._partial_covariances.items():
            block = rows[:, self.design.span(other)]  # U_t
            product = block @ covariance  # U_t P
            middle = np.eye(len(block)) - product @ block.T
            covariance += np.dot(product.T, np.linalg.solve(middle, product))
        return -change


class Inverse:
    """The matrix G while terms are dropped from the model.

    Each drop subtracts Uᵀ U from G. Updating all of G each time would be expensive, so the rows U
    are stacked, and subtracted only from the rows of G that are read.

    The stack overwrites `basis.workspace`, so the basis cannot be used afterwards.
    """

    def __init__(self, basis: Basis) -> None:
        self._design = basis.design
        self._nulls = basis.nulls
        self._initial = basis.rows.T @ basis.rows  # G before any drop
        self._workspace = basis.workspace
        self._removed = basis.workspace[:0]  # the stack

    def residual_rows(self, term: int) -> Floats:
        """Return U = W G_t, the term's standardised residuals on all other terms in the model.

        U has n columns, and a row for each of the term's directions that is not aliased.
        """
        root, inverse_rows = self._root_and_rows([term])
        return root @ inverse_rows

    def subtract(self, rows: Floats) -> None:
        """Replace G by G − Uᵀ U, where U is `rows`."""
        self._removed = self._workspace[: len(self._removed) + len(rows)]
        self._removed[-len(rows) :] = rows

    def score_without(self, term: int, other: int) -> float:
        """Return the score that `term` would have if `other` were dropped."""
        # Take the covariances of both terms given the rest, and from them the block of `term`.
        joint_root, _ = self._root_and_rows([term, other])
        root = joint_root[:, : self._design.sizes[term]]
        variances = np.linalg.eigvalsh(root.T @ root)
        not_aliased = variances[variances > self._design.exact]
        if len(not_aliased) == 0:
            return np.inf
        return float(np.exp(-np.log(not_aliased).mean()))

    def _root_and_rows(self, terms: list[int]) -> tuple[Floats, Floats]:
        """Return W, the root of the terms' partial covariance, and G_t, their current rows of G."""
        columns = self._design.columns(terms)
        inverse_rows = self._initial[columns] - self._removed[:, columns].T @ self._removed
        nulls = self._nulls[:, columns]
        block = inverse_rows[:, columns] + nulls.T @ nulls
        return _partial_covariance_root(block, nulls, self._design.exact), inverse_rows
