"""Refuse options of `thinkcli chat` that do not go together."""

from thinkcli.cli.chat.options import ChatOptions
from thinkcli.core.errors import UsageError

_NOT_WITH_AN_AGENT = (
    *("provider", "model", "base_url", "wire", "header", "extra"),
    *("tools", "mcp", "schema", "dry_run", "as_is"),
)
_NOT_WITH_AS_IS = (
    *("prompt", "file", "system", "thinking", "effort", "budget", "max_tokens", "temperature", "extra", "preset"),
    *("tools", "mcp", "schema", "resume", "session"),
)
_NAMES_IN_ERRORS = {"prompt": "A prompt", "resume": "--continue"}


def check(options: ChatOptions) -> None:
    if options.acp:
        _refuse(options, _NOT_WITH_AN_AGENT, "is for a provider, and does not go with --acp")
    if options.as_is:
        if not options.request:
            raise UsageError("--as-is sends the body of --request FILE, so it needs that.")
        _refuse(options, _NOT_WITH_AS_IS, "would change the request, and does not go with --as-is")
    if options.interactive:
        _refuse(options, ("request", "dry_run"), "is for a single request, and does not go with --interactive")
    if options.code:
        _refuse(options, ("schema",), "gives JSON alone already, and does not go with --code")


def _refuse(options: ChatOptions, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        value = getattr(options, name)
        if value is not None and value is not False:
            shown = _NAMES_IN_ERRORS.get(name, "--" + name.replace("_", "-"))
            raise UsageError(f"{shown} {reason}.")
