"""Numbers, scales and labels in one table; and a function as the method."""

import datetime as dt
import itertools
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import fsel
from fsel import fs_correlation

from ..helpers import (
    RULES,
    correlation,
    decisions,
    grouped,
    matrix_of,
    peak_bytes,
    with_categorical,
)
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")


def by_definition(x, y):
    """φ² is the sum of the squared canonical correlations of the two columns' indicators."""
    shared, bases = x.notna() & y.notna(), []
    if min(x[shared].nunique(), y[shared].nunique()) < 2:
        return np.nan
    for column in (x[shared], y[shared]):
        values = column.to_frame() if column.dtype == float else pd.get_dummies(column).iloc[:, 1:]
        values = values.to_numpy(float)
        bases.append(np.linalg.qr(values - values.mean(axis=0))[0])
    if x.dtype == y.dtype == float:
        return x.corr(y)
    (a, b), m = sorted(basis.shape[1] for basis in bases), shared.sum() - 1
    excess = ((bases[0].T @ bases[1]) ** 2).sum() - a * b / m
    if float in (x.dtype, y.dtype):
        return np.sqrt(excess / max(1 - b / m, 0.5)) if excess > 1e-11 else 0
    return np.nan if a == m else np.sqrt(excess / (a - a * a / m)) if excess > 1e-11 else 0


@given(seed=st.integers(0, 10**6), n_rows=st.integers(12, 80), missing=st.sampled_from([0, 0.3]))
def test_agrees_with_the_definition(seed, n_rows, missing):
    data = with_categorical(grouped(n_rows, 5, seed=seed))
    data["many"] = np.r_[0:3, np.random.default_rng(seed).integers(n_rows, size=n_rows - 3)].astype(
        str
    )
    data = data.mask(np.random.default_rng(seed).random(data.shape) < missing)
    result = fs_correlation(data, 1, "mixed", na_rm=True)
    for a, b in itertools.combinations(
        result.details.kinds.index[result.details.kinds != "ordered"], 2
    ):
        assert_allclose(
            result.details.corr_matrix.loc[a, b], by_definition(data[a], data[b]), atol=1e-9
        )
    assert result.details.corr_matrix.equals(result.details.corr_matrix.T)


@given(seed=st.integers(0, 10**6), missing=st.booleans())
def test_a_numeric_table_gives_pearsons_result(seed, missing):
    table = contested_table(np.random.default_rng(seed), 40, missing)
    mixed, pearson = (fs_correlation(table, 0.5, m, na_rm=missing) for m in ("mixed", "pearson"))
    assert fsel.compare(mixed, pearson, tolerance=0).differences == ("method",)


