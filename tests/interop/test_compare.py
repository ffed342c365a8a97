"""Reading R's results, and comparing results."""

import bz2
import dataclasses
import gzip
import itertools
import lzma

import numpy as np
import pandas as pd
import pytest
import rdata

import fsel
from fsel import compare, fs_correlation, read_r_result

from ..r_reference.recordings import RECORDED, load_table, table_of_counts

MTCARS = RECORDED / "mtcars_pearson.rds"


def test_reads_a_result_with_a_matrix(mtcars):
    theirs, ours = read_r_result(MTCARS), fs_correlation(mtcars, 0.8)
    assert theirs.call == "fs_correlation(data = mtcars, threshold = 0.8)"
    assert (theirs.selected, theirs.redundant) == (ours.selected, ours.redundant)
    assert (theirs.task, theirs.details.n_features, theirs.details.threshold) == (None, 11, 0.8)
    columns = ["dropped", "because_of", "partner_kept"]
    assert theirs.details.reasons[columns].equals(ours.details.reasons[columns])
    assert theirs.transform(mtcars).equals(ours.transform(mtcars))
    assert "8 of 11" in repr(theirs)
    assert compare(ours, str(MTCARS))
    assert (
        repr(compare(ours, ours)) == "The results agree (tolerance 1e-12).\nLargest difference: 0."
    )


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize("output_format", ["matrix", "data.frame", "none"])
def test_long_format_with_missing(output_format):
    theirs = read_r_result(RECORDED / "airquality_spearman_long.rds")
    assert theirs.details.corr_matrix.shape == (36, 3)
    assert theirs.call.endswith('output_format = "data.frame", diag_value = NA)')
    ours = fs_correlation(load_table("airquality"), 0.4, "spearman", output_format=output_format)
    assert compare(ours, theirs)
    assert compare(ours, theirs).compared_matrices == (output_format != "none")
    with_rows = fs_correlation(load_table("airquality"), 0.4, "spearman", na_rm=True)
    assert "`na_rm`" in compare(with_rows, theirs).likely_cause


def test_other_files(tmp_path):
    (tmp_path / "cut.rds").write_bytes(MTCARS.read_bytes()[:400])
    for path in (RECORDED / "tables" / "mtcars.csv", tmp_path / "cut.rds"):
        with pytest.raises(ValueError, match=r"not a readable RDS file.*saveRDS"):
            read_r_result(path)
    with pytest.raises(FileNotFoundError):
        read_r_result(tmp_path / "absent.rds")
    with pytest.raises(TypeError, match="`other`"):
        compare(MTCARS, {"selected": []})


@pytest.mark.skipif(not hasattr(rdata, "write_rds"), reason="this rdata cannot write")
def test_other_r_objects(tmp_path):
    for value in (np.arange(3.0), {"selected": np.array(["a"])}):
        rdata.write_rds(tmp_path / "other.rds", value)
        with pytest.raises(ValueError, match="not a result of featR"):
            read_r_result(tmp_path / "other.rds")


def test_other_values_and_the_tolerance(mtcars):
    mtcars.loc[0, "qsec"] += 1e-4
    ours = fs_correlation(mtcars, 0.8)
    comparison = compare(ours, MTCARS)
    assert not comparison
    assert set(comparison.differences) == {"matrix", "scores"}
    assert "qsec" in comparison.largest_at
    assert "other values" in str(comparison)
    assert compare(ours, MTCARS, tolerance=1e-4)


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (lambda t: t.rename(columns={"hp": "h p"}), {}, "'h p'; only in the other: 'hp'"),
        (lambda t: t.iloc[:, ::-1], {}, "another order"),
        (lambda t: t.to_numpy(), {}, "other columns or names"),
        (lambda t: t, {"method": "kendall"}, "other methods"),
        (lambda t: t, {"threshold": 0.7}, "other thresholds"),
        (lambda t: t, {"prune": False}, "prune=False"),
        (lambda t: t, {"priority": ["cyl"]}, "other rules"),
    ],
)
def test_likely_causes(mtcars, change, arguments, cause):
    comparison = compare(fs_correlation(change(mtcars), **{"threshold": 0.8} | arguments), MTCARS)
    assert not comparison
    assert cause in comparison.likely_cause


