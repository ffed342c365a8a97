"""Kinds of input on which other libraries have gone wrong."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx  # noqa: PT013
from scipy import sparse

import fsel
from fsel import fs_correlation
from fsel._tables.columns import read_column

from ..helpers import METHODS, correlation, grouped
from ..r_reference.recordings import table_of_counts

U, V, R = np.array([1.0, 2, 3, 5]), np.array([2.0, 1, 4, 6]), 0.9022436386781062
NAN = np.nan


def close(value):
    return approx(value, rel=0, abs=1e-12)


@pytest.fixture(params=[1, 5000], ids=["short", "long"])
def lengthen(request):
    """Repeating the rows keeps Pearson's r, and takes the path that reads blocks of rows."""
    return lambda values: np.tile(np.array(values, float), request.param)


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_rows", [7, 100, 20_000])
@pytest.mark.parametrize("na_rm", [False, True])
def test_constant_columns_are_undefined(method, n_rows, na_rm):
    data = pd.DataFrame({"a": [0.1] * n_rows, "b": 0.7})
    if method == "polychoric":
        data = data.astype(pd.CategoricalDtype([0.1, 0.7], ordered=True))
    assert fs_correlation(data, 0, method, na_rm=na_rm).scores.isna().all()


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1e15), (1e90, 0), (1e200, 0), (1e-200, 0), (2e307, 0), (5e-324, 0)]
)
def test_offsets_and_scales(scale, offset, missing, lengthen):
    x, y = (np.r_[U, 4, NAN], np.r_[V, NAN, 3]) if missing else (U, V)
    data = {"x": lengthen(x * scale + offset), "y": lengthen(y * scale + offset)}
    assert correlation(*data.values(), na_rm=missing) == close(R)
    # At a threshold this near, the cell is contested and computed again.
    assert len(fs_correlation(data, R - 2e-15, na_rm=missing).pairs) == 1


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("method", METHODS)
def test_constant_on_the_shared_rows(method, lengthen):
    x = [3, 3, 3, 4] if method in ("pointbiserial", "polychoric") else [0.1, 0.1, 0.1, 7.3]
    assert np.isnan(correlation(lengthen(x), lengthen([1, 2, 3, NAN]), method, na_rm="pairwise"))


@pytest.mark.parametrize("outlier", [1e6, 1e12, 1e300, np.inf])
def test_an_outlier_outside_the_shared_rows_costs_nothing(outlier, lengthen):
    assert correlation(lengthen([*U, outlier]), lengthen([*V, NAN]), na_rm=True) == close(R)


def test_values_too_small_to_square_are_no_constant(lengthen):
    x, y = [0, 0, 0, 1e-200, 3e-200, 1], [1, 2, 3, 5, 9, NAN]
    expected = np.corrcoef([0, 0, 0, 1, 3], y[:5])[0, 1]
    assert correlation(lengthen(x), lengthen(y), na_rm=True) == close(expected)


def test_spearman_ranks_again_within_the_shared_rows():
    y = [1, 2, NAN, NAN, NAN, NAN, 4, 3]
    assert correlation(range(1, 9), y, "spearman", na_rm=True) == close(0.8)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_a_nearly_empty_column_spoils_only_its_own_cells(method):
    with pytest.warns(fsel.UndefinedCorrelationWarning, match=r"^4 .*'w'"):
        result = fs_correlation({"u": U, "v": V, "w": [1, NAN, NAN, NAN]}, 1, method, na_rm=True)
    assert result.scores.isna().tolist() == [False, False, True]


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("missing", [[], [NAN]])
def test_infinity_is_a_value(missing, lengthen):
    x, y, na_rm = [*missing, 1, 2, 3, 4, np.inf], [*missing, 2, 3, 4, 5, 1], bool(missing)
    assert np.isnan(correlation(lengthen(x), lengthen(y), na_rm=na_rm))
    assert correlation(x, y, "spearman", na_rm=na_rm) == close(0)
    assert correlation(x, y, "kendall", na_rm=na_rm) == close(0.2)


def test_kendall_with_ties():
    assert correlation([1, 1, 2, 2, 3], [1, 2, 2, 3, 3], "kendall") == close(0.75)


@pytest.mark.parametrize("method", ["spearman", "kendall"])
@pytest.mark.parametrize(
    ("n_rows", "missing"), [(100_000, False), (3_000_000, False), (3_500_000, True)]
)
def test_long_reversed_columns_do_not_overflow(method, n_rows, missing):
    x = np.arange(n_rows, dtype=float)
    x[5] = NAN if missing else 5
    assert correlation(x, x[::-1], method, na_rm=missing) == approx(-1, rel=0, abs=1e-15)


def test_nullable_integers_against_booleans():
    x, y = pd.array([1, 2, None, 4, 7], "Int64"), pd.array([0, 0, 1, 1, None], "boolean")
    assert correlation(x, y, na_rm=True) == close(0.944911182523068)


