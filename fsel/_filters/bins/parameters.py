"""The parameters of `fs_bin_redundancy`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, TypeAlias

from fsel._base.arguments import among, or_none, share, whole_number
from fsel._filters.parameters import Parameters

Test: TypeAlias = Literal["shared", "pilz"]


@dataclass(frozen=True, kw_only=True)
class BinParameters(Parameters):
    """As in `fs_bin_redundancy`."""

    min_share: Annotated[float, share]
    n_bins: Annotated[int, partial(whole_number, low=2)]
    max_order: Annotated[int, whole_number]
    test: Annotated[Test, among(Test)]
    max_features: Annotated[int | None, or_none(whole_number)]
    max_combinations: Annotated[int | None, or_none(whole_number)]
