"""Measures on the real line: a density on a support, plus atoms."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp

from ..expressions.claims import without_floats
from ..expressions.deadline import OutOfTime, time_limit
from ..expressions.notation import free_scalars, substitute, unfold
from ..expressions.printing import latex
from ..expressions.symbols import Index, is_probability
from .cases import Case, by_cases
from .integration import add_up, integrate_function
from .layers import Layers
from .regions import is_integer

SECONDS = 60


class Measure(sp.Basic):
    r"""A measure on the real line: a density on a support, plus atoms.

    The measure of a set $A$ is the integral of `density` over the part of $A$ in `support`, plus
    the masses of the atoms in $A$.

    Parameters
    ----------
    x : Symbol
        The variable in which `density` is written.
    density : Expr
        Against length on intervals, and against counting on integers or a finite set.
    support : Set
        An interval, ``Range``, ``Naturals0``, ``Naturals``, ``Integers``, a finite set, or a union.
    atoms : dict
        The mass at each of finitely many points. Points that coincide add their masses.

    Examples
    --------
    >>> x = sp.Symbol("x", real=True)
    >>> wet = sp.Interval(0, sp.oo)
    >>> rain = Measure(x, density=sp.exp(-x) / 4, support=wet, atoms={0: 0.75})
    >>> rain.mass(sp.FiniteSet(0)), rain.mass(sp.Interval(1, sp.oo)), rain.integral(x)
    (3/4, exp(-1)/4, 1/4)
    """

    def __new__(
        cls,
        x: sp.Symbol,
        density: Any = None,
        support: sp.Set | None = None,
        atoms: Mapping[Any, Any] | None = None,
    ) -> "Measure":
        if not isinstance(x, sp.Symbol):
            raise TypeError(f"x must be a SymPy Symbol, not {x!r}")
        if density == 0 or support is sp.S.EmptySet or (density is None and support is None):
            density, support = 0, sp.S.EmptySet
        if density is None or support is None:
            raise ValueError("give density and support together, or only atoms={point: mass}")
        density = sp.sympify(density, strict=True)
        support = sp.sympify(support) if isinstance(support, range | set | frozenset) else support
        if not isinstance(support, sp.Set):
            raise TypeError(f"expected a SymPy set such as sp.Interval(0, 1), not {support!r}")
        if density.has(sp.DiracDelta):
            raise ValueError("density holds a DiracDelta; give point masses as atoms={point: mass}")
        if density.is_negative or density.has(sp.nan, sp.zoo, sp.I):
            raise ValueError(f"density is {density}; it must be finite, real and not negative")
        masses: dict[sp.Expr, sp.Expr] = Counter()
        atoms = {} if atoms is None else atoms
        for pair in atoms.items() if hasattr(atoms, "items") else atoms:  # or SymPy's pairs
            point, mass = sp.sympify(tuple(pair), strict=True)
            if any(e is sp.nan or e.is_real is False for e in (point, mass)) or mass.is_negative:
                raise ValueError(
                    f"atoms has mass {mass} at {point}; both must be finite and real, "
                    "and the mass not negative"
                )
            masses[point] += mass
        pairs = sp.Tuple(*masses.items())
        if x in support.free_symbols | pairs.free_symbols:
            raise ValueError(f"support and atoms must not depend on the variable {x}")
        _layers("", x, density, support, pairs)  # refuses a set of any other kind
        return super().__new__(cls, x, density, support, pairs)

    x = property(lambda self: self.args[0], doc="The variable.")
    density = property(lambda self: self.args[1], doc="The density on the support.")
    support = property(lambda self: self.args[2], doc="Where the density applies.")

    @property
    def point_masses(self) -> dict[sp.Expr, sp.Expr]:
        """The atoms, as a dict. (SymPy already uses the name `atoms` for a method.)"""
        return dict(self.args[3])

    @property
    def is_counting(self) -> bool:
        """Whether this counts the points of its support."""
        return self.density == 1 and not self.point_masses and not self.support.has(sp.Interval)

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return super().free_symbols - {self.x}

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> "Measure":
        if old == self.x:
            return self
        if self.x in new.free_symbols - old.free_symbols and self.has(old):
            raise ValueError(f"{new} holds {self.x}, the measure's own variable; rename one")
        result = Measure(self.x, *(part.subs(old, new) for part in self.args[1:]))
        # An interval that shrinks to a point has no length, but SymPy makes it a set to be counted.
        shrunk = self.support.has(sp.Interval) and not result.support.has(sp.Interval)
        return Measure(self.x, atoms=result.point_masses) if shrunk else result

    def mass(self, subset: sp.Set = sp.Reals) -> sp.Expr:
        """Return the measure of `subset`: an interval, a finite set, integers, or a union."""
        return self._integral(sp.S.One, subset)

    def integral(self, f: Any) -> sp.Expr:
        """Return the integral of `f`, an expression in `x`: its mean, if the mass is 1."""
        return self._integral(sp.sympify(f, strict=True), sp.Reals)

    def _integral(self, f: sp.Expr, subset: sp.Set) -> sp.Expr:
        def compute(case: Case, own: Layers, function: sp.Expr, *sets: Layers) -> sp.Expr:
            return add_up(
                part
                for piece, (weight, *indicators) in own.pieces(case, *sets, pointwise=True)
                if any(indicators) and weight != 0
                for part in integrate_function(function, weight, piece)
            )

        members = subset.args if isinstance(subset, sp.Union) else (subset,)
        indicators = (Measure(self.x, 1, member) for member in members)
        return evaluate(compute, {"the measure": self}, f, *indicators)

    def written_out(self, f: sp.Expr) -> sp.Expr:
        """Return the sums and ordinary integrals that the integral of `f` stands for."""
        own = _layers("the measure", *self.args)
        gaps = [b[0] - a[1] - int(own.counted) for a, b in pairwise(own.spans)]
        may_overlap = not all(gap.is_extended_nonnegative for gap in gaps)
        if may_overlap or _may_cancel(f, [self.density, *own.atoms.values()], self.x):
            return self.integral(f)
        if f.has(sp.sin, sp.cos) or any(p.base.is_negative for p in f.atoms(sp.Pow)):
            self.integral(f)  # refuses waves whose sum or integral converges only conditionally
        operator = sp.Sum if own.counted else sp.Integral
        return sp.Add(
            *(operator(f * self.density, (self.x, low, high)) for low, high, _ in own.spans),
            *(m * substitute(f, {self.x: at}) for at, m in own.atoms.items() if not m.is_zero),
        )

    def conditions(self) -> list[sp.Basic]:
        """Return what the parameters must obey: spans run upwards, and no atom is negative."""
        own = _layers("the measure", *self.args)
        return [size >= 0 for size in own.sizes() if not size.is_extended_nonnegative]

    def is_dominated_by(self, other: "Measure") -> bool | sp.Basic:
        """Return whether each set that `other` ignores is ignored here, or the condition for it."""

        def compute(case: Case, own: Layers, reference: Layers) -> sp.Expr:
            return sp.Integer(int(own.escapes(reference, case) is None))

        answer = sp.piecewise_fold(evaluate(compute, {"the measure": self, "other": other}))
        condition = sp.false
        for holds, test in reversed(answer.args or [(answer, sp.true)]):
            condition = test | condition if holds else ~test & condition
        condition = sp.simplify_logic(condition, deep=False)
        return bool(condition) if condition in (sp.true, sp.false) else condition

    def density_against(self, reference: "Measure") -> sp.Expr:
        """Return the Radon–Nikodym derivative in `x`, taken to be 0 off the support."""

        def compute(case: Case, own: Layers, base: Layers) -> sp.Expr:
            own.refuse_escape(own.escapes(base, case))
            # Single points come first, since they override the interval around them.
            pieces = sorted(base.pieces(case, base, own), key=lambda p: p[0].kind == "interval")
            branches = [
                (above / below, piece.as_condition())
                for piece, (_, below, above) in pieces
                if below != 0 and (above != 0 or piece.kind != "interval")
            ]
            return sp.Piecewise(*branches, (0, True))

        return evaluate(compute, {"the measure": self, "reference": reference})

    def _latex(self, printer: Any) -> str:
        show, x = printer._print, printer._print(self.x)

        def times(factor: sp.Expr, unit: str) -> str:
            text = rf"\left({show(factor)}\right)" if factor.is_Add else show(factor)
            return unit if factor == 1 else rf"{text} \, {unit}"

        parts = [times(m, rf"\delta_{{{show(at)}}}") for at, m in self.point_masses.items()]
        if self.density != 0:
            unit = f"d{x}" if self.support.has(sp.Interval) else rf"d\#({x})"
            parts.append(rf"{times(self.density, unit)} \ \text{{on}}\ {show(self.support)}")
        return " + ".join(parts) or "0"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {latex(self)}$"

    def _sympystr(self, printer: Any) -> str:
        parts = [str(self.x)]
        if self.density != 0:
            parts.append(f"density={self.density}, support={self.support}")
        if self.point_masses:
            parts.append(f"atoms={self.point_masses}")
        return f"Measure({', '.join(parts)})"


def _may_cancel(f: sp.Expr, weights: list[sp.Expr], x: sp.Symbol) -> bool:
    """Tell whether `f` may divide by 0 where there is no mass: q / p times p is q, but adds 0."""
    real = {x: sp.Dummy(real=True)}  # The support may belie a declared sign.
    f = unfold(f).xreplace(real).replace(sp.log, lambda _: sp.Dummy())  # 0 log(q / 0) is 0.
    divides = any(p.base.is_zero is not False and not p.exp.is_nonnegative for p in f.atoms(sp.Pow))
    return divides and any(unfold(weight).xreplace(real).is_zero is None for weight in weights)


def _layers(name: str, x: sp.Symbol, density: sp.Expr, support: sp.Set, pairs: Any) -> Layers:
    """Sort a support into intervals, runs of integers and single points, which become atoms."""
    intervals: list[Any] = []
    runs: list[Any] = []
    points = []
    for member in support.args if isinstance(support, sp.Union) else (support,):
        if isinstance(member, sp.Interval):
            ends = [(member.start, member.left_open), (member.end, member.right_open)]
            intervals.append((member.start, member.end, [end for end, is_open in ends if is_open]))
        elif member in (sp.Naturals0, sp.Naturals, sp.Integers):
            runs.append((member.inf, member.sup, []))
        elif isinstance(member, sp.Range) and member.step == 1:
            runs.append((member.start, member.stop - 1, []))
        elif isinstance(member, sp.Range) and all(end.is_Integer for end in member.args):
            points += list(member)
        elif isinstance(member, sp.FiniteSet) or member is sp.S.EmptySet:
            points += member.args
        else:
            raise ValueError(f"{member} is not an interval, a run of integers or a finite set")
    if intervals and (runs or points):
        raise ValueError(f"{support} mixes intervals with single points; give those as atoms")
    atoms = Counter(dict(pairs))
    for at in {without_floats(point): point for point in points}.values():  # 1 and 1.0 are one
        in_run = sp.Or(*((low <= at) & (at <= high) for low, high, _ in runs if is_integer(at)))
        atoms[at] += sp.Piecewise((0, in_run), (substitute(density, {x: at}), True))
    return Layers(name, x, density, not intervals, intervals + runs, atoms)


def evaluate(
    compute: Callable[..., sp.Expr], measures: Mapping[str, Measure], *functions: sp.Expr
) -> sp.Expr:
    """Call ``compute(case, *layers, *functions)`` in every case, and join the answers.

    Its arguments share one real variable, and have real parameters and no floats. A function may
    be a Measure, as the indicator of a set, which is not presumed to have any points.
    """
    for name, measure in measures.items():
        if not isinstance(measure, Measure):
            raise TypeError(f"{name} must be a Measure, not {type(measure).__name__}")
    variable = next(iter(measures.values())).x
    x = _Variable(variable.name, real=True)
    everything = sp.Tuple(*measures.values(), *(f.xreplace({variable: x}) for f in functions))
    parameters = free_scalars(everything) & everything.free_symbols  # not the measures' variables
    real = {s: _Variable(s.name, real=True) for s in parameters if s.is_real is None}

    def cleaned(e: sp.Basic, own: sp.Symbol) -> sp.Basic:
        e = unfold(without_floats(e))
        e = e.replace(sp.Contains, lambda point, members: members.as_relational(point))
        e = e.rewrite([sp.beta, sp.catalan], sp.gamma)  # beta(a, a + 1) turns into catalan
        e = e.xreplace({**real, own: x})
        # A normalising constant is a parameter: its own variable and its limits are not ours.
        sums = e.atoms(sp.Sum, sp.Integral)
        bound = {x}.union(*(z.variables for z in sums))
        return e.xreplace({z: _stand_in(z) for z in sums if not z.free_symbols & bound})

    def apart(name: str, measure: Measure) -> Layers:
        # Atoms at 0.5 and 1/2 now coincide, and a new Measure adds their masses.
        return _layers(name, *Measure(*(cleaned(part, measure.x) for part in measure.args)).args)

    layers = [apart(*named) for named in measures.items()]
    rest = [apart("", f) if isinstance(f, Measure) else cleaned(f, variable) for f in functions]
    entries = {e for e in everything.atoms(sp.Indexed) if e.free_symbols <= everything.free_symbols}
    fractions = list(filter(is_probability, sp.ordered(parameters | entries)))
    closed = [s for s in fractions if not s.is_positive]
    declared = [1 - s for s in fractions if s.is_positive]
    declared += [s.size - s for s in sp.ordered(parameters) if isinstance(s, Index)]
    powers = [(p, each) for each in layers for p in sp.ordered(each.density.atoms(sp.Pow))]
    powers = [(p, each) for p, each in powers if not p.base.has(x)]
    divisors = [p.base for p, m in powers if p.exp.is_negative and not m.density.has(sp.Piecewise)]
    start = Case(positive=tuple(declared), nonzero=tuple(divisors))
    start = start.presuming(fact for each in layers for fact in each.presumptions())
    # What is declared to reach 0 or 1 may take a mass to 0, so those values are cases of their own.
    edges = closed + [1 - s for s in closed if any(e.has(s) for e in everything.atoms(sp.Add))]
    edges += [p.base for p, _ in powers if p.base.is_nonnegative]

    def in_case(case: Case) -> sp.Expr:
        for edge in edges:
            case.without_presumptions().is_zero(edge)
        return compute(case, *layers, *rest)

    try:
        with time_limit(SECONDS):
            answer = by_cases(in_case, start.presuming(1 - s for s in closed))
    except OutOfTime:
        raise ValueError(
            f"no answer after {SECONDS} seconds; give some parameters values"
        ) from None
    original = {dummy: symbol for symbol, dummy in real.items()}
    original |= {} if variable in parameters else {x: variable}
    return with_constants(answer).xreplace(original)


class _Variable(sp.Dummy):
    """A stand-in for a user's symbol, which error messages print under the same name."""

    def _sympystr(self, printer: Any) -> str:
        return self.name


@lru_cache(maxsize=256)
def _stand_in(constant: sp.Expr) -> _Variable:
    variable = _Variable(str(constant), real=True)
    variable.constant = constant
    return variable


def with_constants(e: sp.Expr) -> sp.Expr:
    """Put back the sums and integrals that `evaluate` has treated as parameters."""
    return e.xreplace({s: getattr(s, "constant", s) for s in e.atoms(_Variable)})
