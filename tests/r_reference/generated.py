"""Seeded tables in which rounding decides."""

import numpy as np
import pandas as pd

METHODS = ("pearson", "spearman", "kendall", "pointbiserial")


def contested_table(rng, n_rows, missing):
    """Measurements with copies, negations, unit conversions, dummies and ties, in random order."""
    factors = rng.standard_normal((2, n_rows))

    def measurement():
        signal = factors[rng.integers(2)] + rng.uniform(0.2, 1.5) * rng.standard_normal(n_rows)
        return np.round(rng.choice([0, 20, 170]) + rng.choice([1, 8]) * signal, rng.integers(1, 4))

    columns = [measurement() for _ in range(rng.integers(2, 6))]
    for kind in rng.integers(6, size=rng.integers(2, 7)):
        source = columns[rng.integers(len(columns))]
        flag = (source > np.median(source)) * 1.0
        columns += [
            [source.copy()],
            [-source],
            [source / rng.choice([2.54, 100, 0.45359237])],
            [source * 1.8 + 32],
            [flag, 1 - flag],
            [np.round(factors[0] + rng.standard_normal(n_rows))],
        ][kind]
    values = np.array(columns)[rng.permutation(len(columns))].T
    if missing:
        values[(rng.random(values.shape) < 0.1) & (rng.random(len(columns)) < 0.6)] = np.nan
    return pd.DataFrame(values, columns=[f"v{j}" for j in range(len(columns))])


def sweep_case(seed, long=False):
    rng = np.random.default_rng(seed)
    n_rows = round(np.exp(rng.uniform(*np.log([9000, 60_000] if long else [3, 1000]))))
    missing = rng.random() < 0.4
    arguments = {
        "threshold": float(rng.choice([0.3, 0.5, 0.6, 0.8, 0.9, 0.95])),
        # R's Kendall takes minutes on a long table.
        "method": METHODS[seed % 4].replace("kendall", "pearson" if long else "kendall"),
        "na_rm": bool(rng.random() < (0.85 if missing else 0.3)),
    }
    return contested_table(rng, n_rows, missing), arguments


def survey(rng, n_rows, n_items, n_levels, missing=False):
    latent = rng.standard_normal((n_rows, 1)) * rng.uniform(-1.5, 1.5, n_items)
    latent += rng.standard_normal((n_rows, n_items))
    items = {}
    for j, values in enumerate(latent.T):
        shares = np.linspace(0, 1, n_levels + 1)[1:-1] ** rng.uniform(0.7, 1.4)
        codes = np.digitize(values, np.quantile(values, shares))
        codes[missing & (rng.random(n_rows) < 0.04)] = -1
        items[f"q{j}"] = pd.Categorical.from_codes(codes, range(n_levels), ordered=True)
    return pd.DataFrame(items)


def survey_with_twins(seed):
    """Items with a copy of one, or for an odd seed its reverse, in random order."""
    rng = np.random.default_rng(seed)
    items = survey(rng, int(rng.integers(150, 400)), 4, int(rng.choice([2, 2, 3])))
    levels = items["q0"].cat.categories
    codes = len(levels) - 1 - items["q0"].cat.codes if seed % 2 else items["q0"].cat.codes
    items["twin"] = pd.Categorical.from_codes(codes, levels, ordered=True)
    return items[rng.permutation(items.columns)]


def small_survey(seed):
    """Rare flags and near-copies among ordinary items, on which R's search may go wrong."""
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(60, 300))
    items = survey(rng, n_rows, 4, int(rng.integers(3, 6)))
    for k in range(rng.integers(4)):
        items[f"flag{k}"] = pd.Categorical(rng.permutation(n_rows) < 0.05 * n_rows, ordered=True)
    if rng.random() < 0.4:
        items["reworded"] = items["q0"].where(
            rng.random(n_rows) < rng.choice([0.95, 1]), items["q1"]
        )
    return items
