"""`recentred.pair_moments`, compiled."""

from fsel._base.compile import compiled_as, kernel
from fsel._measures.pearson.recentred import each, pair_moments, plus_sum

compiled_as(each)(lambda count: range(count))
# Only these additions may be reordered, which lets the loops vectorise.
compiled_as(plus_sum, fastmath={"reassoc"})(lambda total, term: total + term)

moments = kernel("float64[,]", "float64[,]", "int64[,]", "int64[]", "int64[]", "out float64[,]")(
    pair_moments
)
