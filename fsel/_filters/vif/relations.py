"""Exact dependencies, written as equations in the columns' own units.

The search finds a dependency as a null: a constant combination of the whitened columns. It takes
four steps to turn nulls into text such as `total = a + b + 2.5·c + 100`:

1. Undo the whitening, which gives Σ_j w_j (x_j − mean_j) / sd_j = 0.
2. Solve each of these relations for one column, by Gauss-Jordan elimination.
3. Undo the standardisation, which gives Σ_j c_j x_j = Σ_j c_j mean_j with c_j = w_j / sd_j.
4. Remove what is only rounding noise, and write the rest.
"""

from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np

from fsel._base.messages import printable, show
from fsel._base.numerics import EPSILON, Floats, Ints
from fsel._filters.vif.design import Design
from fsel._tables.columns import Kind, Storage
from fsel._tables.statistics import profile
from fsel._tables.table import Table

# Nobody reads more than this, so the rest is only counted.
_MOST_SUMMANDS = 20
_MOST_EQUATIONS = 5
# A part of a relation is rounding noise if it is at most this share of the largest part.
_NEGLIGIBLE = 1e-7
# EM leaves errors of about the eigenvalues that it sets to 0, which are up to 1e-6, times a VIF.
_NEGLIGIBLE_AFTER_EM = 1e-4
_DIGITS_AFTER_EM = 4
# If all rows of a rare level lack a member of a relation, the data do not settle that level's
# weight in it, and EM leaves a small one. Such a level is not the one to solve for.
_LEAST_SHARE_AFTER_EM = 0.5


class AliasedLevel(NamedTuple):
    """A level of a nominal term whose indicator follows exactly from other columns."""

    term: int
    code: int
    equation: str


class _Summand(NamedTuple):
    """A part of an equation, such as `2.5·c`."""

    coefficient: float
    name: str


class _Relation(NamedTuple):
    """The relation Σ_j coefficients_j x_j = constant, in the units of the design's columns."""

    coefficients: Floats  # (n,)
    constant: float
    negligible: float  # a part of the sum up to this size is noise
    constant_noise: float  # a constant up to this size is noise


def constant_relation(table: Table, term: int) -> str:
    """Return the equation of a constant column, such as `a = 1`."""
    type_ = table.types[term]
    name = _column_name(table, term)
    if not profile(table, np.array([term])).count[0]:
        return f"{name} is always missing"
    if type_.storage is Storage.TIME or type_.indicated is not None:
        return f"{name} is constant"

    value = float(profile(table, np.array([term])).low[0])
    if type_.levels is not None:
        return f"{name} = {show(type_.levels[int(value)])}"
    if type_.origin:
        return f"{name} = {type_.origin + int(value)}"
    return f"{name} = {value:.12g}"


