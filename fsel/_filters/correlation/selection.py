"""The whole job: arguments → table → rows → measure → flagged pairs → rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel._base.arguments import Options
from fsel._base.memory import fits, require_memory
from fsel._base.messages import UndefinedCorrelationWarning, counted, listing, narrate, warn
from fsel._base.numerics import Ints, Mask
from fsel._base.workers import Workers
from fsel._filters.correlation.options import IF_GAPPY, chosen_method
from fsel._filters.inputs import Inputs, read_inputs
from fsel._measures.matrices import refuse_a_correlation_matrix, rows_of_the_columns
from fsel._measures.measure import Settings
from fsel._measures.method import Method
from fsel._pairs.groups import Groups, find_groups
from fsel._pairs.near_ties import Replay, Ties, flag_pairs
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, scan
from fsel._pairs.thin import nearly_empty, split_off_thin
from fsel._rules.preference import Preference, target_preference
from fsel._rules.rule import Drops
from fsel._rules.rules import RULES
from fsel._tables.rows import complete_rows, names_with_missing, sampled_rows
from fsel._tables.statistics import profile
from fsel._tables.table import Table

# The long form also holds two labels for each cell, which take some 20 bytes each.
_BYTES_PER_CELL = {"matrix": 8, "data.frame": 64, "none": 0}
_USE_SHARED_ROWS = 'na_rm="pairwise" to use the rows that each pair shares.'


class Pruned(NamedTuple):
    """What one threshold gives."""

    flagged: Pairs
    revised: Pairs  # the near-tied pairs, whose values may be R's in place of the fast ones
    drops: Drops
    groups: Groups
    left_tied: bool  # near-ties were too many to replay


@dataclass(frozen=True)
class Selection:
    """A table that has been correlated, ready to be pruned at any of the thresholds."""

    options: Options
    settings: Settings
    inputs: Inputs
    table: Table  # on the rows in use
    n_drawn: int  # rows, before any were left out for their gaps
    correlations: Correlations
    candidates: Pairs  # that may be above the lowest threshold
    thin: Pairs  # the same, but on too few rows
    by_target: Preference | None

    def prune(self, threshold: float) -> Pruned:
        options, correlations, ties = self.options, self.correlations, Ties()
        rule, measure, keep = RULES[options.rule], correlations.measure, self.inputs.keep
        candidates = correlations.above(threshold, self.candidates)

        def decided(flagged: Pairs, ties: Ties) -> Drops:
            if not (options.prune and len(flagged)):
                return Drops.none(flagged)
            return rule.apply(correlations, ties, flagged, threshold, keep, self._preference)

        flagged, revised = flag_pairs(candidates, threshold, measure.tolerance, ties)
        drops = decided(flagged, ties) if rule.by_means else None  # to see which means are near
        left_tied = ties.decide and measure.replay_cost is not None
        if self._replay.takes_on(ties, at_any_cost=options.as_in_r):
            flagged, revised = flag_pairs(candidates, threshold, measure.tolerance, self._replay)
            drops, left_tied = drops and decided(flagged, self._replay), False
        drops = drops or decided(flagged, Ties())
        survivors = drops.survivors(measure.n_columns)
        groups = find_groups(self.correlations.source, flagged, survivors, self.thin)
        return Pruned(flagged, revised, drops, groups, left_tied)

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.correlations, self.candidates)

    @cached_property
    def _preference(self) -> Preference:
        given = self.by_target or self.inputs.priority or Preference.none(self.table.n_columns)
        return replace(given, nearly_empty=self.settings.pairwise and nearly_empty(self.table))


def correlate(options: Options, thresholds: Sequence[float], inputs: Inputs | None) -> Selection:
    """The options must be checked. A larger job brings its `inputs`, where one column is enough."""
    method = chosen_method(options.method)
    inputs = inputs or read_inputs(options, method, fewest_columns=2)
    table = method.read_columns(inputs.table)
    require_memory(
        _BYTES_PER_CELL[options.output_format] * table.n_columns**2,
        f"The correlation matrix of {table.n_columns:,} columns",
        'Pass output_format="none" to get the same selection without storing it.',
    )
    table, n_drawn = rows_in_use(inputs, table, options, method)
    if options.na_rm is IF_GAPPY:
        options = options.changed(na_rm=bool(names_with_missing(table)) and "pairwise")

    narrate(f"Computing {method.name} correlations of {counted(table.n_columns, 'column')}.")
    workers = Workers.requested(options.parallel, options.n_cores)
    settings = Settings(options.na_rm == "pairwise", options.min_overlap, options.as_in_r, workers)
    is_reused = len(thresholds) > 1 and fits(32 * table.n_columns**2)
    store = options.output_format != "none" or is_reused
    correlations = scan(method.measure(table, settings), min(thresholds), store)
    _warn_of_undefined(correlations, table, method, settings)

    pairs, thin = correlations.candidates, correlations.candidates[:0]
    if settings.pairwise and len(pairs) and min(thresholds) < 1 and not options.as_in_r:
        pairs, thin = split_off_thin(pairs, table)
    by_target = target_preference(table, method, settings)
    return Selection(
        options, settings, inputs, table, n_drawn, correlations, pairs, thin, by_target
    )


def rows_in_use(
    inputs: Inputs, table: Table, options: Options, method: Method
) -> tuple[Table, int]:
    """The table on those rows; and how many were drawn, before any were left out for their gaps."""
    if not method.has_rows:
        table = rows_of_the_columns(inputs.container, table, inputs.left_out)
    elif not options.as_in_r:
        refuse_a_correlation_matrix(inputs.container, table, inputs.left_out)
    if options.sample_frac < 1:
        table = sampled_rows(table, options.sample_frac, options.seed)
    if method.needs_complete_rows and not options.na_rm and (gappy := names_with_missing(table)):
        raise ValueError(
            f'method="{method.name}" cannot use missing values, and `data` has them in {gappy}. '
            f"Pass na_rm=True to use the complete rows, or {_USE_SHARED_ROWS}"
        )
    is_casewise = options.na_rm == "complete"
    used = complete_rows(table, f"Pass {_USE_SHARED_ROWS}") if is_casewise else table
    return method.read_rows(used), table.n_rows


def _warn_of_undefined(
    correlations: Correlations, table: Table, method: Method, settings: Settings
) -> None:
    undefined = correlations.statistics.n_undefined.astype(np.int64)
    if not undefined.any():
        return
    causes = [method.on_uncompared] if method.on_uncompared else []
    if not method.has_rows:
        causes.append(f"The matrix has missing values in {listing(table.labels[undefined > 0])}.")
    elif table.n_rows < settings.fewest_rows(table.n_rows):
        causes.append(f"A pair needs {settings.fewest_rows(0):,} rows; got {table.n_rows:,}.")
    else:
        causes += _causes_in_columns(table, table.n_columns - 1 - undefined, method, settings)
    warn(
        f"{undefined.sum()} off-diagonal correlations are undefined, and those pairs are not "
        f"flagged. {' '.join(causes)}",
        UndefinedCorrelationWarning,
    )


def _causes_in_columns(
    table: Table, defined: Ints, method: Method, settings: Settings
) -> list[str]:
    groups = method.uncompared_groups(table)

    def lacks_cells(among: Mask) -> Mask:
        sizes = np.bincount(groups[among], minlength=groups.max() + 1)
        possible: Ints = among.sum() - sizes[groups]
        return among & (defined < possible)

    gappy, flat, infinite = np.zeros((3, table.n_columns), bool)
    if len(suspects := np.flatnonzero(lacks_cells(np.ones(table.n_columns, bool)))):
        facts = profile(table, suspects)
        gappy[suspects] = (facts.count < table.n_rows) & (facts.count > 0) & (not settings.pairwise)
        flat[suspects] = ~facts.varies & ~facts.infinite
        infinite[suspects] = facts.infinite & (not method.ranks_infinity)
    also = f" or {method.own_reason}," if method.own_reason else ""
    found = {
        "Missing values in {}: pass na_rm=True to use the rows that each pair shares.": gappy,
        "Constant or empty: {}.": flat,
        "Infinite values in {}.": infinite,
        f"Too few shared rows, or no variation on them,{also} in pairs among {{}}.": (
            lacks_cells(~(gappy | flat | infinite))
        ),
    }
    return [
        text.format(listing(table.labels[which])) for text, which in found.items() if which.any()
    ]
