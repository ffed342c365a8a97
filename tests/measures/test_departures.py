"""Where R's result is wrong: the right one with a warning, and R's on request."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsel
from fsel import fs_correlation

from ..helpers import METHODS, RULES, correlation, grouped
from ..r_reference.generated import small_survey
from ..r_reference.recordings import table_of_counts


@pytest.mark.parametrize(
    ("counts", "in_r", "right"),
    [
        ([[90, 5], [5, 0]], -0.776, 0),
        ([[98, 1], [1, 0]], -0.524, 0),
        ([[440, 30], [30, 0]], -0.951, -0.257509),
        ([[95, 0], [3, 2]], 0.9999, 0.848154),
    ],
)
def test_an_empty_cell(counts, in_r, right):
    x, y = (table_of_counts(counts)[name] for name in "xy")
    with pytest.warns(fsel.EmptyCellWarning, match=r"\('x', 'y'\).*as_in_r=True"):
        assert correlation(x, y, "polychoric") == pytest.approx(right, abs=5e-7)
    assert correlation(x, y, "polychoric", as_in_r=True) == pytest.approx(in_r, abs=5e-4)


def test_an_empty_cell_that_is_no_chance_stays():
    x, y = (table_of_counts([[50, 0], [25, 25]])[name] for name in "xy")
    assert correlation(x, y, "polychoric") == pytest.approx(0.992, abs=5e-4)


def test_a_copy_of_an_item_goes():
    data = {"item": np.arange(200) % 5, "copy": np.arange(200) % 5}
    with pytest.warns(fsel.DiffersFromRWarning, match=r"\('item', 'copy'\).*as_in_r=True"):
        result = fs_correlation(data, 0.9, "polychoric")
    assert (result.pairs["Correlation"].tolist(), result.dropped) == ([0.9999], ["copy"])
    with pytest.warns(fsel.UndefinedCorrelationWarning, match="fails in R"):
        assert fs_correlation(data, 0.9, "polychoric", as_in_r=True).dropped == []


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall", "mixed"])
@pytest.mark.parametrize(
    ("n_shared", "n_rows", "is_thin"), [(2, 100, 1), (9, 19, 1), (10, 100, 0), (9, 18, 0)]
)
def test_few_shared_rows(method, n_shared, n_rows, is_thin):
    rows, start = np.arange(n_rows * 1.0), (n_rows - n_shared) // 2
    data = {
        "a": np.where(rows < start + n_shared, rows, np.nan),
        "b": np.where(rows >= start, rows, np.nan),
    }
    in_r = fs_correlation(data, 0.9, method, na_rm=True, as_in_r=True)
    assert in_r.dropped == ["b"]
    if not is_thin:
        assert fsel.compare(fs_correlation(data, 0.9, method, na_rm=True), in_r)
        return
    with pytest.warns(fsel.FewSharedRowsWarning, match=r"\('a', 'b'\).*as_in_r=True"):
        result = fs_correlation(data, 0.9, method, na_rm=True)
    assert (result.selected, result.redundant, len(result.pairs)) == (["a", "b"], [], 0)
    assert result.details.corr_matrix.equals(in_r.details.corr_matrix)


def test_the_warnings_have_one_base():
    assert issubclass(fsel.EmptyCellWarning, fsel.DiffersFromRWarning)
    assert issubclass(fsel.FewSharedRowsWarning, fsel.DiffersFromRWarning)


def test_square_tables_that_are_no_correlation_matrix(mtcars):
    assert fs_correlation(np.eye(5), 0.9).dropped == []
    assert fs_correlation(np.random.default_rng(0).random((30, 30)), 0.9).dropped == []
    assert len(fs_correlation(mtcars.corr(), 0.9, as_in_r=True).dropped) == 8


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@given(
    seed=st.integers(0, 10**6), rule=st.sampled_from(RULES), missing=st.sampled_from([0, 0.2, 0.6])
)
def test_no_warning_means_that_the_switch_changes_nothing(method, seed, rule, missing):
    data = grouped(40, 6, method, seed, missing)
    if method == "polychoric" and not missing:
        data = small_survey(seed)
    target = np.arange(len(data)) % 3 if rule == "target" else None
    arguments = {"method": method, "na_rm": "pairwise", "rule": rule, "target": target}
    results, departs = [], []
    for as_in_r in (False, True):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results.append(fs_correlation(data, 0.6, as_in_r=as_in_r, **arguments))
        curable = [w for w in caught if "noise in the search" not in str(w.message)]
        departs.append(any(issubclass(w.category, fsel.DiffersFromRWarning) for w in curable))
    assert not departs[1]
    assert bool(results[0].details.departures) == departs[0]
    if not departs[0]:
        assert fsel.compare(*results, tolerance=0)
        pd.testing.assert_frame_equal(results[0].groups, results[1].groups)


@pytest.mark.parametrize("as_in_r", [False, True])
def test_a_complement_leaves_the_choice_to_rs_noise(mtcars, as_in_r):
    data = mtcars[["am", "vs"]].assign(no=1 - mtcars["am"])
    with pytest.warns(fsel.DiffersFromRWarning, match="noise in the search"):
        assert fs_correlation(data, 0.9, "polychoric", as_in_r=as_in_r).dropped == ["no"]
    with pytest.warns(fsel.DiffersFromRWarning, match="noise in the search"):
        fsel.threshold_path(data, [0.9], method="polychoric")


@pytest.mark.filterwarnings("error")
def test_no_noise_decides_beside_a_copy_or_under_a_preference(mtcars):
    data = mtcars[["am", "vs"]].assign(same=mtcars["am"])
    assert fs_correlation(data, 0.9, "polychoric").dropped == ["same"]
    data["same"] = 1 - data["same"]
    assert fs_correlation(data, 0.9, "polychoric", keep="same").dropped == ["am"]
    assert fs_correlation(data, 0.9, "polychoric", target=mtcars["cyl"]).dropped == ["same"]
