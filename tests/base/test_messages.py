"""Warnings, messages and progress."""

import logging
import warnings

import numpy as np
import pandas as pd
import pytest
import tqdm

import fsel
from fsel import fs_correlation

from ..helpers import grouped

pytestmark = pytest.mark.usefixtures("plain_logging")


def test_one_warning_names_each_cause_at_the_callers_line():
    data = grouped(20, 4).assign(
        flat=1.0, huge=[np.inf, *range(19)], incomplete=[np.nan, *range(19)]
    )
    with pytest.warns(fsel.UndefinedCorrelationWarning) as caught:
        fs_correlation(data, 0.9)
    (warning,) = caught
    assert warning.filename == __file__
    assert str(warning.message) == (
        "30 off-diagonal correlations are undefined, and those pairs are not flagged. Missing "
        "values in 'incomplete': pass na_rm=True to use the rows that each pair shares. Constant "
        "or empty: 'flat'. Infinite values in 'huge'."
    )


def test_point_biserial_says_what_it_did_not_compare():
    with pytest.warns(fsel.FselWarning) as caught:
        fs_correlation(grouped(20, 3), 0.9, "pointbiserial")
    said = {warning.category: str(warning.message) for warning in caught}
    assert "no two-valued" in said[fsel.NothingToCompareWarning]
    assert said[fsel.UndefinedCorrelationWarning].endswith('method="pearson" compares them all.')


def test_losing_most_rows():
    with pytest.warns(fsel.RowLossWarning, match='na_rm="pairwise"'):
        fs_correlation(grouped(100, 8, missing=0.2), 1, na_rm="complete")


def test_no_numpy_warning_leaks():
    data = pd.DataFrame({"a": [1e308, -1e308, 0], "b": [np.inf, -np.inf, 1], "c": np.nan, "d": 0})
    for method in ("pearson", "spearman", "kendall", "pointbiserial"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fs_correlation(data.assign(e=[5e-324, 0, 1e-323]), 0, method, na_rm=True)
        assert caught
        assert all(issubclass(warning.category, fsel.FselWarning) for warning in caught)


def test_messages_go_to_stderr_and_obey_the_logger(capsys, caplog, mtcars):
    fs_correlation(mtcars, 0.99)
    assert capsys.readouterr() == (
        "",
        "No pair of columns has a correlation above 0.99 (55 of 55 pairs compared).\n",
    )
    fs_correlation(mtcars, 0.8)
    assert capsys.readouterr() == ("", "")
    with caplog.at_level(logging.WARNING, "fsel"):
        fs_correlation(mtcars, 0.99, verbose=True)
    assert capsys.readouterr() == ("", "")


def test_verbose(capsys, mtcars):
    fs_correlation(mtcars, 0.88, sample_frac=0.99, seed=1, verbose=True)
    assert capsys.readouterr().err.splitlines() == [
        "Sampling 32 of 32 rows.",
        "Computing pearson correlations of 11 columns.",
        "Dropping 2 columns: 'cyl', 'disp'.",
    ]


def test_long_work_shows_progress_only_when_verbose(capsys, monkeypatch, mtcars):
    bar = tqdm.tqdm
    monkeypatch.setattr(tqdm, "tqdm", lambda *args, **kw: bar(*args, **kw | {"delay": 0}))
    fs_correlation(mtcars, 0.8)
    assert capsys.readouterr().err == ""
    fs_correlation(mtcars, 0.8, verbose=True)
    assert "Correlating:" in capsys.readouterr().err


@pytest.mark.usefixtures("unwarned")
def test_no_pair_says_how_many_were_compared(capsys, mtcars):
    mtcars.iloc[0, 2:] = np.nan
    fs_correlation(mtcars, 0.9)
    assert "(1 of 55 pairs compared)" in capsys.readouterr().err
