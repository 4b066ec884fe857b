"""Choose the headers that pass between a client and the provider. All others stop at this server."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from thinkcli.client.transport import REQUEST_ID_HEADERS
from thinkcli.core.model.rules import Target
from thinkcli.core.secrets import Redactor
from thinkcli.core.wires.common.formats import ServedFormat

_RATE_LIMIT_PREFIXES = ("x-ratelimit-", "anthropic-ratelimit-", "ratelimit")
_RAW_TO_PROVIDER = r"accept|content-type|anthropic-version|openai-beta|http-referer|x-title|x-stainless-.*"
"""These only describe a client. Any other header may be its credential, or tell a gateway where to send ours."""
_NOT_RAW_TO_CLIENT = (
    r"connection|keep-alive|transfer-encoding|trailer|upgrade|proxy-.*|content-(length|encoding)"  # of one connection
    r"|set-cookie|location|alt-svc|strict-transport-security|access-control-.*"  # of the provider's own address
)


def with_client_headers(target: Target, wire: ServedFormat, client_headers: Mapping[str, str]) -> Target:
    """Add the client's User-Agent to a target's headers, and its betas if the target speaks the client's wire.

    A User-Agent in the settings overrides the client's. Betas in the settings are sent beside the client's.
    """
    headers = {name.lower(): value for name, value in target.rules.headers.items()}
    for user_agent in _values(client_headers, "user-agent"):
        headers.setdefault("user-agent", user_agent)
    if wire.name == target.wire:
        for name in set(wire.beta_fields.values()):
            betas = ",".join([headers.get(name, ""), *_values(client_headers, name)])
            distinct = dict.fromkeys(beta.strip() for beta in betas.split(",") if beta.strip())
            if distinct:
                headers[name] = ",".join(distinct)
    return replace(target, rules=replace(target.rules, headers=headers))


def with_raw_client_headers(target: Target, wire: ServedFormat, client_headers: Mapping[str, str]) -> Target:
    """Add all the client's headers that `--raw` passes on. Those in the settings override them."""
    target = with_client_headers(target, wire, client_headers)
    names = [name.lower() for name in client_headers if re.fullmatch(_RAW_TO_PROVIDER, name.lower())]
    passed = {name: value for name in names for value in _values(client_headers, name)}
    return replace(target, rules=replace(target.rules, headers=passed | target.rules.headers))


def for_raw_client(provider_headers: Mapping[str, str], redactor: Redactor) -> dict[str, str]:
    """Return the provider's headers that still hold at this server's address, with any secret in them masked."""
    return {
        name.lower(): redactor.text(value)
        for name, value in provider_headers.items()
        if _is_plain(value) and not re.fullmatch(_NOT_RAW_TO_CLIENT, name.lower())
    }


def for_client(provider_headers: Mapping[str, str], own_request_id: str) -> dict[str, str]:
    """Return the provider's rate-limit headers and its request id, or `own_request_id` if it gave none."""
    headers = {}
    request_id = own_request_id
    for name, value in provider_headers.items():
        name = name.lower()
        if name in REQUEST_ID_HEADERS and _is_plain(value):
            request_id = value
        elif name.startswith(_RATE_LIMIT_PREFIXES) and _is_plain(value):
            headers[name] = value
    return headers | dict.fromkeys(REQUEST_ID_HEADERS, request_id)


def _values(client_headers: Mapping[str, str], name: str) -> list[str]:
    """The values of one header that can be passed on.

    A target's headers have each `${NAME}` filled in from the environment, which a client must never be able to read.
    """
    values = [value for key, value in client_headers.items() if key.lower() == name]
    return [value for value in values if _is_plain(value) and "${" not in value]


def _is_plain(value: str) -> bool:
    return bool(value) and value.isascii() and value.isprintable()
