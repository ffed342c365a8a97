"""Bringing a file of format 1, from fsel 0.2 or 0.3, into the current format."""

from typing import Any

from fsel._results.saving import decode, decode_list
from fsel._tables.columns import NAIVE_TIMES, kind_of_time


def migrate_from_format_1(saved: dict[str, Any]) -> None:
    """Rewrite in place the content of a file, or of a screen's step."""
    # fsel 0.2 did not write these.
    saved.setdefault("n_incomplete", 0)
    saved.setdefault("facts", {})
    saved.setdefault("software", f"fsel {saved.get('fsel_version')}")

    if saved["filter"] == "vif":
        _migrate_vif(saved)
    elif saved["filter"] == "screen":
        _migrate_screen(saved["details"])


def _no_model() -> dict[str, Any]:
    """Return the keys that describe a model matrix, for a file that has none."""
    return {
        "final_vif": [],
        "aliased": {"column": [], "level": [], "relation": []},
        "codings": None,
        "n_complete": None,
        "constant_if_complete": [],
    }


def _migrate_vif(saved: dict[str, Any]) -> None:
    details = _no_model() | saved["details"]
    details["reasons"].setdefault("inflates", [None] * len(saved["dropped"]))
    if details["codings"] is not None:
        per_column = zip(saved["selected"], details["codings"], strict=True)
        details["codings"] = [_named_coding(label, *coding) for label, coding in per_column]
    details["missing_treatment"] = "complete" if saved["n_incomplete"] else "none"
    saved["details"] = details


def _named_coding(
    label: Any, levels: Any, level_values: Any, indicators: Any, origin: Any
) -> dict[str, Any]:
    """Return a coding with the names and the unit that its release used, as models rely on them."""
    names = [label]
    if indicators is not None:
        decoded_levels = decode_list(levels)
        names = [f"{decode(label)}[{decoded_levels[position]}]" for position in indicators]

    kind = kind_of_time(decode(origin))
    return {
        "names": names,
        "levels": levels,
        "level_values": level_values,
        "indicators": indicators,
        "origin": origin,
        "unit": None if kind is None else "seconds",
        "may_be_utc": kind == NAIVE_TIMES,
    }


def _migrate_screen(details: dict[str, Any]) -> None:
    """Give the screen the model of its VIF step, which was its final one."""
    steps = details["steps"]
    for step in steps.values():
        migrate_from_format_1(step)
    model = steps["vif"]["details"] if "vif" in steps else _no_model()
    details.update({key: model[key] for key in _no_model()})
    details.update(restored=[], error_ratio=None, add_back=[])
