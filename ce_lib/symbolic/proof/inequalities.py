"""Prove that a form is not negative, by a search through forms whose sign would settle its own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from heapq import heappop, heappush
from itertools import chain

import sympy as sp

from ..expressions.calculus import Undecidable, differentiate
from ..expressions.claims import Hypothesis
from ..expressions.notation import free_scalars, substitute
from ..expressions.symbols import upper_end
from . import sums, tangent, termwise
from .algebra import Algebra
from .domain import is_defined
from .quotients import factorise, leaves, quadratics
from .signs import REAL

_MOST_STEPS = 4  # Reductions in a row.


def shows(algebra: Algebra, form: sp.Expr, wanted: set[int], lemmas: Sequence[Hypothesis]) -> bool:
    """Tell whether the rules show that the sign of a form is among ``wanted``.

    The search stops when the algebra's effort is spent.
    """
    if -1 in wanted:
        form, wanted = -form, {-sign for sign in wanted}
    form = algebra.tidy(form)
    # As 0 log 0 is 0, a form can reach a bound there which it only approaches nearby.
    if 0 not in wanted and algebra.may_take_log_of_zero(form):
        return False
    starts = [form, *_through_exp_or_log(algebra, form)] if lemmas else []
    for lemma in lemmas:
        starts = [algebra.tidy(rest) for f in starts for rest in _less_lemma(algebra, f, lemma)]
    queue = sorted((sp.count_ops(f), -n, 0, f) for n, f in enumerate([*starts, form]))
    seen = {form}
    while queue:
        *_, steps, goal = heappop(queue)
        with suppress(Undecidable, ZeroDivisionError):
            if (found := algebra.signs(goal)) <= wanted:
                return True
            if steps == _MOST_STEPS or 1 not in found or not found <= REAL:
                continue
            for reduced in map(algebra.tidy, _reductions(algebra, goal, wanted)):
                if reduced.is_number and algebra.signs(reduced) <= wanted:
                    return True
                if reduced not in seen:
                    seen.add(reduced)
                    # Short forms and short chains come first.
                    cost = (sp.count_ops(reduced) + 10) * 2**steps
                    heappush(queue, (cost, len(seen), steps + 1, reduced))
    return False


def _reductions(algebra: Algebra, form: sp.Expr, wanted: set[int]) -> Iterator[sp.Expr]:
    """Yield forms of which any one, if it is positive or not negative, makes this form so too."""
    return chain(
        [_without_signed_factors(algebra, form, wanted)],
        tangent.lower_bounds(algebra, form),
        _through_exp_or_log(algebra, form),
        termwise.terms_and_pairs(algebra, form),
        _less_square(algebra, form),
        _at_minimum(algebra, form),
    )


def _less_lemma(algebra: Algebra, form: sp.Expr, lemma: Hypothesis) -> Iterator[sp.Expr]:
    """Take away a multiple of a proved gap, from the form or from each term of a sum in it."""
    term, gap, limits = form, lemma.relation.gts - lemma.relation.lts, []
    for general, size in lemma.general.items():
        ends = sp.S.Zero, algebra.tidy(size - 1)
        k = algebra.new_index(*ends)
        term, gap = termwise.term_at(algebra, term, k, ends), gap.xreplace({general: k})
        limits.append((k, *ends))
    term, gap = algebra.tidy(term), algebra.tidy(gap)
    factors = {f for part in sp.Add.make_args(gap) for f in sp.Mul.make_args(part)}
    # The multiple is the one that cancels a factor: a logarithm or exponential, if there is one.
    factors = {f for f in factors if isinstance(f, sp.log | sp.exp)} or factors
    ratios = {term.coeff(f) / gap.coeff(f) for f in factors if not f.is_number and gap.coeff(f)}
    for c in sp.ordered(set(map(algebra.tidy, ratios)) - {0} or {sp.S.One}):
        if algebra.signs(c) <= {0, 1} and is_defined(algebra, c):
            yield form - sums.over(c * gap, *limits)


def _without_signed_factors(algebra: Algebra, form: sp.Expr, wanted: set[int]) -> sp.Expr:
    rest = sp.S.One
    for factor, power in factorise(form):
        found = algebra.signs(factor**power)
        rest *= 1 if found <= wanted else -1 if {-s for s in found} <= wanted else factor**power
    return rest


def _through_exp_or_log(algebra: Algebra, form: sp.Expr) -> Iterator[sp.Expr]:
    """Use that exp and log increase: x has the sign of exp(x) - 1, and u - v that of log(u / v)."""
    logs = [f for f in sp.ordered(form.atoms(sp.log)) if form.coeff(f) != 0]
    for c in dict.fromkeys(way * form.coeff(f) for f in logs for way in (1, -1)):
        if algebra.signs(c) == {1}:
            grown = algebra.like_exp(form / c)
            stuck = leaves(grown) & set(logs)
            yield form / c if stuck else _without_signed_factors(algebra, grown, {1})
    parts = sp.Add.make_args(form) if form.has(sp.exp) else ()
    positive = [part for part in parts if algebra.signs(part) == {1}]
    for chosen in (positive, [part for part in parts if not part.has(sp.exp)]):
        if algebra.signs(u := sp.Add(*chosen)) == algebra.signs(u - form) == {1}:
            yield algebra.log(u) - algebra.log(u - form)


def _less_square(algebra: Algebra, form: sp.Expr) -> Iterator[sp.Expr]:
    """Complete the square: a v^2 + b v + c is at least c - b^2 / 4a, if a > 0."""
    for v, a, b, c in quadratics(form):
        if algebra.signs(a) == {1} and algebra.signs(v) | algebra.signs(b) <= REAL:
            yield c - b**2 / (4 * a)


def _at_minimum(algebra: Algebra, form: sp.Expr) -> Iterator[sp.Expr]:
    """Put one variable where the form stops falling and starts to rise, in its whole range."""
    variables = [v for v in sp.ordered(free_scalars(form)) if v.is_real and not v.is_integer]
    for old in variables if form.has(sp.log, sp.exp) and len(variables) < 4 else []:
        # What is known of a variable might leave a gap between it and the minimum, so a copy moves.
        v = type(old)(f"{old.name}#", **old.assumptions0)
        curve = substitute(form, {old: v})
        slope = differentiate(curve, v)
        both = sp.Add(curve, slope, evaluate=False)
        if not is_defined(algebra, both):
            continue
        slope = algebra.tidy(slope)
        lines = [f for f, power in factorise(slope) if power > 0 and f.as_poly(v, domain="EX")]
        roots = [-f.coeff(v, 0) / f.coeff(v) for f in lines if sp.degree(f, v) == 1]
        for at in dict.fromkeys([*roots, sp.S.Zero]):
            put = partial(substitute, values={v: at})
            inside = is_defined(algebra, at) and _in_closed_range(algebra, v, algebra.tidy(at))
            smooth = inside and is_defined(algebra, both, put)
            if smooth and algebra.signs(algebra.tidy((v - at) * slope)) <= {0, 1}:
                yield put(curve)


def _in_closed_range(algebra: Algebra, v: sp.Symbol, value: sp.Expr) -> bool:
    declared, end = algebra.signs(v), upper_end(v)
    below_end = end is None or algebra.signs(algebra.tidy(end.value - value)) <= {0, 1}
    plain = declared != {-1, 1} and v.is_rational is None
    return plain and below_end and algebra.signs(value) <= declared | {0}
