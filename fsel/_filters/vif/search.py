"""The search for terms to drop: exact dependencies, then the most inflated or least preferred.

The notation is that of `fsel._filters.vif.inverse`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask, highest_first
from fsel._filters.vif.design import Design
from fsel._filters.vif.inverse import FAR_FROM_EXACT, Basis, Inflation, Inverse, Residuals
from fsel._filters.vif.relations import Relations

# Scores within this ratio of each other are tied.
_TIE_RATIO = 1 + 1e-9
# Terms with about so many columns enter a basis together, unless they are nearly dependent.
_COLUMNS_AT_ONCE = 48
# Updates of the inverse lose as many digits as the largest score falls. Once it has fallen by
# this factor, the matrix is inverted afresh.
_LARGEST_FALL = 1000
# A term is a cause of another's score if dropping it leaves at most this share of that score.
_SHARE_WITHOUT_CAUSE = 0.8
# The reason for a high score names at most so many terms.
_MOST_CONTRIBUTORS = 3


class Drop(NamedTuple):
    """Why a term is dropped."""

    score: float  # the term's own, or that of the term that it `inflates`
    because_of: Ints  # the terms that the reason names
    inflates: int = -1  # the term that it would push over the threshold, or -1 for none
    relation: str | None = None  # the equation, for an exact dependency or a constant


# For a drop whose reason is worked out later.
UNEXPLAINED = Drop(np.nan, np.empty(0, np.intp))


class Search:
    """Select terms so that no score exceeds the threshold.

    The manual's page on multicollinearity describes the steps.

    Parameters
    ----------
    design : Design
        The terms and their correlations.
    threshold : float
        The highest score allowed.
    keep : ndarray of int
        The terms that must not be dropped.
    order : ndarray of int or None
        All terms, the most preferred first. None if there is no preference.
    start : ndarray of bool, shape (n_terms,)
        The terms that are in the model at first.

    Attributes
    ----------
    retained : ndarray of bool, shape (n_terms,)
        The selected terms.
    may_drop : ndarray of bool, shape (n_terms,)
        The terms that may be dropped, which are those outside `keep`.
    drops : dict of int to Drop
        The reason for each drop, in the order of the drops. Constant columns are not listed. A term
        in `keep` is listed if it is an exact dependency, which the caller must refuse.
    basis : Basis
        The basis of the selected terms.
    inflation : Inflation
        The scores of the selected terms.
    """

    basis: Basis
    inflation: Inflation

    def __init__(
        self, design: Design, threshold: float, keep: Ints, order: Ints | None, start: Mask
    ) -> None:
        self.design = design
        self.relations = Relations(design)
        # The threshold is kept finite, so that an infinite score always exceeds it.
        self.threshold = min(threshold * _TIE_RATIO, np.finfo(float).max)
        self.may_drop = ~np.isin(design.table.columns, keep)

        self.has_preference = order is not None
        if order is None:
            order = design.table.columns
        self._order = order[np.argsort(self.may_drop[order], kind="stable")]  # `keep` comes first
        self._ranks = np.argsort(self._order)  # 0 for the most preferred term

        self.drops: dict[int, Drop] = {}
        self.retained = start & (design.sizes > 0)  # constant columns have size 0
        self._invert()

    def scores(self) -> Floats:
        """Return each retained term's score, and NaN for the others."""
        return np.where(self.retained, self.inflation.scores().clip(1), np.nan)

    def run(self) -> None:
        """Drop exact dependencies, then inflated terms, and then take back those that fit."""
        self._drop_dependent()
        dependent = list(self.drops)

        while self._too_high(self.inflation.scores()).any():
            aliased = self._drop_while_accurate()
            self._invert()
            if aliased is not None and not self.has_preference:
                self.drops[aliased] = self._reason(aliased)

        if self.has_preference:
            self._take_back(list(self.drops))
            # Under a preference, each reason refers to the final selection.
            for term in self._in_turn([term for term in self.drops if self.may_drop[term]]):
                self.drops[term] = self._reason(term)
        else:
            # Taking back other terms would depart from the usual stepwise result.
            self._take_back(dependent)

    def _drop_dependent(self) -> None:
        """Drop each term that the more preferred ones explain exactly."""
        if len(self.basis.nulls):
            self._invert(drop_dependent=True)

    def _in_turn(self, terms: list[int]) -> Iterable[int]:
        """Return dropped terms one by one, each while the design holds it."""
        return progress(terms, "Trying the dropped columns")

    def _invert(self, drop_dependent: bool = False) -> None:
        """Compute `basis` and `inflation` afresh, from the retained terms in order of preference.

        With `drop_dependent`, a term is dropped if the terms before it explain all of it.
        """
        basis = Basis.empty(self.design)
        self.basis = basis  # frees the previous workspace before the new one is filled
        order = self._order[self.retained[self._order]]

        groups = in_groups(order, self.design.sizes, _COLUMNS_AT_ONCE)
        for group in progress(groups, "Inverting"):
            together = basis.residuals(group)
            if _is_far_from_dependent(together):
                basis = basis.extended(together)
                continue

            # Nearly dependent terms enter one by one, so that their order decides.
            for term in group.tolist():
                residuals = basis.residuals([term])
                if len(residuals.rows) or not drop_dependent:
                    basis = basis.extended(residuals)
                elif self.has_preference and self.may_drop[term]:
                    self._drop(term, UNEXPLAINED)
                else:
                    self._drop(term, self._exact_dependency(term, residuals.nulls, basis))

        self.basis = basis
        self.inflation = Inflation(basis, self.retained)

    def _drop(self, term: int, reason: Drop) -> None:
        """Record that a term is dropped."""
        self.drops[term] = reason
        self.retained[term] = False

    def _too_high(self, scores: Floats) -> Mask:
        """Return which terms outside `keep` have a score above the threshold."""
        return (scores > self.threshold) & self.may_drop

    def _least_preferred(self, among: Mask) -> int:
        """Return the least preferred of the marked terms."""
        return int(np.where(among, self._ranks, -1).argmax())

    def _drop_while_accurate(self) -> int | None:
        """Drop terms one at a time, for as long as updates of the inverse remain accurate.

        Dropping an aliased term changes the nulls, which no update can follow. In that case, stop
        and return the term. `basis` is overwritten, so `_invert` must be called afterwards.
        """
        inverse = Inverse(self.basis)
        inflation = self.inflation
        is_aliased = inflation.is_aliased
        scores = inflation.scores()
        accurate_down_to = _largest_finite(scores) / _LARGEST_FALL

        while self._too_high(scores).any():
            term = self._next_to_drop(scores, inverse)
            if is_aliased[term]:
                self._drop(term, UNEXPLAINED)
                return term

            rows = inverse.residual_rows(term)
            inverse.subtract(rows)
            log_falls = inflation.remove(term, rows)
            if self.has_preference:
                self._drop(term, UNEXPLAINED)
            else:
                # Two terms raise each other's GVIF by the same factor. So those whose GVIFs fell
                # most are those that had raised this term's score most.
                self._drop(term, Drop(scores[term], _main_contributors(log_falls / len(rows))))

            scores = inflation.scores()
            if _largest_finite(scores) < accurate_down_to:
                break
        return None

    def _next_to_drop(self, scores: Floats, inverse: Inverse) -> int:
        """Return the term to drop, given that some score is too high."""
        too_high = self._too_high(scores)
        if self.has_preference:
            return self._less_preferred_cause(self._least_preferred(too_high), inverse)
        tied_for_highest = too_high & (scores * _TIE_RATIO >= scores[too_high].max())
        return int(np.flatnonzero(tied_for_highest)[-1])

    def _less_preferred_cause(self, term: int, inverse: Inverse) -> int:
        """Return the less preferred term that inflates `term` most.

        If none of them inflates it by much, return `term` itself.
        """
        candidates = self.retained & (self._ranks > self._ranks[term])
        if not candidates.any():
            return term

        # Find the score that `term` would have without each other term. Two terms raise each
        # other's GVIF by the same factor, so one update, for dropping `term`, gives all of them.
        inflation = self.inflation
        score = inflation.scores()[term]
        rows = inverse.residual_rows(term)
        score_without = score * np.exp(inflation.log_change(rows, -1) / max(len(rows), 1))

        # That symmetry fails for two terms that are aliased with each other.
        if inflation.is_aliased[term]:
            for other in np.flatnonzero(candidates & inflation.is_aliased).tolist():
                score_without[other] = inverse.score_without(term, other)

        lowest = score_without[candidates].min()
        if np.isinf(lowest) or lowest > _SHARE_WITHOUT_CAUSE * score:
            return term
        return self._least_preferred(candidates & (score_without <= lowest * _TIE_RATIO))

    def _scores_with(self, term: int, residuals: Residuals) -> Floats:
        """Return all scores as they would be if a dropped term were taken back.

        `residuals` are those of the term on `basis`.
        """
        if len(residuals.nulls):
            # New nulls may alias other terms, which no update can follow.
            members = self.retained | (self.design.table.columns == term)
            return Inflation(self.basis.extended(residuals), members).scores()
        scores = self.inflation.scores(self.inflation.log_change(residuals.rows, 1))
        scores[term] = residuals.score
        return scores

    def _take_back(self, terms: list[int]) -> None:
        """Take back each dropped term, the most preferred first, if no score becomes too high."""
        for term in self._in_turn(sorted(terms, key=lambda term: self._ranks[term])):
            self.try_adding(term)

    def try_adding(self, term: int) -> bool:
        """Add a term to the model if no score then becomes too high, and return whether it did."""
        residuals = self.basis.residuals([term])
        if residuals.score > self.threshold:
            return False
        if self._too_high(self._scores_with(term, residuals)).any():
            return False
        self.drops.pop(term, None)
        self.retained[term] = True
        self.basis = self.basis.extended(residuals)
        self.inflation = Inflation(self.basis, self.retained)
        return True

    def _exact_dependency(self, term: int, nulls: Floats, basis: Basis) -> Drop:
        """Return the drop of a term that `basis` explains exactly."""
        predictors, nulls = _shortest_relation(term, nulls, basis)
        return Drop(np.inf, predictors, relation=self.relations.equations(term, predictors, nulls))

    def _reason(self, term: int) -> Drop:
        """Return the reason for a drop, in terms of what taking the term back would do."""
        residuals = self.basis.residuals([term])
        rows = residuals.rows
        if len(rows) == 0:
            return self._exact_dependency(term, residuals.nulls, self.basis)

        if residuals.score > self.threshold:
            log_factors = self.inflation.log_change(rows, 1) / len(rows)
            return Drop(residuals.score, _main_contributors(log_factors))

        # Its own score would pass, so name the term that it would push highest.
        scores = self._scores_with(term, residuals)
        inflated = np.where(self.may_drop & self.retained, scores, 0).argmax()
        return Drop(scores[inflated], because_of=np.array([inflated]), inflates=int(inflated))


