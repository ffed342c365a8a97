"""The parameters of `fs_screen`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fsel._base.arguments import among, boolean, or_none, share
from fsel._filters.parameters import Parameters, chosen_method
from fsel._filters.vif.function import VIF_METHOD, VifMissingPolicy, VifParameters, vif_threshold
from fsel._measures.function import PairFunction
from fsel._measures.method import Method
from fsel._measures.methods import MethodName


@dataclass(frozen=True, kw_only=True)
class ScreenParameters(Parameters):
    """As in `fs_screen`."""

    max_missing: Annotated[float | None, or_none(share)]
    near_constant: Annotated[bool, boolean]
    correlation: Annotated[float | None, or_none(share)]
    vif: Annotated[float | None, or_none(vif_threshold)]
    method: MethodName | PairFunction
    na_rm: Annotated[VifMissingPolicy, among(VifMissingPolicy)]
    allows_wide: bool = False  # as in `VifParameters`

    def __post_init__(self) -> None:
        super().__post_init__()
        if not chosen_method(self.method).has_rows:
            raise ValueError("`fs_screen` needs rows. For a matrix, use `fs_correlation`.")

    @cached_property
    def chosen_method(self) -> Method:
        """The method that first uses the target and the weights."""
        return VIF_METHOD if self.correlation is None else chosen_method(self.method)

    @cached_property
    def of_vif_step(self) -> VifParameters | None:
        """The parameters of the VIF step, or None if it is turned off."""
        if self.vif is None:
            return None
        return VifParameters(
            threshold=self.vif, na_rm=self.na_rm, allows_wide=self.allows_wide, verbose=self.verbose
        )
