"""The arguments of `fs_correlation`, and the checks that need no data."""

import math
import secrets
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import (
    Options,
    boolean,
    number,
    one_of,
    or_none,
    refusal,
    refuse_unused,
    share,
    whole_number,
)
from fsel._measures.function import method_of
from fsel._measures.method import Method
from fsel._measures.methods import METHODS
from fsel._rules.rules import RULES

OutputFormat: TypeAlias = Literal["matrix", "data.frame", "none"]
MissingPolicy: TypeAlias = Literal["pairwise", "complete"]

# For `na_rm`: "pairwise" if there are gaps. Without any, R would round that in another way.
IF_GAPPY = object()
WIDEST_STORED = 300  # columns; in a larger job, a wider matrix would swell every pickle
_LARGEST_SEED = 2**31 - 1  # R's largest integer


def chosen_method(method: object) -> Method:
    if callable(method):
        return method_of(method)
    return METHODS[one_of("method", method, tuple(METHODS), ", or a function")]


def checked(given: Options) -> Options:
    """With plain values, and with `na_rm`, `rule` and `seed` spelt out."""
    method = chosen_method(given.method)
    options = given.checked(
        threshold=share,
        na_rm=lambda _, value: _gap_policy(value, method),
        sample_frac=partial(number, rule="above 0 and at most 1", allowed=lambda x: 0 < x <= 1),
        output_format=partial(one_of, choices=get_args(OutputFormat)),
        diag_value=_diagonal,
        seed=or_none(partial(whole_number, low=-_LARGEST_SEED, high=_LARGEST_SEED)),
        rule=lambda *_: _named_rule(given),
        **dict.fromkeys(["n_cores", "min_overlap"], whole_number),
        **dict.fromkeys(["prune", "verbose", "parallel", "as_in_r"], boolean),
    )
    _refuse_conflicts(options, method)
    if options.sample_frac < 1 and options.seed is None:
        return options.changed(seed=secrets.randbelow(_LARGEST_SEED))
    return options


def _named_rule(options: Options) -> str:
    given = [name for name in ("priority", "target") if getattr(options, name) is not None]
    name = one_of(
        "rule", [*given, "featr"][0] if options.rule is None else options.rule, tuple(RULES)
    )
    refuse_unused(f'The rule is "{name}"', **{x: x != RULES[name].argument for x in given})
    if RULES[name].argument == "target" and options.target is None:
        raise ValueError('rule="target" needs `target`: a column\'s name, or a value for each row.')
    return name


def _refuse_conflicts(options: Options, method: Method) -> None:
    if not options.prune:
        keeps_none = options.keep is None or (
            isinstance(options.keep, list | tuple) and not options.keep
        )
        reason = "Under prune=False nothing is dropped"
        refuse_unused(reason, rule=options.rule != "featr", keep=not keeps_none)
    if not method.has_rows:
        refuse_unused(
            f'Under method="{method.name}" there are no rows',
            target=options.target is not None,
            weights=options.weights is not None,
            sample_frac=options.sample_frac < 1,
            na_rm=bool(options.na_rm),
            min_overlap=options.min_overlap > 2,
        )
    if options.weights is not None and method.instead_for_weights:
        which = "A function as `method`" if callable(options.method) else f'method="{method.name}"'
        raise ValueError(f"{which} cannot use `weights`. {method.instead_for_weights}")


def _gap_policy(na_rm: object, method: Method) -> object:
    if na_rm is IF_GAPPY:
        return method.has_rows and na_rm
    if isinstance(na_rm, bool | np.bool_):
        return ("complete" if method.needs_complete_rows else "pairwise") if na_rm else False
    if isinstance(na_rm, str) and na_rm in get_args(MissingPolicy):
        return na_rm
    error = ValueError if isinstance(na_rm, str) else TypeError
    raise error(refusal("na_rm", 'True, False, "pairwise" or "complete"', na_rm))


def _diagonal(name: str, value: object) -> float | None:
    if value is None or value is pd.NA:
        return None
    diagonal = number(name, value, "one number, or None for missing", lambda _: True)
    return None if math.isnan(diagonal) else diagonal
