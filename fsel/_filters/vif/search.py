"""Which terms go: exact dependencies, and then the most inflated or the least wanted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.memory import runs
from fsel._base.messages import progress
from fsel._base.ranking import highest_first
from fsel._base.types import Floats, Ints, Mask
from fsel._filters.vif.basis import EXACT, Basis, Inflation, Residuals
from fsel._filters.vif.design import Design

_SAME = 1 + 1e-9  # scores within this ratio tie
_AT_ONCE = 48  # terms that are admitted together if nothing speaks against it
_MOST_FALL = 1000  # updates lose as many digits as the scores fall, so then invert afresh
_MOST_BLAMED = 3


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
        self._room = np.empty(design.matrix.shape)

    def _new_basis(self) -> Basis:
        return Basis(self.design, self._room)

    def _dependent(self, basis: Basis, order: Ints) -> Iterator[tuple[Drop, Residuals]]:
        """Admit the terms in order, but yield those that the ones before them determine."""
        for run in runs(len(order), _AT_ONCE):
            together = basis.residuals(order[run])
            if together.variances[0] > 1e-6:  # so far from dependent that no digits are at stake
                basis.admit(together.standardised())
                continue
            for term in order[run].tolist():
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
        removed, floor = self._room[:0], inflation.diagonal.max() / _MOST_FALL
        while inflation.diagonal.max() > floor:
            if (term := self._worst(scores := inflation.scores(), self.retained)) is None:
                return
            own = self.design.span(term)
            current = inverse[own] - removed[:, own].T @ removed
            rows = np.linalg.solve(np.linalg.cholesky(current[:, own]), current)
            inflation = inflation.changed_by(rows, -1)
            self._drop(Drop(term, scores[term], self._blamed(term, rows, inflation, self.retained)))
            removed = self._room[: len(removed) + len(rows)]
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
