"""Exact dependencies as equations in the columns' own units."""

from functools import cached_property, partial
from numbers import Integral

import numpy as np

from fsel._base.messages import printable, show
from fsel._base.numerics import EPSILON, EXACT, Floats, Ints
from fsel._filters.vif.design import Design
from fsel._filters.vif.search import Drop
from fsel._measures.deviations import Deviations, Scale, rough_scale
from fsel._tables.batch import Batch
from fsel._tables.columns import Kind, Storage
from fsel._tables.statistics import profile
from fsel._tables.table import Table

_MOST_TERMS = 20  # as many as anyone reads, as is the next
_MOST_EQUATIONS = 5
_NEGLIGIBLE = 1e-7  # beside the largest of its kind


def _name_of(table: Table, term: int) -> str:
    """A bare number would read as a coefficient."""
    label = table.labels[term]
    return "x" * isinstance(label, Integral) + printable(label)


def constant_relation(table: Table, term: int) -> str:
    type_, name = table.types[term], _name_of(table, term)
    if type_.storage is Storage.TIME or type_.indicated is not None:
        return f"{name} is constant"
    value = float(profile(table, np.array([term])).low[0])
    if type_.levels is not None:
        return f"{name} = {show(type_.levels[int(value)])}"
    return f"{name} = {type_.origin + int(value) if type_.origin else f'{value:.12g}'}"


