"""Expressions that are shown one way and mean another: names, and forms kept as written."""

from collections.abc import Callable
from contextlib import suppress
from itertools import permutations
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.symbol import Str

BINDERS = sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs


class Notation(sp.Expr):
    """An expression that SymPy leaves alone, and whose value is its ``meaning``."""

    is_number = False

    @property
    def meaning(self) -> sp.Expr:
        raise NotImplementedError

    def doit(self, **hints: Any) -> sp.Expr:
        return unfold(self).doit(**hints)

    def _eval_is_commutative(self) -> bool:
        return not self.has(sp.MatrixExpr)

    def _eval_derivative(self, variable: sp.Expr) -> sp.Expr:
        return unfold(self).diff(variable)

    def _eval_evalf(self, precision: int) -> sp.Expr:
        return unfold(self)._evalf(precision)


class Name(Str):
    """A name, with the expression and the slots that it was given, which no rewriting reaches."""

    def __new__(cls, name: str, template: sp.Expr, slots: tuple[Any, ...]) -> "Name":
        self = super().__new__(cls, name)
        self.template, self.slots = template, slots
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.template, self.slots

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, sp.Tuple(*self.slots)


class Named(Notation):
    """``Named(name, meaning, subscripts, arguments)``, such as q_k or softplus(z)."""

    @property
    def meaning(self) -> sp.Expr:
        return self.args[1]

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr:
        name, meaning, *shown = self.args
        return Named(name, meaning.subs(old, _shield_floats(new)), *sp.Tuple(*shown).subs(old, new))


class Kept(Notation):
    """An expression on which arithmetic is recorded and not carried out."""

    _op_priority = 20.0  # Above SymPy's own, so that x + keep(y) comes here too.

    @property
    def meaning(self) -> sp.Expr:
        return self.args[0]

    def __add__(self, other: Any) -> sp.Expr:
        return _join(KeptSum, self, other)

    def __radd__(self, other: Any) -> sp.Expr:
        return _join(KeptSum, other, self)

    def __sub__(self, other: Any) -> sp.Expr:
        # Piecewise subtracts SymPy's 0 from a condition, and divides by its 1, until it settles.
        return self if other is sp.S.Zero else _join(KeptSum, self, KeptNegative(_exact(other)))

    def __rsub__(self, other: Any) -> sp.Expr:
        return _join(KeptSum, other, KeptNegative(self))

    def __mul__(self, other: Any) -> sp.Expr:
        return _join(KeptProduct, self, other)

    def __rmul__(self, other: Any) -> sp.Expr:
        # Sum and Integral multiply their bodies by 1, which is not the author's writing.
        return self if other == 1 else _join(KeptProduct, other, self)

    def __truediv__(self, other: Any) -> sp.Expr:
        return self if other is sp.S.One else KeptQuotient(self, _exact(other))

    def __rtruediv__(self, other: Any) -> sp.Expr:
        return KeptQuotient(_exact(other), self)

    def __neg__(self) -> sp.Expr:
        return KeptNegative(self)


class KeptSum(Kept):
    @property
    def meaning(self) -> sp.Expr:
        return sp.Add(*self.args)


class KeptProduct(Kept):
    @property
    def meaning(self) -> sp.Expr:
        return sp.Mul(*self.args)


class KeptQuotient(Kept):
    @property
    def meaning(self) -> sp.Expr:
        return sp.Mul(self.args[0], sp.Pow(self.args[1], -1))


class KeptNegative(Kept):
    @property
    def meaning(self) -> sp.Expr:
        return sp.Mul(-1, self.args[0])


def _exact(value: Any) -> sp.Expr:
    return sp.sympify(value, strict=True)


def _shield_floats(expression: Any) -> Any:
    """Stop SymPy from rounding where a name hides it: it would make sigmoid(40.0) exactly 1."""
    floats = expression.atoms(sp.Float)
    return expression.xreplace(
        {n: Named(Name(str(n), n, ()), n, sp.Tuple(), sp.Tuple()) for n in floats}
    )


def _join(kind: type[Kept], left: Any, right: Any) -> sp.Expr:
    return kind(*(left.args if type(left) is kind else [_exact(left)]), _exact(right))


def keep(expression: Any) -> sp.Expr:
    """Stop SymPy from tidying an expression into its surroundings.

    Sums, differences, products and quotients with the result stay in the order written, and
    functions of it are not evaluated. The checker sees through it.

    Examples
    --------
    >>> z = sp.Symbol("z", real=True)
    >>> sp.log(keep(sp.exp(z)))
    log(exp(z))
    >>> keep(z) + 1 - z
    z + 1 - z
    """
    return Kept(_exact(expression))


