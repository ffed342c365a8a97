"""From the search's outcomes to the labelled result of `fs_bin_redundancy`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.messages import SearchLimitWarning, SingleClassWarning, counted, listing, warn
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.features import BinContent
from fsel._filters.bins.inputs import Inputs, Options
from fsel._filters.bins.search import Outcome
from fsel._filters.inputs import described_vector
from fsel._results.result import FsResult


def bin_result(
    inputs: Inputs, whole: Outcome, parts: list[Outcome], options: Options, call: str
) -> FsResult:
    """`whole` is from all rows, and `parts` from the groups of `by`, if there are any."""
    assert whole.features is not None
    labels, names = inputs.table.labels, inputs.table.labels.tolist()
    searches = dict(zip(inputs.groups or [None], parts or [whole], strict=True))
    _warn_of_limits(searches)

    masks = np.zeros((len(searches), len(names)), bool)
    involved = np.zeros(len(names), bool)
    reasons, pairs = [], []
    for row, (group, outcome) in zip(masks, searches.items(), strict=True):
        for feature, reason, partners, shares in outcome.maskings:
            row[feature] = True
            involved[[feature, *partners]] |= bool(partners)
            by_class = {inputs.class_labels[code]: share for code, share in shares.items()}
            reasons.append((group, names[feature], reason, [names[p] for p in partners], by_class))
            if len(partners) == 1:
                pairs.append((group, names[partners[0]], names[feature], min(shares.values())))
    dropped = np.logical_and.reduce(masks)

    def frame(rows: list[Any], *columns: str) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=["group", *columns])
        return table if parts else table.drop(columns="group")

    container = inputs.container
    originals = container.columns(container.labels.get_indexer(labels))
    details = BinRedundancyDetails(
        pairs=frame(pairs, "Var1", "Var2", "Share"),
        dropped=[names[m.feature] for m in (parts or [whole])[0].maskings if dropped[m.feature]],
        redundant=labels[involved].tolist(),
        reasons=frame(reasons, "dropped", "reason", "because_of", "shares"),
        n_features=len(names),
        n_rows=inputs.table.n_rows,
        columns=container.labels.tolist(),
        bins={
            name: [_in_words(content, original) for content in contents]
            for name, contents, original in zip(
                names, whole.features.contents, originals, strict=True
            )
        },
        n_evaluated=sum(outcome.n_evaluated for outcome in searches.values()),
        n_skipped=sum(outcome.n_skipped for outcome in searches.values()),
        masks=pd.DataFrame(masks, pd.Index(list(searches), name="group"), labels)
        if parts
        else None,
    )
    scores = pd.Series(whole.features.scores, labels.copy(), name="score")
    selected = labels[~dropped].tolist()
    recorded = vars(options) | {
        "target": described_vector(options.target, container.labels),
        "by": described_vector(options.by, container.labels),
    }
    return FsResult(
        selected, scores, "bin_redundancy", "classification", None, call, details, recorded
    )


def _in_words(content: BinContent, column: "pd.Series[Any]") -> str:
    def value(row: int) -> str:
        item = column.iloc[row]
        return f"{item:.12g}" if isinstance(item, float) else str(item)

    if content.is_range:
        return " to ".join(map(value, content.rows))
    return listing(content.rows, value, most=20) or "missing"


def _warn_of_limits(searches: dict[Hashable, Outcome]) -> None:
    if alike := [group for group, outcome in searches.items() if outcome.features is None]:
        warn(
            f"These groups of `by` hold one class only, so they mask nothing and every feature is "
            f"selected: {listing(alike)}. Merge them with other groups, or leave their rows out.",
            SingleClassWarning,
        )
    if untested := sum(outcome.n_untested for outcome in searches.values()):
        warn(
            f"`max_combinations` left {counted(untested, 'combination')} untested, so some "
            "redundant features may remain. Raise it to test them.",
            SearchLimitWarning,
        )
