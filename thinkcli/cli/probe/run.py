"""Run `thinkcli probe`."""

import re
from pathlib import Path

from thinkcli.captures import fixtures
from thinkcli.catalog import Catalog
from thinkcli.catalog.abilities import Abilities
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.secrets import mask_url
from thinkcli.diagnose import offline as checker
from thinkcli.diagnose.checks import Check
from thinkcli.diagnose.learn import learn, most_learning_requests
from thinkcli.diagnose.live import LiveProbe, most_requests
from thinkcli.diagnose.probe_client import Asker
from thinkcli.store import files
from thinkcli.store import settings as config
from thinkcli.ui.plain import reports
from thinkcli.ui.plain.output import say, say_json, warn


def offline(
    catalog: Catalog, provider: str | None, model: str | None, folder: Path | None, as_json: bool, junit: Path | None
) -> int:
    host = catalog.host(provider) if provider else None
    if folder:
        with files.explained("read", folder):
            if not folder.is_dir():
                raise UsageError(f"{folder} is not a folder.")
            checks = list(checker.check_own(fixtures.in_folder(folder), catalog, host, model))
    else:
        checks = list(checker.check_bundled([host] if host else map(catalog.host, catalog.names), model))
    if not checks:
        subject = ":".join(filter(None, (provider, model))) or "anything"
        raise UsageError(
            f"No fixture {f'in {folder} ' if folder else ''}covers {subject}. --live asks the host itself."
        )
    if not as_json:
        reports.show_matrix(
            checks, checker.COLUMNS, lambda name, model: Abilities.of(catalog.host(name).target(model)).lacks
        )
    return _conclude(checks, {}, as_json, junit)


def live(asker: Asker, learning: bool, save: str | None, as_json: bool, junit: Path | None) -> int:
    target, entry = asker.target, None
    if save and (not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", save := save.lower()) or save in Catalog().names):
        raise UsageError(f"'{save}' cannot name a host: use letters, digits and -, and no built-in provider's name.")
    most = most_learning_requests(asker) if learning else most_requests(target)
    warn(f"Sending at most {most} small requests to {mask_url(target.rules.base_url)}, for {target.model}.")
    try:
        entry, checks = learn(asker) if learning else (None, LiveProbe(asker).run())
    except UnreachableError as error:
        _conclude([Check("default", target.model, "fail", str(error), target.provider)], {}, as_json, junit)
        raise
    shown = entry and entry | {"base_url": mask_url(entry["base_url"])}
    if not as_json:
        say()
        reports.show_list(checks)
        if shown:
            say(f"\n{_as_toml(save or 'my-host', shown)}")
    status = _conclude(checks, {"entry": shown} if learning else {}, as_json, junit)
    if save and entry:
        config.edit(f"hosts.{save}", entry)
        warn(f"Saved in {config.path()}. Try: thinkcli chat --provider {save} --thinking off")
    elif learning:
        warn("--save NAME keeps this entry." if entry else "No reasoning was seen, so there is no entry to keep.")
    return status or int(bool(save and not entry))


def _as_toml(name: str, entry: Json) -> str:
    import tomli_w

    return tomli_w.dumps({"hosts": {name: entry}})


def _conclude(checks: list[Check], more: Json, as_json: bool, junit: Path | None) -> int:
    if as_json:
        say_json({"checks": checks} | more)
    if junit:
        reports.write_junit(checks, "thinkcli probe", junit)
    return int(any(check.result == "fail" for check in checks))
