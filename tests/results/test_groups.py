"""`groups` and `threshold_path`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fsel
from fsel import fs_correlation, threshold_path

from ..helpers import METHODS, RULES, grouped, with_categorical, with_correlations
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("output_format", ["matrix", "none"])
def test_each_dropped_column_has_its_most_correlated_survivor(rule, output_format, small_tiles):
    data = grouped(12, 40)
    arguments = {"rule": rule, "target": range(12) if rule == "target" else None}
    result = fs_correlation(data, 0.5, output_format=output_format, **arguments)
    groups, cells = result.groups, data.corr().loc[result.groups["dropped"], result.selected]
    assert list(groups) == ["kept", "dropped", "correlation"]
    assert sorted(groups["dropped"]) == sorted(result.dropped)
    assert groups["kept"].tolist() == cells.abs().idxmax(axis=1).tolist()
    assert_allclose(groups["correlation"], [cells.loc[d, k] for k, d, _ in groups.to_numpy()])
    assert groups["kept"].map(result.selected.index).is_monotonic_increasing
    n_weak = (groups["correlation"].abs() <= 0.5).sum()
    if rule not in ("caret", "caret_exact"):  # these may leave some, but on this table do not
        assert (n_weak > 0) == (rule in ("featr", "caret_fast"))
    assert (f"  {n_weak} dropped column" in repr(result)) == (n_weak > 0)


def test_the_printed_result_counts_columns_without_a_stand_in():
    result = fs_correlation(with_correlations("abcd", [0.8, 0.45, 0.5, 0.75, 0.1, 0]), 0.7)
    remark = "1 dropped column has no selected one above the threshold; see `groups`"
    assert repr(result).endswith(remark)
    assert remark in result._repr_html_()


def test_a_dropped_column_with_no_defined_partner(tmp_path):
    matrix, chain = np.full((5, 5), np.nan), np.arange(4)
    matrix[chain, chain + 1] = matrix[chain + 1, chain] = [0.85, 0.95, 0.9, 0.81]
    result = fs_correlation(matrix, 0.8, "precomputed", rule="caret_fast")
    assert result.groups["kept"].tolist() == [0, 4, None]
    assert result.groups["dropped"].tolist() == [1, 3, 2]
    result.save(tmp_path / "result.json")
    assert fsel.read_result(tmp_path / "result.json").groups.equals(result.groups)


def test_no_drops_and_other_filters(mtcars):
    assert fs_correlation(mtcars, 0.8, prune=False).groups.shape == (0, 3)
    with pytest.raises(AttributeError, match=r"details\.reasons"):
        _ = fsel.fs_vif(mtcars).groups


def separate_calls(data, thresholds, **options):
    results = [fs_correlation(data, threshold, **options) for threshold in thresholds]
    weakest = [result.groups["correlation"].abs().min() for result in results]
    n_selected = [len(result.selected) for result in results]
    return pd.DataFrame({"threshold": thresholds, "n_selected": n_selected, "weakest": weakest})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rule", RULES)
def test_each_row_of_the_path_equals_a_call(method, rule):
    data = grouped(60, 14, method, missing=0.1)
    data = with_categorical(data) if method == "mixed" else data
    options = {"method": method, "rule": rule, "na_rm": "pairwise", "keep": "v2"}
    options["target"] = np.arange(60) % 3 if rule == "target" else None
    thresholds = [0.6, 0.0, 0.3, 1.0, 0.45]
    expected = separate_calls(data, thresholds, **options)
    pd.testing.assert_frame_equal(threshold_path(data, thresholds, **options), expected, atol=1e-12)


@given(st.integers(0, 10**6))
def test_thresholds_on_the_last_bit(seed):
    table = contested_table(np.random.default_rng(seed), 12, missing=False)
    thresholds = [0.1, *fs_correlation(table, 0.1).pairs["Correlation"].abs()[:6]]
    expected = separate_calls(table, thresholds)
    pd.testing.assert_frame_equal(threshold_path(table, thresholds), expected, atol=1e-12)


def test_the_path_correlates_once(mtcars):
    calls = []
    path = threshold_path(mtcars, method=lambda x, y: calls.append(1) or np.corrcoef(x, y)[0, 1])
    assert (len(calls), path["threshold"].tolist()[::9]) == (55, [0.5, 0.95])


@pytest.mark.parametrize(
    "arguments",
    [*({"thresholds": t} for t in (0.8, [], [1.5], "0.8")), {"threshold": 0.8}, {"prune": False}],
    ids=str,
)
def test_errors_of_the_path(arguments, mtcars):
    with pytest.raises((TypeError, ValueError), match=r"`thresholds`|`prune`"):
        threshold_path(mtcars, **arguments)
