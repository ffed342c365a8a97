"""fs_bin_redundancy."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsel
from fsel import fs_bin_redundancy

from ..r_reference.recordings import records

N = 600


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def noisy(rng, signal):
    return signal + rng.standard_normal(len(signal)) > np.median(signal)


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("case", records("bin_redundancy"), ids=lambda case: case["name"])
def test_agrees_with_pilz(case):
    result = fs_bin_redundancy(case["columns"], case["target"], **case["args"])
    assert set(result.selected) == set(case.get("fsel_keeps", case["pilz"]["kept"]))
    assert result.scores.to_dict() == pytest.approx(case["pilz"]["scores"], abs=1e-9)


def test_masks_copies_and_recodings(rng):
    x, sign, level = rng.standard_normal(N), rng.integers(-1, 2, N), rng.integers(7, size=N)
    data = {"x": x, "copy": x, "exp": np.exp(-x), "sign": sign, "square": sign**2}
    data |= {
        "level": np.array(list("abcdefg"))[level],
        "relabelled": np.array(list("QZAMBXC"))[level],
    }
    result = fs_bin_redundancy(data, noisy(rng, x + sign))
    assert result.selected == ["x", "sign", "level"]
    assert result.redundant == list(data)


@pytest.mark.parametrize("n_bins", [2, 3, 4])
@pytest.mark.parametrize("n_levels", range(4, 11))
def test_masks_a_reversed_item(n_levels, n_bins, rng):
    even = np.arange(2 * n_levels * 10) % n_levels
    for item, target in (
        (even, np.arange(len(even)) < len(even) / 2),
        (x := rng.integers(n_levels, size=N), noisy(rng, x)),
    ):
        result = fs_bin_redundancy({"item": item, "reversed": -item}, target, n_bins=n_bins)
        assert result.pairs.to_numpy().tolist() == [["item", "reversed", 1]]


@pytest.mark.parametrize("modulus", [2, 3])
def test_masks_one_of_three_that_determine_each_other(modulus, rng):
    a, b = rng.integers(modulus, size=(2, N))
    data, target = {"a": a, "b": b, "c": (a + b) % modulus}, noisy(rng, 2.0 * a + b)
    assert not fs_bin_redundancy(data, target).dropped
    (reason,) = fs_bin_redundancy(data, target, max_order=3).details.reasons.itertuples()
    assert sorted([reason.dropped, *reason.because_of]) == ["a", "b", "c"]
    assert reason.shares == {False: 1, True: 1}


def test_keeps_what_pilz_would_lose(rng):
    target = rng.random(N) < 0.5
    data = {f"weak{j}": target + 2 * rng.standard_normal(N) for j in range(4)}
    data["accurate"] = target ^ (np.arange(N) % 20 == 0)
    data["rare"] = target & (rng.random(N) < 0.06)
    data["skewed"] = rng.random(N) < 0.75
    assert not fs_bin_redundancy(data, target).dropped
    assert not fs_bin_redundancy(data, target, 0.7).dropped
    assert fs_bin_redundancy(data, target, test="pilz").selected == ["accurate"]
    a, b = rng.random((2, N)) < 0.5
    assert not fs_bin_redundancy({"a": a, "b": b}, a ^ b).dropped


@pytest.mark.parametrize("n_bins", range(2, 7))
def test_keeps_noise_in_a_small_table(n_bins, rng):
    noise = rng.standard_normal((20, 8))
    assert not fs_bin_redundancy(noise, np.arange(20) % 2, n_bins=n_bins, max_order=3).dropped


def test_groups_are_filtered_afresh(rng):
    x, other, site = *rng.standard_normal((2, N)), np.repeat(["north", "south"], N // 2)
    data = pd.DataFrame({"x": x, "z": np.where(site == "north", x, other), "copy": x, "site": site})
    target = noisy(rng, x + data["z"])
    result = fs_bin_redundancy(data, target, by="site")
    assert result.details.masks["z"].to_dict() == {"north": True, "south": False}
    assert (result.selected, result.dropped) == (["x", "z"], ["copy"])
    assert result.scores.equals(fs_bin_redundancy(data.drop(columns="site"), target).scores)
    assert list(result.transform(data)) == ["x", "z", "site"]
    with pytest.warns(fsel.SingleClassWarning, match="'south'"):
        result = fs_bin_redundancy(data, target | (site == "south"), by="site")
    assert not result.dropped


def test_bins():
    data = {
        "number": [1, 2, 3, 4, 5, 6] * 2 + [None] * 2,
        "mostly_zero": [0] * 11 + [1, 2, 3],
        "size": pd.Categorical(list("smlsml" * 2 + "ss"), list("sml"), ordered=True),
        "word": list("hhhhhhabababcd"),
        "flat": [1] * 14,
    }
    result = fs_bin_redundancy(data, [0, 1] * 7, max_order=1)
    assert result.details.bins == {
        "number": ["1 to 2", "3 to 4", "5 to 6", "missing"],
        "mostly_zero": ["0", "1 to 3"],
        "size": ["s", "m", "l"],
        "word": ["h", "a, c", "b, d"],
        "flat": ["1"],
    }
    assert result.details.reasons[["dropped", "reason"]].to_numpy().tolist() == [
        ["flat", "constant"]
    ]
    assert (result.task, result.details.n_evaluated) == ("classification", 0)


def test_classes_weigh_the_same_in_the_cuts():
    result = fs_bin_redundancy({"x": range(12)}, [0] * 10 + [1] * 2, n_bins=2)
    assert result.details.bins["x"] == ["0 to 9", "10 to 11"]


def test_other_containers_and_labels(mtcars):
    data = mtcars.assign(gear=mtcars["gear"].map({3: "three", 4: "four", 5: "five"}))
    expected = fs_bin_redundancy(data, "gear", 0.6)
    assert expected.dropped
    assert fsel.compare(
        fs_bin_redundancy(pl.DataFrame(data.to_dict("list")), "gear", 0.6), expected
    )
    assert fsel.compare(fs_bin_redundancy(mtcars, "gear", 0.6), expected)
    assert "three: " in expected._repr_html_()


def plain_passes(tested, others, classes, min_share, test):
    members = [classes == label for label in np.unique(classes)]
    hits = np.zeros(len(members), int)
    keys = np.unique(others, axis=1, return_inverse=True)[1].ravel()
    bins = [tested == value for value in np.unique(tested)]

    def total_share(rows):
        return sum(Fraction(int((rows & own).sum()), int(own.sum())) for own in members)

    for group in (keys == key for key in np.unique(keys)):
        if test == "pilz":
            hits += [max((group & rows & own).sum() for rows in bins) for own in members]
        elif group.sum() >= 3:
            picked = max((group & rows for rows in bins), key=total_share)
            hits += [(picked & own).sum() for own in members]
    shares = [Fraction(int(hit), int(own.sum())) for hit, own in zip(hits, members, strict=True)]
    halved = len(members) - sum(shares) <= (len(members) - max(map(total_share, bins))) / 2
    return min(shares) > Fraction(str(min_share)) and (halved or test == "pilz")


def plain_search(columns, ranked, classes, min_share, max_order, test, budget):
    masked, evaluated, skipped = [], 0, 0
    for order in range(2, max_order + 1):
        left = budget or np.inf
        for members in itertools.combinations([f for f in ranked if f not in masked], order):
            if set(members) & set(masked):
                skipped += 1
                continue
            if not left:
                break
            left, evaluated = left - 1, evaluated + 1
            for tested in members if test == "pilz" else members[-1:]:
                others = columns[[member for member in members if member != tested]]
                if plain_passes(columns[tested], others, classes, min_share, test):
                    masked.append(members[-1])
                    break
    return masked, evaluated, skipped


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("test", ["shared", "pilz"])
@given(
    seed=st.integers(0, 10**6),
    min_share=st.sampled_from([0.5, 0.75, 0.9]),
    max_order=st.integers(2, 4),
    budget=st.sampled_from([None, None, 3, 8]),
)
def test_the_compiled_search_equals_a_plain_one(test, seed, min_share, max_order, budget):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(12, 200)
    a, b, c = rng.integers(3, size=(3, n_rows))
    columns = np.array([a, b, c, a, (a + b) % 3, b > 0, (a + b + c) % 2])
    columns = np.where(rng.random(columns.shape) < rng.choice([0, 0.1]), c, columns)
    classes = rng.permutation(n_rows) % (2 if test == "pilz" else rng.integers(2, 5))
    result = fs_bin_redundancy(
        columns.T, classes, min_share, max_order=max_order, test=test, max_combinations=budget
    )
    reasons, details = result.details.reasons, result.details
    gated = reasons["dropped"][reasons["reason"] != "redundant"].tolist()
    ranked = [
        f for f in np.argsort(-result.scores.round(11).to_numpy(), kind="stable") if f not in gated
    ]
    expected = plain_search(columns, ranked, classes, min_share, max_order, test, budget)
    assert (result.dropped[len(gated) :], details.n_evaluated, details.n_skipped) == expected
    assert ranked[0] in result.selected


def test_limits_of_the_search():
    data, target = np.random.default_rng(0).random((30, 2000)), np.arange(30) % 2
    with pytest.raises(ValueError, match=r"1,333,333,000 combinations.*max_combinations"):
        fs_bin_redundancy(data, target, max_order=3)
    with pytest.warns(fsel.SearchLimitWarning, match="untested"):
        result = fs_bin_redundancy(data, target, max_order=3, max_combinations=10)
    assert result.details.n_evaluated == 20
    assert fs_bin_redundancy(data[:, :5], target, max_combinations=10).details.n_evaluated == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": [1] * 32}, "one class"),
        ({"target": [0, 1] * 15 + [None] * 2}, "2 are missing"),
        ({"target": "qsec"}, "continuous"),
        ({"target": range(32)}, "continuous"),
        ({"target": None}, "`target`"),
        ({"target": "gear", "test": "pilz"}, "two classes"),
        ({"by": [None] * 32}, "`by`"),
        ({"n_bins": 1}, "`n_bins`"),
        ({"min_share": 2}, "`min_share`"),
        ({"max_order": 0}, "`max_order`"),
        ({"max_features": 1.5}, "`max_features`"),
        ({"test": "other"}, "`test`"),
    ],
)
def test_bad_arguments(mtcars, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fs_bin_redundancy(mtcars, **{"target": "am"} | arguments)


def test_huge_integers_are_no_constant():
    k = np.arange(40)
    result = fs_bin_redundancy({"time": 1_700_000_000_000_000_000 + k, "k": k}, k < 15)
    assert result.scores["time"] == result.scores["k"] > 0.5
    assert result.details.reasons["reason"].tolist() == ["redundant"]
    assert result.details.bins["time"][0].startswith("1700000000000000000 to ")


def test_times_keep_their_order_to_the_nanosecond():
    k = np.arange(40)
    times = pd.to_datetime(np.where(k, 1_700_000_000_000_000_000 + k, 0))
    assert fs_bin_redundancy({"time": times, "k": k}, k < 15).scores.nunique() == 1


def test_labels_that_name_their_rows_are_refused():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(2930), "town": rng.integers(60, size=2930).astype(str)})
    with pytest.raises(ValueError, match="looks continuous"):
        fs_bin_redundancy(data, 100 * (np.arange(2930) % 1032))
    assert fs_bin_redundancy(data, np.arange(2930) % 100).selected == ["x", "town"]
    with pytest.raises(ValueError, match=r"ID-like levels in 'id'.*merge"):
        fs_bin_redundancy(data.assign(id=(np.arange(2930) // 2).astype(str)), data["x"] > 0.5)


def test_a_default_integer_of_32_bits(monkeypatch, mtcars):
    """As on Windows before NumPy 2, where sums of Python's integers are that narrow."""
    expected, cumsum = fs_bin_redundancy(mtcars, "am", 0.7), np.cumsum

    def narrow(values, *args, dtype=None, **options):
        is_whole = np.asarray(values).dtype.kind in "bi"
        return cumsum(values, *args, dtype=dtype or (np.int32 if is_whole else None), **options)

    monkeypatch.setattr(np, "cumsum", narrow)
    assert fs_bin_redundancy(mtcars, "am", 0.7).dropped == expected.dropped != []
