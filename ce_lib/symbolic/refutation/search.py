"""Search for a point at which a claim fails, and note all else that the points show."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ..expressions.calculus import Doubtful, has_limits
from ..expressions.claims import Hypothesis
from ..expressions.symbols import is_probability
from . import balls
from .balls import Undefined, Unknown, Value, mp
from .evaluation import Cell, Point
from .sampling import EDGES, EdgeSampler, Sampler, as_sympy, declaration, instances

BITS, _MOST_BITS = 500, 4000
_FIRST_ROUNDS, _ALL_ROUNDS = 8, 120  # Points tried before a proof is sought, and after it fails.
_FEW, _CHEAP_EDGES = 4, len(EDGES) - 2
_MOST_WORK = 40_000  # Operations, after which a run of points is cut short.


class Sides(NamedTuple):
    """The two sides of a claim as the prover reads them, and the same two as they were typed."""

    read: sp.Tuple
    typed: sp.Tuple


@dataclass
class Counterexample(Exception):
    """A point at which the hypotheses hold and the claim certainly fails."""

    point: Point
    sides: Sides


def infinite(side: sp.Expr) -> int:
    return {sp.oo: 1, -sp.oo: -1}.get(side, 0)


@dataclass
class Search:
    """Tries points on a claim, which has one pair of sides or, for a matrix, several."""

    pairs: list[Sides]
    wanted: set[int]  # The signs that left minus right may have.
    hypotheses: list[Hypothesis]
    rounded: float  # The relative error to allow for rounded floats, or 0 if there are none.
    premises: list[Sides]  # Those of the hypotheses, which reading must not have changed either.
    witnessed: bool = False  # Whether the hypotheses held, and both sides had a value, anywhere.
    doubts: list[str] = field(default_factory=list)  # Reasons not to believe a proof.

    def __post_init__(self) -> None:
        self.whole = sp.Tuple(*(side for pair in self.pairs for side in pair))
        self.ordinary = Sampler(self.whole, self.hypotheses)
        self.edges = EdgeSampler(self.whole, self.hypotheses)
        self.slow = has_limits(self.whole)  # An integral is slow to evaluate: it gets fewer points.

    def first(self) -> None:
        """Try the points that every claim must pass, whether or not it has a proof."""
        # Inequalities fail at edges, and closed probabilities are there for the edges' sake.
        edgy = self.wanted != {0} or any(map(_is_closed, self.whole.atoms(sp.Symbol)))
        self._run(self.ordinary.points(range(_FEW if self.slow else _FIRST_ROUNDS)))
        self._run(self.edges.points(range(_CHEAP_EDGES if edgy and not self.slow else _FEW)))

    def further(self, until_witness: bool) -> None:
        """Try many more, then long vectors, then a precision that shows a minute difference."""
        rounds = range(_FEW, 3 * _FEW) if self.slow else range(_FIRST_ROUNDS, _ALL_ROUNDS)
        self._run(self.ordinary.points(rounds), until_witness)
        if not (until_witness or self.slow):
            self._run(self.edges.points(range(_FEW, len(EDGES))))
            with mp.workprec(_MOST_BITS):
                self._run(self.ordinary.points(range(3)))

    def _run(self, points: Iterator[Point], until_witness: bool = False) -> None:
        work, most = 0, math.inf if self.slow else _MOST_WORK
        for point in points:
            self._try(point)
            work += point.work
            constant = not (point.cells or self.hypotheses)
            if (self.witnessed and until_witness) or constant or work > most:
                break

    def _try(self, point: Point) -> None:
        for premise in self.premises:
            with suppress(Unknown):
                _values(point, premise)
        try:
            for sides in (sides for sides in self.pairs if self.fails(point, sides)):
                if not point.estimated:
                    self._require_allowed(point)
                    raise Counterexample(point, sides)
                if not self.whole.has(AppliedUndef):  # Such a function is drawn anew at each node.
                    left, right = (shown(point, side, 6) for side in sides.read)
                    found = f"makes the left side {left} and the right side {right}"
                    raise Doubtful(f"a numerical estimate {found}{_at(point.cells)}")
            self.witnessed = True
        except Undefined:
            self._note_boundary(point)
        except Unknown:
            if point.contradicted:
                self.doubts += ["SymPy's value for an integral, series or limit was not confirmed"]

    def _require_allowed(self, point: Point) -> None:
        """Raise ``Unknown`` where a hypothesis as typed has no value, as keep(t) / t at 0."""
        sizes = {k: size for h in self.hypotheses for k, size in h.general.items()}
        singled = [k for k in sizes if (k, ()) in point.cells]
        if not all(0 <= point.whole(k) < point.whole(sizes[k]) for k in singled):
            raise Unknown
        facts = [Hypothesis(f, {k: sizes[k] for k in sizes if f.has(k)}) for _, f in self.premises]
        try:
            for fact, bound in instances(point, facts):
                point.value(sp.Add(*fact, evaluate=False), bound)
        except Undefined:
            raise Unknown from None

    def fails(self, point: Point, sides: Sides) -> bool:
        """Tell whether the claim fails by more than the error bound, or raise ``Unknown``."""
        a, b = _values(point, sides)
        if any(ends := [infinite(side) for side in sides.read]):
            return (ends[0] > ends[1]) - (ends[0] < ends[1]) not in self.wanted
        both = [balls.ball(a), balls.ball(b)]
        if self.wanted != {0} and any(abs(x.centre.imag) > x.radius for x in both):
            raise Unknown  # Only real numbers have an order.
        gap = balls.subtract(a, b)
        if self.rounded:
            gap += balls.Ball(mp.zero, self.rounded * max(1, *(abs(x.centre) for x in both)))
        if not (gap == 0 or balls.is_nonzero(gap)):
            return False
        return gap != 0 if self.wanted == {0} else balls.sign(gap) not in self.wanted

    def estimates_fail(self, found: Counterexample) -> bool:
        """Tell whether a counterexample stands without SymPy's closed forms."""
        with suppress(Unknown):
            return self.fails(found.point.beside({}), found.sides._replace(read=found.sides.typed))
        return False

    def _note_boundary(self, point: Point) -> None:
        """Note a side that has no value at a hard label, though it has one just inside."""
        hard = {cell: v for cell, v in point.cells.items() if v in (0, 1) and _is_closed(cell[0])}
        inside = [(c, abs(Fraction(1, n) - (hard[c] == 1))) for n, c in enumerate(hard, 1000)]
        with suppress(Unknown):
            if hard:
                for sides in self.pairs:
                    self.fails(point.beside(dict(inside)), sides)
                self.doubts.append(
                    f"a side is undefined{_at(hard)}, which closed=True allows; only 0 log 0 is "
                    "given a value, so rewrite that side, or rule the point out in given"
                )


