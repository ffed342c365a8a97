"""Compare drops with R's on generated tables: python -m tests.r_reference.sweep 4000

With the further argument `long`, the tables have 9,000 to 60,000 rows.
"""

import logging
import sys
import warnings

import fsel

from . import bridge
from .generated import sweep_case


def misses(seeds, long=False):
    """The seeds of the tables on which `dropped` differs from R's."""
    found = []
    for seed in seeds:
        table, arguments = sweep_case(seed, long)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fsel.FselWarning)
            ours = fsel.fs_correlation(table, **arguments)
            if ours.details.departures:
                ours = fsel.fs_correlation(table, **arguments, as_in_r=True)
        if ours.dropped != bridge.reference(table, **arguments).dropped:
            found.append(seed)
    return found


if __name__ == "__main__":
    logging.getLogger("fsel").setLevel(logging.WARNING)
    n_tables, long = int(sys.argv[1]), "long" in sys.argv
    missed = misses(range(n_tables), long)
    for seed in missed:
        table, arguments = sweep_case(seed, long)
        print(f"seed {seed}: {table.shape[0]} × {table.shape[1]}, {arguments}")
    print(f"{n_tables - len(missed)} of {n_tables} tables agree with the {bridge.load()[1]}")
