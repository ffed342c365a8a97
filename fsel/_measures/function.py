"""A measure that the caller gives as a function of two arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fsel._base.arguments import is_number
from fsel._base.memory import require_memory
from fsel._base.messages import pair_listing, show
from fsel._base.numerics import SAME_SCORE, Floats, Ints
from fsel._measures.measure import Measure, Schedule, Settings, Stored
from fsel._measures.method import Method, on_whole_columns, require_plain_values
from fsel._measures.tiles import Tile, block_of_cells
from fsel._tables.columns import Kind
from fsel._tables.table import MemoryTable

PairFunction: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], Any]

_ROUNDING_SLACK = 1e-9  # beyond ±1, which a one-pass formula can leave


class FunctionMeasure(Measure):
    """Calls the function on each pair's shared rows, with the earlier column first."""

    tolerance = SAME_SCORE

    def __init__(self, function: PairFunction, table: MemoryTable, settings: Settings) -> None:
        self.function = function
        self.table = table
        self.n_columns = table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)
        workers = table.usable(settings.workers)
        self.schedule = Schedule(workers, tile_width=16, seconds_per_cell=1e-4)

    def block(self, tile: Tile) -> Floats:
        columns = {column: self.table.read_one(column) for column in {*tile.left, *tile.right}}

        def cells(first: Ints, second: Ints) -> Floats:
            pairs = np.sort([first, second], axis=0).T.tolist()
            return np.array([self._cell(i, j, columns[i], columns[j]) for i, j in pairs], float)

        return block_of_cells(cells, tile)

    def _cell(self, first: int, second: int, x: Floats, y: Floats) -> float:
        """Return the function's value for two columns, whose values are x and y."""
        shared = ~(np.isnan(x) | np.isnan(y))
        x, y = x[shared], y[shared]
        if len(x) < self.fewest_rows or (x == x[0]).all() or (y == y[0]).all():
            return np.nan

        def pair() -> str:
            return pair_listing(self.table.labels, [first], [second])

        try:
            value = self.function(self._decoded(first, x), self._decoded(second, y))
        except Exception as error:
            error.__notes__ = [*getattr(error, "__notes__", ()), f"`method` failed on {pair()}."]
            raise
        if isinstance(value, np.ndarray) and not value.ndim:
            value = np.nan if np.ma.is_masked(value) else value.item()
        if not is_number(value) or abs(value) > 1 + _ROUNDING_SLACK:
            error_class = ValueError if is_number(value) else TypeError
            raise error_class(
                f"`method` must return one number from -1 to 1, or NaN; for {pair()} it returned "
                f"{show(value)}."
            )
        return float(np.clip(value, -1, 1))

    def _decoded(self, column: int, values: Floats) -> NDArray[Any]:
        """Return a nominal column as its levels, so that its codes cannot pass for numbers."""
        type_ = self.table.types[column]
        if type_.kind is Kind.NOMINAL:
            return np.asarray(type_.levels, object)[values.astype(np.intp)]
        return values


def method_of(function: PairFunction) -> Method:
    """Return the record of a method that the caller gives as a function."""

    def whole_matrix(table: MemoryTable, settings: Settings) -> Measure:
        """Store the matrix, so that the function is called just once for each pair."""
        require_memory(
            8 * table.n_columns**2,
            f"The matrix of {table.n_columns:,} columns, which a function as `method` needs,",
            "Examine fewer columns at a time.",
        )
        return Stored(FunctionMeasure(function, table, settings).whole_matrix(), SAME_SCORE)

    return Method(
        name="function",
        read_columns=partial(require_plain_values, "A function as `method`"),
        measure=on_whole_columns(whole_matrix),
        measure_with_target=on_whole_columns(partial(FunctionMeasure, function)),
        ranks_target=True,
        ranks_infinity=True,
        own_reason="a NaN from the function",
    )
