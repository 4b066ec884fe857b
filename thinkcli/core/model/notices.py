"""Every notice code, how much it matters, and what to do about it.

A notice's message never names a command-line option, since the library gives it too. A cure may.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from thinkcli.core.errors import UsageError, did_you_mean
from thinkcli.core.jsontext import Json

Severity = Literal["unmet", "fitted", "respelled", "info", "note", "hazard", "repair", "fault", "refusal"]
"""
About a request:
  unmet      it could not be honoured as it was
  fitted     its shape was changed, so that the provider accepts it
  respelled  it says something in a way that this provider does not read
  info       worth knowing; nothing is wrong
About a response:
  note       a harmless trait
  hazard     a trait that is split as usual here, and breaks ordinary clients
  repair     it was wrong, and has been repaired where that is possible
  fault      it is incomplete
  refusal    the kind of error that it is
"""


class Code(NamedTuple):
    """The facts that all notices with one code share: their severity, their effect on a client, and the cure."""

    level: Severity
    effect: str
    cure: str
    cure_in_code: str = ""
    """The cure for a request that the user's own program makes, where `cure` is for one of thinkcli's commands."""


SEPARATE_REASONING = "Have the provider put reasoning in a field of its own, or point the client at `thinkcli serve`."
"""The cure that a provider's `cures.separate` makes specific."""

_SEE_MODELS = "`thinkcli models PROVIDER` shows what each model takes."
_ANOTHER_SETTING = f"Ask for what the model has, or use another model. {_SEE_MODELS}"
_MATCH_THE_PARSER = "Use the reasoning parser and chat template made for this model, or report it to the provider."
_CALL_PARSER = "Start the server with the model's tool-call parser, or point the client at `thinkcli serve`."
_REFUSED = "The provider refused the request."
_LINT = "`thinkcli lint FILE -p PROVIDER --fix` prints a request that it takes."

