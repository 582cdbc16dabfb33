"""Derive the value of an integral, a series or a limit, with the conditions on which it rests."""

from contextlib import suppress
from typing import Any

import sympy as sp

from ..expressions.calculus import Undecidable, differentiate, first_cases, has_limits
from ..expressions.deadline import tick, watched
from ..expressions.notation import scope, substitute

_ENTIRE = sp.exp | sp.sin | sp.cos | sp.sinh | sp.cosh | sp.erf | sp.erfc
_LEVELLING = sp.erf | sp.erfc | sp.tanh | sp.atan  # On the real line, smooth and with limits.
_X = sp.Dummy("x", positive=True)  # Every limit is taken as this tends to infinity.
_LOGARITHMS = {sp.log(_X): 0, sp.log(sp.log(_X)): -1}  # In order, below every positive power.


def _is_real(quantity: sp.Expr) -> bool:
    """Tell whether a quantity is real wherever it has a value."""
    return all(part.is_real for part in quantity.as_numer_denom())


def _is_used(part: sp.Expr, whole: sp.Expr) -> bool:
    """Tell whether the whole has a value only if the part has: not so in a case or in 0 log 0."""
    strict = isinstance(whole, sp.Add | sp.Mul | sp.Pow | _ENTIRE | _LEVELLING)
    return part == whole or (strict and any(_is_used(part, each) for each in whole.args))


def _rank(term: sp.Expr) -> Any:
    """Order the positive powers and the logarithms of x by their growth; anything else is None."""
    base, power = term.as_base_exp()
    return power if base == _X and power.is_Rational and power > 0 else _LOGARITHMS.get(term)


