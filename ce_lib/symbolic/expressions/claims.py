"""Turn what a user typed into an exact claim, with no name, float or derivative left in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps, to_str
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from .calculus import Doubtful, Undecidable, is_series, work_out
from .notation import BINDERS, Named, free_scalars, fresh_indices, unfold
from .symbols import Index

# The signs of left minus right that each relation allows.
SIGNS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
_TYPED_DIGITS = 12  # A float with more digits than this came out of a calculation.


def as_expression(value: Any) -> sp.Expr:
    """Accept numbers, expressions and matrices. Text is refused, since SymPy would run it."""
    if isinstance(value, sp.MatrixBase):
        return sp.ImmutableMatrix(value)
    try:
        expression = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expression = None
    if not isinstance(expression, sp.Expr):
        raise TypeError(f"expected a number, a SymPy expression or a Matrix, not {value!r}")
    return expression


def _digits(number: sp.Float) -> int:
    return min(_TYPED_DIGITS, prec_to_dps(number._prec))


def _is_rounded(number: sp.Float) -> bool:
    return sp.Float(to_str(number._mpf_, _digits(number)), precision=number._prec) != number


def _fraction(number: sp.Float) -> sp.Rational:
    if not _is_rounded(number):
        return sp.Rational(to_str(number._mpf_, _digits(number)))
    simple = sp.Rational(number).limit_denominator(10**6)
    return simple if sp.Float(simple, precision=number._prec) == number else sp.Rational(number)


def without_floats(expression: Any) -> Any:
    """Read 0.1 as exactly a tenth, and the float nearest to a third as 1/3."""
    return expression.xreplace({number: _fraction(number) for number in expression.atoms(sp.Float)})


def as_hypotheses(given: Any) -> tuple[Boolean, ...]:
    """Accept one relation or several, and split conjunctions."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    facts: list[Boolean] = []
    for fact in given if several else [given]:
        if isinstance(fact, bool):
            raise TypeError(f"given holds {fact}; write sp.Eq(a, b) for a == b, sp.Ne for !=")
        if fact is sp.true:
            continue
        if not isinstance(fact, Boolean) or isinstance(fact, sp.Symbol):
            raise TypeError(f"given holds {fact!r}, which is not an equality or an inequality")
        if isinstance(fact, sp.Contains):
            fact = fact.args[1].as_relational(fact.args[0])
        facts += sp.ordered(fact.args) if isinstance(fact, sp.And) else [fact]
    return tuple(facts)


@dataclass(frozen=True)
class Hypothesis:
    """A relation that holds for every value of each general index below its size.

    An ``unclear`` index may be meant as one value or as all. A proof takes it as one and a
    counterexample as all, so that the verdict is right under both readings.
    """

    relation: Boolean
    general: dict[sp.Symbol, sp.Expr]
    unclear: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)


def rounding(*expressions: sp.Basic) -> float:
    """Find the relative error to allow for floats that were rounded, or 0 if none was."""
    rounded = filter(_is_rounded, sp.Tuple(*expressions).atoms(sp.Float))
    return max((10.0 ** (2 - _digits(number)) for number in rounded), default=0.0)


def as_typed(expression: Any) -> Any:
    """Make numbers and indices exact, but leave names, kept forms and derivatives standing."""
    expression = fresh_indices(without_floats(expression), BINDERS)
    return expression.xreplace({k: _as_index(k) for k in expression.atoms(sp.Idx)})


def read(expression: Any) -> Any:
    return work_out(unfold(as_typed(expression)))


def _as_index(k: sp.Idx) -> sp.Expr:
    if k.lower is None:
        return k.label
    if not (k.upper - k.lower).is_finite:
        raise Undecidable(f"give the index {k} a finite range, or none")
    return Index(k.name, k.upper - k.lower + 1) + k.lower


def read_hypotheses(given: Iterable[Boolean], *claim: sp.Basic) -> list[Hypothesis]:
    hypotheses = quantify(list(map(read, given)), sp.Tuple(*claim))
    sizes = sp.Tuple(*(size for h in hypotheses for size in (h.general | h.unclear).values()))
    if sizes.has(Index, *(k for h in hypotheses for k in h.general)):
        raise Undecidable("in a hypothesis, the range of one index may not depend on another")
    return hypotheses