class Relations:
    def __init__(self, design: Design) -> None:
        self.design = design

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each of the design's columns."""
        table = self.design.indicators
        scale = rough_scale(table, table.columns)
        weight, sums, squares = table.sum_strips(table.columns, partial(_moments_of_batch, scale))
        means, variances = sums / weight, (squares - sums * sums / weight) / weight
        origins = np.array([type_.origin for type_ in table.types], np.float64)
        means = np.ldexp(means + scale.centres, -scale.exponents) + origins
        return means, np.ldexp(np.sqrt(variances), -scale.exponents)

    def written(self, term: int, drop: Drop) -> str:
        assert drop.dependencies is not None
        members = [term, *drop.because_of.tolist()]
        relations = self._solved(drop.dependencies, self.design.columns(members[::-1]))
        equations = [self._equation(row, members) for _, row in relations[:_MOST_EQUATIONS]]
        n_more = len(relations) - len(equations)
        return "; ".join(equations) + f"; and {n_more:,} more" * bool(n_more)

    def aliased(self, nulls: Floats, terms: Ints) -> list[tuple[int, int, str]]:
        """The term, code and equation of each level that numbers and earlier levels explain."""
        design, found = self.design, []
        order = sorted(terms.tolist(), key=design.terms.levels.__contains__)
        for column, row in self._solved(nulls, design.columns(order)):
            term, parts = int(design.term_of[column]), design.by_term(np.abs(row))
            others = [other for other in order if other != term and parts[other] > _NEGLIGIBLE]
            code = design.terms.levels[term][column - design.starts[term]]
            found.append((term, code, self._equation(row, [term, *others])))
        return found

    def _solved(self, nulls: Floats, order: Ints) -> list[tuple[int, Floats]]:
        """Each relation among standardised indicators, solved for the last of its columns."""
        rows, solved = nulls.copy(), {}
        for term, whitener in self.design.whiteners.items():
            rows[:, self.design.span(term)] = rows[:, self.design.span(term)] @ whitener
        is_open = np.ones(len(rows), bool)
        for column in order[::-1].tolist():
            if not is_open.any():
                break
            parts = is_open * np.abs(rows[:, column])
            if parts[pivot := parts.argmax()] ** 2 > EXACT:
                row = rows[pivot] / rows[pivot, column]
                rows -= np.outer(rows[:, column], row)
                rows[pivot], solved[column], is_open[pivot] = row, pivot, False
        return [(column, rows[pivot]) for column, pivot in reversed(solved.items())]

    def _equation(self, standardised: Floats, members: list[int]) -> str:
        """From a combination of the indicators that is constant."""
        design, (means, deviations) = self.design, self._moments
        coefficients, largest = standardised / deviations, np.abs(standardised).max()
        # A value is rounded by ε of its mean, and so the slopes by that share of its deviation.
        error = max(1e-11, EPSILON * np.abs(coefficients * means).sum() / largest)
        own = design.starts[members[0]] + np.abs(standardised[design.span(members[0])]).argmax()
        coefficients, largest = coefficients / coefficients[own], largest / abs(coefficients[own])
        # Beside large means, that error would pass for a constant.
        is_noise = np.abs(coefficients) * deviations <= _NEGLIGIBLE * largest
        shown = np.zeros(len(coefficients))
        shown[~is_noise] = [float(f"{c:.6g}") for c in coefficients[~is_noise]]
        is_round = is_noise | (np.abs(shown - coefficients) * deviations <= error * largest)
        coefficients = np.where(is_round, shown, coefficients)
        constant, terms = float(coefficients @ means), np.abs(coefficients * means)
        noise = _NEGLIGIBLE * largest + terms @ np.where(is_round, 64 * EPSILON, error)
        sides: list[list[tuple[float, str]]] = [[], []]
        for term in members:
            own, name = coefficients[design.span(term)], _name_of(design.table, term)
            if term in design.terms.levels:
                # Any level may be the baseline. The commonest coefficient leaves the fewest terms.
                own, codes = np.append(own, 0), design.terms.levels[term]
                alike = (np.abs(own[:, None] - own) <= _NEGLIGIBLE * largest).sum(axis=1)
                baseline = own[np.flatnonzero(alike == alike.max())[-1]]
                own = own - baseline
                constant = constant - baseline
                levels = design.table.types[term].levels
                names = (f"({name} == {show(levels[code])})" for code in codes)
                parts = list(zip(own, names, strict=True))
                parts = [part for part in parts if abs(part[0]) > _NEGLIGIBLE * largest]
            else:
                parts = [(own[0], self._name(term))] * bool(own[0])
            sides[term != members[0]] += parts

        unit = sides[0][0][0]
        left = _sum([(c / unit, name) for c, name in sides[0]])
        right = [(-c / unit, name) for c, name in sides[1]]
        if any(design.table.types[term].storage is Storage.TIME for term in members):
            return f"{left} = {_sum(right)} + a constant, with times in seconds"
        return f"{left} = {_sum(right, constant / unit if abs(constant) > noise else 0)}"

    def _name(self, term: int) -> str:
        table = self.design.table
        type_, name = table.types[term], _name_of(table, term)
        if type_.kind is not Kind.ORDERED or type_.levels is None:
            return name
        if type_.indicated is not None:
            return f"({name} == {show(type_.levels[int(type_.indicated)])})"
        return (
            f"({name} == {show(type_.levels[1])})" if len(type_.levels) == 2 else f"codes({name})"
        )


def _moments_of_batch(scale: Scale, batch: Batch, strip: slice) -> list[Floats]:
    deviations = Deviations(batch, scale.of(strip))
    sums, squares = deviations.totals, batch.sums(deviations.terms, deviations.terms)
    weight = batch.n_rows if batch.weights is None else batch.weights.sum()
    return [np.full(len(sums), weight), sums, squares]


def _sum(parts: list[tuple[float, str]], constant: float = 0) -> str:
    def signed(coefficient: float, text: str) -> str:
        return f"{'-' if coefficient < 0 else '+'} {text}"

    pieces = [
        signed(c, name if f"{abs(c):.6g}" == "1" else f"{abs(c):.6g}·{name}")
        for c, name in parts[:_MOST_TERMS]
    ]
    if len(parts) > _MOST_TERMS:
        pieces.append(f"+ {len(parts) - _MOST_TERMS:,} more terms")
    if constant or not pieces:
        pieces.append(signed(constant, f"{abs(constant):.8g}"))
    text = " ".join(pieces)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"
