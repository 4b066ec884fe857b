r"""A formula that ends its first line with, or stands wholly between, `$$` or `\[` and `\]`."""

import re

from thinkcli.ui.mathematics.delimiters import DISPLAY_DELIMITERS, LONGEST_FORMULA

_INDENT = 2
_QUOTE = re.compile(r"(?: {0,3}> ?)*")


class DisplayFormula:
    """Collects a formula's lines until it is closed, or proves to be none."""

    def __init__(self, line: str, start: int) -> None:
        """`start` is the position of the opening delimiter in the first line."""
        self.lines = [line]
        self.lead_in = line[:start] if line[:start].strip("> ") else ""
        """The prose before the formula, if there is any."""
        self._start = start
        self._closer = DISPLAY_DELIMITERS[line[start : start + 2]]
        self._is_quoted = line.lstrip().startswith(">")

    @classmethod
    def opened_by(cls, line: str) -> "DisplayFormula | None":
        """Begin a formula if the line holds nothing else, or ends with an opening delimiter."""
        bare = line.lstrip("> ").rstrip()
        if bare[:2] in DISPLAY_DELIMITERS:
            tex, is_closed, rest = bare[2:].partition(DISPLAY_DELIMITERS[bare[:2]])
            if not rest and (not tex or "\\" in tex or (not is_closed and "=" in tex)):
                return cls(line, line.index(bare[:2]))
        if bare.endswith("\\[") or (bare.endswith("$$") and bare.count("$$") % 2 == 1):
            return cls(line, len(line.rstrip()) - 2)
        return None

    @property
    def has_ended(self) -> bool:
        """Whether it is closed. A blank line or a great length also ends it, and it is then shown as written."""
        is_given_up = not self.lines[-1].strip() or sum(map(len, self.lines)) > LONGEST_FORMULA
        return is_given_up or self._closer in self._after_opener

    def shown(self, width: int) -> list[str] | None:
        """Return the formula's lines in Unicode, or None if it has to be shown as written."""
        tex, is_closed, punctuation = self._after_opener.rstrip().partition(self._closer)
        if not is_closed or punctuation.strip(".,;"):
            return None
        from thinkcli.ui.mathematics.formula import on_several_lines

        first = self.lines[0]
        indent = min(len(first) - len(first.lstrip()), width // 3) + _INDENT
        margin = ("│ " if self._is_quoted else "") + " " * indent
        lines = on_several_lines(tex, width - len(margin) - len(punctuation))
        if lines is None:
            return None
        lines[-1] += punctuation
        return [margin + line for line in lines]

    @property
    def _after_opener(self) -> str:
        first, *later = self.lines
        if self._is_quoted:
            later = [_QUOTE.sub("", line, count=1) for line in later]
        return "\n".join([first[self._start + 2 :], *later])