def quantify(facts: list[Boolean], claim: sp.Tuple) -> list[Hypothesis]:
    """Decide which indices mean "for every": subscripts that nothing else singles out."""
    free = _names(_with_sizes(claim))
    facts = [_with_ranges(fact, facts, unfold(claim)) for fact in facts]
    singled = free.union(*(_names(free_scalars(fact) - _running(fact)) for fact in facts))
    singled |= _names(k for f in facts for k in _subscripts(f) if not _admits(k, Index("k", 1)))
    # With j != k, and both free in the claim and bound nowhere in it, there is no doubt at all.
    settled = (_restricted(facts) & free) - _names(_variables(claim, sp.Sum, sp.Product))
    hypotheses = []
    for fact in facts:
        sizes = {k: size for k, size in _subscripts(fact).items() if k.name not in settled}
        general = {k: size for k, size in sizes.items() if k.name not in singled}
        unclear = {k: size for k, size in sizes.items() if k.name in singled}
        hypotheses.append(Hypothesis(fact, general, unclear))
    return hypotheses


def _admits(k: sp.Symbol, every: sp.Expr) -> bool:
    """Tell whether k may take every value: if it is declared positive, it says nothing of q[0]."""
    return all(getattr(every, f"is_{fact}") is holds for fact, holds in k.assumptions0.items())


def _with_sizes(expression: sp.Basic) -> set[sp.Symbol]:
    """Find the free scalars, and those on which the range of a free index or a label depends."""
    free = free_scalars(expression)
    labels = {vector.label for vector in expression.atoms(sp.IndexedBase)}
    ends = [k.size for k in free | labels if isinstance(k, Index)]
    ends += [end for k in free if isinstance(k, sp.Idx) for end in k.args[1:]]
    return free.union(*map(_with_sizes, ends))


def _names(symbols: Iterable[Any]) -> set[str]:
    return {symbol.name for symbol in symbols}


def _variables(expression: sp.Basic, *kinds: type) -> set[Any]:
    return {v for e in expression.atoms(*kinds) for v in getattr(e, "variables", e.args[1:2])}


