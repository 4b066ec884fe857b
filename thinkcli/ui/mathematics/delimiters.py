"""Find the formulas in text, and tell them from prices, shell variables and code. The parser loads at the first one."""

import re
from collections.abc import Callable

FORMULA = r"\\\((?:(?!\\\().)*?\\\)|\\\[(?:(?!\\\[).)*?\\\]|\$\$.+?\$\$|\$(?!\s)[^$`\n]+(?<!\s)\$(?![A-Za-z0-9])"
"""TeX between any of its four pairs of delimiters, on one line."""

DISPLAY_DELIMITERS = {"$$": "$$", "\\[": "\\]"}
LONGEST_FORMULA = 2000  # characters

_ON_SEVERAL_LINES = rf"\$\$[^$`]{{1,{LONGEST_FORMULA}}}\$\$|\\\[(?:(?!\\\[)[^`]){{1,{LONGEST_FORMULA}}}?\\\]"
_CODE_OR_ADDRESS = r"```(?s:.*?)(?:```|\Z)|``.+?``|`[^`\n]+`|\\[\\$]|\]\([^()\s]*\)|https?://\S+"
_CANDIDATE = re.compile(rf"{_CODE_OR_ADDRESS}|(?P<formula>{FORMULA}|{_ON_SEVERAL_LINES})")
_SIGN_OF_MATHEMATICS = re.compile(r"[\\^_=+<>]")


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
    if written.startswith("\\("):
        return written[2:-2]
    if written.startswith(("$$", "\\[")):  # also the shell's process id, and Markdown's escaped brackets
        tex = written[2:-2]
        return (
            tex if _SIGN_OF_MATHEMATICS.search(tex) or re.fullmatch(r"\$\$ ?[\d.]*[A-Za-z]? ?\$\$", written) else None
        )
    tex = written[1:-1]
    before = found.string[max(found.start() - 1, 0) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    opens_another = after in ("{", "(", "?", "@", "#", "_") and not re.search(r"[\\^=]", tex) and len(tex) > 1
    is_cut_short = tex[-1] in "/:,;=-+_(\"'" and not re.search(r"\^.$|\w'+$", tex)
    is_prose = re.search(r" [A-Za-z]{2}", tex) and not _SIGN_OF_MATHEMATICS.search(tex)
    is_currency = before.isascii() and before.isalnum()
    return None if opens_another or is_cut_short or is_prose or is_currency else tex
