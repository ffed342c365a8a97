"""fs_vif."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fsel
from fsel import fs_vif
from fsel._filters.vif import design, wide
from fsel._filters.vif import function as vif_function
from fsel._filters.vif.search import Search

from ..helpers import grouped, peak_bytes, with_categorical
from ..r_reference.recordings import load_table


def orthonormal(column):
    values = column.to_frame() if column.dtype == float else pd.get_dummies(column).iloc[:, 1:]
    values = values.to_numpy(float)
    return np.linalg.qr(values - values.mean(axis=0))[0]


def unexplained(bases, name, others):
    """The variances that the others leave of a term's orthonormal columns, but for aliased ones."""
    own = bases[name]
    if others:
        axes, lengths, _ = np.linalg.svd(np.hstack([bases[k] for k in others]), full_matrices=False)
        axes = axes[:, lengths > 1e-8]
        own = own - axes @ (axes.T @ own)
    variances = np.linalg.svd(own, compute_uv=False) ** 2
    return variances[variances > 1e-10]


def score_by_qr(bases, name, names):
    left = unexplained(bases, name, [k for k in names if k != name])
    return np.exp(-np.log(left).mean()) if len(left) else np.inf


def scores_by_qr(bases, names):
    return np.array([score_by_qr(bases, name, names) for name in names])


def drops_by_qr(data, threshold, in_order):
    """The manual's steps, with each score from an orthogonal decomposition of the rows."""
    bases, kept, drops = {name: orthonormal(data[name]) for name in data}, [], {}
    for name in data:
        if len(unexplained(bases, name, kept)):
            kept.append(name)
        else:
            drops[name] = np.inf
    dependent = list(drops)
    while (scores := scores_by_qr(bases, kept)).max() > threshold:
        at = np.flatnonzero(scores >= scores.max() * (1 - 1e-9))[-1]
        if in_order:
            at = np.flatnonzero(scores > threshold)[-1]
            rests = ([k for k in kept if k != rival] for rival in kept[at + 1 :])
            cut = np.array([score_by_qr(bases, kept[at], rest) for rest in rests])
            if np.isfinite(lowest := cut.min(initial=np.inf)) and lowest <= 0.8 * scores[at]:
                at += 1 + np.flatnonzero(cut <= lowest * (1 + 1e-9))[-1]
        drops[kept.pop(at)] = scores[at]
    for name in [k for k in data if k in (drops if in_order else dependent)]:
        if scores_by_qr(bases, [*kept, name]).max() <= threshold:
            kept.append(name)
            del drops[name]
    for name in drops if in_order else ():
        scores = scores_by_qr(bases, [*kept, name])
        drops[name] = scores[-1] if scores[-1] > threshold else scores.max()
    return list(drops.items()), scores_by_qr(bases, [k for k in data if k in kept])


def tangled_table(seed):
    rng = np.random.default_rng(seed)
    data = with_categorical(grouped(80, 8, seed=seed))
    numbers = data.select_dtypes(float)
    for k, kind in enumerate(rng.integers(6, size=5)):
        total = numbers @ (rng.integers(1, 4, 5) * (rng.permutation(5) < 3))
        if kind == 0:
            data[f"sum{k}"] = total + 1000
        elif kind == 1:
            data[f"near{k}"] = total + 10.0 ** -rng.integers(1, 4) * rng.standard_normal(80)
        elif kind == 2:
            data = data.join(pd.get_dummies(rng.integers(3, size=80), f"d{k}", dtype=float))
        elif kind == 3:
            data[f"shared{k}"] = np.where(data["v0"] == "a", "same", rng.choice(list("xy"), 80))
        elif kind == 5:
            data[f"flag{k}"] = (data["v0"] == rng.choice(data["v0"])) * 1.0
        else:
            data[f"offset{k}"] = 1e6 + rng.standard_normal(80)
    return data[rng.permutation(data.columns)]


