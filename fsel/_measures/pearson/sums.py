"""The sums behind Pearson's r, for a tile and over all batches of rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.measure import Tile
from fsel._measures.pearson.deviations import Deviations, Scale
from fsel._tables.batch import BatchReader, products
from fsel._tables.columns import LARGEST_EXACT
from fsel._tables.table import Table


class Sums(NamedTuple):
    """For each pair, over its shared rows: arrays that broadcast to [left, right].

    From `weight` on they are double-doubles if the values were split.
    """

    n_rows: Any
    n_infinite: Any
    are_whole: bool  # all values were whole numbers, as far as that was checked
    weight: Any
    xy: Any
    x: Any
    xx: Any
    y: Any = None  # left out until the end if the tile is symmetric
    yy: Any = None

    @property
    def are_exact(self) -> bool:
        """Although the values were not split; and double-doubles will bear the cancellation."""

        def suffice(sums: Floats, squares: Floats) -> bool:
            spread = np.fmax(squares - sums * sums / self.weight, 0.5)
            return bool((squares < np.minimum(2.0**28 * spread, LARGEST_EXACT)).all())

        return self.are_whole and suffice(self.x, self.xx) and suffice(self.y, self.yy)

    def joined(self, later: "Sums") -> "Sums":
        totals: Any = (None if a is None else a + b for a, b in zip(self, later, strict=True))
        return Sums(*totals)._replace(are_whole=self.are_whole and later.are_whole)

    def mirrored(self) -> "Sums":
        """With what a symmetric tile leaves out."""
        if self.y is not None:
            return self
        return self._replace(y=transposed(self.x), yy=transposed(self.xx))

    def transposed(self) -> "Sums":
        n_rows, n_infinite, _, weight, xy, x, xx, y, yy = map(transposed, self)
        return Sums(n_rows, n_infinite, self.are_whole, weight, xy, y, yy, x, xx)


def at_cells(rows: Ints, columns: Ints, total: Any) -> Any:
    """Cells of an array that stands for [left, right], though it may be one row or column."""
    if not np.ndim(total):
        return total
    if total.shape[1] == 1:
        return total[rows, 0] if len(total) > 1 else total[0]
    return total[rows, columns] if len(total) > 1 else total[0, columns]


def transposed(total: Any) -> Any:
    return total.map(np.transpose) if isinstance(total, DoubleDouble) else np.transpose(total)


@np.errstate(all="ignore")
def sums_of_batch(tile: Tile, left: Scale, right: Scale, read: BatchReader) -> Sums:
    x = Deviations(read(tile.left), left)
    y = x if tile.symmetric else Deviations(read(tile.right), right)
    n_rows = x.presence.shared(y.presence)
    weight = x.weight(partial(x.presence.shared, y.presence), n_rows)
    xy = x.sum_of_products(
        lambda a, b: products(x.batch.matrix(a), y.batch.matrix(b)), x.terms, y.terms
    )
    are_whole = x.are_whole and y.are_whole
    if tile.symmetric and not (x.is_split or len(x.presence.gappy)):
        # The usual case has its moments already, and a long table feels each further step.
        return Sums(n_rows, 0.0, are_whole, weight, xy, x.totals[:, None], xy.diagonal()[:, None])
    *of_x, x_infinite = x.beside(y)
    if tile.symmetric:
        return Sums(n_rows, x_infinite + transposed(x_infinite), are_whole, weight, xy, *of_x)
    *of_y, y_infinite = map(transposed, y.beside(x))
    return Sums(n_rows, x_infinite + y_infinite, are_whole, weight, xy, *of_x, *of_y)


def tile_sums(table: Table, tile: Tile, left: Scale, right: Scale) -> Sums:
    of_batch = partial(sums_of_batch, tile, left, right)
    return table.sum_batches(of_batch, max(tile.shape), Sums.joined, keep_sparse=True).mirrored()
