"""False claims that the rules must not prove, even with no numerical check behind them."""

from contextlib import suppress

import pytest
import sympy as sp
from sympy import DiracDelta, Eq, Integral, Ne, Piecewise, Rational, Sum, exp, log, oo
from sympy import KroneckerDelta as delta

from ce_lib.symbolic import (
    check,
    index,
    keep,
    labels,
    named,
    probability,
    probability_vector,
    real,
    real_matrix,
    real_vector,
    size,
    total,
)
from ce_lib.symbolic.expressions.calculus import Undecidable
from ce_lib.symbolic.expressions.claims import SIGNS, read, read_hypotheses
from ce_lib.symbolic.proof.proving import prove

a, t = real("a t")
r = probability("r")
K, N = size("K N")
i, j, k = index("i j k", K)
m, n = sp.symbols("m n", integer=True, nonnegative=True)
z, p, w = real_vector("z", K), probability_vector("p", K), real_matrix("w", K, K)
c = labels("c", N, K)
turn = sp.sign(exp(sp.I * t))
HUGE = 10**400


def rules_prove(lhs, relation, rhs, given=()):
    with suppress(Undecidable):
        return prove(read(lhs - rhs), SIGNS[relation], read_hypotheses(given, lhs - rhs))
    return False


def spread(extra):
    """A sum whose sign is plain from its term, and not from its pieces."""
    return total((z[k] - 1) ** 2 + extra, k)


def unless_zero(value):
    return Piecewise((value, Ne(n, 0)), (0, True))


FALSE = {
    "a sign becomes a float": (
        log((a + HUGE + 1) / (r - 1)),
        "==",
        log((a + HUGE) / (r - 1)),
    ),
    "a delta has a range": (delta(m, n, (0, 1000)), "==", delta(m, n)),
    "a delta holds the variable of an integral": (
        total(Integral(t * delta(k, c[sp.floor(t)]), (t, 0, 2)) ** 2, k),
        "==",
        Integral(t, (t, 0, 2)) ** 2,
    ),
    "a complex sign is squared": (turn * (turn + 1), "==", 1 + turn),
    "an angle is 0 at a whole number": (sp.atan(n - 1000) ** 2, ">", 0),
    "an angle in a case is 0": (Piecewise((sp.atan(n), t > 0), (1, True)), ">", 0),
    "a rising factorial is 0": (sp.rf(t - 1000, sp.S.Half), "!=", 0),
    "a binomial coefficient is 0": (sp.binomial(t - 1000, n + sp.S.Half), "!=", 0),
    "an angle jumps at 0": (sp.acot(t * (1000 - a)), "==", -sp.acot(t * (a - 1000))),
    "a delta of Dirac sits at an end": (Integral(DiracDelta(t), (t, 0, 1)), "==", 0),
    "the term without its delta is undefined": (
        total(1 / (1 + log((k - j) ** 2 + delta(j, k)) ** 2), k),
        ">",
        1,
    ),
    "a case is infinite": (exp(-Piecewise((oo, t > 1000), (1, True))), ">", 0),
    "an entry lies past the end": (
        p[K - 1],
        ">",
        Rational(1, 9),
        [p[k] >= p[k + 1] + Rational(1, 9)],
    ),
    "a sign rests on a case that is not taken": (
        spread(n / (n + 1))
        + unless_zero(spread(1 / (1 + 1 / n)))
        - unless_zero(spread(n / (n + 1))),
        ">",
        0,
    ),
    "a sign rests on a sum that is empty": (
        spread(n / (n + 1))
        + Sum(t * spread(1 / (1 + 1 / n)), (m, 1, n))
        - n * t * spread(n / (n + 1)),
        ">",
        0,
    ),
}


@pytest.mark.parametrize("reason", FALSE)
def test_the_rules_do_not_prove_a_false_claim(reason):
    assert not rules_prove(*FALSE[reason])


@pytest.mark.parametrize("sign", [1, -1])
def test_equations_that_lead_in_a_circle_are_applied_once(sign):
    assert check(z[j], sign * z[K - 1 - j], given=Eq(z[k], sign * z[K - 1 - k]))
    assert check(w[0, j], sign * w[j, 0], given=Eq(w[i, k], sign * w[k, i]))


def test_equations_that_lead_on_for_ever_are_named_as_the_obstacle():
    verdict = check(z[j], z[j] + a - t, given=[Eq(a, t), Eq(z[k], z[labels("g", K, K)[k]])])
    assert "without end" in verdict.hint


def test_the_sign_of_a_binomial_is_not_taken_from_sympy():
    assert not check(sp.binomial(K - 1000, 3), 0, relation="<")  # It is 1 at K = 1003.


def test_a_name_does_not_hide_a_wrong_assumption():
    angle = named("g", sp.atan(t), t)(m - 1000)  # It is 0 at m = 1000.
    assert not check(delta(angle, 0), 0)
    assert not check(sp.sign(sp.atan(keep(m) - 1000)) ** 2, 1)


def test_a_real_variable_is_given_no_complex_value():
    assert not check(sp.Subs(sp.im(keep(t)), t, sp.sqrt(1000 - K)), 0)
