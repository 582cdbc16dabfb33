"""The formulas once more, as loops that Numba compiles into one pass over memory.

NumPy finishes one operation on a whole array before it starts the next. Here a tile of a few
thousand numbers is read once, and stays in the fastest cache until its results are known.

Only ordinary input is handled. On a value out of range or a bad label a pass gives its block up to
the plain formulas, so they alone deal with refusals and extreme values.

The file has four parts: arithmetic, the loop over tiles, the formulas, and the way in from NumPy.
"""

import math
from collections import namedtuple
from functools import update_wrapper
from typing import Any, cast

import numpy as np
from numba import config, njit, types
from numba.extending import intrinsic, register_jitable
from numpy.polynomial import Chebyshev, Polynomial

from ce_lib._arithmetic import Array
from ce_lib._blocks import Block, cut
from ce_lib._checks import SUM_TOLERANCE
from ce_lib._inputs import float_type
from ce_lib.activations import MASKED

if config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("these loops are of no use unless they are compiled")

TILE, WRITTEN_TILE = 2**13, 2**15  # bytes of logits in a tile; more if each has a result to write
TILE_ROWS, STRIP = 256, 2048  # the most rows in a tile, and the logits in a piece of a long row
BLOCK_SIZE = 2**19  # numbers that a thread takes at a time
MEMORY = 24 * 2**20  # bytes of working space for all the threads together

LN2 = math.log(2)
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # n * LN2_HIGH is exact

Options = namedtuple("Options", "class_weight smoothing ignored divisor weighted gradient")
Rows = namedtuple("Rows", "label own others loss weight shared t parts")  # working space for a tile

# "contract" lets a product and a sum share one rounding. More freedom would undo the care below.
compiled = njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
inlined = register_jitable(forceinline=True, _nrt=False, error_model="numpy", fastmath={"contract"})


# Arithmetic. The system's exp and log take one number at a time. These are only sums and products,
# which the compiler does on a whole vector at once.


def shortened(taylor: list[float], terms: int, span: tuple[float, float]) -> tuple[float, ...]:
    """A series in fewer terms, which stand in for the rest on `span` (Chebyshev economisation)."""
    rest = Polynomial([0] * terms + taylor[terms:]).convert(span, Chebyshev).truncate(terms)
    return tuple(map(float, (Polynomial(taylor[:terms]) + rest.convert(kind=Polynomial)).coef))


EXP = [1 / math.factorial(k) for k in range(16)]
ATANH = [2 / (2 * k + 1) for k in range(1, 12)]  # of (2 atanh(s) - 2 s) / s^3, in s^2
EXP_32, EXP_64 = (shortened(EXP, terms, (-LN2 / 2, LN2 / 2)) for terms in (7, 12))
ATANH_32, ATANH_64 = (shortened(ATANH, terms, (0, 0.03)) for terms in (3, 7))


@cast(Any, intrinsic)  # Numba supplies the first argument
def reinterpret(_: Any, x: Any) -> Any:
    """The bits of a float as an integer, or the reverse."""
    other = getattr(types, f"{'int' if x in types.real_domain else 'float'}{x.bitwidth}")
    return other(x), lambda c, builder, _, args: builder.bitcast(*args, c.get_value_type(other))


