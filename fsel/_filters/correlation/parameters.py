"""The parameters of `fs_correlation`, and the checks that need no data."""

import math
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, TypeAlias, get_args

import pandas as pd

from fsel._base.arguments import (
    among,
    boolean,
    number,
    one_of,
    or_none,
    refuse_unused,
    share,
    whole_number,
)
from fsel._filters.inputs import Roles
from fsel._filters.parameters import MissingPolicy, Parameters, chosen_method, missing_policy
from fsel._measures.function import PairFunction
from fsel._measures.method import Method
from fsel._measures.methods import MethodName
from fsel._rules.rules import RULES, RuleName

OutputFormat: TypeAlias = Literal["matrix", "data.frame", "none"]

_WIDEST_STORED = 300  # columns; in a larger job, a wider matrix would swell every pickle
_LARGEST_SEED = 2**31 - 1  # R's largest integer


def _sample_frac(name: str, value: object) -> float:
    return number(name, value, "above 0 and at most 1", lambda x: 0 < x <= 1)


def _diagonal(name: str, value: object) -> float | None:
    if value is None or value is pd.NA:
        return None
    diagonal = number(name, value, "one number, or None for missing", lambda _: True)
    return None if math.isnan(diagonal) else diagonal


def _seed(name: str, value: object) -> int:
    return whole_number(name, value, -_LARGEST_SEED, _LARGEST_SEED)


@dataclass(frozen=True, kw_only=True)
class CorrelationParameters(Parameters):
    """As in `fs_correlation`. A seed is drawn if one is needed, so that it can be recorded."""

    threshold: Annotated[float, share]
    method: MethodName | PairFunction
    rule: RuleName  # from `named_rule`
    prune: Annotated[bool, boolean] = True
    na_rm: bool | MissingPolicy = False
    sample_frac: Annotated[float, _sample_frac] = 1.0
    output_format: Annotated[OutputFormat, among(OutputFormat)] = "matrix"
    diag_value: Annotated[float | None, _diagonal] = 0.0
    seed: Annotated[int | None, or_none(_seed)] = None
    parallel: Annotated[bool, boolean] = False
    n_cores: Annotated[int, whole_number] = 2
    min_overlap: Annotated[int, whole_number] = 2
    as_in_r: Annotated[bool, boolean] = False

    # Pairwise deletion, but only if values are missing: R rounds it in another way even if none is.
    pairwise_if_missing: bool = False
    # featR's message that no pair is flagged, which would be noise within a larger job.
    announces_no_pairs: bool = False
    # Pairs that are undefined or thin need no warning if a VIF step then judges their columns.
    warns_of_unjudged_pairs: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.chosen_method
        self._settle("na_rm", missing_policy(self.na_rm, method))
        if not method.has_rows:
            refuse_unused(
                method.lacks_rows,
                sample_frac=self.sample_frac < 1,
                na_rm=bool(self.na_rm),
                min_overlap=self.min_overlap > 2,
            )
        if self.sample_frac < 1 and self.seed is None:
            self._settle("seed", secrets.randbelow(_LARGEST_SEED))

    @cached_property
    def chosen_method(self) -> Method:
        """The record of `method`."""
        return chosen_method(self.method)


def named_rule(rule: object, roles: Roles) -> RuleName:
    """Check `rule`. None means the rule whose argument is given, and otherwise featR's."""
    orders = {"priority": roles.priority, "target": roles.target}
    given = [argument for argument, value in orders.items() if value is not None]
    if rule is None:
        rule = given[0] if given else "featr"
    name: RuleName = one_of("rule", rule, get_args(RuleName))

    needed = RULES[name].argument
    refuse_unused(f'The rule is "{name}"', **{argument: argument != needed for argument in given})
    if needed == "target" and roles.target is None:
        raise ValueError('rule="target" needs `target`: a column\'s name, or a value for each row.')
    return name


def refuse_rules_without_pruning(parameters: CorrelationParameters, roles: Roles) -> None:
    """Under prune=False, refuse the arguments that say which column to drop."""
    if parameters.prune:
        return
    keep = roles.keep
    keeps_none = keep is None or (isinstance(keep, list | tuple) and not keep)
    refuse_unused(
        "Under prune=False nothing is dropped", rule=parameters.rule != "featr", keep=not keeps_none
    )


def format_for_width(n_columns: int) -> OutputFormat:
    """Return the `output_format` for a step in a larger job: the matrix, if it is small."""
    return "matrix" if n_columns <= _WIDEST_STORED else "none"
