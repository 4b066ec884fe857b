"""What the request writers share."""

from collections.abc import Iterable, Mapping
from itertools import takewhile

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Cacheable, Message
from thinkcli.core.model.request import Request, Tool


def write_sampling(request: Request, names: Mapping[str, str]) -> Json:
    return {names[setting]: value for setting, value in request.sampling.given().items() if setting in names}


def parameters_of(tool: Tool) -> Json:
    """For wires on which every tool has a schema."""
    return {"type": "object", "properties": {}} if tool.parameters is None else tool.parameters


def with_extra_fields(written: Json, part: Cacheable, wire: str) -> Json:
    """Add the part's cache marker, and its opaque data if that is this wire's."""
    if part.cache is not None:
        written["cache_control"] = part.cache
    return written | part.data_for(wire) if part.opaque else written


def split_system(messages: tuple[Message, ...]) -> tuple[list[Message], tuple[Message, ...]]:
    """The system prompt, and the messages after it."""
    system = list(takewhile(lambda message: message.role == "system", messages))
    return system, messages[len(system) :]


def join_roles(turns: Iterable[tuple[str, list[Json]]], key: str) -> list[Json]:
    """Messages for wires on which roles alternate: neighbours of one role become one."""
    joined: list[Json] = []
    for role, content in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1][key] += content
        elif content:
            joined.append({"role": role, key: content})
    return joined
