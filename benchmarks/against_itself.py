"""What harder data, more workers, larger sizes and the other interfaces cost."""

import io
import subprocess
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

from fsel import CorrelationSelector, compare, fs_correlation, threshold_path
from fsel._filters.correlation import selection

from .peers import PEERS, Absent
from .report import best_time, best_times, in_turns, peak_bytes, shape
from .workloads import (
    clustered,
    dummy_pairs,
    half_binary,
    likert,
    mixed_kinds,
    staggered_series,
    two_cohorts,
    with_conversions,
    with_copies,
    with_missing,
)


def _selection(table, threshold=0.8, **arguments):
    return partial(fs_correlation, table, threshold, **arguments)


def _beside(report, name, function, other_name, other, goal):
    ours, theirs = best_times(function, other)
    report.row(name, ours, other_name, theirs, goal)


def _hard_tables():
    """(name, the hard table, the plain one, arguments, most times as long)."""
    wide, missing = clustered(2000, 2000), {"na_rm": True}
    # These four have more near-ties than are replayed by default.
    yield "dummy pairs", dummy_pairs(2000, 2000), wide, {}, 1.5
    table = clustered(50, 8000)
    yield "half copies, no matrix", with_copies(table, 4000), table, {"output_format": "none"}, 1.5
    yield "a tenth unit conversions", with_conversions(wide), wide, {}, 1.5
    table = with_missing(clustered(2000, 1000))
    yield (
        "a tenth unit conversions, 5% missing values",
        with_conversions(table),
        table,
        missing,
        1.5,
    )
    table = with_missing(clustered(2000, 500))
    yield "two cohorts", two_cohorts(2000, 500), table, missing, 3
    yield "staggered series", staggered_series(2000, 500), table, missing, 3


def _caret_table(dataset):
    code = f"data({dataset}, package = 'caret'); write.csv({dataset}Descr, row.names = FALSE)"
    run = subprocess.run(["Rscript", "-e", code], capture_output=True, check=True)
    return pd.read_csv(io.BytesIO(run.stdout))


def replay(report):
    """Tables whose near-ties are replayed, beside R's bare `cor()`."""
    tables = {
        "dummy pairs": dummy_pairs(200_000, 50),
        "one copy": with_copies(clustered(500_000, 50), 1),
        "five-level items": likert(5, 3000).astype(float),
    }
    try:
        tables |= {f"caret's {name}": _caret_table(name) for name in ("mdrr", "cox2")}
        for label, table in tables.items():
            name, select = f"Pearson, replayed: {label}, {shape(table)}", _selection(table)
            ours, theirs = in_turns(select, partial(PEERS["cor"], table, "pearson"))
            report.row(name, ours, "R's cor", theirs[0], 2 if label == "dummy pairs" else None)
            report.publish(name, ours, peak_bytes(select), "R's cor", theirs[0])
    except (OSError, subprocess.CalledProcessError, Absent):
        report.absent.add("R with caret")


def replay_limit(report):
    """Tables full of near-ties, beside a rule that compares no means. The limit is 2 s more."""
    rng = np.random.default_rng(0)
    copies = np.tile(rng.normal(size=(50, 1)), 1000)
    calls = {
        "codes from 0 to 2": (rng.integers(3, size=(6, 5000)), {}),
        "Spearman": (rng.normal(size=(6, 5000)), {"method": "spearman"}),
        "copies, caret's exact rule": (copies, {"rule": "caret_exact"}),
    }
    for name, (table, arguments) in calls.items():
        select = _selection(table, 0.9, **arguments)
        by_priority = _selection(table, 0.9, **arguments | {"rule": "priority", "priority": [0]})
        ours, theirs = best_times(select, by_priority)
        report.row(
            f"near-ties: {name}, {shape(table)}",
            ours,
            'rule="priority"',
            theirs,
            goal=theirs / (theirs + 2),
            peak=peak_bytes(select),
            limit=peak_bytes(by_priority) + 300e6,
        )


def hard_data(report):
    for name, hard, plain, arguments, most in _hard_tables():
        calls = (_selection(table, **arguments) for table in (hard, plain))
        _beside(
            report, f"Pearson, {name}, {shape(hard)}", next(calls), "plain", next(calls), 1 / most
        )

    table = clustered(2000, 2000)
    mixed, pearson = (_selection(table, method=method) for method in ("mixed", "pearson"))
    _beside(
        report, "mixed, no categorical columns, 2,000 × 2,000", mixed, "Pearson", pearson, 1 / 1.2
    )

    table = mixed_kinds(10_000, 60)
    incomplete, full = (
        _selection(t, method="mixed", na_rm=True) for t in (with_missing(table), table)
    )
    _beside(
        report, "mixed, 5% missing values, 10,000 × 60", incomplete, "no missing values", full, None
    )

    table = clustered(1000, 300)
    incomplete, full = (
        _selection(t, method="kendall", na_rm=True) for t in (with_missing(table), table)
    )
    _beside(
        report,
        "Kendall, 5% missing values, 1,000 × 300",
        incomplete,
        "no missing values",
        full,
        0.5,
    )

    table = clustered(2000, 1000)
    few = table.assign(**with_missing(table.iloc[:, ::100]))
    for method in ("pearson", "spearman"):
        incomplete, full = (_selection(t, method=method, na_rm=True) for t in (few, table))
        name = f"{method.title()}, missing values in 10 columns, 2,000 × 1,000"
        _beside(report, name, incomplete, "no missing values", full, None)