def unfold(expression: Any) -> Any:
    """Replace every name and kept form by its meaning, leaving plain SymPy.

    Examples
    --------
    >>> z = sp.Symbol("z", real=True)
    >>> unfold(keep(z) + 1 - z)
    1
    """
    if isinstance(expression, Named):
        return unfold(expression.meaning)
    if not expression.has(Notation):
        return expression
    rebuilt = expression.func(*map(unfold, expression.args))
    return rebuilt.meaning if isinstance(rebuilt, Notation) else rebuilt


class Scope(NamedTuple):
    """A sum, integral or the like, taken apart. ``bind`` puts the first three together again."""

    body: Any
    variables: tuple[Any, ...]
    outside: tuple[Any, ...]
    bind: Callable[..., Any]


def scope(expression: Any) -> Scope | None:
    """Take apart an expression that binds a variable; of several sums, take the outermost."""
    kind, parts = expression.func, expression.args
    if isinstance(expression, sp.Sum | sp.Product | sp.Integral) and len(parts[-1]) == 3:
        body = kind(*parts[:-1]) if len(parts) > 2 else parts[0]
        return Scope(body, parts[-1][:1], parts[-1][1:], lambda b, v, ends: kind(b, (*v, *ends)))
    if isinstance(expression, sp.Limit):
        return Scope(parts[0], parts[1:2], parts[2:3], lambda b, v, at: kind(b, *v, *at, parts[3]))
    if isinstance(expression, sp.Subs):
        if any(parts[2][m].has(parts[1][n]) for m, n in permutations(range(len(parts[1])), 2)):
            raise ValueError("one substitution feeds another; make them one at a time")
        return Scope(parts[0], tuple(parts[1]), tuple(parts[2]), kind)
    if measure := getattr(expression, "chosen", None):
        return Scope(sp.Tuple(*parts), (measure.x,), (), lambda b, *_: kind(*b))
    return None


def free_scalars(expression: sp.Basic) -> set[sp.Symbol]:
    """Find the free symbols, leaving out vectors and their entries."""
    if isinstance(expression, sp.Symbol | sp.Idx):
        return {expression}
    if bound := scope(expression):
        inside = free_scalars(bound.body) - set(bound.variables)
        return inside.union(*map(free_scalars, bound.outside))
    parts = expression.args[isinstance(expression, sp.IndexedBase) :]
    return set().union(*map(free_scalars, parts))


def fresh_indices(expression: Any, kinds: tuple[type, ...] = (sp.Sum, sp.Product)) -> Any:
    """Give each sum and product, or each binder of these ``kinds``, a variable of its own.

    No substitution is then captured, and no declared sign is used where the range belies it.
    """
    if not expression.has(*kinds):
        return expression
    if not (isinstance(expression, kinds) and (bound := scope(expression))):
        return expression.func(*(fresh_indices(part, kinds) for part in expression.args))
    body, variables, ends, bind = bound
    new = {v: sp.Dummy(v.name, integer=True) for v in variables}
    if not isinstance(expression, sp.Sum | sp.Product):  # Two copies of a limit must stay equal.
        new = {v: sp.Dummy(v.name, dummy_index=0, real=v.is_real) for v in variables}
    outside = [fresh_indices(end, kinds) for end in ends]
    return bind(substitute(fresh_indices(body, kinds), new), list(new.values()), outside)


def safely_bound(build: Callable[[Any], Any], body: Any, *points: sp.Symbol) -> Any:
    """Build on a body, unless SymPy would free a variable that it binds, or one of ``points``."""
    with suppress(RecursionError):  # On some runs SymPy never finishes sorting lifted conditions.
        if not (result := build(body)).has(sp.Piecewise):
            return result
        fresh = fresh_indices(_exact(body), BINDERS)
        bound = {*fresh.atoms(sp.Symbol), *points} - free_scalars(fresh)
        if not bound & free_scalars(sp.Tuple(result, build(fresh))):
            return result
    raise ValueError(
        "SymPy would lift a Piecewise out of the inner sum that binds its index; write "
        "one sum over both indices, or do without it (0 log 0 is 0 already)"
    )


