"""Pick the code that an answer is about, from among its commands, samples and output."""

import re
from typing import NamedTuple

from thinkcli.core.reply.code import CodeBlock, labelled_blocks

_SAME_LANGUAGE = {
    **dict.fromkeys(("sh", "shell", "zsh"), "bash"),
    **dict.fromkeys(("py", "python3"), "python"),
    "js": "javascript",
    "ts": "typescript",
    "rb": "ruby",
    "rs": "rust",
    "c++": "cpp",
    "yml": "yaml",
}
_OUTPUT_LANGUAGES = ("text", "txt", "plain", "plaintext", "output", "console", "shell-session", "log", "pycon")
_COMMAND_OR_DATA_LANGUAGES = ("", "bash", "powershell", "cmd", "json", "yaml", "toml", "ini", "csv", "xml")
# A line that installs, prepares or runs something else, or a comment.
_USAGE_LINE = re.compile(
    r"\s*(?:\$ )?(?:sudo )?(?:$|#(?!!)|\./\S|(?:mkdir|cd|chmod|source) |(?:python3?|node|ruby|bash|sh) [\w./-]+\.\w+"
    r"|(?:pip3?|uv|npm|yarn|pnpm|apt|apt-get|brew|cargo|gem|go|conda) (?:install|add|get|i|run)\b)"
)
_END_OF_A_SHELL_BLOCK = r"(?m)^[ \t]*(done|fi|esac|\})[ \t]*$"


class MainCode(NamedTuple):
    """The code that was picked from an answer."""

    code: str
    left_out: list[str]
    """The languages of the other blocks."""


def main_code(answer: str) -> MainCode | None:
    """Pick one language and join its code blocks. Returns None if the answer has no code block.

    The language is that of the first block that is not output or usage, unless a longer program follows.
    """
    blocks = [CodeBlock(_standard_name(block.language), block.code) for block in labelled_blocks(answer)]
    if not blocks:
        return None
    candidates = [block for block in blocks if not _is_output_or_usage(block)] or blocks
    chosen = candidates[0]
    for block in candidates:
        if _is_program(block) and len(block.code) > len(chosen.code):
            chosen = block

    # Blocks with no language may be anything, and a script with a #! line is whole.
    stands_alone = not chosen.language or (chosen.language == "bash" and chosen.code.startswith("#!"))
    kept = [chosen] if stands_alone else [block for block in candidates if block.language == chosen.language]
    others = set(blocks) - set(kept)
    left_out = [block.language or "unlabelled" for block in blocks if block in others]
    return MainCode("\n\n".join(block.code for block in kept), list(dict.fromkeys(left_out)))


def _standard_name(language: str) -> str:
    return _SAME_LANGUAGE.get(language, language)


def _is_output_or_usage(block: CodeBlock) -> bool:
    if block.language in _OUTPUT_LANGUAGES:
        return True
    return block.language in ("", "bash") and all(map(_USAGE_LINE.match, block.code.splitlines()))


def _is_program(block: CodeBlock) -> bool:
    if block.language not in _COMMAND_OR_DATA_LANGUAGES or block.code.startswith("#!"):
        return True
    return block.language == "bash" and bool(re.search(_END_OF_A_SHELL_BLOCK, block.code))
