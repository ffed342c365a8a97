"""The screen's steps, in sentences for a methods section."""

from fsel._base.messages import counted_or_no
from fsel._filters.correlation.procedure import describe_pruning
from fsel._results.report import in_words, preference_in_words
from fsel._results.result import FsResult


def describe_screen(result: FsResult) -> list[str]:
    """Return what each step did, and how many columns it removed."""
    details = result.details
    sentences = []
    if details.n_incomplete:
        sentences.append(
            f"We left out {counted_or_no(details.n_incomplete, 'row')} without the outcome."
        )
    sentences.append(_single_columns(result))
    if not (result.scores > 0).any():
        sentences.append("No values were missing.")

    if "correlation" in details.steps:
        preference = preference_in_words(result.options)
        if preference is None:
            preference = "columns with fewer missing values, and then earlier ones"
        sentences += describe_pruning(
            details.steps["correlation"], preference, knows_of_missing=True
        )
    if "vif" in details.steps:
        step = details.steps["vif"]
        sentences += step.details.procedure(step)
    if details.restored:
        sentences.append(
            f"We then restored {in_words(details.restored)}, which met the same limits beside the "
            f"final selection ({counted_or_no(len(details.restored), 'column')})."
        )
    if details.add_back:
        sentences.append(
            "By generalised cross-validation, the error of a linear model was "
            f"{details.error_ratio:.3f} times what it would be with "
            f"{in_words(details.add_back)} too."
        )
    return sentences


def _single_columns(result: FsResult) -> str:
    """Return a sentence on the checks of single columns."""
    steps = result.reasons["step"].tolist()
    removed = []
    max_missing = result.options["max_missing"]
    if max_missing is not None:
        columns = counted_or_no(steps.count("missing"), "column")
        removed.append(f"{columns} with over {100 * max_missing:g}% of the values missing")
    noun = "constant or nearly constant" if result.options["near_constant"] else "constant"
    removed.append(counted_or_no(steps.count("constant"), f"{noun} column"))
    removed.append(counted_or_no(steps.count("identifier"), "row identifier"))
    return f"We removed {in_words(removed)}."
