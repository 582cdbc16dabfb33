"""Chains of checked steps, and single equations, which typeset themselves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy as sp

from .checking import decide
from .expressions.calculus import Doubtful
from .expressions.claims import as_expression, as_hypotheses, as_typed, quantify
from .expressions.notation import free_scalars, unfold
from .expressions.printing import latex, latex_text, plain, plain_name
from .expressions.symbols import upper_end
from .measures.integral import AbstractMeasure
from .proof.instances import Instance
from .verdict import RELATIONS, Verdict

Bundle = tuple[dict[str, str], dict[str, Any]]


class DerivationError(AssertionError):
    """A step was refuted, could not be decided, or shows nothing new."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


class Step(NamedTuple):
    relation: str
    expression: sp.Expr
    reason: str
    cited: bool


class Derivation:
    """A chain of expressions, each checked against the one before.

    Parameters
    ----------
    start : Expr
        The first expression.
    given : relation or sequence of relations, optional
        Hypotheses for every step, as in :func:`check`. They are shown with the chain.
    name : str, optional
        The name by which the formula sheet and the slides find the chain.
    label : str, optional
        LaTeX to show before the first expression, as ``label = start``. It is not checked.

    Examples
    --------
    >>> from ce_lib.symbolic import positive
    >>> p, q = positive("p q")
    >>> Derivation(sp.log(p / q)).step(sp.log(p) - sp.log(q), "log of a quotient")
    log(p/q)
      = log(p) - log(q)    [checked: log of a quotient]
    """

    def __init__(
        self, start: Any, *, given: Any = (), name: str | None = None, label: str | None = None
    ) -> None:
        self.start, self.given = as_expression(start), as_hypotheses(given)
        self.name, self.label = name, label
        self.steps: list[Step] = []

    @property
    def result(self) -> sp.Expr:
        """The last expression of the chain."""
        return self.steps[-1].expression if self.steps else self.start

    def step(
        self, expression: Any, reason: str, *, relation: str = "=", using: Any = ()
    ) -> Derivation:
        """Add a step that the checker proves, and return the chain.

        ``reason`` is plain text, with mathematics between dollar signs. ``relation`` is one of
        ``=``, ``<=``, ``>=``, ``<`` and ``>``. ``using`` is as in :func:`check`.

        Raises
        ------
        DerivationError
            If the step is refuted or undecided, or looks the same as the line before.
        """
        return self._add(Step(relation, as_expression(expression), reason, cited=False), using)

    def cite(self, expression: Any, reason: str, *, relation: str = "=") -> Derivation:
        """Add a step that rests on a theorem, shown as cited, and return the chain.

        No proof is attempted, but a counterexample, a numerical estimate that disagrees or an
        ambiguous hypothesis still raises :class:`DerivationError`.
        """
        return self._add(Step(relation, as_expression(expression), reason, cited=True))

    def at(self, values: Mapping[Any, Any]) -> Instance:
        """Name the instance of this chain's inequality at some values, to pass as ``using``."""
        if any(step.cited for step in self.steps):
            raise ValueError("a chain with a cited step is not proved, so it cannot be used")
        # In the order of text < comes before <=, and > before >=, as they do in strength.
        relation = min({step.relation for step in self.steps} - {"="}, default="=")
        return Instance(tuple(self._lines()), relation, self.given, values)

    def _add(self, step: Step, using: Any = ()) -> Derivation:
        relation, expression, reason, cited = step
        if not isinstance(reason, str) or not reason.strip():
            raise ValueError("every step needs a reason, as text")
        if {each.relation[:1] for each in [*self.steps, step]} >= {"<", ">"}:
            raise DerivationError("a chain with both < and > says nothing about its two ends")
        place, lines = f"step {len(self.steps) + 1} ({reason})", self._lines()
        if latex(expression) == latex(self.result):
            raise DerivationError(
                f"{place} looks the same as the line before: {plain(expression)}. "
                "SymPy may have tidied one of them; keep(...) prevents that."
            )
        try:
            verdict = decide(self.result, expression, self.given, relation, lines, not cited, using)
        except Doubtful as doubt:
            raise DerivationError(f"{place} cannot be cited: {doubt}") from None
        if not (verdict or (cited and verdict.status == "undecided")):
            raise DerivationError(f"{place} is {verdict}", verdict)
        # The step sees only two lines, but the chain relates its ends.
        whole = sp.Tuple(*lines, expression)
        for group in (free_scalars(whole) - whole.atoms(sp.Dummy), whole.atoms(sp.IndexedBase)):
            if len({thing.name for thing in group}) < len(group):
                raise DerivationError(f"{place} has a new symbol with the name of an earlier one")
        self.steps.append(step)
        return self

    def _lines(self) -> list[sp.Expr]:
        return [self.start, *(step.expression for step in self.steps)]

    def __repr__(self) -> str:
        lines = self._lines()
        label = f"{plain_name(self.label)} = " if self.label else ""
        rows = [label + plain(self.start, *lines)]
        for relation, expression, reason, cited in self.steps:
            mark = "cited" if cited else "checked"
            rows.append(f"  {relation} {plain(expression, *lines)}    [{mark}: {reason}]")
        return "\n".join(rows + [f"given {fact}" for fact in self._given(plain, " for every ")])

    def _given(self, printer: Any, words: str) -> list[str]:
        """Show the hypotheses in the widest sense in which any step read them."""
        lines, facts = self._lines(), [unfold(as_typed(fact)) for fact in self.given]
        steps = [quantify(facts, sp.Tuple(*lines[: n + 2])) for n in range(len(self.steps) or 1)]
        shown = []
        for fact, *readings in zip(self.given, *steps, strict=True):
            every = dict.fromkeys(words + printer(k) for read in readings for k in read.general)
            shown.append(printer(fact, *lines) + "".join(every))
        return shown

    def _ranges(self) -> list[str]:
        """State what each vector and symbol was declared to be, with whole numbers last."""
        whole = unfold(sp.Tuple(*self._lines(), *self.given))
        scalars = {s for s in free_scalars(whole) if not isinstance(s, AbstractMeasure)}
        entries = sorted(whole.atoms(sp.Indexed), key=lambda e: (_is_particular(e), latex(e)))
        first = {entry.base: entry for entry in reversed(entries)}.values()
        letters = {e: f"i_1:{e.rank + 1}" if e.rank > 1 else "i," for e in first}
        shown = [e.base[sp.symbols(letters[e])] if _is_particular(e) else e for e in first]
        quantities = sorted([*shown, *scalars], key=lambda s: (bool(s.is_integer), latex(s)))
        return list(map(_range, quantities))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Bundle:
        lines, given = self._lines(), self._given(latex, r" \text{ for every } ")
        start = latex(self.start, *lines)
        rows, steps = [f"{self.label} &= {start}" if self.label else f"& {start}"], []
        for relation, expression, reason, cited in self.steps:
            sign, line = RELATIONS[relation], latex(expression, *lines)
            steps.append({"relation": sign, "latex": line, "reason": reason, "cited": cited})
            mark = r"\textbf{cited: }" if cited else r"\checkmark\;"
            rows.append(f"&{sign} {line} && {mark}{latex_text(reason)}")
        rows += [rf"& \text{{given }} {fact}" for fact in given]
        body = " \\\\\n".join(rows)
        typeset = f"$$\\begin{{aligned}}\n{body}\n\\end{{aligned}}$$"
        about = {"kind": "derivation", "name": self.name, "label": self.label, "start": start}
        about_all = about | {"given": given, "steps": steps, "ranges": self._ranges()}
        return {"text/latex": typeset, "text/plain": repr(self)}, {"ce_lib": about_all}


