"""The table of rules."""

from typing import Literal, TypeAlias

from fsel._rules.caret import caret, caret_exact, caret_fast
from fsel._rules.greedy import by_larger_mean, in_order
from fsel._rules.max_kept import keep_most
from fsel._rules.rule import Rule

_IN_ORDER = "preferring {preference}"
_AS_CARET = "as R's caret::findCorrelation does"

RULES = {
    "featr": Rule(
        by_larger_mean,
        "taking the strongest pair first and removing the member with the larger mean absolute "
        "value against the remaining columns",
        by_means=True,
    ),
    "priority": Rule(in_order, _IN_ORDER, argument="priority"),
    "target": Rule(in_order, _IN_ORDER, argument="target"),
    "caret": Rule(caret, f"{_AS_CARET} by default", by_means=True),
    "caret_exact": Rule(caret_exact, f"{_AS_CARET} with exact = TRUE", by_means=True),
    "caret_fast": Rule(caret_fast, f"{_AS_CARET} with exact = FALSE", by_means=True),
    "max_kept": Rule(keep_most, "searching for the choice that keeps the most columns"),
}

# For editors and type checkers.
RuleName: TypeAlias = Literal[
    "featr", "priority", "target", "caret", "caret_exact", "caret_fast", "max_kept"
]
