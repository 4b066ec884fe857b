"""Read a Chat Completions response.

Providers differ most on this wire. Reasoning may come in any of five fields or in parts of the content, and often in
two places at once. It is kept once. The common case, a delta of text, is tested first and takes the fewest calls.
"""

from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object, as_text
from thinkcli.core.model.events import Cited
from thinkcli.core.model.messages import FinishReason, Image, Opaque, WireOnly
from thinkcli.core.reply import failures
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.wires.chat.details import ReasoningItems, text_in
from thinkcli.core.wires.chat.names import BLOCKS, DETAILS, TEXT_FIELDS, WIRE
from thinkcli.core.wires.chat.read_calls import CallFragments
from thinkcli.core.wires.chat.read_extras import ChunkExtras
from thinkcli.core.wires.chat.read_usage import read_usage
from thinkcli.core.wires.common.decoder import Decoder, span_of, total

FINISHES: dict[str, FinishReason] = {
    "stop": "stop",
    "eos": "stop",
    "eos_token": "stop",
    "tool_calls": "tool_calls",
    "tool_call": "tool_calls",
    "function_call": "tool_calls",
    "length": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "filtered",
    "sensitive": "filtered",
    # Gateways let these through from Anthropic and Gemini.
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "filtered",
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "SAFETY": "filtered",
}

_DETAIL_TYPES = ("reasoning.text", "reasoning.summary", "reasoning.encrypted")
_REASONING_KEYS = frozenset((*TEXT_FIELDS, DETAILS, BLOCKS))
_COMMON_KEYS = _REASONING_KEYS | {"content", "role", "name", "channel", "audio_content", "token_id", "tool_calls"}
_CONTENT_KEYS = (*_REASONING_KEYS, "content", "tool_calls")
# These fields hold strings that are not part of the reply, so they are not reported as unknown.
_NOT_TEXT = ("padding", "obfuscation", "id", "type", "phase", "tool_call_id", "finish_reason", "final_text_preview")
_NOT_TEXT_SUFFIXES = ("signature", "_id", "opaque")


