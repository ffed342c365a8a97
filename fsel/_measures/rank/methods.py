"""method="spearman" and method="kendall"."""

from functools import partial

from fsel._measures.column_types import have_an_order, require_columns
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import MakeMeasure, Method
from fsel._measures.mixed.correlation_ratio import CorrelationRatio
from fsel._measures.rank.spearman import Spearman
from fsel._tables.columns import Kind
from fsel._tables.table import Table


def _read_columns(name: str, table: Table) -> Table:
    need = f'method="{name}" needs numeric, ordered or two-valued columns'
    return require_columns(table, have_an_order(table), need, orders=True)


def ranks_with_target(measure: MakeMeasure, table: Table, settings: Settings) -> Measure:
    """Classes without an order get the correlation ratio."""
    return (CorrelationRatio if table.types[-1].kind is Kind.NOMINAL else measure)(table, settings)


def _kendall(table: Table, settings: Settings) -> Measure:
    from fsel._measures.rank.kendall import Kendall  # loads numba

    return Kendall(table, settings)


SPEARMAN = Method(
    "spearman",
    partial(_read_columns, "spearman"),
    Spearman,
    partial(ranks_with_target, Spearman),
    ranks_target=True,
    ranks_infinity=True,
)
KENDALL = Method(
    "kendall",
    partial(_read_columns, "kendall"),
    _kendall,
    partial(ranks_with_target, _kendall),
    instead_for_weights='Use method="spearman".',
    ranks_target=True,
    ranks_infinity=True,
)
