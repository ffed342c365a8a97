"""Which column of a flagged pair goes."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsel
from fsel import fs_correlation
from fsel._rules import max_kept

from ..helpers import METHODS, RULES, correlation, decisions, grouped, with_correlations

ABC = pd.DataFrame({"A": [-1, -1, 1, 1], "B": [-1.5, -0.5, 0.5, 1.5], "C": [-2, 0, 0, 2]})


def random_graph(seed, n_columns, density):
    rng = np.random.default_rng(seed)
    upper = np.triu(np.where(rng.random((n_columns, n_columns)) < density, 0.9, 0.1), 1)
    return upper + upper.T


@pytest.mark.parametrize("names", ["abc", "cba", "zax"])
def test_the_middle_of_a_chain_goes_in_any_order(names):
    data = with_correlations(names, [0.85, 0.5, 0.82])
    for order in itertools.permutations(names):
        assert fs_correlation(data[list(order)], 0.8).dropped == [names[1]]


def test_max_kept_can_beat_the_default():
    data = with_correlations("abcd", [0.8, 0.45, 0.5, 0.75, 0.1, 0])
    assert fs_correlation(data, 0.7).selected == ["c", "d"]
    assert fs_correlation(data, 0.7, rule="max_kept").selected == ["a", "c", "d"]


def test_a_dropped_column_blocks_no_other():
    result = fs_correlation(ABC, 0.85, priority=["A", "B", "C"])
    assert result.selected == ["A", "C"]
    assert result.details.reasons[["dropped", "because_of"]].to_numpy().tolist() == [["B", "A"]]
    assert fs_correlation(ABC, 0.85, rule="priority").selected == ["A", "C"]


@pytest.mark.parametrize(
    "priority",
    [
        ["B", "A", "C"],
        "B",
        pd.Index(["B"]),
        np.array(["B", "C"]),
        {"B": 2, "A": 1},
        pd.Series({"C": np.nan, "B": -1, "A": -2}),
        pd.Series({"B": 3.0, "C": 2, "A": None}, dtype=object),
        np.array([0.1, 0.7, 0.2]),
        [1, 2.5, 0],
    ],
)
def test_forms_of_priority(priority):
    assert fs_correlation(ABC, 0.85, priority=priority).selected == ["B"]


def test_because_of_is_the_first_kept_partner():
    reasons = fs_correlation(ABC, 0.85, priority=["A", "C"]).details.reasons
    assert reasons["because_of"].tolist() == ["A"]


def test_priority_may_score_ignored_columns():
    data = ABC.assign(id=list("wxyz"), A=[-1, -1, 1, None])
    assert fs_correlation(data, 0.8, na_rm=True, priority=data.count(), ignore="id").selected == [
        "B"
    ]


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("rule", ["priority", "target"])
def test_a_nearly_empty_column_goes_last(rule):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"rare": [1, 2] + [np.nan] * 98} | {c: rng.random(100) for c in "abcde"})
    target = rng.random(100) if rule == "target" else None
    assert fs_correlation(data, 0.9, na_rm=True, rule=rule, target=target).selected == list(data)
    arguments = {"threshold": 0.9, "na_rm": True, "as_in_r": True}
    assert fs_correlation(data, rule=rule, target=target, **arguments).selected == list("abcde")
    assert fs_correlation(data, priority=["rare"], **arguments).selected == ["rare"]


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["continuous", "two-valued", "nominal"])
def test_target_orders_by_association(method, kind):
    data = grouped(150, 12, method, missing=0.02)
    signal = data.fillna(0).to_numpy() @ np.random.default_rng(1).standard_normal(12)
    target = {
        "continuous": pd.Series(signal),
        "two-valued": pd.Series(np.where(signal > np.median(signal), "yes", "no")),
        "nominal": pd.Series(pd.qcut(signal, 3, labels=list("bca")).astype(str)),
    }[kind].mask(np.arange(150) % 11 == 0)

    def strength(column):
        if method == "mixed":
            return abs(correlation(column, target, method, na_rm=True))
        if kind == "nominal":
            known = column[target.notna()].dropna()
            return np.sqrt(known.groupby(target).transform("mean").var() / known.var())
        used = {"pointbiserial": "pearson"}.get(method, method)
        if kind == "continuous":
            return abs(
                correlation(column, target, used.replace("polychoric", "spearman"), na_rm=True)
            )
        return abs(correlation(column, target.map({"no": 0, "yes": 1}), used, na_rm="pairwise"))

    strengths = data.apply(strength)
    result = fs_correlation(data.assign(y=target), 0.4, method, na_rm="pairwise", target="y")
    by_scores = fs_correlation(data, 0.4, method, na_rm="pairwise", priority=strengths)
    assert result.dropped == by_scores.dropped != []
    assert strengths.idxmax() in result.selected
    assert result.details.reasons["partner_kept"].all()
    assert "y" not in result.selected


def test_equally_strong_predictors_go_in_column_order():
    data = grouped(50, 2)
    for factor in (2.54, 1 / 3, -7.1, 1e9):
        both = {"first": data["v0"] * factor, "second": data["v0"]}
        assert fs_correlation(both, 0.9, target=data["v1"]).selected == ["first"]


def test_target_is_aligned_by_label_and_follows_the_sample():
    data = grouped(80, 8)
    arguments = {"threshold": 0.5, "sample_frac": 0.5, "seed": 1}
    result = fs_correlation(data, target=data["v5"].sample(frac=1, random_state=0), **arguments)
    assert result.dropped == fs_correlation(data, target=data["v5"].to_numpy(), **arguments).dropped
    assert "v5" in result.selected
    with pytest.raises(ValueError, match=r"index.*to_numpy"):
        fs_correlation(data, 0.5, target=data["v5"].set_axis(range(1, 81)))


@pytest.mark.parametrize("rule", RULES)
def test_keep_drops_partners_first_and_leaves_the_rest_to_the_rule(rule):
    data = grouped(60, 16)
    arguments = {"rule": rule, "target": np.arange(60) if rule == "target" else None}
    keep = list(fs_correlation(data, 0.6).pairs.iloc[0, :2])
    partners = [c for c in data if c not in keep and (data.corr().loc[c, keep].abs() > 0.6).any()]
    result = fs_correlation(data, 0.6, keep=keep, **arguments)
    assert set(keep) <= set(result.selected)
    assert set(result.dropped[: len(partners)]) == set(partners) != set()
    if rule in ("featr", "priority", "target"):
        rest = fs_correlation(data.drop(columns=partners), 0.6, **arguments)
        assert result.dropped[len(partners) :] == [c for c in rest.dropped if c not in keep]


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "target"])
def test_precomputed_gives_the_decisions_of_its_matrix(rule, mtcars):
    matrix = mtcars.corr("kendall")
    for ignore in ([], ["cyl"]):
        expected = decisions(fs_correlation(mtcars, 0.55, "kendall", rule=rule, ignore=ignore))
        for given_matrix in (matrix, matrix[::-1], matrix.reset_index(drop=True)):
            result = fs_correlation(given_matrix, 0.55, "precomputed", rule=rule, ignore=ignore)
            assert decisions(result) == expected
            assert result.details.n_rows is None


def test_precomputed_may_have_missing_values_and_rounding_noise():
    matrix = np.corrcoef(grouped(20, 300).T.to_numpy(np.float32), dtype=np.float32)
    matrix[0, 1] = matrix[1, 0] = np.nan
    with pytest.warns(fsel.UndefinedCorrelationWarning, match="^2 "):
        ours = fs_correlation(matrix, 0.8, "precomputed", diag_value=1).details.corr_matrix
    assert ours.equals(ours.T)
    np.testing.assert_allclose(ours, matrix, atol=1e-6)


@given(st.integers(0, 10**6), st.integers(2, 11), st.floats(0.1, 0.8))
def test_max_kept_equals_brute_force(seed, n_columns, density):
    matrix = random_graph(seed, n_columns, density)
    subsets = np.array(list(itertools.product([0, 1], repeat=n_columns)))
    independent = np.einsum("si,ij,sj->s", subsets, matrix > 0.5, subsets) == 0
    kept = fs_correlation(matrix, 0.5, "precomputed", rule="max_kept").selected
    assert matrix[np.ix_(kept, kept)].max() < 0.5
    assert len(kept) == subsets[independent].sum(axis=1).max()


@pytest.mark.parametrize("limit", ["MOST_NODES", "MOST_CLIQUES"])
def test_max_kept_at_its_limit(limit, monkeypatch):
    monkeypatch.setattr(max_kept, limit, 1)
    matrix = random_graph(0, 90, 0.15)
    with pytest.warns(fsel.SearchLimitWarning):
        result = fs_correlation(matrix, 0.5, "precomputed", rule="max_kept")
    assert len(result.selected) >= len(fs_correlation(matrix, 0.5, "precomputed").selected)
    assert matrix[np.ix_(result.selected, result.selected)].max() < 0.5
    assert (matrix[np.ix_(result.dropped, result.selected)].max(axis=1) > 0.5).all()


def test_swaps_find_what_the_solver_proves(monkeypatch):
    links = np.triu(np.random.default_rng(0).random((60, 60)) < 0.1, 1)
    select = partial(fs_correlation, 0.9 * (links | links.T), 0.5, "precomputed", rule="max_kept")
    best = select().selected
    monkeypatch.setattr(max_kept, "MOST_CLIQUES", 1)
    with pytest.warns(fsel.SearchLimitWarning):
        found = select().selected
    assert len(found) == len(best)
    assert not links[np.ix_(found, found)].any()
