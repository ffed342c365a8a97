"""fs_screen on the shapes that have been slow, and beside the steps that people chain by hand."""

from functools import partial

import numpy as np

from fsel import fs_screen

from .report import best_time, best_times, in_turns, peak_bytes, shape
from .vif import categorical, inverting_loop
from .workloads import clustered, with_missing


def run(report):
    _wide(report)
    _many_levels(report)
    _missing_values(report)
    _beside_feature_engine(report)


def _wide(report):
    rng = np.random.default_rng(0)
    for size in ((100, 2000), (100, 4000)):
        table = rng.normal(size=size)
        select = partial(fs_screen, table, target=rng.normal(size=len(table)))
        ours, theirs = best_times(select, partial(select, vif=None))
        report.row(f"screen with a target, {shape(table)}", ours, "vif=None", theirs, 1 / 30)

    table = rng.normal(size=(500, 20_000))
    select = partial(fs_screen, table, target=rng.normal(size=len(table)))
    name = f"screen with a target, {shape(table)}"
    seconds, peak = best_time(select)[0], peak_bytes(select)
    report.row(name, seconds, "the limit", 60, 1, peak, 2e9)
    report.publish(name, seconds, peak)


def _many_levels(report):
    select = partial(fs_screen, categorical(20_000, 30, 200))
    invert = partial(np.linalg.inv, np.eye(30 * 199) + 1e-5)
    ours, (theirs, _) = in_turns(select, partial(best_time, invert))
    name = "screen, 30 categorical columns of 200 levels, 20,000 rows"
    report.row(name, ours, "numpy.linalg.inv", theirs, 1 / 3)


def _missing_values(report):
    table = with_missing(clustered(200_000, 60))
    select = partial(fs_screen, table)
    ours, theirs = best_times(select, partial(select, vif=None))
    name = f"screen, 5% missing values, {shape(table)}"
    report.row(name, ours, "vif=None", theirs, 1 / 5)
    report.publish(name, ours, peak_bytes(select))


def _beside_feature_engine(report):
    try:
        from feature_engine.selection import DropConstantFeatures, DropCorrelatedFeatures
    except ImportError:
        report.absent.add("feature-engine")
        return

    def by_hand(table):
        table = DropConstantFeatures().fit_transform(table)
        table = DropCorrelatedFeatures(threshold=0.9).fit_transform(table)
        return inverting_loop(table, threshold=10)

    peer = "feature-engine and a VIF loop"
    for table in (clustered(2000, 500), clustered(50_000, 200)):
        select = partial(fs_screen, table)
        ours, (theirs, _) = in_turns(select, partial(best_time, partial(by_hand, table)))
        report.row(f"screen, {shape(table)}", ours, peer, theirs, 15)
        report.publish(f"screen, {shape(table)}", ours, peak_bytes(select), peer, theirs)
