"""Text that holds numbers or dates, and would pass for a categorical column with many levels.

One "?" or "$" in a file is enough to make text of a measurement. A column with a categorical dtype
is categorical by the caller's own word, and is never suspected.
"""

import re
from collections.abc import Collection, Hashable, Sequence
from itertools import filterfalse, islice
from typing import NamedTuple

from fsel._base.messages import listing, show
from fsel._tables.columns import ColumnType, Storage
from fsel._tables.cures import Cures
from fsel._tables.statistics import MOST_CLASSES

# A column has up to so many ways to write "no value". Codes such as ICD-9's have more values that
# are not numbers.
_MOST_STRAYS = 5

_CURRENCY = "[$¢£¤¥\u20a0-\u20bf]"
_NUMERAL = re.compile(
    rf"""
    \s* [-+]? ({_CURRENCY} \s* [-+]?)?
    (?!0\d)                                   # leading zeros mark a code
    (\d+ | \d{{1,3}} ([,.'\s]\d{{3}})+ | (?=\.\d))  # the whole part, perhaps in thousands
    ([.,]\d*)? ([eE][-+]?\d+)?
    \s* (% | {_CURRENCY})? \s*
    """,
    re.VERBOSE,
)
_BARE_DIGITS = re.compile(r"[-+]?\d+")
# A comma that cannot separate thousands, since it is not followed by just three digits.
_DECIMAL_COMMA = re.compile(r",(\d{1,2}|\d{4,})(?!\d)")

_DAY = r"(0?[1-9]|[12]\d|3[01])"
_MONTH = r"(0?[1-9]|1[0-2])"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"[12]\d{3}"
_DATE = re.compile(
    rf"""
    \s* (
        {_YEAR} [-/.] {_MONTH} [-/.] {_DAY}
        | {_DAY} [-/.] {_DAY} [-/.] {_YEAR}
        | {_DAY} [-/] {_DAY} [-/] \d\d        # with dots, this would be a version number
        | {_DAY} [-\s]? {_MONTH_NAME} [-\s,]* ({_YEAR}|\d\d)
        | {_MONTH_NAME} \s {_DAY} ,? \s {_YEAR}
    )
    ([T\s] \d\d?:\d\d .*)? \s*                # a time of day
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Misread(NamedTuple):
    """A column of text that holds something else."""

    holds: str  # "numbers" or "dates"
    examples: list[str]
    cure: str  # the code that converts it


def misread_text(label: Hashable, type_: ColumnType, cures: Cures) -> Misread | None:
    """Return what a column really holds, or None unless it is text that holds numbers or dates."""
    if type_.storage is not Storage.TEXT or len(type_.levels) <= MOST_CLASSES:
        return None

    if _strays(type_, _DATE) is not None:
        example = next(filter(_DATE.fullmatch, map(str, type_.levels)))
        return Misread("dates", [example], cures.to_date.format(name=show(label)))

    strays = _strays(type_, _NUMERAL)
    if strays is None:
        return None
    texts = [str(level) for level in type_.levels]
    # Bare digits alone may be codes, such as postcodes.
    examples = strays if strays else list(islice(filterfalse(_BARE_DIGITS.fullmatch, texts), 1))
    if not examples:
        return None
    has_decimal_comma = any(map(_DECIMAL_COMMA.search, texts))
    cure = cures.to_number_with_comma if has_decimal_comma else cures.to_number
    return Misread("numbers", examples, cure.format(name=show(label)))


def _strays(type_: ColumnType, pattern: re.Pattern[str]) -> list[str] | None:
    """Return the levels that do not have this pattern, or None if there are more than a few."""
    others = filterfalse(pattern.fullmatch, map(str, type_.levels))
    strays = list(islice(others, _MOST_STRAYS + 1))
    return strays if len(strays) <= _MOST_STRAYS else None


def refuse_misread_text(
    name: str,
    labels: Sequence[Hashable],
    types: Sequence[ColumnType],
    cures: Cures,
    may_hold_dates: Collection[int] = (),
) -> None:
    """Raise a TypeError that lists every such column, unless it is among `may_hold_dates`."""
    found = {}
    for column, (label, type_) in enumerate(zip(labels, types, strict=True)):
        misread = misread_text(label, type_, cures)
        if misread is not None and not (misread.holds == "dates" and column in may_hold_dates):
            found[show(label)] = misread
    if not found:
        return

    held = " and ".join(dict.fromkeys(misread.holds for misread in found.values()))
    lines = [f"`{name}` has {held} stored as text. Convert each column:"]
    for shown, misread in found.items():
        lines.append(f"  {shown} (with {listing(misread.examples)}): `{misread.cure}`")
    as_categories = cures.to_category.format(name=next(iter(found)))
    lines.append(
        "Values that cannot be converted become missing. If a column's values are categories, "
        f"say so with `{as_categories}`."
    )
    raise TypeError("\n".join(lines))