def _values(point: Point, sides: Sides) -> list[Value]:
    """Evaluate both sides, and make sure that reading them has changed neither value."""
    values = [Fraction(0) if infinite(side) else point.value(side) for side in sides.read]
    for value, read, typed in zip(values, *sides, strict=True):
        changed = typed != read and not infinite(read)
        if changed and balls.is_nonzero(balls.subtract(value, point.beside({}).value(typed))):
            raise Doubtful(
                f"SymPy changes the value of an expression when it tidies it{_at(point.cells)}; "
                "write it another way, and check the assumptions on its symbols"
            )
    return values


def _is_closed(owner: Any) -> bool:
    symbol = declaration(owner)
    return is_probability(symbol) and not symbol.is_positive


def _at(cells: Mapping[Cell, Value]) -> str:
    values = ", ".join(f"{name} = {value}" for name, value in listed(cells).items())
    return values and f" at {values}"


def listed(cells: Mapping[Cell, Value]) -> dict[sp.Expr, sp.Expr]:
    """Write the values of cells in SymPy, scalars first."""
    ordered = sorted(cells, key=lambda cell: (bool(cell[1]), str(cell[0]), cell[1]))
    return {_name(*cell): as_sympy(cells[cell]) for cell in ordered}


def shown(point: Point, side: sp.Expr, digits: int) -> sp.Expr:
    return side if infinite(side) else readable(point.value(side), digits)


def readable(value: Value, digits: int) -> sp.Expr:
    short = isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) < 10**4
    return as_sympy(value if short else balls.ball(value), digits)


def _name(owner: Any, place: tuple[Any, ...]) -> sp.Expr:
    if isinstance(owner, tuple):
        function, orders = owner
        return sp.Function(function.name + "'" * sum(orders))(*map(sp.sympify, place))
    return owner[place] if place else owner
