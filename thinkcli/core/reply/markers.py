"""The markers that models put around reasoning and answers, as data, and how to find them in text."""

import re
from typing import Literal, NamedTuple

XML_NAMES = (
    *("think", "thinking", "reasoning", "thought"),
    *("mm:think", "seed:think", "ernie:think", "ifm|think", "ifm|think_fast", "ifm|think_faster"),
)
"""`<name>` and `</name>`, in any letter case. Hunyuan's `<think:SUFFIX>` matches with any suffix."""

PLAIN_WORDS = ("<thinking>", "<reasoning>", "<thought>")
"""Openers that are also ordinary element names in an XML answer."""

EXACT_PAIRS = {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    "<|channel>thought\n": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "to=self<|message|>": "<|eom|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|content_thinking|>": "",
}

WRAPPERS = {
    "<answer>": ("</answer>",),
    "<|open|>response<|sep|>": ("<|close|>response<|sep|>",),
    "<|start|>assistant": (),
    "<|channel|>final<|message|>": ("<|return|>", "<|end|>"),
    "<|START_TEXT|>": ("<|END_TEXT|>",),
    "to=user<|message|>": ("<|eom|>", "<|eot|>"),
    "<|begin_of_solution|>": ("<|end_of_solution|>",),
}
"""What may stand before an answer, and what then ends it."""

TOOL_MARKUP = ("<tool_call>", "<|tool_calls_section_begin|>", "<minimax:tool_call>", "<｜tool▁calls▁begin｜>")


class Marker(NamedTuple):
    kind: Literal["opener", "closer", "wrapper", "wrapper-end"]
    pair: str
    """The opener, in lower case if it is XML-like, that names this marker's pair."""


_EXACT = {
    **{end: Marker("wrapper-end", start) for start, ends in WRAPPERS.items() for end in ends},
    **{start: Marker("wrapper", start) for start in WRAPPERS},
    **{opener: Marker("opener", opener) for opener in EXACT_PAIRS},
    **{closer: Marker("closer", opener) for opener, closer in EXACT_PAIRS.items() if closer},
}
_XML = [f"<{slash}{name}>" for name in XML_NAMES for slash in ("", "/")]
_SUFFIXED = r"think:[\w-]{1,32}"
_LONGEST = 48

ANY = re.compile(
    "|".join([f"</?(?i:{'|'.join(map(re.escape, XML_NAMES))}|{_SUFFIXED})>", *map(re.escape, _EXACT)]), re.ASCII
)
LEAD = re.compile(r"[<\[◁]")
"""Text with none of these holds no marker that counts once an answer has begun."""

_SUFFIXED_START = re.compile(f"</?{_SUFFIXED}|</?think:", re.ASCII | re.IGNORECASE)
_EXACT_STARTS = {marker[:size] for marker in _EXACT for size in range(1, len(marker))}
_XML_STARTS = {marker[:size] for marker in _XML for size in range(1, len(marker))}


def classify(text: str) -> Marker:
    """What a match of `ANY` is."""
    if text in _EXACT:
        return _EXACT[text]
    return Marker("closer" if text[1] == "/" else "opener", text.lower().replace("/", "", 1))


def is_unfinished(text: str) -> bool:
    """Whether more text could make `text` a marker."""
    return text in _EXACT_STARTS or text.lower() in _XML_STARTS or bool(_SUFFIXED_START.fullmatch(text))


def unfinished_at(text: str, start: int) -> int:
    """Where a marker that `text` ends inside of begins; the end of `text` if there is none."""
    for lead in LEAD.finditer(text, max(start, len(text) - _LONGEST)):
        if is_unfinished(text[lead.start() :]):
            return lead.start()
    return len(text)
