"""The design matrix of a linear model, as correlations: a term for each column of the table."""

from dataclasses import dataclass

import numpy as np

from fsel._base.memory import require_memory
from fsel._base.messages import listing
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.pearson.measure import correlation_matrix
from fsel._tables.columns import Kind, Storage, alphabetical
from fsel._tables.statistics import is_identifier, level_sizes, profile
from fsel._tables.table import Table


@dataclass(frozen=True)
class Terms:
    """A constant column has size 0, a nominal one an indicator for each level but its commonest."""

    sizes: Ints
    levels: dict[int, Ints]  # of each nominal term: its indicators' codes, and last the commonest
    seen: dict[int, Ints]  # of each term with levels: the codes that occur, in R's order

    @classmethod
    def of(cls, table: Table) -> "Terms":
        facts = profile(table)
        if facts.infinite.any():
            raise ValueError(
                f"`data` has infinite values in {listing(table.labels[facts.infinite])}, with "
                "which no model can be fitted. Set them to NaN, or list the columns in `ignore`."
            )
        coded = np.flatnonzero([type_.levels is not None for type_ in table.types] & facts.varies)
        sizes, levels, seen, identifiers = facts.varies.astype(np.intp), {}, {}, []
        for term, counts in zip(coded.tolist(), level_sizes(table, coded), strict=True):
            type_, codes = table.types[term], np.flatnonzero(counts)
            if type_.storage is Storage.TEXT:
                codes = np.array(sorted(codes, key=lambda code: alphabetical(type_.levels[code])))
            seen[term], commonest = codes, codes[counts[codes].argmax()]
            if type_.kind is Kind.NOMINAL:
                sizes[term] = len(codes) - 1
                levels[term] = np.append(codes[codes != commonest], commonest)
                identifiers += [term] * is_identifier(len(codes), table.n_rows)
        if identifiers:
            raise ValueError(
                f"`data` has ID-like {listing(table.labels[identifiers])}, with more levels than "
                f"half of the {table.n_rows:,} complete rows. Such a column inflates every score "
                "by chance. Leave it out with `ignore`, or merge its rare levels."
            )
        return cls(sizes, levels, seen)


class Design:
    """Each nominal term's indicators are turned into uncorrelated columns of variance 1.

    Its generalised VIF is then the determinant of its block of the inverse matrix.
    """

    def __init__(self, table: Table, terms: Terms) -> None:
        self.table, self.terms, self.sizes = table, terms, terms.sizes
        self.starts = np.cumsum([0, *terms.sizes])
        self.term_of = np.repeat(table.columns, terms.sizes)
        require_memory(
            4 * 8 * len(self.term_of) ** 2,
            f"A design of {len(self.term_of):,} columns",
            "Leave out columns with many levels, or prune with `fs_correlation` first.",
        )
        self.indicators = table.take_columns(self.term_of)
        for term, codes in terms.levels.items():
            self.indicators = self.indicators.retyped(self.columns([term]), indicated=codes[:-1])
        self.matrix = correlation_matrix(self.indicators) if len(self.term_of) else np.empty((0, 0))

        self.whiteners: dict[int, Floats] = {}
        for term in np.flatnonzero(terms.sizes > 1).tolist():
            own = self.span(term)
            whitener = self.whiteners[term] = inverse_root(self.matrix[own, own])
            self.matrix[own] = whitener @ self.matrix[own]
            self.matrix[:, own] = self.matrix[:, own] @ whitener.T

    def span(self, term: int) -> slice:
        return slice(self.starts[term], self.starts[term + 1])

    def columns(self, terms: Ints | list[int]) -> Ints:
        spans = [np.arange(self.starts[term], self.starts[term + 1]) for term in terms]
        return np.concatenate([np.empty(0, np.intp), *spans])

    def by_term(self, per_column: Floats | Mask) -> Floats:
        sums: Floats = np.bincount(self.term_of, per_column, len(self.sizes)).astype(np.float64)
        return sums


def inverse_root(matrix: Floats) -> Floats:
    """L⁻¹, where L Lᵀ is the matrix."""
    return matrix**-0.5 if len(matrix) == 1 else np.linalg.inv(np.linalg.cholesky(matrix))
