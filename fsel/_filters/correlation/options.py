"""The arguments of `fs_correlation`, and the checks that need no data."""

import math
import secrets
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import flag, number, one_of, refusal, refuse_unused, share, whole_number
from fsel._measures.function import PairFunction, method_of
from fsel._measures.method import Method
from fsel._measures.methods import METHODS, MethodName
from fsel._rules.rules import RULES, RuleName

OutputFormat: TypeAlias = Literal["matrix", "data.frame", "none"]
GapPolicy: TypeAlias = Literal["pairwise", "complete"]

_LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Options:
    threshold: float
    method: MethodName | PairFunction = "pearson"
    prune: bool = True
    na_rm: bool | GapPolicy = False
    sample_frac: float = 1.0
    output_format: OutputFormat = "matrix"
    diag_value: float | None = 0.0
    seed: int | None = None
    verbose: bool = False
    parallel: bool = False
    n_cores: int = 2
    rule: RuleName | None = None
    priority: Any = None
    target: Any = None
    keep: Any = ()
    ignore: Any = ()
    min_overlap: int = 2
    weights: Any = None
    as_in_r: bool = False

    def chosen_method(self) -> Method:
        if callable(self.method):
            return method_of(self.method)
        return METHODS[one_of("method", self.method, tuple(METHODS), ", or a function")]

    def checked(self) -> "Options":
        """With plain values, and with `na_rm`, `rule` and `seed` spelt out."""
        method, seed = self.chosen_method(), self.seed
        options = replace(
            self,
            threshold=share("threshold", self.threshold),
            prune=flag("prune", self.prune),
            na_rm=_gap_policy(self.na_rm, method),
            sample_frac=number(
                "sample_frac", self.sample_frac, "above 0 and at most 1", lambda x: 0 < x <= 1
            ),
            output_format=one_of("output_format", self.output_format, get_args(OutputFormat)),
            diag_value=_diagonal(self.diag_value),
            seed=None
            if seed is None
            else whole_number("seed", seed, -_LARGEST_SEED, _LARGEST_SEED),
            verbose=flag("verbose", self.verbose),
            parallel=flag("parallel", self.parallel),
            n_cores=whole_number("n_cores", self.n_cores, 1),
            rule=self._named_rule(),
            min_overlap=whole_number("min_overlap", self.min_overlap, 1),
            as_in_r=flag("as_in_r", self.as_in_r),
        )
        options._refuse_conflicts(method)
        if options.sample_frac < 1 and seed is None:
            return replace(options, seed=secrets.randbelow(_LARGEST_SEED))
        return options

    def _named_rule(self) -> RuleName:
        given = {"priority": self.priority is not None, "target": self.target is not None}
        named: object = self.rule
        if named is None:
            named = next((name for name in given if given[name]), "featr")
        rule = RULES[named := one_of("rule", named, tuple(RULES))]
        unused = {name: is_given and name != rule.argument for name, is_given in given.items()}
        refuse_unused(f'The rule is "{named}"', **unused)
        if rule.argument == "target" and self.target is None:
            raise ValueError(
                'rule="target" needs `target`: a column\'s name, or a value for each row.'
            )
        return cast(RuleName, named)

    def _refuse_conflicts(self, method: Method) -> None:
        if not self.prune:
            keeps_none = self.keep is None or (
                isinstance(self.keep, list | tuple) and not self.keep
            )
            refuse_unused(
                "Under prune=False nothing is dropped",
                rule=self.rule != "featr",
                keep=not keeps_none,
            )
        if not method.has_rows:
            refuse_unused(
                f'Under method="{method.name}" there are no rows',
                target=self.target is not None,
                weights=self.weights is not None,
                sample_frac=self.sample_frac < 1,
                na_rm=bool(self.na_rm),
                min_overlap=self.min_overlap > 2,
            )
        if self.weights is not None and method.instead_for_weights:
            which = "A function as `method`" if callable(self.method) else f'method="{method.name}"'
            raise ValueError(f"{which} cannot use `weights`. {method.instead_for_weights}")


def _gap_policy(na_rm: object, method: Method) -> bool | GapPolicy:
    if isinstance(na_rm, bool | np.bool_):
        return ("complete" if method.needs_complete_rows else "pairwise") if na_rm else False
    if isinstance(na_rm, str) and na_rm in get_args(GapPolicy):
        return cast(GapPolicy, na_rm)
    error = ValueError if isinstance(na_rm, str) else TypeError
    raise error(refusal("na_rm", 'True, False, "pairwise" or "complete"', na_rm))


def _diagonal(value: object) -> float | None:
    if value is None or value is pd.NA:
        return None
    diagonal = number("diag_value", value, "one number, or None for missing", lambda _: True)
    return None if math.isnan(diagonal) else diagonal
