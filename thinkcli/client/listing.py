"""Ask a provider which models it serves."""

from thinkcli.client import keys
from thinkcli.client.transport import HttpRequest, TransportError, new_request
from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UnreachableError
from thinkcli.core.jsontext import as_list, as_object, as_text
from thinkcli.core.limits import MAX_EVENT, MIB, LimitError
from thinkcli.core.model.rules import Target
from thinkcli.core.request.translate import join_url, request_headers
from thinkcli.core.secrets import Redactor

_TIMEOUT = 30.0


def served_models(target: Target, key: str | None) -> list[str]:
    """Fetch the names of the models that a provider serves. Any failure raises UnreachableError."""
    wire = wires.named(target.wire)
    url = join_url(target.rules.base_url, wire.models_path)
    headers = keys.with_variables(request_headers(target, key))
    redactor = Redactor()
    redactor.headers(headers)
    problem = f"Cannot list the models at {redactor.url(url)}"
    try:
        status, text = _get(new_request(url, headers, None, _TIMEOUT))
        listing = jsontext.loads(text) if status == 200 else None
    except (TransportError, LimitError) as error:
        raise UnreachableError(redactor.text(f"{problem}: {error}.")) from None
    except ValueError:
        raise UnreachableError(f"{problem}: the answer is not JSON.") from None
    if status != 200:
        raise UnreachableError(f"{problem}: HTTP {status}. {' '.join(redactor.text(text).split())[:200]}", status)

    wrapper = as_object(listing)  # OpenAI's list is in `data`, Gemini's in `models`, and some servers send it bare
    entries = as_list(listing) or as_list(wrapper.get("data") or wrapper.get("models"))
    ids = [as_text(entry.get("id") or entry.get("name")) for entry in map(as_object, entries)]
    return [name.removeprefix(wire.model_prefix) for name in dict.fromkeys(ids) if name]


def _get(request: HttpRequest) -> tuple[int, str]:
    from thinkcli.client.sync_driver import Transport

    body = bytearray()
    with Transport().send(request) as (response, chunks):
        redirect = request.redirected(response.status_code, response.headers)
        if redirect:
            return _get(redirect)
        for chunk in chunks:
            body += chunk
            if len(body) > MAX_EVENT:
                raise LimitError(f"the list is larger than {MAX_EVENT // MIB} MiB")
    return response.status_code, body.decode(errors="replace")
