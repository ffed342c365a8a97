"""Which terms go: exact dependencies, and then the most inflated or the least wanted."""

from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import EXACT, Floats, Ints, Mask, highest_first
from fsel._filters.vif.design import Design
from fsel._filters.vif.inverse import FAR_FROM_EXACT, Basis, Inflation, Inverse, Residuals

_SAME = 1 + 1e-9  # scores within this ratio tie
_AT_ONCE = 48  # terms that enter a basis together if nothing speaks against it
_MOST_FALL = 1000  # updates lose as many digits as the scores fall, so then invert afresh
_MOST_BLAMED = 3  # columns in a reason, of those with a tenth of the largest part
_REAL_CUT = 0.8  # a column is a cause if another's score falls to this share without it


class Drop(NamedTuple):
    score: float
    because_of: Ints
    inflates: int = -1
    dependencies: Floats | None = None  # [relation, column]: combinations that are constant


UNEXPLAINED = Drop(np.nan, np.empty(0, np.intp))  # a constant, or until the selection is final


class Search:
    """The four steps that the manual's page on multicollinearity describes."""

    def __init__(self, design: Design, threshold: float, keep: Ints, order: Ints | None) -> None:
        self.design, self.threshold = design, min(threshold * _SAME, np.finfo(float).max)
        self.retained, self.has_preference = design.sizes > 0, order is not None
        self.may_go = ~np.isin(design.table.columns, keep)
        order = design.table.columns if order is None else order
        self._order = order[np.argsort(self.may_go[order], kind="stable")]
        self._ranks = np.argsort(self._order)
        self.drops: dict[int, Drop] = {}

        self._invert()
        self.first_scores = np.where(self.retained, self.inflation.scores(), np.nan)
        if len(self.basis.nulls):
            self._invert(drops_dependent=True)
        dependent = list(self.drops)
        while self._are_over(self.inflation.scores()).any():
            aliased = self._drop_while_accurate()
            self._invert()
            if aliased is not None and not self.has_preference:
                self.drops[aliased] = self._reason(aliased)
        self._take_back(list(self.drops) if self.has_preference else dependent)
        if self.has_preference:
            self.drops |= {term: self._reason(term) for term in self.drops if self.may_go[term]}

    def _invert(self, drops_dependent: bool = False) -> None:
        basis, order = Basis.empty(self.design), self._order[self.retained[self._order]]
        self.basis = basis  # which frees the last one
        for chunk in chunks(len(order), _AT_ONCE):
            together = basis.residuals(order[chunk])
            # Nearly dependent terms go one by one, so that their order decides.
            if not len(together.nulls) and np.abs(together.rows).max() < FAR_FROM_EXACT**-0.5:
                basis = basis.plus(together)
                continue
            for term in order[chunk].tolist():
                residuals = basis.residuals([term])
                if len(residuals.rows) or not drops_dependent:
                    basis = basis.plus(residuals)
                elif self.has_preference and self.may_go[term]:
                    self._drop(term, UNEXPLAINED)
                else:
                    self._drop(term, _as_dependency(term, residuals.nulls, basis))
        self.basis, self.inflation = basis, Inflation(basis, self.retained)

    def _drop(self, term: int, reason: Drop) -> None:
        self.drops[term], self.retained[term] = reason, False

    def _are_over(self, scores: Floats) -> Mask:
        return (scores > self.threshold) & self.may_go

    def _drop_while_accurate(self) -> int | None:
        """Stop at a term that is aliased, whose drop changes the nulls, and return it."""
        inverse, inflation = Inverse(self.basis), self.inflation
        scores, is_aliased = inflation.scores(), inflation.is_aliased
        floor = scores[np.isfinite(scores)].max(initial=0) / _MOST_FALL
        while (over := self._are_over(scores)).any():
            if self.has_preference:
                least_wanted = int(np.where(over, self._ranks, -1).argmax())
                term = self._least_wanted_cause(least_wanted, inverse)
            else:
                term = int(np.flatnonzero(over & (scores * _SAME >= scores[over].max()))[-1])
            if is_aliased[term]:
                self._drop(term, UNEXPLAINED)
                return term
            rows = inverse.residuals([term])[1]
            inverse.subtract(rows)
            fall = inflation.remove(term, rows) / len(rows)
            reason = UNEXPLAINED if self.has_preference else Drop(scores[term], _blamed(fall))
            self._drop(term, reason)
            scores = inflation.scores()
            if scores[np.isfinite(scores)].max(initial=0) < floor:
                break
        return None

    def _least_wanted_cause(self, term: int, inverse: Inverse) -> int:
        """The less wanted term that inflates this one most; or itself, if none does so by much."""
        inflation, rivals = self.inflation, self.retained & (self._ranks > self._ranks[term])
        if not rivals.any():
            return term
        score, rows = inflation.scores()[term], inverse.residuals([term])[1]
        # Two terms raise each other's GVIF by one factor, unless they are aliased together.
        without = score * np.exp(inflation.growth(rows, -1) / max(len(rows), 1))
        if inflation.is_aliased[term]:
            for rival in np.flatnonzero(rivals & inflation.is_aliased).tolist():
                without[rival] = inverse.score_without(term, rival)
        lowest = without[rivals].min()
        if np.isinf(lowest) or lowest > _REAL_CUT * score:
            return term
        return int(np.where(rivals & (without <= lowest * _SAME), self._ranks, -1).argmax())

    def _scores_with(self, term: int, residuals: Residuals) -> Floats:
        if len(residuals.nulls):
            members = self.retained | (self.design.table.columns == term)
            return Inflation(self.basis.plus(residuals), members).scores()
        scores = self.inflation.scores(self.inflation.growth(residuals.rows, 1))
        scores[term] = residuals.score
        return scores

    def _take_back(self, terms: list[int]) -> None:
        for term in sorted(terms, key=self._ranks.item):
            residuals = self.basis.residuals([term])
            if residuals.score > self.threshold:
                continue
            if not self._are_over(self._scores_with(term, residuals)).any():
                del self.drops[term]
                self.retained[term], self.basis = True, self.basis.plus(residuals)
                self.inflation = Inflation(self.basis, self.retained)

    def _reason(self, term: int) -> Drop:
        """What taking the term back would do."""
        residuals = self.basis.residuals([term])
        if not len(rows := residuals.rows):
            return _as_dependency(term, residuals.nulls, self.basis)
        if residuals.score > self.threshold:
            return Drop(residuals.score, _blamed(self.inflation.growth(rows, 1) / len(rows)))
        scores = self._scores_with(term, residuals)
        inflated = np.where(self.may_go & self.retained, scores, 0).argmax()
        return Drop(scores[inflated], np.array([inflated]), int(inflated))


