"""Row weights."""

from decimal import Context, Decimal, localcontext

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fsel
from fsel import fs_correlation, fs_vif
from fsel._measures import methods
from fsel._measures.method import Method

from ..helpers import RULES, correlation, decisions, grouped, matrix_of, with_categorical
from ..r_reference.generated import contested_table
from ..r_reference.recordings import table_of_counts

pytestmark = pytest.mark.usefixtures("unwarned")
seeds = st.integers(0, 10**6)
WEIGHTED = ("pearson", "pointbiserial", "spearman", "polychoric", "mixed")


def repeated(data, counts):
    return data.loc[data.index.repeat(counts)].reset_index(drop=True)


@pytest.mark.parametrize("method", WEIGHTED)
@given(
    seed=seeds,
    na_rm=st.sampled_from(["pairwise", "complete", False]),
    digits=st.sampled_from([0, 5]),
)
def test_whole_weights_repeat_the_rows(method, seed, na_rm, digits):
    data = grouped(150, 5, method, seed, missing=0.05 if na_rm else 0).round(digits)
    counts = np.random.default_rng(seed).integers(4, size=150)
    weighted = matrix_of(data, method, na_rm=na_rm, weights=counts)
    # Without weights, polychoric stops where R's search does.
    tolerance = 2e-3 if method == "polychoric" else 1e-12
    assert_allclose(weighted, matrix_of(repeated(data, counts), method, na_rm=na_rm), 0, tolerance)
    ones = np.ones(counts.sum())
    assert_allclose(
        weighted, matrix_of(repeated(data, counts), method, na_rm=na_rm, weights=ones), 0, 1e-12
    )


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize("factor", [1e-300, 0.37, 1e300])
def test_the_scale_of_the_weights_and_rows_of_weight_0_change_nothing(method, factor):
    data = grouped(120, 9, method, missing=0.05)
    if method == "mixed":
        data = with_categorical(data)
    if method == "polychoric":
        data = data.assign(
            x=grouped(120, 1)["v0"], rare=np.arange(120) < 4, other=np.arange(120) > 110
        )
    weights = np.random.default_rng(0).lognormal(size=120)
    arguments = {"na_rm": "pairwise", "target": "y", "sample_frac": 0.9, "seed": 1, "weights": "w"}
    data = data.assign(y=np.arange(120) % 7)
    expected = fs_correlation(data.assign(w=weights), 0.4, method, **arguments)
    junk = data[:5].assign(w=0.0, v1=np.inf, y=50)
    longer = pd.concat([junk, data.assign(w=weights * factor)], ignore_index=True)
    result = fs_correlation(longer, 0.4, method, **arguments)
    assert fsel.compare(result, expected, tolerance=1e-12)
    assert result.details.n_rows == 108
    assert result.details.reasons["shared_rows"].equals(expected.details.reasons["shared_rows"])
    assert "w" not in result.scores


def test_a_level_that_only_absent_rows_have():
    data = pd.DataFrame({"label": ["yes", "?", "no", "no", "yes"], "x": [1, 9, 3, 4, 2]})
    result = fs_correlation(data, 0.5, "mixed", weights=[1, 0, 1, 1, 1])
    assert fsel.compare(result, fs_correlation(data.drop(1), 0.5, "mixed"))
    assert result.details.kinds["label"] == "ordered"


def test_labels_and_the_empty_cell_use_kishs_sample_size():
    data, counts = with_categorical(grouped(80, 4)), np.arange(80) % 3 + 1
    long, m = repeated(data, counts), counts.sum() ** 2 / (counts**2).sum() - 1
    eta_squared = long.groupby("v0")["v1"].transform("mean").var() / long["v1"].var()
    crossed = pd.crosstab(long["v0"], long["v3"]).to_numpy()
    phi_squared = (crossed**2 / np.outer(crossed.sum(axis=1), crossed.sum(axis=0))).sum() - 1
    matrix = matrix_of(data, "mixed", weights=counts)
    assert matrix.loc["v0", "v1"] ** 2 == pytest.approx((eta_squared - 3 / m) / (1 - 3 / m))
    assert matrix.loc["v0", "v3"] ** 2 == pytest.approx((phi_squared - 9 / m) / (3 - 9 / m))

    x, y = (table_of_counts([[440, 30], [30, 0]])[name] for name in "xy")
    assert correlation(x, y, "polychoric", weights=[7] * 500) == pytest.approx(-0.257509, abs=1e-6)


def test_polyserial():
    data, counts = grouped(2000, 2), np.arange(2000) % 3
    data["v0"] = np.digitize(data["v0"], [-1, 0.5])
    # The divisor n − 1 has Kish's n under weights.
    weighted = matrix_of(data, "polychoric", weights=counts)
    assert_allclose(weighted, matrix_of(repeated(data, counts), "polychoric"), atol=1e-4)
    assert_allclose(
        matrix_of(data, "polychoric", weights=[3] * 2000), matrix_of(data, "polychoric"), 0, 1e-12
    )
    assert abs(weighted.iloc[0, 1] - matrix_of(data, "polychoric").iloc[0, 1]) > 1e-3


