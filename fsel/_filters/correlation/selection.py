"""The whole job: inputs → rows → measure → flagged pairs → rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel._base.memory import fits, require_memory
from fsel._base.messages import DiffersFromRWarning, counted, narrate, warn
from fsel._base.workers import Workers
from fsel._filters.correlation.parameters import CorrelationParameters
from fsel._filters.correlation.undefined import warn_of_undefined
from fsel._filters.inputs import Inputs
from fsel._filters.rows import rows_in_use, rows_or_matrix
from fsel._measures.matrices import Searched
from fsel._measures.measure import Settings
from fsel._pairs.groups import Groups, find_groups
from fsel._pairs.near_ties import Replay, Ties, flag_pairs
from fsel._pairs.noise import Noise
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, scan
from fsel._pairs.thin import nearly_empty, split_off_thin, warn_of_thin
from fsel._rules.preference import Preference, target_preference
from fsel._rules.rule import Drops, conflicts
from fsel._rules.rules import RULES
from fsel._tables.rows import names_with_missing, sampled_rows
from fsel._tables.table import Table

# The long form also holds two labels for each cell, which take some 20 bytes each.
_BYTES_PER_CELL = {"matrix": 8, "data.frame": 64, "none": 0}


class Pruned(NamedTuple):
    """What one threshold gives."""

    flagged: Pairs
    revised: Pairs  # the near-tied pairs, whose values may be R's in place of the fast ones
    drops: Drops
    groups: Groups
    left_tied: bool  # near-ties were too many to replay
    noise_decides: bool  # in R, the noise of a search decides a drop


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A table that has been correlated, ready to be pruned at any of the thresholds."""

    parameters: CorrelationParameters  # with `na_rm` as it took effect
    settings: Settings
    inputs: Inputs
    table: Table  # on the rows in use
    n_incomplete: int  # rows that were left out for their missing values
    correlations: Correlations
    candidates: Pairs  # the pairs that may be above the lowest threshold
    thin: Pairs  # such pairs that share too few rows to count
    by_target: Preference | None

    def prune(self, threshold: float) -> Pruned:
        """Flag the pairs above a threshold, and decide which columns are dropped.

        Near-ties are first taken as ties. That shows how many there are, and if R's arithmetic
        can be repeated for them at a fair cost, the selection is made again with R's values.
        """
        measure = self.correlations.measure
        candidates = self.correlations.above(threshold, self.candidates)

        ties = Ties()
        flagged, revised = flag_pairs(candidates, threshold, measure.tolerance, ties)
        # A rule that compares means has near-ties of its own, which only running it reveals.
        by_means = RULES[self.parameters.rule].by_means
        drops = self._drops(flagged, threshold, ties) if by_means else None

        is_replayed = self._replay.takes_on(ties, at_any_cost=self.parameters.as_in_r)
        if is_replayed:
            flagged, revised = flag_pairs(candidates, threshold, measure.tolerance, self._replay)
            drops = self._drops(flagged, threshold, self._replay)
        elif drops is None:
            drops = self._drops(flagged, threshold, Ties())
        left_tied = ties.decide and measure.replay_cost is not None and not is_replayed

        survivors = drops.survivors(measure.n_columns)
        groups = find_groups(self.correlations.source, flagged, survivors, self.thin)
        noise_decides = ties.decide and self._noise_decides(candidates, threshold, drops)
        return Pruned(flagged, revised, drops, groups, left_tied, noise_decides)

    def conflicts(self, pruned: Pruned) -> Pairs:
        """Return the pairs whose members may not both be selected."""
        measure = self.correlations.measure
        threshold = self.parameters.threshold
        return conflicts(pruned.flagged, measure, threshold, self.inputs.keep, self.preference)

    def _noise_decides(self, candidates: Pairs, threshold: float, drops: Drops) -> bool:
        """Return whether the noise in R's estimates could lead to other drops than these."""
        measure = self.correlations.measure
        if not isinstance(measure, Searched):
            return False
        for sign in (1, -1):
            noise = Noise(measure, candidates, sign)
            flagged, _ = flag_pairs(candidates, threshold, measure.tolerance, noise)
            if not np.array_equal(self._drops(flagged, threshold, noise).columns, drops.columns):
                return True
        return False

    def _drops(self, flagged: Pairs, threshold: float, ties: Ties) -> Drops:
        if not self.parameters.prune or not len(flagged):
            return Drops.none(flagged)
        rule = RULES[self.parameters.rule]
        keep = self.inputs.keep
        return rule.apply(self.correlations, ties, flagged, threshold, keep, self.preference)

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.correlations, self.candidates)

    @cached_property
    def preference(self) -> Preference:
        """The order of preference, for the rules that go by one."""
        if self.by_target is not None:
            preference = self.by_target
        elif self.inputs.priority is not None:
            preference = self.inputs.priority
        else:
            preference = Preference.none(self.table.n_columns)
        if self.settings.pairwise:
            return replace(preference, nearly_empty=nearly_empty(self.table))
        return preference


