"""The integral against a measure as a SymPy expression, and the rules that `check` may use."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import sympy as sp

from ..expressions.calculus import Doubtful, Undecidable
from ..expressions.claims import equations_in, rounding, without_floats
from ..expressions.notation import BINDERS, KeptSum, fresh_indices, safely_bound, unfold


class RandomVariable(sp.Symbol):
    r"""A real function of the point, written without its argument: the $X$ of $\int X \, dP$."""

    def __new__(cls, name: str, **assumptions: bool) -> "RandomVariable":
        return super().__new__(cls, name, **{**assumptions, "real": True})


class Density(RandomVariable):
    r"""A positive function of the point: the $q$ of $\int \log q \, dP$."""

    def __new__(cls, name: str, **assumptions: bool) -> RandomVariable:
        return super().__new__(cls, name, **{**assumptions, "positive": True})


class AbstractMeasure(sp.Symbol):
    """A measure of which nothing is known but its name."""


class AbstractProbability(AbstractMeasure):
    """An abstract measure of mass 1."""


class MeasureIntegral(sp.Expr):
    r"""The integral of `integrand` against `measure`, unevaluated.

    Parameters
    ----------
    integrand : Expr
        Its `Density` and `RandomVariable` symbols vary from point to point; others are constants.
    measure : AbstractMeasure
    chosen : Measure, optional
        What `measure` stands for. `specialise` fills it in.

    Examples
    --------
    >>> print(sp.latex(MeasureIntegral(Density("q"), AbstractMeasure("mu"))))
    \int q \, d\mu
    """

    is_commutative = True
    is_number = False

    def __new__(cls, integrand: Any, measure: Any, chosen: Any = None) -> "MeasureIntegral":
        if not isinstance(measure, AbstractMeasure):
            raise TypeError(
                "measure must be an AbstractMeasure; choose a Measure for it with specialise, "
                "or call Measure.integral"
            )
        choice = () if chosen is None else (chosen,)
        self = super().__new__(cls, sp.sympify(integrand, strict=True), measure, *choice)
        if choice and sp.Tuple(*self.free_symbols).has(RandomVariable):
            raise ValueError(f"{self} is against a chosen measure; give each function a formula")
        return self

    integrand = property(lambda self: self.args[0])
    measure = property(lambda self: self.args[1])
    chosen = property(lambda self: self.args[2] if len(self.args) == 3 else None)

    @property
    def free_symbols(self) -> set[sp.Basic]:
        if self.chosen is None:
            return super().free_symbols
        return (self.integrand.free_symbols | self.chosen.free_symbols) - {self.chosen.x}

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        if self.chosen is None:
            return None
        if old != (x := self.chosen.x) and self.has(old) and new.has(x) and not old.has(x):
            raise ValueError(f"{new} holds {x}, the measure's own variable; rename one")
        return self if old == x else None

    def doit(self, **hints: Any) -> sp.Expr:
        return self if self.chosen is None else self.chosen.integral(self.integrand)

    def _latex(self, printer: Any) -> str:
        integrand = printer._print(self.integrand)
        if isinstance(self.integrand, sp.Add | KeptSum) or integrand.startswith("-"):
            integrand = rf"\left({integrand}\right)"
        counts = self.chosen is not None and self.chosen.is_counting
        name = r"\#" if counts else printer._print(self.measure)
        point = "" if self.chosen is None else f"({printer._print(self.chosen.x)})"
        return rf"\int {integrand} \, d{name}{point}"

    def _sympystr(self, printer: Any) -> str:
        return f"MeasureIntegral({printer._print(self.integrand)}, {self.measure})"


def integrable(integrand: sp.Expr, measure: AbstractMeasure) -> sp.Basic:
    r"""Return the hypothesis $\int |f| \, d\mu < \infty$ on an integrand $f$, for use in `given`.

    Examples
    --------
    >>> integrable(sp.log(Density("p")), AbstractMeasure("P"))
    MeasureIntegral(Abs(log(p)), P) < oo
    """
    size = MeasureIntegral(sp.Abs(integrand, evaluate=False), measure)
    return sp.Lt(size, sp.oo, evaluate=False)


def specialise(expression: sp.Expr, choices: Mapping[sp.Symbol, Any]) -> sp.Expr:
    """Choose a `Measure` for each abstract measure, and a formula for each density.

    Examples
    --------
    >>> from ce_lib.symbolic import Measure
    >>> k, mu, q = sp.Symbol("k"), AbstractMeasure("mu"), Density("q")
    >>> counting = Measure(k, density=1, support=sp.Range(4))
    >>> specialise(MeasureIntegral(q, mu), {mu: counting, q: k**2}).doit()
    14
    """
    formulas = {
        f: sp.sympify(choices[f], strict=True) for f in choices if isinstance(f, RandomVariable)
    }

    def choose(integral: MeasureIntegral) -> MeasureIntegral:
        missing = ({integral.measure} | integral.integrand.atoms(RandomVariable)) - set(choices)
        if missing:
            raise ValueError(f"choices has nothing for {', '.join(sorted(map(str, missing)))}")
        if (x := choices[integral.measure].x) in integral.integrand.free_symbols - set(formulas):
            raise ValueError(f"{x} is a constant in {integral}; give the Measure another variable")
        integrand = fresh_indices(integral.integrand, BINDERS).xreplace(formulas)
        return MeasureIntegral(integrand, integral.measure, choices[integral.measure])

    points = [choices[m].x for m in expression.atoms(AbstractMeasure) if m in choices]
    # The innermost comes first, since it binds the functions that it holds.
    return safely_bound(lambda e: e.replace(_is_integral, choose), expression, *points)


def _is_integral(part: sp.Basic) -> bool:
    return isinstance(part, MeasureIntegral)


def unfold_chosen(expression: sp.Basic) -> sp.Basic:
    """Make floats exact, and write out each integral against a chosen measure."""

    def write_out(part: MeasureIntegral) -> sp.Expr:
        if part.chosen is None:
            return part
        if rounding(part):  # It might be lost in a sum, and leave what looks exact.
            raise Doubtful(f"a float in {part} has been rounded; write it exactly")
        return safely_bound(part.chosen.written_out, part.integrand)

    exact = {n: without_floats(n) for n in expression.atoms(sp.Float) if not rounding(n)}
    return safely_bound(lambda e: e.replace(_is_integral, write_out), expression.xreplace(exact))


def name_abstract(
    sides: Iterable[sp.Expr],
    given: tuple[sp.Basic, ...],
    equal: Callable[[sp.Expr, sp.Expr], bool],
    *,
    strict: bool,
) -> list[sp.Expr] | None:
    """Replace the abstract integrals in `sides` by unknowns, or return None if that is unsafe.

    A relation between the results holds between the originals, but not conversely. `equal` proves
    that two integrands agree at every point. A `strict` inequality needs every integral finite.
    """
    if any(map(_ties_a_constant, equations_in(given))):
        raise Undecidable(
            "a hypothesis ties a constant to what varies under the integral sign; "
            "make it a RandomVariable, or define it with named(...)"
        )
    unknowns = dict(_finite_integrals(given))
    finite = list(unknowns)

    def multiple(
        integrand: sp.Expr, measure: sp.Symbol, known: Iterable[MeasureIntegral]
    ) -> sp.Expr | None:
        for other in known:
            ratios = {a / b for a in _constants(integrand) for b in _constants(other.integrand)}
            for ratio in sorted(ratios | {sp.S.One}, key=sp.default_sort_key):
                fits = other.measure == measure and ratio.is_real
                if fits and equal(integrand, ratio * other.integrand):
                    return ratio * unknowns[other]
        return None

    def split(integral: MeasureIntegral) -> tuple[sp.Expr, bool]:
        """Return the integral in terms of unknowns, and whether it may be infinite."""
        measure = integral.measure
        if (whole := multiple(integral.integrand, measure, finite)) is not None:
            return whole, False
        total = rest = sp.S.Zero
        for term in sp.Add.make_args(sp.expand(integral.integrand)):
            if isinstance(measure, AbstractProbability) and not term.has(RandomVariable):
                total += term
            elif (value := multiple(term, measure, finite)) is not None:
                total += value
            else:
                rest += term
        if rest == 0:
            return total, False
        if (value := multiple(rest, measure, unknowns)) is None:
            constant, shape = rest.as_independent(RandomVariable, as_Add=False)
            constant, shape = (constant, shape) if constant.is_real else (sp.S.One, rest)
            unknowns[MeasureIntegral(shape, measure)] = unknown = _unknown(shape)
            value = constant * unknown
        return total + value, True

    named = []
    for side in sides:
        integrals = list(filter(_is_integral, sp.preorder_traversal(side)))
        # A bound index, or an integral inside another, would be cut loose from its meaning.
        binds = side.has(sp.Derivative, *BINDERS)
        if binds or any(each.integrand.has(MeasureIntegral) for each in integrals):
            return None
        parts = {each: split(each) for each in integrals}
        # What holds of every finite value holds at infinity only by continuity. Two allow oo - oo.
        outer = [f for f in side.atoms(sp.Function) if f.has(MeasureIntegral)]
        powers = [p for p in side.atoms(sp.Pow) if p.exp.has(MeasureIntegral)]
        outer += [p for p in powers if not p.base.is_positive]  # 0**t jumps at t = 0
        continuous = not strict and all(isinstance(f, sp.exp | sp.log | sp.Abs) for f in outer)
        if sum(parts[each][1] for each in integrals) > (1 if continuous else 0):
            return None
        named.append(side.xreplace({each: value for each, (value, _) in parts.items()}))
    return named


def _unknown(integrand: sp.Expr) -> sp.Dummy:
    return sp.Dummy(real=True) if integrand.is_real else sp.Dummy(complex=True)


def _ties_a_constant(equation: sp.Eq) -> bool:
    """Tell whether an equation may make a plain symbol vary: u = 2 X may, and Y = a X does not."""
    sides = unfold(sp.Tuple(*equation.args))
    sides = sides.xreplace({each: sp.Dummy() for each in sides.atoms(MeasureIntegral)})
    varying = sides.atoms(RandomVariable)
    defines = sides[0] in varying and len(varying) > 1 and not sides[1].has(sides[0])
    return bool(varying) and sides.free_symbols != varying and not defines


def _finite_integrals(given: Iterable[sp.Basic]) -> Iterator[tuple[MeasureIntegral, sp.Expr]]:
    """Yield each integral that a hypothesis makes finite, with its value or a name for it."""
    for fact in given:
        if isinstance(fact, sp.Eq | sp.Lt) and isinstance(fact.lhs, MeasureIntegral):
            integrand, value = unfold(fact.lhs.integrand), unfold(fact.rhs)
            if isinstance(fact, sp.Lt) and isinstance(fact.lhs.integrand, sp.Abs):
                inside = unfold(fact.lhs.integrand.args[0])
                yield MeasureIntegral(inside, fact.lhs.measure), _unknown(inside)
            elif isinstance(fact, sp.Eq) and value.is_real and not value.has(RandomVariable):
                yield MeasureIntegral(integrand, fact.lhs.measure), value


def _constants(integrand: sp.Expr) -> set[sp.Expr]:
    terms = sp.Add.make_args(sp.expand(integrand))
    return {term.as_independent(RandomVariable, as_Add=False)[0] for term in terms}
