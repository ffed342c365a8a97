"""Columns and pairs that rest on too few rows to count. Such a pair is called thin."""

from fsel._base.messages import FewSharedRowsWarning, counted, pair_listing, warn
from fsel._base.numerics import Ints, Mask
from fsel._measures.presence import shared_rows
from fsel._pairs.pairs import Pairs
from fsel._tables.table import Table

_ENOUGH_ROWS = 10


def nearly_empty(table: Table) -> Mask:
    """Return a mask of the columns that have too few observed values."""
    return _too_few(_observed_counts(table), table.n_rows)


def split_off_thin(flagged: Pairs, table: Table) -> tuple[Pairs, Pairs]:
    """Return the pairs that share enough rows, and the thin ones.

    A high correlation on a few rows says little: any two rows correlate at ±1.
    """
    n_rows = table.n_rows
    n_observed = _observed_counts(table)

    # Columns with a and b observed values share at least a + b − n rows. That bound clears most
    # pairs, so the shared rows need only be counted for the rest.
    is_thin = _too_few(n_observed[flagged.first] + n_observed[flagged.second] - n_rows, n_rows)
    n_shared = shared_rows(table, flagged.first[is_thin], flagged.second[is_thin])
    is_thin[is_thin] = _too_few(n_shared, n_rows)
    if not is_thin.any():
        return flagged, flagged[:0]
    return flagged[~is_thin], flagged[is_thin]


def warn_of_thin(thin: Pairs, table: Table) -> None:
    """Warn if any pair was not flagged because it is thin."""
    if not len(thin):
        return
    warn(
        f"Not flagged, since fewer than {_ENOUGH_ROWS} shared rows, and under half of all, say "
        f"little: {counted(len(thin), 'pair')} above the threshold, "
        f"{pair_listing(table.labels, thin.first, thin.second)}. R flags them; "
        "pass as_in_r=True for R's result.",
        FewSharedRowsWarning,
    )


def _observed_counts(table: Table) -> Ints:
    """Return each column's number of observed values: the rows that it shares with itself."""
    return shared_rows(table, table.columns, table.columns)


def _too_few(counts: Ints, n_rows: int) -> Mask:
    """Return which counts of rows are both small and under half of all rows."""
    return (counts < _ENOUGH_ROWS) & (2 * counts < n_rows)
