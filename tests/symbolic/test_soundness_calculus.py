"""Derivatives, integrals, series and limits at the values that no sample point meets."""

import pytest
import sympy as sp
from sympy import Abs, Eq, Integral, Limit, Ne, Piecewise, Rational, Subs, Sum, exp, log, oo, pi
from sympy import Derivative as D

from ce_lib.symbolic import check, positive, probability, real, real_vector
from ce_lib.symbolic.expressions.calculus import Undecidable, work_out
from ce_lib.symbolic.expressions.claims import SIGNS
from ce_lib.symbolic.proof.limits import Working
from ce_lib.symbolic.proof.proving import prove

a, t, x = real("a t x")
A, B, T = positive("A B T")
r, e = probability("r"), probability("e", closed=True)
z = real_vector("z", 2)
n, f = sp.Symbol("n", integer=True, nonnegative=True), sp.Function("f", real=True)
root, tiny = t**2 - 2, Rational(1, 10**12)


def test_an_error_too_small_for_the_estimate_decides_nothing():
    step = 1 / (1 + exp(1 / x))  # It falls by 1 at 0, which SymPy overlooks.
    integral = Integral(1 + tiny * exp(1 / x) * step**2 / x**2, (x, -1, 1))
    wrong = 2 + tiny * (step.subs(x, 1) - step.subs(x, -1))
    assert check(integral, wrong).status == "undecided"
    assert check(integral, wrong + tiny).status == "undecided"


def test_a_derived_value_refutes_a_claim_that_is_off_by_a_hair():
    assert check(Integral(x, (x, 0, A)), A**2 / 2 + tiny).status == "refuted"


@pytest.mark.parametrize(
    ("problem", "value", "given"),
    [
        (Integral(exp(-(x**2) / A), (x, -oo, oo)), sp.sqrt(pi * A), ()),
        (Integral(1 / (1 + x**2), (x, -oo, a)), sp.atan(a) + pi / 2, ()),
        (Integral(x**A, (x, 0, 1)), 1 / (A + 1), ()),
        (Integral(log(x), (x, A, 0)), A - A * log(A), ()),
        (Integral(exp(-a * x), (x, 0, oo)), 1 / a, a > 0),
        (Sum(n**2 * A**n * exp(-A) / sp.factorial(n), (n, 0, oo)), A + A**2, ()),
        (Sum(n * r * (1 - r) ** (n - 1), (n, 1, oo)), 1 / r, ()),
        (Limit((1 - sp.cos(a * x)) / x**2, x, 0, "+-"), a**2 / 2, ()),
        (Limit(t**2 / (t**2 + T), T, 0), 1, Ne(t, 0)),
        (Limit(T**A * log(T), T, 0), 0, ()),
        (Limit(log(r * A**T + (1 - r) * B**T) / T, T, 0), r * log(A) + (1 - r) * log(B), ()),
        (Limit(sp.tanh(A * x), x, -oo), -1, ()),
        (Limit(log(1 + exp(x)) - x, x, oo), 0, ()),
        (Integral(1 / (1 + exp(-x)), (x, -oo, a)), log(1 + exp(a)), ()),
        (Integral(exp(-x) * sp.sin(x), (x, 0, oo)), Rational(1, 2), ()),
        (Integral(exp(-Abs(x) / A), (x, -oo, oo)), 2 * A, ()),
        (Integral(x ** (A - 1) * exp(-x), (x, 0, oo)), sp.gamma(A), ()),
        (Sum(1 / n**2, (n, 1, oo)), pi**2 / 6, ()),
        (Sum(r**n / n, (n, 1, oo)), -log(1 - r), ()),
    ],
)
def test_the_rules_reach_the_usual_closed_forms(problem, value, given):
    assert check(problem, value, given=given)


@pytest.mark.parametrize(
    "problem",
    [
        Integral(e * exp(-e * x), (x, 0, oo)),
        Integral(1 / x**2, (x, -1, A)),
        Integral(1 / (2 + sp.cos(x)), (x, 0, A)),
        Integral(exp(root * x), (x, 0, 1)),
        Integral(x**a, (x, 1, 2)),
        Integral(1 / (x + sp.I), (x, 0, sp.sqrt(a))),
        Sum(root**2 / (1 + root**2) ** n, (n, 0, oo)),
        Sum(e**n, (n, 0, oo)),
        Limit(e**T, T, 0),
        Limit(exp(-Abs(root) / T), T, 0),
        Limit(sp.erf(e * x), x, oo),
        Limit(sp.atan(1 / x), x, 0, "+-"),
        Limit(log(e + T) / log(T), T, 0),
        Limit(sp.sqrt(a - sp.I * T), T, 0),
        Limit(sp.floor(a - T), T, 0),
        Limit(log(1 + e * exp(x)) - x, x, oo),
        Limit(sp.sin(x), x, oo),
        Limit(sp.sin(sp.I * x) / x, x, oo),
        Integral(sp.cos(x), (x, 0, oo)),
        Integral(Abs(x - A), (x, 0, 1)),
        Integral(x ** (e - 1) * exp(-x), (x, 0, oo)),
        Integral(x**A * exp(-e * x), (x, 0, oo)),
        Sum(n ** (-1 - e), (n, 1, oo)),
        Sum(e**n / n, (n, 1, oo)),
    ],
)
def test_the_rules_alone_give_no_value_that_has_an_exception(problem):
    try:
        needs = Working(problem).needs
    except Undecidable:
        return
    assert not all(prove(quantity, SIGNS[relation], []) for quantity, relation in needs)


def test_sympy_does_not_differentiate_the_cases_beside_an_unknown_function():
    line = Piecewise((0, Eq(x, 0)), (x, True))  # It is x, so its slope is 1 everywhere.
    slope = D(Subs(line + f(a), x, root), t)
    assert not check(slope, Piecewise((0, Eq(root, 0)), (2 * t, True)))


def test_a_range_that_moves_with_the_variable_is_not_held_still():
    count = Piecewise((1, Eq(root, 0)), (0, True))  # The sum is 0 everywhere.
    assert not check(D(Sum(root, (n, 1, count)), t), 2 * t * count)


def test_a_subscript_that_moves_with_the_variable_is_not_held_still():
    place = Piecewise((0, Eq(z[0] ** 2, 2)), (1, True))
    assert not check(D(z[place], z[0]), sp.KroneckerDelta(place, 0))


def test_the_product_rule_is_not_used_at_the_jump_of_an_angle():
    angle = sp.atan2(
        -(root**2), -1, evaluate=False
    )  # It is pi at the root, and near -pi beside it.
    assert not check(D(root * angle, t), 2 * t * angle + 4 * t * root**2 / (1 + root**4))


def test_the_derivative_of_a_logarithm_heeds_its_base():
    assert work_out(D(log(A, 2, evaluate=False), A)) == 1 / (A * log(2))


@pytest.mark.parametrize(
    "hide", [lambda m: Piecewise((0, t < 10), (1 / m, True)), lambda m: m * log(1 / m)]
)
def test_a_quotient_in_an_untaken_case_or_in_0_log_0_may_have_no_value(hide):
    square = sp.expand((n - 5) ** 2)  # The antiderivative divides by it.
    needs = Working(Integral(x * sp.cos((n - 5) * x) + hide(square), (x, 0, 2 * pi))).needs
    assert (square, "!=") in needs


def test_the_kink_of_an_inner_integral_does_not_split_the_outer():
    with pytest.raises(Undecidable):
        Working(Integral(x**2 * Integral(Abs(x), (x, -1, 1)), (x, -2, 2)))
