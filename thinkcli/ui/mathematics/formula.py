"""Turn one TeX formula into Unicode.

pylatexenc parses it. Its own conversion is not used, since that writes `\frac{a+b}{c+d}` as `a+b/c+d`.
"""

import re
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from pylatexenc import latexwalker, macrospec

from thinkcli.ui.markdown.wrap import cell_len
from thinkcli.ui.mathematics import grids, symbols, terms
from thinkcli.ui.mathematics.terms import CannotShowError, Term


class _Group(NamedTuple):
    """The tokens between braces, or in an environment."""

    tokens: "list[Token]"
    environment: str = ""


Token = str | _Group
"""A character, a macro's name with its backslash, or a group."""

_NO_MACROS = macrospec.LatexContextDb()  # arguments are taken here, by TeX's own rule
_ROW_SPACING = r"(?<=\\\\)\[[\d.]+(?:pt|em|ex|mm)\]"
_SIZES = ("left", "right", "big", "Big", "bigg", "Bigg", "bigl", "bigr", "Bigl", "Bigr", "biggl", "biggr")
_INVISIBLE = ("displaystyle", "textstyle", "limits", "nolimits", "nonumber", "!")
_SPACES = {",": " ", ";": " ", ":": " ", " ": " ", "quad": "\t", "qquad": "\t\t"}
_TEXTS = ("text", "textrm", "textit", "textbf", "mbox")


@lru_cache(maxsize=1024)
def on_one_line(tex: str) -> str | None:
    """Show a formula on one line. None means that it cannot be shown."""
    return _shown(tex, is_tall=False)


def on_several_lines(tex: str, width: int) -> list[str] | None:
    """Show a formula with its rows above each other, if they fit the width."""
    shown = _shown(tex, is_tall=True)
    if shown and max(map(cell_len, shown.split("\n"))) <= width:
        return shown.split("\n")
    shown = on_one_line(tex)
    return None if shown is None else [shown]


def _shown(tex: str, is_tall: bool) -> str | None:
    try:
        walker = latexwalker.LatexWalker(
            re.sub(_ROW_SPACING, "", tex), latex_context=_NO_MACROS, tolerant_parsing=False
        )
        tokens = _tokens(walker.get_latex_nodes()[0])
        if "\\\\" in tokens:
            return _grid("aligned", tokens, is_tall).text.strip("\n") or None
        return terms.joined(_Reader(tokens, is_tall).read()).rstrip() or None
    except (CannotShowError, latexwalker.LatexWalkerError, RecursionError):
        return None


def _tokens(nodes: Iterable[Any]) -> list[Token]:
    tokens: list[Token] = []
    for node in nodes:
        if isinstance(node, latexwalker.LatexCharsNode):
            tokens += node.chars
        elif isinstance(node, latexwalker.LatexMacroNode):
            tokens.append(f"\\{node.macroname}")
        elif isinstance(node, latexwalker.LatexGroupNode):
            tokens.append(_Group(_tokens(node.nodelist)))
        elif isinstance(node, latexwalker.LatexEnvironmentNode):
            tokens.append(_Group(_tokens(node.nodelist), node.environmentname.rstrip("*")))
        else:
            raise CannotShowError  # a comment, or a formula inside text
    return tokens


def _grid(environment: str, tokens: list[Token], is_tall: bool) -> Term:
    rows: list[list[list[Token]]] = [[[]]]
    for token in tokens:
        if token == "\\\\":
            rows.append([[]])
        elif token == "&":
            rows[-1].append([])
        else:
            rows[-1][-1].append(token)
    grid = [[_one_line(cell) for cell in row] for row in rows]
    grid = [row for row in grid if any(row)]
    if not grid:
        raise CannotShowError
    return Term((grids.on_several_lines if is_tall else grids.on_one_line)(environment, grid))


def _one_line(tokens: list[Token], is_tight: bool = False) -> str:
    return terms.joined(_Reader(tokens, is_tall=False).read(), is_tight).strip()