_REQUEST_CODES = {
    "off-unsupported": Code("unmet", "The model thinks anyway, as little as it can.", _ANOTHER_SETTING),
    "on-unsupported": Code("unmet", "The model keeps its own default.", _ANOTHER_SETTING),
    "effort-changed": Code("unmet", "The nearest level or budget is sent.", _ANOTHER_SETTING),
    "effort-unsupported": Code("unmet", "Thinking is on, at the model's own depth.", _ANOTHER_SETTING),
    "budget-changed": Code("unmet", "The nearest budget or level is sent.", _ANOTHER_SETTING),
    "budget-unsupported": Code("unmet", "Thinking is on, with no cap of its own.", "Set a token limit instead."),
    "field-removed": Code(
        "unmet",
        "The provider would refuse or ignore the field.",
        "Leave it out; `--extra` sends it regardless.",
        "Leave it out.",
    ),
    "field-changed": Code(
        "unmet", "The nearest accepted value is sent.", "Use that value; `--extra` sends yours.", "Use that value."
    ),
    "request-invalid": Code("unmet", "The request cannot be sent.", "Correct what the message names."),
    "media-removed": Code("unmet", "The model is told that it cannot read the file.", "Use a model that takes it."),
    "tool-removed": Code("unmet", "The model cannot use that tool.", "Use a provider that runs it."),
    "essential-removed": Code(
        "unmet", "The task goes without it, and `serve` refuses it.", "Use a provider that supports it."
    ),
    "setting-healed": Code("unmet", "The request is sent once more.", "Add the rule that it gives to your settings."),
    "history-changed": Code(
        "fitted", "Earlier turns were changed to a form that this model accepts.", "Send them that way."
    ),
    "reasoning-missing": Code(
        "fitted", "The request may be refused, or the model forgets its plan.", "Send each reply back whole."
    ),
    "reasoning-dropped": Code("fitted", "The model does not see that reasoning.", "Leave it out."),
    "name-changed": Code("fitted", "Another name or id is sent, and mapped back in the reply.", "Use that form."),
    "tool-repeated": Code("fitted", "Only the last tool of that name is sent.", "Offer each tool once."),
    "schema-reduced": Code("fitted", "The provider enforces less than the schema says.", "Validate the result."),
    "schema-fallback": Code(
        "fitted",
        "The schema goes in the prompt.",
        "Validate the answer, as `--schema` does.",
        "Put the schema in the prompt, and validate the answer.",
    ),
    "switch-respelled": Code(
        "respelled", "The provider ignores or refuses the switch.", "Use the fields that the message gives."
    ),
    "reasoning-respelled": Code("respelled", "The model does not get it as reasoning.", "Use the field given."),
    "field-respelled": Code("respelled", "The provider ignores or refuses the field.", "Use the name given."),
    "field-misspelt": Code("respelled", "The provider ignores or refuses the field.", "Correct its name."),
    "field-missing": Code("respelled", "The request is refused, or tags show in the answer.", "Add that field."),
    "extra-body-literal": Code(
        "respelled",
        "The provider ignores or refuses all that is in it.",
        "Move those fields to the top of the body. Only the Python SDKs unpack `extra_body`.",
    ),
    "wire-respelled": Code(
        "respelled", "The provider has no such endpoint.", "Use one of its wires, or put `thinkcli serve` in between."
    ),
    "unknown-model": Code(
        "info", "The provider's usual thinking fields are sent.", "Check the id, or add a rule for it."
    ),
    "model-retiring": Code("info", "The provider will soon stop serving the model.", "Move to another model."),
    "model-replaced": Code("info", "Another model answers.", "Name a model, as in PROVIDER:MODEL."),
    "fallback-used": Code("info", "The next model of `--fallback` answers for a while.", "Check the first provider."),
    "prefix-changed": Code("info", "The provider's cache ends at that place.", "Have the client only append."),
    "unconfirmed-rule": Code("info", "The provider may ignore the switch.", "Check it with `thinkcli probe --live`."),
    "schema-retry": Code("info", "The model is asked once more, with the validation error.", "Nothing."),
    "retrying": Code("info", "The request is sent again after a wait.", "`--retries 0` fails at once."),
    "tool-refused": Code("info", "The model is told that the call was refused.", "Allow it with `--allow NAME`."),
    "conversation-copied": Code("info", "Later turns are stored in the copy.", "Resume the copy by its number."),
    "not-saved": Code("info", "The turn or recording is missing from disk.", "Correct the path named in the message."),
}

