"""Every notice code, how much it matters, and what to do about it."""

from typing import Literal, NamedTuple

from msgspec import Struct

Level = Literal["unmet", "info", "note", "hazard", "repair", "fault"]
"""
unmet   the request could not be honoured as it was
info    worth knowing; nothing is wrong
note    a harmless trait of the response
hazard  a trait of the response that is split as usual here, and breaks ordinary clients
repair  the response was wrong and has been mended
fault   the response is incomplete
"""


class Code(NamedTuple):
    level: Level
    effect: str
    cure: str


_SEE_MODELS = "`thinkcli models PROVIDER` shows what each model takes."
_USE_A_PARSER = (
    "Have the host separate reasoning: send `reasoning_split: true` (MiniMax) or `reasoning_format` as `parsed` (Groq) "
    "or `deepseek` (llama.cpp); start vLLM or SGLang with `--reasoning-parser`."
)
_MATCH_THE_PARSER = "Use the reasoning parser and chat template made for this model, or report it to the host."

CODES: dict[str, Code] = {
    "off-unsupported": Code("unmet", "The model thinks anyway, as little as it can.", _SEE_MODELS),
    "on-unsupported": Code("unmet", "The model keeps its own default.", _SEE_MODELS),
    "effort-changed": Code("unmet", "The nearest level or budget is sent.", _SEE_MODELS),
    "effort-unsupported": Code("unmet", "Thinking is on, at the model's own depth.", _SEE_MODELS),
    "budget-changed": Code("unmet", "The nearest budget or level is sent.", _SEE_MODELS),
    "budget-unsupported": Code("unmet", "Thinking is on, with no cap of its own.", "Use `--max-tokens`."),
    "field-removed": Code("unmet", "The host would refuse or ignore the field.", "`--extra` sends it regardless."),
    "field-changed": Code("unmet", "The nearest accepted value is sent.", "`--extra` sends yours regardless."),
    "unknown-model": Code("info", "The host's usual spelling is sent.", "Check the id, or add a rule for it."),
    "unconfirmed-rule": Code("info", "The host may ignore the switch.", "Check it with `thinkcli probe --live`."),
    "history-changed": Code("info", "Earlier turns were fitted to what this model accepts.", "Nothing."),
    "schema-fallback": Code("info", "The schema goes in the prompt; the answer is validated all the same.", "Nothing."),
    "schema-retry": Code("info", "The model is asked once more, with the validation error.", "Nothing."),
    "retrying": Code("info", "The request is sent again after a wait.", "`--retries 0` fails at once."),
    "tool-refused": Code("info", "The model is told that the call was refused.", "Allow it with `--allow NAME`."),
    "not-saved": Code("info", "The turn or recording is missing from disk.", "Mend the path named in the message."),
    "fields-mirrored": Code("note", "A client that reads both fields shows each thought twice.", "Read one of them."),
    "summary-event": Code(
        "note", "A client that reads `message` in a stream doubles the reply.", "Take only usage and finish from it."
    ),
    "tags-inline": Code("hazard", "The thoughts and their markers show in the answer.", _USE_A_PARSER),
    "tags-split": Code(
        "hazard", "A client that searches one delta at a time misses the marker.", "Buffer across deltas."
    ),
    "details-untyped": Code(
        "hazard", "A client that filters items by `type` drops the reasoning.", "Read `text` whatever the `type`."
    ),
    "tag-unclosed": Code("hazard", "A client that strips pairs leaves the whole block in the answer.", _USE_A_PARSER),
    "tags-mirrored": Code("repair", "The reasoning shows twice, once inside the answer.", _USE_A_PARSER),
    "closer-mismatched": Code("repair", "A client that waits for the matching closer never ends.", _MATCH_THE_PARSER),
    "closer-stray": Code("repair", "The answer starts with a marker.", _MATCH_THE_PARSER),
    "opener-missing": Code("repair", "The thoughts show as the answer, followed by a marker.", _USE_A_PARSER),
    "field-cumulative": Code(
        "repair", "A client that appends deltas repeats the text many times.", "Ask the host for incremental output."
    ),
    "answer-promoted": Code("repair", "The answer is empty, and its text is in the reasoning.", _MATCH_THE_PARSER),
    "reasoning-after-off": Code(
        "repair", "You pay and wait for thinking that you turned off.", "Find the switch with `thinkcli probe --live`."
    ),
    "tool-markup-in-reasoning": Code(
        "repair", "The call is never run.", "Start the server with the model's `--tool-call-parser`, or report it."
    ),
    "tool-id-missing": Code("repair", "The result cannot be matched to its call.", "Make up an id, as is done here."),
    "tool-arguments-repeated": Code("repair", "Parsing the arguments raises.", "Report it to the gateway."),
    "invalid-utf8": Code("repair", "A strict decoder raises; here the bytes become U+FFFD.", "Check each proxy."),
    "bad-event": Code("repair", "A client raises, or loses that event's text.", "Check each proxy and the saved copy."),
    "unknown-field": Code("repair", "No client shows this text.", "Have the host use a standard field."),
    "other-choices": Code("repair", "Only the first choice is read here.", "Leave out `n`."),
    "tool-arguments-broken": Code(
        "repair", "Parsing the arguments raises.", "Return the error as the tool's result, or raise the token limit."
    ),
    "empty-reply": Code("fault", "There is nothing to show.", "Send it again; check the model's chat template."),
    "length-in-reasoning": Code(
        "fault", "The answer is empty.", "Raise `--max-tokens`, lower `--effort`, or use `--thinking off`."
    ),
    "length": Code("fault", "The answer stops short.", "Raise `--max-tokens`."),
    "filtered": Code("fault", "The answer is empty or stops short.", "Reword the request."),
    "no-finish": Code("fault", "A cut reply passes for a whole one.", "Check proxy time limits, and send it again."),
    "error-in-200": Code(
        "fault", "A client that trusts the status sees an empty or short success.", "Test each event for an error."
    ),
    "error": Code("fault", "The request failed.", "Act on the message; `chat --dry-run` shows what is sent."),
}


class Notice(Struct, frozen=True, omit_defaults=True):
    code: str
    message: str
    event: int | None = None
    line: int | None = None

    @property
    def level(self) -> Level:
        return CODES[self.code].level

    @property
    def routine(self) -> bool:
        """Only an explanation reports it: the split is sound, or the reply's `error` says the same."""
        return self.level in ("note", "hazard") or self.code == "error"
