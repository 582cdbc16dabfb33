"""Take the derivatives in a claim, and ask SymPy for its integrals, limits and series."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.elementary import hyperbolic, trigonometric

from .deadline import tick, watched
from .notation import fresh_indices, scope, substitute

_SMOOTH = (
    *(sp.exp, sp.log, sp.gamma, sp.loggamma, sp.polygamma, sp.erf, sp.erfc, sp.beta, AppliedUndef),
    *(hyperbolic.HyperbolicFunction, sp.asinh, sp.acosh, sp.atanh),
    *(trigonometric.TrigonometricFunction, sp.asin, sp.acos, sp.atan),
)
_SYMPY_DIFFERENTIATES = (
    *(sp.Atom, sp.Add, sp.Mul, sp.Pow, sp.Tuple, sp.Indexed, sp.IndexedBase),
    *(sp.Derivative, sp.Subs, *_SMOOTH),
)


class Undecidable(Exception):
    """The claim lies outside what can be checked; the message says why."""


class Doubtful(Undecidable):
    """The claim is ambiguous or seems false, so it may not even be cited."""


class ClosedForm(sp.Expr):
    """``ClosedForm(value, problem)``: SymPy's value of an integral, series or limit.

    SymPy is sometimes wrong about these, so the value counts only where a numerical estimate of
    the problem confirms it, and in a proof only if `proof.limits` reaches it too.
    """

    is_commutative = True
    is_number = False


def trusted(form: Any) -> Any:
    """Refuse atan(n), which SymPy holds never to be 0, and binomial(n, 3), held to be negative."""
    kinds = trigonometric.InverseTrigonometricFunction, sp.rf, sp.ff, sp.binomial
    for part in form.atoms(*kinds):
        negative = isinstance(part, sp.binomial) and part.is_nonnegative is False
        if (negative or part.is_integer is False) and not part.is_number:
            raise Undecidable("SymPy may be wrong about the sign or the zeros of a function here")
    return form


def is_series(expression: sp.Basic) -> bool:
    """Tell whether this is a sum or product with an infinite range."""
    return isinstance(expression, sp.Sum | sp.Product) and any(
        end.is_infinite for limit in expression.limits for end in limit[1:]
    )


def max_as_abs(extreme: sp.Expr) -> sp.Expr:
    """Write a maximum or minimum with absolute values."""
    sign = 1 if isinstance(extreme, sp.Max) else -1
    result, *others = sp.ordered(extreme.args)
    for other in others:
        result = (result + other + sign * sp.Abs(result - other, evaluate=False)) / 2
    return result


def differentiate(expression: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """Differentiate, leaving the result undefined at a kink and refusing at a jump."""
    tick()
    if not expression.has(owner := getattr(variable, "base", variable)):
        return sp.S.Zero
    if expression == variable:
        return sp.S.One
    parts = expression.args

    def of(part: sp.Expr) -> sp.Expr:
        return differentiate(part, variable)

    if isinstance(expression, sp.Indexed | sp.Sum | sp.Product) and sp.Tuple(*parts[1:]).has(owner):
        raise Undecidable(f"a subscript or the range of a sum or product may jump with {variable}")
    if isinstance(expression, sp.Indexed) and expression.base == owner:
        return sp.Mul(*map(sp.KroneckerDelta, expression.indices, variable.indices))
    if expression.is_Add:
        return sp.Add(*map(of, parts))
    if expression.is_Mul:
        return sp.Add(*(sp.Mul(*parts[:n], of(p), *parts[n + 1 :]) for n, p in enumerate(parts)))
    if expression.is_Pow:
        base, exponent = parts
        through_base = exponent * base ** (exponent - 1) * of(base)
        change = of(exponent)
        return through_base + (0 if change == 0 else expression * sp.log(base) * change)
    if isinstance(expression, sp.Sum) and not is_series(expression):
        return sp.Sum(of(expression.function), *expression.limits)
    if isinstance(expression, sp.Product) and not is_series(expression):
        term = expression.function
        return expression * fresh_indices(sp.Sum(of(term) / term, *expression.limits))
    if isinstance(expression, sp.Max | sp.Min):
        return of(max_as_abs(expression))
    if isinstance(expression, sp.Abs) and parts[0].is_real:
        return parts[0] / expression * of(parts[0])
    if isinstance(expression, _SMOOTH):
        changes = enumerate(map(of, parts), start=1)
        return sp.Add(*(expression.fdiff(n) * change for n, change in changes if change != 0))
    smooth = all(isinstance(e, _SYMPY_DIFFERENTIATES) for e in sp.preorder_traversal(expression))
    if isinstance(expression, sp.Derivative | sp.Subs) and variable.is_Symbol and smooth:
        return expression.diff(variable)  # Of an unknown function; all others are gone by now.
    raise Undecidable(f"{type(expression).__name__} cannot safely be differentiated here")


def _take(derivative: sp.Derivative, body: Any) -> Any:
    if isinstance(body, sp.MatrixBase):
        return body.applyfunc(lambda entry: _take(derivative, entry))
    body = body.replace(sp.log, sp.log)  # One that is left unevaluated ignores its base.
    for variable, times in derivative.variable_count:
        if not (isinstance(variable, sp.Symbol | sp.Indexed) and times.is_Integer):
            raise Undecidable("differentiate by a symbol or an entry, a definite number of times")
        if variable.is_integer:
            raise Undecidable(f"{variable} is a whole number, so nothing has a derivative in it")
        for _ in range(times):
            body = differentiate(body, variable)
    return body


def work_out(expression: Any) -> Any:
    """Take every derivative."""
    if not expression.has(sp.Derivative, sp.Subs):
        return expression
    if isinstance(expression, sp.Derivative):
        return _take(expression, work_out(expression.expr))
    rebuilt = expression.func(*map(work_out, expression.args))
    if isinstance(rebuilt, sp.Subs) and not rebuilt.has(AppliedUndef) and (bound := scope(rebuilt)):
        return substitute(bound.body, dict(zip(bound.variables, bound.outside, strict=True)))
    return rebuilt


def has_limits(expression: sp.Basic) -> bool:
    """Tell whether an expression holds an integral, a series or a limit."""
    series = any(map(is_series, expression.atoms(sp.Sum, sp.Product)))
    return series or expression.has(sp.Integral, sp.Limit)


def with_closed_forms(expression: Any) -> Any:
    """Attach SymPy's value to each integral, series and limit that it can work out."""
    if not has_limits(expression):
        return expression
    if not (isinstance(expression, sp.Integral | sp.Limit) or is_series(expression)):
        return expression.func(*map(with_closed_forms, expression.args))
    if expression.has(AppliedUndef):
        return expression
    with watched():
        value = expression.doit()
    # A value that holds under a condition comes with the problem itself as its other case.
    if has_limits(first_cases(value)) or value.has(sp.AccumBounds):
        return expression
    return ClosedForm(fresh_indices(value), expression)


def first_cases(value: sp.Expr) -> sp.Expr:
    """Take the first case of each answer that SymPy gives under a condition."""
    return value.replace(sp.Piecewise, lambda *cases: cases[0].expr)