@given(seed=st.integers(0, 10**6), threshold=st.sampled_from([2, 10, 1e4]), in_order=st.booleans())
def test_agrees_with_a_qr_at_every_step(seed, threshold, in_order):
    data = tangled_table(seed)
    result = fs_vif(data, threshold, priority=list(data) if in_order else None)
    drops, final = drops_by_qr(data, threshold, in_order)
    assert result.dropped == [name for name, _ in drops]
    assert_allclose(result.details.reasons["vif"].astype(float), [vif for _, vif in drops], 1e-4)
    assert_allclose(result.details.final_vif, final, 1e-8)
    matrix = result.model_matrix(data)
    assert np.linalg.matrix_rank((matrix - matrix.mean()) / matrix.std(), 1e-6) == matrix.shape[1]


def test_known_tables(mtcars):
    assert fs_vif(mtcars, 5, ignore="mpg").selected == ["drat", "qsec", "vs", "am", "gear", "carb"]
    assert fs_vif(mtcars, 5, target="mpg").selected == ["cyl", "drat", "wt", "am", "carb"]
    assert fs_vif(load_table("longley")).selected == ["Unemployed", "Armed.Forces", "Employed"]


@pytest.fixture
def parts():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), columns=list("abcde"))


def test_large_means_inflate_nothing(parts):
    assert_allclose(fs_vif(parts + 1e9).scores, fs_vif(parts).scores, 1e-6)
    assert_allclose(fs_vif(parts * 1e200).scores, fs_vif(parts).scores, 1e-12)
    assert fs_vif(parts).scores.max() < 1.1


def test_parts_and_their_total(parts):
    result = fs_vif(parts.assign(total=parts["a"] + parts["b"] + 2.5 * parts["c"] + 100))
    assert np.isinf(result.scores).tolist() == [True, True, True, False, False, True]
    assert result.details.reasons.iloc[0].tolist() == [
        "total", np.inf, None, ["a", "b", "c"], "total = a + b + 2.5·c + 100"
    ]  # fmt: skip
    assert_allclose(result.scores[["d", "e"]], fs_vif(parts).scores[["d", "e"]])
    assert repr(result).splitlines()[-1] == "  1 exact dependency; see `details.reasons`"


def test_dummies_shifts_and_constants(parts):
    dummies = pd.get_dummies(np.arange(300) % 3, "is")
    data = parts.join(dummies).assign(later=parts["a"] + 1, flat=2.5, same="x")
    assert fs_vif(data).details.reasons["relation"].tolist() == [
        "flat = 2.5", "same = 'x'", "is_2 = -is_0 - is_1 + 1", "later = a + 1"
    ]  # fmt: skip
    assert fs_vif(data[["flat", "same"]]).selected == []


def test_a_factor_has_one_score_whatever_its_levels_order(parts):
    level = np.digitize(parts["a"] + parts["b"], [-3, 0, 1])
    orders = ([0, 1, 2, 3], [2, 3, 9, 0, 1])
    one, other = (fs_vif(parts.assign(f=pd.Categorical(level, order))) for order in orders)
    assert fsel.compare(one, other, tolerance=1e-12)


def test_factors_that_share_a_level(parts):
    rows = np.arange(300)
    kind = np.where(rows < 200, "none", np.array(list("xyz"))[rows % 3])
    finish = np.where(rows < 200, "no garage", np.array(list("pq"))[rows % 2])
    result = fs_vif(parts.assign(kind=kind, finish=finish))
    assert not result.dropped
    assert result.details.aliased.to_numpy().tolist() == [
        ["finish", "q", "(finish == 'no garage') = (kind == 'none')"]
    ]
    assert np.isfinite(result.scores).all()


def test_of_all_dummies_the_commonest_alone_goes():
    states = np.repeat(list("abcdefgz"), [400, 100, 80, 60, 50, 40, 30, 2])
    assert fs_vif(pd.get_dummies(states)).dropped == ["a"]