class ChatDecoder(Decoder):
    """Reads Chat Completions chunks, or one whole completion, into an assembler."""

    wire = WIRE

    def __init__(self, assembler: Assembler) -> None:
        super().__init__(assembler)
        self._fragments = CallFragments(self)
        self._extras = ChunkExtras(self)
        self._audio: dict[str, list[str]] = {"data": [], "transcript": []}
        self._audio_fields: Json = {}
        self._has_annotations = False
        self._delta_object: Any = ""  # the `object` field of the last event that held a delta

        # Signed and encrypted reasoning, which the provider wants back.
        self._reasoning_items = {DETAILS: ReasoningItems(), BLOCKS: ReasoningItems()}
        self._opaque_fields: Json = {}
        self._encrypted: list[str] = []
        self._signed_early = False

        # Reasoning that comes twice.
        self._fields_mirrored = False
        self._content_mirrors: bool | None = None  # None until the first delta of reasoning

        # Choices after the first. Each call fragment is kept with whether it came whole.
        self._other_choices_calls: list[tuple[Json, bool]] = []
        self._other_choices_finish: Any = None

    def decode(self, event: Json) -> None:
        if self.assembler.model is None:
            self.assembler.identify(event.get("id"), event.get("model"))
        if self.keeps_details:
            self._extras.pass_on(event)
        choices = event.get("choices")
        if type(choices) is not list:
            choices = self.expect_objects(choices)
        for choice in choices:
            if type(choice) is not dict:
                self.expect_object(choice)  # reports the damage
            elif choice.get("index") in (0, None, "0"):
                self._read_choice(choice, event)
            else:
                self._read_other_choice(choice)

        if event.get("usage"):
            read_usage(as_object(event["usage"]), self.assembler)
        elif "x_groq" in event:
            read_usage(as_object(as_object(event["x_groq"]).get("usage")), self.assembler)
        elif "timings" in event:  # llama.cpp, unless it is asked for usage
            timings = as_object(event["timings"])
            prompt = total(timings.get("prompt_n"), timings.get("cache_n"))
            self.assembler.usage(input_tokens=prompt, output_tokens=timings.get("predicted_n"))
        if "citations" in event or "search_results" in event:  # Perplexity
            self._cite([*as_list(event.get("citations")), *as_list(event.get("search_results"))])
        if event.get("output_sensitive") or event.get("input_sensitive"):  # MiniMax
            self.assembler.finish("sensitive", FINISHES)

    def close(self, framed: bool) -> None:
        self._sign_reasoning()
        if self._audio_fields:
            joined = {name: "".join(pieces) for name, pieces in self._audio.items() if any(pieces)}
            self.text.whole_part(WireOnly(WIRE, "audio", {"audio": self._audio_fields | joined}, "media"))
        if self._other_choices_calls:
            self._adopt_other_choices_calls()
        self._fragments.close()

    def _adopt_other_choices_calls(self) -> None:
        """Take the calls of later choices if the first has none. GitHub Copilot puts them apart from the text."""
        if self.assembler.finish_reason in (None, "tool_calls") and not self.calls.by_key:
            for fragment, whole in self._other_choices_calls:
                self._fragments.add(fragment, whole)
            self.assembler.finish(self._other_choices_finish, FINISHES)
        else:
            self._report_other_choices()

    # Choices

    def _read_choice(self, choice: Json, event: Json) -> None:
        """Read the first choice, which holds a delta, a whole message, both, or a legacy completion's text."""
        if "error" in choice:
            self._read_error(choice["error"])
        if choice.get("finish_reason"):
            self.assembler.finish(choice["finish_reason"], FINISHES)
            read_usage(as_object(choice.get("usage")), self.assembler)
            matched = choice.get("stop_reason") or choice.get("matched_stop")  # vLLM's and SGLang's names
            self.assembler.stop_sequence = as_text(matched) or None

        delta = choice.get("delta")
        if type(delta) is not dict:
            delta = self.expect_object(delta)
        event_object = event.get("object")
        if delta and "message" not in choice and event_object == self._delta_object:
            self._read_message(delta, whole=False)  # the common case: one more delta like the last
            return

        message = self.expect_object(choice["message"]) if "message" in choice else {}
        if message and not any(map(delta.get, _CONTENT_KEYS)):
            delta = {}  # Perplexity sends an empty delta beside the message
        labelled_whole = event_object == "chat.completion"
        follows_chunks = self._delta_object == "chat.completion.chunk"
        holds_whole_message = (labelled_whole and follows_chunks) or (message and not delta)

        if holds_whole_message and self.assembler.parts.size:
            self._read_summary(message or delta)
        elif delta:
            self._delta_object = event_object
            self._read_message(delta, whole=False)
        elif message:
            self.assembler.whole = labelled_whole or "delta" not in choice
            self._read_message(message, whole=True)
        elif "delta" not in choice:
            self.text.answer(choice.get("text"))

    def _read_other_choice(self, choice: Json) -> None:
        """Keep the calls of a choice after the first until the end, and report any text in it."""
        message = as_object(choice.get("delta") or choice.get("message"))
        self._other_choices_finish = choice.get("finish_reason") or self._other_choices_finish
        for fragment in self.expect_objects(message.get("tool_calls")):
            self.assembler.parts.count_size(fragment)
            self._other_choices_calls.append((fragment, "message" in choice))
        if message.get("content") or choice.get("text"):
            self._report_other_choices()

    def _report_other_choices(self) -> None:
        self.assembler.notice("other-choices", "The response has more than one choice; only the first is read.")

    def _read_summary(self, message: Json) -> None:
        """Read a last event that repeats the whole message, taking only the kinds of content not yet streamed."""
        self.assembler.notice("summary-event", "A last event repeats the whole message; it is kept once.")
        new_fields = [] if self._has_annotations else ["annotations"]
        if not self.text.sources:
            new_fields += _REASONING_KEYS
        if not self.text.last_answer_event:
            new_fields.append("content")
        if not self.calls.by_key:
            new_fields.append("tool_calls")
        self._read_message({name: message.get(name) for name in new_fields}, whole=True)

    def _read_error(self, error: Any) -> None:
        failure = failures.find({"error": error}, marked=False)
        if failure:
            self.assembler.fail(failure)

    # A message, or a delta of one

    def _read_message(self, message: Json, whole: bool) -> None:
        """Read a delta, or with `whole` a complete message."""
        keys = message.keys()
        content = message.get("content")
        calls = message.get("tool_calls")
        if not keys.isdisjoint(_REASONING_KEYS):
            reasoning = self._read_reasoning(message, whole)
            may_be_mirrored = not whole and self._content_mirrors is not False
            if reasoning and may_be_mirrored and self._content_is_mirror(reasoning, content):
                content = None
        if not self._signed_early and (content or calls) and self.text.sources:
            # The first output ends the reasoning's part, which must have its signature by then.
            self._signed_early = True
            self._sign_reasoning()

        if type(content) is str:
            self.text.answer(content)
        elif content is not None:
            json_is_expected = whole and self.assembler.expects_json and not calls
            self._read_structured_content(content, json_is_expected)
        if calls:
            for fragment in self.expect_objects(calls):
                self._fragments.add(fragment, whole)
        if not keys <= _COMMON_KEYS:
            for name, value in message.items():
                if value and name not in _COMMON_KEYS:
                    self._read_rare_field(name, value, whole)

    def _content_is_mirror(self, reasoning: str, content: Any) -> bool:
        """Whether the content is a copy of this delta of reasoning. A server that copies does so from the start."""
        if self._content_mirrors is None:
            self._content_mirrors = content == reasoning and not self.text.last_answer_event
        if not self._content_mirrors or content != reasoning:
            return False
        self.assembler.notice("answer-mirrored", "The reasoning is repeated in the content; it is kept once.")
        return True

    def _read_reasoning(self, message: Json, whole: bool) -> str:
        """Read every reasoning field, keeping equal texts once. Return the first text found."""
        fields_by_text: dict[str, list[str]] = {}
        for name in TEXT_FIELDS:
            value = message.get(name)
            if value == "":
                self.assembler.empty_field = name
            elif value:
                text = str(value) if type(value) in (int, float) else text_in(value)
                if text:
                    fields_by_text.setdefault(text, []).append(name)
        for name, items in self._reasoning_items.items():
            if message.get(name):
                text = self._read_reasoning_items(items, name, message[name], whole)
                if text:
                    fields_by_text.setdefault(text, []).append(name)

        for text, names in fields_by_text.items():
            if len(names) > 1 and not self._fields_mirrored:
                self._fields_mirrored = True
                where = " and ".join(names)
                self.assembler.notice("fields-mirrored", f"The same reasoning is in {where}; it is kept once.")
            self.text.reasoning(text, tuple(names))
        return next(iter(fields_by_text), "")

    def _read_reasoning_items(self, items: ReasoningItems, name: str, value: Any, whole: bool) -> str:
        """Add the fragments in the field `name` to `items`, and return their text."""
        if not isinstance(value, list):
            value = [value]
        fragments = [{"text": item} if isinstance(item, str) else item for item in value]
        pieces = []
        for fragment in self.expect_objects(fragments):
            text, more_than_text = items.add(fragment, whole)
            pieces.append(text)
            if more_than_text:
                self.assembler.parts.count_size(fragment)
            if text and name == DETAILS and fragment.get("type") not in _DETAIL_TYPES:
                self.assembler.notice("details-untyped", "A reasoning_details item has no type, or an unknown one.")
        return "".join(pieces)

    def _sign_reasoning(self) -> None:
        """Attach the opaque fields that have come so far to the reasoning."""
        for name, items in self._reasoning_items.items():
            if items.changed:
                self._opaque_fields[name] = items.joined()
        if self._encrypted:
            self._opaque_fields["encrypted_content"] = "".join(self._encrypted)
        if self._opaque_fields:
            self.text.sign_reasoning(Opaque(WIRE, dict(self._opaque_fields)), DETAILS, counted=True)

    def _read_structured_content(self, content: Any, json_is_expected: bool) -> None:
        """Read content that is not a string: parts, or a JSON answer that a gateway such as Cloudflare has parsed."""
        items = content if isinstance(content, list) else [content]
        has_known_part = any(map(_is_known_part, items))
        if has_known_part or (not json_is_expected and _may_be_parts(content)):
            self._read_content_parts(items)
        else:
            self.text.answer(jsontext.dumps(content))

    def _read_content_parts(self, parts: list[Any]) -> None:
        parts = [{"text": part} if isinstance(part, str) else part for part in parts]
        for part in self.expect_objects(parts):
            kind = part.get("type")
            if kind in ("thinking", "reasoning"):
                self.text.reasoning(text_in(part.get("reasoning") or part), ("parts",))
                if part.get("signature"):
                    self._opaque_fields["part"] = {"signature": part["signature"]}
            elif kind == "image_url":
                self._read_images([part])
            elif "text" in part:
                self.text.answer(part["text"])
            elif kind == "tool_reference":  # Mistral
                self._cite([part])
            elif kind not in ("reference", "text", None):
                self.text.whole_part(WireOnly(WIRE, str(kind), {"content": [part]}))

    def _read_rare_field(self, name: str, value: Any, whole: bool) -> None:
        """Read a field of a message that is not in `_COMMON_KEYS`."""
        if name == "refusal":
            self.set_refusing(True)
            self.text.answer(value)
        elif name == "error":
            self._read_error(value)
        elif name == "function_call":
            self._fragments.add({"function": value}, whole)
        elif name == "encrypted_content":
            self._encrypted.append(as_text(value))
            self.assembler.parts.count_size(value)
        elif name == "annotations":
            self._read_annotations([item if isinstance(item, dict) else {"url": item} for item in as_list(value)])
        elif name == "images":
            self._read_images(value)
        elif name == "audio":
            self._read_audio(self.expect_object(value))
        elif name == "executed_tools":  # Groq
            for tool in self.expect_objects(value):
                work = WireOnly(WIRE, str(tool.get("type")), {name: [tool]}, "hosted-tool")
                self.text.whole_part(work, separates=False)
        elif name == "extra_content":  # Gemini's signature for the message as a whole
            self._opaque_fields[name] = value
        elif isinstance(value, str) and name not in _NOT_TEXT and not name.endswith(_NOT_TEXT_SUFFIXES):
            self.report_unknown_field(name, value)

    def _read_images(self, images: Any) -> None:
        for image in self.expect_objects(images):
            source = image.get("image_url")
            url = as_text(source) or as_text(as_object(source).get("url"))
            if url:
                self.text.whole_part(Image(url))

    def _cite(self, sources: list[Any]) -> None:
        for source in sources:
            fields = source if isinstance(source, dict) else {"url": source}
            self.cite_without_span(fields.get("url"), fields.get("title"))

    def _read_annotations(self, annotations: list[Json]) -> None:
        self._has_annotations = True
        for annotation in annotations:
            source = as_object(annotation.get("url_citation", annotation))
            citation = self.assembler.cite(source.get("url"), source.get("title"))
            span = span_of(source)
            self.add_detail(
                Cited(citation, self.text.received_between(span.start, span.stop), span.start, WIRE, annotation)
            )

    def _read_audio(self, audio: Json) -> None:
        self.text.answer(audio.get("transcript"))
        self._audio_fields |= audio
        for name, pieces in self._audio.items():
            pieces.append(as_text(audio.get(name)))
        self.assembler.parts.size += len(self._audio["data"][-1])


def _is_known_part(item: Any) -> bool:
    """Whether an item has the type of a content part, and that type's field, as in {"type": "text", "text": ...}."""
    kind = as_object(item).get("type")
    return kind in ("text", "thinking", "reasoning", "image_url") and (kind in item or "text" in item)


def _may_be_parts(content: Any) -> bool:
    """Whether content is empty, or a list with an item that could be a part of an unknown type."""
    if content in ([], {}):
        return True
    return isinstance(content, list) and any(map(_may_be_a_part, content))


def _may_be_a_part(item: Any) -> bool:
    if isinstance(item, dict):
        return "type" in item or "text" in item
    return isinstance(item, str)
