"""Decide a claim: look for a counterexample, then for a proof."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from .expressions import calculus, claims
from .expressions.calculus import Doubtful, Undecidable
from .expressions.claims import SIGNS, Hypothesis, as_expression, refuse_ambiguity
from .expressions.deadline import OutOfTime, time_limit, watched
from .expressions.notation import keep, unfold
from .expressions.printing import plain
from .measures.integral import MeasureIntegral, name_abstract, unfold_chosen
from .measures.measure import Measure
from .proof.instances import Instance, as_instances, verified
from .proof.limits import Working
from .proof.proving import prove
from .refutation import balls, search
from .refutation.hints import missing_assumption
from .refutation.search import Counterexample, Search, Sides, infinite
from .verdict import RELATIONS, Verdict

SECONDS = 60.0
_ROUNDED = "a float has been rounded; write it exactly, as in sp.Rational(1, 3)"
_SYMPY_FAILS = ArithmeticError, NotImplementedError, TypeError, ValueError, sp.PolynomialError


def check(lhs: Any, rhs: Any, *, given: Any = (), relation: str = "=", using: Any = ()) -> Verdict:
    """Prove or refute an identity or an inequality.

    The claim covers every value that the symbols' assumptions and ``given`` allow, and at which
    both sides are defined. Only exact rewriting proves it; sampling can only refute it.

    Parameters
    ----------
    lhs, rhs : Expr, number or Matrix
        The two sides.
    given : relation or sequence of relations, optional
        Hypotheses, such as ``sums_to_one(y)``, ``sp.Eq(q, 1 - p)`` or ``x > 1``. One about
        ``y[k]`` holds for every $k$, unless $k$ is free in the claim.
    relation : str, optional
        How the sides are claimed to compare: ``=``, ``<=``, ``>=``, ``<`` or ``>``.
    using : optional
        Instances of proved inequalities, such as ``lemma.at({t: q[k] / p[k]})``, where ``lemma``
        is a verdict or a derivation. Their hypotheses are checked.

    Returns
    -------
    Verdict
        Its ``status`` is ``"proved"``, ``"refuted"`` or ``"undecided"``.

    Examples
    --------
    >>> from ce_lib.symbolic import positive
    >>> a, b = positive("a b")
    >>> check(sp.log(a * b), sp.log(a) + sp.log(b)).status
    'proved'
    >>> check(sp.log(a + b), sp.log(a) + sp.log(b)).status
    'refuted'
    """
    claim = as_expression(lhs), as_expression(rhs), claims.as_hypotheses(given), relation
    return decide(*claim, using=using)


def decide(
    lhs: sp.Expr,
    rhs: sp.Expr,
    given: tuple[Any, ...],
    relation: str,
    context: Sequence[sp.Expr] = (),
    seek_proof: bool = True,
    using: Any = (),
) -> Verdict:
    """Check a claim. Symbols free in ``context`` count as free in the claim.

    Where no proof is sought, a claim that is ambiguous or seems false raises ``Doubtful``.
    """
    if relation not in RELATIONS:
        raise ValueError(f"relation is {relation!r}; use one of {', '.join(RELATIONS)}")
    undecided, using = Verdict("undecided", lhs, rhs, relation, given=given), as_instances(using)
    try:
        with balls.mp.workprec(search.BITS), time_limit(SECONDS if seek_proof else SECONDS / 6):
            if sp.Tuple(lhs, rhs, *given).has(MeasureIntegral):
                return _with_measures(undecided, context, seek_proof)
            return _Trial(undecided, context, using).run(seek_proof)
    except Undecidable as reason:
        if isinstance(reason, Doubtful) and not seek_proof:
            raise
        return replace(undecided, hint=str(reason))
    except (OutOfTime, RecursionError):
        return replace(undecided, hint="the check took too long; try smaller steps")
    except _SYMPY_FAILS as error:
        return replace(undecided, hint=f"SymPy could not work with this claim: {error}")


def _with_measures(claim: Verdict, context: Sequence[sp.Expr], seek_proof: bool) -> Verdict:
    """Check a claim that holds integrals against measures, by the rules in `integral`."""
    sides = [unfold_chosen(side) for side in (claim.lhs, claim.rhs)]
    facts = tuple(map(unfold_chosen, claim.given))
    pointwise = tuple(fact for fact in facts if not fact.has(MeasureIntegral))
    refuse_ambiguity(sp.Tuple(*sides), facts)
    for each in sp.ordered(sp.Tuple(claim.lhs, claim.rhs, *claim.given).atoms(MeasureIntegral)):
        if each.chosen is not None:  # Written out at single points, it would bind no variable.
            body = keep(each.integrand) * each.chosen.density
            refuse_ambiguity(sp.Tuple(sp.Integral(body, (each.chosen.x, 0, 1))), facts)
    # An index stays singled out in a part that does not hold it, and by what is set aside.
    context = [*context, *sides, *(fact for fact in facts if fact not in pointwise)]
    if not sp.Tuple(*sides).has(MeasureIntegral):
        verdict = decide(sides[0], sides[1], pointwise, claim.relation, context, seek_proof)
        chosen = sp.ordered(sp.Tuple(claim.lhs, claim.rhs).atoms(Measure))
        if verdict.status == "refuted" and (needs := [c for m in chosen for c in m.conditions()]):
            # Proofs do without these, but a counterexample must leave each measure a measure.
            verdict = decide(sides[0], sides[1], (*pointwise, *needs), claim.relation, context)
            if verdict:
                raise Undecidable(f"it holds given {', '.join(map(plain, needs))}")
        # A counterexample may break a hypothesis that was set aside.
        if verdict.status != "refuted" or pointwise == facts:
            return replace(verdict, lhs=claim.lhs, rhs=claim.rhs, given=claim.given)
    elif seek_proof:
        if claims.rounding(*sides, *facts):
            raise Undecidable(_ROUNDED)
        sides = list(map(unfold, sides))
        strict = claim.relation in ("<", ">")

        def holds(left: sp.Expr, right: sp.Expr, relation: str = "=") -> bool:
            return bool(decide(left, right, pointwise, relation, context))

        named = name_abstract(sides, facts, holds, strict=strict)
        if named is not None and holds(named[0], named[1], claim.relation):
            return replace(claim, status="proved")
    raise Undecidable(
        "the integrands differ, or splitting an integral needs integrable(...) in given; "
        "a change of measure is a step to cite"
    )


class _Trial:
    """A claim as it is read, and the search that has been made for a counterexample to it."""

    def __init__(
        self, claim: Verdict, context: Sequence[sp.Expr], using: Sequence[Instance]
    ) -> None:
        self.claim, self.using, self.typed = claim, using, sp.Tuple(claim.lhs, claim.rhs)
        refuse_ambiguity(self.typed, claim.given)
        self.wanted = SIGNS["==" if claim.relation == "=" else claim.relation]
        self.rounded = claims.rounding(self.typed, *claim.given)
        self.hypotheses = claims.read_hypotheses(claim.given, *self.typed, *context)

    def run(self, seek_proof: bool) -> Verdict:
        (left, typed_left), (right, typed_right) = map(_both_ways, self.typed)
        if sp.Tuple(left, right).has(sp.nan, sp.zoo):
            raise Doubtful("a side is undefined: it holds nan or a division by zero")
        if left.shape != right.shape and 1 in (len(left), len(right)):
            raise Doubtful("one side is a matrix and the other a number; write both as matrices")
        if left.shape != right.shape:
            hint = f"the sides have different shapes, {left.shape} and {right.shape}"
            return self._refuted({}, left, right, hint)
        rows = zip(left, right, typed_left, typed_right, strict=True)
        pairs = [Sides(sp.Tuple(*row[:2]), sp.Tuple(*row[2:])) for row in rows]
        facts = [claims.as_typed(sp.Tuple(*f.args)) for f in self.claim.given if f.is_Relational]
        premises = [Sides(read, f) for f in facts if (read := calculus.work_out(unfold(f))) != f]
        strongest = [Hypothesis(h.relation, h.general | h.unclear) for h in self.hypotheses]
        self.search = Search(pairs, self.wanted, strongest, self.rounded, premises)
        try:
            return self._settle() if seek_proof else self._test()
        except Counterexample as found:
            if reading := claims.wider_reading(self.typed, self.claim.given, self.hypotheses):
                raise Undecidable(reading) from None
            if found.sides.read.has(calculus.ClosedForm) and not self.search.estimates_fail(found):
                self._derive_closed_forms(found.sides.read)
            return self._report(found)

    def _test(self) -> Verdict:
        self.search.first()
        self.search.further(until_witness=False)
        if self.search.slow and not self.search.witnessed:
            # No estimate was to be had, as for a double integral, so take SymPy's word for it.
            with watched():
                values = [read.doit() for read, _ in self.search.pairs]
            try:
                self._begin_again(pairs=[Sides(pair, pair) for pair in values])
            except Counterexample as found:
                left, right = map(plain, found.sides.read)
                raise Doubtful(f"SymPy makes the left side {left} and the right {right}") from None
        return self.claim

    def _settle(self) -> Verdict:
        obstacle = "no counterexample was found, and no proof; try a smaller step"
        try:
            proved = self._seek_proof()
        except Doubtful:
            raise
        except Undecidable as reason:
            proved, obstacle = False, str(reason)
        if proved and any(h.unclear for h in self.hypotheses):
            # The witness need obey only what the proof assumed; the rest may be contradictory.
            self._begin_again(hypotheses=self.hypotheses)
        if not (proved and self.search.witnessed):
            self.search.further(until_witness=proved)
        if self.search.doubts:
            raise Undecidable(self.search.doubts[0])
        if proved:  # Unfolding may have cancelled a function by what SymPy wrongly holds of it.
            whole = claims.as_typed(sp.Tuple(*self.typed, *self.claim.given))
            for part in whole.atoms(sp.Function):
                calculus.trusted(unfold(part))
        if self.rounded:
            raise Undecidable(_ROUNDED)
        if proved and self.search.witnessed:
            every = _listed(k for h in self.hypotheses for k in h.general)
            hint = every and f"the hypotheses were read as holding for every {every}"
            return replace(self.claim, status="proved", hint=hint)
        if not self.search.witnessed and (proved or obstacle.startswith("no ")):
            obstacle = (
                "no point was found at which the hypotheses hold and both sides can be evaluated"
            )
        if unclear := _listed(k for h in self.hypotheses for k in h.unclear):
            obstacle += f"; to make a hypothesis hold for every {unclear}, rename it there"
        raise Undecidable(obstacle)

    def _seek_proof(self) -> bool:
        if not self.search.slow:
            self.search.first()
            return self._proves()
        if self._proves():
            self.search.first()  # Only now: with a closed form, an estimate can refute.
            return True
        pairs = [p._replace(read=calculus.with_closed_forms(p.read)) for p in self.search.pairs]
        self._begin_again(pairs=pairs)
        if proved := self._proves():
            self._derive_closed_forms(self.search.whole)
        return proved

    def _derive_closed_forms(self, sides: sp.Tuple) -> None:
        """Raise ``Undecidable`` unless the rules give SymPy's values, whatever the parameters."""
        for closed in sp.ordered(sides.atoms(calculus.ClosedForm)):
            working = Working(closed.args[1])
            for quantity, relation in [*working.needs, (closed - working.value, "==")]:
                if not prove(quantity, SIGNS[relation], self.hypotheses):
                    need = f"{plain(quantity)} {relation} 0"
                    raise Undecidable(f"SymPy's value may not hold: no proof was found that {need}")

    def _begin_again(self, **changes: Any) -> None:
        self.search = replace(self.search, witnessed=False, **changes)
        self.search.first()

    def _proves(self) -> bool:
        return not self.rounded and all(self._prove(*p.read) for p in self.search.pairs)

    def _prove(self, left: sp.Expr, right: sp.Expr) -> bool:
        if infinite(left) or infinite(right):
            plainly_real = all(infinite(side) or side.is_real for side in (left, right))
            order = sp.sign(infinite(left) - infinite(right))
            return plainly_real and not self.search.slow and int(order) in self.wanted
        gap = sp.Add(left, -right, evaluate=False)
        lemmas = [verified(each, gap, self.hypotheses) for each in self.using]
        return prove(gap, self.wanted, self.hypotheses, lemmas)

    def _report(self, found: Counterexample) -> Verdict:
        point, sides = found.point, found.sides.read
        for digits in (6, 15):
            left, right = (search.shown(point, side, digits) for side in sides)
            if not (alike := left.evalf(digits) == right.evalf(digits)):
                break
        hint = missing_assumption(self.search, found)
        if alike and not hint and not infinite(sides[0]):
            gap = balls.subtract(*map(point.value, sides))
            hint = f"left minus right is {search.readable(gap, 3)}"
        example = search.listed(point.cells)
        for k in sp.ordered(sp.Tuple(*self.typed, *self.claim.given).atoms(sp.Idx)):
            if example.pop(claims.as_typed(k) - (k.lower or 0), None) is not None:  # Drawn from 0.
                example = {k: search.shown(point, claims.as_typed(k), 15)} | example
        return self._refuted(example, left, right, hint)

    def _refuted(self, example: dict[Any, Any], left: Any, right: Any, hint: str) -> Verdict:
        claim = self.claim
        return Verdict("refuted", claim.lhs, claim.rhs, claim.relation, example, left, right, hint)


def _listed(indices: Iterable[sp.Symbol]) -> str:
    return ", ".join(sorted({k.name for k in indices}))


def _both_ways(side: Any) -> list[sp.ImmutableMatrix]:
    """Write out the entries of a side as it is read, and as it was typed. A number has one."""
    if side.has(sp.MatrixSymbol):
        raise Undecidable("write the claim for entries, with real_matrix(...)")
    read = calculus.work_out(unfold(typed := claims.as_typed(side)))
    if read.is_Matrix and not isinstance(read, sp.MatrixBase):
        if read.has(sp.Sum, sp.Product, sp.Integral, sp.Limit):  # SymPy would work them out too.
            raise Undecidable("write out a matrix that holds a sum, an integral or a limit")
        read = read.doit()
    if typed.atoms(sp.ImmutableMatrix) and not isinstance(typed, sp.MatrixBase):
        typed = read  # Arithmetic on matrices can be evaluated only once it is worked out.
    return [sp.ImmutableMatrix(each if each.is_Matrix else [each]) for each in (read, typed)]
