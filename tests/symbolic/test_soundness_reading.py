"""Claims that are easily misread, so that a proof and a search would make the same mistake."""

import math

import pytest
import sympy as sp
from sympy import Eq, Rational, exp, log

from ce_lib.symbolic import (
    Derivation,
    Measure,
    RandomVariable,
    check,
    entries,
    formulas,
    index,
    keep,
    labels,
    named,
    probability,
    probability_vector,
    real,
    real_vector,
    size,
    specialise,
    sums_to_one,
    total,
    unfold,
)
from ce_lib.symbolic import MeasureIntegral as integral
from ce_lib.symbolic.formulas import sigmoid, softplus
from ce_lib.symbolic.general import P, mu, p, q

a, t, u, x = real("a t u x")
K = size("K")
c, k = index("c k", K)
z, w = real_vector("z", K), probability("w", closed=True)
X, Y = RandomVariable("X"), RandomVariable("Y")
COIN = Measure(x, atoms={0: Rational(1, 2), 1: Rational(1, 2)})


def against(measure, f):
    return specialise(integral(X, mu), {mu: measure, X: f})


def test_an_integral_inside_another_is_specialised_too():
    variance = specialise(integral((X - integral(X, P)) ** 2, P), {P: COIN, X: x})
    assert check(variance, Rational(1, 4)).status == "proved"
    assert check(variance, 0).status == "refuted"


def test_a_sum_in_the_integrand_does_not_capture_the_point():
    choice = {mu: Measure(k, 1, sp.Range(K)), X: k}
    value = specialise(integral(total(X * z[k], k), mu), choice)
    assert check(value, K * (K - 1) / 2 * total(z[k], k)).status == "proved"


def test_a_random_variable_is_no_constant_against_a_chosen_measure():
    with pytest.raises(ValueError, match="formula"):
        against(COIN, Y)


@pytest.mark.parametrize(
    ("measure", "f", "value", "cancelled"),
    [
        (Measure(x, x, sp.Range(3)), 1 / x, 2, 3),
        (Measure(x, sp.Max(x, 0), sp.Interval(-1, 1)), 1 / sp.Max(x, 0), 1, 2),
        (Measure(x, atoms={0: w}), 1 / w, sp.Piecewise((0, Eq(w, 0)), (1, True)), 1),
    ],
    ids=str,
)
def test_where_there_is_no_mass_nothing_cancels(measure, f, value, cancelled):
    assert check(against(measure, f), value).status == "proved"
    assert check(against(measure, f), cancelled).status == "refuted"


def test_importance_weights_need_a_proposal_with_no_zeros():
    y, r = probability_vector("y", K, closed=True), probability_vector("r", K)
    given = [sums_to_one(y), sums_to_one(r)]
    closed, full = (Measure(k, each[k], sp.Range(K)) for each in (y, r))
    assert check(against(full, y[k] / r[k]), 1, given=given).status == "proved"
    assert check(against(closed, r[k] / y[k]), 1, given=given).status != "proved"
    assert check(against(closed, log(y[k] / r[k])), formulas.kl_divergence(y, r))


@pytest.mark.parametrize(
    ("lhs", "value", "rounded"),
    [
        (sigmoid(40.0), 1 / (1 + exp(-40)), 1),
        (sigmoid(t).subs(t, 40.0), 1 / (1 + exp(-40)), 1),
        (softplus(-40.0), log(1 + exp(-40)), 0),
        (named("f", t + 1e-20, t)(1), 1 + Rational(1, 10**20), 1),
        (against(Measure(x, atoms={40.0: 1}), sigmoid(x)), 1 / (1 + exp(-40)), 1),
        (against(Measure(x, atoms={0: 1.0, 1: 1e-20}), 1), 1 + Rational(1, 10**20), 1),
    ],
    ids=str,
)
def test_a_float_is_not_rounded_out_of_sight(lhs, value, rounded):
    assert check(lhs, value).status == "proved"
    assert check(lhs, rounded).status == "refuted"


def test_a_small_float_is_not_lost_under_the_integral_sign():
    assert check(integral(keep(X) + 1e-20 * X, P), integral(X, P)).status == "undecided"
    assert "rounded" in check(against(Measure(x, atoms={0: 1.0, 1: math.exp(-50)}), 1), 1).hint


def test_a_name_with_floats_still_has_a_numeric_value():
    f = named("f", sp.Piecewise((0.5 * t, t > 0.5), (sp.Max(t, 0.1), True)), t)
    assert unfold(f(1.5)) == 0.75
    assert check(f(1.5), 0.75).status == "proved"
    assert float(sigmoid(0.5)) == pytest.approx(1 / (1 + math.exp(-0.5)))


def test_a_kept_form_may_stand_in_a_condition():
    assert check(sp.Piecewise((t, t > keep(a)), (a, True)), a, relation=">=").status == "proved"


def test_named_matrices_do_not_commute():
    up, down = sp.Matrix([[0, 1], [0, 0]]), sp.Matrix([[0, 0], [1, 0]])
    product = named("B", down) * named("A", up)
    assert check(product, down * up).status == "proved"
    assert check(product, up * down).status == "refuted"


