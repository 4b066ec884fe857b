"""Merge chat's flags with a request file, a stored conversation and the settings, in that order of strength."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog import GENERIC, Catalog
from thinkcli.client import keys
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import Display, Effort, TagMode, Thinking, Wire
from thinkcli.core.model.intent import Intent
from thinkcli.core.model.messages import Image, Message, Text
from thinkcli.core.request.read import Request, parse_request, parse_tools
from thinkcli.store import files, sessions
from thinkcli.store import settings as config
from thinkcli.store.sessions import Session, Setup
from thinkcli.store.settings import Settings

_FOR_HOSTS_ONLY = ("provider", "model", "base_url", "wire", "extra", "tools", "mcp", "schema", "dry_run")


class Flags(Struct, frozen=True, kw_only=True):
    prompt: list[str] | None
    provider: str | None
    model: str | None
    thinking: Thinking | None
    effort: Effort | None
    budget: int | None
    system: str | None
    file: list[Path] | None
    max_tokens: int | None
    temperature: float | None
    reasoning: Display | None
    tags: TagMode | None
    as_json: bool
    strict: bool
    dry_run: bool
    request: Path | None
    extra: str | None
    record: Path | None
    resume: bool
    session: str | None
    no_save: bool
    tools: Path | None
    mcp: list[str] | None
    allow: list[str] | None
    max_steps: int
    schema: Path | None
    acp: str | None
    wire: Wire | None
    base_url: str | None
    endpoint_path: str | None
    key_variable: str | None
    timeout: float | None
    retries: int | None

    def __post_init__(self) -> None:
        if self.acp and (clash := next((name for name in _FOR_HOSTS_ONLY if getattr(self, name)), None)):
            raise UsageError(f"--{clash.replace('_', '-')} is for a host, and does not go with --acp.")

    def open_session(self) -> Session:
        if self.session and not self.resume:
            summary = sessions.find(self.session)
            return Session.open(summary) if summary else Session(self.session)
        return Session.open(sessions.require(self.session)) if self.resume else Session()

    def read_request(self) -> Request:
        return parse_request(files.read_json(self.request), files.label(self.request)) if self.request else Request()

    def setup(self, request: Request, stored: Setup | None, settings: Settings) -> Setup:
        setup = stored or Setup(intent=settings.intent, system=None if self.request else settings.system)
        if not self.acp:
            setup = self._with_host(setup, request, settings)
        sampling = {"max_tokens": self.max_tokens, "temperature": self.temperature}
        fields = setup.fields | request.fields | {name: value for name, value in sampling.items() if value is not None}
        if self.tools:
            fields["tools"] = request.fields.get("tools", []) + parse_tools(
                files.read_json(self.tools), str(self.tools)
            )
        return replace(
            setup,
            intent=Intent(self.thinking, self.effort, self.budget) or request.intent or setup.intent,
            system=setup.system if self.system is None else self.system or None,
            fields=fields,
            extra=setup.extra if self.extra is None else _parse_extra(self.extra),
        )

    def typed(self) -> str:
        """Piped input, then the arguments."""
        stdin_is_free = (
            sys.stdin and not sys.stdin.isatty() and files.STDIN not in (self.request, self.tools, self.schema)
        )
        piped = files.read_text(files.STDIN).rstrip("\n") if stdin_is_free else ""
        words = os.fsencode(" ".join(self.prompt or [])).decode(errors="replace")
        return "\n\n".join(text for text in (piped, words) if text.strip())

    def _with_host(self, setup: Setup, request: Request, settings: Settings) -> Setup:
        catalog = settings.catalog
        provider, model = catalog.split_id(self.provider, self.model or request.model)
        if self.base_url and not (self.provider or self.model):  # only a flag sends a provider's key elsewhere
            provider, model = None, request.model
        if not setup.provider:
            setup = setup.with_model(*catalog.split_id(settings.provider, settings.model))
        if self.base_url not in (None, setup.base_url) and not provider:  # no remembered key is for this address
            setup, provider = replace(setup, key_variable=None), GENERIC
        setup = setup.with_model(provider, model)
        if not (setup.provider or setup.model):
            raise UsageError(_first_steps(catalog))
        return replace(
            setup,
            wire=self.wire or setup.wire,
            base_url=self.base_url or setup.base_url,
            path=self.endpoint_path or setup.path,
            key_variable=self.key_variable or setup.key_variable,
        )


def new_messages(request: Request, attachments: Sequence[Text | Image], typed: str) -> list[Message]:
    parts = (*attachments, *([Text(typed)] if typed else []))
    return [*request.messages, *([Message("user", parts)] if parts else [])]


def _parse_extra(text: str) -> Json:
    if not isinstance(extra := files.parse_json(text, "--extra"), dict):
        raise UsageError("--extra must be a JSON object, such as '{\"seed\": 1}'.")
    return extra


def _first_steps(catalog: Catalog) -> str:
    hosts = (catalog.host(name) for name in catalog.names)
    ready = next((host.name for host in hosts if host.facts.default_model and keys.is_set(host.target())), None)
    return (
        "No provider is set up yet.\n"
        f"  With a key:   {'' if ready else 'DEEPSEEK_API_KEY=... '}thinkcli chat --provider {ready or 'deepseek'}\n"
        "  Local server: thinkcli chat --provider ollama --model qwen3:8b\n"
        "  With neither: thinkcli replay demo --pace 0.03\n"
        f"`thinkcli models` lists the providers. `thinkcli config set provider NAME` keeps one in {config.path()}."
    )
