"""Write a Gemini request."""

from collections.abc import Iterable, Iterator

from thinkcli.core import paths
from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.messages import Content, Document, Part, Reasoning, Text, ToolCall, ToolResult, WireOnly
from thinkcli.core.model.request import HostedTool, Request, Tool, ToolChoice
from thinkcli.core.model.rules import HistoryRules, Rules
from thinkcli.core.wires.common import writing
from thinkcli.core.wires.gemini.names import SAMPLING, SIGNATURE, WIRE

_STAND_IN_SIGNATURE = "skip_thought_signature_validator"
_IMAGE_SUFFIXES = ("png", "webp", "gif", "heic", "heif")
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}


def write_request(request: Request, rules: Rules) -> Json:
    """Write a translated request as a Gemini generateContent body."""
    system, rest = writing.split_system(request.messages)
    contents = []
    for message in rest:
        role = "model" if message.role == "assistant" else "user"
        contents.append((role, list(_write_parts(message.parts))))
    body: Json = {"contents": writing.join_roles(contents, "parts")}

    instructions: list[Json] = []
    for message in system:
        instructions += _write_parts(message.parts)
    if instructions:
        body["systemInstruction"] = {"parts": instructions}

    tools = [tool.data for tool in request.tools if isinstance(tool, HostedTool)]
    if request.functions:
        tools.insert(0, {"functionDeclarations": [_write_declaration(tool) for tool in request.functions]})
    if tools:
        body["tools"] = tools
        if request.tool_choice:
            body["toolConfig"] = {"functionCallingConfig": _write_tool_choice(request.tool_choice)}

    config = writing.write_sampling(request, SAMPLING)
    if request.output:
        config |= without_none({"responseMimeType": "application/json", "responseJsonSchema": request.output.schema})
    if config:
        body["generationConfig"] = config
    return body


def takes_reasoning(part: Reasoning, rules: HistoryRules) -> bool:
    """Whether a block of earlier reasoning is sent. Only one with Gemini's own signature is."""
    return SIGNATURE in part.data_for(WIRE)


def _write_declaration(tool: Tool) -> Json:
    written = {"name": tool.name, "description": tool.description, "parametersJsonSchema": writing.parameters_of(tool)}
    return without_none(written) | tool.data_for(WIRE)


def _write_tool_choice(choice: ToolChoice) -> Json:
    if choice.name:
        return {"mode": "ANY", "allowedFunctionNames": [choice.name]}
    return {"mode": _MODES[choice.mode]}


def _write_parts(parts: Iterable[Part]) -> Iterator[Json]:
    first_call = True
    for part in parts:
        if isinstance(part, Reasoning):
            if SIGNATURE in part.data_for(WIRE):
                yield {"text": part.text, "thought": True} | part.data_for(WIRE)
        elif isinstance(part, ToolCall):
            yield _write_call(part, first_call)
            first_call = False
        elif isinstance(part, ToolResult):
            yield _write_result(part)
        elif isinstance(part, Text):
            if part.text or part.data_for(WIRE):  # an empty text may still carry a signature
                yield _write_content(part)
        else:
            yield _write_content(part)


def _write_call(call: ToolCall, first: bool) -> Json:
    written = {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}} | call.data_for(WIRE)
    # Gemini's OpenAI-style endpoint gives the same signature under another name.
    signature = paths.get(call.data_for("openai-chat"), "extra_content.google.thought_signature")
    if signature or first:  # Gemini refuses a message whose first call has no signature
        written.setdefault(SIGNATURE, signature or _STAND_IN_SIGNATURE)
    return written


def _write_result(result: ToolResult) -> Json:
    response = {"error" if result.failed else "output": result.text}
    written = {"id": result.call_id, "name": result.name, "response": response} | result.data_for(WIRE)
    files = [_write_content(part) for part in result.parts if not isinstance(part, Text)]
    if files:
        written["parts"] = files
    return {"functionResponse": written}


def _write_content(part: Content) -> Json:
    if isinstance(part, WireOnly):
        return part.data
    written: Json
    if isinstance(part, Text):
        written = {"text": part.text}
    elif part.inline:
        media_type, data = part.inline
        written = {"inlineData": {"mimeType": media_type, "data": data}}
    elif isinstance(part, Document):
        written = {"fileData": {"fileUri": part.url, "mimeType": "application/pdf"}}
    else:
        written = {"fileData": {"fileUri": part.url, "mimeType": _image_type(part.url)}}
    return written | part.data_for(WIRE)


def _image_type(url: str) -> str:
    """Guess an image's media type, which Gemini requires, from its URL. The default is JPEG."""
    path = url.partition("#")[0].partition("?")[0]
    suffix = path.rpartition(".")[2].lower()
    return f"image/{suffix}" if suffix in _IMAGE_SUFFIXES else "image/jpeg"