@pytest.mark.parametrize("rule", RULES)
def test_containers_level_names_and_formats_change_nothing(rule, request):
    data = with_categorical(grouped(200, 18, missing=0.05))
    data = data.assign(copy=data["v3"], twice=2 * data["v1"])
    arguments = {"method": "mixed", "na_rm": True, "rule": rule}
    arguments["target"] = np.array(list("xyz"))[np.arange(200) // 70] if rule == "target" else None
    expected = fs_correlation(data, 0.45, **arguments)
    assert {"copy", "v3"} & set(expected.dropped)
    renamed = {
        name: data[name].map({"a": "Z", "b": "é", "c": "1", "d": ""}) for name in ("v0", "v3")
    }
    reordered = pd.CategoricalDtype(["c", "unused", "a", "d", "b"])
    for table in (
        data.assign(**renamed),
        data.astype({"v0": reordered, "copy": reordered}),
        pl.from_pandas(data),
        pl.from_pandas(data).with_columns(pl.col("v0").cast(pl.Categorical)),
        pa.Table.from_pandas(data),
        data.to_dict("list"),
    ):
        assert fsel.compare(fs_correlation(table, 0.45, **arguments), expected)
    request.getfixturevalue("small_tiles")
    tiled = fs_correlation(data, 0.45, output_format="none", parallel=True, **arguments)
    assert fsel.compare(tiled, expected)


def test_missing_value_policies():
    data = with_categorical(grouped(90, 6))
    data.iloc[:9, [0, 1]] = np.nan
    assert matrix_of(data, "mixed").isna().sum().tolist() == [5, 5, 2, 2, 2, 2]
    assert matrix_of(data, "mixed", na_rm=True, min_overlap=82).equals(matrix_of(data, "mixed"))
    assert_allclose(matrix_of(data, "mixed", na_rm="complete"), matrix_of(data[9:], "mixed"))


@pytest.mark.parametrize(
    "times",
    [
        lambda days: pd.Timestamp("2020") + pd.to_timedelta(days, "D"),
        lambda days: pd.Timestamp("2020", tz="Asia/Tokyo") + pd.to_timedelta(days, "ns"),
        lambda days: pd.to_timedelta(days, "h"),
        lambda days: np.array([(day - 25) * 3 * 10**17 for day in days], "datetime64[ns]"),
        lambda days: [dt.date(1500, 1, 1) + dt.timedelta(day) for day in days],
        lambda days: [dt.time(0, day) for day in days],
        lambda days: pd.PeriodIndex([pd.Period("2020-01-01") + day for day in days]),
        lambda days: pl.Series([dt.date(2020, 1, 1) + dt.timedelta(day) for day in days]),
    ],
)
def test_times_count_as_numbers(times):
    days, y = [3, 0, 50, 7, 8], [1, 4, 9, 2, 2]
    assert correlation(times(days), y, "mixed") == pytest.approx(correlation(days, y), abs=1e-12)


@pytest.mark.parametrize("n_rows", [200, 3000])
def test_independent_columns_and_ids_lose_nothing(n_rows):
    rng = np.random.default_rng(n_rows)
    data = {
        "id": np.arange(n_rows).astype(str),
        "x": rng.random(n_rows),
        "flag": rng.random(n_rows) < 0.5,
    }
    data |= {
        f"levels{k}": rng.integers(k, size=n_rows).astype(str) for k in (3, 30, n_rows, 3 * n_rows)
    }
    result = fs_correlation(data, 0.7, "mixed")
    assert result.dropped == []
    assert result.scores["id"] == 0


def test_many_levels_take_memory_by_the_rows():
    codes = np.random.default_rng(0).permutation(200_000) % 50_000
    data = pd.DataFrame({"a": codes, "b": 49_999 - codes}).astype("category").assign(x=codes * 1.0)
    matrix_of(data[:99], "mixed")  # loads the kernel
    matrix, peak = peak_bytes(lambda: matrix_of(data, "mixed"))
    assert matrix.loc["a", "b"] == pytest.approx(1)
    assert matrix.loc["a", "x"] == pytest.approx(1)
    assert peak < 100 * len(data)


@pytest.mark.parametrize("rule", RULES)
def test_the_smaller_member_of_a_one_sided_pair_goes(rule):
    city = np.arange(600) % 12
    data = {"is_capital": city == 0, "city": city.astype(str), "again": (city + 5).astype(str)}
    arguments = {"method": "mixed", "rule": rule, "target": city if rule == "target" else None}
    result = fs_correlation(data, 0.8, **arguments)
    assert result.dropped[0] == "is_capital"
    assert result.selected in (["city"], ["again"])
    kept = fs_correlation(data, 0.8, keep="is_capital", **arguments).selected
    assert kept in (["is_capital", "city"], ["is_capital", "again"])


def test_a_preferred_smaller_member_stays_beside_the_larger():
    city = np.arange(600) % 12
    size = city + np.sin(np.arange(600))
    data = {"size": size, "city": city.astype(str)}

    def selected(**arguments):
        return fs_correlation(data, 0.8, "mixed", **arguments).selected

    assert selected(target=size) == selected(priority=["size"]) == ["size", "city"]
    assert selected(priority=[]) == selected(priority={"size": 1, "city": 1}) == ["city"]
    assert selected(priority=["size"], keep="city") == ["city"]


@pytest.mark.parametrize(
    "levels", [[1, "a", 2.5], ["a", 1, 2.5], [uuid.UUID(int=k) for k in (7, 8, 9)]]
)
def test_labels_of_other_types(levels):
    x = [1, 2, 4, 1, 3, 5]
    assert correlation(levels * 2, x, "mixed") == correlation(list("abcabc"), x, "mixed")


def test_odd_values():
    labels = list("aabbcc")
    assert np.isnan(correlation([1, 2, 3, 4, 5, np.inf], labels, "mixed"))
    assert np.isnan(correlation([0.1] * 6 + [7], [*labels, None], "mixed", na_rm=True))
    x = np.array([1.0, 2, 4, 5, 9, 8])
    for changed in (np.r_[x * 1e200, 0], np.r_[x + 1e15, 0], np.r_[x, 1e300], np.r_[x, np.inf]):
        found = correlation(changed, [*labels, None], "mixed", na_rm=True)
        assert found == pytest.approx(correlation(x, labels, "mixed"), abs=1e-12)
    with pytest.raises(TypeError, match=r"'x'.*objects of type"):
        correlation([[1], [2], [3]], [1, 2, 3], "mixed")


@pytest.mark.parametrize("rho", [-0.97, 0, 0.5])
@pytest.mark.parametrize("cuts", [[1.9], [-1, 0, 0.4]])
def test_polyserial_is_the_maximum_of_its_likelihood(rho, cuts):
    latent, x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 800).T
    item, x = np.digitize(latent, cuts), np.exp(x)
    z, edges = stats.zscore(x, ddof=1), stats.norm.ppf(np.r_[0, np.bincount(item).cumsum()] / 800)

    def loss(r):
        low, high = ((edges[item + k] - r * z) / np.sqrt(1 - r * r) for k in (0, 1))
        near, far = (stats.norm.logcdf(v) for v in (np.minimum(high, -low), np.minimum(low, -high)))
        return -(near + np.log1p(-np.exp(far - near))).sum()

    best = optimize.minimize_scalar(loss, bounds=(-0.9999, 0.9999), options={"xatol": 1e-10}).x
    assert correlation(item, x, "polychoric") == pytest.approx(best, abs=1e-6)