def test_a_slot_does_not_turn_length_into_counting():
    length = named("F", against(Measure(x, 1, sp.Interval(0, a)), 1), a)
    assert check(length(2), 2).status == "proved"
    with pytest.raises(ValueError, match="shrink to a point"):
        length(0)


@pytest.mark.parametrize(
    "given", [Eq(u, X - integral(X, P)), Eq(u * p, q), Eq(u, X) | Eq(u, -X)], ids=str
)
def test_what_given_ties_to_the_point_is_no_constant(given):
    assert "ties a constant" in check(integral(u, P), u, given=given).hint


def test_a_random_variable_may_be_defined_with_constants():
    assert check(integral(Y, P), integral(a * X, P), given=Eq(Y, a * X)).status == "proved"


def test_pythons_own_inequality_is_not_dropped_in_silence():
    with pytest.raises(TypeError, match=r"sp\.Ne"):
        check(abs(a), 0, relation=">", given=a != 0)


def test_the_range_of_a_free_index_is_part_of_the_claim():
    assert check(z[index("i", c + 1)], 0, relation=">", given=z[c] > 0).status == "undecided"
    namesake = sp.Symbol("K", positive=True, odd=True)
    assert "called K" in check(index("i", namesake), K, relation="<").hint


@pytest.mark.parametrize("i", [labels("l", 2, c + 1)[0], sp.Idx("i", c + 1)], ids=str)
def test_so_is_the_range_of_a_label_or_of_sympys_own_index(i):
    assert check(z[i], 0, relation=">", given=z[c] > 0).status == "undecided"


def test_an_index_that_may_not_take_every_value_does_not_mean_all():
    i, v = sp.Symbol("i", integer=True, nonpositive=True), real_vector("v", 2)
    assert check(v[1], 0, relation=">", given=v[i] > 0).status == "undecided"


def test_a_vector_of_labels_is_no_subscript_for_its_namesake():
    fact = z[labels("c", 2, K)[0]] >= c
    assert "every" not in repr(Derivation(a, given=fact))


def test_an_index_has_two_finite_ends():
    assert "finite range" in check(exp(sp.Idx("i", (-sp.oo, 0))), 0).hint


@pytest.mark.parametrize("ends", [(Rational(1, 2), sp.oo), (a, sp.oo), (-sp.oo, -0.5)], ids=str)
def test_a_series_runs_over_whole_numbers(ends):
    assert check(sp.Sum(sp.sin(sp.pi * t) / t**2, (t, *ends)), 0).status == "undecided"


def test_an_integral_under_a_derivative_captures_no_argument():
    g = named("g", sp.Derivative(t * sp.Integral(a * x, (x, 0, 1)), t), t, a)
    assert check(g(1, x), x / 2).status == "proved"
    assert check(g(1, x), Rational(1, 3)).status == "refuted"


def test_a_chosen_measure_captures_nothing_that_is_substituted():
    with pytest.raises(ValueError, match="own variable"):
        against(COIN, a * x).subs(a, x)


def test_a_slot_is_a_symbol():
    with pytest.raises(ValueError, match="slot"):
        named("h", formulas.lse(z) ** 2, formulas.lse(z))(2)


def test_a_slot_is_not_mistaken_for_its_namesake():
    with pytest.raises(ValueError, match="called t"):
        named("f", t**2, sp.Symbol("t"))(1)
    with pytest.raises(ValueError, match="called k"):
        formulas.logsumexp(entries(z[k], index("k", 3)))
    with pytest.raises(ValueError, match="called z"):
        named("L", formulas.logsumexp(z), real_vector("z", 3))(real_vector("v", 3))


def indicator(condition):
    return sp.Piecewise((1, condition), (0, True))


def test_filling_a_slot_frees_no_index():
    with pytest.raises(ValueError, match="lift a Piecewise"):
        named("s", indicator(t > 2), t)(total(indicator(z[k] > 0), k))


def test_choosing_a_measure_frees_no_point():
    with pytest.raises(ValueError, match="lift a Piecewise"):
        specialise(total(z[k] * integral(X, P), k), {P: COIN, X: indicator(x > z[k])})


def test_writing_an_integral_out_frees_no_index():
    v, (i, j) = real_vector("v", 2), index("i j", 2)
    # The mass is 1 if i j is 0, and 2 otherwise.
    mass = against(Measure(x, 1, sp.Union(sp.Range(1), sp.FiniteSet(i * j))), 1)
    assert check(total(v[j] * total(mass, i), j), 2 * v[0] + 3 * v[1]).status != "refuted"


def test_a_hypothesis_about_an_integral_still_singles_out_and_ties():
    given = [z[k] > 0, Eq(integral(X, P), k)]
    assert check(z[0], 0, relation=">", given=given).status == "undecided"
    assert "ties u" in check(sp.Derivative(u, t), 0, given=Eq(u, integral(t * X, P))).hint


def test_what_given_ties_to_the_point_is_no_constant_density():
    mass = against(Measure(x, u, sp.FiniteSet(1, 2)), 1)
    assert "ties u" in check(mass, 2 * u, given=Eq(u, x / 3)).hint