def weights(report):
    missing = {"na_rm": True}
    for table, arguments in (
        (clustered(2000, 2000), {}),
        (clustered(500_000, 50), {}),
        (with_missing(clustered(2000, 1000)), missing),
        (half_binary(5000, 400), {"method": "pointbiserial"}),
        (clustered(2000, 1000).round(1), {"method": "spearman"}),
        (with_missing(clustered(1000, 300)), missing | {"method": "spearman"}),
        (likert(2000, 40), {"method": "polychoric"}),
        (mixed_kinds(10_000, 60), {"method": "mixed"}),
    ):
        per_row = np.random.default_rng(0).uniform(0.5, 3, len(table))
        weighted, plain = (_selection(table, weights=w, **arguments) for w in (per_row, None))
        name = f"weighted {arguments.get('method', 'pearson')}"
        if "na_rm" in arguments:
            name += ", 5% missing values"
        _beside(report, f"{name}, {shape(table)}", weighted, "unweighted", plain, 1 / 1.5)


def workers(report):
    for name, table, method, goal in (
        ("Kendall", clustered(2000, 600), "kendall", 1.7),
        ("Spearman, 5% missing values", with_missing(clustered(2000, 600)), "spearman", 1.7),
        ("polychoric", likert(2000, 200), "polychoric", 1.7),
        # "Never slower", within the 5% by which timings of one job differ.
        ("point-biserial", half_binary(5000, 400), "pointbiserial", 0.95),
        ("point-biserial", half_binary(5000, 4000), "pointbiserial", 0.95),
    ):
        two, one = (_selection(table, method=method, na_rm=True, parallel=p) for p in (True, False))
        name = f"{name}, two workers, {len(table):,} × {table.shape[1]:,}"
        _beside(report, name, two, "one", one, goal)


def growth(report):
    """Ten times the rows is ten times the work (and a logarithm); ten times the columns, 100."""
    for name, small, large, arguments, factor in (
        ("Pearson", (2000, 500), (20_000, 500), {}, 10),
        ("Pearson", (1000, 500), (1000, 5000), {}, 100),
        ("Pearson, all pairs flagged", (1000, 300), (1000, 3000), {"threshold": 0}, 140),
        ("Spearman", (2000, 300), (20_000, 300), {"method": "spearman"}, 13),
        ("Kendall", (2000, 60), (20_000, 60), {"method": "kendall"}, 13),
        ("Kendall", (500, 80), (500, 800), {"method": "kendall"}, 100),
    ):
        larger, smaller = (_selection(clustered(*size), **arguments) for size in (large, small))
        name, other = f"{name} {large[0]:,} × {large[1]:,}", f"{small[0]:,} × {small[1]:,}"
        times = best_times(larger, smaller)
        limit = factor * peak_bytes(smaller)
        report.row(name, times[0], other, times[1], 1 / factor, peak_bytes(larger), limit)


def interfaces(report):
    table = clustered(2000, 2000)
    target = table["v0"] + np.random.default_rng(0).standard_normal(len(table))
    default = _selection(table)
    calls = {"CorrelationSelector.fit": partial(CorrelationSelector(0.8).fit, table)}
    for rule in ("priority", "target", "caret", "caret_exact", "max_kept"):
        calls[f'rule="{rule}"'] = _selection(
            table, rule=rule, target=target if rule == "target" else None
        )
    for name, call in calls.items():
        goal = None if "max_kept" in name else 1 / 1.3
        _beside(report, f"{name}, 2,000 × 2,000", call, "the default call", default, goal)

    path = partial(threshold_path, table, np.linspace(0.5, 0.975, 20))
    _beside(
        report, "threshold_path, 20 thresholds, 2,000 × 2,000", path, "one call", default, 1 / 3
    )
    with mock.patch.object(selection, "find_groups", wraps=selection.find_groups) as find_groups:
        default()
    groups = partial(selection.find_groups, *find_groups.call_args.args)
    _beside(report, "finding the groups, 2,000 × 2,000", groups, "the whole call", default, 20)
    all_pairs = _selection(table, 0)
    for name, other in (("equal", all_pairs()), ("unequal", _selection(table[1:], 0)())):
        comparison = partial(compare, all_pairs(), other)
        _beside(
            report, f"compare, two million pairs, {name}", comparison, "selecting", all_pairs, 1
        )

    result = default()
    seconds, indexing = best_times(partial(result.transform, table), lambda: table[result.selected])
    goal = min(1 / 1.5, indexing / 1e-3)
    report.row("FsResult.transform, 2,000 × 2,000", seconds, "column indexing", indexing, goal)


def waits(report):
    """Calls that are slow unless they are looked after."""
    select = _selection(staggered_series(2000, 400), na_rm=True, rule="max_kept")
    report.row('rule="max_kept", 400 staggered series', best_time(select)[0], "the limit", 1, 1)
    plain = pd.DataFrame(np.random.default_rng(0).integers(10**9, size=(200_000, 10)))
    times = plain.astype("datetime64[s]").astype("timestamp[us][pyarrow]")
    for name, table in (
        ("Arrow timestamps", times),
        ("Arrow timestamps in nanoseconds", times.astype("timestamp[ns][pyarrow]")),
        ("integers beyond 2**53", plain + 2**60),
        ("integers that span more than 2**53", plain * 2**30),
    ):
        calls = (_selection(t, method="mixed") for t in (table, plain))
        _beside(report, f"{name}, {shape(table)}", next(calls), "plain", next(calls), 1 / 3)

    result = _selection(clustered(500, 2000))()
    seconds = best_time(draw := lambda: result.plot().figure.savefig(io.BytesIO()))[0]
    report.row("plot() of 2,000 columns", seconds, peak=peak_bytes(draw), limit=10**8)
