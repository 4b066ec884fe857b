"""Run `thinkcli chat`: a dry run, one turn, or a conversation."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from thinkcli.cli import prompt
from thinkcli.cli.chat import setup as setting_up
from thinkcli.cli.chat.options import ChatOptions
from thinkcli.client import keys
from thinkcli.conversation.conversation import Conversation, Policy
from thinkcli.conversation.tools import Toolbox
from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.reply import Reply
from thinkcli.core.request.translate import Translation
from thinkcli.core.wires.chat.write_request import for_scripts
from thinkcli.store import attachments, files, key_file, settings
from thinkcli.store.resolver import Resolver
from thinkcli.store.settings import McpServer, Settings
from thinkcli.store.setup import Setup
from thinkcli.ui.plain.json_views import JsonView
from thinkcli.ui.plain.main_code import main_code
from thinkcli.ui.plain.output import is_capable, say, say_json, warn
from thinkcli.ui.plain.sessions import warn_of_missing_secrets
from thinkcli.ui.plain.status_lines import status_lines
from thinkcli.ui.plain.text_views import CodeView, for_people
from thinkcli.ui.plain.view import View

T = TypeVar("T")


def run(options: ChatOptions) -> int:
    setting_up.check_combination(options)
    config = settings.load()
    resolver = Resolver(config)
    catalog = resolver.catalog
    body = setting_up.read_body(options)
    session = setting_up.open_session(options)
    setup = setting_up.resolve_setup(options, body, session.setup, config)
    wire = None
    if not options.acp:
        setup = _with_a_model(setup, resolver, options.dry_run)
        target = setup.target(catalog)
        wire = target.wire
        if not options.dry_run:
            config.client().key(target)  # fail before anything is typed or started
    setup, request = setting_up.add_request(options, body, setup, wire)

    warn_of_missing_secrets(setup)
    attached = attachments.attach(options.file or [])
    inputs = [path for path in (options.request, options.tools, options.schema) if path] + [it.path for it in attached]
    typed = prompt.gather(options.prompt, read_stdin=not (options.no_stdin or options.as_is or files.STDIN in inputs))
    interactive = bool(sys.stdin and sys.stdin.isatty()) and not (typed or options.request or options.dry_run)
    parts = [it.part for it in attached] + ([Text(typed)] if typed else [])
    new = [*request.messages, Message("user", tuple(parts))] if parts else list(request.messages)
    if not (new or interactive or options.request):
        raise UsageError("There is nothing to send. Give a prompt, or pipe one in.")

    toolbox = Toolbox(options.allow or [], typed_results=interactive)
    conversation = Conversation(setup, session, catalog, _policy(options, config, inputs), toolbox)
    conversation.begin_with(request, body if options.as_is else None)
    with ExitStack() as stack:
        _connect_tools(conversation, options, config, stack)
        if options.dry_run:
            _show_dry_run(conversation.translation(new), options.as_json)
            return 0
        present = partial(_present, conversation, options, config)
        if not interactive:
            return _exit_code(present(partial(conversation.send, new)), options)
        from thinkcli.ui.repl.loop import Repl

        launch_setup = setting_up.for_new_conversations(options, setup, config, catalog) if session.setup else setup
        Repl(conversation, launch_setup, config, options.reasoning or config.reasoning, present, attached).run()
        return 0


def _with_a_model(setup: Setup, resolver: Resolver, dry_run: bool) -> Setup:
    if not (setup.provider or setup.model):
        from thinkcli.cli.chat import first_run

        provider, model = first_run.pick_model(resolver, may_ask=not dry_run)
        setup = setup.with_model(provider, model).with_address(setup.address)
    return setup if dry_run else resolver.with_served_model(setup)


def _policy(options: ChatOptions, config: Settings, inputs: list[Path]) -> Policy:
    client = config.client(options.timeout, options.retries, options.tags, heal=not options.strict)
    live_view = is_capable(sys.stdout) and not (options.as_json or options.code)
    return Policy(
        client=replace(client, retracts=live_view, part_events=False, keeps_bodies=bool(options.record)),
        strict=options.strict,
        save=config.save and not options.no_save,
        max_steps=options.max_steps,
        record=options.record,
        inputs=tuple(inputs),
    )


def _connect_tools(conversation: Conversation, options: ChatOptions, config: Settings, stack: ExitStack) -> None:
    timeout = conversation.policy.client.policy.timeout
    if options.schema:
        from thinkcli.conversation.structured import Schema

        conversation.schema = Schema.from_file(options.schema)
    named = [config.mcp.get(name) or McpServer(command=name) for name in options.mcp or []]
    usual = [server for server in config.mcp.values() if server.always and server not in named]
    if options.acp:
        from thinkcli.conversation.acp.agent import Agent

        conversation.agent = Agent(options.acp, timeout, conversation.toolbox.allowed, stack)
    elif (named or usual) and not options.as_is:
        from thinkcli.conversation import mcp

        mcp.connect(named + usual, conversation.toolbox, timeout, stack)


def _view(conversation: Conversation, options: ChatOptions, config: Settings) -> View:
    display = options.reasoning or config.reasoning
    if options.as_json:
        return JsonView()
    if options.code:
        return CodeView(display)
    return for_people(display, final_only=bool(conversation.toolbox.connected))


def _present(conversation: Conversation, options: ChatOptions, config: Settings, act: Callable[[View], T]) -> T:
    with _view(conversation, options, config) as view:
        try:
            return act(view)
        finally:
            if isinstance(view, JsonView):
                _print_json(view, conversation, options.code)


def _exit_code(reply: Reply, options: ChatOptions) -> int:
    if reply.failure and reply.failure.cause in ("unreachable", "key"):
        return 3
    if options.code and main_code(reply.answer) is None:
        return 1
    return 0 if reply.passes(options.strict) else 1


def _print_json(view: JsonView, conversation: Conversation, with_code: bool) -> None:
    result = view.result()
    replies = [message for message in conversation.messages if message.role == "assistant"]
    if result and replies:
        if with_code:
            found = main_code(result["answer"])
            result["code"] = found.code if found else None
        say_json(result | {"message": for_scripts(replies[-1]), "session": conversation.session.id})


def _show_dry_run(translation: Translation, as_json: bool) -> None:
    shown = translation.shown(
        with_key=not translation.target.key_optional or bool(keys.source(translation.target, key_file.load()))
    )
    if as_json:
        say_json(shown | {"notices": [notice.summary() for notice in translation.notices]})
        return
    say(f"POST {shown['url']}", "bold")
    for name, value in shown["headers"].items():
        say(f"{name}: {value}", "dim")
    say("\n" + jsontext.dumps(shown["body"], indent=2))
    for notice in translation.notices:
        for line in status_lines(notice):
            warn(*line)
