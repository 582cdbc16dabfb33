"""Put values into an inequality that is already proved, after showing that they are allowed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from ..expressions.calculus import Undecidable
from ..expressions.claims import SIGNS, Hypothesis, as_expression, read, read_hypotheses
from ..expressions.notation import Family, free_scalars, unfold
from ..expressions.printing import plain
from ..expressions.symbols import Index, upper_end
from .algebra import Algebra
from .domain import is_defined
from .proving import prove


@dataclass(frozen=True)
class Instance:
    """A chain of ``lines``, proved under ``given``, whose ends stand in ``relation``."""

    lines: tuple[sp.Expr, ...]
    relation: str
    given: tuple[Any, ...]
    values: Mapping[Any, Any]

    def __post_init__(self) -> None:
        if self.relation == "=":
            raise ValueError("only an inequality can be used; an identity needs no naming")
        quantities = _quantities(unfold(sp.Tuple(*self.lines, *self.given)))
        for key, value in self.values.items():
            if key not in quantities:
                raise ValueError(f"{key} is not a symbol or a whole vector of this inequality")
            if isinstance(key, sp.IndexedBase) != isinstance(value, sp.IndexedBase | Family):
                raise TypeError("replace a symbol by an expression, and a vector by a vector")
            if not isinstance(key, sp.IndexedBase):
                as_expression(value)


def as_instances(using: Any) -> tuple[Instance, ...]:
    """Accept an instance, a verdict or a derivation, or several."""
    several = using if isinstance(using, list | tuple) else [using]
    if not all(isinstance(each, Instance) or hasattr(each, "at") for each in several):
        raise TypeError("using takes what check or Derivation has proved, or its .at({...})")
    return tuple(each if isinstance(each, Instance) else each.at({}) for each in several)


def verified(instance: Instance, claim: sp.Expr, hypotheses: list[Hypothesis]) -> Hypothesis:
    """Return what an instance says under a claim's hypotheses, or raise `Undecidable`.

    The lemma was proved only where each of its lines is defined, so that must be shown too. The
    result holds for every value of each index that is not free in the claim.
    """
    lines, values = [read(line) for line in instance.lines], instance.values
    steps = (instance.lines[: n + 1] for n in range(1, len(lines)))  # Each has its own reading.
    assumed = [h for so_far in steps for h in read_hypotheses(instance.given, *so_far)]
    algebra = Algebra(hypotheses)
    every: dict[Index, Index] = {}

    def fill(e: Any) -> sp.Expr:
        if isinstance(e, sp.Indexed):
            return freed(read(values.get(e.base, e.base)[tuple(map(fill, e.indices))]))
        if e.is_Symbol:
            return freed(read(sp.sympify(values.get(e, e))))
        return e.func(*map(fill, e.args)) if e.args else e

    def freed(e: sp.Expr) -> sp.Expr:
        for k in free_scalars(e):
            if isinstance(k, Index) and k not in {*free_scalars(claim), *every.values()}:
                every.setdefault(k, _new_index(k.size, k.name))
        return e.xreplace(every)

    def require(fact: sp.Basic) -> None:
        sides = fact.args if isinstance(fact, Relational) else ()
        defined = sides and all(is_defined(algebra, side, fill) for side in sides)
        if not (defined and prove(fill(fact.lhs) - fill(fact.rhs), SIGNS[fact.rel_op], hypotheses)):
            raise Undecidable(f"the inequality used needs {plain(fact)}, which was not shown here")

    for quantity in sp.ordered(_quantities(sp.Tuple(*lines, *(h.relation for h in assumed)))):
        if isinstance(quantity, sp.IndexedBase):
            shape = values.get(quantity, quantity).shape
            if not shape or tuple(shape) != tuple(map(fill, quantity.shape or ())):
                raise Undecidable(f"{quantity} must be replaced by a vector of its own length")
            quantity = quantity[tuple(map(_new_index, shape))]
        if not _fits(algebra, quantity, fill(quantity)):
            raise Undecidable(f"{plain(fill(quantity))} was not shown to be in {quantity}'s range")
        if end := upper_end(quantity):
            require((sp.Le if end.reached else sp.Lt)(quantity, end.value, evaluate=False))
    for h in assumed:
        require(h.relation.xreplace({k: _new_index(fill(n)) for k, n in h.general.items()}))
    if not all(is_defined(algebra, line, fill) for line in lines):
        raise Undecidable("the inequality used was not shown to be defined at these values")
    if any(algebra.signs(algebra.tidy(k.size)) != {1} for k in every):
        raise Undecidable("the inequality used has an index whose range may be empty")
    result = sp.Rel(fill(lines[0]), fill(lines[-1]), instance.relation, evaluate=False)
    return Hypothesis(result, {k: k.size for k in every.values() if result.has(k)})


def _quantities(e: sp.Basic) -> set[Any]:
    """Find the symbols and vectors on which a proof may rest: those in an index's range too."""
    hidden = (_quantities(k.size) for k in e.atoms(Index))
    return free_scalars(e).union(e.atoms(sp.IndexedBase), *hidden)


def _new_index(size: sp.Expr, name: str = "k") -> Index:
    """Make an index that no hypothesis mentions, so that what is shown of it holds for all."""
    return Index(f"{name}#{sp.Dummy().dummy_index}", size)


def _fits(algebra: Algebra, quantity: sp.Expr, value: sp.Expr) -> bool:
    """Tell whether a value has every property that SymPy assumes of a quantity."""
    found = algebra.signs(algebra.tidy(value))
    names = {-1: "negative", 0: "zero", 1: "positive"}
    lacks = {name: False for sign, name in names.items() if sign not in found}
    shown = sp.Dummy(real=True, integer=value.is_integer or None, **lacks)
    declared = quantity.assumptions0.items()
    return is_defined(algebra, value) and all(getattr(shown, f"is_{f}") is t for f, t in declared)
