"""The table of filters."""

from typing import NamedTuple

from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.vif.details import VifDetails
from fsel._results.result import Details


class Filter(NamedTuple):
    """What it takes to bring a filter's saved result back into use."""

    details: type[Details]
    selector: str  # by name, since the class needs scikit-learn


_FILTERS = (
    Filter(CorrelationDetails, "CorrelationSelector"),
    Filter(VifDetails, "VifSelector"),
    Filter(ScreenDetails, "ScreenSelector"),
    Filter(PrincipalDetails, "PrincipalSelector"),
    Filter(BinRedundancyDetails, "BinRedundancySelector"),
)
FILTERS = {entry.details.filter_name: entry for entry in _FILTERS}
