"""Compare fsel's drops with R's on generated tables: python -m tests.r_reference.sweep 4000"""

import logging
import sys
import warnings

import fsel

from . import bridge
from .generated import sweep_case


def misses(seeds):
    """The seeds of the tables on which `dropped` differs from R's."""
    found = []
    for seed in seeds:
        table, arguments = sweep_case(seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fsel.FselWarning)
            ours = fsel.fs_correlation(table, **arguments)
        if ours.dropped != bridge.reference(table, **arguments).dropped:
            found.append(seed)
    return found


if __name__ == "__main__":
    logging.getLogger("fsel").setLevel(logging.WARNING)
    n_tables = int(sys.argv[1])
    missed = misses(range(n_tables))
    for seed in missed:
        table, arguments = sweep_case(seed)
        print(f"seed {seed}: {table.shape[0]} × {table.shape[1]}, {arguments}")
    print(f"{n_tables - len(missed)} of {n_tables} tables agree with the {bridge.load()[1]}")
