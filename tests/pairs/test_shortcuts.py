"""Twins, whole numbers and cancellation take ways of their own, which must decide nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fsel import fs_correlation
from fsel._measures.measure import Tile
from fsel._measures.pearson import bit_planes, exact
from fsel._measures.pearson.pair_by_pair import SeparatePairs

from ..helpers import RULES, decisions, grouped, matrix_of, measure_of

pytestmark = pytest.mark.usefixtures("unwarned")
RULES_BY_MEANS = [rule for rule in RULES if rule not in ("priority", "target", "max_kept")]


def staggered(n_rows, n_columns):
    """Drifting series, each on a stretch of the rows."""
    rng = np.random.default_rng(0)
    data = rng.normal(0.2, 1, (n_rows, n_columns)).cumsum(axis=0)
    starts, rows = rng.integers(n_rows * 3 // 4, size=n_columns), np.arange(n_rows)[:, None]
    return np.where((rows >= starts) & (rows < starts + n_rows / 2), data, np.nan)


def awkward_table(kind, n_rows):
    data = grouped(n_rows, 24, gaps=0.05 * (kind == "copies with gaps")).to_numpy()
    if kind == "dummies":
        data = np.c_[data > 0, data <= 0] * 1.0
    elif kind == "items":
        data = np.digitize(grouped(n_rows, 90), [-1, -0.3, 0.3, 1]) * 1.0
    elif kind == "cohorts":
        data = data + 1e3 * (np.arange(n_rows) < n_rows / 3)[:, None]
        data[n_rows // 3 :, ::2] = np.nan
    elif kind == "series":
        data = staggered(n_rows, 24)
        data = np.c_[data, data[:, :3] * 1.8 + 32]
    elif kind == "thin":
        data = np.c_[data, data[:, :9] * 2.54]
        data[np.random.default_rng(0).random(data.shape) > 2 / np.sqrt(n_rows)] = np.nan
    else:
        data = np.c_[data, -data[:, :9], data[:, 3:12], data[:, :5] + 0.1, data[:, :3] * 3]
    return data


def from_exact_matrix(data, method, **arguments):
    columns = np.arange(data.shape[1])
    matrix = measure_of(method, data, np.isnan(data).any()).exact_block(Tile(columns, columns))
    return fs_correlation(matrix, method="precomputed", **arguments)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("n_rows", [6, 300, 9000])
@pytest.mark.parametrize(
    "kind", ["dummies", "items", "copies", "copies with gaps", "cohorts", "series", "thin"]
)
def test_decisions_are_those_of_the_exact_matrix(kind, n_rows, method):
    data = awkward_table(kind, n_rows)
    for rule in RULES_BY_MEANS:
        na_rm = bool(np.isnan(data).any())
        result = fs_correlation(data, 0.5, method, na_rm=na_rm, rule=rule, as_in_r=True)
        expected = from_exact_matrix(data, method, threshold=0.5, rule=rule)
        assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-13)


def test_twins_need_no_exact_rows(monkeypatch):
    monkeypatch.setattr(exact.ExactPearson, "block", lambda *_: pytest.fail("exact rows"))
    data = grouped(100, 20).to_numpy()
    for rule in RULES_BY_MEANS:
        assert len(fs_correlation(np.c_[data, -data, data], 0.999, rule=rule).selected) == 20


@pytest.mark.parametrize(("rule", "asked"), [("featr", "block"), ("priority", "cells")])
def test_conversions_are_made_exact_in_one_go(rule, asked, monkeypatch):
    calls = []
    for name in ("block", "cells"):
        method = getattr(exact.ExactPearson, name)
        monkeypatch.setattr(
            exact.ExactPearson, name, lambda *a, n=name, m=method: calls.append(n) or m(*a)
        )
    data = grouped(100, 20).to_numpy()
    fs_correlation(np.c_[data, data[:, :3] * 1.8 + 32, data[:, 5]], 0.6, rule=rule)
    assert calls == [asked]


def test_near_twins_are_no_twins():
    x = np.r_[1e-20, np.arange(1.0, 20)]
    measure = measure_of("pearson", np.c_[x, 1 - x, x + 1, -x, np.r_[x[:-1], np.nan]], True)
    found = measure.are_twins(np.zeros(4, int), np.arange(1, 5), np.array([-1.0, 1, -1, 1]))
    assert found.tolist() == [False, False, True, False]


def test_cancellation_is_mended_in_blocks(monkeypatch):
    monkeypatch.setattr(SeparatePairs, "sums", lambda *_: pytest.fail("pair by pair"))
    data = pd.DataFrame(awkward_table("cohorts", 300))
    assert_allclose(matrix_of(data, na_rm=True, diag_value=1), data.corr(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_few_short_overlaps_are_mended_alone(weighted, monkeypatch):
    data, rng = staggered(3000, 400), np.random.default_rng(1)
    weights = rng.uniform(0.5, 2, 3000) if weighted else np.ones(3000)
    monkeypatch.setattr(exact.ExactPearson, "_sums", lambda *_: pytest.fail("a tile"))
    matrix = matrix_of(data, na_rm=True, prune=False, weights=weights if weighted else None)
    present = ~np.isnan(data)
    overlaps = present.T * 1.0 @ present
    for i, j in np.argwhere(np.triu((overlaps > 1) & (overlaps < 400), 1))[::20]:
        rows = present[:, i] & present[:, j]
        (a, c), (_, b) = np.cov(data[rows, i], data[rows, j], aweights=weights[rows])
        assert np.asarray(matrix)[i, j] == pytest.approx(c / np.sqrt(a * b), abs=1e-13)


def test_a_long_table_that_only_looks_whole():
    data = awkward_table("dummies", 9000)
    data[1, :] += np.arange(48) * 0.1
    expected = from_exact_matrix(data, "pearson", threshold=0.5)
    assert decisions(fs_correlation(data, 0.5)) == decisions(expected)


@pytest.mark.parametrize("spoiler", [None, 0.5, 9, np.nan, np.inf])
@pytest.mark.parametrize("cuts", [[0.5], [-1, 0, 1]])
def test_bit_counts(cuts, spoiler, monkeypatch):
    data = np.digitize(grouped(300, 60), cuts) - np.arange(60.0) % 3
    data[:, 7], data[:, 8] = 2, -data[:, 9]
    data[-1, -1] = spoiler or data[-1, -1]
    expected = fs_correlation(data, 0.4, na_rm=True)
    monkeypatch.setattr(bit_planes, "_FEWEST_COLUMNS", 0)
    monkeypatch.setattr(bit_planes, "_LEAST_WORK", 0)
    prepared = measure_of("pearson", data, True).prepared
    assert isinstance(prepared, bit_planes.BitPlanes) == (spoiler is None)
    result = fs_correlation(data, 0.4, na_rm=True)
    assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-14)
    assert result.details.corr_matrix.equals(result.details.corr_matrix.T)


def test_a_question_that_is_constant_where_another_is_asked(monkeypatch):
    monkeypatch.setattr(SeparatePairs, "sums", lambda *_: pytest.fail("pair by pair"))
    gate, data = np.arange(300) % 3, grouped(300, 6)
    data = data.where(gate[:, None] == np.arange(6) % 3).assign(gate=0.1 + 0.3 * gate)
    assert matrix_of(data, na_rm=True)["gate"][:6].isna().all()
