"""The markers that models put around reasoning, answers and tool calls, as data, and how to find them in text."""

import re
from functools import cache, lru_cache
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
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "to=self<|message|>": "<|eom|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|content_thinking|>": "",
}

BARE_OPENER = "analysis"
BARE_CLOSER = "assistantfinal"
"""What is left of gpt-oss's markers when a server strips special tokens. They count only together."""

WRAPPERS = {
    "<answer>": ("</answer>",),
    "<|open|>response<|sep|>": ("<|close|>response<|sep|>",),
    "<|start|>assistant": (),
    "<|channel|>final<|message|>": ("<|end|>",),
    "<|START_TEXT|>": ("<|END_TEXT|>",),
    "to=user<|message|>": ("<|eom|>",),
    "<|begin_of_solution|>": ("<|end_of_solution|>",),
}
"""What may stand before an answer, and what then ends it."""

BOXES = ("<|begin_of_box|>", "<|end_of_box|>")
"""GLM's vision models put these around the result, anywhere in the answer."""

END_TOKENS = (
    *("<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eos|>", "</s>"),
    *("<eos>", "<end_of_turn>", "<turn|>", "<｜end▁of▁sentence｜>", "<|return|>", "<|call|>", "<|user|>"),
    *("<|observation|>", "<|END_OF_TURN_TOKEN|>", "<seed:eos>", "[EOS]", "[e~["),
)
STRIKE = "<s>"
"""After this, `</s>` is HTML and not an end token."""

TOOL_MARKUP = (
    *("<tool_call>", "<minimax:tool_call>", "<seed:tool_call>", "<longcat_tool_call>", "<|tool_call>"),
    *("<function_calls>", "<function=", '<invoke name="', "]<]minimax[>[", "[TOOL_CALLS]"),
    *("<｜DSML｜", "<｜｜DSML｜｜", "<|DSML|", "<｜tool▁calls▁begin｜>", "<|tool_calls_section_begin|>"),
    *("<|open|>tools<|sep|>", "<|channel|>commentary to="),
)
"""What the dialects in `markup` begin with."""


class Marker(NamedTuple):
    kind: Literal["opener", "closer", "wrapper", "wrapper-end", "box", "end-token", "markup", "strike"]
    pair: str = ""
    """The opener, in lower case if it is XML-like, that names this marker's pair."""


_EXACT = {
    **{end: Marker("wrapper-end", start) for start, ends in WRAPPERS.items() for end in ends},
    **{start: Marker("wrapper", start) for start in WRAPPERS},
    **{opener: Marker("opener", opener) for opener in EXACT_PAIRS},
    **{closer: Marker("closer", opener) for opener, closer in EXACT_PAIRS.items() if closer},
    **dict.fromkeys(BOXES, Marker("box")),
    **dict.fromkeys(END_TOKENS, Marker("end-token")),
    **dict.fromkeys(TOOL_MARKUP, Marker("markup")),
    BARE_CLOSER: Marker("closer", BARE_OPENER),
    STRIKE: Marker("strike"),
}
_XML = [f"<{slash}{name}>" for name in XML_NAMES for slash in ("", "/")]
_SUFFIXED = r"think:[\w-]{1,32}"
LONGEST = 48

LEAD = re.compile(r"[<\[\]◁]")
"""Text with none of these holds no marker that counts once an answer has begun."""

_EXACT_STARTS = {marker[:size] for marker in _EXACT for size in range(1, len(marker))}
_XML_STARTS = {marker[:size] for marker in _XML for size in range(1, len(marker))}


@cache
def pattern() -> re.Pattern[str]:
    """Matches any marker. It is compiled on first use, since most replies need none."""
    xml = f"/?(?i:{'|'.join(map(re.escape, XML_NAMES))}|{_SUFFIXED})>"
    # With their common < taken out, the engine tells the markers apart at one glance.
    angled = [re.escape(marker[1:]) for marker in _EXACT if marker.startswith("<")]
    others = [re.escape(marker) for marker in _EXACT if not marker.startswith("<")]
    return re.compile("|".join([f"<(?:{'|'.join([xml, *angled])})", *others]), re.ASCII)


@lru_cache(maxsize=256)
def classify(text: str) -> Marker:
    """What a match of `pattern` is."""
    if text in _EXACT:
        return _EXACT[text]
    if text.startswith("</"):
        return Marker("closer", text.lower().replace("/", "", 1))
    return Marker("opener", text.lower())


def pairs_in(text: str) -> set[str]:
    """The pairs of reasoning markers that `text` spells out."""
    if not LEAD.search(text):
        return set()
    found = [classify(marker) for marker in set(pattern().findall(text))]
    return {marker.pair for marker in found if marker.kind in ("opener", "closer", "wrapper")}


@lru_cache(maxsize=256)
def is_unfinished(text: str) -> bool:
    """Whether more text could make `text` a marker."""
    if text in _EXACT_STARTS or text.lower() in _XML_STARTS:
        return True
    return ":" in text and bool(re.fullmatch(f"</?(?:{_SUFFIXED}|think:)", text, re.ASCII | re.IGNORECASE))


def unfinished_at(text: str, start: int, bare: bool) -> int:
    """Where a marker that `text` ends inside of begins; the end of `text` if there is none."""
    for lead in LEAD.finditer(text, max(start, len(text) - LONGEST)):
        if is_unfinished(text[lead.start() :]):
            return lead.start()
    if bare:
        for position in range(max(start, len(text) - len(BARE_CLOSER)), len(text)):
            if BARE_CLOSER.startswith(text[position:]):
                return position
    return len(text)