def test_a_reason_names_the_column_that_would_be_inflated(parts):
    total = parts[list("abcd")].sum(axis=1) + 0.5 * parts["e"]
    data = parts[list("abcd")].assign(total=total)
    result = fs_vif(data, priority=["total", "a", "b", "c", "d"])
    ((dropped, vif, inflates, because_of, _),) = result.details.reasons.to_numpy()
    assert (dropped != "total", inflates, because_of) == (True, "total", ["total"])
    assert vif == pytest.approx(result.scores["total"])


def test_relations_beside_large_means(parts):
    data = parts + 1e9
    for constant, text in ((0, "t = a + c"), (7, "t = a + c + 7")):
        result = fs_vif(data.assign(t=data["a"] + data["c"] + constant))
        assert result.details.reasons["relation"][0] == text


def test_a_recoded_factor_names_each_level():
    codes = np.arange(90) % 3
    result = fs_vif({"a": np.array(list("xyz"))[codes], "b": np.array(list("PQR"))[codes]})
    assert (
        result.details.reasons["relation"][0] == "(b == 'Q') = (a == 'y'); (b == 'R') = (a == 'z')"
    )


def test_keep_priority_and_target(mtcars):
    kept = fs_vif(mtcars, 3, keep=["disp", "wt"])
    assert {"disp", "wt"} <= set(kept.selected)
    assert kept.details.final_vif.drop(["disp", "wt"]).max() <= 3
    assert "cyl" in fs_vif(mtcars, 3, priority=["cyl"]).selected
    strengths = mtcars.corr()["mpg"].abs().drop("mpg")
    by_target = fs_vif(mtcars, 3, target="mpg")
    assert by_target.dropped == fs_vif(mtcars, 3, priority=strengths, ignore="mpg").dropped
    assert list(by_target.transform(mtcars)) == ["mpg", *by_target.selected]
    assert fs_vif(mtcars.assign(kg=mtcars["wt"] * 454), np.inf, keep="kg").dropped == ["wt"]


