"""The screen and `fs_vif` on tables with missing values, identifiers and rounding errors."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import fsel
from fsel import fs_screen, fs_vif
from fsel._base.workers import Compilation
from fsel._measures.em import expectation

from ..helpers import grouped, with_categorical

pytestmark = pytest.mark.filterwarnings("ignore::fsel.InformationLossWarning")
ROWS = np.arange(400)


@pytest.fixture
def parts():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)), columns=list("abcd"))


def with_holes(data, share, seed=0):
    return data.mask(np.random.default_rng(seed).random(data.shape) < share)


def has_full_rank(matrix):
    filled = matrix.fillna(matrix.mean())
    return np.linalg.matrix_rank((filled - filled.mean()) / filled.std()) == matrix.shape[1]


def vifs_by_plain_em(values, weights):
    """Return the VIFs after the textbook's E and M steps, row by row, run to convergence."""
    mean, covariance = np.nanmean(values, axis=0), np.diag(np.nanvar(values, axis=0))
    for _ in range(40):
        filled, extra = values.copy(), np.zeros(covariance.shape)
        for row, weight in zip(filled, weights, strict=True):
            lacks, has = np.isnan(row), ~np.isnan(row)
            slopes = covariance[lacks][:, has] @ np.linalg.inv(covariance[has][:, has])
            row[lacks] = mean[lacks] + slopes @ (row[has] - mean[has])
            residual = covariance[lacks][:, lacks] - slopes @ covariance[has][:, lacks]
            extra[np.ix_(lacks, lacks)] += weight * residual
        mean = np.average(filled, axis=0, weights=weights)
        covariance = np.cov(filled.T, aweights=weights, ddof=0) + extra / weights.sum()
    return np.linalg.inv(covariance).diagonal() * covariance.diagonal()


@pytest.mark.parametrize("weighted", [False, True])
def test_em_is_within_a_per_cent_of_the_maximum_likelihood(weighted):
    data = grouped(200, 6, missing=0.1) * [1, 10, 1e3, 1, 1, 1] + 50
    weights = np.random.default_rng(0).lognormal(size=200) if weighted else np.ones(200)
    result = fs_vif(data, np.inf, na_rm="em", weights=weights if weighted else None)
    assert_allclose(result.scores, vifs_by_plain_em(data.to_numpy(), weights), rtol=0.01)


def test_every_way_to_the_e_step_agrees(monkeypatch):
    data = grouped(300, 10, missing=0.1).join(grouped(300, 40, seed=1).add_prefix("block"))
    data.iloc[::10, 10:30] = np.nan
    data.iloc[::15, 30:] = np.nan
    scores = []
    for compiled, smallest_block in [(False, 1000), (False, 16), (True, 1000), (True, 16)]:
        monkeypatch.setattr(expectation, "_SMALLEST_BLOCK", smallest_block)
        monkeypatch.setattr(Compilation, "repays", lambda *_, answer=compiled: answer)
        scores.append(fs_vif(data, np.inf, na_rm="em", weights=np.arange(300) % 7).scores)
    assert_allclose(scores[1:], [scores[0]] * 3, rtol=1e-10)


def test_em_in_every_container():
    data = with_holes(with_categorical(grouped(3000, 9)), 0.1).assign(w=np.arange(3000) % 3)
    arguments = {"target": "v1", "weights": "w", "vif": 2}
    expected = fs_screen(data, **arguments)
    assert expected.details.steps["vif"].dropped
    for table in (pl.from_pandas(data), dd.from_pandas(data, 3)):
        result = fs_screen(table, **arguments)
        assert fsel.compare(result, expected)
        assert repr(result) == repr(expected)

    array = grouped(3000, 9).to_numpy() * (np.arange(3000) % 30 == 0)[:, None]
    array[::70, :3] = np.nan
    assert fsel.compare(fs_screen(sparse.csr_array(array), target=0), fs_screen(array, target=0))


def test_without_missing_values_the_policies_agree(mtcars):
    assert fsel.compare(fs_vif(mtcars, 5, na_rm="em"), fs_vif(mtcars, 5), tolerance=0)


@pytest.mark.parametrize("share", [0.02, 0.2])
def test_exact_relations_stay_exact(parts, share):
    kind = np.where(ROWS < 100, "none", np.array(list("xyz"))[ROWS % 3])
    finish = np.where(ROWS < 100, "none", np.array(list("pq"))[ROWS % 2])
    data = parts.assign(total=parts["a"] + 2.5 * parts["b"] + 7, kind=kind, finish=finish)
    data = with_holes(data, share)
    result = fs_screen(data, correlation=None)
    assert result.dropped == ["total"]
    assert "total = a + 2.5·b + 7." in result.reasons["reason"][0]
    assert result.details.aliased["relation"].tolist() == ["(finish == 'none') = (kind == 'none')"]
    assert has_full_rank(result.model_matrix(data))


def test_a_level_that_two_large_terms_share_stays_exact():
    rng = np.random.default_rng(0)
    codes = np.where(np.arange(4000)[:, None] < 500, -1, rng.integers(20, size=(4000, 2)))
    data = pd.DataFrame(codes, columns=["a", "b"]).astype("category").join(grouped(4000, 3))
    result = fs_screen(with_holes(data.assign(none=codes[:, 0] < 0), 0.1), correlation=None)
    assert result.dropped == ["none"]
    assert result.details.aliased["relation"].tolist() == ["(b == -1) = (a == -1)"]


