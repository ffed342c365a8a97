"""Exact dependencies as equations in the columns' own units."""

from functools import cached_property, partial

import numpy as np

from fsel._base.messages import printable, show
from fsel._base.numerics import Floats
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


def constant_relation(table: Table, term: int) -> str:
    type_, name = table.types[term], printable(table.labels[term])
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

    def written(self, drop: Drop) -> str:
        from scipy import linalg  # slow to load

        assert drop.dependencies is not None
        design, (means, deviations) = self.design, self._moments
        relations, members = drop.dependencies.copy(), [drop.term, *drop.because_of.tolist()]
        for term in design.whiteners.keys() & members:
            relations[:, design.span(term)] = (
                relations[:, design.span(term)] @ design.whiteners[term]
            )
        # Of several relations, take those that each have a level of the dropped term to themselves.
        own = relations[:, design.span(drop.term)]
        pivots = np.sort(linalg.qr(own, mode="r", pivoting=True)[1][: len(own)])
        relations = np.linalg.solve(own[:, pivots], relations) / deviations
        equations = [self._equation(row, members, means) for row in relations[:_MOST_EQUATIONS]]
        more = f"; and {len(own) - len(equations):,} more" * (len(own) > len(equations))
        return "; ".join(equations) + more

    def _equation(self, coefficients: Floats, members: list[int], means: Floats) -> str:
        """From a combination of the indicators that is constant."""
        design, deviations = self.design, self._moments[1]
        constant, largest = float(coefficients @ means), np.abs(coefficients * deviations).max()
        noise = _NEGLIGIBLE * largest + 1e-11 * np.abs(coefficients * means).sum()
        sides: list[list[tuple[float, str]]] = [[], []]
        for term in members:
            own, name = coefficients[design.span(term)], printable(design.table.labels[term])
            if term in design.terms.levels:
                # Any level may be the baseline. The commonest coefficient leaves the fewest terms.
                own, codes = np.append(own, 0), design.terms.levels[term]
                alike = (np.abs(own[:, None] - own) <= _NEGLIGIBLE * largest).sum(axis=1)
                baseline = own[np.flatnonzero(alike == alike.max())[-1]]
                own = own - baseline
                constant = constant - baseline
                levels = design.table.types[term].levels
                parts = [
                    (c, f"({name} == {show(levels[code])})")
                    for c, code in zip(own, codes, strict=True)
                ]
                parts = [part for part in parts if abs(part[0]) > _NEGLIGIBLE * largest]
            else:
                is_real = abs(own[0] * deviations[design.starts[term]]) > _NEGLIGIBLE * largest
                parts = [(own[0], self._name(term))] * bool(is_real)
            sides[term != members[0]] += parts

        unit = sides[0][0][0]
        left = _sum([(c / unit, name) for c, name in sides[0]])
        right = [(-c / unit, name) for c, name in sides[1]]
        if any(design.table.types[term].storage is Storage.TIME for term in members):
            return f"{left} = {_sum(right)} + a constant, with times in seconds"
        return f"{left} = {_sum(right, constant / unit if abs(constant) > noise else 0)}"

    def _name(self, term: int) -> str:
        table = self.design.table
        type_, name = table.types[term], printable(table.labels[term])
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
