"""A result as text and as HTML, bounded in size."""

from collections.abc import Hashable, Iterable
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import listing, printable

# Each is about a screenful.
_MOST_SCORES = 50
_MOST_ROWS = 20


def short_name(label: object, width: int = 30) -> str:
    """Return a column name as one printable line of at most `width` characters."""
    text = printable(label)
    return text if len(text) <= width else text[: width - 1] + "…"


def ranked_scores(scores: "pd.Series[float]", selected: list[Any]) -> list[str]:
    """Return a line for each of the highest scores, with a star on the selected columns."""
    shown = scores.sort_values(ascending=False, kind="stable").head(_MOST_SCORES)
    names = [short_name(label) for label in shown.index]
    width = max(len(name) for name in names)
    is_selected = label_positions(shown.index, selected) >= 0

    lines = []
    for name, score, has_star in zip(names, shown, is_selected, strict=True):
        star = "*" if has_star else " "
        lines.append(f"  {star} {name:<{width}}  {score:.4f}")
    if len(scores) > len(shown):
        lines.append(f"  and {len(scores) - len(shown):,} more in `scores`")
    return lines


def reason_lines(reasons: list[tuple[Any, str]]) -> list[str]:
    """Return a line for each of the first dropped columns, given with their reasons."""
    if not reasons:
        return []
    lines = ["drops:"]
    lines += [f"  {short_name(label)}: {printable(why)}" for label, why in reasons[:_MOST_SCORES]]
    if len(reasons) > _MOST_SCORES:
        lines.append(f"  and {len(reasons) - _MOST_SCORES:,} more in `reasons`")
    return lines


def as_html(headline: str, lines: list[str], table: pd.DataFrame, table_name: str) -> str:
    """Return a notebook's display: the headline, the lines, and the first rows of `table`.

    `table_name` tells the reader where to find the rows that are not shown.
    """
    parts = [f"<p><strong>FsResult</strong> {_escaped(headline)}</p>"]
    parts += [f"<p>{_escaped(line)}</p>" for line in lines]

    first_rows = table.head(_MOST_ROWS).itertuples(index=False)
    body = "".join(_html_row("td", row) for row in first_rows)
    if body:
        header = _html_row("th", table.columns)
        parts.append(f"<table><thead>{header}</thead><tbody>{body}</tbody></table>")
    if len(table) > _MOST_ROWS:
        parts.append(f"<p>and {len(table) - _MOST_ROWS:,} more in <code>{table_name}</code></p>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _escaped(text: str) -> str:
    """Return HTML that shows `text` literally."""
    # Notebooks read text between dollar signs as a formula, unless each sign is in its own tag.
    return escape(text).replace("$", "<span>$</span>")


def _html_row(tag: str, values: Iterable[object]) -> str:
    """Return a table row whose cells have this tag, "th" or "td"."""
    cells = [f"<{tag}>{_escaped(_cell_text(value))}</{tag}>" for value in values]
    return f"<tr>{''.join(cells)}</tr>"


def _cell_text(value: object) -> str:
    """Return the short text of a table cell, which is empty for a missing value."""
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    if isinstance(value, dict):
        return listing(value.items(), _named_number)
    if isinstance(value, list):
        return listing(value, short_name)
    return short_name(value, 120)


def _named_number(item: tuple[Hashable, float]) -> str:
    """Return an item of a dictionary in the form "name: 0.123"."""
    name, number = item
    return f"{short_name(name)}: {number:.3f}"
