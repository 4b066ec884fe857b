"""Carry a reply's reasoning through a client, inside the one field that every client gives back.

An envelope names the model that made the reasoning, and holds its exact text and signatures. It is opened on the way
in, and never goes upstream.
"""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode

import msgspec
from msgspec import Struct

from thinkcli.core import jsontext
from thinkcli.core.limits import MAX_REPLY
from thinkcli.core.model.messages import Opaque, Origin, Part, Reasoning
from thinkcli.core.wires.common.formats import ServedFormat

_MARK = "thinkcli:"
_VERSION = "thinkcli:1:"


class Envelope(Struct, frozen=True, omit_defaults=True):
    """Reasoning with its signatures, and the reply and model that it came from."""

    reply_id: str
    origin: Origin
    parts: tuple[Part, ...]
    whole: bool = False
    """Whether `parts` is the whole reply, and not only one block of reasoning."""


def seal(envelope: Envelope, client_wire: ServedFormat, index: int) -> Opaque:
    """Pack an envelope as the opaque data of the client's `index`th block of reasoning."""
    text = _VERSION + urlsafe_b64encode(zlib.compress(jsontext.encode(envelope), 1)).decode()
    return Opaque(client_wire.name, client_wire.signature_fields(text, index))


def sealed_in(part: Reasoning) -> list[str]:
    """The envelopes in a part that a client sent, of any version."""
    signatures = part.opaque.signatures if part.opaque else []
    return [signature for signature in signatures if signature.startswith(_MARK)]


def unseal(text: str, room: int = MAX_REPLY) -> tuple[Envelope | None, int]:
    """Unpack an envelope, and count the bytes that it took.

    The envelope is None if it is damaged, of a later version, or larger than `room`.
    """
    if not text.startswith(_VERSION) or room < 1:
        return None, 0
    data = b""
    try:
        data = zlib.decompressobj().decompress(urlsafe_b64decode(text.removeprefix(_VERSION)), room)
        return msgspec.json.decode(data, type=Envelope), len(data)
    except (ValueError, zlib.error, RecursionError):
        return None, len(data)