@pytest.mark.parametrize("n_rows", [8, 30, 200])
@pytest.mark.parametrize("seed", range(4))
def test_missing_values_never_cause_an_error(n_rows, seed):
    data = with_holes(with_categorical(grouped(n_rows, 12, seed=seed)), 0.35, seed)
    result = fs_screen(data, target=np.arange(n_rows) % 5)
    assert result.details.final_vif.max() <= 10
    assert has_full_rank(result.model_matrix(data))


def test_a_level_that_occurs_only_in_incomplete_rows(parts):
    data = parts.assign(a=parts["a"].where(ROWS % 3 > 0), g=np.array(list("xyz"))[ROWS % 3])
    result = fs_screen(data)
    assert result.model_matrix(data).isna().sum().tolist() == [134, 0, 0, 0, 0, 0]
    assert "266 complete rows" in repr(result)
    assert "short of a level on those rows: g;" in repr(result)
    assert "complete" not in repr(fs_screen(parts))


def test_rows_that_a_drop_frees_are_used(parts):
    # `a` and `c` agree only in the rows that lack the total.
    data = parts[["a", "b", "c"]].assign(total=(parts["a"] + parts["b"]).where(ROWS < 200))
    data.loc[200:, "a"] *= 30
    data.loc[200:, "c"] = data["a"][200:]
    result = fs_vif(data)
    assert (result.dropped[0], len(result.dropped), result.details.n_rows) == ("total", 2, 400)
    assert_allclose(result.details.final_vif, fs_vif(data[result.selected]).scores)


@pytest.mark.parametrize("select", [fs_screen, fs_vif])
def test_rows_without_the_target_are_left_out(parts, select):
    data = parts.assign(late=np.where(ROWS < 300, 0, parts["a"] ** 2), y=parts["a"][:300])
    result = select(data, target="y")
    assert result.dropped == ["late"]
    assert "300 of 400 rows" in repr(result)
    assert fsel.compare(result, select(data[:300], target="y"))


@pytest.mark.parametrize("select", [fs_screen, fs_vif])
def test_rounding_errors_are_no_variation(parts, select):
    data = parts.assign(share=[0.3, 0.1 + 0.2] * 200, whole=1e15 + ROWS % 2)
    assert select(data).dropped == ["share"]


def test_one_value_and_some_missing(parts):
    report = fs_screen(parts.assign(ticked=np.where(ROWS % 4, 1, np.nan))).report()
    assert report.loc["ticked", "reason"] == (
        "It has only one value, and is missing in 25.0% of the rows."
    )


SPREAD = np.random.default_rng(0).permutation(400) * 7 + 1000


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("PassengerId", SPREAD, True),
        ("id_patient", SPREAD * 1.0, True),
        ("ID", ROWS % 201 * 3, True),
        ("ID", ROWS % 200 * 3, False),
        ("ID", SPREAD + 0.5, False),
        ("Unnamed: 0", SPREAD, True),
        ("paid", SPREAD, False),
        ("order_no", SPREAD, True),
        ("order_no", SPREAD // 8, False),
        ("number_sold", SPREAD, False),
        ("x", ROWS, True),
        ("x", ROWS[::-1] + 1, True),
        ("year", ROWS + 1600, False),
    ],
)
def test_numeric_identifiers(parts, name, values, is_identifier):
    data = parts.assign(**{name: values})
    assert fs_screen(data).reasons["step"].tolist() == ["identifier"] * is_identifier
    assert not fs_screen(data, keep=name).dropped


def test_a_counter_is_one_although_some_rows_lack_the_target(parts):
    assert fs_screen(parts.assign(n=ROWS), target=parts["a"].where(ROWS % 9 > 0)).dropped == ["n"]


@pytest.mark.parametrize("na_rm", ["em", "complete"])
@pytest.mark.parametrize("share", [0, 0.002])
def test_a_column_whose_partner_is_gone_is_restored(na_rm, share, tmp_path):
    cancer = load_breast_cancer(as_frame=True).frame
    data = with_holes(cancer, share)
    result = fs_screen(data, target="target", na_rm=na_rm)
    assert "worst area" in result.details.restored
    assert "worst area" in result.details.steps["correlation"].dropped
    assert result.report().loc["worst area", "status"] == "selected"
    assert list(result.model_matrix(data)) == result.selected

    alone = fs_vif(data[[*result.selected, "target"]], target="target", na_rm=na_rm)
    assert not alone.dropped
    assert_allclose(result.details.final_vif, alone.scores, rtol=0.02 * (na_rm == "em") + 1e-9)

    result.save(tmp_path / "screen.json")
    saved = fsel.read_result(tmp_path / "screen.json")
    assert (saved.details.restored, repr(saved)) == (result.details.restored, repr(result))
    assert_frame_equal(saved.report(), result.report())
    assert_frame_equal(saved.model_matrix(data), result.model_matrix(data))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("order", [{}, {"target": "v0"}])
def test_no_dropped_column_fits_both_limits(seed, order):
    data = grouped(60, 20, seed=seed)
    result = fs_screen(data, correlation=0.8, vif=2, **order)

    def fits(names):
        matrix = np.corrcoef(data[names].T)
        return (
            np.linalg.inv(matrix).diagonal().max() <= 2 and np.abs(np.triu(matrix, 1)).max() <= 0.8
        )

    assert fits(result.selected)
    assert not [name for name in result.dropped if fits([*result.selected, name])]