def test_equal_boolean_columns_among_floats():
    flag = [True, False, False, True]
    assert fs_correlation({"u": U, "p": flag, "q": flag}, 0.9).dropped == ["q"]


@pytest.mark.parametrize(("dtype", "scale"), [("float32", 2**100), ("int8", 20), ("uint64", 2**61)])
def test_narrow_types_are_computed_in_float64(dtype, scale, lengthen):
    assert correlation(*(lengthen(x * scale).astype(dtype) for x in (U, V))) == close(R)


def test_level_order_beats_the_labels():
    x = pd.Categorical([30, 20, 10], [30, 20, 10], ordered=True)
    assert correlation(x, [1, 2, 3], "spearman") == 1


def test_point_biserial_with_text():
    answers = ["no"] * 3 + ["yes"] * 3
    assert correlation([1, 2, 3, 4, 6, 8], answers, "pointbiserial") == approx(0.8401680504)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_a_copy_is_not_above_a_threshold_of_one(method):
    for x in grouped(37, 20).to_numpy().T:
        assert fs_correlation({"x": x, "copy": x}, 1, method).pairs.empty


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([[40, 10], [10, 40]], 0.80902), ([[20, 5, 0], [5, 30, 5], [0, 5, 20]], 0.9156)],
)
def test_polychoric_of_integer_codes(counts, expected):
    table = table_of_counts(counts).astype(int)
    assert correlation(table["x"], table["y"], "polychoric") == approx(expected, abs=5e-5)


@pytest.mark.parametrize("odd", [[1, 2, 3, 4, 5, 99], [1, 2, 3, 4, 5, -9], list("abcabc")])
def test_polychoric_refuses_hidden_missing_codes_and_unordered_labels(odd):
    with pytest.raises((TypeError, ValueError), match=r"'q2'.*CategoricalDtype\(\[...\], ordered"):
        fs_correlation({"q1": [1, 2, 3, 4, 5, 5], "q2": odd}, 0.9, "polychoric")


def test_polychoric_takes_any_two_codes_and_short_jumps():
    x, y = np.array([0, 1, 0, 1, 1, 0, 1]), np.array([1, 2, 2, 3, 1, 1, 3])
    assert correlation(99 * x, 3 * y, "polychoric") == correlation(x > 0, y, "polychoric")


def test_items_never_answered_together():
    with pytest.raises(ValueError, match="no complete rows"):
        correlation([1, 2, NAN, NAN], [NAN, NAN, 1, 2], "polychoric", na_rm=True)


@pytest.mark.parametrize(
    ("column", "cure"),
    [
        (list("abcd"), 'method="mixed"'),
        (pd.date_range("2020", periods=4), "days since"),
        (["1,5", "2,5", "3", "4"], "to_numeric"),
    ],
)
def test_pearson_refuses_what_is_not_numbers(column, cure):
    with pytest.raises(TypeError, match=rf"'odd'.*{cure}.*ignore="):
        fs_correlation({"u": U, "v": V, "odd": column}, 0.9)


@pytest.mark.parametrize(
    "labels",
    [
        [3, 1, 2],
        [("a", 1), ("a", 2), ("b", 1)],
        ["größe", "身長", "<b>x</b>"],
        [1, "1", ("a", 2.5)],
    ],
)
@pytest.mark.parametrize("index", [[0, 0, 1, 1], [3, 1, 0, 2], [2.5, 0.5, 7.0, 3.0]])
def test_labels_come_back_as_given(labels, index):
    data = pd.DataFrame(np.c_[U, 2 * U, [1, 0, 0, 1]], index, pd.Index(labels))
    result = fs_correlation(data, 0.9, keep=labels[1], output_format="data.frame")
    assert repr(result.selected) == repr(labels[1:])
    assert data[result.selected].equals(result.transform(data))
    assert result.pairs.iloc[0].tolist() == [labels[0], labels[1], 1]
    assert result.details.reasons["because_of"].tolist() == [labels[1]]
    assert fsel.compare(result, fs_correlation(data, 0.9, keep=[labels[1]]))


def test_html_shows_names_as_text():
    html = fs_correlation({"<b>x</b>": U, "$a_b$": U}, 0.9)._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html
    assert "$a_b$" not in html