_RESPONSE_CODES = {
    "fields-mirrored": Code("note", "A client that reads both fields shows each thought twice.", "Read one of them."),
    "summary-event": Code(
        "note", "A client that reads `message` in a stream doubles the reply.", "Take only usage and finish from it."
    ),
    "tags-inline": Code("hazard", "The thoughts and their markers show in the answer.", SEPARATE_REASONING),
    "tags-split": Code(
        "hazard", "A client that searches one delta at a time misses the marker.", "Buffer across deltas."
    ),
    "details-untyped": Code(
        "hazard", "A client that filters items by `type` drops the reasoning.", "Read `text` whatever the `type`."
    ),
    "tag-unclosed": Code("hazard", "A client that strips pairs leaves the block in the answer.", SEPARATE_REASONING),
    "framing-nonstandard": Code(
        "hazard", "A standard SSE client loses or garbles events.", "Check each proxy, and how the copy was saved."
    ),
    "tags-mirrored": Code("repair", "The reasoning shows twice, once inside the answer.", SEPARATE_REASONING),
    "answer-mirrored": Code("repair", "The reasoning shows twice, once as the answer.", _MATCH_THE_PARSER),
    "closer-mismatched": Code("repair", "A client that waits for the matching closer never ends.", _MATCH_THE_PARSER),
    "closer-stray": Code("repair", "The answer starts with a marker.", _MATCH_THE_PARSER),
    "opener-missing": Code("repair", "The thoughts show as the answer, followed by a marker.", SEPARATE_REASONING),
    "fence-removed": Code("repair", "Parsing the answer as JSON raises.", "Use a model that enforces the format."),
    "token-leaked": Code("repair", "A model's control token shows in the answer.", _MATCH_THE_PARSER),
    "field-cumulative": Code(
        "repair", "A client that appends deltas repeats the text many times.", "Ask for incremental output."
    ),
    "answer-promoted": Code("repair", "The answer is empty, and its text is in the reasoning.", _MATCH_THE_PARSER),
    "reasoning-after-off": Code(
        "repair", "You pay and wait for thinking that you turned off.", "Find the switch with `thinkcli probe --live`."
    ),
    "tool-call-recovered": Code("repair", "An agent stalls, and shows the markup as the answer.", _CALL_PARSER),
    "tool-markup-in-answer": Code("repair", "The call is never run.", _CALL_PARSER),
    "tool-markup-in-reasoning": Code("repair", "The call is never run.", _CALL_PARSER),
    "tool-id-missing": Code("repair", "The result cannot be matched to its call.", "Make up an id, as is done here."),
    "tool-name-damaged": Code("repair", "The client finds no such tool.", _CALL_PARSER),
    "tool-arguments-repeated": Code("repair", "Parsing the arguments raises.", "Report it to the gateway."),
    "tool-arguments-mended": Code("repair", "The arguments do not parse as an object.", _CALL_PARSER),
    "tool-arguments-broken": Code(
        "repair", "Parsing the arguments raises.", "Return the error as the tool's result, or raise the token limit."
    ),
    "finish-missing": Code("repair", "Some clients fail, or ask again without end.", "Report it to the provider."),
    "invalid-utf8": Code("repair", "A strict decoder raises; here the bytes become U+FFFD.", "Check each proxy."),
    "bad-event": Code(
        "repair", "That event's text is lost, so the reply fails.", "Check each proxy and the saved copy."
    ),
    "unknown-field": Code("repair", "No client shows this text.", "Have the provider use a standard field."),
    "other-choices": Code("repair", "Only the first choice is read here.", "Leave out `n`."),
    "empty-reply": Code("fault", "There is nothing to show.", "Send it again; check the model's chat template."),
    "length-in-reasoning": Code(
        "fault",
        "The answer is empty.",
        "Raise `--max-tokens`, lower `--effort`, or use `--thinking off`.",
        "Raise the token limit, lower the effort, or turn thinking off.",
    ),
    "reasoning-loop": Code(
        "fault",
        "The model never reaches an answer.",
        "Ask again, raise `--temperature`, or use `--thinking off`.",
        "Ask again, raise the temperature, or turn thinking off.",
    ),
    "prompt-cut": Code(
        "fault", "The model has not seen the whole prompt.", "Give the server a larger context window, or send less."
    ),
    "calls-missing": Code("fault", "An agent waits for a call that never comes.", _CALL_PARSER),
    "length": Code("fault", "The answer stops short.", "Raise `--max-tokens`.", "Raise the token limit."),
    "filtered": Code("fault", "The answer is empty or stops short.", "Reword the request."),
    "paused": Code("fault", "The answer is not finished.", "Send the conversation again, to let the model go on."),
    "no-finish": Code("fault", "A cut reply passes for a whole one.", "Check proxy time limits, and send it again."),
    "error-in-200": Code(
        "fault", "A client that trusts the status sees an empty or short success.", "Test each event for an error."
    ),
    "error": Code(
        "fault",
        "The request failed.",
        "Act on the message; `chat --dry-run` shows what is sent.",
        "Act on the message.",
    ),
}

