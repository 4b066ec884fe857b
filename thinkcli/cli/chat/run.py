"""Run `thinkcli chat`: a dry run, one turn, or a conversation."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from thinkcli.cli.chat.setup import Flags, new_messages
from thinkcli.client import keys
from thinkcli.conversation.conversation import Conversation, Policy, target_of
from thinkcli.conversation.tools import Toolbox
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import Reply
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.request.read import openai_style
from thinkcli.core.request.translate import Translation
from thinkcli.store import files
from thinkcli.store import settings as config
from thinkcli.store.settings import McpServer, Settings
from thinkcli.ui.plain import views
from thinkcli.ui.plain.output import is_capable, say, say_json, warn
from thinkcli.ui.plain.views import JsonView, View


def run(flags: Flags) -> int:
    settings, request, session = config.load(), flags.read_request(), flags.open_session()
    setup = flags.setup(request, session.setup, settings)
    if not flags.acp:
        target = target_of(setup, settings.catalog)
        if not flags.dry_run:
            keys.find(target)  # fail before anything is typed or started
    attachments, typed = [files.attachment(path) for path in flags.file or []], flags.typed()
    interactive = bool(sys.stdin and sys.stdin.isatty()) and not (typed or flags.request or flags.dry_run)
    new = new_messages(request, attachments, typed)
    if not (new or interactive):
        raise UsageError("There is nothing to send. Give a prompt, or pipe one in.")

    painted = is_capable(sys.stdout)
    policy = Policy(
        patience=settings.patience(flags.timeout, flags.retries, linger=0.02 if painted else 0),
        split=SplitOptions(tags=flags.tags or settings.tags, hold=not painted),
        strict=flags.strict,
        save=settings.save and not flags.no_save,
        max_steps=flags.max_steps,
        record=flags.record,
    )
    conversation = Conversation(setup, session, settings.catalog, policy, Toolbox(flags.allow or [], interactive))
    with ExitStack() as stack:
        _equip(conversation, flags, settings, policy.patience.timeout, stack)
        if flags.dry_run:
            _show_dry_run(conversation.translation(new), flags.as_json)
            return 0
        present = partial(_present, conversation, flags, settings)
        if not interactive:
            return present(partial(conversation.send, new))
        from thinkcli.ui.repl.loop import converse

        converse(conversation, present, attachments)
        return 0


def _equip(conversation: Conversation, flags: Flags, settings: Settings, timeout: float, stack: ExitStack) -> None:
    if flags.schema:
        from thinkcli.conversation.structured import Schema

        conversation.schema = Schema(flags.schema)
    named = [settings.mcp.get(name) or McpServer(command=name) for name in flags.mcp or []]
    usual = [server for server in settings.mcp.values() if server.always and server not in named]
    if flags.acp:
        from thinkcli.conversation.acp.agent import Agent

        conversation.agent = Agent(flags.acp, timeout, conversation.toolbox.allowed, stack)
    elif named or usual:
        from thinkcli.conversation import mcp as mcp_servers

        mcp_servers.connect(named + usual, conversation.toolbox, timeout, stack)


def _present(conversation: Conversation, flags: Flags, settings: Settings, act: Callable[[View], Reply]) -> int:
    display, runs_tools = flags.reasoning or settings.reasoning, bool(conversation.toolbox.definitions)
    with JsonView() if flags.as_json else views.for_people(display, final_only=runs_tools) as view:
        try:
            reply = act(view)
        finally:
            if isinstance(view, JsonView) and (result := view.result()):
                last = next(message for message in reversed(conversation.messages) if message.role == "assistant")
                say_json(result | {"message": openai_style(last), "session": conversation.session.id})
    if reply.failure and reply.failure.cause in ("unreachable", "key"):
        return 3
    return 0 if reply.passes(flags.strict) else 1


def _show_dry_run(sent: Translation, as_json: bool) -> None:
    shown = sent.shown(with_key=not sent.target.key_optional or keys.is_set(sent.target))
    if as_json:
        say_json(shown | {"notices": list(map(views.notice_json, sent.notices))})
        return
    say(f"POST {shown['url']}", "bold")
    for name, value in shown["headers"].items():
        say(f"{name}: {value}", "dim")
    say("\n" + jsontext.dumps(shown["body"], indent=2))
    for line in filter(None, map(views.aside, sent.notices)):
        warn(*line)
