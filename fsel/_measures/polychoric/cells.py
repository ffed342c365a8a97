"""The cells of many contingency tables, laid out so that their probabilities are cheap to compute.

A cell is a rectangle in the plane of the two latent variables. Its *sides* 0 and 1 are the lower
and the upper boundary of its level, in each of the two directions. With U(i, j) the probability of
the orthant beyond row side i and column side j,

    P(cell) = U(0, 0) − U(1, 0) − U(0, 1) + U(1, 1).

Only a corner with two finite cut points, an *inner corner*, needs an integral. Four cells meet at
each, so the inner corners are listed once and the cells refer to them.

In a lower tail those four terms are all near 1, and cancel. So R *mirrors* the cells there: it
reverses an axis, which makes a lower tail an upper one. Its search depends on the rounding that
results, so the same cells are mirrored here.
"""

from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.polychoric.contingency import (
    CUT_POINT,
    SHARE_ABOVE,
    SHARE_BELOW,
    Items,
    cross_tabulate,
    level_boundaries,
)

_FEWEST_EXPECTED = 5  # an empty cell with a smaller expected count may be empty by chance
_LARGEST_CORRECTION = 0.5  # of an empty cell's count


class Cells(NamedTuple):
    """The cells of many tables: pair after pair, and row by row within a pair.

    Unused levels are left out, and a pair whose correlation is undefined has no cells.
    """

    pair: Ints  # [cell]: the pair whose table it is in
    counts: Floats  # [cell]
    row_sides: Floats  # [cell, side, 3]: as in `level_boundaries`, but perhaps mirrored
    column_sides: Floats  # the same for the pair's second item
    signs: Floats  # [cell]: −1 if just one axis is mirrored, which negates ρ; otherwise 1
    corners: Ints  # [row side, column side, cell]: the inner corner there, or −1 on an edge
    h: Floats  # [inner corner]: its row cut point
    k: Floats  # [inner corner]: its column cut point
    cell_starts: Ints  # [pair + 1]: where each pair's cells start, and then their number
    corner_starts: Ints  # the same for its inner corners

    # The compiled loss writes these two, at the ρ that it was last given for each pair.
    excess: Floats  # [inner corner + 1]: see `bivariate_normal`. The last is 0, for the edges
    probabilities: Floats  # [cell]

    @classmethod
    def of(cls, items: Items, pairs: Ints) -> "Cells":
        """Return the cells of the tables of `pairs`, which is [2, pair]."""
        n_pairs = pairs.shape[1]
        pair, row_level, column_level, counts = cross_tabulate(items, pairs)
        rows = _Margins.of(pair, row_level, counts, n_pairs)
        columns = _Margins.of(pair, column_level, counts, n_pairs)

        is_defined = (rows.n_used_levels > 1) & (columns.n_used_levels > 1)
        is_kept = is_defined[pair] & rows.is_in_used_level() & columns.is_in_used_level()
        pair = pair[is_kept]
        row_sides = rows.sides(is_kept)
        column_sides = columns.sides(is_kept)

        # R mirrors the cells of the first row and column, along each axis whose level is not last.
        in_first_row = row_sides[:, 0, CUT_POINT] == -np.inf
        in_first_column = column_sides[:, 0, CUT_POINT] == -np.inf
        in_first_row_or_column = in_first_row | in_first_column
        mirrors_row = in_first_row_or_column & (row_sides[:, 1, CUT_POINT] < np.inf)
        mirrors_column = in_first_row_or_column & (column_sides[:, 1, CUT_POINT] < np.inf)
        _mirror(row_sides, mirrors_row)
        _mirror(column_sides, mirrors_column)

        # Each of the other cells owns the inner corner between its two lower sides.
        owns_corner = ~in_first_row_or_column
        owners = _corner_owners(mirrors_row, mirrors_column, columns.n_used_levels[pair])
        row_cuts = row_sides[..., CUT_POINT].T.copy()  # [side, cell]
        column_cuts = column_sides[..., CUT_POINT].T.copy()
        is_inner = np.isfinite(row_cuts)[:, None] & np.isfinite(column_cuts)
        corner_of_owner = owns_corner.cumsum() - 1
        corners = np.where(is_inner, corner_of_owner.take(owners, mode="clip"), -1)

        pair_numbers = np.arange(n_pairs + 1)
        return cls(
            pair=pair,
            counts=counts[is_kept],
            row_sides=row_sides,
            column_sides=column_sides,
            signs=np.where(mirrors_row == mirrors_column, 1.0, -1.0),
            corners=corners,
            h=row_cuts[0, owns_corner],
            k=column_cuts[0, owns_corner],
            cell_starts=pair.searchsorted(pair_numbers),
            corner_starts=pair[owns_corner].searchsorted(pair_numbers),
            excess=np.zeros(np.count_nonzero(owns_corner) + 1),
            probabilities=np.empty(len(pair)),
        )

    def correct_empty_cells(self) -> tuple[Mask, Mask]:
        """Correct, in place, each 2×2 table whose one empty cell may be empty by chance.

        The likelihood of such a table has no maximum. The cell gets half a row, or its expected
        count under independence if that is less, and the margins stay as they are.

        Return two masks of pairs: those that were corrected, and those that are now independent.
        """
        n_cells = np.diff(self.cell_starts)
        n_empty = np.bincount(self.pair, self.counts == 0, minlength=len(n_cells))
        is_candidate = (n_cells == 4) & (n_empty == 1)
        cells = self.cell_starts[:-1][is_candidate] + np.arange(4)[:, None]  # [4, candidate]

        # In the table [[a, b], [c, d]], an empty a or d has the expected count bc / n, and an empty
        # b or c has ad / n. Either way the other product is 0.
        a, b, c, d = self.counts[cells]
        expected = np.full(len(n_cells), np.inf)
        expected[is_candidate] = (a * d + b * c) / (a + b + c + d)
        is_corrected = expected < _FEWEST_EXPECTED
        is_independent = expected <= _LARGEST_CORRECTION

        correction = np.where(is_corrected, expected.clip(max=_LARGEST_CORRECTION), 0)[is_candidate]
        added_to_diagonal = np.where(np.minimum(a, d) == 0, correction, -correction)
        self.counts[cells] += np.outer([1, -1, -1, 1], added_to_diagonal)
        return is_corrected, is_independent


