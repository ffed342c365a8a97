"""fsel against featR's recorded outputs. Needs no R."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import fsel
from fsel._tables.sampling import sample_rows

from .recordings import case_name, load_table, numbers, records, table_of_counts


@pytest.mark.parametrize("case", records("cases"), ids=case_name)
@pytest.mark.usefixtures("plain_logging")
def test_case(case, capsys):
    expected, arguments = case["featR"], case["args"]
    tolerance = {"rtol": 0, "atol": 1e-6 if arguments.get("method") == "polychoric" else 1e-12}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fsel.FselWarning)
        table = load_table(case["table"], case["factors"])
        result = fsel.fs_correlation(table, **arguments)
        if any(issubclass(warning.category, fsel.DiffersFromRWarning) for warning in caught):
            caught.clear()
            capsys.readouterr()
            result = fsel.fs_correlation(table, **arguments, as_in_r=True)

    assert result.selected == expected["selected"]
    assert result.dropped == expected["dropped"]
    assert result.redundant == expected["redundant"]
    assert result.method == expected["method"]
    assert_allclose(result.scores, numbers(expected["scores"]), **tolerance)
    tables = [(result.pairs, expected["pairs"])]
    if arguments.get("output_format") == "data.frame":
        tables.append((result.details.corr_matrix, expected["corr_matrix"]))
    else:
        assert_allclose(result.details.corr_matrix, numbers(expected["corr_matrix"]), **tolerance)
    for ours, theirs in tables:
        assert list(ours["Var1"]) == theirs["Var1"]
        assert list(ours["Var2"]) == theirs["Var2"]
        assert_allclose(ours["Correlation"], numbers(theirs["Correlation"]), **tolerance)

    said = {warning.category: str(warning.message) for warning in caught}
    undefined = re.match(r"\d+", said.get(fsel.UndefinedCorrelationWarning, "0"))
    assert int(undefined[0]) == expected["undefined_cells"]
    assert (fsel.RepairedMatrixWarning in said) == expected["smoothed"]
    assert ("No pair" in capsys.readouterr().err) == expected["said_no_pairs"]


@pytest.mark.parametrize("sample", records("samples"), ids=lambda s: f"{s['size']}-of-{s['n']}")
def test_sample(sample):
    rows = sample_rows(sample["n"], sample["size"], sample["seed"]) + 1
    assert list(rows[:5]) == sample["first"]
    assert list(rows[-5:]) == sample["last"]
    assert rows.sum() == sample["sum"]


def log_likelihood(counts, rho):
    """By plain quadrature, which shares nothing with fsel's bivariate normal."""
    counts = np.array(counts)
    rows, columns = (
        stats.norm.ppf(np.r_[0, np.cumsum(margin)] / counts.sum()).clip(-9, 9)
        for margin in (counts.sum(axis=1), counts.sum(axis=0))
    )
    total = 0.0
    for i, j in np.argwhere(counts):
        x = np.linspace(rows[i], rows[i + 1], 20_001)
        low, high = ((columns[k] - rho * x) / np.sqrt(1 - rho**2) for k in (j, j + 1))
        share = stats.norm.cdf(np.minimum(high, -low)) - stats.norm.cdf(np.minimum(low, -high))
        total += counts[i, j] * np.log(integrate.simpson(stats.norm.pdf(x) * share, x=x))
    return total


@pytest.fixture(scope="module")
def polychoric_tables():
    tables = records("polychoric_tables")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fsel.FselWarning)
        for table in tables:
            for key, as_in_r in (("fsel", False), ("as_in_r", True)):
                items = table_of_counts(table["counts"])
                result = fsel.fs_correlation(items, 0, "polychoric", as_in_r=as_in_r)
                table[key] = result.details.corr_matrix.loc["x", "y"]
    return tables


def test_polychoric_equals_r_where_no_cell_is_empty(polychoric_tables):
    full = [table for table in polychoric_tables if np.min(table["counts"]) > 0]
    # On two of them R sticks at 0.9999, hundreds below the maximum; the last test covers those.
    stuck = [table for table in full if table["shortfall"] >= 0.01]
    assert [(table["hetcor"], table["shortfall"]) for table in stuck] == [
        (0.9999, 453),
        (0.9999, 873),
    ]
    full = [table for table in full if table not in stuck]
    assert_allclose([t["fsel"] for t in full], [t["hetcor"] for t in full], rtol=0, atol=1e-6)


def test_polychoric_follows_r_where_its_search_works(polychoric_tables):
    sound = [t for t in polychoric_tables if t["hetcor"] is not None and t["shortfall"] < 0.01]
    assert np.mean([abs(t["as_in_r"] - t["hetcor"]) <= 1e-6 for t in sound]) >= 0.95


@pytest.mark.slow
def test_polychoric_is_always_near_the_maximum_likelihood(polychoric_tables):
    for table in polychoric_tables:
        counts = np.array(table["counts"])
        if counts.shape == (2, 2) and (counts == 0).sum() == 1:
            expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))[counts == 0] / counts.sum()
            if expected < 5:
                continue  # a corrected table; test_departures.py has its values
        best, ours = (log_likelihood(table["counts"], table[key]) for key in ("best", "fsel"))
        assert best - ours <= 0.01, table


def test_as_in_r_fails_where_r_does(polychoric_tables):
    theirs, ours = (numbers([t[key] for t in polychoric_tables]) for key in ("hetcor", "as_in_r"))
    assert np.flatnonzero(np.isnan(theirs) != np.isnan(ours)).tolist() == []
    stuck = numbers([table["shortfall"] for table in polychoric_tables]) >= 0.01
    assert_allclose(ours[stuck & ~np.isnan(theirs)], theirs[stuck & ~np.isnan(theirs)], atol=1e-6)


@pytest.mark.parametrize("case", records("last_bit"), ids=lambda case: case["name"])
def test_last_bit(case, arithmetic):
    """Each table was chosen so that another of R's roundings, or none, gives other bits."""
    table = {name: numbers(values) for name, values in case["columns"].items()}
    expected = float.fromhex(case["correlation"])
    # At a threshold just below it, the value is a near-tie, and so is replayed.
    threshold = np.nextafter(abs(expected), 0)
    result = fsel.fs_correlation(table, threshold, **case["args"])
    assert result.pairs["Correlation"].tolist() == [expected]
