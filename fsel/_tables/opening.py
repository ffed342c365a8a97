"""From a call's `data` to the table to examine."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.extras import is_dask
from fsel._base.messages import counted, listing
from fsel._base.numerics import Ints
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.table import Table


def open_container(data: Any, name: str = "data", **vectors: Any) -> Container:
    """Wrap `data` in the container for its type, and check that its column names are unique.

    `name` is the argument's name in errors. `vectors` are the arguments with a value for each row,
    such as the weights, which Dask must compute together with the table.
    """
    container: Container
    if is_dask(data):
        from fsel._tables.partitions import DaskContainer

        container = DaskContainer(data, name, vectors)
    elif hasattr(type(data), "tocsr"):
        from fsel._tables.sparse import SparseContainer

        container = SparseContainer(data, name)
    else:
        container = in_memory_container(data, name)

    labels = container.labels
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        raise ValueError(
            f"The column names of `{name}` must be unique; repeated: "
            f"{listing(repeated)}. Rename or drop the repeats."
        )
    return container


def examined_table(container: Container, left_out: Ints, fewest_columns: int) -> Table:
    """Return the table of all the columns except those at the positions `left_out`.

    It must have a row and at least `fewest_columns` columns, each with a name.
    """
    columns = np.delete(np.arange(len(container.labels)), left_out)
    _require_names(container, columns)

    if len(columns) >= fewest_columns:
        table = container.table(columns)
        if table.n_rows:
            return table

    ending = ", apart from those left out." if len(left_out) else "."
    raise ValueError(
        f"`data` must have at least 1 row and {counted(fewest_columns, 'column')} to examine; "
        f"got {container.n_rows:,} × {len(columns):,}{ending}"
    )


def _require_names(container: Container, columns: Ints) -> None:
    """Raise a ValueError if the name of any of these columns is missing or empty."""
    labels = container.labels.to_flat_index().to_numpy(object)[columns]
    unnamed = pd.isna(labels)
    # pd.NA cannot be compared, so only the other labels are.
    unnamed[~unnamed] = labels[~unnamed] == ""
    if unnamed.any():
        raise ValueError(
            f"Every column of `data` needs a name; it is empty or missing at position "
            f"{listing(columns[unnamed])}. Rename or drop those columns."
        )