class Relations:
    """Write the exact dependencies of a design as equations."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._negligible = _NEGLIGIBLE_AFTER_EM if design.is_estimated else _NEGLIGIBLE

    def equations(self, term: int, predictors: Ints, nulls: Floats) -> str:
        """Return the equations that give a term from the `predictors` that explain it."""
        terms = [term, *predictors.tolist()]
        solved = self._solve(nulls, self.design.columns([term]))
        equations = [self._equation(weights, terms) for _, weights in solved[:_MOST_EQUATIONS]]
        if len(solved) > _MOST_EQUATIONS:
            equations.append(f"and {len(solved) - _MOST_EQUATIONS:,} more")
        return "; ".join(equations)

    def aliased(self, nulls: Floats, terms: Ints) -> list[AliasedLevel]:
        """Return the levels of `terms` that numeric columns and earlier levels explain exactly."""
        design = self.design
        nominal = [term for term in terms.tolist() if term in design.terms.levels]
        order = [term for term in terms.tolist() if term not in design.terms.levels] + nominal

        aliased = []
        for column, weights in self._solve(nulls, design.columns(nominal)):
            term = int(design.term_of[column])
            code = design.terms.levels[term][column - design.starts[term]]
            is_involved = design.sum_by_term(np.abs(weights)) > self._negligible
            others = [other for other in order if other != term and is_involved[other]]
            aliased.append(AliasedLevel(term, code, self._equation(weights, [term, *others])))
        return aliased

    @cached_property
    def _means_and_sds(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each design column, before whitening."""
        means, sds = self.design.standardisation.in_own_units()
        origins = np.array([type_.origin for type_ in self.design.indicators.types], np.float64)
        return means + origins, sds

    def _solve(self, nulls: Floats, order: Ints) -> list[tuple[int, Floats]]:
        """Solve each relation for the last of its columns in `order` (steps 1 and 2).

        Return pairs of that column and the weights w of the standardised columns, of shape (n,).
        A column has the weight 1 in its own relation, and 0 in all others.
        """
        weights = nulls.copy()
        for term, whitener in self.design.whiteners.items():
            span = self.design.span(term)
            weights[:, span] = weights[:, span] @ whitener

        pivot_of_column = {}
        is_unsolved = np.ones(len(weights), bool)
        for column in order[::-1].tolist():
            if not is_unsolved.any():
                break
            magnitudes = is_unsolved * np.abs(weights[:, column])
            pivot = magnitudes.argmax()
            if self._can_solve_for(magnitudes[pivot], weights[pivot, order]):
                pivot_row = weights[pivot] / weights[pivot, column]
                weights -= np.outer(weights[:, column], pivot_row)
                weights[pivot] = pivot_row
                pivot_of_column[column] = pivot
                is_unsolved[pivot] = False
        return [(column, weights[pivot]) for column, pivot in reversed(pivot_of_column.items())]

    def _can_solve_for(self, magnitude: float, rivals: Floats) -> bool:
        """Return whether a column whose weight has this magnitude really is part of a relation."""
        if self.design.is_estimated and magnitude < _LEAST_SHARE_AFTER_EM * np.abs(rivals).max():
            return False
        return bool(magnitude**2 > self.design.exact)

    def _in_own_units(self, weights: Floats, subject: int) -> _Relation:
        """Return a relation among standardised columns in their own units, without noise.

        It is scaled so that the weightiest column of the term `subject` has the coefficient 1.
        """
        means, sds = self._means_and_sds
        coefficients = weights / sds  # c_j = w_j / sd_j
        largest = np.abs(weights).max()  # the largest part, |c_j| sd_j

        # A stored value is rounded by about ε |mean_j|, which moves the sum by ε Σ |c_j mean_j|.
        # The coefficients are uncertain by the ratio of that to the largest part.
        relative_error = max(1e-11, EPSILON * np.abs(coefficients * means).sum() / largest)
        digits = 6
        if self.design.is_estimated:
            relative_error = max(relative_error, _NEGLIGIBLE_AFTER_EM)
            digits = _DIGITS_AFTER_EM

        span = self.design.span(subject)
        unit = coefficients[span][np.abs(weights[span]).argmax()]
        coefficients = coefficients / unit
        largest = largest / abs(unit)
        negligible = self._negligible * largest

        # Multiplied by large means, the coefficients' errors would pass for a constant. So one
        # that is within its error of 0, or of a number of few digits, is taken to be that number.
        is_zero = np.abs(coefficients) * sds <= negligible
        rounded = np.zeros(len(coefficients))
        rounded[~is_zero] = [float(f"{value:.{digits}g}") for value in coefficients[~is_zero]]
        is_round = is_zero | (np.abs(rounded - coefficients) * sds <= relative_error * largest)
        coefficients = np.where(is_round, rounded, coefficients)

        # The constant is Σ c_j mean_j. A round coefficient brings in only the error of its mean.
        constant = float(coefficients @ means)
        errors = np.where(is_round, 64 * EPSILON, relative_error)
        constant_noise = negligible + np.abs(coefficients * means) @ errors
        return _Relation(coefficients, constant, negligible, constant_noise)

    def _equation(self, weights: Floats, terms: list[int]) -> str:
        """Write a relation among standardised columns, with the first term on the left."""
        design = self.design
        relation = self._in_own_units(weights, terms[0])

        constant = relation.constant
        left: list[_Summand] = []
        right: list[_Summand] = []
        for term in terms:
            side = left if term == terms[0] else right
            coefficients = relation.coefficients[design.span(term)]
            if term in design.terms.levels:
                summands, baseline = self._level_summands(term, coefficients, relation.negligible)
                side.extend(summands)
                constant -= baseline
            elif coefficients[0] != 0:
                side.append(_Summand(coefficients[0], _single_column_name(design.table, term)))

        if design.is_estimated:  # its first levels may have small, unsettled weights
            left.sort(key=lambda summand: -abs(summand.coefficient))

        # So far, left + right = constant. Move `right` across, and make the first coefficient 1.
        unit = left[0].coefficient
        left = [_Summand(coefficient / unit, name) for coefficient, name in left]
        right = [_Summand(-coefficient / unit, name) for coefficient, name in right]

        if any(design.table.types[term].storage is Storage.TIME for term in terms):
            return f"{_write_sum(left)} = {_write_sum(right)} + a constant, with times in seconds"
        intercept = constant / unit if abs(constant) > relation.constant_noise else 0
        if design.is_estimated:
            intercept = float(f"{intercept:.{_DIGITS_AFTER_EM}g}")
        return f"{_write_sum(left)} = {_write_sum(right, intercept)}"

    def _level_summands(
        self, term: int, coefficients: Floats, negligible: float
    ) -> tuple[list[_Summand], float]:
        """Return the summands of a nominal term, and the baseline that was subtracted from them.

        The indicators of all levels sum to 1, so any number may be subtracted from all their
        coefficients and from the constant. The commonest coefficient leaves the fewest summands.
        """
        coefficients = np.append(coefficients, 0)  # the reference level has no column
        n_equal = (np.abs(coefficients[:, None] - coefficients) <= negligible).sum(axis=1)
        baseline = coefficients[np.flatnonzero(n_equal == n_equal.max())[-1]]

        table = self.design.table
        codes = self.design.terms.levels[term]
        summands = [
            _Summand(coefficient, _indicator_name(table, term, code))
            for coefficient, code in zip(coefficients - baseline, codes, strict=True)
            if abs(coefficient) > negligible
        ]
        return summands, baseline


