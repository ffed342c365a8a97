"""Columns and pairs that rest on too few rows to count."""

from fsel._base.messages import FewSharedRowsWarning, counted, pair_listing, warn
from fsel._base.numerics import Ints, Mask
from fsel._measures.presence import shared_rows
from fsel._pairs.pairs import Pairs
from fsel._tables.table import Table


def _too_few(counts: Ints, n_rows: int) -> Mask:
    return (counts < 10) & (2 * counts < n_rows)


def nearly_empty(table: Table) -> Mask:
    return _too_few(shared_rows(table, table.columns, table.columns), table.n_rows)


def split_off_thin(flagged: Pairs, table: Table) -> tuple[Pairs, Pairs]:
    """The pairs that rest on enough rows, and the others: any two rows correlate at ±1."""
    own = shared_rows(table, table.columns, table.columns)
    thin = _too_few(own[flagged.first] + own[flagged.second] - table.n_rows, table.n_rows)
    thin[thin] = _too_few(
        shared_rows(table, flagged.first[thin], flagged.second[thin]), table.n_rows
    )
    if not thin.any():
        return flagged, flagged[:0]
    warn(
        f"Not flagged, since fewer than 10 shared rows, and under half of all, say little: "
        f"{counted(thin.sum(), 'pair')} above the threshold, "
        f"{pair_listing(table.labels, flagged.first[thin], flagged.second[thin])}. R flags them; "
        "pass as_in_r=True for R's result.",
        FewSharedRowsWarning,
    )
    return flagged[~thin], flagged[thin]
