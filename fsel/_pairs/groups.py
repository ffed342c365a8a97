"""Which selected column stands for each dropped one."""

from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Mask, first_of_each
from fsel._measures.measure import Measure
from fsel._measures.tiles import Tile
from fsel._pairs.pairs import Pairs

_MOST_CELLS = 2**22  # of the matrix, held at a time


class Groups(NamedTuple):
    """The representative of each dropped column. The arrays have an entry per dropped column."""

    kept: Ints  # the selected column most correlated with it; −1 if no correlation is defined
    dropped: Ints
    correlations: Floats
    n_unmatched: int  # how many of these pairs are not flagged


def find_groups(measure: Measure, flagged: Pairs, selected: Mask, disregarded: Pairs) -> Groups:
    """Return the selected column that is most correlated with each dropped column.

    `flagged` must be sorted, strongest first. The `disregarded` pairs count as undefined.
    """
    # Most dropped columns are flagged with a selected one, and the first such pair is strongest.
    links, matched = flagged.across(selected)
    strongest = first_of_each(matched, len(selected))
    links = links[strongest]
    matched = matched[strongest]
    parts = [Groups(links.other_members(matched), matched, links.values, n_unmatched=0)]

    # For the others, look at the correlations with every selected column.
    is_unmatched = ~selected
    is_unmatched[matched] = False
    unmatched = np.flatnonzero(is_unmatched)
    kept = np.flatnonzero(selected)
    for strip in chunks(len(unmatched), _MOST_CELLS // len(selected)):
        parts.append(_most_correlated(measure, unmatched[strip], kept, disregarded))

    return Groups(
        kept=np.concatenate([part.kept for part in parts]),
        dropped=np.concatenate([part.dropped for part in parts]),
        correlations=np.concatenate([part.correlations for part in parts]),
        n_unmatched=len(unmatched),
    )


def _most_correlated(measure: Measure, dropped: Ints, kept: Ints, disregarded: Pairs) -> Groups:
    """Return the kept column with the largest |r| for each dropped one. Both must be sorted."""
    strips = chunks(len(kept), 4 * measure.schedule.tile_width)
    values = np.hstack([measure.block(Tile(dropped, kept[strip])) for strip in strips])

    if len(disregarded):
        # Either member of a pair may be the dropped one.
        first, second = disregarded.first, disregarded.second
        for one, other in [(first, second), (second, first)]:
            in_block = np.isin(one, dropped) & np.isin(other, kept)
            values[dropped.searchsorted(one[in_block]), kept.searchsorted(other[in_block])] = np.nan

    # Of the columns that tie for the largest |r|, take the earliest.
    abs_r = np.abs(values)
    lowest_tied = np.fmax.reduce(abs_r, axis=1) - max(SAME_SCORE, measure.tolerance)
    best = np.argmax(abs_r >= lowest_tied[:, None], axis=1)
    correlations = values[np.arange(len(dropped)), best]
    representatives = np.where(np.isnan(correlations), -1, kept[best])
    return Groups(representatives, dropped, correlations, n_unmatched=len(dropped))
