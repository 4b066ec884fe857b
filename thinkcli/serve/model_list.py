"""Answer `/v1/models`. Each entry has the keys of both OpenAI's and Anthropic's lists, and the model's facts."""

from msgspec import to_builtins

from thinkcli.core.jsontext import Json, without_none
from thinkcli.core.model.rules import Target
from thinkcli.serve.guard import RefusalError
from thinkcli.serve.served_models import ServedModels


def describe(models: ServedModels, name: str) -> Json:
    """Return the model with this id, or the list of all if `name` is empty."""
    if not name:
        entries = [_entry(model, route.target) for model, route in models.choices().items()]
        return {"object": "list", "data": entries, "has_more": False}
    route = models.named(name)
    if route is None:
        raise RefusalError(404, f"The model '{name[:80]}' is not served here.", "model_not_found")
    return _entry(name, route.target)


def _entry(name: str, target: Target) -> Json:
    rules = target.rules
    facts = {
        "context_length": rules.context_window,
        "max_input_tokens": rules.context_window,
        "max_tokens": rules.max_output,
        "max_output_tokens": rules.max_output,
        "input_modalities": rules.inputs.names if rules.inputs.image is not None else None,
        "price": to_builtins(rules.price),
    }
    return {
        "id": name,
        "display_name": name,
        "object": "model",
        "type": "model",
        "owned_by": target.provider,
        "created": 0,
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
        **without_none(facts),
    }
