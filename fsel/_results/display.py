"""A result as text and as HTML, bounded in size."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import listing, printable

_MOST_SCORES = 50  # a screenful, as is the next
_MOST_ROWS = 20


def short_name(label: Any, width: int = 30) -> str:
    text = printable(label)
    return text if len(text) <= width else text[: width - 1] + "…"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    if isinstance(value, dict):
        return listing(value.items(), lambda item: f"{short_name(item[0])}: {item[1]:.3f}")
    return listing(value, short_name) if isinstance(value, list) else short_name(value, 120)


def ranked_scores(scores: "pd.Series[float]", selected: list[Any]) -> list[str]:
    shown = scores.sort_values(ascending=False, kind="stable").head(_MOST_SCORES)
    names = list(map(short_name, shown.index))
    stars = np.where(label_positions(shown.index, selected) < 0, " ", "*")
    width, more = max(map(len, names)), len(scores) - len(shown)
    lines = [
        f"  {star} {name:<{width}}  {x:.4f}"
        for star, name, x in zip(stars, names, shown, strict=True)
    ]
    return lines + [f"  and {more:,} more in `scores`"] * bool(more)


def as_html(headline: str, lines: list[str], table: pd.DataFrame, its_name: str) -> str:
    def text(words: str) -> str:
        # Notebooks read text between dollar signs as a formula, unless each stands in its own tag.
        return escape(words).replace("$", "<span>$</span>")

    def row(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{text(_cell(value))}</{tag}>' for value in values)}</tr>"

    parts = [
        f"<p><strong>FsResult</strong> {text(headline)}</p>",
        *(f"<p>{text(x)}</p>" for x in lines),
    ]
    if body := "".join(
        row("td", values) for values in table.head(_MOST_ROWS).itertuples(index=False)
    ):
        parts.append(
            f"<table><thead>{row('th', table.columns)}</thead><tbody>{body}</tbody></table>"
        )
    if len(table) > _MOST_ROWS:
        parts.append(f"<p>and {len(table) - _MOST_ROWS:,} more in <code>{its_name}</code></p>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
