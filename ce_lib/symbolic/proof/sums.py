"""The normal form of a finite sum: split it, collapse its deltas and rename its index."""

from itertools import pairwise, permutations
from typing import Any, Protocol

import sympy as sp

from ..expressions.calculus import Undecidable
from ..expressions.notation import free_scalars
from .quotients import all_terms
from .signs import Signs

_WRITTEN_OUT = 200  # A sum of at most this many terms is written out.


class Algebra(Protocol):
    """What this file needs of the class in `algebra`, which hands its sums to it."""

    ranges: dict[sp.Expr, tuple[sp.Expr, sp.Expr]]
    split_sums: list[tuple[sp.Expr, sp.Expr, sp.Expr]]

    def normal(self, expression: sp.Expr) -> sp.Expr: ...
    def tidy(self, expression: sp.Expr) -> sp.Expr: ...
    def rewrite(self, leaf: sp.Expr) -> sp.Expr: ...
    def exp(self, argument: sp.Expr) -> sp.Expr: ...
    def log(self, argument: sp.Expr) -> sp.Expr: ...
    def signs(self, expression: sp.Expr) -> Signs: ...
    def poles(self, *forms: sp.Expr) -> set[sp.Expr]: ...
    def within(self, k: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> bool: ...


class Total(sp.Expr):
    """``Total(term, (index, lower, upper), ...)``: a sum in normal form, opaque to SymPy."""

    is_commutative = True
    is_number = False


class Repeated(Total):
    """The same for a product whose terms may not be positive."""


class Slot(sp.Symbol):
    """The index of a ``Total``. It is named by depth, so that equal sums look the same."""


def over(term: sp.Expr, *limits: Any) -> sp.Expr:
    """Make a sum. SymPy's own would lift a Piecewise out of the sums inside it."""
    return Total(sp.S(term), *(sp.Tuple(*limit) for limit in limits)) if limits else term


def is_closed(expression: sp.Basic) -> bool:
    """Tell whether a part of an expression means something outside the sums around it."""
    bound = {limit[0] for total in expression.atoms(Total) for limit in total.args[1:]}
    return expression.atoms(Slot) <= bound


def is_free(part: sp.Expr, whole: sp.Basic) -> bool:
    """Tell whether each symbol in a part is free in the whole."""
    return free_scalars(part) <= free_scalars(whole)


def finite(value: sp.Expr) -> sp.Expr:
    """Stop at a division by 0 or a log 0, before SymPy takes its reciprocal for 0."""
    if value is sp.zoo:
        raise ZeroDivisionError
    return value


def _at(term: sp.Expr, k: sp.Dummy, value: sp.Expr) -> sp.Expr:
    """Find the term at one index. A case or an inner sum may hold parts that are not used there."""
    if term.is_Atom or isinstance(term, sp.Piecewise | sp.Sum | sp.Product) or not term.has(k):
        return term.xreplace({k: value})
    return finite(term.func(*(_at(part, k, value) for part in term.args)))


def _close(kind: type[Total], term: sp.Expr, limits: list[Any]) -> Total:
    """Name the indices by depth, in whichever order sorts first. No range may use another index."""
    depth = max((int(slot.name[1:]) + 1 for slot in sp.Tuple(term, *limits).atoms(Slot)), default=0)

    def close(order: Any) -> Total:
        slots = {k: Slot(f"#{n}", integer=True) for n, (k, *_) in enumerate(order, depth)}
        return kind(term.xreplace(slots), *(sp.Tuple(slots[k], a, b) for k, a, b in order))

    return min(map(close, permutations(limits)), key=sp.default_sort_key)


def reopen(total: Total) -> tuple[sp.Expr, list[Any]]:
    """Return the term and the limits, with indices that are new."""
    new = {limit[0]: sp.Dummy("k", integer=True) for limit in total.args[1:]}
    return total.args[0].xreplace(new), [(new[k], a, b) for k, a, b in total.args[1:]]


def outermost(e: sp.Expr) -> tuple[sp.Expr, sp.Dummy, sp.Expr, sp.Expr]:
    """Take the outermost sign off a sum or product: return its body, a new index and the ends."""
    term, *inner, (old, lower, upper) = e.args
    k = sp.Dummy("k", integer=True)
    return (e.func(term, *inner) if inner else term).xreplace({old: k}), k, lower, upper


def normal(algebra: Algebra, e: sp.Expr) -> sp.Expr:
    """Normalise a finite sum or product."""
    body, k, *ends = outermost(e)
    is_sum, (lower, upper) = not isinstance(e, Repeated | sp.Product), map(algebra.tidy, ends)
    count = upper - lower + 1
    if not (lower.is_integer and upper.is_integer and algebra.signs(count) <= {0, 1}):
        raise Undecidable(
            f"the range from {ends[0]} to {ends[1]} may be reversed or not whole; "
            "declare its length with size(...)"
        )
    if count.is_Integer and count <= _WRITTEN_OUT:
        parts = [algebra.normal(_at(body, k, lower + n)) for n in range(count)]
        return sp.Add(*parts) if is_sum else sp.Mul(*parts)
    algebra.ranges[k] = lower, upper
    body = algebra.normal(body)
    # With no terms a sum is 0 and a product 1, even at a pole of the term.
    if 0 in algebra.signs(count) and not all(pole.has(k) for pole in algebra.poles(body)):
        raise Undecidable("a sum that may be empty divides by something that may be 0")
    if not is_sum:
        if algebra.signs(body) == {1}:
            return algebra.exp(normal(algebra, over(algebra.log(body), (k, lower, upper))))
        if not body.has(k):
            return algebra.normal(body**count)
        return algebra.rewrite(_close(Repeated, algebra.tidy(body), [(k, lower, upper)]))
    result = _sum(algebra, body, k, lower, upper)
    # The sign of the term may be plainer than those of its pieces. It is used even where this sum
    # is not, as in a case not taken, so it must rest on no pole, and on no index that has gone.
    if result.is_Add and sp.Tuple(body, count).atoms(sp.Dummy) <= {k, *result.atoms(sp.Dummy)}:
        below = [power.base for power in sp.ordered(body.atoms(sp.Pow)) if power.exp.is_negative]
        if not any(0 in algebra.signs(each) for each in below):
            algebra.split_sums.append((result, body, count))
    return result


def _sum(algebra: Algebra, body: sp.Expr, k: sp.Dummy, lower: sp.Expr, upper: sp.Expr) -> sp.Expr:
    for delta in sp.ordered(body.atoms(sp.KroneckerDelta)):
        gap = sp.expand(delta.args[0] - delta.args[1])
        hit = sp.expand(k - gap * gap.coeff(k))
        if hit.has(k, Slot) or not is_free(hit, body) or not algebra.within(hit, lower, upper):
            continue
        # The delta is 0 in every term but one: sum as if it always were, then put that one right.
        elsewhere = sp.Add(*all_terms(algebra.normal(body.xreplace({delta: sp.S.Zero}))))
        if algebra.poles(elsewhere) <= algebra.poles(body):
            right, wrong = (algebra.normal(_at(part, k, hit)) for part in (body, elsewhere))
            return _sum(algebra, elsewhere, k, lower, upper) + right - wrong
    result = []
    for term in all_terms(body):
        varying, constant = sp.sift(sp.Mul.make_args(term), lambda f: f.has(k), binary=True)
        result.append(
            sp.Mul(*constant, _sum_of_product(algebra, sp.Mul(*varying), k, lower, upper))
        )
    return sp.Add(*result)


def _sum_of_product(
    algebra: Algebra, term: sp.Expr, k: sp.Dummy, lower: sp.Expr, upper: sp.Expr
) -> sp.Expr:
    if term == 1:
        return upper - lower + 1
    if term == k or (term.is_Pow and term.base == k and term.exp in range(20)):
        degree = term.as_base_exp()[1] + 1
        return sp.expand(sp.bernoulli(degree, upper + 1) - sp.bernoulli(degree, lower)) / degree

    # Move the index until the lowest subscript is plain k, or else until it starts from 0.
    offsets = [i - k for entry in term.atoms(sp.Indexed) for i in entry.indices]
    shift = min((offset for offset in offsets if offset.is_Integer), default=-lower)
    term, lower, upper = term.xreplace({k: k - shift}), lower + shift, upper + shift

    # Gather inner sums into one multiple sum, so that the order of summation is forgotten.
    limits, factors = [(k, lower, upper)], []
    for factor in sp.Mul.make_args(term):
        inner, times = factor.as_base_exp()
        if type(inner) is Total and times in (1, 2) and not sp.Tuple(*inner.args[1:]).has(k):
            for _ in range(times):
                factor, more = reopen(inner)
                factors.append(factor)
                limits += more
        else:
            factors.append(factor)
    if len(limits) > 4:
        limits, factors = limits[:1], [term]
    return algebra.rewrite(_close(Total, sp.Mul(*factors), limits))


def aligned(algebra: Algebra, e: sp.Expr) -> sp.Expr:
    """Run each sum over its first subscript, from 0, and make up for what that changes.

    Sums that telescope, or were shifted, reversed or split, then look alike.
    """
    if type(e) is not Total:
        return e.func(*(aligned(algebra, part) for part in e.args)) if e.has(Total) else e
    term, k, lower, upper = outermost(e)
    entries = sorted(sp.ordered(term.atoms(sp.Indexed)), key=lambda entry: entry.base.name)
    places = (i for entry in entries for i in entry.indices if i.has(k) and is_closed(i))
    place = next((i for i in places if is_free(i, term)), k)
    way, shift = place.coeff(k), place.coeff(k, 0)
    if way in (1, -1) and place == way * k + shift and shift.is_integer and not shift.has(k):
        term = term.xreplace({k: way * (k - shift)})
        lower, upper = [way * end + shift for end in (lower, upper)][:: int(way)]
    term = aligned(algebra, term)

    def span(start: sp.Expr, stop: sp.Expr) -> sp.Expr:
        backwards = algebra.signs(stop - start) <= {0, -1}
        return -over(term, (k, stop, start - 1)) if backwards else over(term, (k, start, stop - 1))

    first, last = (end.as_coeff_Add()[1] for end in (lower, upper))
    detour = [sp.S.Zero] if algebra.signs(first) <= {0, 1} else []
    return sp.Add(*(span(*leg) for leg in pairwise([lower, first, *detour, last, upper + 1])))
