"""The table of methods."""

from typing import Literal, TypeAlias

from fsel._measures.mixed.method import MIXED
from fsel._measures.pearson.method import PEARSON
from fsel._measures.pearson.pointbiserial import POINT_BISERIAL
from fsel._measures.polychoric.method import POLYCHORIC
from fsel._measures.precomputed import PRECOMPUTED
from fsel._measures.rank.methods import KENDALL, SPEARMAN

METHODS = {
    method.name: method
    for method in (PEARSON, SPEARMAN, KENDALL, POINT_BISERIAL, POLYCHORIC, MIXED, PRECOMPUTED)
}

# For editors and type checkers.
MethodName: TypeAlias = Literal[
    "pearson", "spearman", "kendall", "pointbiserial", "polychoric", "mixed", "precomputed"
]
