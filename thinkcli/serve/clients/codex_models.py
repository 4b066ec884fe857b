"""Write the catalog that tells Codex about the served models. Without an entry, a model gets no `apply_patch`."""

import subprocess
from pathlib import Path

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_list, as_object
from thinkcli.core.model.rules import Target
from thinkcli.serve.clients.launch import Command, Endpoint
from thinkcli.store import files

_TIMEOUT = 30.0
_USUAL_WINDOW = 272_000  # what Codex assumes of a model that it does not know


def write_catalog(command: Command, endpoint: Endpoint, scratch: Path) -> Path | None:
    """Write the catalog in `scratch`. Returns None if this Codex does not give its own, which has its prompts."""
    bundled = _bundled_models(command, scratch)
    with_plain_tools = [entry for entry in bundled.values() if not entry.get("tool_mode")] or list(bundled.values())
    if not (with_plain_tools and endpoint.choices):
        return None
    models = []
    for priority, (name, target) in enumerate(endpoint.choices.items(), 1):
        entry = bundled.get(target.model.rpartition("/")[2]) or _new_entry(target, with_plain_tools[0])
        models.append(entry | {"slug": name, "visibility": "list", "priority": priority, "upgrade": None})
    path = scratch / "codex-models.json"
    files.write(path, jsontext.dumps({"models": models}), private=True)
    return path


def _bundled_models(command: Command, scratch: Path) -> dict[str, Json]:
    """Ask the installed Codex for its own entries. It gets a home in `scratch`, so that it touches no user's file."""
    home = scratch / "codex-home"
    home.mkdir(parents=True, exist_ok=True)
    try:
        done = subprocess.run(
            [*command.program, "debug", "models", "--bundled"],
            env=command.env | {"CODEX_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
        )
        entries = as_list(as_object(jsontext.loads(done.stdout.decode())).get("models"))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return {}
    return {str(entry.get("slug")): entry for entry in map(as_object, entries)}


def _new_entry(target: Target, example: Json) -> Json:
    rules = target.rules
    levels: list[str] = ["none"] if rules.can_stop else []
    if rules.reasons:
        levels += rules.effort.offered or ["high"]
    return {
        "display_name": target.model,
        "description": f"at {target.provider}",
        "base_instructions": example.get("base_instructions", ""),
        "supported_reasoning_levels": [{"effort": level, "description": _describe(level)} for level in levels],
        "context_window": rules.context_window or _USUAL_WINDOW,
        "input_modalities": [name for name in rules.inputs.names if name != "pdf"],
        "shell_type": "unified_exec",
        "apply_patch_tool_type": "freeform",
        "supported_in_api": True,
        "support_verbosity": False,
        "truncation_policy": {"mode": "tokens", "limit": 10_000},
        "experimental_supported_tools": [],
    }


def _describe(level: str) -> str:
    return "Thinking is off" if level == "none" else f"Thinking is on, with {level} effort"