def _blamed(log_factors: Floats) -> Ints:
    """Of the terms that raise a score by these factors."""
    parts = np.expm1(log_factors)
    large = np.flatnonzero(parts > parts.max() / 10)
    return large[highest_first(parts[large], 1e-6 * parts.max())[:_MOST_BLAMED]]


def _as_dependency(term: int, nulls: Floats, basis: Basis) -> Drop:
    """The relation among as few terms as keep it exact.

    Usually those are the terms that it cannot do without. Among near-dependent ones, each may be
    dispensable though not all are, so then take in more.
    """
    design, diagonal = basis.design, np.where(basis.diagonal > 0, basis.diagonal, np.inf)
    contributions = design.by_term((nulls**2).sum(axis=0) / diagonal)
    others = np.flatnonzero(contributions > 0)
    for least in EXACT * 0.1 ** np.arange(12):
        members = np.flatnonzero(contributions > least)
        if len(members) > max(50, 0.9 * len(others)):
            break  # too long to read, however it is trimmed
        own, columns = design.span(term), design.columns(members)
        correlations = design.matrix[columns, own]
        slopes = np.linalg.lstsq(design.matrix[np.ix_(columns, columns)], correlations, 1e-14)[0]
        if np.linalg.eigvalsh(design.matrix[own, own] - correlations.T @ slopes)[-1] <= EXACT:
            nulls = np.zeros(nulls.shape)
            nulls[:, own], nulls[:, columns] = np.eye(len(nulls)), -slopes.T
            return Drop(np.inf, members, dependencies=nulls)
    return Drop(np.inf, others, dependencies=nulls)
