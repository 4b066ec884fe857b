r"""A formula on lines of its own, between `$$` or `\[` and `\]`."""

from thinkcli.ui.mathematics.delimiters import DISPLAY_DELIMITERS, LONGEST_FORMULA

_INDENT = 2


class DisplayFormula:
    """Collects a formula's lines until it is closed, or proves to be none."""

    def __init__(self, line: str) -> None:
        self.lines = [line]
        self._closer = DISPLAY_DELIMITERS[line.lstrip()[:2]]

    @staticmethod
    def opens(line: str) -> bool:
        """Whether a line begins with a formula, and has nothing after it."""
        bare = line.strip()
        closer = DISPLAY_DELIMITERS.get(bare[:2])
        if closer is None:
            return False
        tex, is_closed, rest = bare[2:].partition(closer)
        return not rest and (not tex or "\\" in tex or (not is_closed and "=" in tex))

    @property
    def has_ended(self) -> bool:
        """Whether it is closed. A blank line or a great length also ends it, and it is then shown as written."""
        is_given_up = not self.lines[-1].strip() or sum(map(len, self.lines)) > LONGEST_FORMULA
        return is_given_up or self._closer in self._after_opener

    def shown(self, width: int) -> list[str] | None:
        """Return the formula's lines in Unicode, or None if it has to be shown as written."""
        tex, is_closed, rest = self._after_opener.partition(self._closer)
        if not is_closed or rest.strip(".,;"):
            return None
        from thinkcli.ui.mathematics.formula import on_several_lines

        first = self.lines[0]
        margin = " " * (min(len(first) - len(first.lstrip()), width // 3) + _INDENT)
        lines = on_several_lines(tex + rest, width - len(margin))
        return None if lines is None else [margin + line for line in lines]

    @property
    def _after_opener(self) -> str:
        return "\n".join(self.lines).strip()[2:]
