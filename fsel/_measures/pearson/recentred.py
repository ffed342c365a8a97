"""Cells whose fast sums cancel: two passes over each pair's shared rows, about their own means.

`pair_moments` is written once. NumPy runs it on all of a pair's rows at a time, and
numba compiles it into plain loops.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Compilation, on_blas_threads
from fsel._measures.tiles import distinct_columns
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table

_COMPILATION = Compilation()
_VALUES_IN_A_TASK = 2**22  # some milliseconds of work


def each(count: int) -> Iterable[Any]:
    """The rows: here all at once, and in a kernel one by one."""
    return [slice(count)]


def plus_sum(total: float, terms: Any) -> Any:
    return total + terms.sum()


def pair_moments(
    values: Floats, roots: Floats, spans: Ints, first: Ints, second: Ints, out: Floats
) -> None:
    """Fill out[:, cell] with √Σw, r, and for either side a centre, the mean less it, and √Σwd².

    `values` and `roots` (of the weights) are [column, row], with 0 at gaps and the heaviest rows
    first. `spans` is [start or stop, column]. A pair that shares no row is left as it is.
    """
    for cell in range(len(first)):
        i, j = first[cell], second[cell]
        start, stop = max(spans[0, i], spans[0, j]), min(spans[1, i], spans[1, j])
        while start < stop and not (roots[i, start] and roots[j, start]):
            start += 1
        if start >= stop:
            continue
        x, y = values[i][start:stop], values[j][start:stop]
        x_roots, y_roots, unit = roots[i][start:stop], roots[j][start:stop], 1 / roots[i, start]

        # From a value of its own, a constant deviates by exactly 0.
        x_centre, y_centre = x[0], y[0]
        weight = x_sum = y_sum = x_size = y_size = 0.0
        for rows in each(len(x)):
            root = np.minimum(x_roots[rows], y_roots[rows]) * unit
            dx, dy = (x[rows] - x_centre) * root, (y[rows] - y_centre) * root
            weight = plus_sum(weight, root * root)
            x_sum, y_sum = plus_sum(x_sum, dx * root), plus_sum(y_sum, dy * root)
            x_size, y_size = plus_sum(x_size, abs(dx)), plus_sum(y_size, abs(dy))

        # No value is nearer to the mean than the nearest double, so these sums cancel at most by
        # half. In units of Σ|d| they neither overflow nor vanish.
        x_centre, y_centre = x_centre + x_sum / weight, y_centre + y_sum / weight
        x_scale, y_scale = 1 / (x_size or 1.0), 1 / (y_size or 1.0)
        x_sum = y_sum = xx = yy = xy = 0.0
        for rows in each(len(x)):
            root = np.minimum(x_roots[rows], y_roots[rows]) * unit
            dx, dy = (x[rows] - x_centre) * root * x_scale, (y[rows] - y_centre) * root * y_scale
            x_sum, y_sum = plus_sum(x_sum, dx * root), plus_sum(y_sum, dy * root)
            xx, yy, xy = plus_sum(xx, dx * dx), plus_sum(yy, dy * dy), plus_sum(xy, dx * dy)
        xx, yy = xx - x_sum**2 / weight, yy - y_sum**2 / weight
        out[0, cell] = np.sqrt(weight) / unit
        out[1, cell] = (xy - x_sum * y_sum / weight) / (np.sqrt(xx * yy) or 1.0)
        out[2, cell], out[3, cell] = x_centre, y_centre
        out[4, cell], out[5, cell] = x_sum / weight * x_size, y_sum / weight * y_size
        out[6, cell], out[7, cell] = np.sqrt(xx) * x_size / unit, np.sqrt(yy) * y_size / unit


@cache
def _compiled() -> Callable[..., None]:
    from fsel._base.compile import compiled_as, kernel  # loads numba

    compiled_as(each, lambda count: range(count))
    # Only these additions may be reordered, which lets the loops vectorise.
    compiled_as(plus_sum, lambda total, term: total + term, fastmath={"reassoc"})
    return kernel(pair_moments)


@np.errstate(all="ignore")
def _of_batch(
    first: Ints, second: Ints, exponents: Ints, compiled: bool, read: BatchReader
) -> Floats:
    columns, places = distinct_columns(first, second)
    batch = read(columns)
    values, roots = batch.values, np.ones(batch.n_rows)
    if batch.weights is not None:
        order = np.argsort(-batch.weights)
        values, roots = values.take(order, axis=1), np.sqrt(batch.weights[order])
    present = np.isfinite(values)
    values = np.ascontiguousarray(np.where(present, values, 0))
    if exponents[columns].any():  # nothing is squared at this scale, so large values can stay large
        values = np.ldexp(values, exponents[columns, None].clip(-32))
    spans = np.array([present.argmax(axis=1), batch.n_rows - present[:, ::-1].argmax(axis=1)])
    spans = (spans * present.any(axis=1)).astype(np.int64)
    roots, moments = present * roots, _compiled() if compiled else pair_moments

    @np.errstate(all="ignore")
    def of_cells(cells: slice) -> Floats:
        out = np.zeros((8, len(first[cells])))
        moments(values, roots, spans, places[first[cells]], places[second[cells]], out)
        return out

    tasks = chunks(len(first), _VALUES_IN_A_TASK // batch.n_rows)
    return np.hstack(list(on_blas_threads(of_cells, tasks)))


@np.errstate(all="ignore")
def _merged(one: Floats, other: Floats) -> Floats:
    """Two batches' moments as one (Chan, Golub and LeVeque 1983), about the heavier's centres."""
    heavy, light = np.where(one[0] >= other[0], [one, other], [other, one])
    root = np.hypot(heavy[0], light[0])
    share = np.nan_to_num(light[0] / root)
    step = (light[2:4] - heavy[2:4]) + (light[4:6] - heavy[4:6])
    parts = np.array([heavy[6:], light[6:], step * heavy[0] * share])  # [part, side, cell]
    norms = np.hypot.reduce(parts)
    within, beside, between = np.nan_to_num(parts / norms).prod(axis=1)
    r = heavy[1] * within + light[1] * beside + between
    return np.vstack([root, r, heavy[2:4], heavy[4:6] + step * share * share, norms])


def recentred(table: Table, first: Ints, second: Ints, exponents: Ints) -> Floats:
    """Each pair's correlation, in one pass over the table; NaN if a side is constant on its rows.

    `exponents` has a power of two for each column, as in `Scale`.
    """
    compiled = _COMPILATION.repays(len(first) * (4e-5 + 2e-8 * table.n_rows))
    of_batch = partial(_of_batch, first, second, exponents, compiled)
    moments = table.sum_batches(of_batch, len(distinct_columns(first, second)[0]), _merged)
    return np.where((moments[6:] > 0).all(axis=0), moments[1], np.nan)
