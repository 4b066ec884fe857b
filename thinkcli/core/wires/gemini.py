"""Gemini generateContent."""

from collections.abc import Iterator

from thinkcli.core import paths, wires
from thinkcli.core.jsontext import Json, as_object
from thinkcli.core.model.events import Failure
from thinkcli.core.model.messages import FinishReason, Message, Reasoning, Text, ToolCall, ToolResult
from thinkcli.core.model.rules import Rules

_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY")
FINISHES: dict[str, FinishReason] = {"STOP": "stop", "MAX_TOKENS": "length", **dict.fromkeys(_FILTERS, "filtered")}
_CONFIG_NAMES = {
    "max_tokens": "maxOutputTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}
_SIGNATURE = "thoughtSignature"
_STAND_IN_SIGNATURE = "skip_thought_signature_validator"
_THOUGHT = ("thought",)


def path(stream: bool) -> str:
    return "/models/{model}:" + ("streamGenerateContent?alt=sse" if stream else "generateContent")


def headers(key: str | None) -> dict[str, str]:
    return {"x-goog-api-key": key} if key else {}


def encode(model: str, messages: list[Message], fields: Json, stream: bool, rules: Rules) -> Json:
    fields.pop("stream_options", None)
    turns = (
        ("model" if message.role == "assistant" else "user", list(_parts(message)))
        for message in messages
        if message.role != "system"
    )
    body: Json = {"contents": wires.join_roles(turns, "parts")}
    if system := wires.system_text(messages):
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if functions := wires.take_functions(fields):
        declarations = [{"parametersJsonSchema": function.pop("parameters"), **function} for function in functions]
        body["tools"] = [{"functionDeclarations": declarations}]
        if choice := fields.pop("tool_choice", None):
            name = wires.chosen_tool(choice)
            mode = {"mode": "ANY" if name or choice == "required" else str(choice).upper()}
            body["toolConfig"] = {"functionCallingConfig": mode | ({"allowedFunctionNames": [name]} if name else {})}
    config = wires.take(fields, _CONFIG_NAMES) | wires.take_stops(fields, "stopSequences")
    if (wanted := fields.pop("response_format", {})).get("type", "text") != "text":
        config["responseMimeType"] = "application/json"
        if schema := paths.get(wanted, "json_schema.schema"):
            config["responseJsonSchema"] = schema
    return body | ({"generationConfig": config} if config else {})


def _parts(message: Message) -> Iterator[Json]:
    first_call = True
    for part in message.parts:
        native = as_object(getattr(part, "native", None))
        signature = native.get(_SIGNATURE) or paths.get(native, "extra_content.google.thought_signature")
        signed = {_SIGNATURE: signature} if signature else {}
        if isinstance(part, Reasoning):
            if signed:
                yield {"text": part.text, "thought": True, **signed}
        elif isinstance(part, ToolCall):
            stand_in = {_SIGNATURE: _STAND_IN_SIGNATURE} if first_call else {}  # an unsigned first call is refused
            yield {"functionCall": {"id": part.id, "name": part.name, "args": part.arguments}, **(signed or stand_in)}
            first_call = False
        elif isinstance(part, ToolResult):
            response = {"error" if part.failed else "output": part.text}
            yield {"functionResponse": {"id": part.call_id, "name": part.name, "response": response}}
        elif isinstance(content := wires.portable(part), Text):
            if content.text or signed:
                yield {"text": content.text, **signed}
        elif inline := content.inline:
            yield {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
        else:
            yield {"fileData": {"fileUri": content.url}}


class WireDecoder(wires.Decoder):
    _block = 0

    def decode(self, event: Json) -> None:
        for candidate in self.objects(event.get("candidates"))[:1]:
            for part in self.objects(as_object(candidate.get("content")).get("parts")):
                self._part(part)
            if (reason := candidate.get("finishReason")) and reason != "FINISH_REASON_UNSPECIFIED":
                if reason not in FINISHES and (words := candidate.get("finishMessage")):
                    self.reply.fail(Failure(f"{reason}: {words}", (reason,)))
                self.reply.finish(reason, FINISHES)
        if as_object(event.get("promptFeedback")).get("blockReason"):
            self.reply.finish("SAFETY", FINISHES)
        if usage := event.get("usageMetadata"):
            thoughts = usage.get("thoughtsTokenCount")
            output = wires.total(usage.get("candidatesTokenCount"), thoughts)
            self.reply.usage(
                input_tokens=usage.get("promptTokenCount"), output_tokens=output, reasoning_tokens=thoughts
            )

    def _part(self, part: Json) -> None:
        signed = {_SIGNATURE: part[_SIGNATURE]} if part.get(_SIGNATURE) else None
        if call := part.get("functionCall"):
            self.whole_call(call.get("id"), call.get("name"), call.get("args"), signed)
            self._block += 1
        elif part.get("thought"):
            self.reply.text.reasoning(part.get("text"), _THOUGHT, self._block)
            if signed:
                self.reply.text.seal(signed, "thought", self._block)
                self._block += 1
        else:
            self.reply.text.answer(part.get("text"))
            if signed:
                self.reply.text.seal_answer(signed)
            if "text" not in part:
                for name in part.keys() - {_SIGNATURE}:
                    self.unknown(name, part[name])