def substitute(expression: Any, values: dict[Any, Any]) -> Any:
    """Replace free symbols all at once, renaming any bound variable that would capture one."""
    if expression in values:
        return values[expression]
    if isinstance(expression, sp.IndexedBase):  # Its label may equal a scalar of the same name.
        values = {old: new for old, new in values.items() if old != expression.label}
    values = {old: new for old, new in values.items() if old != new and expression.has(old)}
    if not values:
        return expression
    incoming = sp.Tuple(*values.values())
    if bound := scope(expression):
        body, variables, outside, bind = bound
        inner = {old: new for old, new in values.items() if old not in variables}
        for v in variables if inner else ():
            if v in free_scalars(incoming):
                inner[v] = sp.Dummy(v.name + "'", **v.assumptions0)
        ends = [substitute(end, values) for end in outside]
        return bind(substitute(body, inner), [inner.get(v, v) for v in variables], ends)
    if isinstance(expression, sp.Derivative | sp.Integral):  # The calculus comes first.
        renamed = len({v for v in incoming if v.is_Dummy and not expression.has(v)}) == len(values)
        filled = values.keys() & set(expression.variables) and not renamed
        if filled or incoming.has(*(getattr(v, "base", v) for v in expression.variables)):
            return sp.Subs(expression, list(values), incoming)
    result = expression.func(*(substitute(part, values) for part in expression.args))
    if isinstance(expression, sp.Interval) and isinstance(result, sp.FiniteSet):
        raise ValueError(f"{expression} would shrink to a point, which a measure counts; use subs")
    return result


class Family:
    """An expression with slots, to be filled as ``q[k]`` or ``f(x)``."""

    # Without this Python would iterate by indexing, for ever.
    __iter__ = None

    def __init__(self, name: str | None, expression: Any, variables: tuple[Any, ...]) -> None:
        self.name, self.expression, self.variables = name, _exact(expression), variables

    def __repr__(self) -> str:
        return (
            f"{self.name or 'a vector'} with {', '.join(map(str, self.variables))} still to fill in"
        )

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return tuple(variable.size for variable in self.variables)

    def __getitem__(self, indices: Any) -> sp.Expr:
        return self._fill(sp.Tuple(*indices if isinstance(indices, tuple) else [indices]), ())

    def __call__(self, *arguments: Any) -> sp.Expr:
        return self._fill((), sp.Tuple(*arguments))

    def _refuse_unfaithful(self, slot: Any) -> None:
        # An entry may hide in a sum, and a new vector would move the variable of a derivative.
        if isinstance(slot, sp.IndexedBase) and not self.expression.has(sp.Derivative):
            alike = self.expression.atoms(sp.IndexedBase)
        elif isinstance(slot, sp.Symbol | sp.Idx):
            alike = free_scalars(self.expression)
        else:
            raise ValueError("a slot must be a symbol, or a vector if there is no derivative")
        if slot not in alike and slot.name in {each.name for each in alike}:
            raise ValueError(f"two different symbols are called {slot.name}; make it only once")

    def _fill(self, subscripts: Any, arguments: Any) -> sp.Expr:
        for slot, value in zip(self.variables, (*subscripts, *arguments), strict=True):
            if slot != value:
                self._refuse_unfaithful(slot)

        def fill(parts: sp.Tuple) -> sp.Expr:
            values = dict(zip(self.variables, parts[1:], strict=True))
            return substitute(fresh_indices(parts[0]), values)

        parts = sp.Tuple(self.expression, *subscripts, *arguments)
        if self.name is None:
            return safely_bound(fill, parts)
        meaning = safely_bound(fill, _shield_floats(parts))
        name = Name(self.name, self.expression, self.variables)
        return Named(name, meaning, sp.Tuple(*subscripts), sp.Tuple(*arguments))


def named(name: str, expression: Any, *variables: sp.Symbol) -> Any:
    """Give an expression a name, which is shown in its place and which the checker unfolds.

    Parameters
    ----------
    name : str
        The name, in LaTeX.
    expression : Expr
        What it stands for.
    *variables : Symbol
        Slots, filled by ``q[k]`` to show subscripts or by ``f(x)`` to show arguments. With
        none, the result is itself an expression.

    Examples
    --------
    >>> x = sp.Symbol("x", positive=True)
    >>> f = named("f", x - 1 - sp.log(x), x)
    >>> f(2), unfold(f(2))
    (f(2), 1 - log(2))
    """
    family = Family(name, expression, variables)
    return family if variables else family()


def entries(expression: Any, *indices: sp.Symbol) -> Family:
    """Make the nameless vector whose entry $k$ is ``expression``, to pass to a formula.

    Examples
    --------
    >>> from ce_lib.symbolic import index, positive, real_vector
    >>> k, z, T = index("k", 3), real_vector("z", 3), positive("T")
    >>> entries(z[k] / T, k)[0]
    z[0]/T
    """
    return Family(None, expression, indices)
