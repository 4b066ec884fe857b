"""The markers that models put around reasoning, answers and tool calls, and functions that find them in text."""

import re
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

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
    "<|content_thinking|>": "<|end_message|>",
}
"""Openers that match letter for letter, each with its closer."""

BARE_OPENER = "analysis"
BARE_CLOSER = "assistantfinal"
"""The remains of gpt-oss's markers when a server strips special tokens. They count only together."""

WRAPPERS = {
    "<answer>": ("</answer>",),
    "<response>": ("</response>",),
    "<|open|>response<|sep|>": ("<|close|>response<|sep|>",),
    "<|start|>assistant": (),
    "<|channel|>final<|message|>": ("<|end|>",),
    "<|channel|>commentary<|message|>": ("<|end|>",),
    "<|START_TEXT|>": ("<|END_TEXT|>",),
    "to=user<|message|>": ("<|eom|>",),
    "<|begin_of_solution|>": ("<|end_of_solution|>",),
    "<|message_model|>": (),
    "<|content_text|>": ("<|end_message|>",),
}
"""Markers that may stand before an answer, each with the markers that then end the answer."""

PLAIN_WRAPPERS = ("<answer>", "<response>")
"""Wrappers that are also ordinary element names, and so count only after inline reasoning."""

MESSAGE_ENDS = ("<|end_message|>", "<|end|>")
"""A reply of Inkling or gpt-oss is a series of messages, so more reasoning or another wrapper may follow these."""

RESPONSE_END = "<|close|>response<|sep|>"
"""With thinking off, Kimi K3's wrapper opens in the prompt. Its end then counts as an end token."""

BOXES = ("<|begin_of_box|>", "<|end_of_box|>")
"""GLM's vision models put these around the result, anywhere in the answer."""

END_TOKENS = (
    *("<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eos|>", "</s>"),
    *("<eos>", "<end_of_turn>", "<turn|>", "<｜end▁of▁sentence｜>", "<|return|>", "<|call|>", "<|user|>"),
    *("<|observation|>", "<|END_OF_TURN_TOKEN|>", "<seed:eos>", "[EOS]", "[e~["),
    *("<|close|>message<|sep|>", "<|end_of_msg|>", "<|content_model_end_sampling|>", "<|tool_response>"),
)
"""End-of-text tokens that some servers leak. They are dropped only at the very end of the text."""

STRIKE = "<s>"
"""After this, `</s>` is HTML and not an end token."""

TOOL_MARKUP = (
    *("<tool_call>", "<minimax:tool_call>", "<seed:tool_call>", "<longcat_tool_call>", "<|tool_call>"),
    *("<function_calls>", "<function=", '<invoke name="', "]<]minimax[>[", "[TOOL_CALLS]"),
    *("<｜DSML｜", "<｜｜DSML｜｜", "<|DSML|", "<｜tool▁calls▁begin｜>", "<|tool_calls_section_begin|>"),
    *("<|open|>tools<|sep|>", "<|channel|>commentary to=", "<|start|>assistant to=functions."),
    *("<|content_invoke_tool_json|>", "<tool_calls>", "<tool_calls:", "<|tool_call|>"),
    *("<|python_tag|>", "<|python_start|>", "<｜tool▁call▁begin｜>"),
)
"""The text that each format in `dialects` begins with."""

RECIPIENT = "to=functions."
"""The start of a gpt-oss call whose `<|start|>assistant` was in the prompt. It only counts before the answer."""

Call = tuple[str, dict[str, Any]]
"""A tool's name and its arguments, as read from markup."""


class Marker(NamedTuple):
    """The role of a marker that was found in text."""

    kind: Literal["opener", "closer", "wrapper", "wrapper-end", "box", "end-token", "markup", "strike"]
    pair: str = ""
    """The opener, in lower case if it is XML-like, that names this marker's pair."""


_FINAL_CHANNEL = Marker("wrapper", "<|channel|>final<|message|>")
HEADERS = {
    ("<|channel|>final <|constrain|>", "<|message|>"): _FINAL_CHANNEL,
    ("<|channel|>final<|constrain|>", "<|message|>"): _FINAL_CHANNEL,
    ("<|message_model|>", "<|content_invoke_tool_json|>"): Marker("markup"),
}
"""Markers with a word inside, such as a content type or a tool's name. Each key is the text before and after it."""

_LONGEST_WORD = 64
_WORD = rf"[\w.-]{{0,{_LONGEST_WORD}}}"

