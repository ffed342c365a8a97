"""The rows on which a method's correlations are computed."""

from fsel._filters.inputs import Inputs
from fsel._measures.matrices import refuse_a_correlation_matrix, rows_of_the_columns
from fsel._measures.method import Method
from fsel._tables.rows import complete_rows, names_with_missing
from fsel._tables.table import Table

_USE_SHARED_ROWS = 'na_rm="pairwise" to use the rows that each pair shares.'


def rows_or_matrix(inputs: Inputs, table: Table, method: Method, as_in_r: bool = False) -> Table:
    """Return the table, once it is known to be what the method takes: rows, or a matrix."""
    if not method.has_rows:
        return rows_of_the_columns(inputs.container, table, inputs.left_out)
    if not as_in_r:
        refuse_a_correlation_matrix(inputs.container, table, inputs.left_out)
    return table


def rows_in_use(table: Table, method: Method, na_rm: bool | str) -> Table:
    """Return the table on the rows that `na_rm` leaves, as the method reads it there."""
    if method.needs_complete_rows and not na_rm:
        incomplete = names_with_missing(table)
        if incomplete:
            raise ValueError(
                f"{method.title} cannot use missing values, and `data` has them in {incomplete}. "
                f"Pass na_rm=True to use the complete rows, or {_USE_SHARED_ROWS}"
            )
    if na_rm == "complete":
        table = complete_rows(table, f"Pass {_USE_SHARED_ROWS}")
    return method.read_rows(table)
