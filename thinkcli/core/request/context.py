"""The state that the steps of a translation share."""

from collections import Counter

from thinkcli.core import wires
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target

_MAX_NOTICES_A_CODE = 20
# Fields that offer a tool, limit the answer's form or ask for another kind of reply.
_ESSENTIAL_FIELDS = (
    *("tool_choice", "mcp_servers", "container", "web_search_options", "enable_search", "search_parameters", "plugins"),
    *("response_format", "text.format", "structured_outputs", "guided_json", "guided_choice", "guided_regex"),
    *("grammar", "json_schema", "audio", "documents", "compaction", "prefill"),
)
# Fields that only label a request, or tune something of one provider's, such as its cache.
_HINTS = (
    *("metadata", "client_metadata", "user", "safety_identifier", "service_tier", "store", "include"),
    *("prompt_cache_key", "prompt_cache_retention", "cache_control", "context_management"),
    *("safeguards", "text.verbosity", "reasoning.context"),
)


class TranslationContext:
    """The target of a translation, and the notices that its steps have given so far."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.rules = target.rules
        self.model = target.model
        self.wire = wires.named(target.wire)
        self.notices: list[Notice] = []
        self._messages: set[str] = set()
        self._counts: Counter[str] = Counter()

    def notice(self, code: str, message: str, path: str, harmless: bool = False) -> None:
        """Add a notice. Each message is given once, with the path of the first place that it concerns."""
        if message not in self._messages and self._counts[code] < _MAX_NOTICES_A_CODE:
            self._messages.add(message)
            self._counts[code] += 1
            self.notices.append(Notice(code, message, path=path, harmless=harmless))

    def removed(self, path: str, reason: str, value: object) -> None:
        """Give notice that a field with no neutral form was left out."""
        if path in _ESSENTIAL_FIELDS and value not in (False, []):
            self.notice("essential-removed", f"{reason}.", path)
        else:
            self.notice("field-removed", f"{reason}; it was removed.", path, harmless=path in _HINTS)
