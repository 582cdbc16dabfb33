"""Claims on which a checker is easily misled: each has a verdict that it must never get."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp
from sympy import Abs, Eq, Integral, Limit, Ne, Rational, Sum, exp, log, oo
from sympy import Derivative as D
from sympy import KroneckerDelta as delta

from ce_lib.symbolic import (
    Derivation,
    DerivationError,
    check,
    entries,
    formulas,
    index,
    keep,
    labels,
    named,
    positive,
    probability,
    probability_vector,
    real,
    real_vector,
    size,
    sums_to_one,
    total,
)
from ce_lib.symbolic.expressions import calculus
from ce_lib.symbolic.expressions.deadline import OutOfTime, tick, time_limit, watched
from ce_lib.symbolic.formulas import entropy, kl_divergence, sigmoid
from ce_lib.symbolic.measures.integral import AbstractMeasure, MeasureIntegral, RandomVariable
from ce_lib.symbolic.measures.measure import Measure
from ce_lib.symbolic.proof.limits import Working

a, b, t, u, x = real("a b t u x")
A, T = positive("A T")
r, e = probability("r"), probability("e", closed=True)
K = size("K")
c, j, k = index("c j k", K)
z, h = real_vector("z h", K)
p, y = probability_vector("p", K), probability_vector("y", K, closed=True)
n, f = sp.Symbol("n", integer=True, nonnegative=True), sp.Function("f", real=True)
chain = [Eq(u, a * t), Eq(r, sigmoid(u))]


def status(lhs, rhs, given=(), relation="="):
    return check(lhs, rhs, given=given, relation=relation).status


@pytest.mark.parametrize(
    ("lhs", "rhs", "given"),
    [
        (D(log(r), a), 0, chain),
        (D(log(r), a), (1 - r) * t, chain),
        (D(log(r), a), 0, [Eq(a * t - u, 0), Eq(2 * u, x), Eq(sigmoid(x), r)]),
        (D(total(p[k], k), t), 0, [Eq(z[k], t * h[k]), Eq(p[k], sigmoid(z[k]))]),
        (D(z[1], z[0]), 0, Eq(z[1], 1 - z[0])),
        (D(z[1], z[0]), -1, Eq(z[0] + z[1], 1)),
        (D(f(t), t), 2 * t, Eq(f(t), t**2)),
        (Integral(u, (t, 0, 1)), u, Eq(u, t**2)),
        (Integral(n, (t, 0, 2)), 2 * n, Eq(n, sp.floor(t))),
        (Limit(u, T, 0), u, Eq(u, T + 1)),
        (total(u, k), K * u, Eq(u, z[k])),
        (A / T, 1 / K, [Eq(A, exp(z[k])), Eq(T, total(A, k))]),
        (exp(z[k]) / total(A, k), 1 / K, Eq(A, exp(z[k]))),
        (exp(z[k]) / total(A, k), 1 / K, Eq(exp(z[k]), A)),
        (formulas.softmax(entries(u, k), k), 1 / K, Eq(u, z[k])),
        (named("Z", total(A, k)), K * A, [Eq(A, exp(u)), Eq(u, z[k])]),
        (named("g", u, t)(2), u, Eq(u, t**2)),
        (named("g", u, t)(2), 4, Eq(u, t**2)),
        (total(named("g", u, k)[j], j), K * u, Eq(u, z[k])),
        (named("L", total(z[j], k)), K * z[j], Eq(j, labels("c", K, K)[k])),
    ],
)
def test_what_given_ties_to_a_variable_is_refused(lhs, rhs, given):
    verdict = check(lhs, rhs, given=given)
    assert verdict.status == "undecided" and "named(...)" in verdict.hint


def test_what_given_ties_to_the_point_of_a_discrete_measure_is_refused():
    coin = Measure(x, density=Rational(1, 2), support=sp.FiniteSet(0, 1))
    mean = MeasureIntegral(u, AbstractMeasure("P"), coin)
    assert check(mean, u)
    for value in (u, Rational(1, 2)):
        assert "named(...)" in check(mean, value, given=Eq(u, x**2)).hint


def test_a_definition_may_still_stand_beside_a_sum_over_its_index():
    scaled = total(z[k] / T, k)
    assert check(u * scaled, z[k] * total(z[k], k) / T**2, given=Eq(u, z[k] / T))
    assert check(z[k] * total(z[j], k), K * z[j] ** 2, given=Eq(j, k))
    assert check(total(z[k] - u, k), 0, given=Eq(z[k], u))


def test_a_definition_may_still_be_the_argument_of_a_name():
    assert check(named("g", a * t, t)(u), a * t**2, given=Eq(u, t**2))
    assert check(named("g", u * t, t)(t), t**3, given=Eq(u, t**2))


def test_a_float_of_few_digits_is_read_as_it_shows_or_as_rounded():
    assert check(sp.Float("0.1", 3), Rational(1, 10))
    assert check(sp.Float("0.1", 3), Rational(1, 10), relation=">").status == "refuted"
    assert check(log(2).evalf(4), 0.6931).status == "undecided"
    assert check(log(2).evalf(4), 0.6931, relation=">").status == "undecided"
    assert check(log(2).evalf(4), 1).status == "refuted"


def test_a_limit_is_not_taken_on_trust_inside_a_matrix():
    row = sp.ImmutableMatrix([[Limit(t**2 / (t**2 + T), T, 0), 1]])  # It is 0 at t = 0.
    assert check(sp.Transpose(row), sp.Matrix([1, 1])).status == "undecided"
    row = sp.ImmutableMatrix([[Sum(1 / n, (k, 1, n)), 1]])  # It is 0 at n = 0.
    assert check(sp.Transpose(row), sp.Matrix([1, 1])).status == "undecided"


def test_a_subscript_of_no_known_range_may_mean_every_index():
    plain, i = sp.IndexedBase("v", real=True), sp.Symbol("i", integer=True)
    assert check(plain[1], 0, relation=">", given=plain[i + 1] > 0).status == "undecided"
    weight = named("w", a / (k + 1), k)
    assert check(weight[j], 1, relation="<", given=weight[k] < 1).status == "undecided"
    assert check(z[0], 0, relation=">", given=z[K - 1] > 0).status == "refuted"


def test_a_hypothesis_may_still_fix_the_point_at_which_a_derivative_is_taken():
    assert check(D(log(r) - K * r, r), 0, given=Eq(r, 1 / K))
    assert check(D(u * t, t), 2 * a, given=Eq(u, 2 * a))


@pytest.mark.parametrize(
    "vanishing",
    [t**2, t**2 - 2, (t - Rational(22, 7) * a) ** 2, (t**2 - 2) ** 2, (A - 17 * r) ** 2],
)
def test_a_limit_must_hold_for_every_parameter(vanishing):
    limit = Limit(vanishing / (vanishing + T), T, 0)  # It is 0, not 1, where `vanishing` is 0.
    assert status(limit, 1) == "undecided"


@pytest.mark.parametrize(
    "power", [lambda rate: T**rate, lambda rate: exp(rate * log(T)), lambda rate: exp(-rate / T)]
)
def test_no_guess_is_made_at_which_of_two_powers_leads(power):
    limit = Limit(power(A) / (power(A) + power(1000)), T, 0)  # It is 0 if A is large, else 1.
    assert status(limit, 1) != "proved"
    with pytest.raises(calculus.Undecidable, match="leads"):
        Working(limit)
    assert check(Limit(1 / (1 + power(A)), T, 0), 1)


def test_a_power_tends_to_one_only_if_its_base_is_not_zero():
    assert status(Limit(Abs(t**2 - 2) ** T, T, 0), 1) == "undecided"
    assert check(Limit(A**T, T, 0), 1)


def test_a_factor_that_may_vanish_is_not_cancelled_by_a_pole_of_the_integral():
    narrow = Abs(t**2 - 2)  # Where it is 0, the first term adds nothing.
    integral = Integral(narrow / (narrow + T) ** 2 + exp(-T), (T, 0, oo))
    assert "may not hold" in check(integral, 2).hint
    assert check(Integral(A / (A + x) ** 2, (x, 0, oo)), 1)


def test_mass_that_escapes_to_infinity_is_not_counted():
    narrow = Abs(t**2 - 2)  # Where it is 0, so is the integrand.
    assert (narrow, ">") in Working(Integral(narrow * exp(-narrow * x), (x, 0, oo))).needs
    assert check(Integral(a * A * exp(-A * x), (x, 0, oo)), a)


def test_a_closed_form_must_have_a_value_for_every_parameter(monkeypatch):
    monkeypatch.setattr(Integral, "doit", lambda _: (exp(t**2 - 2) - 1) / (t**2 - 2))
    mean = Integral(exp((t**2 - 2) * x), (x, 0, 1))
    assert "divides" in check(Abs(mean * (t**2 - 2)), Abs(exp(t**2 - 2) - 1)).hint


@pytest.mark.parametrize("function", [sp.tan(T + A), sp.gamma(T - A * sp.sqrt(2))])
def test_a_limit_may_not_meet_a_pole_of_a_function(function):
    assert status(Limit(T * function, T, 0), 0) == "undecided"  # At A = pi / 2, or 1 / sqrt 2.


root, rare = t**2 - 2, 1000 * K + 77  # No sample point has root = 0 or n = rare.
off = (n - rare) ** 2


@pytest.mark.parametrize(
    "sometimes_zero",
    [
        Abs(root) * exp((e - 1) * log(Abs(root))),
        Abs(root) * exp(Sum(log(Abs(root)), (k, 1, K - 1))),
        Abs(root * exp(-Sum(log(1 / root), (k, 1, K - 1)))),
        Abs(root / sp.Product(1 / root, (k, 1, K - 1))),
        Abs(z[0] ** 2 - 2) / sp.Product(1 / Abs(z[k] ** 2 - 2), (k, 1, K - 1)),
        off * exp(-sp.Piecewise((0, Eq(n, rare)), (log(off), True))),
        Abs(sp.beta(97 * A, -Rational(1, 2))),
    ],
)
def test_no_rewrite_cancels_a_factor_that_may_be_zero(sometimes_zero):
    assert status(sometimes_zero, 0, relation=">") != "proved"
    assert status(sp.sign(keep(sometimes_zero)), 1) != "proved"


def test_a_perplexity_may_have_hard_labels():
    other = probability_vector("v", K, closed=True)
    assert check(exp(entropy(y) + entropy(other)), exp(entropy(y)) * exp(entropy(other)))
    assert check(exp(formulas.binary_loss(e, e)), 1, relation=">=")


def test_the_tangent_is_not_used_where_a_zero_weight_hides_a_sign():
    assert status(e * u * log(e), e * u - u, e * u >= 0, ">=") == "refuted"  # At e = 0 > u.
    assert status(e * A * log(e), e * A - A, relation=">=") == "proved"


def test_a_pole_that_is_never_reached_does_not_come_out_of_an_exponent():
    unused = sp.Piecewise((0, Eq(n, rare)), (exp(1 / off), True))
    assert status(off * log(unused), 1 + off * log(1 - delta(n, rare))) != "proved"


def test_a_pole_outside_the_range_of_a_sum_does_not_end_the_search():
    v = sp.IndexedBase("v", positive=True)
    mean, harmonic = Sum(v[n] * log(n * v[n]), (n, 1, K)), Sum(1 / n, (n, 1, K))
    assert check(mean, -log(harmonic), relation=">=", given=Eq(Sum(v[n], (n, 1, K)), 1))


def test_the_trigamma_function_steps_down():
    assert check(sp.polygamma(1, A + 1), sp.polygamma(1, A) - 1 / A**2)


def test_a_denominator_that_cancels_is_no_pole_of_a_closed_form():
    assert check(Integral(x / (b - a), (x, a, b)), (a + b) / 2)


def test_a_claim_that_holds_an_integral_is_tried_at_the_edges_too():
    half = Integral(x, (x, 0, 1))
    assert "closed=True" in check(log(e * r) + half, log(e) + log(r) + half).hint
    assert not check(Integral(Abs(keep(T)), (T, t, 5)), Integral(T, (T, t, 5)))


def test_a_bound_variable_keeps_no_declared_sign():
    assert status(sp.Subs(sp.sign(keep(T)), T, Abs(root)), 1) != "proved"
    assert status(sp.Subs(Abs(keep(T)), T, exp(10) - t), exp(10) - t) != "proved"
    below = MeasureIntegral(Abs(keep(T)), AbstractMeasure("mu"), Measure(T, atoms={-1: 1}))
    assert (status(below, 1), status(below, -1)) == ("proved", "refuted")


def test_a_derivative_is_taken_before_its_variable_is_replaced():
    slope = sp.Subs(D(f(t), t), t, 0)
    assert status(2 * slope, sp.Subs(D(2 * f(x), x), x, 0)) != "refuted"
    assert check(sp.Subs(D(T**3, T), T, t), 3 * t**2)
    assert check(Integral(D(T**3, T), (T, 0, t)), t**3)


def test_two_copies_of_a_limit_are_equal_whatever_it_is():
    limit = Limit(t**2 / (t**2 + T), T, 0)
    assert check(limit * (a + 1), limit * a + limit)


def test_substitutions_in_a_row_are_not_taken_for_simultaneous():
    twice = sp.Subs(sp.Subs(x, x, t), t, 0)  # SymPy makes one Subs of the two.
    assert (status(twice, t), status(twice, 0)) == ("undecided", "undecided")


def test_a_rounded_float_proves_nothing_under_an_abstract_integral():
    X, mu = RandomVariable("X"), AbstractMeasure("mu")
    assert check(MeasureIntegral(0.25 * X, mu), MeasureIntegral(X, mu) / 4)
    assert "rounded" in check(MeasureIntegral(X / 3.0, mu), MeasureIntegral(X, mu) / 3).hint


def test_an_empty_sum_is_zero_even_at_a_pole_of_its_term():
    count = Abs(n - 17 * K - 400)
    assert status(Sum(1 / count, (k, 1, count)), 1) == "undecided"
    assert check(Sum(1 / K, (k, 1, n)), n / K)


def test_an_empty_sum_is_zero_even_at_a_pole_inside_a_power():
    count = Abs(n - 17 * size("M") - 400)
    assert status(Sum(sp.sqrt(u / count**2), (k, 1, count)) ** 2, u) == "undecided"
    assert status(Sum(count**-K, (k, 1, count**K)), 1, K < 2) == "undecided"
    assert check(Sum(e**A, (k, 1, n)), n * e**A)


def test_a_limit_is_not_taken_on_a_branch_cut():
    gap, half = 1000 - t, Rational(1, 2)  # Each claim is false where the gap is negative.
    for limit, value in [
        (Limit(log(gap - sp.I * T), T, 0), log(gap)),
        (Limit(((gap * x + 1) ** 3) ** half / x ** (3 * half), x, oo), gap ** (3 * half)),
    ]:
        assert status(limit, value, Ne(t, 1000)) == "undecided"
    assert check(Limit(log(gap + T), T, 0), log(gap), given=t < 1000)


def test_a_plain_index_runs_only_through_values_that_it_may_take():
    v, i = sp.IndexedBase("v", real=True), sp.Symbol("i", integer=True)
    m, even = size("m"), sp.Symbol("m", even=True)
    for subscript, first in [(m, 0), (even, 0), (n, -1)]:
        assert status(Sum(v[i], (i, first, K)), 0, v[subscript] > 0, ">") == "undecided"
    assert status(Sum(v[i], (i, 1, K)), 0, v[m] > 0, ">") == "proved"


def test_a_hypothesis_over_a_triangle_of_indices_is_refused():
    earlier = index("i", k)
    assert "range" in check(z[0], z[K - 1], relation="<=", given=z[earlier] <= z[k]).hint


@pytest.mark.parametrize(
    ("lhs", "given"),
    [
        (t, keep(t**2) / t >= 0),
        (t**2, D(Abs(t), t) ** 2 > 0),
        (z[0], named("v", z[k] ** 2, k)[k] / z[k] >= 0),
        (K - n, z[n] > 0),
    ],
)
def test_no_counterexample_lies_where_a_hypothesis_has_no_value(lhs, given):
    assert status(lhs, 0, given, ">") != "refuted"
    assert status(lhs, 2, given, ">") == "refuted"


def test_a_lemma_needs_its_hypotheses_as_each_of_its_steps_read_them():
    lemma = Derivation(keep(1) - 1, given=[Eq(z[n], n), z[n] < K]).step(0, "cancel")
    lemma.step(K - n, "only here is $n$ singled out", relation="<")
    far = K * delta(n, rare)
    given = [Eq(z[k], k), z[k] < K]
    assert not check(far, K, relation="<", given=given, using=lemma.at({n: far}))


def test_a_power_of_zero_is_one_where_its_exponent_vanishes():
    assert status(n ** (37 * a + 1), 0, Eq(n, 0)) != "proved"
    assert check(n ** (A + 1), 0, given=Eq(n, 0))


def test_a_branch_that_is_not_taken_cancels_nothing():
    assert status(sp.Piecewise((1 / (1 - delta(n, rare)), Ne(n, rare)), (0, True)), 1) != "proved"


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        (f((t + sp.I) * (t - sp.I)), f(t**2 + 1)),
        (sp.binomial(K - 1, n), sp.binomial(K - 2, n - 1) + sp.binomial(K - 2, n)),
    ],
)
def test_the_way_in_which_a_value_is_worked_out_refutes_nothing(lhs, rhs):
    assert status(lhs, rhs) != "refuted"


def test_zero_times_a_logarithm_hides_no_exponential_of_a_pole():
    assert check(t * log(1 + exp(1 / t)) - t * log(1 + exp(-1 / t)), 1)
    assert "closed=True" in check(e * log(1 + exp(1 / e)) - e * log(1 + exp(-1 / e)), 1).hint


def test_a_piecewise_is_never_lifted_past_its_index():
    larger = total(sp.Piecewise((h[k], h[k] > z[j]), (0, True)), k)
    with pytest.raises(ValueError, match="Piecewise"):
        total(z[j] * named("H", larger), j)
    with pytest.raises(ValueError, match="Piecewise"):
        entropy(entries(larger, j))
    assert total(larger, j).free_symbols.isdisjoint({j, k})


def test_an_index_stays_singled_out_under_an_abstract_integral():
    X, mu = RandomVariable("X"), AbstractMeasure("mu")
    sides = [z[k] * MeasureIntegral(exp(rate * X), mu) for rate in (Abs(z[j]), z[j])]
    assert (status(*sides, z[k] > 0), status(*sides, z[c] > 0)) == ("undecided", "proved")


def test_a_limit_whose_leading_terms_cannot_vanish_is_proved():
    assert check(Limit((a * x + 1) / (a * x + 2), x, oo), 1, given=a > 0)
    assert check(Limit((1 + a / x) ** x, x, oo), exp(a))
    assert check(Limit(T * log(1 + exp(A / T)), T, 0), A)


@pytest.mark.parametrize(
    ("filled", "right", "captured"),
    [
        (named("g", Integral(x * t, (x, 0, 1)), t)(x), x / 2, Rational(1, 3)),
        (named("g", Limit(x + t, x, 0), t)(x), x, 0),
        (named("g", t * Limit(sp.sin(t) / t, t, 0), t)(2), 2, sp.sin(2)),
        (named("g", D(x * t, x), t)(x), x, 2 * x),
        (named("g", D(t * z[k], z[k]), t)(z[k]), z[k], 2 * z[k]),
        (named("g", sp.Subs(x * t, x, 1), t)(x), x, 1),
        (sp.Subs(Limit(x + t, x, 0), t, x), x, 0),
    ],
)
def test_no_binder_captures_what_is_put_into_it(filled, right, captured):
    assert (status(filled, right), status(filled, captured)) == ("proved", "refuted")


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        (D(t**2, sp.Symbol("t")), 0),
        (Integral(t, (sp.Symbol("t"), 0, 1)), t),
        (Integral(total(z[k], k), (z[0], 0, 1)), total(z[k], k)),
    ],
)
def test_a_variable_that_sympy_does_not_see_in_the_body_is_refused(lhs, rhs):
    assert status(lhs, rhs) == "undecided"


@pytest.mark.parametrize(
    ("template", "slot", "value"),
    [(D(z[k] * h[k], z[k]), z, h), (D(z[0] * z[k], z[k]), z[0], t), (entropy(p), p[k], r)],
)
def test_a_slot_that_cannot_be_filled_faithfully_is_refused(template, slot, value):
    name = named("g", template, slot)
    assert check(name(slot), template)
    with pytest.raises(ValueError, match="slot"):
        name(value)


def test_a_slot_may_be_a_vector_if_there_is_no_derivative():
    assert check(named("H", entropy(p), p)(y), entropy(y))


def test_a_claim_is_evaluated_as_it_was_typed():
    remainder = sp.Mod(keep(4 * sp.Mod(n, 3)), 16)  # SymPy 1.14 makes this 0 at n = 2.
    assert status(remainder, 0, Eq(n, 2)) != "proved"
    assert status(remainder, 8, Eq(n, 2)) != "refuted"
    assert status(u, 0, [Eq(n, 2), Eq(u, remainder)]) != "proved"
    assert status(keep(t**3) / t, 0, relation=">") != "refuted"  # It has no value at t = 0.
    assert check(Sum(Abs(keep(k)), (k, -1, 1)), 2)


def test_a_wrong_rule_of_differentiation_would_be_noticed(monkeypatch):
    monkeypatch.setattr(calculus, "differentiate", lambda expression, variable: expression)
    assert status(D(exp(2 * t), t), exp(2 * t)) == "undecided"


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "given"),
    [
        (total(z[k], k), "=", K * z[0], Eq(z[0], z[k])),
        (total(z[k], k), ">", 0, [z[k] > 0, Ne(j, k)]),
        (total(h[k] * z[k], k), "=", z[c], [Eq(h[c], 1), Eq(h[k], 0), Ne(k, c)]),
        (total(f(k), k), ">", 0, f(k) > 0),
        (f(a), ">", 0, f(t) > 0),
        (u, ">", 0, [f(t) > 0, Eq(u, f(1))]),
        (f(t), ">", 0, [D(f(t), t) > 0, Eq(f(0), 0), t > 0]),
        (total(z[k], k), ">", 0, z[size("m")] > 0),
        (total(z[k], k), ">", 0, z[K - 1 - k] > 0),
        (total(z[k], k), ">", 0, [Eq(h[k], delta(k, c)), z[c] > 0]),
        (total(h[k], k), "=", 0, Eq(h[k], z[k] - z[c])),
        (D(total(z[j], j) ** 2, z[k]), "=", 0, Eq(z[k], 0)),
        (total(delta(j, k), k), "=", 0, Ne(j, k)),
    ],
)
def test_a_claim_that_turns_on_one_index_or_all_is_undecided(lhs, relation, rhs, given):
    assert status(lhs, rhs, given, relation) == "undecided"


def test_a_claim_that_holds_or_fails_under_both_readings_is_decided():
    one_hot = [Eq(h[c], 1), Eq(h[k], 0), Ne(k, c)]
    assert (status(h[c] + h[k], 1, one_hot), status(h[c] + h[k], 2, one_hot)) == (
        "proved",
        "refuted",
    )
    assert status(total(z[j], j), 0, [z[k] > 0, Ne(c, k)]) == "refuted"


def test_a_derivation_shows_a_hypothesis_in_the_sense_in_which_it_used_it():
    every = Derivation(total(Abs(z[j]), j), given=z[k] > 0).step(total(z[j], j), "positive")
    every.step(keep(z[k]) + total(z[j], j) - z[k], "now $k$ is free")
    one = Derivation(Abs(z[k]), given=z[k] > 0).step(z[k], "positive")
    v = sp.IndexedBase("v", real=True)
    later = Derivation(keep(1) - 1, given=Eq(v[n], 1)).step(0, "cancel")
    later.step(Sum(v[n] - 1, (n, 0, K - 1)), "only this step gives $n$ a range")
    for derivation, general in [(every, True), (one, False), (later, True)]:
        for text in derivation._repr_mimebundle_()[0].values():
            assert ("for every" in text) == general


@pytest.mark.parametrize(
    ("start", "given", "relation", "false", "true"),
    [
        (Integral(x**2, (x, 0, 1)), (), "=", Rational(1001, 3000), Rational(1, 3)),
        (Sum(r**n, (n, 0, oo)), (), "=", r / (1 - r), 1 / (1 - r)),
        (Limit(sp.sin(T) / T, T, 0), (), "=", 0, 1),
        (Integral(x * t, (x, 0, 1), (t, 0, 1)), (), "=", 1, Rational(1, 4)),
        (Sum(1 / (n + 1), (n, 0, oo)), (), "=", 5, oo),
        (entropy(p), sums_to_one(p), "<=", 3, log(K)),
        (-entropy(y), (), "<", 0, 1),
    ],
)
def test_only_a_step_that_survives_the_search_can_be_cited(start, given, relation, false, true):
    derivation = Derivation(start, given=given)
    with pytest.raises(DerivationError):
        derivation.cite(false, "a theorem", relation=relation)
    assert derivation.cite(true, "a theorem", relation=relation).result == true


def test_an_ambiguous_step_cannot_be_cited():
    with pytest.raises(DerivationError, match="named"):
        Derivation(D(log(r), a), given=chain).cite(0, "no $a$ in it")


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "expected"),
    [
        (formulas.cross_entropy(y, p), "=", entropy(y) + kl_divergence(y, p), "proved"),
        (e * log(1 / e), "=", -e * log(e), "proved"),
        (entropy(y), ">=", 0, "proved"),
        (entropy(y), ">", 0, "refuted"),
        (sp.sign(keep(-e * log(e / 2))), "=", 1, "refuted"),
        (labels("c", 3, K)[0], "<", K - 1, "refuted"),
        (log(e * r), "=", log(e) + log(r), "undecided"),
        (total(y[k] * (p[k] / y[k] - 1), k), "=", total(p[k] - y[k], k), "undecided"),
        (keep(1 - e) / (1 - e), "=", 1, "undecided"),
    ],
)
def test_a_closed_probability_is_checked_at_0_and_1(lhs, relation, rhs, expected):
    verdict = check(lhs, rhs, relation=relation)
    assert verdict.status == expected
    assert ("closed=True" in verdict.hint) == (expected == "undecided")


def test_a_matrix_with_one_entry_is_a_number():
    v = sp.Matrix([a, b])
    assert (status(v.T * v, a**2 + b**2), status(v.T * v, a * b)) == ("proved", "refuted")
    assert status(v - v, 0) == "undecided"
    assert check(D(v * t, t), v) and check(sp.MatMul(v, v.T), v * v.T)


@pytest.mark.parametrize("lhs", [Integral(T, (t, 0, 1)), T])
def test_a_hint_never_suggests_what_the_counterexample_already_obeys(lhs):
    verdict = check(lhs, 0, given=T < 1)
    assert verdict.status == "refuted" and not verdict.hint


def test_checks_in_several_threads_do_not_disturb_each_other():
    def statuses(m):
        true = check(log(m * A + m), log(m) + log(A + 1))
        return true.status, status(exp(t), exp(t) + Rational(m, 10**400))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(statuses, range(2, 14))) == {("proved", "refuted")}
    finally:
        sys.setswitchinterval(interval)


def test_the_time_limit_counts_only_the_calling_thread():
    def work():
        while time.thread_time() < 0.1:
            sum(range(1000))

    with time_limit(0.05):
        (other := threading.Thread(target=work)).start()
        other.join()
        tick()
    with pytest.raises(OutOfTime), time_limit(-1), time_limit(60):
        tick()


def test_the_time_limit_survives_a_generator_that_is_dropped():
    steps = (step for step in (1, 2))
    next(steps)
    with pytest.raises(OutOfTime), time_limit(-1), watched():
        del steps  # Python closes it, and ignores any exception that this raises.
        sp.expand((a + b) ** 9)
