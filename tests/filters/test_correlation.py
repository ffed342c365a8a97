"""featR's arguments, and the result."""

import dataclasses
import gc
import inspect
import pickle
import warnings
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_selector

import fsel
from fsel import fs_correlation

from ..helpers import decisions, grouped

EXAMPLE = pd.DataFrame(
    {"a": [1, 2, 3, 4, 5, 6], "b": [2, 4, 6, 8, 10, 12], "c": [1.5, 0.9, 2.1, 0.4, 1.1, 0.8]}
)


def test_the_example_of_featr():
    result = fs_correlation(EXAMPLE, 0.9)
    assert result.selected == fsel.selected(result) == ["a", "c"]
    assert result.pairs.to_numpy().tolist() == [["a", "b", 1]]
    assert result.details.reasons.to_numpy().tolist() == [["b", "a", 1, 6, True]]
    assert (result.task, result.model) == (None, None)
    assert (result.details.n_features, result.details.n_rows) == (3, 6)
    assert fs_correlation(EXAMPLE, 0.9, prune=False).selected == ["a", "b"]


def test_the_diagonal_plays_no_part(mtcars):
    plain, odd = fs_correlation(mtcars, 0.8), fs_correlation(mtcars, 0.8, diag_value=7)
    assert decisions(odd) == decisions(plain)
    assert odd.scores.equals(plain.scores)
    assert set(np.diag(odd.details.corr_matrix)) == {7}


def test_call_shows_what_differs_from_the_defaults(mtcars):
    result = fs_correlation(mtcars, 0.8, "spearman", prune=True, priority=mtcars.var(), keep="hp")
    assert result.call == (
        "fs_correlation(<DataFrame 32 × 11>, threshold=0.8, method='spearman', "
        "priority=<Series 11>, keep='hp')"
    )