@inlined
def series(coefficients: tuple[float, ...], x: Any) -> Any:
    """A power series, by Horner's rule, in the precision of x."""
    value = type(x)(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = value * x + type(x)(coefficient)
    return value


@inlined
def exp(x: Any, power: int = 0) -> Any:
    """exp(x) / 2^power. With x = n log 2 + r, exp(x) = 2^n exp(r), and r is small."""
    real, digits = type(x), np.finfo(type(x)).nmant
    big = real((3 << digits - 1) - power)
    rounded = x * real(1 / LN2) + big  # so large that its last bits are the integer n - power
    n = rounded - big
    r = x - n * real(LN2_HIGH) - n * real(LN2_LOW)
    bits = reinterpret(series(EXP_32, r) if digits < 52 else series(EXP_64, r))
    return reinterpret(type(bits)(bits + (reinterpret(rounded) << digits)))


@inlined
def log1p(x: Any) -> Any:
    """With 1 + x = 2^n (1 + f), log(1 + x) = n log 2 + 2 atanh(s), where s = f / (2 + f) is small.

    The first term of that series, 2 s, is written f - s f, since f has no rounding error.
    """
    real, digits, one = type(x), np.finfo(type(x)).nmant, type(x)(1)
    bits = reinterpret((one + x) * real(math.sqrt(2)))
    power = type(bits)(bits >> digits << digits)
    n = real(np.int32(bits >> digits)) - real(reinterpret(one) >> digits)
    f = (x + (one - reinterpret(power))) * reinterpret(type(bits)(2 * reinterpret(one) - power))
    s = f / (real(2) + f)
    rest = series(ATANH_32, s * s) if digits < 52 else series(ATANH_64, s * s)
    return n * real(LN2) + (f - s * (f - s * s * rest))


@register_jitable(forceinline=True, fastmath={"reassoc"})
def add(a: float, b: float) -> float:
    """An addition that the compiler may reorder, so as to keep a vector of running totals."""
    return a + b


@inlined
def is_single(z: Array) -> bool:
    return np.finfo(z.dtype).bits == 32


@inlined
def total(x: Array, z: Array) -> float:
    """The sum of numbers of one sign, to the precision of z, in whatever order they are added."""
    rough = high = low = 0.0
    for k in range(len(x)):
        rough = add(rough, x[k])
    if is_single(z) or len(x) <= 4:
        return rough
    for k in range(len(x)):
        part = (x[k] + rough) - rough  # a multiple of the sum's last digit: these add up exactly
        high, low = add(high, part), add(low, x[k] - part)
    return high + low


@inlined
def in_range(x: Any, power: int = 0) -> bool:
    """Whether exp(x) / 2^power is a normal number, and a ratio of two such is normal in float64."""
    reach = 86 if np.finfo(type(x)).bits == 32 else 300
    return (x >= type(x)(power * LN2 - reach)) & (x <= type(x)(power * LN2 + reach))


@inlined
def moderate(x: Any, low: float = 1e-20, high: float = 1e20) -> Any:
    """Whether x is 0 or within bounds. By default, products of such weights stay in range."""
    return (x == 0) | ((x > low) & (x <= high))


# The loop over tiles.


def fused(formula: Any) -> Any:
    """Make a pass over a block from a formula for one tile.

    The formula leaves in `row.loss` and `row.weight` a result for each row, and in `out` one for
    each class. It returns whether the tile was ordinary. The pass returns the sums of the losses
    and of the weights, or nan to give the block up. An array that is not wanted has no rows.
    """
    formula = inlined(formula)

    def sweep(z: Array, y: Array, weights: Array, losses: Array, out: Array, settings: Any) -> Any:
        options, classes = Options(*settings), z.shape[1]
        rows = -(-(WRITTEN_TILE if len(out) else TILE) // z[0].nbytes)
        step = min(rows, TILE_ROWS) if classes <= STRIP else 1
        spare, work = np.empty((step, classes), z.dtype), np.ones((4, step + 8))
        soft = options.smoothing > 0 or y.shape[1] > 1
        wide = np.empty((2, classes if soft else -(-classes // STRIP)))
        labels, shared = np.empty(step, np.uint64), np.empty(step, z.dtype)
        row = Rows(labels, work[0], work[1], work[2], work[3], shared, wide[0], wide[1])
        sums, fine = np.zeros((2, -(-len(z) // step))), True
        for number in range(sums.shape[1]):
            tile = slice(number * step, (number + 1) * step)
            count, given, wanted = len(y[tile]), weights[tile], losses[tile]
            for i in range(count if options.weighted or soft else 0):
                row.weight[i] = given.flat[i] if len(given) else 1.0
                fine &= moderate(row.weight[i])
            room = out[tile] if len(out) else spare[: len(z[tile])]
            if not (fine and formula(z[tile], y[tile], options, row, room)):
                return math.nan, math.nan
            for i in range(len(wanted)):
                wanted.flat[i] = row.loss[i]
            sums[0, number] = total(row.loss[:count], z)
            sums[1, number] = total(row.weight[:count], z) if options.divisor == 1 else 0
        return total(sums[0], z) / options.divisor, total(sums[1], z)

    sweep.__qualname__ = formula.__name__  # Numba names its cache files after this
    return update_wrapper(compiled(sweep), formula)


# The formulas.


@inlined
def exponentials(z: Array, terms: Array, first: float) -> bool:
    """Fill `terms` in proportion to exp(z), and say whether each logit was in range or masked."""
    power = int(first * (1 / LN2)) if 40 < abs(first) < 250 else 0  # a shift that rounds nothing
    all_near = fine = True
    for k in range(z.size):
        all_near &= in_range(z.flat[k], power)
        terms.flat[k] = exp(z.flat[k], power)
    for k in range(0 if all_near else z.size):
        near = in_range(z.flat[k], power)
        fine &= near | (z.flat[k] < z.dtype.type(MASKED))
        terms.flat[k] = terms.flat[k] if near else z.dtype.type(0)
    return fine


@inlined
def row_totals(terms: Array, sums: Array) -> None:
    if terms.shape[1] == 2:  # so short a loop along each row would cost more than the sum
        for i in range(len(terms)):
            sums[i] = np.float64(terms.flat[2 * i]) + terms.flat[2 * i + 1]
        return
    for i in range(len(terms)):
        sums[i] = total(terms[i], terms)


@inlined
def surprises(terms: Array, row: Rows) -> bool:
    """-log q = log(1 + others / own). Clears each label's term."""
    fine = True
    for i in range(len(terms)):
        row.own[i], terms[i, row.label[i]] = terms[i, row.label[i]], 0
    row_totals(terms, row.others)
    for i in range(len(terms)):
        fine &= row.own[i] > 0
        row.loss[i] = log1p(row.others[i] / row.own[i])
    return fine


@inlined
def long_surprise(z: Array, terms: Array, row: Rows) -> bool:
    """The surprise of one long row, a strip at a time, so that its terms stay in the cache."""
    fine, (label_strip, place) = True, divmod(np.int64(row.label[0]), STRIP)
    for number in range(len(row.parts)):
        strip = z[number * STRIP : (number + 1) * STRIP]
        fine &= exponentials(strip, terms, z[0])
        if number == label_strip:
            row.own[0], terms[place] = terms[place], 0
        row.parts[number] = total(terms[: len(strip)], z)
    row.loss[0] = log1p(total(row.parts, z) / row.own[0])
    return fine and row.own[0] > 0


@inlined
def top_surprises(z: Array, terms: Array, row: Rows) -> bool:
    """`surprises`, with the largest logit of each row as its label. A near tie does as well."""
    fine = exponentials(z, terms, z[0, 0])
    for i in range(len(z)):
        best = 0  # positive floats are in the order of their bits, and the class rides below them
        for k in range(z.shape[1]):
            best = max(best, reinterpret(np.float64(terms[i, k])) >> 32 << 32 | k)
        row.label[i] = best & 0xFFFFFFFF
    return fine & surprises(terms, row)


@inlined
def read_labels(y: Array, classes: int, ignored: float, row: Rows) -> bool:
    """An ignored label becomes class 0, with a weight of 0."""
    fine = True
    for i in range(len(y)):
        given = y.flat[i]
        label = int(given) if (given >= 0) & (given < classes) else 0
        fine &= (label == given) | (given == ignored)
        row.label[i], row.weight[i] = label, row.weight[i] * (given != ignored)
    return fine


@inlined
def scale_rows(out: Array, factors: Array) -> bool:
    """Multiply each row by its factor, and say whether those were normal numbers or 0."""
    fine, limits, real = True, np.finfo(out.dtype), out.dtype.type
    for i in range(len(out)):
        fine &= moderate(factors[i], limits.tiny, limits.max)
    if out.shape[1] == 2:  # as in `row_totals`
        for i in range(len(out)):
            factor = real(factors[i])
            out.flat[2 * i] *= factor
            out.flat[2 * i + 1] *= factor
        return fine
    for i in range(len(out)):
        factor = real(factors[i])
        for k in range(out.shape[1]):
            out[i, k] *= factor
    return fine


@fused
def categorical(z: Array, y: Array, options: Options, row: Rows, out: Array) -> bool:
    """The loss of a label is its surprise. The gradient is q, but q - 1 for the label."""
    fine = read_labels(y, z.shape[1], options.ignored, row)
    if z.shape[1] > STRIP and not options.gradient:
        fine &= long_surprise(z[0], out[0], row)
    else:
        fine &= exponentials(z, out, z[0, 0]) & surprises(out, row)
    for i in range(len(z)):
        row.weight[i] *= options.class_weight[row.label[i]] if options.weighted else 1.0
        row.loss[i] *= row.weight[i]
    if options.gradient:
        for i in range(len(z)):
            row.own[i] = row.weight[i] / (options.divisor * (row.own[i] + row.others[i]))
        fine &= scale_rows(out, row.own)
        for i in range(len(z)):
            out[i, row.label[i]] = 0 - row.others[i] * row.own[i]
    return fine


@inlined
def weigh(t: Array, z: Array, peak: Any, row: Rows) -> tuple[float, float]:
    """The sums of t and of t (peak - z) along one row. A masked class with no target adds 0."""
    mass = distance = 0.0
    for k in range(len(z)):
        gap = peak - z[k]  # read before the choice below, which is then no branch
        part = t[k] * (gap if t[k] else 0.0)
        mass, distance = add(mass, t[k]), add(distance, part)
        if not is_single(z):
            row.parts[k] = part
    return (mass, distance) if is_single(z) else (total(t, z), total(row.parts, z))


@fused
def soft_categorical(z: Array, y: Array, options: Options, row: Rows, out: Array) -> bool:
    """The loss is (sum t) surprise + sum t (top - z), and the gradient is (sum t) q - t.

    Here t = alpha (keep y + floor). The two commonest losses do without writing t out.
    """
    classes, soft, t, alpha = z.shape[1], y.shape[1] > 1, row.t, options.class_weight
    fine = (soft or read_labels(y, classes, options.ignored, row)) & top_surprises(z, out, row)
    for k in range(y.size if soft else 0):
        fine &= moderate(y.flat[k], y.dtype.type(1e-200), y.dtype.type(1))
    keep, floor = 1 - options.smoothing, options.smoothing / classes
    for i in range(len(z) if fine else 0):
        top, weight = row.label[i], row.weight[i]
        peak, label = np.float64(z[i, top]), int(y[i, 0]) if weight else 0
        if options.gradient or (soft and options.weighted):
            for k in range(classes):
                t[k] = alpha[k] * (keep * (y[i, k] if soft else y.dtype.type(k == label)) + floor)
            mass, distance = weigh(t, z[i], peak, row)
        elif soft:
            mass, distance = weigh(y[i], z[i], peak, row)
        else:  # a smoothed label: every class has the floor, and the label has `own` besides
            own, (mass, distance) = keep * alpha[label], weigh(alpha, z[i], peak, row)
            mass, distance = floor * mass + own, floor * distance + own * (peak - z[i, label])
        if soft:
            fine &= abs((total(y[i], z) if options.weighted else mass) - 1) < SUM_TOLERANCE - 1e-9
        row.loss[i], row.weight[i] = weight * (mass * row.loss[i] + distance), weight * mass
        if options.gradient:
            scale, norm = weight / options.divisor, 1 / (row.own[i] + row.others[i])
            for k in range(classes):
                out[i, k] = scale * (mass * (out[i, k] * norm) - t[k]) + 0.0
            own_t, t[top] = t[top], 0
            slope = total(t, z) * (row.own[i] * norm) - own_t * (row.others[i] * norm)
            out[i, top] = scale * slope + 0.0
    return fine


@inlined
def binary_rows(z: Array, y: Array, options: Options, row: Rows, out: Array, weighted: bool) -> Any:
    """The rest of `binary`. It is compiled with and without weights, so that no loop branches."""
    fine = True
    for i in range(len(z)):
        x, no, yes = np.float64(z.flat[i]), 1 - np.float64(y.flat[i]), np.float64(y.flat[i])
        fine &= bool((no >= 0) & (yes >= 0) | (weighted and yes == options.ignored))
        if weighted:
            keep, floor = 1 - options.smoothing, options.smoothing / 2
            weight = row.weight[i] * (yes != options.ignored)
            no = weight * options.class_weight[0] * (keep * no + floor)
            yes = weight * options.class_weight[1] * (keep * yes + floor)
            row.weight[i] = no + yes
        row.loss[i] = (no + yes if weighted else 1) * row.shared[i] + (no if x > 0 else -yes) * x
        if options.gradient:
            less = np.float64(out.flat[i])
            up, down = (1 - less, less) if x > 0 else (less, 1 - less)
            out.flat[i] = (no * up - yes * down) * (1 / options.divisor) + 0.0
    return fine


@fused
def binary(z: Array, y: Array, options: Options, row: Rows, out: Array) -> bool:
    """The loss is yes softplus(-z) + no softplus(z), and both have the part log(1 + exp(-|z|))."""
    fine, one = True, z.dtype.type(1)
    for i in range(len(z)):  # several short loops run faster than one long one
        fine &= in_range(z.flat[i])
        out.flat[i] = exp(-abs(z.flat[i]))
    for i in range(len(z)):
        row.shared[i] = log1p(out.flat[i])
    for i in range(len(z) if options.gradient else 0):
        out.flat[i] /= one + out.flat[i]  # sigmoid(-|z|)
    if options.weighted:
        return fine and binary_rows(z, y, options, row, out, True)
    return fine and binary_rows(z, y, options, row, out, False)


@fused
def softmax(z: Array, y: Array, options: Options, row: Rows, out: Array) -> bool:
    fine = exponentials(z, out, z[0, 0])
    for i in range(len(z)):
        row.own[i] = 1 / total(out[i], z)
    return fine and scale_rows(out, row.own)


@fused
def logsumexp(z: Array, y: Array, options: Options, row: Rows, out: Array) -> bool:
    """The top logit plus its surprise. What it gives for each class is the log-softmax."""
    fine = top_surprises(z, out, row)
    for i in range(len(z)):
        peak, surprise = z[i, row.label[i]], z.dtype.type(row.loss[i])
        row.loss[i] += peak
        for k in range(z.shape[1] if options.gradient else 0):
            out[i, k] = (z[i, k] - peak) - surprise
    return fine


# These two keep nothing about a row, so they take a whole block at once.


@compiled
def sigmoid(z: Array, y: Array, weights: Array, losses: Array, out: Array, settings: Any) -> Any:
    fine = True
    for i in range(len(z)):
        fine &= in_range(z.flat[i])
        odds = exp(z.flat[i])
        out.flat[i] = odds / (z.dtype.type(1) + odds)
    return 0.0 if fine else math.nan, 0.0


@compiled
def softplus(z: Array, y: Array, weights: Array, losses: Array, out: Array, settings: Any) -> Any:
    fine = True
    for i in range(len(z)):
        fine &= in_range(z.flat[i])
        out.flat[i] = log1p(exp(z.flat[i]))
    return 0.0 if fine else math.nan, 0.0


# The way in from NumPy.


@compiled
def gather(x: Array) -> Array:
    """A contiguous copy of rows whose classes lie far apart, made 16 rows at a time."""
    copy = np.empty(x.shape, x.dtype)
    for start in range(0, len(x), 16):
        strip, place = x[start : start + 16], copy[start : start + 16]
        for k in range(x.shape[1]):
            for i in range(len(strip)):
                place[i, k] = strip[i, k]
    return copy


def as_matrix(x: Array | None, dtype: Any) -> Array:
    if x is None:
        return np.empty((0, 1), dtype)
    x = x.astype(dtype, copy=False).reshape(-1, x.shape[-1])
    return np.ascontiguousarray(x) if x.flags.c_contiguous or x[0].flags.c_contiguous else gather(x)


def plan(job: Block, name: str, call: Any = None, divisor: float = 1) -> tuple[Any, int, int]:
    """A function that tries the named pass on a block, the size of a block and the most threads."""
    real, given = float_type(job.prediction), np.dtype(getattr(job.target, "dtype", np.int64))
    label = given if given == np.int64 else real if np.can_cast(given, real) else np.float64
    dtypes, width = (real, label, np.float64, real, real), job.prediction.shape[-1]
    alpha, smoothing, ignored, weighted, ordinary = np.ones(0), 0.0, math.nan, False, True
    if call and (call.weighted or call.smoothing or call.soft):
        alpha = np.ones(call.classes) if call.class_weight is None else call.class_weight
        smoothing, ignored = call.smoothing, math.nan if call.ignored is None else call.ignored
        weighted = call.weighted or smoothing > 0
        ordinary = moderate(smoothing) and (call.class_weight is None or moderate(alpha).all())
    settings = alpha, smoothing, ignored, float(divisor), weighted, job.per_class is not None

    def run(block: Block) -> tuple[float, ...] | None:
        z, y, weights, losses, out = map(as_matrix, block, dtypes)
        z.flags.writeable = y.flags.writeable = weights.flags.writeable = False  # compile once
        sums = globals()[name](z, y, weights, losses, out, settings) if ordinary else (math.nan,)
        return sums if sums[0] < math.inf else None

    # Working space limits the threads. Blocks that must be copied are smaller, to stay in cache.
    first = zip(next(cut(0, job, BLOCK_SIZE))[1], dtypes, strict=True)
    copies = [x for x, t in first if x is not None and not (x.dtype == t and x.flags.c_contiguous)]
    copied = sum(x.size for x in copies)
    shrink = 4 if copied > BLOCK_SIZE / 8 else 1
    scratch = max(width, TILE) * (3 if name == "soft_categorical" else 1)
    return run, BLOCK_SIZE // shrink, MEMORY // (8 * (scratch + copied // shrink))
