"""The design matrix of a linear model, as correlations: a term for each column of the table."""

from dataclasses import dataclass

import numpy as np

from fsel._base.memory import require_memory
from fsel._base.messages import listing
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.pearson.measure import correlation_matrix
from fsel._tables.columns import Kind
from fsel._tables.statistics import is_identifier, level_sizes, profile
from fsel._tables.table import Table


@dataclass(frozen=True)
class Terms:
    """A constant column has size 0, a nominal one an indicator for each level but its commonest."""

    sizes: Ints
    levels: dict[int, Ints]  # of each nominal term: its indicators' codes, and last the commonest

    @classmethod
    def of(cls, table: Table) -> "Terms":
        facts = profile(table)
        if facts.infinite.any():
            raise ValueError(
                f"`data` has infinite values in {listing(table.labels[facts.infinite])}, with "
                "which no model can be fitted. Set them to NaN, or list the columns in `ignore`."
            )
        sizes, levels, identifiers = facts.varies.astype(np.intp), {}, []
        for term in np.flatnonzero(table.of_kind(Kind.NOMINAL) & facts.varies).tolist():
            counts = level_sizes(table, term)
            others = np.flatnonzero((counts > 0) & (np.arange(len(counts)) != counts.argmax()))
            sizes[term], levels[term] = len(others), np.append(others, counts.argmax())
            identifiers += [term] * is_identifier(counts, table.n_rows)
        if identifiers:
            raise ValueError(
                f"`data` has ID-like {listing(table.labels[identifiers])}, with more levels than "
                f"half of the {table.n_rows:,} complete rows. Such a label inflates every score by "
                "chance. Leave it out with `ignore`, or merge its rare levels."
            )
        return cls(sizes, levels)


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
            whitener = self.whiteners[term] = np.linalg.inv(
                np.linalg.cholesky(self.matrix[own, own])
            )
            self.matrix[own] = whitener @ self.matrix[own]
            self.matrix[:, own] = self.matrix[:, own] @ whitener.T

    def span(self, term: int) -> slice:
        return slice(self.starts[term], self.starts[term + 1])

    def columns(self, terms: Ints | list[int]) -> Ints:
        return np.concatenate([np.arange(self.starts[t], self.starts[t + 1]) for t in terms])

    def by_term(self, per_column: Floats | Mask) -> Floats:
        sums: Floats = np.bincount(self.term_of, per_column, len(self.sizes)).astype(np.float64)
        return sums
