"""method="pointbiserial": Pearson's r, between a continuous column and a two-valued one."""

import numpy as np

from fsel._base.messages import NothingToCompareWarning, warn
from fsel._base.types import Floats
from fsel._measures.measure import Settings
from fsel._measures.method import are_numeric, require_columns
from fsel._measures.pearson.measure import Pearson
from fsel._measures.replay.correlations import round_deviations
from fsel._measures.tiles import Tile, fill_across
from fsel._tables.columns import Kind
from fsel._tables.statistics import count_values
from fsel._tables.table import Table


class PointBiserial(Pearson):
    def __init__(self, table: Table, settings: Settings) -> None:
        self.two_valued = table.of_kind(Kind.ORDERED)
        layout = np.argsort(self.two_valued, kind="stable")
        super().__init__(table, settings, round_deviations, layout)

    def block(self, tile: Tile) -> Floats:
        values = np.full(tile.shape, np.nan)
        fill_across(values, tile, super().block, ~self.two_valued, self.two_valued)
        return values


def read_flags_and_measures(table: Table) -> Table:
    accepted = are_numeric(table)
    if len(others := np.flatnonzero(~accepted)):
        accepted[others] = count_values(table, others).n_values == 2
    need = 'method="pointbiserial" needs columns that are numeric or have exactly two values'
    return require_columns(table, accepted, need)


def classify_flags(table: Table) -> Table:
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
    table = table.retyped(np.flatnonzero(two_valued), kind=Kind.ORDERED)
    return table.retyped(recoded, indicated=counts.high[recoded])
