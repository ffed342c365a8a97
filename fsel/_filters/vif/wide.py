"""The search in a design with at least as many columns as rows.

Its correlation matrix may be huge, but fewer terms than rows can ever be retained. So the search
works in small designs, each of which has the retained terms and the next few others.
"""

from collections.abc import Iterator

import numpy as np

from fsel._base.messages import progress
from fsel._base.numerics import EXACT, Floats, Ints
from fsel._filters.vif.design import Design, inverse_root, require_room_for_design
from fsel._filters.vif.inverse import Basis, Inflation
from fsel._filters.vif.relations import Relations
from fsel._filters.vif.search import UNEXPLAINED, Search, in_groups
from fsel._measures.standardisation import Standardisation
from fsel._tables.batch import row_sums

# Columns in each small design. More would slow every step, and fewer would need more designs.
_OTHER_COLUMNS = 256


class WideSearch(Search):
    """A `Search` that never forms the whole matrix. It needs an order of preference.

    `first_scores` are the scores before any drop.
    """

    def __init__(self, whole: Design, threshold: float, keep: Ints, order: Ints) -> None:
        # Each small design reads the table again.
        self._table = whole.table.gathered()
        self._terms = whole.terms

        whole = Design(self._table, self._terms)
        basis = _basis_from_rows(whole)
        self._rank = basis.rank
        varies = whole.sizes > 0
        self.first_scores = np.where(varies, Inflation(basis, varies).scores().clip(1), np.nan)

        none = np.zeros(len(varies), bool)
        super().__init__(Design(self._table, self._terms.among(none)), threshold, keep, order, none)

    def _focus_on(self, others: Ints) -> None:
        """Change to the design of the retained terms and these others. `_invert` must follow."""
        members = self.retained.copy()
        members[others] = True
        self.design = Design(self._table, self._terms.among(members), fills_means=True)
        self.relations = Relations(self.design)

    def _drop_dependent(self) -> None:
        order = self._order[self._terms.sizes[self._order] > 0]
        for group in in_groups(order, self._terms.sizes, _OTHER_COLUMNS):
            # Once the retained terms span all the others, only one in `keep` needs its relation.
            if self.basis.rank >= self._rank and self.may_drop[group].all():
                self.drops |= dict.fromkeys(group.tolist(), UNEXPLAINED)
                continue
            self._focus_on(group)
            self.retained[group] = True
            self._invert(drop_dependent=True)

    def _in_turn(self, terms: list[int]) -> Iterator[int]:
        groups = in_groups(np.array(terms, np.intp), self._terms.sizes, _OTHER_COLUMNS)
        for group in progress(groups, "Trying the dropped columns"):
            self._focus_on(group)
            self._invert()
            yield from group.tolist()


def _basis_from_rows(design: Design) -> Basis:
    """Return what `Inflation` needs of the whole design's basis, from a matrix of the rows' size.

    Let R = Z Zᵀ, and Zᵀ Z = U Λ Uᵀ without its zero eigenvalues. Then V = Z U Λ^(−1/2) spans the
    combinations that vary, B = Λ^(−1/2) Vᵀ, and Nᵀ N = I − V Vᵀ. Only each term's own block of
    Nᵀ N is ever read, so `nulls` holds a root of each block in place of N.
    """
    vectors = _whitened_vectors(design)
    eigenvalues, axes = np.linalg.eigh(vectors.T @ vectors)
    varies = eigenvalues > EXACT
    spanning = vectors @ (axes[:, varies] / np.sqrt(eigenvalues[varies]))  # V
    rows = (spanning / np.sqrt(eigenvalues[varies])).T

    nulls = np.zeros((design.sizes.max(), len(vectors)))
    nulls[0] = np.sqrt((1 - row_sums(spanning, spanning)).clip(0))
    for term in np.flatnonzero(design.sizes > 1).tolist():
        block = spanning[design.span(term)]
        shares, directions = np.linalg.eigh(np.eye(len(block)) - block @ block.T)
        nulls[: len(block), design.span(term)] = (directions * np.sqrt(shares.clip(0))).T
    return Basis(design, rows, len(rows), nulls, diagonal=row_sums(rows.T, rows.T))


def _whitened_vectors(design: Design) -> Floats:
    """Return Z as [column, row]: the centred columns, orthonormal within each term."""
    table = design.indicators.gathered()
    require_room_for_design(table.n_columns, n_doubles=4 * table.n_rows * table.n_columns)
    vectors = Standardisation.of(table).mean_filled_scores(table.read(table.columns))
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    # Beside a large mean, the rounding of that mean would pass for a further dimension.
    vectors -= (vectors @ weights / weights.sum())[:, None]
    vectors *= np.sqrt(weights)
    vectors /= np.sqrt(row_sums(vectors, vectors))[:, None]
    for term in np.flatnonzero(design.sizes > 1).tolist():
        block = vectors[design.span(term)]
        block[:] = inverse_root(block @ block.T) @ block
    return vectors
