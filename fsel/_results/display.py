"""A result as text and as HTML, bounded in size."""

from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel._base.labels import places
from fsel._base.messages import counted, listing, printable

if TYPE_CHECKING:
    from fsel._results.result import FsResult

_MOST_SCORES = 50
_MOST_REASONS = 20


def short_name(label: Any, width: int = 30) -> str:
    text = printable(label)
    return text if len(text) <= width else text[: width - 1] + "…"


def _headline(result: "FsResult") -> str:
    details = result.details
    parts = [f"{len(result.selected):,} of {counted(details.n_features, 'column')} selected"]
    parts += details.headline()
    if details.n_rows is not None:
        used = f"{details.n_rows:,} of " * bool(details.n_incomplete)
        parts.append(used + counted(details.n_rows + details.n_incomplete, "row"))
    return f"{result.method}: {', '.join(parts)}"


def _lists(result: "FsResult") -> dict[str, str]:
    def names(labels: list[Any]) -> str:
        return listing(labels, short_name, most=10) or "none"

    if not result.details.selects_survivors:
        return {"selected (the redundant columns, as prune=False)": names(result.selected)}
    return {"selected": names(result.selected), "dropped": names(result.dropped)}


def as_text(result: "FsResult") -> str:
    lines = [f"  {title}: {names}" for title, names in _lists(result).items()]
    lines += [f"  {remark}" for remark in result.details.remarks()]
    return "\n".join([f"FsResult {_headline(result)}", *lines])


def as_summary(result: "FsResult") -> str:
    ranked = result.scores.sort_values(ascending=False, kind="stable")
    shown = ranked.head(_MOST_SCORES)
    width = max(len(short_name(label)) for label in shown.index)
    lines = [as_text(result), f"call: {printable(result.call)}", "scores (* selected):"]
    for label, score, place in zip(
        shown.index, shown, places(shown.index, result.selected), strict=True
    ):
        lines.append(f"  {' ' if place < 0 else '*'} {short_name(label):<{width}}  {score:.4f}")
    if len(ranked) > len(shown):
        lines.append(f"  and {len(ranked) - len(shown):,} more in `scores`")
    return "\n".join(lines)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    if isinstance(value, dict):
        return listing(value.items(), lambda item: f"{short_name(item[0])}: {item[1]:.3f}")
    return listing(value, short_name) if isinstance(value, list) else short_name(value, 120)


def as_html(result: "FsResult") -> str:
    def text(words: str) -> str:
        # Notebooks read text between dollar signs as a formula, unless each stands in its own tag.
        return escape(words).replace("$", "<span>$</span>")

    def row(tag: str, values: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{text(_cell(value))}</{tag}>' for value in values)}</tr>"

    parts = [f"<p><strong>FsResult</strong> {text(_headline(result))}</p>"]
    parts += [f"<p>{title}: {text(names)}</p>" for title, names in _lists(result).items()]
    parts += [f"<p>{text(remark)}</p>" for remark in result.details.remarks()]
    reasons = result.details.reasons
    if len(reasons):
        shown = reasons.head(_MOST_REASONS)
        body = "".join(row("td", values) for values in shown.itertuples(index=False))
        parts.append(
            f"<table><thead>{row('th', shown.columns)}</thead><tbody>{body}</tbody></table>"
        )
        if len(reasons) > len(shown):
            more = len(reasons) - len(shown)
            parts.append(f"<p>and {more:,} more in <code>details.reasons</code></p>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
