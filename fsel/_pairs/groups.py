"""Which selected column stands for each dropped one."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Mask, first_of_each
from fsel._measures.measure import Measure
from fsel._measures.tiles import Tile
from fsel._pairs.pairs import Pairs

_MOST_CELLS = 2**22  # held at a time


class Groups(NamedTuple):
    """A row for each dropped column."""

    kept: Ints  # the selected column most correlated with it; −1 if none is defined
    dropped: Ints
    correlations: Floats
    n_unmatched: int  # how many of these pairs are not flagged


def find_groups(measure: Measure, flagged: Pairs, selected: Mask, disregarded: Pairs) -> Groups:
    # Most have a selected partner among the flagged pairs, which are in order already.
    links, dropped = flagged.across(selected)
    firsts = first_of_each(dropped, len(selected))
    links, dropped = links[firsts], dropped[firsts]
    parts = [(links.first + links.second - dropped, dropped, links.values)]

    unmatched = ~selected
    unmatched[dropped] = False
    orphans, kept = np.flatnonzero(unmatched), np.flatnonzero(selected)
    for strip in chunks(len(orphans), _MOST_CELLS // len(selected)):
        parts.append(_strongest(measure, orphans[strip], kept, disregarded))
    kept, dropped, correlations = map(np.concatenate, zip(*parts, strict=True))
    return Groups(kept, dropped, correlations, len(orphans))


def _strongest(
    measure: Measure, orphans: Ints, kept: Ints, disregarded: Pairs
) -> tuple[Ints, Ints, Floats]:
    pieces = chunks(len(kept), 4 * measure.schedule.tile_width)
    values = np.hstack([measure.block(Tile(orphans, kept[piece])) for piece in pieces])
    for one, other in permutations([disregarded.first, disregarded.second]):
        if len(one) and (here := np.isin(one, orphans) & np.isin(other, kept)).any():
            values[orphans.searchsorted(one[here]), kept.searchsorted(other[here])] = np.nan
    abs_r = np.abs(values)
    least = np.fmax.reduce(abs_r, axis=1) - max(SAME_SCORE, measure.tolerance)
    best = np.argmax(abs_r >= least[:, None], axis=1)
    correlations = values[np.arange(len(orphans)), best]
    return np.where(np.isnan(correlations), -1, kept[best]), orphans, correlations
