"""Bad arguments and columns: a quick error with the cause and the cure."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fsel import fs_correlation, selected
from fsel._filters.correlation import selection

from ..helpers import grouped

DATA = grouped(12, 4)
ODDITIES = [object(), [1, 2], {"a": 1}, np.zeros((2, 2)), pd.Series([0.5, 0.6]), 1j, b"x", "x"]


@pytest.fixture(autouse=True)
def no_work_starts(monkeypatch):
    monkeypatch.setattr(selection, "scan", lambda *_: pytest.fail("work started"))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        *[("threshold", v, ValueError) for v in (-0.1, 1.1, np.nan, np.inf, 10**400)],
        *[("threshold", v, TypeError) for v in (True, None, "0.9")],
        *[("sample_frac", v, ValueError) for v in (0, 1.5, np.nan)],
        *[("seed", v, ValueError) for v in (1.5, 2**31, -(2**31), np.nan)],
        *[("n_cores", v, ValueError) for v in (0, -1, 1.5, np.inf)],
        *[(n, 1, TypeError) for n in ("prune", "verbose", "parallel", "na_rm", "method")],
        *[(n, True, TypeError) for n in ("seed", "n_cores", "diag_value", "min_overlap")],
        *[(n, "Other", ValueError) for n in ("method", "rule", "output_format", "na_rm")],
        *[(n, "v9", ValueError) for n in ("keep", "ignore", "priority", "target")],
        ("min_overlap", 0, ValueError),
        ("as_in_r", 1, TypeError),
        *[("weights", [v, *range(11)], ValueError) for v in (-1, np.nan, np.inf, 2**60)],
        ("weights", np.zeros(12), ValueError),
        ("weights", np.ones(5), ValueError),
        ("weights", list("abcdefghijkl"), TypeError),
        ("priority", {"v0": "high"}, TypeError),
        ("priority", {"v0", "v1"}, TypeError),
        ("priority", np.ones(3), ValueError),
        ("target", np.ones(12), ValueError),
        ("target", np.arange(5), ValueError),
        ("target", [np.inf, *range(11)], ValueError),
    ],
    # Every process must make the same names, and the order of a set is its own.
    ids=lambda value: "set" if isinstance(value, set) else str(value)[:20],
)
def test_bad_argument(name, value, error):
    with pytest.raises(error, match=f"`{name}`"):
        fs_correlation(DATA, **{"threshold": 0.9, name: value})


@pytest.mark.parametrize("name", list(fs_correlation.__annotations__)[:-1])
def test_argument_of_any_type(name):
    for value in ODDITIES:
        with pytest.raises((TypeError, ValueError), match=f"`{name}`"):
            fs_correlation(**{"data": DATA, "threshold": 0.9, name: value}, **_spoiler(name, value))


def _spoiler(name, value):
    """A 2 × 2 array is a sound table, so ask for a column that it lacks."""
    return {"keep": "v0"} if name == "data" and isinstance(value, np.ndarray) else {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rule": "featr", "priority": ["v0"]}, "`priority` would have no effect"),
        ({"priority": ["v0"], "target": "v1"}, "`target` would have no effect"),
        ({"rule": "target"}, "needs `target`"),
        ({"prune": False, "keep": "v0"}, "`keep` would have no effect"),
        ({"method": "precomputed", "target": "v0"}, "no rows"),
        ({"method": "precomputed", "sample_frac": 0.5}, "no rows"),
        ({"method": "precomputed"}, "square"),
        ({"method": "precomputed", "weights": np.ones(12)}, "no rows"),
        ({"method": "kendall", "weights": np.ones(12)}, 'Use method="spearman"'),
        ({"method": max, "weights": np.ones(12)}, "precomputed"),
        ({"keep": "v0", "ignore": "v0"}, "not ignored"),
        ({"ignore": ["v0", "v1", "v2"]}, "2 columns"),
    ],
)
def test_arguments_that_do_not_go_together(arguments, message):
    with pytest.raises(ValueError, match=message):
        fs_correlation(DATA, 0.9, **arguments)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA[:0], "at least 1 row"),
        (DATA[["v0"]], "2 columns"),
        (DATA.set_axis(list("aabc"), axis=1), "repeated: 'a'"),
        (DATA.set_axis(["a", "", "b", None], axis=1), "position 1, 3"),
        (np.ones(4), "two-dimensional"),
        (sparse.eye(3) * 1j, "real numbers"),
        (pl.LazyFrame({"a": [1], "b": [2]}), r"collect\(\)"),
        ("table.csv", "read_csv"),
        ({"a": [1, 2], "b": [1]}, "one length"),
        ({"a": [1, 2], "b": 3}, "'b'"),
        (DATA.assign(z=1j), "'z'"),
        (DATA.assign(z=[[1]] * 12), "'z'"),
        (pl.DataFrame({"a": [1, 2], "z": [[1], [2]]}), "'z'"),
    ],
)
def test_bad_table(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fs_correlation(data, 0.9)


def test_only_five_offenders_are_named():
    with pytest.raises(TypeError, match=r"'v4' \(text\) and 3 more"):
        fs_correlation(grouped(5, 8).astype(str), 0.9)


def test_types_are_checked_before_sampling():
    data = DATA.assign(site=["a"] * 6 + ["b"] * 5 + ["c"])
    with pytest.raises(TypeError, match=r"exactly two values.*'site'"):
        fs_correlation(data, 0.9, "pointbiserial", sample_frac=0.1, seed=1)


def test_polychoric_needs_a_word_on_missing_values():
    with pytest.raises(ValueError, match=r"'b'.*na_rm=True"):
        fs_correlation({"a": [1, 2, 1], "b": [1, None, 2]}, 0.9, "polychoric")


def test_precomputed_must_be_a_symmetric_association_matrix():
    with pytest.raises(ValueError, match=r"symmetric.*\(0, 1\)"):
        fs_correlation(np.array([[1, 0.2], [0.3, 1]]), 0.9, "precomputed")
    with pytest.raises(ValueError, match="covariance"):
        fs_correlation((DATA * 10).cov(), 0.9, "precomputed")
    with pytest.raises(ValueError, match="labels"):
        fs_correlation(DATA.corr().set_axis(list("abcd")), 0.9, "precomputed")


def test_selected_needs_a_result():
    with pytest.raises(TypeError, match="FsResult"):
        selected(["a"])


@pytest.mark.parametrize(
    "convert",
    [
        lambda matrix: matrix,
        lambda matrix: matrix.to_numpy(np.float32),
        lambda matrix: matrix.abs().round(2),
        lambda matrix: pl.DataFrame(matrix.to_dict("list")),
        lambda matrix: matrix - np.eye(len(matrix)),
        lambda matrix: matrix.reindex(index=[*matrix, "flat"], columns=[*matrix, "flat"]),
    ],
)
def test_a_correlation_matrix_is_no_table(convert, mtcars):
    with pytest.raises(ValueError, match=r'method="precomputed".*as_in_r=True'):
        fs_correlation(convert(mtcars.corr()), 0.9)


def test_a_target_of_many_texts_holds_no_classes():
    for n_rows in (300, 900):
        with pytest.raises(ValueError, match="300 different levels"):
            fs_correlation(grouped(n_rows, 4), 0.5, target=[f"t{k % 300}" for k in range(n_rows)])
