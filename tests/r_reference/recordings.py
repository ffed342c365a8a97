"""Reading featR's recorded outputs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

RECORDED = Path(__file__).parent / "recorded"


def records(name):
    lines = (RECORDED / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def load_table(name, factors=None):
    factors = factors or {}
    # pyarrow parses numbers exactly, which not every pandas does, and the last bit matters.
    options = csv.ConvertOptions(
        column_types=dict.fromkeys(factors, "string"), strings_can_be_null=True
    )
    table = csv.read_csv(RECORDED / "tables" / f"{name}.csv", convert_options=options).to_pandas()
    table = table.astype({column: float for column in table if table[column].isna().all()})
    for column, factor in factors.items():
        table[column] = pd.Categorical(table[column], factor["levels"], factor["ordered"])
    return table


def case_name(case):
    arguments = "-".join(f"{name}={value}" for name, value in case["args"].items())
    return f"{case.get('table') or case['dataset']}-{arguments}"


def numbers(values):
    """JSON's nulls as NaN."""
    return np.array(values, dtype=float)


def table_of_counts(counts):
    """Two columns of integer codes that cross to these counts."""
    counts = np.array(counts)
    x, y = (np.repeat(codes.ravel(), counts.ravel()) for codes in np.indices(counts.shape))
    return pd.DataFrame(
        {"x": pd.Categorical(x, ordered=True), "y": pd.Categorical(y, ordered=True)}
    )
