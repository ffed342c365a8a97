"""method="pearson"."""

from fsel._measures.column_types import are_numeric, require_columns
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import Method
from fsel._measures.mixed.correlation_ratio import CorrelationRatio
from fsel._measures.pearson.measure import Pearson
from fsel._tables.columns import Kind
from fsel._tables.levels import count_values
from fsel._tables.table import Table


def _read_columns(table: Table) -> Table:
    return require_columns(table, are_numeric(table), 'method="pearson" needs numeric columns')


def pearson_with_target(table: Table, settings: Settings) -> Measure:
    """Classes, ordered or not, get the correlation ratio; with two of them that is |r|."""
    target = table.types[-1]
    has_classes = target.levels is not None and (
        target.kind is Kind.NOMINAL or count_values(table, table.columns[-1:]).has_more[0]
    )
    return CorrelationRatio(table, settings) if has_classes else Pearson(table, settings)


PEARSON = Method("pearson", _read_columns, Pearson, pearson_with_target)
