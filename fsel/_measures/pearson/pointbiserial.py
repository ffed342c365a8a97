"""Point-biserial correlation: Pearson's, between a continuous column and a two-valued one."""

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.cells import BlockFunction, fill_cells
from fsel._measures.exact.rounding import round_deviations
from fsel._measures.measure import Gaps
from fsel._measures.pearson.measure import Pearson
from fsel._tables.table import ALL, Table, row_blocks

_FIRST_LOOK = 32  # rows, which settle most continuous columns


class PointBiserial(Pearson):
    def __init__(self, table: Table, gaps: Gaps) -> None:
        n_values, low, self.second_value = count_values(table)
        self.two_valued, self.continuous = n_values == 2, n_values > 2
        self.recoded = self.two_valued & ((low != 0) | (self.second_value != 1))
        super().__init__(table, gaps)
        self.rounding = round_deviations
        self.seconds_per_cell /= 2

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        """The table with each two-valued column as the indicator of its second value."""
        values = self.table.read(columns, rows)
        if (recoded := self.recoded[columns]).any():
            values, raw = values.copy(), values[recoded]
            second = raw == self.second_value[columns[recoded], None]
            values[recoded] = np.where(np.isnan(raw), np.nan, second)
        return values

    def _layout(self) -> Ints:
        return np.argsort(self.two_valued, kind="stable")

    def block(self, left: Ints, right: Ints) -> Floats:
        return self._across_kinds(super().block, left, right)

    def exact_block(self, left: Ints, right: Ints) -> Floats:
        return self._across_kinds(super().exact_block, left, right)

    def _across_kinds(self, block: BlockFunction, left: Ints, right: Ints) -> Floats:
        values = np.full((len(left), len(right)), np.nan)
        fill_cells(values, left, right, block, self.continuous, self.two_valued)
        return values


def count_values(table: Table) -> tuple[Ints, Floats, Floats]:
    """Each column's number of distinct values, up to 3; and, if fewer, the lowest and highest."""
    low, high = np.full((2, table.n_columns), np.nan)
    many = np.zeros(table.n_columns, bool)
    for rows in [slice(_FIRST_LOOK), *row_blocks(table.n_rows, table.n_columns)]:
        if not len(columns := np.flatnonzero(~many)):
            break
        values = table.read(columns, rows)
        lowest = np.fmin(low[columns], np.fmin.reduce(values, axis=1))
        highest = np.fmax(high[columns], np.fmax.reduce(values, axis=1))
        for seen in (values, low[columns, None], high[columns, None]):
            many[columns] |= ((lowest[:, None] < seen) & (seen < highest[:, None])).any(axis=1)
        low[columns], high[columns] = lowest, highest
    return (low <= high).astype(int) + (low < high) + many, low, high
