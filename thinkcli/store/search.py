"""Find text in stored conversations. It matches any part of a word, so it also finds Chinese."""

import re
from typing import NamedTuple

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.model.messages import Message
from thinkcli.store.database import transaction
from thinkcli.store.sessions import SUMMARY, Summary, decode

_CHARACTERS_BEFORE = 20
_CHARACTERS_AFTER = 50
_LONGEST_PATTERN = 200


class Match(NamedTuple):
    """A conversation that a search found, with the text around the match."""

    summary: Summary
    excerpt: str


def search(text: str, limit: int) -> list[Match]:
    """Find the newest conversations whose name, prompts or answers hold `text`, in any letter case."""
    if not text.strip():
        raise UsageError("Give some text to search for.")
    wanted = re.compile(re.escape(text), re.IGNORECASE)
    condition, pattern = _sql_prefilter(text[:_LONGEST_PATTERN])
    matches = []
    with transaction() as db:
        for summary in map(Summary._make, db.execute(f"{SUMMARY} ORDER BY updated DESC")):
            rows = db.execute(f"SELECT body FROM messages WHERE session = ? AND {condition}", [summary.id, pattern])
            texts = (decode(body, Message).text for (body,) in rows)
            found = next(filter(None, map(wanted.search, texts)), None) or wanted.search(summary.name or "")
            if found:
                matches.append(Match(summary, _excerpt(found)))
            if len(matches) == limit:
                break
    return matches


def _sql_prefilter(text: str) -> tuple[str, str]:
    """Build a SQL condition and its parameter, so that only rows whose JSON may hold the text are decoded."""
    as_json = jsontext.dumps(text)[1:-1]
    # LIKE only folds the case of ASCII, so other letters need the slower GLOB.
    if any(map(_is_cased_beyond_ascii, set(as_json))):
        return "body GLOB ?", "*" + "".join(map(_either_case, as_json)) + "*"
    return "body LIKE ? ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", as_json) + "%"


def _is_cased_beyond_ascii(character: str) -> bool:
    return not character.isascii() and character.lower() != character.upper()


def _either_case(character: str) -> str:
    """Write a GLOB pattern that matches one character in upper or lower case."""
    forms = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
    return f"[{''.join(forms)}]" if len(forms) > 1 or character in "*?[" else character


def _excerpt(found: re.Match[str]) -> str:
    start = max(found.start() - _CHARACTERS_BEFORE, 0)
    end = found.end() + _CHARACTERS_AFTER
    excerpt = " ".join(found.string[start:end].split())
    if start > 0:
        excerpt = f"…{excerpt}"
    if end < len(found.string):
        excerpt = f"{excerpt}…"
    return excerpt
