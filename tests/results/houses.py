"""The table behind the screens and VIF results that earlier releases saved."""

import numpy as np
import pandas as pd


def houses():
    """Return a column of each kind. `garage` and `finish` share the level "none"."""
    rows = np.arange(60)
    return pd.DataFrame(
        {
            "area": 80.0 + rows * 37 % 61,
            "twice": 2 * (rows * 37 % 61),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rows * 23 % 67, "D"),
            "seen": pd.Timestamp("2021-03-01", tz="Europe/Oslo")
            + pd.to_timedelta(rows * 29 % 71, "h"),
            "state": pd.Categorical.from_codes(rows % 7 % 2 * 2, ["poor", "fair", "good"], True),
            "arm": pd.Categorical.from_codes(rows % 5 % 2 * 3, list("ABCD")),
            "paved": np.where(rows % 11 < 5, "yes", "no"),
            "garage": np.where(rows < 10, "none", np.where(rows % 3, "attached", "detached")),
            "finish": np.where(rows < 10, "none", np.where(rows % 4, "rough", "fine")),
            "price": np.where(rows == 3, np.nan, rows * 17 % 59),
        }
    )
