"""From a call's `data` to the table to examine."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.extras import is_dask
from fsel._base.messages import listing
from fsel._base.numerics import Ints
from fsel._tables.containers import Container, in_memory_container
from fsel._tables.statistics import refuse_numbers_as_text
from fsel._tables.table import Table


def open_container(data: Any, name: str = "data", **vectors: Any) -> Container:
    """`vectors` are the arguments with a value per row, which Dask must compute with the table."""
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
        raise ValueError(
            f"The column names of `{name}` must be unique; repeated: "
            f"{listing(labels[labels.duplicated()].unique())}. Rename or drop the repeats."
        )
    return container


def examined_table(container: Container, left_out: Ints, fewest_columns: int) -> Table:
    """The table without the columns left out, once it is known to be large enough and named."""
    columns = np.delete(np.arange(len(container.labels)), left_out)
    labels = container.labels.to_flat_index().to_numpy(object)[columns]
    unnamed = pd.isna(labels)
    unnamed[~unnamed] = labels[~unnamed] == ""
    if unnamed.any():
        raise ValueError(
            f"Every column of `data` needs a name; it is empty or missing at position "
            f"{listing(columns[unnamed])}. Rename or drop those columns."
        )
    if len(columns) >= fewest_columns and (table := container.table(columns)).n_rows:
        refuse_numbers_as_text("data", table.labels, table.types)
        return table
    raise ValueError(
        f"`data` must have at least 1 row and {fewest_columns} "
        f"column{'s' * (fewest_columns > 1)} to examine; got {container.n_rows:,} × "
        f"{len(columns):,}" + (", apart from those left out." if len(left_out) else ".")
    )