def test_a_tie_in_the_last_bit(mtcars):
    data = mtcars[["wt", "qsec"]].assign(kg=mtcars["wt"] * 453.59237)
    comparison = compare(*(fs_correlation(data, 0.9, keep=name) for name in ("wt", "kg")))
    assert comparison.first_differing_drop == (1, "kg", "wt")
    assert "They part at drop 1" in str(comparison)
    assert "last bit" in comparison.likely_cause


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        ({"item": np.arange(100) % 5, "copy": np.arange(100) % 5}, {"method": "polychoric"}),
        (table_of_counts([[90, 5], [5, 0]]), {"method": "polychoric"}),
        ({"a": [1, 2] + [None] * 98, "b": np.arange(100)}, {"na_rm": True}),
    ],
)
def test_names_the_switch(data, arguments):
    ours, theirs = (fs_correlation(data, 0.5, as_in_r=flag, **arguments) for flag in (False, True))
    for comparison in (compare(ours, theirs), compare(theirs, ours)):
        assert "Pass as_in_r=True" in comparison.likely_cause
        assert comparison.tolerance == (1e-6 if "method" in arguments else 1e-12)


def test_groups_of_a_result_from_r(mtcars):
    pd.testing.assert_frame_equal(read_r_result(MTCARS).groups, fs_correlation(mtcars, 0.8).groups)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_file_that_inflates_too_far_is_refused(compress, tmp_path):
    (tmp_path / "big.rds").write_bytes(compress(b"X\n") + compress(bytes(2**23)) * 256)
    with pytest.raises(ValueError, match="more than the 256 MiB"):
        read_r_result(tmp_path / "big.rds")


def test_results_of_different_filters(mtcars):
    results = fs_correlation(mtcars, 0.8), fsel.fs_vif(mtcars), fsel.fs_bin_redundancy(mtcars, "am")
    for one, other in itertools.permutations(results, 2):
        assert "other methods" in compare(one, other).likely_cause


def test_zstd_is_named(tmp_path):
    (tmp_path / "result.rds").write_bytes(bytes.fromhex("28b52ffd0458") + bytes(20))
    with pytest.raises(ValueError, match=r'zstd.*compress = "gzip"'):
        read_r_result(tmp_path / "result.rds")


def in_doubles(data, threshold):
    """Return the result of an R whose sums are taken in order, in doubles."""

    def total(terms):
        return np.cumsum(terms, axis=0)[-1]

    values = data.to_numpy(float)
    deviations = values - total(values) / len(values)
    products = np.array([total(deviations * column[:, None]) for column in deviations.T])
    roots = np.sqrt(products.diagonal())
    matrix = pd.DataFrame(products / np.outer(roots, roots), data.columns, data.columns)
    result = fs_correlation(matrix, threshold, "precomputed")
    return dataclasses.replace(result, method="correlation_pearson")


def with_complements(seed, n_rows):
    rng = np.random.default_rng(seed)
    dummies = pd.DataFrame(rng.random((n_rows, 3)) < 0.3, columns=list("abc")).astype(float)
    return dummies.join((1 - dummies).add_prefix("not_")).assign(x=rng.normal(size=n_rows))


@pytest.mark.parametrize("n_rows", [300, 300_000])
def test_an_r_that_sums_in_doubles_is_equivalent(n_rows):
    comparisons = []
    for seed in range(4):
        data = with_complements(seed, n_rows)
        ours, theirs = fs_correlation(data, 0.9), in_doubles(data, 0.9)
        comparisons += [compare(ours, theirs), compare(theirs, ours)]
    assert all(comparison.equivalent for comparison in comparisons)
    differing = [comparison for comparison in comparisons if "selected" in comparison.differences]
    assert differing
    for comparison in differing:
        assert "They are equivalent" in str(comparison)
        assert "processor" in comparison.likely_cause


def test_other_selections_are_not_equivalent(mtcars):
    result = fs_correlation(mtcars, 0.9)
    assert compare(result, result).equivalent
    for arguments in ({"keep": "cyl"}, {"prune": False}, {"threshold": 0.85}):
        other = fs_correlation(mtcars, **{"threshold": 0.9} | arguments)
        assert not compare(result, other).equivalent
    assert not compare(result, fs_correlation(mtcars[1:], 0.9)).equivalent


@pytest.mark.usefixtures("unwarned")
def test_a_constant_that_doubles_give_correlations():
    data = with_complements(0, 1000)[["a", "x"]].assign(tenth=0.1)
    cause = compare(fs_correlation(data, 0.9, na_rm=True), in_doubles(data, 0.9)).likely_cause
    assert "'tenth'" in cause
    assert "Apple silicon" in cause
    assert "na_rm" not in cause
