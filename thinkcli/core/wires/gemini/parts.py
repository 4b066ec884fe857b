"""Read the parts that Gemini's requests and responses share: files, and hosted tools' work."""

from thinkcli.core.jsontext import Json, as_object, as_text
from thinkcli.core.model.messages import Document, Image, Opaque, WireOnly
from thinkcli.core.wires.common.reading import data_url
from thinkcli.core.wires.gemini.names import HOSTED_WORK, WIRE


def read_other_part(part: Json) -> Image | Document | WireOnly:
    """Read a part that is not text, a function call or a function response."""
    for name in HOSTED_WORK:
        if name in part:
            return WireOnly(WIRE, name, part, "hosted-tool")

    inline = as_object(part.get("inlineData"))
    file = inline or as_object(part.get("fileData"))
    media_type = as_text(file.get("mimeType") or file.get("mime_type"))
    url = as_text(file.get("fileUri") or file.get("file_uri"))
    if inline:
        url = data_url(media_type, as_text(inline.get("data")))

    # A file in Google's own storage means nothing to another provider.
    portable = url.startswith(("data:", "http")) and "generativelanguage.googleapis.com" not in url[:200]
    rest = {key: value for key, value in part.items() if key != "inlineData"}
    opaque = Opaque(WIRE, rest) if rest else None
    if portable and media_type.startswith("image/"):
        return Image(url, opaque=opaque)
    if portable and media_type == "application/pdf":
        return Document(url, opaque=opaque)
    name = media_type or next(iter(part), "part")
    return WireOnly(WIRE, name, part, "media" if file else "other", essential=bool(file))