def _column_name(table: Table, term: int) -> str:
    """Return the name of a table's column, for use in an equation."""
    label = table.labels[term]
    if isinstance(label, Integral):
        return f"x{printable(label)}"  # a bare number would read as a coefficient
    return printable(label)


def _indicator_name(table: Table, term: int, code: int) -> str:
    """Return the name of a level's indicator, such as `(garage == 'none')`."""
    level = table.types[term].levels[code]
    return f"({_column_name(table, term)} == {show(level)})"


def _single_column_name(table: Table, term: int) -> str:
    """Return the name of a term that is not nominal, showing how any levels are coded."""
    type_ = table.types[term]
    if type_.kind is not Kind.ORDERED or type_.levels is None:
        return _column_name(table, term)
    if type_.indicated is not None:
        return _indicator_name(table, term, int(type_.indicated))
    if len(type_.levels) == 2:
        return _indicator_name(table, term, 1)
    return f"codes({_column_name(table, term)})"


def _write_sum(summands: list[_Summand], constant: float = 0) -> str:
    """Write one side of an equation, such as `a - 2.5·c + 100`."""
    pieces = []
    for coefficient, name in summands[:_MOST_SUMMANDS]:
        magnitude = f"{abs(coefficient):.6g}"
        product = name if magnitude == "1" else f"{magnitude}·{name}"
        pieces.append(f"{_sign(coefficient)} {product}")
    if len(summands) > _MOST_SUMMANDS:
        pieces.append(f"+ {len(summands) - _MOST_SUMMANDS:,} more terms")
    if constant != 0 or not pieces:
        pieces.append(f"{_sign(constant)} {abs(constant):.8g}")

    text = " ".join(pieces)
    if text.startswith("+ "):
        return text.removeprefix("+ ")
    return "-" + text.removeprefix("- ")


def _sign(number: float) -> str:
    """Return the operator that joins this number to a sum."""
    return "-" if number < 0 else "+"
