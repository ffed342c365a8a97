"""method="pointbiserial": Pearson's r, between a continuous column and a two-valued one."""

import numpy as np

from fsel._base.messages import NothingToCompareWarning, warn
from fsel._base.types import Floats, Ints
from fsel._measures.cells import fill_across
from fsel._measures.column_types import are_numeric, require_columns
from fsel._measures.measure import Settings, Tile
from fsel._measures.method import Method
from fsel._measures.pearson.measure import Pearson
from fsel._measures.pearson.method import pearson_with_target
from fsel._measures.replay.correlations import round_deviations
from fsel._tables.columns import Kind
from fsel._tables.levels import count_values
from fsel._tables.table import Table


class PointBiserial(Pearson):
    def __init__(self, table: Table, settings: Settings) -> None:
        self.two_valued = table.of_kind(Kind.ORDERED)
        layout = np.argsort(self.two_valued, kind="stable")
        super().__init__(table, settings, round_deviations, layout)
        self.seconds_per_cell /= 2

    def block(self, tile: Tile) -> Floats:
        values = np.full(tile.shape, np.nan)
        fill_across(values, tile, super().block, ~self.two_valued, self.two_valued)
        return values


def _read_columns(table: Table) -> Table:
    accepted = are_numeric(table)
    if len(others := np.flatnonzero(~accepted)):
        accepted[others] = count_values(table, others).n_values == 2
    need = 'method="pointbiserial" needs columns that are numeric or have exactly two values'
    return require_columns(table, accepted, need)


def _read_rows(table: Table) -> Table:
    """As in R, columns are classified after sampling. A flag marks its second value."""
    counts = count_values(table, table.columns)
    two_valued = counts.n_values == 2
    for kind, columns in (("two-valued", two_valued), ("continuous", counts.has_more)):
        if not columns.any():
            warn(
                f"Point-biserial needs continuous and two-valued columns, but `data` has no {kind} "
                'one, so nothing was compared. Use method="pearson".',
                NothingToCompareWarning,
            )
            break
    recoded = np.flatnonzero(two_valued & ((counts.low != 0) | (counts.high != 1)))
    table = table.read_as(Kind.ORDERED, np.flatnonzero(two_valued))
    return table.marked(recoded, counts.high[recoded])


def _by_kind(table: Table) -> Ints:
    return table.of_kind(Kind.ORDERED).astype(int)


POINT_BISERIAL = Method(
    "pointbiserial",
    _read_columns,
    PointBiserial,
    pearson_with_target,
    _read_rows,
    uncompared_groups=_by_kind,
    on_uncompared="Point-biserial compares a continuous column with a two-valued one, so columns "
    'of the same kind were not compared; method="pearson" compares them all.',
)