def in_groups(terms: Ints, sizes: Ints, n_columns: int) -> list[Ints]:
    """Cut a list of terms into groups that each have about `n_columns` columns, or one term."""
    if not len(terms):
        return []
    group_of_term = (np.cumsum(sizes[terms]) - 1) // n_columns
    return np.split(terms, np.flatnonzero(np.diff(group_of_term)) + 1)


def _is_far_from_dependent(residuals: Residuals) -> bool:
    """Return whether these residuals hold no exact or nearly exact dependency."""
    if len(residuals.nulls):
        return False
    # A residual of variance v was divided by √v, so a small variance gives large coefficients.
    return bool(np.abs(residuals.rows).max() < FAR_FROM_EXACT**-0.5)


def _largest_finite(scores: Floats) -> float:
    """Return the largest finite score, or 0 if there is none."""
    return float(scores[np.isfinite(scores)].max(initial=0))


def _main_contributors(log_factors: Floats) -> Ints:
    """Return the terms that contribute most to a score, largest first.

    `log_factors` has the log of the factor by which each term raises that score. A term is named
    only if its increase is over a tenth of the largest.
    """
    increases = np.expm1(log_factors)
    largest = increases.max()
    terms = np.flatnonzero(increases > largest / 10)
    ranked = highest_first(increases[terms], tie=1e-6 * largest)
    return terms[ranked[:_MOST_CONTRIBUTORS]]


