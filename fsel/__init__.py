"""Find and prune correlated columns, with the same answer as R's `featR::fs_correlation()`."""

from fsel._correlation import fs_correlation
from fsel._result import BinRedundancyDetails, CorrelationDetails, FsResult, selected
from fsel._warnings import *

__version__ = "0.1.0"
