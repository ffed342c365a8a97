"""The table of rules."""

from typing import Literal, TypeAlias

from fsel._rules.caret import caret, caret_exact, caret_fast
from fsel._rules.greedy import by_larger_mean, in_order
from fsel._rules.max_kept import keep_most
from fsel._rules.rule import Rule

RULES = {
    "featr": Rule(by_larger_mean, by_means=True),
    "priority": Rule(in_order, argument="priority"),
    "target": Rule(in_order, argument="target"),
    "caret": Rule(caret, by_means=True),
    "caret_exact": Rule(caret_exact, by_means=True),
    "caret_fast": Rule(caret_fast, by_means=True),
    "max_kept": Rule(keep_most),
}

# For editors and type checkers.
RuleName: TypeAlias = Literal[
    "featr", "priority", "target", "caret", "caret_exact", "caret_fast", "max_kept"
]
