"""Rewrite an expression into a normal form, by rules that hold under the known facts.

The form is a rational function of *leaves*: symbols, entries, exponentials of single terms,
logarithms of irreducible factors and sums of single terms. No rule is forced: a logarithm is split
only at a factor whose sign is known.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..expressions.calculus import (
    ClosedForm,
    Undecidable,
    has_limits,
    is_series,
    max_as_abs,
    trusted,
)
from ..expressions.claims import SIGNS, Hypothesis
from ..expressions.deadline import tick
from ..expressions.notation import substitute
from ..expressions.symbols import End, ProbabilitySymbol, upper_end
from . import signs, sums
from .quotients import all_terms, factorise, leaves, modest, split, tidy
from .signs import ANY, COMPLEX, NEGATIVE, POSITIVE, REAL, ZERO, Signs
from .sums import Total, is_free

_LONGEST_CHAIN = 30  # Equations applied one inside another.
_OF_POSITIVE: dict[Any, Any] = {
    sp.arg: lambda x: sp.S.Zero,  # It stands in the conditions of SymPy's integrals.
    sp.loggamma: lambda x: sp.log(sp.gamma(x)),
    sp.beta: lambda x, y: sp.gamma(x) * sp.gamma(y) / sp.gamma(x + y),
}


def _subscripts(expression: sp.Expr) -> set[sp.Expr]:
    return {k for e in expression.atoms(sp.Indexed) for k in e.indices if not k.has(sums.Slot)}


class Exhausted(Exception):
    """The effort allowed has been spent."""


class Algebra:
    """Normal forms and signs under a list of hypotheses.

    Each small step takes one item from ``effort``. A search that is limited by that, and not by
    the clock, ends the same way on every machine. If ``aligned``, so are the hypotheses' sums.
    """

    def __init__(
        self, hypotheses: list[Hypothesis], effort: Any = None, aligned: bool = False
    ) -> None:
        self.hypotheses, self.effort = hypotheses, effort or itertools.count()
        self._rules: list[tuple[sp.Expr, sp.Expr, Hypothesis]] = []
        self._facts: list[tuple[sp.Expr, Signs, Hypothesis]] = []
        self.ranges: dict[sp.Expr, tuple[sp.Expr, sp.Expr]] = {}
        self.split_sums: list[tuple[sp.Expr, sp.Expr, sp.Expr]] = []
        self._normal: dict[sp.Expr, sp.Expr] = {}
        self._signs: dict[sp.Expr, Signs] = {}
        self._chain: list[sp.Expr] = []  # The leaves that are being rewritten.
        self._open = cache(self._with_ranges)
        relations = [h for h in hypotheses if isinstance(h.relation, Relational)]
        relations.sort(key=lambda h: (h.relation.has(sp.Sum), h.relation.rel_op == "=="))
        for h in relations:
            gap = self.tidy(h.relation.lhs - h.relation.rhs)
            self._learn(h, self.align(gap) if aligned else gap)

    def _spend(self) -> None:
        tick()
        if next(self.effort, None) is None:
            raise Exhausted

    # What is known

    def _learn(self, source: Hypothesis, gap: sp.Expr) -> None:
        relation, general = source.relation, source.general
        # Solve for the left side, unless it is a function and the right side is a bare symbol.
        swap = relation.lhs.is_Function and isinstance(relation.rhs, sp.Symbol) and not general
        preferred = relation.rhs if swap else relation.lhs
        solved = self._solve(gap, preferred) if relation.rel_op == "==" else None
        if solved:
            leaf, value = solved
            known = [(value, self.signs(leaf), source)]
            if end := upper_end(leaf):
                room = POSITIVE | ZERO if end.reached else POSITIVE
                known.append((end.value - value, room, source))
            self._rules.append((leaf, value, source))
            self._normal.clear()
            self._facts = [(self.tidy(f), s, h) for f, s, h in self._facts + known]
        else:
            allowed = ANY - ZERO if relation.rel_op == "!=" else frozenset(SIGNS[relation.rel_op])
            self._facts.append((gap, allowed, source))
        self._normal.clear()
        self._signs.clear()

    def _solve(self, gap: sp.Expr, preferred: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """Solve ``gap = 0`` for a leaf in which it is linear."""
        above = split(gap)[0]
        order = sp.ordered(leaves(above))
        for leaf in sorted(order, key=lambda leaf: (leaf != preferred, not leaf.has(Total))):
            rest, slope = above.coeff(leaf, 0), above.coeff(leaf, 1)
            linear = not sp.Tuple(rest, slope).has(leaf) and tidy(above - rest - slope * leaf) == 0
            if linear and not leaf.is_number and 0 not in self.signs(slope):
                return leaf, -rest / slope
        return None

    def _instances(
        self, pattern: sp.Expr, source: Hypothesis, target: sp.Expr
    ) -> list[dict[sp.Symbol, sp.Expr]]:
        """List the values of the general indices that give ``pattern`` subscripts of ``target``."""
        choices = []
        for k, size in source.general.items():
            shifts = {i - k for i in _subscripts(pattern) if (i - k).is_Integer} or {0}
            found = sp.ordered({i - shift for i in _subscripts(target) for shift in shifts})
            choices.append([i for i in found if self._below(i, size)])
        every = (dict(zip(source.general, c, strict=True)) for c in itertools.product(*choices))
        return [instance for instance in every if self._stays_inside(source.relation, instance)]

    def _below(self, k: sp.Expr, size: sp.Expr) -> bool:
        return self.within(k, sp.S.Zero, self.normal(size) - 1)

    def _stays_inside(self, relation: Relational, instance: dict[sp.Symbol, sp.Expr]) -> bool:
        """Tell whether each subscript that is worked out, as k + 1 is, lies inside its vector."""
        return all(
            self._below(i.xreplace(instance), size)
            for entry in sp.ordered(relation.atoms(sp.Indexed))
            for i, size in zip(entry.indices, entry.base.shape or (), strict=False)
            if not isinstance(i, sp.Symbol | sp.Indexed)
            and i.has(*instance)
            and is_free(i, relation)
        )

    def rewrite(self, leaf: sp.Expr) -> sp.Expr:
        """Replace a leaf by its value, if an equality gives it one."""
        # Equations that lead in a circle, as a symmetry does, stop at the leaf that sorts first.
        if leaf in self._chain and leaf == next(sp.ordered(self._chain[self._chain.index(leaf) :])):
            return leaf
        if len(self._chain) > _LONGEST_CHAIN:
            raise Undecidable("the equations in given lead from one to another without end")
        for pattern, value, source in self._rules:
            if type(pattern) is type(leaf):
                for instance in self._instances(pattern, source, leaf):
                    if pattern.xreplace(instance) == leaf:
                        self._chain.append(leaf)
                        try:
                            return self.normal(value.xreplace(instance))
                        finally:
                            self._chain.pop()
        return leaf

    def facts(self) -> list[sp.Expr]:
        """List the normal forms that the hypotheses speak of."""
        return [known[0] for known in (*self._facts, *self._rules)]

    def new_index(self, lower: sp.Expr, upper: sp.Expr) -> sp.Dummy:
        k = sp.Dummy("k", integer=True)
        self.ranges[k] = lower, upper
        return k

    # Signs

    def positive(self, *forms: sp.Expr) -> bool:
        return all(self.signs(form) == POSITIVE for form in forms)

    def may_take_log_of_zero(self, form: sp.Expr) -> bool:
        """Tell whether a form holds the logarithm of what may be 0, or a quotient by 0."""
        factors = (factor for log in form.atoms(sp.log) for factor, _ in factorise(log.args[0]))
        return any(0 in self.signs(factor) for factor in factors)

    def within(self, k: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> bool:
        return bool(k.is_integer) and self.signs(k - lower) | self.signs(upper - k) <= {0, 1}

    def poles(self, *forms: sp.Expr) -> set[sp.Expr]:
        """Find the denominators that may be 0, inside sums and powers too.

        The rules of signs take it that none is, so a rewrite must not bring in a new one.
        """
        parts = [part for form in forms for part in sp.Add.make_args(form)]
        found = {f for part in parts for f, n in factorise(part) if n < 0 and 0 in self.signs(f)}
        for leaf in set().union(*map(leaves, forms)):
            if type(leaf) in (Total, sp.exp, sp.Pow):
                found |= self.poles(*self._open(leaf)[:1] if type(leaf) is Total else leaf.args)
            if leaf.is_Pow and not leaf.exp.is_Rational and 0 in self.signs(leaf.base):
                found |= {leaf} if -1 in self.signs(leaf.exp) else set()
        return found

    def signs(self, expression: sp.Expr) -> Signs:
        """Find the signs that an expression in normal form may take."""
        if expression not in self._signs:
            self._signs[expression] = ANY  # What a question that leads back to itself is told.
            self._signs[expression] = self._find_signs(expression)
        return self._signs[expression]

    def _known(self, target: sp.Expr) -> list[tuple[sp.Expr, Signs]]:
        return [
            (fact.xreplace(instance), allowed)
            for fact, allowed, source in self._facts
            for instance in self._instances(fact, source, target)
        ]

    def _find_signs(self, expression: sp.Expr) -> Signs:
        result = signs.by_bounds(expression, self._leaf_signs, self._ends)
        if len(result) == 1:
            return result
        result &= signs.by_factors(expression, self.signs) & self._signs_of_logarithm(expression)
        known = self._known(expression) + self._single_terms(expression)
        for total, term, count in list(self.split_sums) if expression.has(Total) else []:
            if leaves(total) == leaves(expression):
                known.append((total, self._sum_signs(term, [count])))
        for fact, allowed in known:
            for way in (1, -1) if leaves(fact) & leaves(expression) else ():
                rest = signs.by_bounds(tidy(expression - way * fact), self._leaf_signs, self._ends)
                multiple = allowed if way == 1 else signs.times(NEGATIVE, allowed)
                result &= multiple if rest == ZERO else signs.plus(multiple, rest)
        return result or ANY

    def like_exp(self, real: sp.Expr) -> sp.Expr:
        """Find exp(x) - 1, which has the sign of x, or else return x."""
        with suppress(Undecidable):
            grown = self.exp(real)
            # In 0 log(0 / 0), what is known of the two zeros says nothing of their quotient.
            if self.poles(grown) <= self.poles(real) or self.positive(split(grown)[0]):
                return tidy(grown - 1)
        return real

    def _signs_of_logarithm(self, expression: sp.Expr) -> Signs:
        if expression.is_Add and expression.has(sp.log):
            real = COMPLEX not in signs.by_parts(expression, self._leaf_signs)
            if real and not (grown := self.like_exp(expression)).has(sp.log):
                return self.signs(grown)
        return ANY

    def _single_terms(self, expression: sp.Expr) -> list[tuple[sp.Expr, Signs]]:
        """State that a sum with no negative term is at least as large as any one term."""
        known = []
        for total in sp.ordered(leaves(expression)):
            single = type(total) is Total and len(total.args) == 2
            if single and self.signs(self._open(total)[0]) <= {0, 1}:
                slot, lower, upper = total.args[1]
                for k in sp.ordered(_subscripts(expression)):
                    if self.within(k, lower, upper):
                        known.append((total - total.args[0].xreplace({slot: k}), POSITIVE | ZERO))
        return known

    def _with_ranges(self, total: Total) -> tuple[sp.Expr, list[sp.Expr]]:
        """Find a sum's term, with indices whose ranges are known, and the number of terms."""
        term, limits = sums.reopen(total)
        self.ranges |= {k: (a, b) for k, a, b in limits}
        return term, [b - a + 1 for _, a, b in limits]

    def _sum_signs(self, term: sp.Expr, counts: list[sp.Expr]) -> Signs:
        each = self.signs(term)
        return signs.plus(each, each) | (frozenset() if self.positive(*counts) else ZERO)

    def _leaf_signs(self, leaf: sp.Expr) -> Signs:
        self._spend()
        result = self._inherent_signs(leaf)
        for value, side in self._comparisons(leaf):
            result &= signs.plus(side, signs.declared(value)) if value.is_Rational else ANY
        return result or ANY

    def _comparisons(self, leaf: sp.Expr) -> Iterator[tuple[sp.Expr, Signs]]:
        """Yield each value with which a fact compares a leaf, and the signs of leaf - value."""
        for fact, allowed in self._known(leaf):
            rest, slope = fact.coeff(leaf, 0), fact.coeff(leaf, 1)
            if slope.is_Rational and slope and fact == rest + slope * leaf and not rest.has(leaf):
                yield -rest / slope, signs.times(allowed, signs.declared(slope))

    def _inherent_signs(self, leaf: sp.Expr) -> Signs:
        if type(leaf) is Total:
            return self._sum_signs(*self._open(leaf))
        if isinstance(leaf, sp.exp):
            real = COMPLEX not in signs.by_parts(leaf.args[0], self._leaf_signs)
            return POSITIVE if real else ANY - ZERO
        if isinstance(leaf, sp.log):
            return self.signs(leaf.args[0] - 1) if self.signs(leaf.args[0]) <= {0, 1} else ANY
        if leaf.is_Pow and self.signs(leaf.base) <= {0, 1} and COMPLEX not in self.signs(leaf.exp):
            return self.signs(leaf.base) | POSITIVE
        if isinstance(leaf, sp.gamma) and self.signs(leaf.args[0]) == POSITIVE:
            return POSITIVE
        if isinstance(leaf, sp.KroneckerDelta | sp.Abs):
            return POSITIVE | ZERO
        return ANY if leaf.has(sp.Sum, sp.Product, sp.Integral) else signs.declared(leaf)

    def _ends(self, leaf: sp.Expr) -> tuple[End | None, End | None]:
        """Find a lower and an upper bound that say more than the leaf's sign does."""
        if leaf in self.ranges:
            return End(self.ranges[leaf][0], True), End(self.ranges[leaf][1], True)
        lower = upper = None
        if end := End(sp.S.One, True) if isinstance(leaf, sp.KroneckerDelta) else upper_end(leaf):
            lower, upper = End(sp.S.Zero, end.reached), End(self.normal(end.value), end.reached)
        elif leaf.is_integer and leaf.is_positive:
            lower = End(sp.S.One, True)
        elif isinstance(leaf, sp.exp) and self.signs(leaf.args[0]) <= {0, 1}:
            lower = End(sp.S.One, 0 in self.signs(leaf.args[0]))
        elif isinstance(leaf, sp.exp) and self.signs(leaf.args[0]) <= {0, -1}:
            upper = End(sp.S.One, 0 in self.signs(leaf.args[0]))
        for value, side in self._comparisons(leaf):
            whole = leaf.is_integer and value.is_integer and len(side) == 1
            end = End(value + min(side), True) if whole else End(value, 0 in side)
            lower = end if side <= {0, 1} else lower
            upper = end if side <= {0, -1} else upper
        if upper and not lower and self._leaf_signs(leaf) <= {0, 1}:
            lower = End(sp.S.Zero, 0 in self._leaf_signs(leaf))
        return lower, upper

    def truth(self, condition: sp.Basic) -> bool | None:
        """Decide a condition, if the facts allow."""
        if isinstance(condition, Relational):
            found = self.signs(self.tidy(condition.lhs - condition.rhs))
            if COMPLEX in found:
                unordered = 0 not in found and condition.rel_op in ("==", "!=")
                return condition.rel_op == "!=" if unordered else None
            wanted = SIGNS[condition.rel_op]
            return True if found <= wanted else None if found & wanted else False
        if isinstance(condition, sp.And | sp.Or):
            parts, decisive = set(map(self.truth, condition.args)), isinstance(condition, sp.Or)
            return decisive if decisive in parts else None if None in parts else not decisive
        return True if condition is sp.true else None

    # Normal forms

    def tidy(self, expression: sp.Expr) -> sp.Expr:
        return tidy(self.normal(expression))

    def align(self, form: sp.Expr, despite_poles: bool = False) -> sp.Expr:
        new = self.tidy(sums.aligned(self, form))
        return new if despite_poles or self.poles(new) <= self.poles(form) else form

    def normal(self, expression: sp.Expr) -> sp.Expr:
        if expression not in self._normal:
            self._spend()
            self._normal[expression] = sums.finite(self._normalise(expression))
        return self._normal[expression]

    def _normalise(self, e: Any) -> sp.Expr:
        if e.is_Add or e.is_Mul:
            return e.func(*map(self.normal, e.args))
        if isinstance(e, sp.Indexed):
            return self.rewrite(e.base[tuple(map(self.tidy, e.indices))])
        if e.is_Pow:
            return self.power(self.normal(e.base), self.tidy(e.exp))
        if isinstance(e, sp.exp):
            return self.exp(self.normal(e.args[0]))
        if isinstance(e, sp.log):
            top, *base = (self.log(self.normal(part)) for part in e.args)
            return top / sp.Mul(*base)
        if isinstance(e, Total | sp.Sum | sp.Product) and not is_series(e):
            return sums.normal(self, e)
        if isinstance(e, sp.Integral | sp.Sum) and len(e.limits) == 1:
            return self._infinite(e)
        if isinstance(e, ClosedForm):
            if self.poles(value := self.tidy(e.args[0])):
                raise Undecidable("SymPy's value divides by something that may be 0")
            return value
        if isinstance(e, HyperbolicFunction | TrigonometricFunction | sp.asinh | sp.atanh):
            # Not the argument too: there SymPy would write x**y as exp(y log x), even if x is 0.
            way = sp.log if isinstance(e, sp.asinh | sp.atanh) else sp.exp
            if (rewritten := e.rewrite(way, deep=False)) != e:
                return self.normal(rewritten)
        if isinstance(e, sp.Max | sp.Min):
            return self.normal(max_as_abs(e))
        if isinstance(e, sp.Abs):
            return self.absolute(self.tidy(e.args[0]))
        if isinstance(e, sp.KroneckerDelta):
            if len(e.args) > 2:
                raise Undecidable("write a Kronecker delta without a range")
            same = self.truth(sp.Eq(*e.args, evaluate=False))
            return e.func(*map(self.tidy, e.args)) if same is None else sp.Integer(same)
        if isinstance(e, sp.Piecewise):
            return trusted(self._piecewise(e))
        if isinstance(e, sp.factorial):
            return self.normal(sp.gamma(e.args[0] + 1))
        if isinstance(e, sp.Function) and all(isinstance(part, sp.Expr) for part in e.args):
            return self._function(e.func, *map(self.tidy, e.args))
        return self.rewrite(e)

    def _function(self, function: Any, x: sp.Expr, *others: sp.Expr) -> sp.Expr:
        if function in (sp.sign, sp.Heaviside) and len(found := self.signs(x)) == 1:
            return function(min(found), *others)
        if function is sp.sign and x.is_zero is False and COMPLEX in found:
            raise Undecidable("SymPy takes the square of a sign for 1, so write x / abs(x)")
        if function in _OF_POSITIVE and self.positive(x, *others):
            return self.normal(_OF_POSITIVE[function](x, *others))
        if 1 <= (last := (x, *others)[-1]).as_coeff_Add()[0] < 50:
            if function is sp.gamma and self.positive(x - 1):
                return (x - 1) * self._function(function, x - 1)
            if function is sp.polygamma and x in range(20) and self.positive(last - 1):
                step = (-1) ** x * sp.factorial(x) / (last - 1) ** (x + 1)
                return step + self._function(function, x, last - 1)
        if function in (sp.acot, sp.acoth) and 0 in self.signs(x):
            raise Undecidable(f"SymPy takes {function} to be odd, which it is not at 0")
        return self.rewrite(trusted(function(x, *others)))

    def _infinite(self, e: sp.Integral | sp.Sum) -> sp.Expr:
        """Normalise the body of an integral or series. It is never split: the parts may diverge."""
        variable, lower, upper = e.limits[0]
        lower, upper = (end if end in (sp.oo, -sp.oo) else self.tidy(end) for end in (lower, upper))
        integral = isinstance(e, sp.Integral)
        finite = [end for end in (lower, upper) if not end.is_infinite]
        if not all(self.signs(end) <= REAL if integral else end.is_integer for end in finite):
            return e
        declared = {"real": True} if integral else {"integer": True}
        if all(
            end == sp.oo or (end.is_finite and self.signs(end) <= {0, 1}) for end in (lower, upper)
        ):
            declared["positive" if integral else "nonnegative"] = True
        kind = ProbabilitySymbol if integral and (lower, upper) == (0, 1) else sp.Symbol
        x = kind(f"#x{len(e.atoms(sp.Integral, sp.Sum))}", **declared)
        if e.function.has(x, sp.DiracDelta):  # A delta may sit at an end, which x leaves out.
            return e
        body = self.tidy(substitute(e.function, {variable: x}))
        way = -1 if body.could_extract_minus_sign() else 1
        return body if body == 0 else way * e.func(way * body, (x, lower, upper))

    def _piecewise(self, e: sp.Piecewise) -> sp.Expr:
        (value, condition), *rest = e.args
        truth = self.truth(condition)
        if truth is not None:
            return self.normal(value if truth else sp.Piecewise(*rest) if rest else sp.nan)
        if any(v.has(sp.oo, -sp.oo, sp.zoo) and not has_limits(v) for v, _ in e.args):
            raise Undecidable("one case is infinite; check it on its own, with given")
        whole = isinstance(condition, sp.Eq | sp.Ne) and all(s.is_integer for s in condition.args)
        if not (rest and whole):
            return e
        value, other = self.normal(value), self.normal(sp.Piecewise(*rest))
        delta = self.normal(sp.KroneckerDelta(*condition.args))
        chosen = delta if isinstance(condition, sp.Eq) else 1 - delta
        return e if self.poles(value, other) else chosen * value + (1 - chosen) * other

    def absolute(self, argument: sp.Expr) -> sp.Expr:
        result = sp.S.One
        for factor, power in factorise(argument):
            found = self.signs(factor)
            way = 1 if found <= {0, 1} or (found <= REAL and power % 2 == 0) else 0
            way = -1 if found <= {0, -1} else way
            result *= (way * factor if way else sp.Abs(factor, evaluate=False)) ** power
        return result

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if exponent.is_Integer:
            return base**exponent
        base = tidy(base)
        if self.signs(base) == POSITIVE or (exponent.is_integer and 0 not in self.signs(base)):
            return self.exp(exponent * self.log(base))
        if exponent.is_Rational:
            factors = factorise(base)
            if all(f == 1 or (n % 2 == 0 and self.signs(f) <= REAL) for f, n in factors):
                return sp.Mul(*(self.absolute(f) ** (n * exponent) for f, n in factors))
        parts = sp.Add.make_args(exponent)
        if self.positive(*parts):  # Then even 0 obeys the usual law.
            return sp.Mul(*(base**part for part in parts))
        whole, rest = exponent.as_coeff_Add()
        # 0**0 is 1, and no multiple of 0.
        if whole.is_Integer and whole > 0 and 0 not in self.signs(base) & self.signs(exponent):
            return base**whole * base**rest
        return base**exponent

    def _may_lack_value(self, part: sp.Expr) -> bool:
        """Tell whether a product, or a sum's term, has a logarithm of 0 other than in y log y."""
        rest = part.as_coeff_Mul()[1]
        factors = sp.Mul.make_args(rest.args[0] if type(rest) is Total else rest)
        bare = (log for log in part.atoms(sp.log) if log.args[0] not in factors)
        return any(map(self.may_take_log_of_zero, bare))

    def exp(self, argument: sp.Expr) -> sp.Expr:
        result, parts = sp.S.One, all_terms(tidy(argument))
        # (y - 1) log 0 is 0 at y = 1, though neither of its two terms has a value.
        risky, safe = sp.sift(parts, self._may_lack_value, binary=True)
        if len(risky) > 1 and not all(isinstance(p.as_coeff_Mul()[1], sp.log) for p in risky):
            whole = sp.Add(*risky)
            result, parts = sp.exp(whole.collect(list(sp.ordered(whole.atoms(sp.log))))), safe
            if not isinstance(result, sp.exp):  # SymPy has parted them.
                raise Undecidable("an exponent holds logarithms of what may be 0")
        for term in parts:
            power, rest = term.as_coeff_Mul()
            if isinstance(rest, sp.log):
                result *= rest.args[0] ** sp.Rational(modest(power.p), power.q)
            else:
                result *= self.rewrite(sp.exp(term))
        return result

    def log(self, argument: sp.Expr) -> sp.Expr:
        result, rest = sp.S.Zero, sp.S.One
        for factor, power in factorise(argument):
            found = self.signs(factor)
            # A factor that may be 0 can go too: where it is, the logarithm is not defined.
            if found <= {0, -1}:
                factor, rest = -factor, -rest if power % 2 else rest
            elif found <= REAL and not found <= {0, 1} and power % 2 == 0:
                factor = sp.Abs(factor, evaluate=False)
            elif not found <= {0, 1}:
                rest *= factor**power
                continue
            result += power * self._log_of_positive(factor)
        rest, inverse = tidy(rest), tidy(1 / rest)
        # log(a / b) = -log(b / a), and both must take the same form.
        if rest != 1 and self.positive(rest) and next(sp.ordered([rest, inverse])) == inverse:
            return result - self.rewrite(sp.log(inverse))
        return result + self.rewrite(sp.log(rest))

    def _log_of_positive(self, factor: sp.Expr) -> sp.Expr:
        if factor.is_Integer and factor > 0:
            primes = sp.factorint(factor, limit=1000) if factor < 10**30 else {factor: 1}
            return sp.Add(*(n * sp.log(prime) for prime, n in primes.items()))
        if isinstance(factor, sp.exp) and self.signs(factor.args[0]) <= REAL:
            return factor.args[0]
        if factor.is_Pow and self.signs(factor.base) == POSITIVE and factor.exp.is_Rational:
            return factor.exp * self.log(factor.base)
        return self.rewrite(sp.log(factor))
