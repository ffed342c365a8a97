"""Which terms go: exact dependencies, and then the most inflated or the least wanted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask, highest_first
from fsel._filters.vif.design import Design

_SAME = 1 + 1e-9  # scores within this ratio tie
_AT_ONCE = 48  # terms that are admitted together if nothing speaks against it
_MOST_FALL = 1000  # updates lose as many digits as the scores fall, so then invert afresh
_MOST_BLAMED = 3  # columns in a reason, of those with a tenth of the largest part
# A share of variance. A hundredth of it would lie within the rounding noise of the matrix.
EXACT = 1e-10
_ILL_CONDITIONED = 100  # a VIF


@dataclass(frozen=True)
class Inflation:
    """The blocks on the diagonal of the inverse matrix, which is all that the scores need."""

    design: Design
    diagonal: Floats
    blocks: dict[int, Floats]  # of the terms with several columns

    @classmethod
    def empty(cls, design: Design) -> "Inflation":
        blocks = {term: np.zeros(whitener.shape) for term, whitener in design.whiteners.items()}
        return cls(design, np.zeros(len(design.matrix)), blocks)

    def changed_by(self, rows: Floats, sign: int) -> "Inflation":
        """When sign · rowsᵀ rows is added to the inverse."""
        parts = {term: rows[:, self.design.span(term)] for term in self.blocks}
        blocks = {term: self.blocks[term] + sign * part.T @ part for term, part in parts.items()}
        return Inflation(
            self.design, self.diagonal + sign * np.einsum("ij,ij->j", rows, rows), blocks
        )

    def scores(self) -> Floats:
        """GVIF^(1/size) (Fox and Monette 1992), for the terms that are in the inverse."""
        scores = self.design.by_term(self.diagonal)
        for term, block in self.blocks.items():
            scores[term] = np.exp(np.linalg.slogdet(block)[1] / len(block))
        return scores

    def contributions(self, residuals: Floats) -> Floats:
        """How much more of these residuals' variance would be unexplained without each term."""
        squares = np.einsum("ij,ij->j", residuals, residuals)
        found = self.design.by_term(squares / np.where(self.diagonal > 0, self.diagonal, np.inf))
        for term, block in self.blocks.items():
            if found[term]:
                own = residuals[:, self.design.span(term)]
                found[term] = np.trace(own @ np.linalg.pinv(block, 1e-13, hermitian=True) @ own.T)
        return found


class Residuals(NamedTuple):
    """What a basis leaves of some columns, as uncorrelated combinations of the design's columns."""

    variances: Floats  # ascending
    combinations: Floats  # [residual, column]

    @property
    def is_dependent(self) -> bool:
        return bool(self.variances[0] <= EXACT)

    def standardised(self) -> Floats:
        """The residuals that are more than noise, with variance 1."""
        real = self.variances > EXACT
        rows: Floats = self.combinations[real] / np.sqrt(self.variances[real])[:, None]
        return rows


class Basis:
    """Orthonormal combinations of the admitted columns, so that the inverse is rowsᵀ rows."""

    def __init__(self, design: Design, workspace: Floats) -> None:
        """`workspace` is a matrix to work in."""
        self.design = design
        self.inflation = Inflation.empty(design)
        self._workspace = workspace
        self.rows = workspace[:0]

    def residuals(self, terms: Ints | list[int]) -> Residuals:
        columns = self.design.columns(terms)
        combinations = -(self.design.matrix[columns] @ self.rows.T) @ self.rows
        combinations[np.arange(len(columns)), columns] += 1
        correlations = combinations @ self.design.matrix
        # After near-dependencies the rows are not quite orthogonal, and a second round mends that.
        if self.inflation.diagonal.max() > _ILL_CONDITIONED:
            combinations -= (correlations @ self.rows.T) @ self.rows
        variances, axes = np.linalg.eigh(correlations @ combinations.T)
        return Residuals(variances, axes.T @ combinations)

    def admit(self, rows: Floats) -> None:
        start = len(self.rows)
        self.rows = self._workspace[: start + len(rows)]
        self.rows[start:] = rows
        self.inflation = self.inflation.changed_by(rows, 1)


class Drop(NamedTuple):
    term: int
    score: float
    because_of: Ints
    dependencies: Floats | None = None  # [relation, column]: combinations that are constant


