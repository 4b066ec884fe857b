"""The slash commands that set the model, thinking, system prompt and files for the next message."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from thinkcli.catalog.abilities import Abilities
from thinkcli.client import listing
from thinkcli.client.commands import split_words
from thinkcli.core.errors import UnreachableError, UsageError
from thinkcli.core.model.choices import Effort
from thinkcli.core.model.intent import Intent
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.key_prompt import offer_to_store_key
from thinkcli.ui.plain.output import say, say_table
from thinkcli.ui.repl import models
from thinkcli.ui.repl.chat import MOST_LISTED, Chat, remark
from thinkcli.ui.terminal import keyboard


def thinking(chat: Chat, argument: str) -> None:
    """Turn thinking on or off, or show the current setting."""
    _set_intent(chat, Intent(thinking=argument.lower() or None))  # type: ignore[arg-type]


def effort(chat: Chat, argument: str) -> None:
    """Set the effort, or list the levels."""
    _set_intent(chat, Intent(effort=argument.lower() or None))  # type: ignore[arg-type]
    if argument:
        return
    remark(f"/effort takes {', '.join(get_args(Effort))}.", "")
    if not chat.conversation.agent:
        remark(_describe_efforts(Abilities.of(chat.conversation.target)), "")


def budget(chat: Chat, argument: str) -> None:
    """Set the thinking budget, or show the current setting."""
    digits = argument.replace(",", "")
    if digits and not (digits.isascii() and digits.isdecimal() and len(digits) < 10):
        raise UsageError(f"/budget takes a whole number of tokens, such as 4000, and not '{argument}'.")
    _set_intent(chat, Intent(budget=int(digits) if digits else None))


def temperature(chat: Chat, argument: str) -> None:
    """Set or show the sampling temperature. With "auto", the provider chooses it."""
    setup = chat.conversation.setup
    value = setup.request.sampling.temperature
    if argument.lower() == "auto":
        value = None
    elif re.fullmatch(r"\d{1,2}(\.\d*)?|\.\d+", argument):
        value = float(argument)
    elif argument:
        raise UsageError(f"/temperature takes a number, such as 0.7, or auto, and not '{argument}'.")
    sampling = replace(setup.request.sampling, temperature=value)
    chat.conversation.setup = replace(setup, request=replace(setup.request, sampling=sampling))
    remark(f"Temperature: {'auto' if value is None else value}")


def model(chat: Chat, argument: str) -> None:
    """Change the model or provider, or list the provider's models."""
    conversation = chat.conversation
    if conversation.agent:
        raise UsageError("An agent chooses its own model.")
    if not argument:
        _list_choices(_models(chat), conversation.target.model)
        remark("/model MODEL or /model PROVIDER:MODEL changes it. Tab completes.")
        return
    catalog = conversation.catalog
    provider, name = models.find(catalog, catalog.provider(conversation.target.provider), argument)
    setup = chat.resolver.with_model(conversation.setup, provider, name)
    with keyboard.enter_is_newline(True):
        offer_to_store_key(catalog.target(setup.provider, "any", setup.address))
    _set_setup(chat, chat.resolver.with_served_model(setup))


def preset(chat: Chat, argument: str) -> None:
    """Apply a preset, or list the presets."""
    presets = chat.resolver.settings.presets
    if argument:
        _set_setup(chat, chat.resolver.with_preset(chat.conversation.setup, argument))
    elif presets:
        _list_choices(presets, None)
    else:
        remark("There are no presets. `thinkcli config set presets.NAME.model MODEL` makes one.")


def system(chat: Chat, argument: str) -> None:
    """Set, remove or show the system prompt."""
    conversation = chat.conversation
    if argument:
        conversation.setup = replace(conversation.setup, system=None if argument.lower() == "off" else argument)
    remark(f"System prompt: {conversation.setup.system or 'none'}")


def file(chat: Chat, argument: str) -> None:
    """Attach files to the next message, or list the attached ones."""
    if argument:
        chat.attach(_file_names(argument))
    elif not chat.pending:
        raise UsageError("Name a file, as in /file notes.md or /file src/*.py.")
    chat.say_pending()


def drop(chat: Chat, argument: str) -> None:
    """Remove the attached files that match a pattern, or all of them."""
    pattern = argument.strip("'\"") or "*"
    kept = [attached for attached in chat.pending if not _matches(attached.path, pattern)]
    if argument and len(kept) == len(chat.pending):
        raise UsageError(f"{argument} is not waiting to be sent.")
    chat.pending = kept
    chat.say_pending()


def tools(chat: Chat, argument: str) -> None:
    """List the tools by server, and whether each needs approval."""
    conversation = chat.conversation
    toolbox = conversation.toolbox
    by_server: dict[str, list[tuple[str, str, str]]] = {}
    for name, connected in toolbox.connected.items():
        approval = "allowed" if name in toolbox.allowed else "asks"
        by_server.setdefault(connected.server, []).append((name, approval, _first_line(connected.tool.description)))
    for tool in conversation.setup.request.functions:
        by_server.setdefault("--tools", []).append((tool.name, "you answer", _first_line(tool.description)))
    for server, rows in by_server.items():
        say(server, "bold")
        say_table((), rows, indent="  ")
    if not by_server:
        remark("An agent has its own tools." if conversation.agent else "No tools are connected; --mcp adds some.")


def _describe_efforts(abilities: Abilities) -> str:
    if abilities.efforts:
        levels = ["off", *abilities.efforts] if abilities.can_stop else list(abilities.efforts)
        return f"This model has {', '.join(levels)}."
    if abilities.budget:
        return "This model has a budget, so each level stands for a number of tokens."
    return "This model has no levels of its own."


def _set_intent(chat: Chat, intent: Intent) -> None:
    if intent:
        chat.conversation.setup = replace(chat.conversation.setup, intent=intent)
    else:
        remark(f"The setting is {chat.conversation.setup.intent}.")


def _set_setup(chat: Chat, setup: Setup) -> None:
    if not chat.conversation.agent:
        setup.target(chat.conversation.catalog)  # a mistake leaves the setup as it was
    chat.conversation.setup = setup


def _models(chat: Chat) -> list[str]:
    """List the current provider's models, from the server itself if the catalog has no default model for it."""
    target = chat.conversation.target
    provider = chat.conversation.catalog.provider(target.provider)
    names = provider.models
    if not provider.facts.default_model:
        with suppress(UnreachableError):
            names = list(listing.served_models(target, chat.conversation.policy.client.key(target)))
    return list(dict.fromkeys([target.model, *names]))


def _list_choices(choices: Iterable[str], current: str | None) -> None:
    names = list(choices)
    for name in names[:MOST_LISTED]:
        say(f"{'•' if name == current else ' '} {name}")
    if len(names) > MOST_LISTED:
        say(f"  and {len(names) - MOST_LISTED} more", "dim")


def _file_names(argument: str) -> list[str]:
    """Read the argument as one path if that exists, and otherwise as shell words, which suits dragged-in files."""
    with suppress(ValueError, OSError, RuntimeError):
        if not Path(argument).expanduser().exists():
            # A bare "-" would mean standard input.
            return [f"./{name}" if name == "-" else name for name in split_words(argument)]
    return [argument]


def _matches(path: Path, pattern: str) -> bool:
    return str(path) == pattern or path.match(pattern)


def _first_line(description: str | None) -> str:
    return (description or "").strip().partition("\n")[0]