def _is_particular(entry: sp.Indexed) -> bool:
    return len({k.name for k in entry.indices if k.is_Symbol}) < entry.rank


def _range(quantity: sp.Expr) -> str:
    name, end = latex(quantity), upper_end(quantity)
    if end and quantity.is_integer:
        return rf"{name} = 0, \dots, {latex(end.value)}"
    if end:
        return rf"0 \le {name} \le 1" if end.reached else f"0 < {name} < 1"
    if quantity.is_integer and quantity.is_nonnegative:
        return name + (r" = 1, 2, \dots" if quantity.is_positive else r" = 0, 1, \dots")
    field = "Z" if quantity.is_integer else "R" if quantity.is_real else "C"
    signs = {"positive": ">", "negative": "<", "nonnegative": r"\ge", "nonpositive": r"\le"}
    sign = next((s for fact, s in signs.items() if getattr(quantity, f"is_{fact}")), None)
    return f"{name} {sign} 0" if sign else rf"{name} \in \mathbb{{{field}}}"


class Equation:
    """Show ``label = expression`` in the book's style. This defines; it checks nothing.

    Parameters
    ----------
    label : str, Expr or None
        The left-hand side: LaTeX, an expression, or None for the expression alone.
    expression : Expr
        The right-hand side, kept as ``.result``.
    name : str, optional
        The name by which the formula sheet and the slides find the equation.

    Examples
    --------
    >>> from ce_lib.symbolic import formulas, real, unfold
    >>> sigma = formulas.sigmoid(real("z"))
    >>> Equation(sigma, unfold(sigma))
    sigma(z) = 1/(1 + exp(-z))
    """

    def __init__(self, label: Any, expression: Any, *, name: str | None = None) -> None:
        self.result, self.name = as_expression(expression), name
        self.label = label if label is None or isinstance(label, str) else as_expression(label)

    def _write(self, printer: Any, label_printer: Any) -> str:
        if self.label is None:
            return printer(self.result)
        if isinstance(self.label, str):
            return f"{label_printer(self.label)} = {printer(self.result)}"
        return f"{printer(self.label, self.result)} = {printer(self.result, self.label)}"

    def __repr__(self) -> str:
        return self._write(plain, plain_name)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Bundle:
        text = self._write(latex, str)
        about = {"kind": "equation", "name": self.name, "latex": text}
        return {"text/latex": f"$${text}$$", "text/plain": repr(self)}, {"ce_lib": about}