_EXACT = {
    **{end: Marker("wrapper-end", start) for start, ends in WRAPPERS.items() for end in ends},
    **{start: Marker("wrapper", start) for start in WRAPPERS},
    **{opener: Marker("opener", opener) for opener in EXACT_PAIRS},
    **{closer: Marker("closer", opener) for opener, closer in EXACT_PAIRS.items()},
    **dict.fromkeys(BOXES, Marker("box")),
    **dict.fromkeys(END_TOKENS, Marker("end-token")),
    **dict.fromkeys(TOOL_MARKUP, Marker("markup")),
    RECIPIENT: Marker("markup"),
    BARE_CLOSER: Marker("closer", BARE_OPENER),
    STRIKE: Marker("strike"),
}
_XML = [f"<{slash}{name}>" for name in XML_NAMES for slash in ("", "/")]
_SUFFIXED = r"think:[\w-]{1,32}"
_LONGEST_HEADER = _LONGEST_WORD + max(len(before + after) for before, after in HEADERS)
LONGEST = max(_LONGEST_HEADER, *map(len, _EXACT), *map(len, _XML))
"""No marker is longer than this."""

_LEADS = "".join(sorted({marker[0] for marker in _EXACT if not marker[0].isalpha()}))
LEAD = re.compile(f"[{re.escape(_LEADS)}]")
"""The first character of every marker, except those that begin with a letter. It makes a cheap first test."""

_EXACT_STARTS = {marker[:size] for marker in _EXACT for size in range(1, len(marker))}
_HEADER_STARTS = {before[:size] for before, _ in HEADERS for size in range(1, len(before))}
_XML_STARTS = {marker[:size] for marker in _XML for size in range(1, len(marker))}


@cache
def pattern() -> re.Pattern[str]:
    """The regular expression for any marker. It is compiled on first use, since most replies need none."""
    xml = f"/?(?i:{'|'.join(map(re.escape, XML_NAMES))}|{_SUFFIXED})>"
    exact = sorted(_EXACT, key=len, reverse=True)  # where one marker begins another, the longer one wins
    # Factoring out the common < makes the search faster.
    headers = [re.escape(before[1:]) + _WORD + re.escape(after) for before, after in HEADERS]
    angled = [re.escape(marker[1:]) for marker in exact if marker.startswith("<")]
    others = [re.escape(marker) for marker in exact if not marker.startswith("<")]
    after_angle = "|".join([xml, *headers, *angled])
    return re.compile("|".join([f"<(?:{after_angle})", *others]), re.ASCII)


@lru_cache(maxsize=256)
def classify(text: str) -> Marker:
    """Return the kind and pair of a marker that `pattern` has matched."""
    if text in _EXACT:
        return _EXACT[text]
    for (before, _), marker in HEADERS.items():
        if text.startswith(before):
            return marker
    if text.startswith("</"):
        return Marker("closer", text.lower().replace("/", "", 1))
    return Marker("opener", text.lower())


def pairs_in(text: str) -> set[str]:
    """Return the pairs whose opener, closer or wrapper occurs in `text`."""
    if not LEAD.search(text):
        return set()
    found = [classify(marker) for marker in set(pattern().findall(text))]
    return {marker.pair for marker in found if marker.kind in ("opener", "closer", "wrapper")}


@lru_cache(maxsize=256)
def is_unfinished(text: str) -> bool:
    """Whether more text could make `text` a marker, or a longer marker than it is."""
    if text in _EXACT_STARTS or text in _HEADER_STARTS or text.lower() in _XML_STARTS:
        return True
    if text.startswith("<|") and _is_unfinished_header(text):
        return True
    return ":" in text and bool(re.fullmatch(f"</?(?:{_SUFFIXED}|think:)", text, re.ASCII | re.IGNORECASE))


def _is_unfinished_header(text: str) -> bool:
    """Whether `text` stops in a header's word, or in the text after that word."""
    for before, after in HEADERS:
        if text.startswith(before):
            rest = re.sub(f"^{_WORD}", "", text.removeprefix(before), flags=re.ASCII)
            return rest != after and after.startswith(rest)
    return False


def unfinished_at(text: str, start: int, bare: bool) -> int:
    """Return the index of a partial marker at the end of `text`, or the length of `text` if there is none.

    The search begins at `start`. It includes `BARE_CLOSER` if `bare` is true.
    """
    for lead in LEAD.finditer(text, max(start, len(text) - LONGEST)):
        if is_unfinished(text[lead.start() :]):
            return lead.start()
    if bare:
        for position in range(max(start, len(text) - len(BARE_CLOSER)), len(text)):
            if BARE_CLOSER.startswith(text[position:]):
                return position
    return len(text)
