"""Find the formulas in text, and tell them from prices, shell variables and code. The parser loads at the first one."""

import re
from collections.abc import Callable

_IN_PARENTHESES = r"\\\((?:(?!\\\().)*?\\\)"
_IN_BRACKETS = r"\\\[(?:(?!\\\[).)*?\\\]"
_IN_TWO_DOLLARS = r"\$\$.+?\$\$"
_IN_DOLLARS = r"\$(?!\s)(?:\\.|[^$`\n\\])++(?<!\s)\$(?![A-Za-z0-9])"
FORMULA = f"{_IN_PARENTHESES}|{_IN_BRACKETS}|{_IN_TWO_DOLLARS}|{_IN_DOLLARS}"
"""TeX between any of its four pairs of delimiters, on one line."""

DISPLAY_DELIMITERS = {"$$": "$$", "\\[": "\\]"}
LONGEST_FORMULA = 2000  # characters

_ON_SEVERAL_LINES = rf"\$\$[^$`]{{1,{LONGEST_FORMULA}}}\$\$|\\\[(?:(?!\\\[)[^`]){{1,{LONGEST_FORMULA}}}?\\\]"
_CODE_OR_ADDRESS = r"```(?s:.*?)(?:```|\Z)|``.+?``|`[^`\n]+`|\\[\\$]|\]\([^()\s]*\)|https?://\S+"
_PADDED = r"\$ (?=[^$`\n]*\\[A-Za-z])[^$`\n]+ \$(?![A-Za-z0-9])"
_BARE_BOX = r"\\boxed\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*+\})*+\}){1,500}+\}"
_CANDIDATE = re.compile(rf"{_CODE_OR_ADDRESS}|(?P<formula>{FORMULA}|{_ON_SEVERAL_LINES}|{_PADDED}|{_BARE_BOX})")
_SIGN_OF_MATHEMATICS = re.compile(r"\\[A-Za-z$%]|[\^=+<>]|\b[A-Za-z]_")
_MACRO_OR_GROUP = re.compile(r"\\[A-Za-z]+|\{[^{}]*\}")


def replace_formulas(text: str, replacement: Callable[[str], str] = str) -> str:
    """Replace each formula that can be shown by its one-line form, or by what `replacement` makes of that."""
    if "$" not in text and "\\" not in text:
        return text

    def replaced(found: re.Match[str]) -> str:
        tex = _tex_in(found) if found["formula"] else None
        if tex is None:
            return found[0]
        from thinkcli.ui.mathematics.formula import on_one_line

        shown = on_one_line(tex)
        return found[0] if shown is None else replacement(shown)

    return _CANDIDATE.sub(replaced, text)


def _tex_in(found: re.Match[str]) -> str | None:
    """Return the TeX between a match's delimiters, or None if they are likely to mean something else."""
    written = found[0]
    if len(written) > LONGEST_FORMULA:
        return None
    if written.startswith("\\boxed"):
        return written
    size = 2 if written.startswith(("$$", "\\")) else 1
    tex = written[size:-size]
    before = found.string[max(found.start() - 1, 0) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    if _has_words(tex):
        return None
    if written.startswith("\\("):
        is_regular_expression = before == "/" and not _SIGN_OF_MATHEMATICS.search(tex)
        return None if is_regular_expression else tex
    if size == 2:  # also the shell's process id, and Markdown's escaped brackets
        is_one_value = re.fullmatch(r"\$\$ ?[\d.]*[A-Za-z]? ?\$\$", written)
        return tex if is_one_value or _SIGN_OF_MATHEMATICS.search(tex) else None
    return None if _is_shell_or_money(tex, before, after) else tex


def _has_words(tex: str) -> bool:
    """Whether there are words outside braces, as in prose, a command or a regular expression."""
    shortest = 4 if _SIGN_OF_MATHEMATICS.search(tex) else 3
    return any(len(run) >= shortest for run in re.findall("[a-z]+", _MACRO_OR_GROUP.sub(" ", tex)))


def _is_shell_or_money(tex: str, before: str, after: str) -> bool:
    """Whether the text between two single dollar signs belongs to variables or prices."""
    has_sign = _SIGN_OF_MATHEMATICS.search(tex)
    opens_another = after in ("{", "(", "?", "@", "#", "_") and not has_sign and len(tex) > 1
    is_cut_short = tex[-1] in "/:,;=-+_(\"'" and not re.search(r"\^.$|\w'+$", tex)
    is_prose = re.search(r" [A-Za-z]{2}", tex) and not has_sign
    is_currency = before.isascii() and before.isalnum()
    return bool(opens_another or is_cut_short or is_prose or is_currency)


def is_unfinished(text: str) -> bool:
    """Whether some lines end inside a code block or a formula, so that later lines decide how they are shown."""
    return text.count("```") % 2 == 1 or text.count("$$") % 2 == 1 or text.rfind("\\[") > text.rfind("\\]")
