"""Cutting the matrix into tiles, and handing them to the workers."""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import TypeVar

import numpy as np

from fsel._base.memory import runs
from fsel._base.messages import progress
from fsel._base.workers import Outcome, Workers, blas_threads
from fsel._measures.measure import Measure, Tile

AnyMeasure = TypeVar("AnyMeasure", bound=Measure)


def map_tiles(
    function: Callable[[AnyMeasure, Tile], Outcome],
    measure: AnyMeasure,
    tiles: list[Tile],
    workers: Workers,
) -> Iterable[tuple[Tile, Outcome]]:
    if not measure.can_travel:
        workers = workers.local()
    if measure.replaces_blas and not workers.remote:
        workers = Workers(max(workers.count, blas_threads()))
    seconds = measure.seconds_per_cell * sum(len(tile.left) * len(tile.right) for tile in tiles)
    outcomes = workers.map(function, measure, tiles, seconds, measure.uses_blas)
    return zip(tiles, outcomes, strict=True)


def map_upper_half(
    function: Callable[[AnyMeasure, Tile], Outcome], measure: AnyMeasure, workers: Workers
) -> Iterable[tuple[Tile, Outcome]]:
    """Apply a function to each tile on or above the matrix's diagonal."""
    width = measure.tile_width
    if workers.remote and measure.can_travel:
        # A task costs more to send than to hand to a thread, but every worker should get several.
        width *= 1 if measure.uses_blas else 3
        width = min(width, -(-measure.n_columns // (2 * workers.count)))
    strips = [np.arange(run.start, run.stop) for run in runs(measure.n_columns, width)]
    # The diagonal's tiles are half the work, so coming last they even out the workers' loads.
    tiles = [Tile(*pair) for pair in combinations(strips, 2)] + list(map(Tile.square, strips))
    return progress(map_tiles(function, measure, tiles, workers), "Correlating", len(tiles))


def cut_up(tile: Tile, width: int) -> list[tuple[slice, slice]]:
    """The rows and columns of pieces of a tile."""
    return [(a, b) for a in runs(len(tile.left), width) for b in runs(len(tile.right), width)]


def kernel_width(seconds_per_cell: float, n_columns: int) -> int:
    """A tile width for compiled loops, which Ctrl-C cannot stop: brief tiles, and several."""
    return int(np.clip(np.sqrt(0.03 / seconds_per_cell), 1, min(256, max(n_columns // 6, 64))))
