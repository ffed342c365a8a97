"""The replay against the processor's own 80-bit arithmetic."""

import operator
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fsel._measures.replay.extended import Extended

from ..helpers import replayed_matrix
from ..r_reference.generated import contested_table

pytestmark = [
    pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="needs 80-bit long doubles"),
    pytest.mark.usefixtures("unwarned"),
]


def in_long_doubles(x, y, method, pairwise):
    """R's operations, one scalar at a time."""
    if method == "pointbiserial":
        x, y = (
            np.where(v == v, v == np.nanmax(v), v) if len(set(v[v == v])) == 2 else v
            for v in (x, y)
        )
    shared = ~np.isnan(x + y)
    sides, n = np.array([x[shared], y[shared]], np.longdouble), np.longdouble(shared.sum())
    rounds_once = pairwise and method == "pearson"
    for side in sides:
        mean = reduce(operator.add, side) / n
        side -= mean if rounds_once else float(mean + reduce(operator.add, side - mean) / n)
    c, a, b = (
        reduce(operator.add, sides[i] * sides[j]) / (n - 1) for i, j in ((0, 1), (0, 0), (1, 1))
    )
    if rounds_once:
        return float(c / (np.sqrt(a) * np.sqrt(b)))
    if method == "pointbiserial":
        return float(c) / (float(np.sqrt(a)) * float(np.sqrt(b)))
    return float(c) / (np.sqrt(float(a)) * np.sqrt(float(b)))


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([4, 5, 16, 50, 256]),
    gaps=st.sampled_from(["none", "none, pairwise", "some"]),
    scale=st.sampled_from([1, 2.0**-400, 2.0**700]),
)
def test_replayed_cells(method, seed, n_rows, gaps, scale, arithmetic):
    table = contested_table(np.random.default_rng(seed), n_rows, gaps == "some").to_numpy()
    matrix = replayed_matrix(method, table * scale, gaps != "none")
    for i, j in np.argwhere(np.triu(~np.isnan(matrix), 1)):
        expected = in_long_doubles(table[:, i], table[:, j], method, gaps != "none")
        assert matrix[i, j] == np.clip(expected, -1, 1)


@pytest.mark.parametrize(
    "operation",
    [operator.add, operator.sub, operator.mul, operator.truediv, lambda a, _: np.sqrt(a)],
)
def test_each_operation_rounds_as_the_processor_does(operation):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2**63, 2**64, (2, 100_000), np.uint64).astype(np.longdouble)
    # Just around powers of two, where the last place changes its size; and sums that tie.
    a[:20_000] = np.longdouble(2**64) + rng.integers(-3000, 3000, 20_000)
    b = np.ldexp(b, -rng.integers(70, size=len(b)))
    b[::2] = np.ldexp(np.longdouble(1) * rng.integers(1, 9, 50_000), rng.integers(-3, 3, 50_000))
    if operation is operator.mul:  # as of the deviations of two standardised columns
        b[:10_000] = -a[10_000:20_000]
    found = operation(
        *(Extended(x.astype(float), (x - x.astype(float)).astype(float)) for x in (a, b))
    )
    assert_array_equal(found.high.astype(np.longdouble) + found.low, operation(a, b))