def _shortest_relation(term: int, nulls: Floats, basis: Basis) -> tuple[Ints, Floats]:
    """Return as few terms of `basis` as explain `term` exactly, and the nulls that say how.

    `nulls` are the term's residuals on the basis, with rounding noise in all of its columns.
    Usually the relation needs only the terms without which it would fail. But among nearly
    dependent terms, each may be dispensable although not all are. So the cut-off is lowered until
    the terms above it explain `term` exactly.
    """
    design = basis.design
    matrix = design.matrix
    span = design.span(term)

    # Leaving column j out of a regression raises the residual variance by slope_j² / G_jj.
    # Columns outside the basis have G_jj = 0, and contribute nothing.
    diagonal = np.where(basis.diagonal > 0, basis.diagonal, np.inf)
    contributions = design.sum_by_term((nulls**2).sum(axis=0) / diagonal)
    all_contributors = np.flatnonzero(contributions > 0)

    for cutoff in design.exact * 0.1 ** np.arange(12):
        predictors = np.flatnonzero(contributions > cutoff)
        if len(predictors) > max(50, 0.9 * len(all_contributors)):
            break  # the relation is too long to read, however it is trimmed

        # Regress the term t on the predictors p: R_pp slopes = R_pt.
        columns = design.columns(predictors)
        correlations = matrix[columns, span]
        slopes = np.linalg.lstsq(matrix[np.ix_(columns, columns)], correlations, rcond=1e-14)[0]
        residual_covariances = matrix[span, span] - correlations.T @ slopes
        if np.linalg.eigvalsh(residual_covariances)[-1] <= design.exact:
            trimmed = np.zeros(nulls.shape)
            trimmed[:, span] = np.eye(len(nulls))
            trimmed[:, columns] = -slopes.T
            return predictors, trimmed

    return all_contributors, nulls
