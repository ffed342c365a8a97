"""Cutting the matrix into tiles, and handing them to the workers."""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from fsel._base.messages import progress
from fsel._base.types import Ints
from fsel._base.workers import Outcome, Workers
from fsel._measures.measure import Measure
from fsel._tables.table import runs

AnyMeasure = TypeVar("AnyMeasure", bound=Measure)


class Tile(NamedTuple):
    """A block of the matrix, on or above its diagonal."""

    left: slice
    right: slice

    def columns(self) -> tuple[Ints, Ints]:
        left, right = (np.arange(side.start, side.stop) for side in self)
        return left, left if self.left == self.right else right


def map_tiles(
    function: Callable[[AnyMeasure, Tile], Outcome], measure: AnyMeasure, workers: Workers
) -> Iterable[tuple[Tile, Outcome]]:
    """Apply a function to each tile of the matrix's upper half."""
    width = measure.tile_width
    if workers.configured and measure.can_travel:
        # A task costs more to send than to hand to a thread, but every worker should get several.
        width *= 1 if measure.uses_blas else 3
        width = min(width, -(-measure.n_columns // (2 * workers.count)))
    strips = runs(measure.n_columns, width)
    # The diagonal's tiles are half the work, so coming last they even out the workers' loads.
    tiles = [Tile(*pair) for pair in combinations(strips, 2)] + [Tile(s, s) for s in strips]
    seconds = measure.seconds_per_cell * measure.n_columns**2 / 2
    if not measure.can_travel:
        workers = workers.at_home()
    outcomes = workers.map(function, measure, tiles, seconds, measure.uses_blas)
    return progress(zip(tiles, outcomes, strict=True), "Correlating", len(tiles))


def kernel_width(seconds_per_cell: float, n_columns: int) -> int:
    """A tile width for compiled loops, which Ctrl-C cannot stop: brief tiles, and several."""
    return int(np.clip(np.sqrt(0.03 / seconds_per_cell), 1, min(256, max(n_columns // 6, 64))))
