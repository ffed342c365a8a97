"""The correlations of a design in which some terms have many levels, from sparse indicators.

A row has a 1 in at most one of a term's indicators. So its products cost the square of the number
of terms, where dense indicators would cost the square of the number of levels.
"""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.deviations import Deviations, Scale, rough_scale
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table, add_each

# A sparse product costs as much as some 400 in BLAS, so it pays from about so many levels each.
MANY_LEVELS = 20


def correlations_with_levels(table: Table, codes: Ints, levels: list[Ints]) -> Floats:
    """Return the correlations of a table's first columns, followed by indicators of the others.

    `codes` has the positions of the others, and `levels` the codes that each has indicators for.
    No value may be missing.
    """
    numeric = table.columns[: table.n_columns - len(codes)]
    starts = np.cumsum([0, *map(len, levels)])
    lookups = []  # from a code to its indicator, or to −1
    for column, own_levels, start in zip(codes.tolist(), levels, starts, strict=False):
        lookup = np.full(len(table.types[column].levels), -1)
        lookup[own_levels] = start + np.arange(len(own_levels))
        lookups.append(lookup)

    of_batch = partial(_sums, numeric, rough_scale(table, numeric), codes, lookups, starts[-1])
    # A batch's products are a dense matrix, which would cost more than a short batch.
    weight, sums, products = table.sum_batches(
        of_batch, table.n_columns, add_each, shortest=4 * starts[-1]
    )
    # No indicator is 1 in over half of the rows, and the numbers are nearly centred. So these
    # differences do not cancel, unless the weights are extreme.
    products -= np.outer(sums, sums / weight)
    scales = products.diagonal() ** -0.5
    products *= scales
    products *= scales[:, None]
    return np.asarray(products)


def _sums(
    numeric: Ints, scale: Scale, codes: Ints, lookups: list[Ints], width: int, read: BatchReader
) -> list[Any]:
    """Return Σw, Σwx and Σwxxᵀ of one batch, where x has the deviations and then the indicators."""
    from scipy import sparse

    coded = read(codes)
    root_weights = np.ones(coded.n_rows) if coded.weights is None else np.sqrt(coded.weights)
    per_column = zip(lookups, coded.values.astype(np.intp), strict=True)
    positions = np.array([lookup[values] for lookup, values in per_column])
    terms, rows = np.nonzero(positions >= 0)
    entries = (root_weights[rows], (positions[terms, rows], rows))
    indicators = sparse.csr_array(entries, (width, coded.n_rows))
    deviations = Deviations(read(numeric), scale).terms

    across = indicators @ deviations.T
    products = np.block(
        [[deviations @ deviations.T, across.T], [across, (indicators @ indicators.T).toarray()]]
    )
    sums = np.concatenate([deviations @ root_weights, indicators @ root_weights])
    return [root_weights @ root_weights, sums, products]