def correlate(
    inputs: Inputs, parameters: CorrelationParameters, thresholds: Sequence[float]
) -> Selection:
    """Compute the correlations, and list the pairs that may exceed the lowest threshold."""
    method = parameters.chosen_method
    table = method.read_columns(inputs.table)
    require_memory(
        _BYTES_PER_CELL[parameters.output_format] * table.n_columns**2,
        f"The correlation matrix of {table.n_columns:,} columns",
        'Pass output_format="none" to get the same selection without storing it.',
    )

    drawn = rows_or_matrix(inputs, table, method, parameters.as_in_r)
    if parameters.sample_frac < 1:
        assert parameters.seed is not None
        drawn = sampled_rows(drawn, parameters.sample_frac, parameters.seed)
    if parameters.pairwise_if_missing and method.has_rows and names_with_missing(drawn):
        parameters = replace(parameters, na_rm="pairwise")
    table = rows_in_use(drawn, method, parameters.na_rm)

    narrate(f"Computing {method.name} correlations of {counted(table.n_columns, 'column')}.")
    settings = Settings(
        pairwise=parameters.na_rm == "pairwise",
        min_overlap=parameters.min_overlap,
        as_in_r=parameters.as_in_r,
        workers=Workers.requested(parameters.parallel, parameters.n_cores),
    )
    is_reused = len(thresholds) > 1 and fits(32 * table.n_columns**2)
    stores_matrix = parameters.output_format != "none" or is_reused
    lowest = min(thresholds)
    correlations = scan(method.measure(table, settings), lowest, stores_matrix)

    candidates = correlations.candidates
    thin = candidates[:0]
    if settings.pairwise and len(candidates) and lowest < 1 and not parameters.as_in_r:
        candidates, thin = split_off_thin(candidates, table)
    if parameters.warns_of_unjudged_pairs:
        n_undefined = correlations.statistics.n_undefined.astype(np.int64)
        warn_of_undefined(n_undefined, table, method, settings)
        warn_of_thin(thin, table)

    by_target = inputs.by_target
    if by_target is None:
        by_target = target_preference(table, method, settings)
    return Selection(
        parameters=parameters,
        settings=settings,
        inputs=inputs,
        table=table,
        n_incomplete=drawn.n_rows - table.n_rows,
        correlations=correlations,
        candidates=candidates,
        thin=thin,
        by_target=by_target,
    )


def warn_of_ties() -> None:
    """Warn that near-ties were not settled as R settles them."""
    warn(
        "Some correlations or their means agree to the last digits, as among copies, complementary "
        "dummies and unit conversions. R's rounding errors then pick the column, and repeating "
        "them on this table would take long, so fsel took them as ties. Either choice is sound; "
        "pass as_in_r=True for R's.",
        DiffersFromRWarning,
    )


def warn_of_noise() -> None:
    """Warn that R's choice cannot be repeated."""
    warn(
        "Some polychoric correlations or their means tie, as they do beside a reversed item. In R, "
        "noise in the search then picks the column to drop. That noise depends on the machine and "
        "cannot be repeated, so featR may drop another column. Either choice is sound; settle it "
        "with `keep` or `priority`.",
        DiffersFromRWarning,
    )