class _Margins(NamedTuple):
    """The row totals, or the column totals, of many tables."""

    totals: Floats  # [pair, level], padded with zeros
    flat_index: Ints  # [cell]: where its level is in the flattened `totals`
    n_used_levels: Ints  # [pair]

    @classmethod
    def of(cls, pair: Ints, level: Ints, counts: Floats, n_pairs: int) -> "_Margins":
        """Add up the cells' counts by pair and level."""
        most_levels = level.max() + 1
        flat_index = pair * most_levels + level
        totals = np.bincount(flat_index, counts, minlength=n_pairs * most_levels).astype(float)
        totals = totals.reshape(n_pairs, most_levels)
        return cls(totals, flat_index, np.count_nonzero(totals, axis=1))

    def is_in_used_level(self) -> Mask:
        """Return whether each cell's level occurs in its table."""
        return self.totals.take(self.flat_index) > 0

    def sides(self, chosen: Mask) -> Floats:
        """Return [chosen cell, side, 3]: the boundaries below and above each cell's level."""
        boundaries = level_boundaries(self.totals)
        by_level = np.stack([boundaries[:, :-1], boundaries[:, 1:]], axis=2)
        return by_level.reshape(-1, 2, 3).take(self.flat_index[chosen], axis=0)


def _mirror(sides: Floats, chosen: Mask) -> None:
    """Swap the two sides of the chosen cells, and the shares below and above each side.

    The cut points keep their signs: `Cells.signs` accounts for the reversed axis.
    """
    sides[chosen] = sides[chosen][:, ::-1, [CUT_POINT, SHARE_ABOVE, SHARE_BELOW]]


def _corner_owners(mirrors_row: Mask, mirrors_column: Mask, row_length: Ints) -> Ints:
    """Return [row side, column side, cell]: the cell whose two lower sides meet at that corner.

    That is the cell itself, or its neighbour in the next row, the next column, or both. The result
    means nothing for a corner on the edge of a table. The arguments are [cell].
    """
    side = np.arange(2)[:, None]
    rows_ahead = side ^ mirrors_row  # [side, cell]: 1 for the side that was the upper one
    columns_ahead = side ^ mirrors_column
    cell = np.arange(len(row_length))
    return np.asarray(cell + rows_ahead[:, None] * row_length + columns_ahead)
