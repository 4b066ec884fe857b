"""Ask a provider which models it serves."""

from thinkcli.catalog.model_facts import ModelFacts
from thinkcli.client import keys
from thinkcli.client.transport import HttpRequest, TransportError, new_request
from thinkcli.core import jsontext, paths, wires
from thinkcli.core.errors import UnreachableError
from thinkcli.core.jsontext import Json, as_count, as_list, as_object, as_text
from thinkcli.core.limits import MAX_EVENT, MIB, LimitError
from thinkcli.core.model.rules import InputKind, Target
from thinkcli.core.request.translate import join_url, request_headers
from thinkcli.core.secrets import Redactor

_TIMEOUT = 30.0
# Where each kind of server puts a fact in an entry of its list. llama.cpp's `n_ctx_train` is not the window in use.
_WINDOW_PATHS = (
    *("max_model_len", "loaded_context_length", "meta.n_ctx", "context_length", "context_window"),
    *("max_context_length", "max_input_tokens", "inputTokenLimit"),
)
_OUTPUT_PATHS = ("top_provider.max_completion_tokens", "max_completion_tokens", "max_output_tokens", "outputTokenLimit")
_INPUT_PATHS = ("architecture.input_modalities", "input_modalities")
_INPUT_KINDS: dict[str, InputKind] = {"image": "image", "file": "pdf", "pdf": "pdf"}


def served_models(target: Target, key: str | None, timeout: float | None = None) -> dict[str, ModelFacts]:
    """Fetch the models that a provider serves, with what it says of each. Any failure raises UnreachableError."""
    wire = wires.named(target.wire)
    url = join_url(target.rules.base_url, wire.models_path)
    headers = keys.with_variables(request_headers(target, key))
    redactor = Redactor()
    redactor.headers(headers)
    problem = f"Cannot list the models at {redactor.url(url)}"
    try:
        status, text = _get(new_request(url, headers, None, timeout or _TIMEOUT))
        listing = jsontext.loads(text) if status == 200 else None
    except (TransportError, LimitError) as error:
        raise UnreachableError(redactor.text(f"{problem}: {error}.")) from None
    except ValueError:
        raise UnreachableError(f"{problem}: the answer is not JSON.") from None
    if status != 200:
        raise UnreachableError(f"{problem}: HTTP {status}. {' '.join(redactor.text(text).split())[:200]}", status)

    wrapper = as_object(listing)  # OpenAI's list is in `data`, Gemini's in `models`, and some servers send it bare
    entries = as_list(listing) or as_list(wrapper.get("data") or wrapper.get("models"))
    listed = {as_text(entry.get("id") or entry.get("name")): _facts_in(entry) for entry in map(as_object, entries)}
    return {name.removeprefix(wire.model_prefix): facts for name, facts in listed.items() if name}


def _facts_in(entry: Json) -> ModelFacts:
    def first(candidates: tuple[str, ...]) -> object:
        return next(filter(None, (paths.get(entry, path) for path in candidates)), None)

    modalities = [as_text(name) for name in as_list(first(_INPUT_PATHS))]
    inputs = tuple(_INPUT_KINDS[name] for name in modalities if name in _INPUT_KINDS)
    return ModelFacts(
        window=as_count(first(_WINDOW_PATHS)) or None,
        output=as_count(first(_OUTPUT_PATHS)) or None,
        inputs=inputs if modalities else None,
    )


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
