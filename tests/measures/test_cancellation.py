"""Cells whose fast sums cancel, in NumPy and compiled."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fsel._base.workers import Compilation
from fsel._measures.levels import as_bytes
from fsel._measures.pearson.recentred import recentred

from ..helpers import grouped, matrix_of, table_of
from ..pairs.test_near_ties import awkward_table, staggered

pytestmark = pytest.mark.usefixtures("unwarned", "either_way")


@pytest.fixture(params=[False, True], ids=["numpy", "compiled"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(Compilation, "repays", lambda *_: request.param)


@pytest.mark.parametrize("n_rows", [300, 40_000])
def test_cohorts(n_rows):
    data = pd.DataFrame(awkward_table("cohorts", n_rows))
    assert_allclose(matrix_of(data, na_rm=True, diag_value=1), data.corr(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_short_overlaps(weighted):
    data, rng = staggered(3000, 100), np.random.default_rng(1)
    weights = rng.uniform(0.5, 2, 3000) if weighted else np.ones(3000)
    matrix = matrix_of(data, na_rm=True, prune=False, weights=weights if weighted else None)
    present = ~np.isnan(data)
    overlaps = present.T * 1.0 @ present
    for i, j in np.argwhere(np.triu((overlaps > 1) & (overlaps < 400), 1)):
        rows = present[:, i] & present[:, j]
        (a, c), (_, b) = np.cov(data[rows, i], data[rows, j], aweights=weights[rows])
        assert np.asarray(matrix)[i, j] == pytest.approx(c / np.sqrt(a * b), abs=1e-13)


@pytest.mark.parametrize("n_rows", [12, 40_000])
def test_constants_on_shared_rows(n_rows):
    rows = np.arange(n_rows)
    half, third = rows // (n_rows // 2), rows % 3
    own = [0.1 + half, 0.3 * third, np.where(rows == n_rows - 1, np.nextafter(0.1, 1), 0.1)]
    asked = [half == 0, half == 1, third == 2, rows >= 0, rows < 0]
    values = np.array([*own, *(np.where(mask, rows, np.nan) for mask in asked)])
    first, second = np.divmod(np.arange(15), 5)
    expected = [len(np.unique(own[i][asked[j]])) < 2 for i, j in zip(first, second, strict=True)]
    found = recentred(table_of(values), first, second + 3, np.zeros(8, np.int32))
    assert np.isnan(found).tolist() == expected


def test_a_question_that_is_constant_where_another_is_asked():
    gate, data = np.arange(300) % 3, grouped(300, 6)
    data = data.where(gate[:, None] == np.arange(6) % 3).assign(gate=0.1 + 0.3 * gate)
    assert matrix_of(data, na_rm=True)["gate"][:6].isna().all()


@pytest.mark.parametrize("outlier", [1e9, 1e200, -1e300])
def test_an_outlier_that_the_first_look_misses(outlier):
    data = grouped(9000, 2).to_numpy(copy=True)
    data[1, 0] = outlier
    x, y = (np.array(list(map(Fraction, column))) for column in data.T)
    x, y = x - x.mean(), y - y.mean()
    expected = np.sqrt(float((x @ y) ** 2 / ((x @ x) * (y @ y))))
    assert abs(matrix_of(data).iloc[0, 1]) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("spoiler", [0.5, 1e-300, 256, 2.0**32, np.inf, np.nan])
def test_only_bytes_are_read_as_bytes(spoiler):
    values = np.array([[-128.0, 127, -0.0], [1, 2, 3]])
    assert_array_equal(as_bytes(values), values)
    values[1, 2] = spoiler
    assert as_bytes(values) is None