class _Reader:
    """Reads tokens into terms. With `is_tall`, a matrix or the like may take several lines."""

    def __init__(self, tokens: list[Token], is_tall: bool) -> None:
        self._tokens = deque(tokens)
        self._is_tall = is_tall
        self._terms: list[Term] = []

    def read(self) -> list[Term]:
        while self._tokens:
            token = self._tokens.popleft()
            if isinstance(token, _Group) and token.environment:
                self._terms.append(_grid(token.environment, token.tokens, self._is_tall))
            elif isinstance(token, _Group):
                self._group(token.tokens)
            elif token.startswith("\\"):
                self._macro(token[1:])
            else:
                self._character(token)
        return self._terms

    def _group(self, tokens: list[Token]) -> None:
        """Braces are invisible, but a sum in them keeps brackets after a function or under a power."""
        inner = _Reader(tokens, self._is_tall).read()
        follows_function = bool(self._terms) and self._terms[-1].kind == "function"
        has_script = bool(self._tokens) and self._tokens[0] in ("^", "_")
        is_bracketed = bool(inner) and inner[0].kind == "opening" and all(it.kind != "closing" for it in inner[:-1])
        if (follows_function or has_script) and not is_bracketed and any(term.kind == "operator" for term in inner):
            inner = [Term(f"({terms.joined(inner)})")]
        self._terms += inner

    def _character(self, character: str) -> None:
        if character in "^_":
            base = self._terms.pop() if self._terms else Term("")
            self._terms.append(terms.with_script(base, character, _one_line(self._argument(), is_tight=True)))
        elif character in "&#":
            raise CannotShowError
        elif character == "~" or (character.isspace() and self._space_matters()):
            self._terms.append(Term(" ", "space"))
        elif not character.isspace():
            self._terms.append(terms.character("′" if character == "'" else character))

    def _space_matters(self) -> bool:
        """Keep a space after a comma or a colon, and between two words or numbers."""
        if not (self._terms and self._tokens):
            return False
        last, following = self._terms[-1], self._tokens[0]
        is_between_words = last.text.isalnum() and isinstance(following, str) and following.isalnum()
        return last.text in (",", ";", ":") or (is_between_words and last.kind == "value")

    def _macro(self, name: str) -> None:
        if name in _SIZES:
            if self._tokens and self._tokens[0] == ".":
                self._tokens.popleft()
        elif name in _SPACES:
            self._terms.append(Term(_SPACES[name], "space"))
        elif name in ("mathrm", "mathit", "mathsf"):
            self._group(self._argument())
        elif name == "tag":
            self._terms += [Term("\t", "space"), Term(f"({self._text_argument()})")]
        elif name in symbols.FUNCTIONS:
            self._terms.append(Term(name, "function"))
        elif name not in _INVISIBLE:
            self._terms.append(self._term(name))

    def _term(self, name: str) -> Term:
        match name:
            case "frac" | "dfrac" | "tfrac" | "cfrac":
                return terms.fraction(self._shown_argument(), self._shown_argument())
            case "sqrt":
                degree = self._optional_argument()
                return terms.root(self._shown_argument(), degree)
            case "binom" | "dbinom":
                return Term(f"C({self._shown_argument()}, {self._shown_argument()})")
            case "boxed":
                return Term(f"【{self._shown_argument()}】")
            case "operatorname":
                if self._tokens and self._tokens[0] == "*":
                    self._tokens.popleft()
                return Term(self._text_argument(), "function")
            case "boldsymbol":
                return Term(_known(symbols.in_bold(self._shown_argument())))
            case "overline":
                letters = self._shown_argument()
                return Term(_known("".join(f"{letter}\u0305" for letter in letters) if letters.isalnum() else None))
            case "pmod":
                return Term(f" (mod {self._shown_argument()})")
            case "bmod" | "mod":
                return Term("mod", "relation")
            case "not":
                return terms.character(_known(symbols.NEGATIONS.get(self._shown_argument())))
        if name in _TEXTS:
            return Term(self._text_argument())
        if name in symbols.ALPHABETS:
            return Term(_known(symbols.in_alphabet(self._shown_argument(), name)))
        if name in symbols.ACCENTS:
            letter = self._shown_argument()
            return Term(_known(letter + symbols.ACCENTS[name] if len(letter) == 1 else None))
        return terms.character(_known(symbols.symbol(name)))

    def _argument(self) -> list[Token]:
        """Take a group, or else one token."""
        while self._tokens:
            token = self._tokens.popleft()
            if isinstance(token, _Group):
                return [token] if token.environment else token.tokens
            if token in (r"\text", r"\mathrm"):  # x_\text{max}
                return [token, *([self._tokens.popleft()] if self._tokens else [])]
            if not token.isspace():
                return [token]
        raise CannotShowError

    def _shown_argument(self) -> str:
        return _known(_one_line(self._argument()))

    def _text_argument(self) -> str:
        tokens = self._argument()
        characters = [token for token in tokens if isinstance(token, str) and len(token) == 1]
        if characters != tokens:
            raise CannotShowError
        return "".join(characters).replace("\n", " ")

    def _optional_argument(self) -> str:
        if not (self._tokens and self._tokens[0] == "[" and "]" in self._tokens):
            return ""
        tokens = [self._tokens.popleft() for _ in range(self._tokens.index("]") + 1)]
        return _one_line(tokens[1:-1], is_tight=True)


def _known(text: str | None) -> str:
    if not text:
        raise CannotShowError
    return text