def _fastest(scale: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Find the term that grows fastest in a sum of ranked terms, after its coefficient."""
    terms = [term.as_independent(_X, as_Add=False) for term in sp.Add.make_args(scale)]
    if any(_rank(term) is None for _, term in terms):
        raise Undecidable("no rule gives the rate at which a part of a limit grows")
    top = max((term for _, term in terms), key=_rank)
    return sp.Add(*(coefficient for coefficient, term in terms if term == top)), top


class Working:
    """The value of an integral, series or limit, by rules that have no exceptional parameters.

    The value holds wherever each quantity in ``needs`` stands in its relation to 0. A problem
    of any other shape raises ``Undecidable``.
    """

    def __init__(self, problem: sp.Expr) -> None:
        self.needs: list[tuple[sp.Expr, str]] = []
        parts = scope(problem)
        if not parts or isinstance(problem, sp.Product) or has_limits(parts.body):
            raise Undecidable("no rule gives this product, or a nested integral, series or limit")
        body, (x,), ends, _ = parts
        if not all(end in (sp.oo, -sp.oo) or _is_real(end) for end in ends):
            raise Undecidable("an end of an integral, series or limit may not be real")
        with watched():
            if isinstance(problem, sp.Integral):
                self.value = self._integral(body, x, *ends)
            elif isinstance(problem, sp.Sum):
                self.value = sp.Add(*(self._series(t, x, *ends) for t in sp.Add.make_args(body)))
            else:
                sides = [1 if side == "+" else -1 for side in str(problem.args[3])]
                self.value, *others = (self._towards(body, x, ends[0], side) for side in sides)
                self.needs += [(other - self.value, "==") for other in others]

    def _positive(self, quantity: sp.Expr) -> None:
        if quantity.is_nonpositive or not _is_real(quantity):
            raise Undecidable("no rule applies: a part may be unbounded, singular or not real")
        self.needs.append((quantity, ">"))

    def _series(self, term: sp.Expr, k: sp.Symbol, first: sp.Expr, last: sp.Expr) -> sp.Expr:
        """Sum a polynomial in n times z**n, or times z**n / n!, by differentiating in z.

        The series of the zeta function and of the logarithm are known too.
        """
        if not (first.is_integer and last == sp.oo):
            raise Undecidable("a series must run upwards from a whole number")
        n, z = sp.Dummy(integer=True, nonnegative=True), sp.Dummy()
        constant, rest = term.as_independent(k, as_Add=False)
        base, power = rest.as_base_exp()
        if first == 1 and base == k and not power.has(k):
            self._positive(-power - 1)
            return constant * sp.zeta(-power)
        base, power = (k * rest).as_base_exp()
        if first == 1 and power == k and not base.has(k):
            self._positive(1 - sp.Abs(base))
            return -constant * sp.log(1 - base)
        factors = list(sp.Mul.make_args(substitute(term, {k: first + n})))
        if exponential := 1 / sp.factorial(n) in factors:
            factors.remove(1 / sp.factorial(n))
        polynomial = ratio = sp.S.One
        for factor in factors:
            base, power = factor.as_base_exp()
            start, slope = power.subs(n, 0), power.diff(n)
            if not factor.has(n) or (factor.is_polynomial(n) and not power.has(n)):
                polynomial *= factor
            elif base.has(n) or slope.has(n) or not power.is_polynomial(n):
                raise Undecidable("no rule gives the value of this series")
            else:
                polynomial, ratio = polynomial * base**start, ratio * base**slope
                if not all(part.is_integer and part.is_nonnegative for part in (start, slope)):
                    self.needs.append((base, "!="))
        if not exponential:
            self._positive(1 - sp.Abs(ratio))
        total, moment = sp.S.Zero, sp.exp(z) if exponential else 1 / (1 - z)
        for coefficient in reversed(sp.Poly(polynomial, n).all_coeffs()):
            total, moment = total + coefficient * moment, z * moment.diff(z)
        return total.xreplace({z: ratio})

    def _integral(self, body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """Take SymPy's antiderivative, if it is smooth in the range and has the right slope."""
        for kink in sp.ordered(a for a in body.atoms(sp.Abs) if a.has(x)):
            return self._split(body, x, low, high, kink)
        factor, body = sp.factor_terms(body).as_independent(x, as_Add=False)
        order, rate = sp.Wild("order", exclude=[x]), sp.Wild("rate", exclude=[x])
        found = sp.powsimp(body, combine="exp").match(x**order * sp.exp(-rate * x)) or {}
        if (low, high) == (0, sp.oo) and len(found) == 2:  # Euler's integral
            self._positive(shape := found[order] + 1)
            self._positive(found[rate])
            same = body - x ** found[order] * sp.exp(-found[rate] * x)
            self.needs.append((substitute(same, {x: _X}), "=="))
            return factor * sp.gamma(shape) / found[rate] ** shape
        z = sp.Dummy()  # Beside a real variable, SymPy would split each absolute value into cases.
        primitive = first_cases(sp.Integral(substitute(body, {x: z}), z).doit()).xreplace({z: x})
        inside, width = (low + high * _X) / (1 + _X), high - low
        if low.is_infinite or high.is_infinite:
            inside = sum(sp.sign(e) * _X ** sp.sign(e) if e.is_infinite else e for e in (low, high))
            width = sp.sign(high if high.is_infinite else -low)
        for part in (body, primitive):
            self._smooth(part, body, x, inside)
        self.needs.append((substitute(differentiate(primitive, x) - body, {x: inside}), "=="))
        primitive = sp.expand_mul(primitive)
        upper = self._towards(primitive, x, high, -width)
        return factor * (upper - self._towards(primitive, x, low, width))

    def _split(self, body: Any, x: sp.Symbol, low: Any, high: Any, kink: sp.Abs) -> sp.Expr:
        """Integrate on each side of the kink of |x - c|, which must lie inside the range."""
        (line,) = kink.args
        slope = line.coeff(x)
        centre = x - slope * line
        if slope not in (1, -1) or centre.has(x) or not (centre.is_real and x.is_real):
            raise Undecidable("no rule gives an integral with this absolute value")
        for width in (centre - low, high - centre):
            if width != sp.oo:
                self._positive(width)
        left, right = (body.xreplace({kink: sign * (x - centre)}) for sign in (-1, 1))
        return self._integral(left, x, low, centre) + self._integral(right, x, centre, high)

    def _smooth(self, part: sp.Expr, body: sp.Expr, x: sp.Symbol, inside: sp.Expr) -> None:
        """Require a part to be analytic in the range. A constant of the body has a value."""
        if part.is_Atom or (not part.has(x) and _is_used(part, body)):
            return
        first = substitute(part.args[0], {x: inside})
        levelling = isinstance(part, _LEVELLING) and _is_real(first)
        if part.is_Pow and part.exp.is_integer:
            self.needs += [] if part.exp.is_nonnegative else [(first, "!=")]
        elif part.is_Pow or (part.func is sp.log and len(part.args) == 1):
            self._positive(first)
        elif not (levelling or isinstance(part, sp.Add | sp.Mul | _ENTIRE)):
            raise Undecidable(f"no rule gives an integral that needs {type(part).__name__}")
        for argument in part.args:
            self._smooth(argument, body, x, inside)

    def _towards(self, body: sp.Expr, x: sp.Symbol, end: sp.Expr, side: Any) -> sp.Expr:
        near = sp.sign(end) * _X if end.is_infinite else end + side / _X
        return self._limit(substitute(body, {x: near}))

    def _limit(self, e: sp.Expr) -> sp.Expr:
        parts = sp.Add.make_args(e)
        if len(parts) > 1:
            parts = sp.Add.make_args(sp.Add(*map(self._growth_apart, parts)))
        leads = list(map(self._lead, parts))
        for _, scale in leads:
            if scale != 0:
                self._positive(-_fastest(scale)[0])
        return sp.Add(*(coefficient for coefficient, scale in leads if scale == 0))

    def _growth_apart(self, term: sp.Expr) -> sp.Expr:
        """Write c log(u) as c s + c log(u / exp(s)), so that a real s may cancel another term."""
        constant, rest = term.as_independent(_X, as_Add=False)
        if rest.func is not sp.log or len(rest.args) > 1 or rest in _LOGARITHMS:
            return term
        _, scale = self._lead(rest.args[0])
        bounded = sp.log(sp.expand_mul(rest.args[0] * sp.exp(-scale)))
        return sp.Add(*(constant * part for part in (*sp.Add.make_args(scale), bounded)))

    def _lead(self, e: sp.Expr, depth: int = 3) -> tuple[sp.Expr, sp.Expr]:
        """Find c, which may be 0, and a real sum s of ranked terms: e / exp(s) tends to c."""
        tick()
        if not e.has(_X):
            return e, sp.S.Zero
        coefficient, scale = self._lead_by_parts(e, depth)
        if coefficient == 0 and scale == 0 and depth:
            with suppress(Undecidable):  # L'Hopital's rule, against a negative power of x.
                slope, rate = self._lead(differentiate(e, _X), depth - 1)
                if (power := rate / sp.log(_X) + 1).is_Rational and power < 0:
                    return slope / power, power * sp.log(_X)
        return coefficient, sp.expand(scale)

    def _lead_by_parts(self, e: sp.Expr, depth: int) -> tuple[sp.Expr, sp.Expr]:
        if e == _X:
            return sp.S.One, sp.log(_X)
        if isinstance(e, sp.exp) or (e.is_Pow and e.exp.has(_X)):
            base, power = e.as_base_exp() if e.is_Pow else (sp.E, e.exp)
            self._positive(self._lead(base, depth)[0])
            terms = sp.Add.make_args(sp.expand(power * sp.log(base)))
            split = (term.as_independent(_X, as_Add=False) for term in terms)
            scale = sp.Add(*(c * t for c, t in split if _rank(t) is not None and _is_real(c)))
            return sp.exp(self._limit(sp.Add(*terms) - scale)), scale
        if not isinstance(e, sp.Add | sp.Mul | sp.Pow | sp.log | _ENTIRE | _LEVELLING):
            raise Undecidable(f"no rule gives a limit of {type(e).__name__}")
        (c, scale), *others = leads = [self._lead(part, depth) for part in e.args]
        if e.is_Mul:
            return sp.Mul(*(c for c, _ in leads)), sp.Add(*(scale for _, scale in leads))
        if e.is_Add:
            for _, other in others:
                scale = other if self._exceeds(other, scale) else scale
            return sp.Add(*(c for c, other in leads if sp.expand(other - scale) == 0)), scale
        if e.is_Pow and _is_real(e.exp):
            if not e.exp.is_integer:
                self._positive(c)
            elif not e.exp.is_nonnegative:
                self.needs.append((c, "!="))
            return c**e.exp, e.exp * scale
        if others or (isinstance(e, sp.tanh | sp.atan) and not _is_real(e.args[0])):
            raise Undecidable(f"no rule gives this limit of {type(e).__name__}")
        if isinstance(e, sp.log):
            self._positive(c)
            if scale == 0:
                return sp.log(c), scale
            rate, term = _fastest(scale)
            return rate, sp.log(term)
        if isinstance(e, _LEVELLING) and self._exceeds(scale, sp.S.Zero):
            self._positive((way := -1 if c.is_nonpositive else 1) * c)
            return e.func(way * sp.oo), sp.S.Zero
        if isinstance(e, sp.sin | sp.cos) and e.args[0].is_real and self._exceeds(scale, sp.S.Zero):
            return sp.S.Zero, sp.log(sp.log(_X))  # It is bounded, so it is nothing beside log x.
        return e.func(self._limit(e.args[0])), sp.S.Zero

    def _exceeds(self, scale: sp.Expr, other: sp.Expr) -> bool:
        """Tell whether the first of two scales is the greater."""
        if (gap := sp.expand(scale - other)) == 0:
            return False
        rate = _fastest(gap)[0]
        if not (rate.is_nonnegative or rate.is_nonpositive):
            raise Undecidable("which term of a limit leads may depend on its parameters")
        self._positive(rate if rate.is_nonnegative else -rate)
        return bool(rate.is_nonnegative)
