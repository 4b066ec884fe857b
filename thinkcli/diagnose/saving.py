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
    """List the bodies that an earlier probe left in `folder`. Raise UsageError if a user has edited any of them."""
    with files.explained("write", folder):
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"Cannot record into {folder}: it is not a folder.")
        found = [path for path in sorted(folder.glob("*")) if re.fullmatch(_OWN_FILE, path.name)]
    for body in found:
        if not _is_untouched_recording(body):
            raise UsageError(f"{body} has been written or annotated by hand, so record into another folder.")
    return found


def record(samples: list[Sample], folder: Path, catalog: Catalog) -> None:
    """Save the samples as fixtures in place of an earlier probe's, unless this probe failed from the start."""
    earlier = earlier_recordings(folder)
    began_well = bool(samples) and samples[0].accepted
    if earlier and not began_well:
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
    """Build the complete `hosts` table of the settings for a server with these learned rules."""
    address = {"base_url": target.rules.base_url, "path": target.rules.path, "headers": target.rules.headers}
    entry: Json = {key: value for key, value in address.items() if value}
    entry |= {"wire": target.wire, "default_model": target.model, "any_model": True}
    return entry | {"keys": list(target.key_variables), "key_optional": target.key_optional} | rules


def save_entry(name: str, rules: Json, target: Target) -> None:
    """Save a learned server in the settings. If a table of that name exists, its keys, headers and models stay."""
    existing: Json = next((table for key, table in settings.load().hosts.items() if key.lower() == name), {})
    access = {key: value for key, value in entry_of(rules, target).items() if key not in rules}
    if not existing:
        settings.edit({("hosts", name): access | rules})
        return
    changes = _access_changes(existing, access, target) | _rule_changes(existing, rules, target.model)
    settings.edit({("hosts", name, key): value for key, value in changes.items() if existing.get(key) != value})


def _access_changes(existing: Json, access: Json, target: Target) -> Json:
    """Return the address and key settings to write to an existing table, without overriding the user's choices."""
    users_own = set(_SET_BY_THE_USER)
    if not target.key_optional and not target.stored_key_name:  # this probe was given a key variable
        users_own.remove("keys")
    changes = {key: value for key, value in access.items() if key not in users_own}
    if "headers" in changes:
        changes["headers"] = existing.get("headers", {}) | changes["headers"]
    changes["default_model"] = existing.get("default_model", target.model)
    return changes


def _rule_changes(existing: Json, rules: Json, model: str) -> Json:
    """Place learned rules in an existing table: at its top if it has only this model, or else in its `models`."""
    entries = as_list(existing.get("models"))
    if entries or existing.get("default_model", model) != model:
        return {"models": _with_model(entries, model, rules)}
    if "fields" in rules:
        return rules | {"fields": paths.merge(existing.get("fields", {}), rules["fields"])}
    return rules


def _with_model(entries: list[Json], model: str, rules: Json) -> list[Json]:
    """Add or update the entry for `model`. It goes first, since the first entry that matches is used."""
    earlier = next((entry for entry in entries if entry.get("match") == [model]), {})
    others = [entry for entry in entries if entry is not earlier]
    # `unsupported` is cleared, or the model would inherit the provider's value.
    thinking = paths.merge({"off": {"unsupported": ""}}, rules["thinking"])
    learned = earlier | {"match": [model]} | rules | {"thinking": thinking}
    return [learned, *others]


def _is_untouched_recording(body: Path) -> bool:
    toml = fixtures.sidecar(body)
    expects = read_expectations(toml)
    if expects is None or expects.origin != "recorded":
        return False
    return not expects.note and not _has_comments(toml)


def _has_comments(toml: Path) -> bool:
    without_strings = re.sub(r'(?s)""".*?(?<!\\)"""|"(?:[^"\\\n]|\\.)*"', "", files.read_text(toml))
    return "#" in without_strings