class Search:
    def __init__(self, design: Design, threshold: float, keep: Ints) -> None:
        self.design, self.threshold = design, threshold * _SAME
        self.retained = design.sizes > 0
        self.may_go = np.ones(len(design.sizes), bool)
        self.may_go[keep] = False
        self.drops: list[Drop] = []
        self._workspace = np.empty(design.matrix.shape)

    def _new_basis(self) -> Basis:
        return Basis(self.design, self._workspace)

    def _dependent(self, basis: Basis, order: Ints) -> Iterator[tuple[Drop, Residuals]]:
        """Admit the terms in order, but yield those that the ones before them determine."""
        for chunk in chunks(len(order), _AT_ONCE):
            together = basis.residuals(order[chunk])
            if together.variances[0] > 1e-6:  # so far from dependent that no digits are at stake
                basis.admit(together.standardised())
                continue
            for term in order[chunk].tolist():
                residuals = basis.residuals([term])
                if residuals.is_dependent:
                    yield _as_dependency(term, residuals, basis.inflation), residuals
                else:
                    basis.admit(residuals.standardised())

    def first_scores(self) -> Floats:
        """Before any drop. Terms outside the exact dependencies have finite ones."""
        basis, is_member = self._new_basis(), np.zeros(len(self.retained), bool)
        for drop, residuals in self._dependent(basis, np.flatnonzero(self.retained)):
            is_member[[drop.term, *drop.because_of]] = True
            basis.admit(residuals.standardised())  # a nominal term's other levels still explain
        scores = np.where(is_member, np.inf, np.maximum(basis.inflation.scores(), 1))
        return np.where(self.retained, scores, np.nan)

    def _keep_first(self, order: Ints) -> Ints:
        order = order[self.retained[order]]
        return order[np.argsort(self.may_go[order], kind="stable")]

    def _drop(self, drop: Drop) -> None:
        self.drops.append(drop)
        self.retained[drop.term] = False

    def drop_highest(self) -> Floats:
        """Return the final scores."""
        while True:
            basis = self._new_basis()
            for drop, _ in self._dependent(basis, self._keep_first(np.arange(len(self.retained)))):
                self._drop(drop)
            if self._worst(scores := basis.inflation.scores(), self.retained) is None:
                return scores
            self._drop_while_accurate(basis.rows.T @ basis.rows, basis.inflation)

    def _worst(self, scores: Floats, among: Mask) -> int | None:
        scores = np.where(among & self.may_go, scores, 0)
        if scores.max() <= self.threshold:
            return None
        return int(np.flatnonzero(scores * _SAME >= scores.max())[-1])

    def _drop_while_accurate(self, inverse: Floats, inflation: Inflation) -> None:
        """Dropping a term subtracts rowsᵀ rows from the inverse; only what is read is updated."""
        removed, floor = self._workspace[:0], inflation.diagonal.max() / _MOST_FALL
        while inflation.diagonal.max() > floor:
            if (term := self._worst(scores := inflation.scores(), self.retained)) is None:
                return
            own = self.design.span(term)
            current = inverse[own] - removed[:, own].T @ removed
            rows = np.linalg.solve(np.linalg.cholesky(current[:, own]), current)
            inflation = inflation.changed_by(rows, -1)
            self._drop(Drop(term, scores[term], self._blamed(term, rows, inflation, self.retained)))
            removed = self._workspace[: len(removed) + len(rows)]
            removed[-len(rows) :] = rows

    def admit_in_order(self, order: Ints) -> Floats:
        """Admit a term if all scores then stay within the threshold. Return the final scores."""
        basis, admitted = self._new_basis(), np.zeros(len(self.retained), bool)
        for term in progress(self._keep_first(order).tolist(), "Admitting"):
            residuals = basis.residuals([term])
            if residuals.is_dependent:
                self._drop(_as_dependency(term, residuals, basis.inflation))
                continue
            rows, admitted[term] = residuals.standardised(), True
            scores = basis.inflation.changed_by(rows, 1).scores()
            if self._worst(scores, admitted) is None:
                basis.admit(rows)
            else:
                admitted[term] = False
                self._drop(
                    Drop(term, scores[term], self._blamed(term, rows, basis.inflation, admitted))
                )
        return basis.inflation.scores()

    def _blamed(self, term: int, residuals: Floats, without: Inflation, among: Mask) -> Ints:
        contributions = np.where(among, without.contributions(residuals), 0)
        contributions[term] = 0
        largest = highest_first(contributions, 1e-6 * contributions.max())[:_MOST_BLAMED]
        return largest[: np.count_nonzero(contributions > contributions.max() / 10)]


def _as_dependency(term: int, residuals: Residuals, inflation: Inflation) -> Drop:
    """The relation among as few terms as keep it exact.

    Usually those are the terms that it cannot do without. Among near-dependent ones, each may be
    dispensable though not all are, so then take in more.
    """
    design, dependencies = inflation.design, residuals.combinations[residuals.variances <= EXACT]
    contributions = inflation.contributions(dependencies)
    others = np.flatnonzero(contributions > 0)
    for least in EXACT * 0.1 ** np.arange(12):
        members = np.flatnonzero(contributions > least)
        if len(members) > max(50, 0.9 * len(others)):  # too long to read, however it is trimmed
            break
        if len(members):
            refitted = _regressed(design, term, members)
            if refitted.variances[len(dependencies) - 1] <= EXACT:
                return Drop(term, np.inf, members, refitted.combinations[: len(dependencies)])
    return Drop(term, np.inf, others, dependencies)


def _regressed(design: Design, term: int, members: Ints) -> Residuals:
    own, columns = design.span(term), design.columns(members)
    correlations = design.matrix[columns, own]
    slopes = np.linalg.lstsq(design.matrix[np.ix_(columns, columns)], correlations, 1e-14)[0]
    variances, axes = np.linalg.eigh(design.matrix[own, own] - correlations.T @ slopes)
    combinations = np.zeros((len(axes), len(design.matrix)))
    combinations[:, own], combinations[:, columns] = axes.T, -axes.T @ slopes.T
    return Residuals(variances, combinations)
