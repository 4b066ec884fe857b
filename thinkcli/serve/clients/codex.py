"""Start Codex, and help it past a full context. It takes its provider from its own settings, which `-c` overrides."""

import re
from pathlib import Path

from thinkcli.core import jsontext, wires
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Event, Extra, Finish
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.request import HostedTool, Request
from thinkcli.core.model.rules import Target
from thinkcli.core.model.usage import Usage
from thinkcli.core.request.portability import runs_hosted
from thinkcli.core.wires.common import places
from thinkcli.serve.clients import codex_models
from thinkcli.serve.clients.launch import TOKEN_VARIABLE, Command, Endpoint, Launch
from thinkcli.serve.clients.quirks import Quirks, without_usual_effort

_ANOTHER_PROVIDER = r"--oss$|--local-provider\b|(-c|--config=)?model_provider *="
_WEB_SEARCH = HostedTool(wires.RESPONSES.name, "web_search", {})
_MORE_THAN_ANY_WINDOW = 2_100_000


class CodexQuirks(Quirks):
    """No error makes Codex compact a long session. A reply that reports a full window and asks to go on does."""

    user_agents = ("codex",)

    def __init__(self) -> None:
        self._told_to_compact: set[str] = set()

    def meaning_of(self, request: Request, target: Target) -> Request:
        return without_usual_effort(request, target)

    def is_light(self, request: Request) -> bool:
        """Codex asks for a title by a schema that has only that."""
        schema = request.output.schema if request.output else None
        return schema is not None and schema.get("required") == ["title"] and len(request.tools) <= 1

    def recovery(self, session: str, request: Request, reply: Reply) -> list[Event]:
        is_compaction = not request.tools_in_force
        if not (reply.failure and reply.failure.kind == "context-too-long"):
            if reply.ok and not is_compaction:
                self._told_to_compact.discard(session)
            return []
        if is_compaction or session in self._told_to_compact:
            return [Finish(reply)]  # Codex knows a full context only as an error inside a stream
        self._told_to_compact.add(session)
        full = Reply((), "stop", usage=Usage(input_tokens=_MORE_THAN_ANY_WINDOW))
        return [Extra(wires.RESPONSES.name, places.RESPONSE, {"end_turn": False}), Finish(full)]


def prepare(command: Command, endpoint: Endpoint, scratch: Path) -> Launch:
    """Add the options that make the server Codex's provider, and refuse any that name another provider."""
    for argument in command.arguments:
        if re.match(_ANOTHER_PROVIDER, argument):
            raise UsageError(f"{argument} would send Codex's prompts to another provider than thinkcli.")
    provider = f'{{name="thinkcli",base_url="{endpoint.url}/v1",env_key="{TOKEN_VARIABLE}",wire_api="responses"}}'
    settings = ['model_provider="thinkcli"', f"model_providers.thinkcli={provider}"]
    if endpoint.model:
        settings.append(f"model={jsontext.dumps(endpoint.model)}")
    catalog = codex_models.write_catalog(command, endpoint, scratch)
    if catalog:
        settings.append(f"model_catalog_json={jsontext.dumps(str(catalog))}")
    target = endpoint.choices.get(endpoint.model or "")
    if target and not runs_hosted(_WEB_SEARCH, target):
        settings.append('web_search="disabled"')
    options = [word for setting in settings for word in ("-c", setting)]
    return Launch([*command.program, *options, *command.arguments], command.env)
