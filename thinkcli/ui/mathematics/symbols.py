"""The Unicode for TeX's symbols. pylatexenc has most of them."""

import re
import unicodedata
from functools import cache

from pylatexenc import latex2text

FUNCTIONS = frozenset(
    (
        *("sin", "cos", "tan", "cot", "sec", "csc", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "coth"),
        *("exp", "log", "ln", "lg", "lim", "liminf", "limsup", "min", "max", "sup", "inf"),
        *("det", "dim", "ker", "deg", "gcd", "arg", "hom", "Pr"),
    )
)
LARGE_OPERATORS = "∑∏∐∫∬∭∮⋃⋂⋀⋁⨁⨂"
RELATIONS = "=<>≤≥⩽⩾≠≈≡≢∼≃≅∝≪≫∈∉∋⊂⊃⊆⊇⊊∣∤∥⊥→←↔⇒⇐⇔↦⟶⟵⟹⟸⟺∴∵"
OPERATORS = "+-±∓×·÷∪∩∖∧∨⊕⊗∘∗"
NEGATIONS = {"=": "≠", "∈": "∉", "≡": "≢", "∣": "∤"}
ACCENTS = {
    "bar": "\u0304",
    "hat": "\u0302",
    "tilde": "\u0303",
    "vec": "\u20d7",
    "dot": "\u0307",
    "ddot": "\u0308",
}
ALPHABETS = {"mathbb": "doublestruck", "mathcal": "script", "mathfrak": "fraktur", "mathbf": "bold"}
SCRIPTS = {
    "^": dict(
        zip(
            "0123456789+-=()abcdefghijklmnoprstuvwxyzT",
            "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ",
            strict=True,
        )
    ),
    "_": dict(zip("0123456789+-=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)),
}
RAISED_ALREADY = {"∘": "°", "′": "′", "′′": "′′"}

_NOT_IN_THE_LIBRARY = {
    "ne": "≠",
    "iff": "⟺",
    "implies": "⟹",
    "impliedby": "⟸",
    "gets": "←",
    "land": "∧",
    "lor": "∨",
    "lnot": "¬",
    "neg": "¬",
    "degree": "°",
    "mid": "∣",
    "prime": "′",
    "lt": "<",
    "gt": ">",
    "colon": ":",
    "triangle": "△",
    "checkmark": "✓",
    "|": "‖",
    "lVert": "‖",
    "rVert": "‖",
    "%": "%",
    "$": "$",
    "#": "#",
    "&": "&",
}


@cache
def symbol(macro: str) -> str | None:
    """Return the one character that a macro stands for, or None if there is none."""
    if macro in _NOT_IN_THE_LIBRARY:
        return _NOT_IN_THE_LIBRARY[macro]
    spec = _library_symbols().get_macro_spec(macro)
    text = spec.simplify_repl if spec else None
    if isinstance(text, str) and len(text) == 1 and unicodedata.category(text)[0] in "LSP":
        return text
    return None


def in_bold(letter: str) -> str | None:
    """Write one Latin or Greek letter in bold."""
    name = unicodedata.name(letter, "") if len(letter) == 1 else ""
    try:
        return unicodedata.lookup(re.sub(r"^(?:LATIN|GREEK) (\w+) LETTER|^", r"MATHEMATICAL BOLD \1", name, count=1))
    except KeyError:
        return None


def in_alphabet(text: str, macro: str) -> str | None:
    """Write Latin letters in a mathematical alphabet. None means that the text has something else."""
    if not (text.isascii() and text.isalpha()):
        return None
    return str(latex2text.fmt_math_text_style(text, ALPHABETS[macro]))


@cache
def _library_symbols() -> "latex2text.macrospec.LatexContextDb":
    return latex2text.get_default_latex_context_db()
