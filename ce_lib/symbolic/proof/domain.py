"""Show that an expression is defined and real, which the other rules take for granted."""

from collections.abc import Callable

import sympy as sp

from . import sums
from .algebra import Algebra
from .signs import REAL
from .sums import Total

_EVERYWHERE = (sp.Add, sp.Mul, sp.exp, sp.Abs, sp.Max, sp.Min, sp.KroneckerDelta, sp.tanh, sp.cosh)


def is_defined(algebra: Algebra, e: sp.Expr, fill: Callable = lambda part: part) -> bool:
    """Tell whether each step of working ``e`` out is sure to give a real number.

    ``fill`` substitutes values in a part. It is not applied to the whole, where SymPy might cancel
    the very division that fails.
    """

    def value(part: sp.Expr) -> sp.Expr:
        return algebra.tidy(fill(part))

    def signs(part: sp.Expr) -> frozenset[int]:
        return algebra.signs(value(part))

    if isinstance(e, sp.Indexed) and fill(e) != e:  # A vector that is put in ends where it ends.
        for k, length in zip(e.indices, e.base.shape or (), strict=False):
            inside = algebra.within(value(k), sp.S.Zero, value(length - 1))
            if not (inside and is_defined(algebra, k, fill)):
                return False
    if e.is_Atom or isinstance(e, sp.Indexed):
        return not e.is_infinite and signs(e) <= REAL
    if isinstance(e, sp.Sum | Total):
        term, k, *ends = sums.outermost(e)
        algebra.ranges[k] = value(ends[0]), value(ends[1])
        return all(is_defined(algebra, part, fill) for part in (*ends, term))
    known = isinstance(e, (*_EVERYWHERE, sp.log, sp.Pow))
    if not (known and all(is_defined(algebra, part, fill) for part in e.args)):
        return False
    if e.is_Pow and e.exp.is_Integer:
        return e.exp > 0 or 0 not in signs(e.base)
    if e.is_Pow:
        return signs(e.base) <= ({0, 1} if signs(e.exp) == {1} else {1})
    return not isinstance(e, sp.log) or (len(e.args) == 1 and signs(e.args[0]) == {1})
