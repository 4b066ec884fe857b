"""Run `thinkcli chat`: a dry run, one turn, or a conversation."""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from thinkcli.cli.chat import conflicts, inputs
from thinkcli.cli.chat.inputs import FirstTurn
from thinkcli.cli.chat.options import ChatOptions
from thinkcli.cli.chat.output import TurnOutput, show_dry_run
from thinkcli.cli.chat.setup import choose_model, for_new_conversations, resolver_for, with_request_options
from thinkcli.conversation.conversation import Conversation, Policy, RequestFile
from thinkcli.conversation.tools import Toolbox
from thinkcli.core.errors import UsageError
from thinkcli.core.model.reply import Reply
from thinkcli.core.model.rules import Target
from thinkcli.store import settings
from thinkcli.store.settings import McpServer, Settings
from thinkcli.ui.plain.main_code import main_code
from thinkcli.ui.plain.output import is_capable
from thinkcli.ui.plain.sessions import warn_of_missing_secrets

if TYPE_CHECKING:
    from thinkcli.conversation.acp.agent import Agent
    from thinkcli.conversation.structured import Schema


def run(options: ChatOptions) -> int:
    conflicts.check(options)
    config = settings.load()
    body = inputs.read_body(options.request)
    session = inputs.open_session(options)
    resolver = resolver_for(options, body, config)

    setup = choose_model(options, body, session.setup, resolver)
    target = None if options.acp else setup.target(resolver.catalog)
    if target and not options.dry_run:
        _require_key(target, config)
    request = inputs.parse_request(options, body, target.wire if target else None)
    setup = with_request_options(setup, options, request)
    warn_of_missing_secrets(setup)

    first_turn = inputs.read_first_turn(options, request)
    policy = _policy(options, config, first_turn)
    schema = _load_schema(options)
    with ExitStack() as child_processes:
        toolbox = _connect_tools(options, config, first_turn, policy.timeout, child_processes)
        conversation = Conversation(
            setup,
            session,
            resolver.catalog,
            policy,
            toolbox=toolbox,
            agent=_start_agent(options, toolbox, policy.timeout, child_processes),
            schema=schema,
            request_file=RequestFile(request, body if options.as_is else None),
        )
        if options.dry_run:
            show_dry_run(conversation.translation(first_turn.messages), options.as_json)
            return 0

        conversation.check_readable(first_turn.attachments)
        display = options.reasoning or config.reasoning
        output = TurnOutput(conversation, options, display)
        if first_turn.interactive:
            from thinkcli.ui.repl.loop import Repl

            launch_setup = for_new_conversations(options, request, setup, resolver) if session.setup else setup
            repl = Repl(conversation, launch_setup, resolver, display, output.open_view, first_turn.attachments)
            repl.run(first_turn.opening_message)
            return 0

        with output.open_view() as view:
            reply = conversation.send(first_turn.messages, view)
        return _exit_code(reply, options)


def _require_key(target: Target, config: Settings) -> None:
    """Find the key before anything is typed or started. In a terminal, ask for one that is missing."""
    try:
        config.client().key(target)
    except UsageError:
        from thinkcli.ui.plain.key_prompt import offer_to_store_key

        if not offer_to_store_key(target):
            raise


def _policy(options: ChatOptions, config: Settings, first_turn: FirstTurn) -> Policy:
    client = config.client(options.timeout, options.retries, options.tags, heal=not options.strict)
    has_live_view = is_capable(sys.stdout) and not (options.as_json or options.code)
    return Policy(
        client=replace(client, retracts=has_live_view, part_events=False, keeps_bodies=bool(options.record)),
        strict=options.strict,
        save=config.save and not options.no_save,
        in_terminal=first_turn.interactive or inputs.is_in_terminal(options),
        max_steps=options.max_steps,
        record=options.record,
        inputs=first_turn.paths,
    )


def _load_schema(options: ChatOptions) -> "Schema | None":
    if not options.schema:
        return None
    from thinkcli.conversation.structured import Schema

    return Schema.from_file(options.schema)


def _connect_tools(
    options: ChatOptions, config: Settings, first_turn: FirstTurn, timeout: float, child_processes: ExitStack
) -> Toolbox:
    """Start the MCP servers that --mcp names, and those that the settings always start."""
    toolbox = Toolbox(options.allow or [], typed_results=first_turn.interactive)
    if options.acp or options.as_is:
        return toolbox
    servers = [config.mcp.get(name) or McpServer(command=name) for name in options.mcp or []]
    servers += [server for server in config.mcp.values() if server.always and server not in servers]
    if servers:
        from thinkcli.conversation import mcp

        mcp.connect(servers, toolbox, timeout, child_processes)
    return toolbox


def _start_agent(options: ChatOptions, toolbox: Toolbox, timeout: float, child_processes: ExitStack) -> "Agent | None":
    if not options.acp:
        return None
    from thinkcli.conversation.acp.agent import Agent

    return Agent(options.acp, timeout, toolbox.allowed, child_processes)


def _exit_code(reply: Reply, options: ChatOptions) -> int:
    if reply.failure and reply.failure.cause in ("unreachable", "key"):
        return 3
    if options.code and main_code(reply.answer) is None:
        return 1
    return 0 if reply.passes(options.strict) else 1