HUGE = 1_700_000_000_000_000_000


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall", "polychoric", "mixed"])
@pytest.mark.parametrize(
    "make",
    [
        lambda x, k: {"x": x, "k": k},
        lambda x, k: {"x": [*x, None], "k": [*k, 3]},
        lambda x, k: np.array([x, k]).T,
        lambda x, k: np.array([x, k], np.uint64).T + np.array([2**63, 0], np.uint64),
        lambda x, k: np.ma.array([[*x, 0], [*k, 3]], mask=[[0] * 40 + [1], [0] * 41]).T,
        lambda x, k: pd.DataFrame({"x": x, "k": np.array(k, float)}),
        lambda x, k: pd.DataFrame({"x": pd.array([*x, None], "Int64"), "k": [*k, 3]}),
        lambda x, k: pd.DataFrame({"x": [value * 2**10 for value in x], "k": k}),
        lambda x, k: pl.DataFrame({"x": [*x, None], "k": [*k, 3]}),
        lambda x, k: pa.table({"x": [*x, None], "k": [*k, 3]}),
        lambda x, k: sparse.csr_array(np.array([x, k]).T),
        lambda x, k: dd.from_pandas(pd.DataFrame({"x": x, "k": k}), 3),
    ],
)
def test_huge_integers_are_not_rounded(method, make):
    data = make([HUGE + 5 * k for k in range(40)], list(range(40)))
    assert fs_correlation(data, 0.9, method, na_rm=True).scores.iloc[0] == close(1)


@pytest.mark.parametrize("method", ["spearman", "kendall"])
def test_huge_integers_keep_their_ranks_however_far_apart(method):
    x = [sign * HUGE + k for sign in (-1, 0, 1) for k in range(9)]
    assert correlation(x, range(27), method) == close(1)


@pytest.mark.usefixtures("unwarned")
def test_huge_integers_as_flags_and_items():
    k = np.arange(30) % 3
    assert correlation(HUGE + 5 * k, k, "polychoric") == 0.9999
    assert correlation(HUGE + (k > 0), k, "pointbiserial") == correlation(k > 0, k, "pointbiserial")


@pytest.mark.parametrize(
    ("codes", "is_refused"),
    [
        *[
            ([1, 2, 3, 4, 5, 6, 9], True),
            ([-1, 1, 2, 3, 4, 5], True),
            ([1, 2, 3, 4, 5, 8, 9], True),
        ],
        *[([1, 2, 3, 4, 5, 6, 7, 9], True), ([-2, -1, 1, 2, 3], True), ([1, 2, 3, 4, 7], True)],
        *[([-1, 1, 2], True), ([-2, 0, 1, 2, 3, 4], True), ([-1, 1, 2, 3, 4, 5, 8], True)],
        *[([1, 2, 3, 4, 6, 8], False), ([-2, -1, 1, 2], False), ([1, 2, 3, 4, 5, 7], False)],
        *[
            (range(1, 10), False),
            (range(-3, 4), False),
            ([0, 25, 50, 75], False),
            ([1, 2, 4], False),
        ],
    ],
    ids=str,
)
def test_customary_no_answer_codes(codes, is_refused):
    item, other = np.tile(codes, 12), np.arange(12 * len(codes)) // 7 % 2
    if is_refused:
        with pytest.raises(ValueError, match=r"no answer.*'x'.*NaN"):
            correlation(item, other, "polychoric")
        item = pd.Categorical(item, ordered=True)
    assert abs(correlation(item, other, "polychoric")) < 0.9


@pytest.mark.parametrize("method", ["spearman", "kendall", "polychoric"])
def test_two_valued_text_has_an_order(method):
    x, flag = [1, 2, 3, 2, 3, 3, 1], np.array([0, 0, 1, 1, 0, 1, 1])
    assert correlation(x, np.where(flag, "Yes", "no"), method) == correlation(x, flag, method) > 0


@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint64", "datetime64[ns]", "timedelta64[ns]"])
@pytest.mark.parametrize("bits", [55, 62, 64])
@pytest.mark.parametrize("has_neighbours", [False, True])
def test_widely_spread_ticks_keep_their_ranks_and_distances(dtype, bits, has_neighbours):
    rng = np.random.default_rng(bits)
    offsets = rng.integers(1, 2**bits - 1, 60, np.uint64)
    offsets[1] = offsets[0] + np.uint64(has_neighbours)
    ticks = offsets if dtype == "uint64" else (offsets + np.uint64(2**63)).view(np.int64)
    other = offsets / 2.0**bits + rng.normal(0, 0.2, 60)
    data = pd.DataFrame({"ticks": pd.Series(ticks).astype(dtype), "other": other})
    found = fs_correlation(data, 0.5, "mixed").details.corr_matrix.iloc[0, 1]
    assert found == pytest.approx(np.corrcoef(offsets / 2.0**bits, other)[0, 1], abs=1e-14)
    values = read_column(data["ticks"]).values
    codes = (np.unique(x, return_inverse=True)[1] for x in (values, offsets))
    np.testing.assert_array_equal(*codes)


def test_an_outlier_costs_huge_numbers_no_digits():
    steps = np.random.default_rng(0).permutation(50)
    data = {"huge": [0, *(2**60 + 1001 * steps)], "small": [np.nan, *steps]}
    assert fs_correlation(data, 0.5, na_rm=True).scores["huge"] == pytest.approx(1, abs=1e-15)
