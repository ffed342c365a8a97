"""A measure that the caller gives as a function of two arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fsel._base.arguments import is_number
from fsel._base.memory import require_memory
from fsel._base.messages import pair_listing, show
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures.cells import block_of_cells
from fsel._measures.column_types import require_plain_values
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.method import Method
from fsel._tables.columns import Kind
from fsel._tables.table import Table

PairFunction: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], Any]

_ROUNDING_SLACK = 1e-9


class FunctionMeasure(Measure):
    tolerance, is_dear = SAME_SCORE, True

    def __init__(self, function: PairFunction, table: Table, settings: Settings) -> None:
        self.function, self.table, self.n_columns = function, table.in_memory(), table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)
        self.seconds_per_cell, self.tile_width, self.can_travel = 1e-4, 16, self.table.can_travel

    def block(self, tile: Tile) -> Floats:
        columns = {column: self.table.read_one(column) for column in {*tile.left, *tile.right}}

        def cells(first: Ints, second: Ints) -> Floats:
            pairs = np.sort([first, second], axis=0).T.tolist()
            return np.array([self._cell(i, j, columns[i], columns[j]) for i, j in pairs], float)

        return block_of_cells(cells, tile)

    def _cell(self, first: int, second: int, x: Floats, y: Floats) -> float:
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
            raise (ValueError if is_number(value) else TypeError)(
                f"`method` must return one number from -1 to 1, or NaN; for {pair()} it returned "
                f"{show(value)}."
            )
        return float(np.clip(value, -1, 1))

    def _decoded(self, column: int, values: Floats) -> NDArray[Any]:
        """Labels go as labels, so that a function for numbers cannot take their codes for any."""
        type_ = self.table.types[column]
        if type_.kind is Kind.NOMINAL:
            return np.asarray(type_.levels, object)[values.astype(np.intp)]
        return values


def method_of(function: PairFunction) -> Method:
    def whole_matrix(table: Table, settings: Settings) -> Measure:
        require_memory(
            8 * table.n_columns**2,
            f"The matrix of {table.n_columns:,} columns, which a function as `method` needs,",
            "Examine fewer columns at a time.",
        )
        return FunctionMeasure(function, table, settings)

    return Method(
        "function",
        partial(require_plain_values, who="A function as `method`"),
        whole_matrix,
        partial(FunctionMeasure, function),
        instead_for_weights='Compute the weighted matrix yourself, and pass method="precomputed".',
        ranks_target=True,
        ranks_infinity=True,
        own_reason="a NaN from the function",
    )
