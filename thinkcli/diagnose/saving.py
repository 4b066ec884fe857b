"""Keep what a live probe found: its exchanges as fixtures, and a learned entry in the settings."""

import re
from pathlib import Path

from thinkcli.captures import fixtures
from thinkcli.captures.expectations import read_expectations
from thinkcli.captures.recorder import Recorder
from thinkcli.catalog import Catalog
from thinkcli.core import paths
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json, as_list
from thinkcli.core.model.rules import Target
from thinkcli.diagnose.probe_client import Sample
from thinkcli.store import files, settings

_OWN_FILE = r"\d\d+-(default|on|off|effort-\w+|whole|tool|followup|history|error|try)\.(sse|json)"
_SET_BY_THE_USER = ("keys", "key_optional", "any_model", "default_model")


def earlier_recordings(folder: Path) -> list[Path]:
    """The bodies that an earlier probe left in `folder`. Raises if any of them is more than a recording."""
    with files.explained("write", folder):
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"Cannot record into {folder}: it is not a folder.")
        found = [path for path in sorted(folder.glob("*")) if re.fullmatch(_OWN_FILE, path.name)]
    for body in found:
        toml = fixtures.sidecar(body)
        expects = read_expectations(toml)
        if not expects or expects.origin != "recorded" or expects.note or _has_comments(toml):
            raise UsageError(f"{body} has been written or annotated by hand, so record into another folder.")
    return found


def record(samples: list[Sample], folder: Path, catalog: Catalog) -> None:
    """This run's exchanges take the place of an earlier run's, unless this run failed from the start."""
    earlier = earlier_recordings(folder)
    if earlier and not (samples and samples[0].accepted):
        raise UsageError(f"This probe failed, so the earlier recordings in {folder} stay as they were.")
    with files.explained("write", folder):
        for body in earlier:
            fixtures.sidecar(body).unlink(missing_ok=True)
            body.unlink()
    for sample in samples:
        suffix = ".json" if sample.exchange.translation.body.get("stream") is False else ".sse"
        path = folder / f"{sample.number:02}-{sample.name.split()[0]}{suffix}"
        Recorder(path).save_exchange(sample.exchange, catalog)


def entry_of(rules: Json, target: Target) -> Json:
    """A whole table of the settings for a learned server."""
    address = {"base_url": target.rules.base_url, "path": target.rules.path, "headers": target.rules.headers}
    entry: Json = {key: value for key, value in address.items() if value}
    entry |= {"wire": target.wire, "default_model": target.model, "any_model": True}
    return entry | {"keys": list(target.key_variables), "key_optional": target.key_optional} | rules


def save_entry(name: str, rules: Json, target: Target) -> None:
    """Merge into a table of that name: its keys, headers and other models stay."""
    existing: Json = next((table for key, table in settings.load().hosts.items() if key.lower() == name), {})
    entry = entry_of(rules, target)
    changes: Json = {key: value for key, value in entry.items() if key not in rules}
    if existing:
        own_key = not target.key_optional and not target.stored_key_name
        changes = {
            key: value for key, value in changes.items() if key not in _SET_BY_THE_USER or (own_key and key == "keys")
        }
        if "headers" in changes:
            changes["headers"] = existing.get("headers", {}) | changes["headers"]
        changes.setdefault("default_model", existing.get("default_model", target.model))

    others = as_list(existing.get("models"))
    if others or existing.get("default_model", target.model) != target.model:
        changes["models"] = _with_model(others, target.model, rules)
    else:
        changes |= rules
        if "fields" in rules:
            changes["fields"] = paths.merge(existing.get("fields", {}), rules["fields"])
    if existing:
        settings.edit({("hosts", name, key): value for key, value in changes.items() if existing.get(key) != value})
    else:
        settings.edit({("hosts", name): changes})


def _with_model(entries: list[Json], model: str, rules: Json) -> list[Json]:
    """The learned entry goes first, since the first that matches counts."""
    own = next((entry for entry in entries if entry.get("match") == [model]), {})
    thinking = paths.merge({"off": {"unsupported": ""}}, rules["thinking"])  # or it would inherit the provider's
    return [
        own | {"match": [model]} | rules | {"thinking": thinking},
        *(entry for entry in entries if entry is not own),
    ]


def _has_comments(toml: Path) -> bool:
    without_strings = re.sub(r'(?s)""".*?(?<!\\)"""|"(?:[^"\\\n]|\\.)*"', "", files.read_text(toml))
    return "#" in without_strings
