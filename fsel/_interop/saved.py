"""`read_result`."""

import os

from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.vif.details import VifDetails
from fsel._results.result import FsResult
from fsel._results.saving import load


def read_result(path: str | os.PathLike[str]) -> FsResult:
    """Read the file that `FsResult.save` wrote, with this or any earlier version of fsel.

    Reading runs no code. A damaged file, or one in a newer format, is a `ValueError`.

    Returns
    -------
    FsResult
        As it was saved. It has a matrix only if it was saved with `matrix=True`.
    """
    return load(path, (CorrelationDetails, VifDetails, BinRedundancyDetails))
