"""The whole job: arguments → table → rows → measure → flagged pairs → rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsel._base.memory import fits, require_memory
from fsel._base.messages import counted, narrate
from fsel._base.types import Ints
from fsel._base.workers import Workers
from fsel._filters.correlation.diagnostics import warn_of_undefined
from fsel._filters.correlation.options import Options
from fsel._filters.inputs import Inputs, read_inputs
from fsel._measures.measure import Settings
from fsel._measures.method import Method
from fsel._measures.precomputed import refuse_a_correlation_matrix, rows_of_the_columns
from fsel._pairs.groups import Groups, find_groups
from fsel._pairs.near_ties import Replay, Ties, flag_pairs
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, scan
from fsel._pairs.shared_rows import split_off_thin, too_few_rows
from fsel._rules.preference import Preference, target_preference
from fsel._rules.rule import Drops
from fsel._rules.rules import RULES
from fsel._tables.rows import complete_rows, gappy_columns, sampled_rows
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
    method: Method
    settings: Settings
    inputs: Inputs
    table: Table  # on the rows in use
    n_incomplete: int
    correlations: Correlations
    candidates: Pairs  # that may be above the lowest threshold
    thin: Pairs  # the same, but on too few rows

    def prune(self, threshold: float) -> Pruned:
        rule, measure, ties = RULES[str(self.options.rule)], self.correlations.measure, Ties()
        candidates = self.correlations.above(threshold, self.candidates)

        def decided(flagged: Pairs, ties: Ties) -> Drops:
            if not (self.options.prune and len(flagged)):
                return Drops.none(flagged)
            return rule.apply(
                self.correlations, ties, flagged, threshold, self.inputs.keep, self._order
            )

        flagged, revised = flag_pairs(candidates, threshold, measure.tolerance, ties)
        drops = decided(flagged, ties) if rule.by_means else None
        left_tied = ties.decide and measure.replay_cost is not None
        if (
            ties
            and measure.replay_cost is not None
            and (self.options.as_in_r or self._replay.is_affordable(ties))
        ):
            self._replay.expect(ties)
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
    def _order(self) -> Ints:
        table, preference = self.table, self.inputs.priority
        if self.options.target is not None:
            contenders = np.flatnonzero(self.candidates.members(table.n_columns))
            preference = target_preference(table, contenders, self.method, self.settings)
        nearly_empty = (
            too_few_rows(profile(table).count, table.n_rows) if self.settings.pairwise else None
        )
        return (preference or Preference.none(table.n_columns)).order(nearly_empty)


def correlate(
    data: Any,
    options: Options,
    thresholds: Sequence[float],
    fewest_columns: int = 2,
    only_if_gappy: bool = False,
) -> Selection:
    """The options must be checked.

    R rounds pairwise correlations in another way. With `only_if_gappy`, a table without gaps gets
    the result of na_rm=False.
    """
    method = options.chosen_method()
    inputs = read_inputs(data, options, method, fewest_columns)
    table = method.read_columns(inputs.table)
    require_memory(
        _BYTES_PER_CELL[options.output_format] * table.n_columns**2,
        f"The correlation matrix of {table.n_columns:,} columns",
        'Pass output_format="none" to get the same selection without storing it.',
    )
    if not method.has_rows:
        table = rows_of_the_columns(inputs.container, table, inputs.left_out)
    elif not options.as_in_r:
        refuse_a_correlation_matrix(inputs.container, table, inputs.left_out)

    if options.sample_frac < 1 and options.seed is not None:
        table = sampled_rows(table, options.sample_frac, options.seed)
    n_drawn, table = table.n_rows, method.read_rows(_rows_in_use(table, options, method))
    if only_if_gappy and options.na_rm == "pairwise" and not gappy_columns(table):
        options = replace(options, na_rm=False)

    narrate(f"Computing {method.name} correlations of {counted(table.n_columns, 'column')}.")
    workers = Workers.requested(options.parallel, options.n_cores)
    settings = Settings(options.na_rm == "pairwise", options.min_overlap, options.as_in_r, workers)
    store = options.output_format != "none" or (
        len(thresholds) > 1 and fits(32 * table.n_columns**2)
    )
    correlations = scan(method.measure(table, settings), min(thresholds), store)
    warn_of_undefined(correlations, table, method, settings)

    pairs = correlations.candidates
    thin = pairs[:0]
    if settings.pairwise and len(pairs) and min(thresholds) < 1 and not options.as_in_r:
        pairs, thin = split_off_thin(pairs, table)
    n_incomplete = n_drawn - table.n_rows
    return Selection(
        options, method, settings, inputs, table, n_incomplete, correlations, pairs, thin
    )


def _rows_in_use(table: Table, options: Options, method: Method) -> Table:
    if options.na_rm == "complete":
        return complete_rows(table, f"Pass {_USE_SHARED_ROWS}")
    if method.needs_complete_rows and not options.na_rm and (gappy := gappy_columns(table)):
        raise ValueError(
            f'method="{method.name}" cannot use missing values, and `data` has them in {gappy}. '
            f"Pass na_rm=True to use the complete rows, or {_USE_SHARED_ROWS}"
        )
    return table
