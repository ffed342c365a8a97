"""The arguments of `fs_correlation` that can be checked without the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import flag, number, one_of, refusal, share, whole_number
from fsel._measures.measure import Gaps

Method: TypeAlias = Literal[
    "pearson", "spearman", "kendall", "pointbiserial", "polychoric", "precomputed"
]
Rule: TypeAlias = Literal[
    "featr", "priority", "target", "caret", "caret_exact", "caret_fast", "max_kept"
]
OutputFormat: TypeAlias = Literal["matrix", "data.frame", "none"]
GapPolicy: TypeAlias = Literal["pairwise", "complete"]

_LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Options:
    threshold: float
    method: Method
    prune: bool
    na_rm: GapPolicy | None
    sample_frac: float
    output_format: OutputFormat
    diag_value: float
    seed: int | None
    verbose: bool
    parallel: bool
    n_cores: int
    rule: Rule
    min_overlap: int

    @property
    def gaps(self) -> Gaps:
        return Gaps(self.na_rm == "pairwise", self.min_overlap)


def read_options(given: Mapping[str, Any]) -> Options:
    method = one_of("method", given["method"], get_args(Method))
    seed = given["seed"]
    options = Options(
        threshold=share("threshold", given["threshold"]),
        method=method,
        prune=flag("prune", given["prune"]),
        na_rm=_gap_policy(given["na_rm"], method),
        sample_frac=number(
            "sample_frac", given["sample_frac"], "above 0 and at most 1", lambda x: 0 < x <= 1
        ),
        output_format=one_of("output_format", given["output_format"], get_args(OutputFormat)),
        diag_value=_diagonal(given["diag_value"]),
        seed=None if seed is None else whole_number("seed", seed, -_LARGEST_SEED, _LARGEST_SEED),
        verbose=flag("verbose", given["verbose"]),
        parallel=flag("parallel", given["parallel"]),
        n_cores=whole_number("n_cores", given["n_cores"], 1),
        rule=_rule(given),
        min_overlap=whole_number("min_overlap", given["min_overlap"], 1),
    )
    if not options.prune:
        keep = given["keep"]
        _refuse_unused(
            "Under prune=False nothing is dropped",
            rule=options.rule != "featr",
            keep=not (keep is None or (isinstance(keep, list | tuple) and not keep)),
        )
    if method == "precomputed":
        _refuse_unused(
            'Under method="precomputed" there are no rows',
            target=options.rule == "target",
            sample_frac=options.sample_frac < 1,
            na_rm=options.na_rm is not None,
            min_overlap=options.min_overlap > 2,
        )
    return options


def _gap_policy(na_rm: object, method: Method) -> GapPolicy | None:
    if isinstance(na_rm, bool | np.bool_):
        return ("complete" if method == "polychoric" else "pairwise") if na_rm else None
    if isinstance(na_rm, str) and na_rm in get_args(GapPolicy):
        return cast(GapPolicy, na_rm)
    error = ValueError if isinstance(na_rm, str) else TypeError
    raise error(refusal("na_rm", 'True, False, "pairwise" or "complete"', na_rm))


def _diagonal(value: object) -> float:
    if value is None or value is pd.NA:
        return math.nan
    return number("diag_value", value, "one number, or None for missing", lambda _: True)


def _rule(given: Mapping[str, Any]) -> Rule:
    with_argument = [name for name in ("priority", "target") if given[name] is not None]
    named = given["rule"] if given["rule"] is not None else [*with_argument, "featr"][0]
    rule: Rule = one_of("rule", named, get_args(Rule))
    _refuse_unused(f'The rule is "{rule}"', **{name: name != rule for name in with_argument})
    if rule == "target" and not with_argument:
        raise ValueError('rule="target" needs `target`: a column\'s name, or a value for each row.')
    return rule


def _refuse_unused(reason: str, **unused: bool) -> None:
    for name, is_unused in unused.items():
        if is_unused:
            which = "`rule`, `priority` and `target`" if name == "rule" else f"`{name}`"
            raise ValueError(
                f"{reason}, so {which} would have no effect. Leave out one of the two."
            )