_REFUSAL_CODES = {
    "off-refused": Code("refusal", _REFUSED, "Use the model's lowest effort, or a model that can stop."),
    "effort-refused": Code("refusal", _REFUSED, f"Use an effort or budget that the model takes. {_SEE_MODELS}"),
    "switch-refused": Code("refusal", _REFUSED, f"Leave the switch out, or respell it. {_SEE_MODELS}"),
    "reasoning-demanded": Code("refusal", _REFUSED, "Send each earlier reply back with its reasoning, unchanged."),
    "reasoning-forbidden": Code("refusal", _REFUSED, "Leave earlier reasoning out, or use the provider's own field."),
    "signature-refused": Code(
        "refusal", _REFUSED, "Send signed reasoning back unchanged, and only to the model that made it."
    ),
    "forced-tool-refused": Code("refusal", _REFUSED, "Set `tool_choice` to auto, or turn thinking off."),
    "history-refused": Code("refusal", _REFUSED, f"Correct the order, roles or ids of the messages. {_LINT}"),
    "schema-refused": Code("refusal", _REFUSED, f"Simplify the schema, or put it in the prompt. {_LINT}"),
    "media-refused": Code("refusal", _REFUSED, "Leave the attachment out, or use a model that reads it."),
    "field-refused": Code("refusal", _REFUSED, f"Leave out or change the field that it names. {_LINT}"),
    "model-refused": Code("refusal", _REFUSED, "`thinkcli models PROVIDER --live` lists what it serves."),
    "context-too-long": Code(
        "refusal",
        _REFUSED,
        "Send less. In a conversation, use `/compact` or `/undo`.",
        "Send less, or lower the token limit.",
    ),
    "request-refused": Code("refusal", _REFUSED, "`thinkcli lint FILE --live` finds the cause."),
    "key-refused": Code(
        "refusal",
        _REFUSED,
        "Check the key and its region; `thinkcli config key PROVIDER` sets it.",
        "Check the key and its region.",
    ),
    "quota-exhausted": Code("refusal", _REFUSED, "Add credit, or wait for the plan's quota to reset."),
    "rate-limited": Code(
        "refusal",
        _REFUSED,
        "Wait, send fewer requests at once, or raise `--retries`.",
        "Wait, or send fewer requests at once.",
    ),
    "overloaded": Code(
        "refusal", "The provider is busy or down.", "Try again later, or raise `--retries`.", "Try again later."
    ),
    "call-invalid": Code("refusal", "The provider rejected its own model's call.", "Ask again, or simplify the tool."),
    "timed-out": Code("refusal", "Nothing came for too long.", "Raise `--timeout`."),
}

CODES = _REQUEST_CODES | _RESPONSE_CODES | _REFUSAL_CODES


class Notice(Struct, frozen=True, omit_defaults=True):
    """A coded remark about something that was changed or is wrong. `event` and `line` locate it in a response."""

    code: str
    message: str
    event: int | None = None
    line: int | None = None
    path: str | None = None
    """For a notice about a request, the field concerned, such as `messages[1].reasoning_content`."""
    harmless: bool = False
    """Whether the change makes no difference to the model's work, so that `serve` does not log it."""

    @property
    def level(self) -> Severity:
        return CODES[self.code].level

    @property
    def cure(self) -> str:
        return CODES[self.code].cure

    @property
    def is_problem(self) -> bool:
        """Whether this notice is more than information."""
        return self.level not in ("note", "info")

    @property
    def routine(self) -> bool:
        """Whether only diagnostics report this notice, because nothing was lost or the reply's `error` repeats it."""
        return self.level in ("respelled", "note", "hazard") or self.code == "error"

    def summary(self) -> Json:
        """The notice as `--json` gives it."""
        summary = {"code": self.code, "message": self.message, "level": self.level}
        if self.path:
            summary["path"] = self.path
        return summary

    def to_dict(self) -> Json:
        return {"type": "notice", **self.summary()}


def codes_named(words: Iterable[str]) -> set[str]:
    """Return the codes that some codes and levels stand for. Each word may be several, with commas between them."""
    known = [*CODES, *get_args(Severity)]
    names = {name.strip().lower() for word in words for name in word.split(",")}
    for name in sorted(names - set(known)):
        raise UsageError(f"'{name}' is neither a notice code nor a level.{did_you_mean(name, known)}")
    return {name for name, code in CODES.items() if name in names or code.level in names}
