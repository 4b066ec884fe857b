"""Helpers for the request writers."""

from collections.abc import Iterable, Mapping
from itertools import takewhile

from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Cacheable, Message
from thinkcli.core.model.request import Request, Tool


def write_sampling(request: Request, names: Mapping[str, str]) -> Json:
    """Write the sampling settings that the wire supports. `names` gives the wire's name for each."""
    return {names[setting]: value for setting, value in request.sampling.given().items() if setting in names}


def parameters_of(tool: Tool) -> Json:
    """Return a tool's schema, or an empty one for a tool without, since most wires require a schema."""
    if tool.parameters is None:
        return {"type": "object", "properties": {}}
    return tool.parameters


def with_extra_fields(written: Json, part: Cacheable, wire: str) -> Json:
    """Add a part's cache marker, and any opaque data that it has for `wire`, to its written form."""
    if part.cache is not None:
        written["cache_control"] = part.cache
    if part.opaque:
        return written | part.data_for(wire)
    return written


def split_system(messages: tuple[Message, ...]) -> tuple[list[Message], tuple[Message, ...]]:
    """Split messages into the system messages at the start, and the rest."""
    system = list(takewhile(lambda message: message.role == "system", messages))
    return system, messages[len(system) :]


def join_roles(contents: Iterable[tuple[str, list[Json]]], key: str) -> list[Json]:
    """Build messages for a wire on which roles must alternate, from pairs of a role and its content.

    Neighbours with the same role are joined, empty messages are left out, and the content goes under `key`.
    """
    joined: list[Json] = []
    for role, content in contents:
        if joined and joined[-1]["role"] == role:
            joined[-1][key] += content
        elif content:
            joined.append({"role": role, key: content})
    return joined
