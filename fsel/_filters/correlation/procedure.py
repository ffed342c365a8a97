"""The correlation filter, in sentences for a methods section."""

from fsel._base.messages import counted_or_no
from fsel._measures.methods import statistic_in_words
from fsel._results.report import deletion_in_words
from fsel._results.result import FsResult
from fsel._rules.rules import RULES


def describe_pruning(
    result: FsResult, preference: str | None, knows_of_missing: bool = False
) -> list[str]:
    """Return how the pairs were measured and flagged, and which member was removed.

    `preference` names the preferred columns. With `knows_of_missing`, the caller has chosen `na_rm`
    by whether values are missing.
    """
    details = result.details
    options = result.options
    kinds = set() if details.kinds is None else set(details.kinds)
    statistic = statistic_in_words(result.method.removeprefix("correlation_"), kinds)
    limit = "the threshold" if details.threshold is None else f"{details.threshold:g}"

    sentences = [f"We measured each pair of columns by {statistic}."]
    if options.get("sample_frac", 1) < 1 and options.get("seed") is not None:
        sentences.append(
            f"The rows came from a random sample of {100 * options['sample_frac']:g}% of the table "
            f"(seed {options['seed']})."
        )
    if details.n_rows is not None:
        sentences += _on_rows(result, knows_of_missing)
    if "values" in details.departures:
        sentences.append(
            "Where R's estimator fails, we used the maximum-likelihood value, and we corrected any "
            "2×2 table with a cell that may be empty by chance."
        )
    sentences.append(
        f"The absolute value exceeded {limit} for {counted_or_no(len(details.pairs), 'pair')}."
    )
    if not details.pruned or not len(details.pairs):
        return sentences

    # A result from R records no rule, since featR has only its own.
    rule = RULES[options.get("rule", "featr")]
    how = rule.in_words.format(preference="earlier columns" if preference is None else preference)
    sentences.append(
        f"We removed {counted_or_no(len(details.dropped), 'column')} of those pairs, {how}."
    )
    if "nominal" in kinds and result.method.endswith("mixed"):
        sentences.append(
            "A categorical column was not removed in favour of a smaller one that explained too "
            "little of it, so both members of such a pair could remain."
        )
    return sentences


def _on_rows(result: FsResult, knows_of_missing: bool) -> list[str]:
    """Return how missing values were treated."""
    details = result.details
    na_rm = result.options.get("na_rm")
    sentences = []
    if na_rm in ("complete", "pairwise"):
        sentences.append(deletion_in_words(na_rm, details.n_incomplete))
    elif not knows_of_missing:
        sentences.append("No pair was measured if either column had a missing value.")

    min_overlap = result.options.get("min_overlap", 2)
    if min_overlap > 2:
        sentences.append(f"Pairs that shared fewer than {min_overlap:,} rows were disregarded.")
    if "pairs" in details.departures:
        sentences.append(
            "Pairs that shared fewer than 10 rows, and under half of all rows, were disregarded."
        )
    return sentences
