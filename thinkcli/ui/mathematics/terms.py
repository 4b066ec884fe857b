"""The parts of a formula in Unicode, and the spaces and brackets that keep their meaning when they are joined."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from thinkcli.ui.markdown.wrap import cell_len
from thinkcli.ui.mathematics import symbols

Kind = Literal["value", "operator", "relation", "opening", "closing", "comma", "function", "fraction", "root", "space"]

_SCRIPTS = "".join((*symbols.SCRIPTS["^"].values(), *symbols.SCRIPTS["_"].values()))
_BARE = r"\d+(?:\.\d+)?|[^\W\d_][\u0300-\u036f\u20d7]?|∞|\(\)"
_SEPARATES = ("operator", "relation", "comma", "space")
_KIND_OF_CHARACTER: dict[str, Kind] = {
    **dict.fromkeys(symbols.OPERATORS, "operator"),
    **dict.fromkeys(symbols.RELATIONS, "relation"),
    **dict.fromkeys(symbols.LARGE_OPERATORS, "function"),
    **dict.fromkeys("([{⟨⌊⌈", "opening"),
    **dict.fromkeys(")]}⟩⌋⌉", "closing"),
    **dict.fromkeys(",;", "comma"),
}


class CannotShowError(Exception):
    """A formula has something that Unicode cannot show with the same meaning."""


class Term(NamedTuple):
    """One part of a formula. The text of a matrix or of cases may have several lines."""

    text: str
    kind: Kind = "value"
    scripts: str = ""
    """Which of `^` and `_` it has."""
    is_open_ended: bool = False
    """Whether it ends as `x_b` does, so that a value directly after it would seem to belong to it."""


def character(text: str) -> Term:
    return Term(text, _KIND_OF_CHARACTER.get(text, "value"))


def fraction(numerator: str, denominator: str) -> Term:
    is_derivative = re.fullmatch(rf"[d∂][{_SCRIPTS}]?[^\W\d_]?", numerator) and not denominator[1:2].isdigit()
    differential = "[d∂]?" if is_derivative else ""
    if re.search(r"[ /]", _without_bracketed(numerator)):
        numerator = f"({numerator})"
    if not re.fullmatch(rf"√?{differential}(?:{_BARE})[{_SCRIPTS}!]*", _without_bracketed(denominator)):
        denominator = f"({denominator})"
    return Term(f"{numerator}/{denominator}", "fraction")


def root(radicand: str, degree: str) -> Term:
    if not re.fullmatch(_BARE, _without_bracketed(radicand)) or radicand in _SCRIPTS:
        radicand = f"({radicand})"
    sign = {"": "√", "2": "√", "3": "∛", "4": "∜"}.get(degree)
    if sign:
        return Term(f"{sign}{radicand}", "root")
    return with_script(Term(radicand), "^", fraction("1", degree).text)


def with_script(base: Term, mark: str, script: str) -> Term:
    """Add a power (`^`) or an index (`_`) to a term."""
    if mark in base.scripts or base.kind in _SEPARATES or not script or (mark == "_" and "\n" in base.text):
        raise CannotShowError
    if base.kind in ("fraction", "root"):
        base = Term(f"({base.text})")
    characters = symbols.SCRIPTS[mark]
    is_open_ended = False
    if mark == "^" and script in symbols.RAISED_ALREADY:
        shown = symbols.RAISED_ALREADY[script]
    elif all(map(characters.__contains__, script)) and not base.is_open_ended:
        shown = "".join(characters[character] for character in script)
    else:
        is_open_ended = len(script) == 1
        shown = f"{mark}{script}" if is_open_ended else f"{mark}({script})"
    first_line, line_break, rest = base.text.partition("\n")
    return Term(f"{first_line}{shown}{line_break}{rest}", base.kind, base.scripts + mark, is_open_ended)


def joined(terms: Sequence[Term], is_tight: bool = False) -> str:
    """Join terms. `is_tight` leaves out the spaces around operators, as in a power."""
    texts = []
    previous: Term | None = None
    follows_a_sign = False
    for position, term in enumerate(terms):
        if term.kind in ("fraction", "root") and _needs_brackets(term, *_neighbours(terms, position)):
            term = Term(f"({term.text})")
        if previous and not follows_a_sign and _needs_space(previous, term, is_tight):
            texts.append(" ")
        follows_a_sign = term.kind == "operator" and (previous is None or _expects_value(previous))
        texts.append(term.text)
        if term.kind != "space" or not (previous and _expects_value(previous)):
            previous = term
    return _side_by_side(texts)


def _expects_value(term: Term) -> bool:
    return term.kind in ("operator", "relation", "comma", "opening", "function")


def _neighbours(terms: Sequence[Term], position: int) -> tuple[Term | None, Term | None]:
    """The terms before and after one. A thin space does not count, since it may stand inside a product."""

    def nearest(positions: range) -> Term | None:
        return next((terms[other] for other in positions if terms[other].text != " "), None)

    end = len(terms) - 1 if terms[-1].text == "." else len(terms)  # a full stop ends the sentence
    return nearest(range(position - 1, -1, -1)), nearest(range(position + 1, end))


def _needs_brackets(term: Term, previous: Term | None, following: Term | None) -> bool:
    """Whether a neighbour would seem to be part of a fraction or a root."""
    is_followed = following is not None and following.kind not in (*_SEPARATES, "closing")
    if term.kind == "root":
        return is_followed and not term.text.endswith(")")
    if previous and previous.text[-1:].isdigit() and re.fullmatch(r"\d+/\d+", term.text) and not previous.scripts:
        raise CannotShowError  # it may be a mixed number or a product
    is_preceded = previous is not None and (previous.kind not in (*_SEPARATES, "opening") or previous.text == "÷")
    return is_preceded or is_followed


def _needs_space(left: Term, right: Term, is_tight: bool) -> bool:
    if "space" in (left.kind, right.kind) or left.kind == "opening" or right.kind in ("closing", "comma"):
        return False
    if left.text.endswith(" ") or right.text.startswith(" "):
        return False
    if left.kind == "function":
        return not right.text.startswith("(") or bool(left.scripts) or left.text in symbols.LARGE_OPERATORS
    if {left.kind, right.kind} & {"operator", "relation"}:
        return not is_tight or left.text == "mod" or right.text == "mod"
    if left.kind == "comma":
        return False
    return right.kind == "function" or left.is_open_ended


def _without_bracketed(text: str) -> str:
    """Empty each outermost pair of round brackets. If they do not pair up, as in `(0, 1]`, none is."""
    kept = []
    depth = 0
    for character in text:
        depth -= character == ")"
        if depth <= 0:
            kept.append(character)
        depth += character == "("
    return "".join(kept) if depth == 0 else text


def _side_by_side(texts: list[str]) -> str:
    """Join texts, each centred on the middle line of the tallest."""
    if not any("\n" in text for text in texts):
        return re.sub("  +", " ", "".join(texts)).replace("\t", "  ")
    columns = [text.replace("\t", "  ").split("\n") for text in texts]
    height = max(map(len, columns))
    lines = [""] * height
    for column in columns:
        width = max(map(cell_len, column))
        top = (height - len(column)) // 2
        for number in range(height):
            cell = column[number - top] if 0 <= number - top < len(column) else ""
            lines[number] += cell + " " * (width - cell_len(cell))
    return "\n".join(line.rstrip() for line in lines)
