"""fsel against R itself, through rpy2. The test header says which reference ran."""

import itertools
import json
import re
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fsel
from fsel._tables.sampling import sample_rows

from ..helpers import MOMENT_AND_RANK, decisions, grouped, replayed_matrix
from . import bridge, sweep
from .generated import contested_table, small_survey, survey, survey_with_twins
from .recordings import RECORDED, case_name, load_table, numbers, records

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bridge.load()[0] is None, reason=f"the live layer {bridge.load()[1]}"),
    pytest.mark.usefixtures("unwarned"),
]


def assert_same(ours, theirs, tolerance=1e-12):
    assert_allclose(ours.details.corr_matrix, theirs.matrix, rtol=0, atol=tolerance)
    assert decisions(ours) == (theirs.selected, theirs.dropped, theirs.redundant, theirs.pairs)


@pytest.mark.parametrize("case", records("cases"), ids=case_name)
def test_the_reference_reproduces_the_recordings(case):
    expected = case["featR"]
    theirs = bridge.reference(load_table(case["table"], case["factors"]), **case["args"])
    for name in ("selected", "dropped", "redundant"):
        assert getattr(theirs, name) == expected[name]
    assert theirs.pairs == list(
        zip(expected["pairs"]["Var1"], expected["pairs"]["Var2"], strict=True)
    )
    if "output_format" not in case["args"]:
        matrix = numbers(expected["corr_matrix"])
        np.fill_diagonal(matrix, 0)
        tolerance = 1e-6 if case["args"].get("method") == "polychoric" else 1e-12
        assert_allclose(theirs.matrix, matrix, rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", MOMENT_AND_RANK)
@pytest.mark.parametrize(("missing", "na_rm"), [(0, False), (0, True), (0.004, False), (0.1, True)])
@pytest.mark.parametrize("digits", [0, 6], ids=["ties", "no-ties"])
def test_grid(method, missing, na_rm, digits):
    for threshold, seed in itertools.product([0.3, 0.7], [None, 1, -42]):
        table = grouped(90, 12, method, seed=abs(seed or 0), missing=missing).round(digits)
        arguments = {"threshold": threshold, "method": method, "na_rm": na_rm}
        if seed:
            arguments |= {"sample_frac": 0.6, "seed": seed}
        assert_same(fsel.fs_correlation(table, **arguments), bridge.reference(table, **arguments))


@pytest.mark.parametrize("n_levels", [2, 3, 5, 7])
@pytest.mark.parametrize("missing", [False, True])
def test_polychoric(n_levels, missing):
    table = survey(np.random.default_rng(n_levels), 300, 6, n_levels, missing)
    arguments = {"threshold": 0.4, "method": "polychoric", "na_rm": missing}
    assert_same(fsel.fs_correlation(table, **arguments), bridge.reference(table, **arguments), 1e-6)


def test_pairwise_polychoric():
    table = survey(np.random.default_rng(1), 300, 6, 4, missing=True)
    theirs = bridge.evaluate(
        'polycor::hetcor(data, use = "pairwise.complete.obs")$correlations', table
    )
    ours = fsel.fs_correlation(table, 0.5, "polychoric", na_rm="pairwise", diag_value=1)
    assert_allclose(ours.details.corr_matrix, bridge.to_array(theirs), rtol=0, atol=1e-6)


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_complete_rows(method):
    table = grouped(120, 8, missing=0.05).round(1)
    theirs = bridge.evaluate(f'cor(data, method = "{method}", use = "complete.obs")', table)
    ours = fsel.fs_correlation(table, 0.5, method, na_rm="complete", diag_value=1)
    assert_allclose(ours.details.corr_matrix, bridge.to_array(theirs), rtol=0, atol=1e-12)


@pytest.mark.parametrize("method", MOMENT_AND_RANK)
@pytest.mark.parametrize(("missing", "na_rm"), [(0, False), (0, True), (0.05, True)])
def test_replayed_cells_equal_r_to_the_last_bit(method, missing, na_rm, arithmetic):
    for shape in ((70, 40), (70 if method == "kendall" else 3000, 8)):
        table = grouped(*shape, method, missing=missing).round(1)
        theirs = bridge.reference(table, threshold=1, method=method, na_rm=na_rm).matrix
        assert_array_equal(replayed_matrix(method, table, na_rm), theirs)


def test_samples():
    rng = np.random.default_rng(0)
    for n_rows in (2, 3, 17, 256, 257, 65_536, 65_537, 140_000):
        for size in {1, int(rng.integers(1, n_rows)), n_rows}:
            seed = int(rng.integers(-(2**31) + 1, 2**31))
            theirs = bridge.r(f"set.seed({seed}); sample.int({n_rows}, {size})")
            assert_array_equal(sample_rows(n_rows, size, seed) + 1, list(theirs))


@pytest.mark.parametrize("case", records("real_data"), ids=case_name)
def test_real_data(case):
    table, expected = bridge.caret_data(case["dataset"], case["object"]), case["featR"]
    ours = fsel.fs_correlation(table, **case["args"])
    assert (ours.selected, ours.dropped) == (expected["selected"], expected["dropped"])
    assert len(ours.pairs) == expected["n_pairs"]
    assert_same(ours, bridge.reference(table, **case["args"]))


def test_sweep_of_tables_that_rounding_decides():
    assert sweep.misses(range(1000)) == []


def test_sweep_of_long_tables():
    assert sweep.misses(range(60), long=True) == []


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
def test_a_sample_is_summed_in_the_order_drawn(method, seed):
    table = contested_table(np.random.default_rng(seed), 9000, missing=seed % 2)
    arguments = {"threshold": 0.3, "method": method, "na_rm": seed % 3 > 0}
    arguments |= {"sample_frac": 0.7, "seed": seed}
    assert_same(fsel.fs_correlation(table, **arguments), bridge.reference(table, **arguments))


@pytest.mark.parametrize(
    "name",
    ["credit_data", "attrition", "wa_churn", "mlc_churn", "lending_club", "ames", "stackoverflow"],
)
@pytest.mark.parametrize("na_rm", [False, True])
def test_real_tables_with_all_their_dummies(name, na_rm):
    table = pd.get_dummies(bridge.package_data("modeldata", name).dropna(), dtype=float)
    table = table.loc[:, table.nunique() > 1]
    ours = fsel.fs_correlation(table, 0.9 - 0.4 * na_rm, na_rm=na_rm)
    assert_same(ours, bridge.reference(table, threshold=0.9 - 0.4 * na_rm, na_rm=na_rm))
    assert not ours.details.departures
    if not na_rm:
        assert_caret_rules_agree(table, 0.7)


def test_as_in_r_selects_as_r_does_on_small_surveys():
    n_departures = 0
    for seed in range(40):
        table, arguments = small_survey(seed), {"threshold": 0.6, "method": "polychoric"}
        theirs = bridge.reference(table, **arguments)
        ours = fsel.fs_correlation(table, as_in_r=True, **arguments)
        assert (ours.selected, ours.dropped) == (theirs.selected, theirs.dropped), seed
        n_departures += fsel.fs_correlation(table, **arguments).selected != theirs.selected
    assert n_departures > 5


def test_sweep_of_copied_and_reversed_items():
    """The drops are R's, unless a warning says that R's noise decides."""
    n_warned = {"copied": 0, "reversed": 0}
    for seed in range(60):
        table = survey_with_twins(seed)
        arguments = {"threshold": [0.9, 0.5][seed % 3 == 0], "method": "polychoric"}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ours = fsel.fs_correlation(table, as_in_r=True, **arguments)
        if any("noise" in str(warning.message) for warning in caught):
            n_warned["reversed" if seed % 2 else "copied"] += 1
        else:
            assert ours.dropped == bridge.reference(table, **arguments).dropped, seed
    assert n_warned["copied"] == 0
    assert 0 < n_warned["reversed"] < 30


def test_the_recorder_reproduces_the_recordings(tmp_path):
    subprocess.run(["Rscript", RECORDED.parent / "record.R", tmp_path], check=True)
    for name in ("cases", "real_data"):
        lines = (tmp_path / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        for new, old in zip(map(json.loads, lines), records(name), strict=True):
            assert new["featR"]["dropped"] == old["featR"]["dropped"]


@pytest.mark.parametrize("case", records("last_bit"), ids=lambda case: case["name"])
def test_r_gives_the_recorded_last_bits(case):
    table = pd.DataFrame({name: numbers(values) for name, values in case["columns"].items()})
    theirs = bridge.reference(table, threshold=1, **case["args"]).matrix
    assert theirs[0, 1] == float.fromhex(case["correlation"])


def test_the_manuals_r_calls_run(mtcars):
    page = (RECORDED.parents[2] / "vignettes" / "coming-from-r.md").read_text(encoding="utf-8")
    call = re.search(r"`res <- (fs_correlation\(.*?)`", page)[1]
    assert len(bridge.evaluate(f"d <- data; featR::{call}$selected", mtcars))


def assert_caret_rules_agree(table, threshold):
    for rule, exact in (
        ("caret", ""),
        ("caret_exact", ", exact = TRUE"),
        ("caret_fast", ", exact = FALSE"),
    ):
        code = f"names(data)[caret::findCorrelation(cor(data), {threshold}{exact})]"
        ours = fsel.fs_correlation(table, threshold, rule=rule)
        assert ours.dropped == list(bridge.evaluate(code, table)), rule


# GermanCredit has constant columns, which caret refuses.
@pytest.mark.parametrize(
    ("dataset", "name"),
    sorted({(c["dataset"], c["object"]) for c in records("real_data")} - {("GermanCredit",) * 2}),
)
@pytest.mark.parametrize("threshold", [0.75, 0.9])
def test_caret_rules_on_real_data(dataset, name, threshold):
    assert_caret_rules_agree(bridge.caret_data(dataset, name), threshold)


@pytest.mark.parametrize("seed", range(100))
def test_caret_rules_on_unit_conversions(seed):
    rng = np.random.default_rng(seed)
    table = contested_table(rng, int(rng.integers(10, 200 if seed < 60 else 60_000)), missing=False)
    table = table.loc[:, table.nunique() > 1]  # caret refuses constant columns
    assert_caret_rules_agree(table, rng.choice([0.5, 0.9]))


@pytest.mark.parametrize(("threshold", "n_kept"), [(0.75, 84), (0.9, 124)])
def test_max_kept_on_mdrr(threshold, n_kept):
    table = bridge.caret_data("mdrr", "mdrrDescr")
    assert len(fsel.fs_correlation(table, threshold, rule="max_kept").selected) == n_kept


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        ({"threshold": 1}, "quote(fs_correlation(data = d[, 1:3], threshold = limit))"),
        ({"threshold": 0.6, "prune": False}, "quote(fs_correlation(data = d, prune = FALSE))"),
        ({"threshold": 0.6}, "as.call(list(quote(f), data = data, threshold = 0.6, seed = NULL))"),
        ({"threshold": 0.6}, "NULL"),
        *[
            ({"threshold": 0.6}, f"as.call(list({function}, data = data, threshold = 0.6))")
            for function in (
                "featR::fs_correlation",
                "stats::cor",
                "lapply",
                "caret::findCorrelation",
            )
        ],
        ({"threshold": 0.6}, "as.call(list((function(a, b) function() 1)(1), as.raw(1:3)))"),
        (
            {"threshold": 0.6},
            "parse(text = 'f(Filter(function(x) TRUE, d))', keep.source = TRUE)[[1]]",
        ),
    ],
)
@pytest.mark.parametrize("version", [2, 3])
def test_reading_what_r_saves(arguments, call, version, mtcars, tmp_path):
    table = mtcars.rename(columns={"mpg": "größe"}).assign(flat=1.0)
    path, prune = tmp_path / "result.rds", str(arguments.get("prune", True)).upper()
    bridge.evaluate(
        f"""Encoding(names(data)) <- "unknown"  # as read.csv leaves them
        result <- featR::fs_correlation(data, {arguments["threshold"]}, prune = {prune})
        result$call <- {call}
        saveRDS(result, "{path.as_posix()}", version = {version})""",
        table,
    )
    ours, theirs = fsel.fs_correlation(table, **arguments), fsel.read_r_result(path)
    assert fsel.compare(ours, theirs)
    assert theirs.details.pruned == ours.details.pruned


def test_text_is_ordered_as_r_orders_it():
    table = pd.DataFrame(
        {"x": [1.0, 2, 3, 5], "a": ["b", "b", "c", "c"], "d": ["z", "y", "y", "y"]}
    )
    arguments = {"threshold": 0.1, "method": "pointbiserial"}
    assert_same(fsel.fs_correlation(table, **arguments), bridge.reference(table, **arguments))
