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


def sum_in_order(terms):
    """Return the sum from left to right, rounded to a long double at each step."""
    return reduce(operator.add, terms)


def as_indicator_if_binary(column):
    """Return a binary column as 1 for its larger value and 0 for the other; any other as it is."""
    present = ~np.isnan(column)
    if len(set(column[present])) != 2:
        return column
    return np.where(present, column == np.nanmax(column), np.nan)


def in_long_doubles(x, y, method, pairwise, corrects_means=True):
    """Return r by R's operations, one scalar at a time.

    Without `corrects_means` it leaves out R's second pass over each mean, and so is not R's value.
    """
    if method == "pointbiserial":
        x = as_indicator_if_binary(x)
        y = as_indicator_if_binary(y)
    shared = ~np.isnan(x + y)
    n = np.longdouble(shared.sum())
    rounds_once = pairwise and method == "pearson"

    def deviations(column):
        values = column[shared].astype(np.longdouble)
        mean = sum_in_order(values) / n
        if rounds_once:
            return values - mean
        if corrects_means:
            mean += sum_in_order(values - mean) / n
        return values - float(mean)

    dx = deviations(x)
    dy = deviations(y)
    covariance = sum_in_order(dx * dy) / (n - 1)
    x_variance = sum_in_order(dx * dx) / (n - 1)
    y_variance = sum_in_order(dy * dy) / (n - 1)

    if rounds_once:
        return float(covariance / (np.sqrt(x_variance) * np.sqrt(y_variance)))
    if method == "pointbiserial":
        return float(covariance) / (float(np.sqrt(x_variance)) * float(np.sqrt(y_variance)))
    return float(covariance) / (np.sqrt(float(x_variance)) * np.sqrt(float(y_variance)))


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([4, 5, 16, 50, 256]),
    missing=st.sampled_from(["none", "none, pairwise", "some"]),
    scale=st.sampled_from([1, 2.0**-400, 2.0**700]),
)
def test_replayed_cells(method, seed, n_rows, missing, scale, arithmetic):
    pairwise = missing != "none"
    table = contested_table(np.random.default_rng(seed), n_rows, missing == "some").to_numpy()
    matrix = replayed_matrix(method, table * scale, pairwise)
    for i, j in np.argwhere(np.triu(~np.isnan(matrix), 1)):
        expected = in_long_doubles(table[:, i], table[:, j], method, pairwise)
        assert matrix[i, j] == np.clip(expected, -1, 1)


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
def test_a_second_pass_corrects_the_means(method, arithmetic):
    # Every x ends in the same bit, worth 2**-12. After 2,252 rows the running sum is too large to
    # hold that bit, so the first mean falls short by over half of it, and rounds to another double.
    rows = np.arange(5000.0)
    y = rows % 2
    x = 2e12 + 2.0**-12 + y + rows % 5

    expected = in_long_doubles(x, y, method, pairwise=False)
    uncorrected = in_long_doubles(x, y, method, pairwise=False, corrects_means=False)
    assert uncorrected != expected  # or these data would test nothing
    assert replayed_matrix(method, np.column_stack([x, y]), pairwise=False)[0, 1] == expected


def emulated(numbers):
    """Return long doubles as an `Extended`."""
    high = numbers.astype(float)
    return Extended(high, (numbers - high).astype(float))


@pytest.mark.parametrize(
    "operation",
    [operator.add, operator.sub, operator.mul, operator.truediv, lambda a, _: np.sqrt(a)],
)
def test_each_operation_rounds_as_the_processor_does(operation):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2**63, 2**64, (2, 100_000), np.uint64).astype(np.longdouble)
    # Just around powers of two, where the last bit changes its worth; and sums that tie.
    a[:20_000] = np.longdouble(2**64) + rng.integers(-3000, 3000, 20_000)
    b = np.ldexp(b, -rng.integers(70, size=len(b)))
    b[::2] = np.ldexp(np.longdouble(1) * rng.integers(1, 9, 50_000), rng.integers(-3, 3, 50_000))
    if operation is operator.mul:  # as of the deviations of two standardised columns
        b[:10_000] = -a[10_000:20_000]
    found = operation(emulated(a), emulated(b))
    assert_array_equal(found.high.astype(np.longdouble) + found.low, operation(a, b))
