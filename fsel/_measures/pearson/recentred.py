"""Pearson's r for cells whose fast sums cancel: two passes over each pair's shared rows.

Each pair is centred on its own means. In the formulas, w is a row's weight and d a deviation.

`pair_moments` is written once. NumPy runs it on all of a pair's rows at a time, and numba compiles
it into plain loops. The two differ only in `row_steps` and `plus_sum`.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import Compilation, on_blas_threads
from fsel._measures.tiles import distinct_columns
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table

_COMPILATION = Compilation()
_VALUES_IN_A_TASK = 2**22  # some milliseconds of work


class Moments(NamedTuple):
    """The moments of some cells, each on its pair's shared rows. Side 0 is x, and side 1 is y.

    They are stored stacked, in the order of these fields, as an [8, cell] array.
    """

    root_weight: Floats  # [cell]: √Σw
    r: Floats  # [cell]
    centres: Floats  # [side, cell]: a double near the mean
    offsets: Floats  # [side, cell]: the mean less the centre
    norms: Floats  # [side, cell]: √Σwd², about the mean

    @classmethod
    def of(cls, stacked: Floats) -> "Moments":
        """Return named views of the rows of an [8, cell] array."""
        return cls(stacked[0], stacked[1], stacked[2:4], stacked[4:6], stacked[6:8])


def row_steps(n_rows: int) -> Iterable[slice]:
    """Return the steps of a loop over the rows: here one slice, and in a kernel each index."""
    return [slice(n_rows)]


def plus_sum(total: float, terms: Floats) -> float:
    """Return `total` plus the terms of one of the `row_steps`."""
    subtotal: float = terms.sum()
    return total + subtotal


def pair_moments(
    values: Floats, root_weights: Floats, spans: Ints, first: Ints, second: Ints, out: Floats
) -> None:
    """Fill `out` with the stacked `Moments` of each pair `(first[cell], second[cell])`.

    `values` and `root_weights` are [column, row], with the heaviest rows first. Both are 0 where a
    value is missing. `spans` is as from `_spans`. A pair that shares no row is left as it is.
    """
    for cell in range(len(first)):
        i = first[cell]
        j = second[cell]

        # Start at the first shared row, which is also the heaviest.
        start = max(spans[0, i], spans[0, j])
        stop = min(spans[1, i], spans[1, j])
        while start < stop and not (root_weights[i, start] and root_weights[j, start]):
            start += 1
        if start >= stop:
            continue
        x = values[i][start:stop]
        y = values[j][start:stop]
        x_roots = root_weights[i][start:stop]
        y_roots = root_weights[j][start:stop]
        root_scale = 1 / root_weights[i, start]  # gives the heaviest row a weight of 1

        # The first pass finds the means. It centres each side on one of its own values, from which
        # a constant deviates by exactly 0.
        x_centre = x[0]
        y_centre = y[0]
        weight = 0.0
        x_sum = y_sum = 0.0
        x_size = y_size = 0.0  # Σ|d √w|
        for rows in row_steps(len(x)):
            root = np.minimum(x_roots[rows], y_roots[rows]) * root_scale  # 0 unless shared
            dx = (x[rows] - x_centre) * root
            dy = (y[rows] - y_centre) * root
            weight = plus_sum(weight, root * root)
            x_sum = plus_sum(x_sum, dx * root)
            y_sum = plus_sum(y_sum, dy * root)
            x_size = plus_sum(x_size, abs(dx))
            y_size = plus_sum(y_size, abs(dy))

        # The second pass centres each side on its mean, rounded to a double. No value is nearer to
        # the mean than the nearest double, so these sums cancel at most by half. In units of the
        # sizes they neither overflow nor vanish.
        x_centre = x_centre + x_sum / weight
        y_centre = y_centre + y_sum / weight
        x_scale = 1 / x_size if x_size else 1.0
        y_scale = 1 / y_size if y_size else 1.0
        x_sum = y_sum = 0.0
        xx = yy = xy = 0.0
        for rows in row_steps(len(x)):
            root = np.minimum(x_roots[rows], y_roots[rows]) * root_scale
            dx = (x[rows] - x_centre) * root * x_scale
            dy = (y[rows] - y_centre) * root * y_scale
            x_sum = plus_sum(x_sum, dx * root)
            y_sum = plus_sum(y_sum, dy * root)
            xx = plus_sum(xx, dx * dx)
            yy = plus_sum(yy, dy * dy)
            xy = plus_sum(xy, dx * dy)

        # Correct for the distance that is left between each centre and its mean.
        xx = xx - x_sum**2 / weight
        yy = yy - y_sum**2 / weight
        xy = xy - x_sum * y_sum / weight
        denominator = np.sqrt(xx * yy)

        out[0, cell] = np.sqrt(weight) / root_scale  # root_weight
        out[1, cell] = xy / denominator if denominator else xy  # r
        out[2, cell] = x_centre  # centres
        out[3, cell] = y_centre
        out[4, cell] = x_sum / weight * x_size  # offsets
        out[5, cell] = y_sum / weight * y_size
        out[6, cell] = np.sqrt(xx) * x_size / root_scale  # norms
        out[7, cell] = np.sqrt(yy) * y_size / root_scale


@cache
def _compiled_pair_moments() -> Callable[..., None]:
    """Return `pair_moments` as a compiled kernel."""
    from fsel._base.compile import compiled_as, kernel  # loads numba

    compiled_as(row_steps, lambda n_rows: range(n_rows))
    # Only these additions may be reordered, which lets the loops vectorise.
    compiled_as(plus_sum, lambda total, term: total + term, fastmath={"reassoc"})
    return kernel(pair_moments)


def _spans(present: Mask) -> Ints:
    """Return [start or stop, column]: the range of rows from each column's first value to its last.

    `present` is [column, row]. A column with no value gets an empty range.
    """
    starts = present.argmax(axis=1)
    stops = present.shape[1] - present[:, ::-1].argmax(axis=1)
    return np.where(present.any(axis=1), [starts, stops], 0).astype(np.int64)


@np.errstate(all="ignore")
def _moments_of_batch(
    first: Ints, second: Ints, exponents: Ints, compiled: bool, read: BatchReader
) -> Floats:
    """Return the stacked `Moments` of these pairs on one batch of rows."""
    columns, positions = distinct_columns(first, second)
    batch = read(columns)

    values = batch.values
    if batch.weights is None:
        root_weights = np.ones(batch.n_rows)
    else:
        heaviest_first = np.argsort(-batch.weights)
        values = values.take(heaviest_first, axis=1)
        root_weights = np.sqrt(batch.weights[heaviest_first])

    present = np.isfinite(values)
    values = np.ascontiguousarray(np.where(present, values, 0))
    if exponents[columns].any():
        # Nothing is squared at this scale, so large values need only a little shrinking.
        values = np.ldexp(values, exponents[columns, None].clip(-32))
    spans = _spans(present)
    root_weights = present * root_weights
    fill = _compiled_pair_moments() if compiled else pair_moments

    @np.errstate(all="ignore")
    def moments_of(cells: slice) -> Floats:
        out = np.zeros((8, len(first[cells])))
        fill(values, root_weights, spans, positions[first[cells]], positions[second[cells]], out)
        return out

    tasks = chunks(len(first), _VALUES_IN_A_TASK // batch.n_rows)
    return np.hstack(list(on_blas_threads(moments_of, tasks)))


@np.errstate(all="ignore")
def _merged(one: Floats, other: Floats) -> Floats:
    """Return the stacked `Moments` of two batches together, about the heavier one's centres.

    By Chan, Golub and LeVeque (1983), a centred sum of squares or products has three parts: one
    within each batch, and δx δy W₁W₂ / (W₁ + W₂) between them. Here δ is the difference of the
    batches' means, and W their weights. Working on roots avoids overflow.
    """
    one_is_heavier = Moments.of(one).root_weight >= Moments.of(other).root_weight
    heavy = Moments.of(np.where(one_is_heavier, one, other))
    light = Moments.of(np.where(one_is_heavier, other, one))

    root_weight = np.hypot(heavy.root_weight, light.root_weight)
    root_share = np.nan_to_num(light.root_weight / root_weight)  # √(W₂ / (W₁ + W₂))
    delta = (light.centres - heavy.centres) + (light.offsets - heavy.offsets)
    offsets = heavy.offsets + delta * root_share * root_share

    # The roots of the three parts of each sum of squares, as [part, side, cell].
    parts = np.array([heavy.norms, light.norms, delta * heavy.root_weight * root_share])
    norms = np.hypot.reduce(parts)
    within_heavy, within_light, between = np.nan_to_num(parts / norms).prod(axis=1)
    r = heavy.r * within_heavy + light.r * within_light + between
    return np.vstack(Moments(root_weight, r, heavy.centres, offsets, norms))


def recentred(table: Table, first: Ints, second: Ints, exponents: Ints) -> Floats:
    """Return the correlation of each pair `(first[k], second[k])`, reading the table once.

    It is NaN if either column is constant on the pair's shared rows. `exponents` has a power of
    two for each of the table's columns, as in `Scale`.
    """
    seconds_in_numpy = len(first) * (4e-5 + 2e-8 * table.n_rows)
    compiled = _COMPILATION.repays(seconds_in_numpy)

    columns, _ = distinct_columns(first, second)
    of_batch = partial(_moments_of_batch, first, second, exponents, compiled)
    moments = Moments.of(table.sum_batches(of_batch, len(columns), _merged))
    both_vary = (moments.norms > 0).all(axis=0)
    return np.where(both_vary, moments.r, np.nan)