def _subscripts(fact: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """Find the free indices in subscripts, each with the size of its range."""
    sizes: dict[sp.Symbol, sp.Expr] = {}
    for entry in sp.ordered(fact.atoms(sp.Indexed)):
        places = zip(entry.indices, entry.base.shape or (), strict=False)
        inside = free_scalars(sp.Tuple(*entry.indices))
        sizes |= dict(places) | {k: k.size for k in inside if isinstance(k, Index)}
    return {k: sizes[k] for k in sp.ordered(sizes.keys() & free_scalars(fact))}


def _running(fact: Boolean) -> set[sp.Symbol]:
    """Find the indices that run: in a definition such as u[k] = z[k] - z[c], only k does."""
    defines = isinstance(fact, sp.Eq) and isinstance(fact.lhs, sp.Symbol | sp.Indexed)
    return set(_subscripts(fact.lhs if defines else fact))


def _restricted(facts: list[Boolean]) -> set[str]:
    """Name the symbols with a hypothesis to themselves, such as j != k."""
    return _names(s for fact in facts if not fact.has(sp.Indexed) for s in free_scalars(fact))


def _loose(fact: Boolean) -> dict[sp.Symbol, sp.Indexed]:
    """Find each plain index in a hypothesis about a vector of no declared length, and its entry."""
    sizes = set().union(*(sp.Tuple(*s.limits).free_symbols for s in fact.atoms(sp.Sum)))
    free = free_scalars(fact) - sizes - set(_subscripts(fact))
    return {k: e for e in sp.ordered(fact.atoms(sp.Indexed)) for k in e.indices if k in free}


def _with_ranges(fact: Boolean, facts: list[Boolean], claim: sp.Tuple) -> Boolean:
    """Let a loose k in q[k] < 1 run as far as the claim's sums over q do."""
    whole = sp.Tuple(claim, *facts)
    for k, entry in _loose(fact).items():
        axis = entry.indices.index(k)
        ranges = {
            sp.Tuple(*ends)
            for operation in whole.atoms(sp.Sum, sp.Product)
            for variable, *ends in operation.limits
            for other in operation.atoms(sp.Indexed)
            if other.base == entry.base and other.indices[axis : axis + 1] == (variable,)
        }
        if len(ranges) == 1 and k.name not in _names(free_scalars(claim)) | _restricted(facts):
            ((lower, upper),) = ranges
            count = upper - lower + 1
            if lower.is_Integer and count.is_integer and count.free_symbols <= whole.free_symbols:
                every = Index(k.name, count) + lower
                if _admits(k, every):
                    fact = fact.xreplace({k: every})
    return fact


def wider_reading(claim: sp.Tuple, given: tuple[Boolean, ...], hypotheses: list[Hypothesis]) -> str:
    """Say how a hypothesis may be meant more widely than a counterexample is made to obey it."""
    bound = _variables(claim, sp.Sum, sp.Product, sp.Integral, sp.Limit)
    whole = sp.Tuple(claim, *given)
    sloped = sp.Tuple(*whole.atoms(sp.Derivative)).atoms(AppliedUndef)
    for typed, h in zip(given, hypotheses, strict=True):
        fact, literal = h.relation, free_scalars(h.relation) - {*h.general, *h.unclear}
        # No range is known for the k in x[k + 1], nor in a name that is made from no vector.
        places = [k for entry in fact.atoms(sp.Indexed) for k in entry.indices]
        places += [name.args[2] for name in typed.atoms(Named)]
        vague = (bound | free_scalars(sp.Tuple(*places))) - free_scalars(claim)
        # One about f(t) settles the matter only if f is read nowhere else, not even nearby.
        for part in [*_loose(fact).values(), *fact.atoms(AppliedUndef)]:
            others = whole.atoms(sp.Indexed, AppliedUndef) - {part} | sloped
            vague |= free_scalars(part) if _owner(part) in map(_owner, others) else set()
        for s in sp.ordered(literal & vague):
            return (
                f"a hypothesis about {s} may mean one value of it or all; for all, make it about "
                "a vector, and an index made with index(...)"
            )
    return ""


def _owner(part: sp.Expr) -> Any:
    return part.base if isinstance(part, sp.Indexed) else part.func


def equations_in(given: Iterable[Boolean]) -> set[sp.Eq]:
    """Find the hypotheses that are equations, and the equations among alternatives."""
    parts = (
        part for fact in given for part in ([fact] if fact.is_Relational else fact.atoms(sp.Eq))
    )
    return {part for part in parts if isinstance(part, sp.Eq)}


def _refuse_complex_values(whole: sp.Tuple) -> None:
    """Keep a real variable real, since a body is unfolded as if it were: im(keep(x)) becomes 0."""
    places = [p for s in whole.atoms(sp.Subs) for p in zip(s.variables, s.point, strict=True)]
    places += [p for each in whole.atoms(sp.Integral) if unfold(each) != each for p in each.limits]
    for variable, *values in sp.ordered(places):
        parts = (part for value in values for part in unfold(value).as_numer_denom())
        if variable.is_real and not all(part.is_extended_real for part in parts):
            raise Undecidable(f"{variable} is real, but is given a value that may not be")


def refuse_ambiguity(sides: sp.Tuple, given: tuple[Boolean, ...]) -> None:
    """Refuse claims that a reader could take in two ways."""
    whole = sp.Tuple(*sides, *given)
    scalars = {s for s in _with_sizes(whole) if not isinstance(s, sp.Dummy)}
    _refuse_namesakes(scalars, whole.atoms(sp.IndexedBase), map(_owner, whole.atoms(AppliedUndef)))
    if any(s.is_commutative is False or s.is_finite is False for s in scalars):
        raise Undecidable("symbols must stand for ordinary, finite numbers")
    if any(len(limit) < 3 for each in whole.atoms(sp.Integral) for limit in each.limits):
        raise Undecidable("an integral without limits is fixed only up to a constant")
    for series in filter(is_series, as_typed(whole).atoms(sp.Sum, sp.Product)):
        ends = [end for limit in series.limits for end in unfold(limit)[1:]]
        if not all(end.is_integer or end.is_infinite for end in ends):
            raise Undecidable("declare the finite limit of a series to be a whole number")
    _refuse_complex_values(whole)
    equations = equations_in(given)
    sums, free = sides.atoms(sp.Sum, sp.Product), free_scalars(sides)
    for operation in sp.ordered(sums | whole.atoms(sp.Derivative, sp.Integral, sp.Limit, sp.Subs)):
        body = operation.args[0]
        for v in getattr(operation, "variables", operation.args[1:2]):
            _refuse_namesakes(s for s in {v, *free_scalars(body)} if type(s) is not sp.Dummy)
            if isinstance(v, sp.Indexed) and not isinstance(operation, sp.Derivative):
                raise Undecidable(f"the variable {v} is an entry of a vector; use a plain symbol")
            if not (operation in sums and v in free):
                _refuse_dependence(body, v, equations)
    for operation in sp.ordered(whole.atoms(sp.Sum, sp.Product)):
        for v, lower, upper in operation.limits:
            # A formula's own index may stand for any of its range that entries(...) was given.
            alike = [k for e in equations for k in e.atoms(Index) if k.size == upper - lower + 1]
            indices = _names([v, *alike] if isinstance(v, sp.Dummy) else [v])
            _refuse_tied(operation.function, v.name, _defined_by(indices, equations, _names(free)))
    for name, _, subscripts, arguments in (each.args for each in sp.ordered(whole.atoms(Named))):
        for v, value in zip(name.slots, (*subscripts, *arguments), strict=True):
            if v != value and v.is_integer:
                _refuse_tied(name.template, v, _defined_by({v.name}, equations, _names(free)))
            elif v != value:
                _refuse_dependence(name.template, v, equations)


def _defined_by(indices: set[str], equations: set[sp.Eq], free: set[str]) -> set[sp.Symbol]:
    """Find the scalars that are defined in terms of an index, as u is by u = z[k].

    Indices go by name, since named(...) gives each sum a copy of its own. Unless k is free in the
    claim, z[k] = u defines nothing: it holds for every k.
    """
    definitions = [(e.lhs, e.rhs, indices) for e in equations]
    definitions += [(e.rhs, e.lhs, indices & free) for e in equations]
    tied: set[sp.Symbol] = set()
    for s, value, sources in definitions * len(equations):
        is_case = s.is_integer and isinstance(value, sp.Symbol)  # Such as j = k.
        uses = _names(free_scalars(value)) & (sources | _names(tied))
        if isinstance(s, sp.Symbol) and uses and not is_case:
            tied.add(s)
    return tied


def _refuse_namesakes(*groups: Iterable[Any]) -> None:
    for group in groups:
        seen: dict[str, Any] = {}
        for thing in group:
            if seen.setdefault(thing.name, thing) != thing:
                raise Doubtful(
                    f"two different symbols are called {thing.name}; make it once and use it "
                    "throughout"
                )


def _refuse_dependence(body: sp.Expr, variable: sp.Expr, equations: set[sp.Eq]) -> None:
    """Refuse a body that a chain of equations, of whatever length, ties to the variable."""
    start = getattr(variable, "base", variable)
    tied: set[Any] = set()
    for equation in [*equations] * len(equations):
        # A size or an index links nothing, unless it is being defined or is the variable.
        scalars = free_scalars(equation) - _running(equation) - set(_loose(equation))
        linked = {s for s in scalars if not s.is_integer or s in (start, *equation.args)}
        linked |= set(map(_owner, equation.atoms(sp.Indexed, AppliedUndef)))
        if linked & {start, *tied}:
            tied |= linked - {start}
        own = [entry for entry in equation.atoms(sp.Indexed) if entry.base == start]
        if len(own) > 1 and not equation.has(sp.Sum):
            tied.add(start)  # Entries of the variable's own vector are tied to each other.
    _refuse_tied(body, variable, tied)


def _refuse_tied(body: sp.Expr, variable: Any, tied: set[Any]) -> None:
    if inside := sorted(str(thing) for thing in tied if body.has(thing)):
        raise Doubtful(
            f"a hypothesis ties {inside[0]} to {variable}, so it may or may not be meant to vary "
            "with it; define it with named(...) instead"
        )