def test_only_complete_rows_count():
    data = with_categorical(grouped(200, 6, missing=0.2))
    untouched = data.copy()
    with pytest.warns(fsel.RowLossWarning):
        result = fs_vif(data, 1.5)
    on_complete_rows = fs_vif(pl.from_pandas(data.dropna()), 1.5)
    assert_allclose(result.scores, on_complete_rows.scores)
    assert result.dropped[: len(on_complete_rows.dropped)] == on_complete_rows.dropped
    assert_allclose(result.details.final_vif, fs_vif(data[result.selected].dropna()).scores)
    assert data.equals(untouched)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda t: t, {"threshold": 0.9}, "`threshold`"),
        (lambda t: t, {"threshold": np.nan}, "`threshold`"),
        (lambda t: t, {"priority": ["wt"], "target": "mpg"}, "no effect"),
        (lambda t: t[:1], {}, "has 1 row"),
        (lambda t: t[:11], {}, "11 columns.*11 rows.*`priority`"),
        (lambda t: t.assign(id=t.index.astype(str)), {}, "ID-like 'id'"),
        (lambda t: t.assign(x=np.inf), {}, "infinite values in 'x'"),
        (lambda t: t.assign(x=np.nan), {}, "no complete rows"),
        (lambda t: t.assign(x=1j * t["wt"]), {}, "'x'"),
        (lambda t: t.assign(x=2 * t["wt"]), {"keep": ["wt", "x"]}, "`keep`, since x = 2·wt"),
    ],
)
def test_errors(mtcars, change, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fs_vif(change(mtcars), **arguments)


def test_a_wide_table_with_an_order():
    data = grouped(20, 60)
    result = fs_vif(data, np.inf, priority=[])
    assert result.selected == list(data)[:19]


def test_memory_stays_within_four_matrices():
    data = grouped(12_000, 1000)
    result, peak = peak_bytes(lambda: fs_vif(data, 5))
    assert result.dropped
    assert peak < 4 * 8 * 1000**2


def test_html_shows_relations_as_text(parts):
    html = fs_vif(parts.assign(**{"<b>": parts["a"] * 2}))._repr_html_()
    assert "&lt;b&gt; = 2·a" in html
    assert "<b>" not in html


@pytest.mark.parametrize("arguments", [{}, {"priority": []}, {"target": "a"}])
def test_an_identifier_is_refused_before_any_work(parts, arguments, monkeypatch):
    assert fs_vif(parts.assign(id=pd.Categorical(np.arange(300) % 150)), **arguments).selected
    monkeypatch.setattr(np.linalg, "cholesky", lambda _: pytest.fail("work started"))
    with pytest.raises(ValueError, match=r"ID-like 'id'.*`ignore`"):
        fs_vif(parts.assign(id=pd.Categorical(np.arange(300) % 151)), **arguments)


def test_a_column_that_varies_only_on_incomplete_rows(parts):
    employed = np.arange(300) % 4 > 0
    data = parts.assign(employed=employed, hours=parts["a"].where(employed) ** 2, flat=1)
    data.loc[1, "b"] = np.nan
    with pytest.raises(ValueError, match=r"varies in 'employed': .* lack 'hours'\. "):
        fs_vif(data)
    result = fs_vif(data, ignore="employed")
    assert result.dropped == ["flat"]
    assert repr(result).splitlines()[0].endswith(", 224 of 300 rows")
    assert "224 of 300 rows" in repr(fsel.fs_correlation(data[["b", "hours"]], 1, na_rm="complete"))


@pytest.mark.parametrize("threshold", [2, 10, np.inf])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_design_is_searched_as_its_whole_matrix_would_be(seed, threshold, monkeypatch):
    data = with_categorical(grouped(24, 40, seed=seed)).assign(copy=lambda t: t["v1"] + 1e3, flat=1)
    weights = np.random.default_rng(seed).exponential(size=24) if seed % 2 else None
    arguments = {"target": np.sin(np.arange(24)), "keep": "v2", "weights": weights}
    monkeypatch.setattr(wide, "_OTHER_COLUMNS", 7)
    in_parts = fs_vif(data, threshold, **arguments)

    def whole_search(design, *settings):
        search = Search(design, *settings, np.ones(data.shape[1], bool))
        search.first_scores = search.scores()
        return search

    monkeypatch.setattr(vif_function, "WideSearch", whole_search)
    assert fsel.compare(in_parts, fs_vif(data, threshold, **arguments))


def test_a_wide_design_has_finite_scores_where_a_column_stands_alone():
    values = np.random.default_rng(0).normal(size=(12, 3))
    data = pd.DataFrame(np.repeat(values, [1, 20, 1], axis=1)).assign(g=list("abc") * 4)
    scores = fs_vif(data, priority=[]).scores
    assert np.isinf(scores[1:21]).all()
    assert_allclose(scores[[0, 21, "g"]], fs_vif(data[[0, 1, 21, "g"]]).scores[[0, 21, "g"]])


@pytest.mark.slow
def test_a_wide_design_needs_no_square_matrix():
    data = np.random.default_rng(0).normal(size=(20, 3000))
    _, peak = peak_bytes(lambda: fs_vif(data, priority=[]))
    assert peak < 8 * 3000**2 / 4


@pytest.mark.parametrize("weighted", [False, True])
def test_many_levels_give_the_scores_of_dense_indicators(weighted, monkeypatch):
    data = with_categorical(grouped(2000, 6))
    data.insert(2, "zone", pd.qcut(data["v1"], 30, False).astype(str))
    data["shop"] = pd.Categorical(np.arange(2000) % 25, range(-2, 40))
    data["v4"] += 1e9
    weights = np.arange(2000) % 7 if weighted else None
    by_sparse_products = fs_vif(data, weights=weights)
    assert by_sparse_products.dropped
    assert fs_vif(data[["zone", "shop"]]).selected == ["zone", "shop"]
    monkeypatch.setattr(design, "MANY_LEVELS", np.inf)
    assert fsel.compare(by_sparse_products, fs_vif(data, weights=weights), tolerance=1e-11)