def test_polyserial_of_a_flag_and_the_measure_that_it_was_cut_from():
    x = stats.norm.ppf(np.arange(1, 500) / 500)
    assert correlation(x > 0.001, x, "polychoric") == 0.9999
    assert np.isnan(correlation(x > 0, np.r_[np.inf, x[1:]], "polychoric"))


@pytest.mark.parametrize("rule", RULES)
def test_a_function_as_the_method(rule, small_tiles):
    data = grouped(50, 12, missing=0.1)
    arguments = {"na_rm": True, "rule": rule, "target": range(50) if rule == "target" else None}
    result = fs_correlation(
        data, 0.45, lambda x, y: np.corrcoef(x, y)[0, 1], output_format="none", **arguments
    )
    expected = fs_correlation(data, 0.45, **arguments)
    assert (decisions(result), result.method) == (decisions(expected), "correlation_function")


def test_a_function_gets_its_own_copy_of_each_pairs_shared_rows():
    data = pd.DataFrame({"x": [1, 2, 3, None], "label": list("abca"), "flat": 1})
    untouched, calls = data.copy(), []

    def spoil(x, y):
        calls.append((x.tolist(), y.tolist()))
        x[:] = 0
        return np.nan

    assert fs_correlation(data, 0.5, spoil, na_rm=True).scores.isna().all()
    assert calls == [([1, 2, 3], ["a", "b", "c"])]
    assert data.equals(untouched)


@pytest.mark.parametrize("value", [1.01, -np.inf, None, "0.5", True, (0.5, 0.01), np.zeros(2), 1j])
def test_a_function_must_return_a_correlation(value):
    with pytest.raises((TypeError, ValueError), match=r"-1 to 1.*\('x', 'y'\)"):
        correlation([1, 2, 3], [1, 3, 2], lambda x, y: value)


def test_threads_share_a_single_tile():
    data = with_categorical(grouped(6000, 36, missing=0.01))
    one, other = (fs_correlation(data, 0.5, "mixed", na_rm=True, parallel=p) for p in (True, False))
    assert fsel.compare(one, other)


def test_a_masked_value_from_a_function_is_undefined():
    with pytest.warns(fsel.UndefinedCorrelationWarning):
        result = fs_correlation(grouped(20, 2), 0.5, lambda x, y: np.ma.masked)
    assert result.scores.isna().all()
