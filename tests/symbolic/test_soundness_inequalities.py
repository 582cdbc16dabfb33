"""The rules for inequalities and instances demand every condition on which they are true."""

import pytest
import sympy as sp
from sympy import exp, log

from ce_lib.symbolic import (
    Derivation,
    DerivationError,
    check,
    entries,
    index,
    positive,
    positive_vector,
    real,
    real_vector,
    size,
    total,
)
from ce_lib.symbolic.expressions.claims import read, read_hypotheses
from ce_lib.symbolic.proof.proving import prove

t, T = real("t"), positive("T")
K, d = size("K d")
k = index("k", K)
counts = sp.IndexedBase("c", shape=(K,), integer=True, nonnegative=True)


def rules_prove(form, given=()):
    """Ask the rules alone whether a form is not negative, so that no sample can hide a fault."""
    return prove(read(form), {0, 1}, read_hypotheses(tuple(given), form))


def refusal(instance, given=()):
    """The claim is plainly true, so only the instance can be at fault."""
    verdict = check(exp(t), 0, relation=">", given=given, using=instance)
    assert verdict.status == "undecided"
    return verdict.hint


def test_an_instance_keeps_the_range_of_an_index_that_only_bounds_another():
    m = index("m", d)
    i = index("i", m + 1)
    using = check(d, i, relation=">").at({d: 1000})
    assert check(1000 + m, i + m, relation=">", using=using).status == "undecided"


def test_the_end_of_a_sum_is_not_read_past_the_end_of_a_vector():
    lemma = check(sp.Sum(1, (sp.Symbol("n", integer=True), 0, counts[d - 1])), 0, relation=">")
    using = lemma.at({counts: entries((k - K - 999) ** 2 - 1, k)})  # It is -1 at k = K + 999.
    assert check((d - K - 1000) ** 2, 0, relation=">", using=using).status == "undecided"


def test_a_subscript_is_not_read_past_the_end_of_a_vector():
    u = positive_vector("u", K)
    using = check(u[counts[d - 1]], 0, relation=">").at({counts: entries(0, k)})
    assert "defined" in refusal(using)


def test_a_vector_is_not_read_between_its_entries():
    middle = (K - 1) / 2
    lemma = check(counts[middle], 4, relation=">=", given=counts[middle] > 3)
    assert "needs" in refusal(lemma.at({counts: entries(k, k)}), given=middle > 3)


def test_the_range_of_an_index_does_not_hide_a_gap_before_the_minimum():
    i = index("i", T + 1)  # The form rises from T = i, and is 0 at T = 0, but falls in between.
    assert not rules_prove(exp(T) * (T - i - 1) + i + 1)


@pytest.mark.parametrize(
    ("first", "last"), [(t, positive("t")), (real_vector("z", K)[0], positive_vector("z", K)[0])]
)
def test_the_ends_of_a_chain_hold_no_namesakes(first, last):
    chain = Derivation(first**2).step(0, "a square", relation=">=")
    with pytest.raises(DerivationError, match="name of an earlier"):
        chain.step(-last, "it is positive", relation=">")


V, W, X = sp.symbols("V W X", nonnegative=True)
z = real_vector("z", K)


@pytest.mark.parametrize(
    ("form", "given"),
    [
        ((1 - X / 37) * log(V / W) + t, W >= V),
        ((1 - total(z[k] ** 2, k) / 37) * log(V / W) + t, W >= V),
        (total(z[k], k) * log(V / W) + t * total(abs(z[k]), k), W * exp(t) >= V),
    ],
)
def test_two_zeros_have_no_quotient_that_a_hypothesis_can_bound(form, given):
    # At V = W = 0 any t is allowed, and the form is a multiple of t where the log's factor is 0.
    assert not rules_prove(form, [given, V * exp(t) >= W])