@pytest.mark.parametrize("kind", ["number", "classes"])
def test_the_target_is_weighted_too(kind):
    data = grouped(100, 12, missing=0.03)
    data["y"] = data.sum(axis=1) if kind == "number" else np.array(list("abc"))[np.arange(100) % 3]
    counts = np.random.default_rng(0).integers(9, size=100)
    result = fs_correlation(data, 0.4, na_rm=True, target="y", weights=counts)
    assert (
        result.dropped
        == fs_correlation(repeated(data, counts), 0.4, na_rm=True, target="y").dropped
    )


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@given(seed=seeds, missing=st.booleans(), rule=st.sampled_from([r for r in RULES if r != "target"]))
def test_ties_do_not_depend_on_the_order_of_the_sums(method, seed, missing, rule):
    rng = np.random.default_rng(seed)
    table = contested_table(rng, 60, missing).assign(w=rng.uniform(0.1, 5, 60))
    one, other = (
        fs_correlation(t, 0.5, method, na_rm=missing, weights="w", rule=rule)
        for t in (table, table[::-1])
    )
    assert decisions(one) == decisions(other)
    assert not (one.details.corr_matrix.abs() > 1).any(axis=None)
    assert fs_correlation(table, 1, method, na_rm=missing, weights="w").pairs.empty


@pytest.mark.parametrize("n_rows", [300, 20_000])
@pytest.mark.parametrize("shift", [10, 1e4, 1e12])
def test_cohorts_at_different_levels(n_rows, shift):
    data, counts = grouped(n_rows, 6), np.arange(n_rows) % 4
    data.iloc[: n_rows // 3] += shift
    data.iloc[n_rows // 3 :, ::2] = np.nan
    expected = matrix_of(repeated(data, counts), na_rm=True)
    assert_allclose(matrix_of(data, na_rm=True, weights=counts), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_constant_on_the_shared_rows(method):
    x, y = [0.1, 0.1, 0.1, 7.3, -4], [1, 2, 3, None, None]
    assert np.isnan(correlation(x, y, method, na_rm=True, weights=[0.1, 0.7, 0.3, 0.9, 0.11]))


def test_counts_of_rows_ignore_the_weights():
    data = grouped(30, 2)
    assert matrix_of(data, weights=[100] * 30, min_overlap=31).isna().any(axis=None)


def test_vif():
    data = with_categorical(grouped(90, 9))
    data, counts = data.assign(total=data["v1"] - 2 * data["v2"] + 7), np.arange(90) % 4
    weighted, expected = fs_vif(data, 2, weights=counts), fs_vif(repeated(data, counts), 2)
    assert fsel.compare(weighted, expected)
    assert weighted.details.reasons["relation"][0] == "total = v1 - 2·v2 + 7"
    assert weighted.details.n_rows == np.count_nonzero(counts)


def decaying(n_rows, n_constant):
    """Weights that fall by a tenth a row, and two columns that are constant in the newest rows."""
    data = grouped(n_rows, 4, seed=3).assign(v1=lambda t: t["v0"] + 0.2 * t["v1"])
    data.loc[n_rows - n_constant :, ["v0", "v1"]] = [0.1, 0]
    return data, 0.9 ** np.arange(n_rows)[::-1]


def weighted_correlation(x, y, weights, ranked=False):
    """In decimal arithmetic with 400 digits."""
    rows = ~(np.isnan(x) | np.isnan(y)) & (weights > 0)
    with localcontext(Context(prec=400)):
        x, y, w = (pd.Series([Decimal(v) for v in values[rows]]) for values in (x, y, weights))
        if ranked:
            sizes = [w.groupby(v).sum() for v in (x, y)]
            x, y = (v.map(s.cumsum() - s / 2) for v, s in zip((x, y), sizes, strict=True))
        x, y = (v - (v * w).sum() / w.sum() for v in (x, y))
        return float((w * x * y).sum() / ((w * x * x).sum() * (w * y * y).sum()).sqrt())


@pytest.mark.slow
@pytest.mark.parametrize("n_constant", [500, 2000, 5000])
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_columns_that_vary_only_in_very_light_rows(method, missing, n_constant):
    data, weights = decaying(10_000, n_constant)
    if missing:
        data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
        data.loc[7000:, "v3"] = np.nan
    matrix = matrix_of(data, method, na_rm=True, weights=weights)
    for x, y in (("v0", "v1"), ("v0", "v2"), ("v2", "v3")):
        expected = weighted_correlation(data[x], data[y], weights, method == "spearman")
        assert matrix.loc[x, y] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("n_rows", [3000, 10_000])
@pytest.mark.parametrize("partitions", [0, 4])
def test_vif_and_labels_under_decaying_weights(n_rows, partitions):
    data, weights = decaying(n_rows, 500)
    data = data.assign(
        w=weights, label=np.where(data["v0"] > 1, "a", np.where(data["v1"] < 0, "b", "c"))
    )
    given = dd.from_pandas(data, partitions) if partitions else data
    r = weighted_correlation(data["v0"], data["v1"], weights)
    scores = fs_vif(given, weights="w", ignore=["v2", "v3", "label"]).scores
    assert_allclose(scores, 1 / (1 - r**2), rtol=1e-10)
    assert fs_vif(given, np.inf, weights="w", target="v2").dropped == []
    moved = fs_correlation(given.assign(v0=given["v0"] - 0.1), 1, "mixed", weights="w")
    assert fsel.compare(fs_correlation(given, 1, "mixed", weights="w"), moved)


def test_a_new_method_refuses_weights_unless_it_opts_in(monkeypatch):
    pearson = methods.METHODS["pearson"]
    new = Method(
        name="new",
        read_columns=pearson.read_columns,
        measure=pearson.measure,
        measure_with_target=pearson.measure_with_target,
    )
    monkeypatch.setitem(methods.METHODS, "new", new)
    with pytest.raises(ValueError, match='method="new" cannot use `weights`'):
        fs_correlation(grouped(20, 4), 0.9, "new", weights=np.arange(20))
