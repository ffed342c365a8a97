"""method="mixed"."""

from functools import partial

from fsel._measures.column_types import require_plain_values
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import Method
from fsel._measures.mixed.measure import Mixed
from fsel._measures.pearson.measure import Pearson
from fsel._tables.columns import Kind
from fsel._tables.table import Table


def _measure(table: Table, settings: Settings) -> Measure:
    return (Mixed if table.of_kind(Kind.NOMINAL).any() else Pearson)(table, settings)


MIXED = Method(
    "mixed",
    partial(require_plain_values, who='method="mixed"'),
    _measure,
    _measure,
    own_reason="a label of its own in every row",
)
