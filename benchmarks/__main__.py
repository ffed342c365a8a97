"""Time fsel beside its peers and check its goals: python -m benchmarks [part ...]"""

import logging
import sys
import warnings

from fsel import FselWarning

from . import against_itself, against_peers, bins, cliffs, large, principal, screen, start_up, vif
from .report import Report

PARTS = {
    "peers": against_peers.run,
    "vif": vif.run,
    "vif-additions": vif.additions,
    "screen": screen.run,
    "principal": principal.run,
    "principal-missing": principal.missing_values,
    "hard-data": against_itself.hard_data,
    "replay": against_itself.replay,
    "replay-limit": against_itself.replay_limit,
    "weights": against_itself.weights,
    "workers": against_itself.workers,
    "growth": against_itself.growth,
    "interfaces": against_itself.interfaces,
    "waits": against_itself.waits,
    "cliffs": cliffs.run,
    "start-up": start_up.run,
    "bins": bins.run,
    "wide": large.wide,
    "long": large.long,
    "parquet": large.parquet,
    "beyond-memory": large.beyond_memory,
    "cluster": large.cluster,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    warnings.simplefilter("ignore", FselWarning)
    logging.getLogger("fsel").setLevel(logging.WARNING)
    report = Report()
    for part in sys.argv[1:] or PARTS:
        PARTS[part](report)
    report.close()
