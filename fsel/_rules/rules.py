"""The table of rules."""

from typing import Literal, TypeAlias

from fsel._rules.caret import CARET, CARET_EXACT, CARET_FAST
from fsel._rules.featr import FEATR
from fsel._rules.max_kept import MAX_KEPT
from fsel._rules.priority import PRIORITY, TARGET

RULES = {
    rule.name: rule for rule in (FEATR, PRIORITY, TARGET, CARET, CARET_EXACT, CARET_FAST, MAX_KEPT)
}

# For editors and type checkers.
RuleName: TypeAlias = Literal[
    "featr", "priority", "target", "caret", "caret_exact", "caret_fast", "max_kept"
]
