"""Near-ties are decided as in R, or, past the limit, as ties with a warning."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import fsel
from fsel import fs_correlation
from fsel._measures.pearson import bit_planes
from fsel._measures.pearson.measure import Pearson
from fsel._measures.replay import extended
from fsel._pairs import near_ties, scan

from ..helpers import RULES, decisions, grouped, measure_of, replayed_matrix
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")
RULES_BY_MEANS = [rule for rule in RULES if rule not in ("priority", "target", "max_kept")]


def staggered(n_rows, n_columns):
    """Return drifting series, each observed on a stretch of the rows."""
    rng = np.random.default_rng(0)
    data = rng.normal(0.2, 1, (n_rows, n_columns)).cumsum(axis=0)
    starts = rng.integers(n_rows * 3 // 4, size=n_columns)
    rows = np.arange(n_rows)[:, None]
    return np.where((rows >= starts) & (rows < starts + n_rows / 2), data, np.nan)


def awkward_table(kind, n_rows):
    """Return an array of the named kind, in which rounding is likely to decide the selection."""
    missing_share = 0.05 if kind == "copies with missing values" else 0.0
    data = grouped(n_rows, 24, missing=missing_share).to_numpy()
    if kind == "dummies":
        data = np.c_[data > 0, data <= 0] * 1.0
    elif kind == "items":
        data = np.digitize(grouped(n_rows, 90), [-1, -0.3, 0.3, 1]) * 1.0
    elif kind == "cohorts":
        data = data + 1e3 * (np.arange(n_rows) < n_rows / 3)[:, None]
        data[n_rows // 3 :, ::2] = np.nan
    elif kind == "series":
        data = staggered(n_rows, 24)
        data = np.c_[data, data[:, :3] * 1.8 + 32]
    elif kind == "thin":
        data = np.c_[data, data[:, :9] * 2.54]
        data[np.random.default_rng(0).random(data.shape) > 2 / np.sqrt(n_rows)] = np.nan
    else:
        data = np.c_[data, -data[:, :9], data[:, 3:12], data[:, :5] + 0.1, data[:, :3] * 3]
    return data


def from_rs_matrix(data, method, **arguments):
    """Return the selection from a matrix in which every cell has been replayed."""
    matrix = replayed_matrix(method, data, np.isnan(data).any())
    return fs_correlation(matrix, method="precomputed", **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("n_rows", [6, 300, 9000])
@pytest.mark.parametrize(
    "kind",
    ["dummies", "items", "copies", "copies with missing values", "cohorts", "series", "thin"],
)
def test_decisions_are_those_of_rs_matrix(kind, n_rows, method):
    data = awkward_table(kind, n_rows)
    for rule in RULES_BY_MEANS:
        na_rm = bool(np.isnan(data).any())
        result = fs_correlation(data, 0.5, method, na_rm=na_rm, rule=rule, as_in_r=True)
        expected = from_rs_matrix(data, method, threshold=0.5, rule=rule)
        assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-13)


@pytest.fixture
def replays(monkeypatch):
    """Return a list that records the number of cells in each replay."""
    calls = []
    replay = Pearson.replay

    def counting_replay(measure, first, second):
        calls.append(len(first))
        return replay(measure, first, second)

    monkeypatch.setattr(Pearson, "replay", counting_replay)
    return calls


def test_only_near_ties_are_replayed_and_in_one_go(replays):
    data = grouped(100, 20).to_numpy()
    fs_correlation(data, 0.6)
    assert replays == []
    fs_correlation(np.c_[data, data[:, :3] * 1.8 + 32], 0.999)
    assert replays == [6 * 22 - 6 * 5 // 2]


def tied_dummies_dropped_by(rule, data):
    """Return what a rule drops from dummies and their complements if each pair's means tie.

    The complements are the second half of the columns, and no other pairs are flagged.
    """
    n_dummies = data.shape[1] // 2
    if rule == "featr":
        return list(range(n_dummies, 2 * n_dummies))
    if rule == "caret_fast":
        return list(range(n_dummies))

    # caret's exact form, which is also its default for so few columns. The tie puts a dummy just
    # before its complement, so it is the dummy whose mean is compared with the rest of the matrix.
    abs_r = pd.DataFrame(data).corr().abs().mask(np.eye(2 * n_dummies, dtype=bool))
    dropped = []
    for dummy in abs_r.mean()[:n_dummies].sort_values(ascending=False).index:
        complement = dummy + n_dummies
        retained = abs_r.drop(index=dropped, columns=dropped)
        difference = retained.loc[dummy].mean() - np.nanmean(retained.drop(index=complement))
        assert abs(difference) > 1e-9  # so this function's own rounding decides nothing
        dropped.append(dummy if difference > 0 else complement)
    return dropped


@pytest.mark.parametrize("rule", RULES_BY_MEANS)
@pytest.mark.parametrize("n_rows", [200, 5000])
def test_past_the_limit_near_ties_are_ties(rule, n_rows, replays, monkeypatch):
    data = awkward_table("dummies", n_rows)
    within = fs_correlation(data, 0.999, rule=rule)
    monkeypatch.setattr(near_ties, "MOST_WORK", 1000)
    assert fsel.compare(fs_correlation(data, 0.999, rule=rule, as_in_r=True), within, tolerance=0)

    replays.clear()
    with pytest.warns(fsel.DiffersFromRWarning, match="as ties.*as_in_r=True") as caught:
        result = fs_correlation(data, 0.999, rule=rule)
    assert (replays, len(caught)) == ([], 1)
    assert (within.details.departures, result.details.departures) == ((), ("ties",))
    assert result.pairs["Var1"].tolist() == list(range(24))
    assert result.dropped == tied_dummies_dropped_by(rule, data)
    assert fsel.compare(fs_correlation(data[::-1], 0.999, rule=rule), result)

    with pytest.warns(fsel.DiffersFromRWarning) as caught:
        fsel.threshold_path(data, [0.9, 0.99], rule=rule)
    assert len(caught) == 1


def test_the_limit_is_a_count_of_work(monkeypatch):
    def departures(n_copies, **arguments):
        data = grouped(1000, 400).to_numpy()
        return fs_correlation(
            np.c_[data, data[:, :n_copies]], 0.999, **arguments
        ).details.departures

    # Two rows of 400 cells, each with 1,000 products and its bookkeeping, take 2 million units.
    monkeypatch.setattr(near_ties, "SHARE_OF_THE_MATRIX", 0)
    monkeypatch.setattr(near_ties, "MOST_WORK", 2_100_000)
    assert (departures(1), departures(2), departures(1, na_rm=True)) == ((), ("ties",), ("ties",))
    assert departures(100, rule="priority") == ()
    monkeypatch.setattr(near_ties, "SHARE_OF_THE_MATRIX", 1 / 20)
    assert (departures(2), departures(3)) == ((), ("ties",))


def test_the_rules_own_sums_count_towards_the_limit():
    copies = np.tile(np.arange(9.0)[:, None], 1000)
    assert fs_correlation(copies, 0.9).details.departures == ()
    assert fs_correlation(copies, 0.9, rule="caret_exact").details.departures == ("ties",)
    assert fs_correlation(
        np.ones((1000, 1000)), 0.9, "precomputed", rule="caret_exact"
    ).details.departures == ("ties",)


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("method", ["pearson", "spearman", "pointbiserial"])
@pytest.mark.parametrize("pairwise", [False, True])
def test_a_short_table_has_the_same_bits_by_rows_as_by_cells(method, pairwise, native, monkeypatch):
    monkeypatch.setattr(extended, "IS_NATIVE", native and extended.IS_NATIVE)
    data = awkward_table("copies", 60) * np.logspace(-200, 200, 50)
    data[:, :5] = data[:, :5] > 0
    measure = measure_of(method, data, pairwise)
    assert measure.is_short
    first, second = np.nonzero(~np.isnan(measure.whole_matrix()) & ~np.eye(50, dtype=bool))
    by_rows = measure.replay_rows(np.arange(50))
    np.testing.assert_array_equal(by_rows[first, second], measure.replay(first, second))


@pytest.mark.slow
def test_the_memory_check_allows_for_pairs_that_all_tie():
    copies = np.tile(np.arange(50.0)[:, None] ** 0.5, 2000)
    tracemalloc.start()
    result = fs_correlation(copies, 0.9)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak <= result.details.corr_matrix.size * 8 + scan._BYTES_PER_PAIR * len(result.pairs)


def test_a_long_replay_shows_its_progress(monkeypatch, plain_logging):
    bars = []

    def recording_bar(steps, desc, **_):
        bars.append(desc)
        return steps

    monkeypatch.setattr("tqdm.tqdm", recording_bar)
    fs_correlation(awkward_table("dummies", 300), 0.9, as_in_r=True, verbose=True)
    assert "Replaying R's sums" in bars


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@pytest.mark.parametrize("seed", range(6))
def test_every_container_decides_alike(method, seed, tmp_path):
    table = contested_table(np.random.default_rng(seed), 20_000, missing=seed % 2).to_numpy(
        copy=True
    )
    table[np.arange(20_000) % 40 > 0] = 0
    table[:, 0] = -1.0 * (table[:, 0] > 0)
    np.save(tmp_path / "table.npy", table)
    arguments = {"na_rm": seed % 2 == 1, "sample_frac": 0.8 if seed > 3 else 1, "seed": 1}
    expected = fs_correlation(table, 0.2, method, **arguments)
    for data in (
        np.load(tmp_path / "table.npy", mmap_mode="r"),
        sparse.csr_array(table),
        dd.from_pandas(pd.DataFrame(table), 3),
    ):
        assert decisions(fs_correlation(data, 0.2, method, **arguments)) == decisions(expected)


def test_a_near_tie_shows_the_right_value_where_rs_is_noise():
    x = np.array([1.0, 2, 3, 5, 5, 6, 7])
    y = np.array([2.0, 1, 4, 6, 6, 9, 3])
    result = fs_correlation(np.c_[x, x, y] + 1e15, 0.5)
    r = np.corrcoef(x, y)[0, 1]
    assert_allclose(result.pairs["Correlation"], [1, r, r], rtol=0, atol=1e-14)


@pytest.mark.parametrize("spoiler", [None, 0.5, 9, np.nan, np.inf])
@pytest.mark.parametrize("cuts", [[0.5], [0, 1], [-1, 0, 1]])
def test_bit_counts(cuts, spoiler, monkeypatch):
    data = np.digitize(grouped(300, 60), cuts) - np.arange(60.0) % 3
    data[:, 7] = 2
    data[:, 8] = -data[:, 9]
    if spoiler is not None:
        data[-1, -1] = spoiler
    expected = fs_correlation(data, 0.4, na_rm=True)

    monkeypatch.setattr(bit_planes, "_FEWEST_COLUMNS", 0)
    monkeypatch.setattr(bit_planes, "_LEAST_WORK", 0)
    prepared = measure_of("pearson", data, True).prepared
    assert isinstance(prepared, bit_planes.BitPlanes) == (spoiler is None)
    result = fs_correlation(data, 0.4, na_rm=True)
    assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-14)
    assert result.details.corr_matrix.equals(result.details.corr_matrix.T)
