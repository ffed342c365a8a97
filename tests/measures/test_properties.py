"""What must hold for every table."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from threadpoolctl import threadpool_limits

from fsel import fs_correlation
from fsel._measures.tiles import Tile

from ..helpers import (
    METHODS,
    MOMENT_AND_RANK,
    RULES,
    decisions,
    grouped,
    measure_of,
    replayed_matrix,
)
from ..r_reference.generated import contested_table
from ..tables.test_containers import as_polars

pytestmark = pytest.mark.usefixtures("unwarned")
seeds = st.integers(0, 2**32 - 1)


@st.composite
def small_tables(draw):
    n_rows, columns = draw(st.integers(2, 9)), []
    for _ in range(draw(st.integers(2, 4))):
        cell = draw(st.sampled_from([st.integers(0, 1), st.integers(-4, 4), st.floats(-1e3, 1e3)]))
        cell |= st.sampled_from(draw(st.sampled_from([[1], [np.nan], [np.nan, 1e12]])))
        values = np.array(draw(st.lists(cell, min_size=n_rows, max_size=n_rows)), float)
        offset = draw(st.sampled_from([0, 0, 1e8, -1e15]))
        columns.append((values + offset) * draw(st.sampled_from([1, 0.1, 1e-200, 1e90, 1e250])))
    return np.array(columns).T


def rational_correlation(x, y, method):
    if method == "pointbiserial" and sorted(min(len(set(v[v == v])), 3) for v in (x, y)) != [2, 3]:
        return np.nan
    shared = ~np.isnan(x + y)
    x, y = x[shared], y[shared]
    if method == "spearman":
        x, y = stats.rankdata(x), stats.rankdata(y)
    x, y = ([Fraction(value) for value in values] for values in (x, y))
    if method == "kendall":
        x, y = ([(a > b) - (a < b) for a, b in itertools.combinations(v, 2)] for v in (x, y))
    else:
        x, y = ([value - sum(v) / len(v) for value in v] for v in (x, y))
    xy, xx, yy = (sum(map(lambda a, b: a * b, *pair)) for pair in ((x, y), (x, x), (y, y)))
    return math.sqrt(Fraction(xy * xy, xx * yy)) * (1 if xy > 0 else -1) if xx * yy else np.nan


@pytest.mark.parametrize("method", MOMENT_AND_RANK)
@given(table=small_tables(), na_rm=st.booleans())
def test_agrees_with_rational_arithmetic(method, table, na_rm):
    expected = np.array([[rational_correlation(x, y, method) for y in table.T] for x in table.T])
    if not na_rm:
        incomplete = np.isnan(table).any(axis=0)
        expected[incomplete] = expected[:, incomplete] = np.nan
    np.fill_diagonal(expected, 0)
    matrix = fs_correlation(table, 0.5, method, na_rm=na_rm).details.corr_matrix.to_numpy()
    assert_allclose(matrix, expected, rtol=0, atol=1e-13)
    assert_array_equal(matrix, matrix.T)
    assert not (np.abs(matrix) > 1).any()


@pytest.mark.parametrize("method", ["pearson", "spearman", "pointbiserial"])
@pytest.mark.parametrize("n_rows", [5, 700, 40_000])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_fast_path_keeps_within_its_error(method, n_rows, missing):
    values = (
        grouped(n_rows, 12, method, missing=missing).to_numpy().T * 0.1
        + np.arange(12)[:, None] ** 4
    )
    measure, tile = measure_of(method, values.T, True), Tile(np.arange(5), np.arange(5, 12))
    in_r = replayed_matrix(method, values.T, True)[:5, 5:]
    assert_allclose(measure.block(tile), in_r, rtol=0, atol=min(measure.tolerance / 2, 1e-13))


@pytest.mark.parametrize("n_rows", [63, 64, 65, 1024, 1025, 17_000])
@pytest.mark.parametrize("digits", [0, 2, 9])
def test_kendall_at_every_depth_of_its_tree(n_rows, digits):
    data = grouped(n_rows, 2, missing=0.02).round(digits)
    expected = stats.kendalltau(*data.dropna().to_numpy().T).statistic
    assert fs_correlation(data, 0, "kendall", na_rm=True).scores["v0"] == pytest.approx(
        expected, 1e-13
    )


def test_an_orthogonal_design_has_no_correlation_at_all():
    design = np.array(list(itertools.product([-1, 1], repeat=5))) * [0.1, 0.7, 3, 1 / 3, 1e-5] + 0.3
    assert fs_correlation(design, 1e-19).pairs.empty
    # What is left of the zeros is R's own rounding.
    assert fs_correlation(design, 0).pairs["Correlation"].tolist() == [-4.840188270024573e-20]


@pytest.mark.parametrize("method", METHODS)
@given(seed=seeds, rule=st.sampled_from(RULES), threshold=st.floats(0, 1), keep=st.booleans())
def test_no_selected_pair_is_above_the_threshold(method, seed, rule, threshold, keep):
    data = grouped(30, 9, method, seed, missing=0.05)
    arguments = {"na_rm": "pairwise", "rule": rule, "keep": ["v3"] if keep else []}
    target = np.arange(30) % 3 if rule == "target" else None
    result = fs_correlation(data, threshold, method, target=target, **arguments)
    matrix, reasons = result.details.corr_matrix, result.details.reasons
    assert not (matrix.loc[result.selected, result.selected].abs() > threshold).any(axis=None)
    assert sorted(result.selected + result.dropped) == sorted(data)
    assert not keep or "v3" in result.selected
    assert reasons["dropped"].tolist() == result.dropped
    for row in reasons.itertuples():
        assert row.correlation == matrix.loc[row.dropped, row.because_of]
        assert abs(row.correlation) > threshold
        assert row.partner_kept == (row.because_of in result.selected)


@pytest.mark.slow
@pytest.mark.parametrize("method", MOMENT_AND_RANK)
@given(seed=seeds, missing=st.booleans())
def test_decisions_depend_on_the_values_alone(method, seed, missing):
    rng = np.random.default_rng(seed)
    table = contested_table(rng, int(rng.integers(3, 300)), missing)
    untouched, state = table.copy(), (random.getstate(), np.random.get_state()[1].copy())  # noqa: NPY002

    def decide(data, **arguments):
        return decisions(fs_correlation(data, 0.5, method, na_rm=missing, **arguments))

    expected = decide(table)
    assert decide(as_polars(table)) == expected
    if method in ("spearman", "kendall"):  # under Pearson, R's own answer depends on the order
        assert decide(table.iloc[rng.permutation(len(table))]) == expected
    assert decide(np.ascontiguousarray(table)) == decide(np.asfortranarray(table))
    decide(table, sample_frac=0.5)
    assert table.equals(untouched)
    assert random.getstate() == state[0]
    assert_array_equal(np.random.get_state()[1], state[1])  # noqa: NPY002


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "missing"), [(900, 0), (900, 0.05), (40_000, 0)])
def test_decisions_do_not_depend_on_the_blas_threads(n_rows, missing):
    table = grouped(n_rows, 100, missing=missing)
    table = table.join((table.iloc[:, :30] * 1.8 + 32).add_prefix("f"))
    with threadpool_limits(1):
        expected = decisions(fs_correlation(table, 0.7, na_rm=True))
    for threads in (2, 3):
        with threadpool_limits(threads):
            assert decisions(fs_correlation(table, 0.7, na_rm=True)) == expected
