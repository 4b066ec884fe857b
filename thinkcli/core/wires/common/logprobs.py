"""Log probabilities, which OpenAI's two wires write in nearly the same form."""

from thinkcli.core.jsontext import Json, as_list, as_object, as_text


def complete_token(token: Json) -> Json:
    """Add the keys that one wire may leave out of a token and the other requires."""
    alternatives = [_with_bytes(as_object(other)) for other in as_list(token.get("top_logprobs"))]
    return _with_bytes(token) | {"top_logprobs": alternatives}


def _with_bytes(token: Json) -> Json:
    return token | {"bytes": token.get("bytes") or list(as_text(token.get("token")).encode(errors="replace"))}