def test_result_is_frozen_and_can_be_pickled(mtcars):
    result = fs_correlation(mtcars, 0.8)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.selected = []
    assert fsel.compare(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall", "precomputed"])
def test_result_lets_go_of_the_data(method):
    data = np.corrcoef(grouped(30, 6).T) * 0.9
    alive = weakref.ref(data)
    result = fs_correlation(data, 0.5, method)
    del data
    gc.collect()
    assert alive() is None
    assert result.selected


def test_without_a_seed_each_sample_is_fresh():
    data = grouped(1000, 3)
    one, other = (fs_correlation(data, 0, sample_frac=0.5) for _ in range(2))
    assert one.details.n_rows == 500
    assert not one.scores.equals(other.scores)


def test_complete_rows_and_min_overlap():
    data = grouped(40, 5, missing=0.1)
    complete = fs_correlation(data, 0.5, na_rm="complete", diag_value=1)
    assert complete.details.n_rows == len(data.dropna())
    assert_allclose(complete.details.corr_matrix, data.dropna().corr(), atol=1e-12)
    for method in ("pearson", "spearman", "kendall"):
        with pytest.warns(fsel.UndefinedCorrelationWarning, match="shared rows"):
            result = fs_correlation(data, 0.5, method, na_rm=True, min_overlap=33, diag_value=1)
        assert_allclose(result.details.corr_matrix, data.corr(method, min_periods=33), atol=1e-12)


def test_reasons_count_the_shared_rows():
    data = grouped(60, 8, missing=0.2)
    reasons = fs_correlation(data, 0.5, na_rm=True).details.reasons
    assert len(reasons)
    for row in reasons.itertuples():
        assert row.shared_rows == len(data[[row.dropped, row.because_of]].dropna())


def test_repr_and_summary(capsys):
    fs_correlation(EXAMPLE, 0.9).summary()
    assert capsys.readouterr().out.splitlines() == [
        "FsResult correlation_pearson: 2 of 3 columns selected, 1 pair above 0.9, 6 rows",
        "  selected: a, c",
        "  dropped: b",
        "call: fs_correlation(<DataFrame 6 × 3>, threshold=0.9)",
        "scores (* selected):",
        "  * a  1.0000",
        "    b  1.0000",
        "  * c  0.4129",
        f"Using fsel {fsel.__version__}, we examined 3 columns on 6 rows. We measured each pair of "
        "columns by Pearson's correlation. No pair was measured if either column had a missing "
        "value. The absolute value exceeded 0.9 for 1 pair. We removed 1 column of those pairs, "
        "taking the strongest pair first and removing the member with the larger mean absolute "
        "value against the remaining columns. This left 2 of 3 columns.",
    ]


def test_displays_are_bounded(capsys):
    result = fs_correlation(grouped(50, 900).add_prefix("long " * 50), 0.5)
    result.summary()
    assert len(repr(result).splitlines()) == 4
    assert len(capsys.readouterr().out.splitlines()) < 60
    assert len(result._repr_html_()) < 10_000
    assert "more in <code>details.reasons" in result._repr_html_()


@pytest.mark.parametrize(
    ("convert", "names"),
    [
        (pd.DataFrame, lambda table: list(table.columns)),
        (pl.DataFrame, lambda table: table.columns),
        (pa.table, lambda table: table.column_names),
        (dict, list),
    ],
)
def test_transform_returns_a_like_table(convert, names):
    columns = {"id": list("uvwxyz"), **EXAMPLE.to_dict("list")}
    result = fs_correlation(columns, 0.9, ignore="id")
    shuffled = convert({"new": [0] * 6, **dict(reversed(columns.items()))})
    assert type(result.transform(shuffled)) is type(shuffled)
    assert names(result.transform(shuffled)) == ["id", "a", "c"]


def test_transform_of_arrays():
    values = EXAMPLE.to_numpy()
    result = fs_correlation(values, 0.9)
    assert np.array_equal(result.transform(values), values[:, [0, 2]])
    with pytest.raises(ValueError, match="3 columns wide"):
        result.transform(np.ones((2, 4)))
    with pytest.raises(TypeError, match="no names"):
        fs_correlation(EXAMPLE, 0.9).transform(values)


def test_transform_needs_the_selected_columns_only():
    result = fs_correlation(EXAMPLE.assign(y=[1, 3, 2, 5, 4, 6]), 0.9, target="y")
    assert list(result.transform(EXAMPLE[["a", "c"]])) == ["a", "c"]
    with pytest.raises(ValueError, match="lacks these selected columns: 'c'"):
        result.transform(EXAMPLE[["a", "b"]])
    with pytest.raises(ValueError, match="prune=True"):
        fs_correlation(EXAMPLE, 0.9, prune=False).transform(EXAMPLE)


def test_options_are_recorded_as_they_took_effect():
    data = grouped(200, 8, missing=0.1).assign(id="x", w=np.arange(200) % 3)
    result = fs_correlation(
        data,
        0.4,
        na_rm=True,
        sample_frac=0.5,
        weights="w",
        priority=pd.DataFrame.count,
        ignore="id",
    )
    assert list(result.options) == list(inspect.signature(fs_correlation).parameters)[1:]
    assert (result.options["na_rm"], result.options["rule"]) == ("pairwise", "priority")
    assert result.options["priority"] == data.count()[:8].to_dict()
    assert fsel.compare(fs_correlation(data, **result.options), result)


def test_keep_and_ignore_may_be_functions(mtcars):
    data = mtcars.assign(make="x")
    expected = fs_correlation(data, 0.8, keep=["cyl", "carb"], ignore="make")
    for ignore in (make_column_selector(dtype_exclude="number"), lambda d: d.nunique() == 1):
        result = fs_correlation(data, 0.8, keep=make_column_selector("^c"), ignore=ignore)
        assert decisions(result) == decisions(expected)
    with pytest.raises(ValueError, match="`keep` must name columns"):
        fs_correlation(mtcars, 0.8, keep=lambda d: ["absent"])


def test_kinds_show_how_each_column_was_read():
    data = grouped(30, 1).assign(flag=np.arange(30) < 9, code=np.arange(30) % 4, two=[2.5, 7] * 15)
    for method, kinds in {
        "pearson": "number ordered number number",
        "spearman": "number ordered number number",
        "mixed": "number ordered number number",
        "polychoric": "number ordered ordered number",
        "pointbiserial": "number ordered number ordered",
    }.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fsel.FselWarning)
            found = fs_correlation(data, 1, method).details.kinds
        assert found.to_dict() == dict(zip(data, kinds.split(), strict=True))
