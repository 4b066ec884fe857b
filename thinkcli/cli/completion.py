"""Complete providers and models in the shell."""

import os
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from io import StringIO

from typer import Context

from thinkcli.core.errors import UsageError


def providers(incomplete: str) -> list[str]:
    """Complete a provider's name, or a `provider:model` id once the colon is typed."""
    from thinkcli.store import settings

    with suppress(UsageError):
        catalog = settings.load().catalog()
        return _matches(catalog.model_ids() if ":" in incomplete else catalog.names, incomplete)
    return []


def model_ids(ctx: Context, incomplete: str) -> list[str]:
    """Complete a model of the provider that is already named, or else a `provider:model` id."""
    from thinkcli.store import settings

    with suppress(UsageError):
        catalog = settings.load().catalog()
        provider = ctx.params.get("provider")
        return _matches(catalog.provider(provider).models if provider else catalog.model_ids(), incomplete)
    return []


def _matches(names: Iterable[str], incomplete: str) -> list[str]:
    """The names that start with `incomplete`, with those of providers that have a key first.

    Most shells sort the list again, so until a letter is typed the other providers are left out.
    """
    from thinkcli.client import keys
    from thinkcli.store import key_file, settings

    stored = key_file.load()
    ready = {one.name for one in settings.load().catalog().providers() if keys.source(one.target("any"), stored)}
    matches = [name for name in names if name.lower().startswith(incomplete.lower())]
    with_key = [name for name in matches if name.partition(":")[0] in ready]
    if with_key and not incomplete:
        return with_key
    return with_key + [name for name in matches if name not in with_key]


def complete_in_bash(complete: Callable[[], object]) -> None:
    """Run Typer's completion for bash, which splits `provider:model` into three words and replaces only the last."""
    line = os.environ.get("COMP_WORDS", "")
    pieces = line.split("\n") if "\n" in line else line.split()
    position = int(os.environ.get("COMP_CWORD", "0"))
    words: list[str] = []
    for piece in [*pieces, ""][: position + 1]:
        if words and piece and (piece == ":" or words[-1].endswith(":")):
            words[-1] += piece
        else:
            words.append(piece)
    os.environ.update(COMP_WORDS="\n".join(words), COMP_CWORD=str(len(words) - 1))

    with redirect_stdout(StringIO()) as offered, suppress(SystemExit):
        complete()
    already_typed = words[-1].rfind(":") + 1
    for name in offered.getvalue().splitlines():
        print(name[already_typed:])
