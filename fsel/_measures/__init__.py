"""The correlation methods. Those that need numba load on first use."""

from fsel._base.workers import Workers
from fsel._measures.measure import Gaps, Measure
from fsel._measures.pearson.measure import Pearson
from fsel._measures.pearson.pointbiserial import PointBiserial
from fsel._measures.rank.spearman import Spearman
from fsel._tables.table import Table


def pairwise_measure(method: str, table: Table, gaps: Gaps) -> Measure:
    """A method's measure, in which each cell depends on its two columns alone."""
    if method == "kendall":
        from fsel._measures.rank.kendall import Kendall

        return Kendall(table, gaps)
    if method == "polychoric":
        from fsel._measures.polychoric.measure import Polychoric

        return Polychoric(table, gaps)
    if method == "spearman":
        return Spearman(table, gaps)
    return PointBiserial(table, gaps) if method == "pointbiserial" else Pearson(table, gaps)


def matrix_measure(method: str, table: Table, gaps: Gaps, workers: Workers) -> Measure:
    """The measure of a whole table, which under polychoric includes the repair."""
    if method == "polychoric":
        from fsel._measures.polychoric.measure import polychoric_matrix

        return polychoric_matrix(table, gaps, workers)
    return pairwise_measure(method, table, gaps)
