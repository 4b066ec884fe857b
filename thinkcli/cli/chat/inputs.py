"""Read what the user gives `thinkcli chat`: a stored conversation, a request file, attachments and a prompt."""

import sys
from pathlib import Path
from typing import NamedTuple

from thinkcli.cli import prompt
from thinkcli.cli.chat.interactive import read_from_terminal
from thinkcli.cli.chat.options import ChatOptions
from thinkcli.conversation import latest
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.request import Request
from thinkcli.core.request.read import read_request, read_tools
from thinkcli.store import attachments, files, sessions
from thinkcli.store.attachments import Attachment
from thinkcli.store.sessions import Session
from thinkcli.ui.plain.output import warn


class FirstTurn(NamedTuple):
    """What the command line and standard input give for the first turn."""

    messages: list[Message]
    attachments: list[Attachment]
    paths: tuple[Path, ...]
    """Every file that was read."""
    interactive: bool
    """Whether the user is going to type the message at a prompt."""
    opening_message: str = ""
    """With --interactive, the prompt from the command line, which the chat sends first."""


def is_in_terminal(options: ChatOptions) -> bool:
    """Whether a person reads the answer, and not a script."""
    return sys.stdout.isatty() or options.interactive


def open_session(options: ChatOptions) -> Session:
    """Open the conversation that --continue or --session names, or else a new one."""
    if not options.session:
        return Session.open(latest.to_continue(is_in_terminal(options))) if options.resume else Session()
    found = sessions.require(options.session) if options.resume else sessions.find(options.session)
    if found:
        return Session.open(found)
    session = Session(sessions.check_name(options.session))
    if not (options.dry_run or options.no_save):
        warn(f"Starting a new conversation, '{options.session}'.", "dim")
    return session


def read_body(path: Path | None) -> Json | None:
    """Read the JSON of --request."""
    if not path:
        return None
    body = files.read_json(path)
    if not isinstance(body, dict):
        raise UsageError(f"{files.label(path)}: A request is a JSON object.")
    return body


def parse_request(options: ChatOptions, body: Json | None, likely_wire: str | None) -> Request:
    """The request that --request and --tools come to. It is empty without them."""
    request = Request()
    if body is not None and options.request:
        try:
            request = read_request(body, files.label(options.request), likely=likely_wire)
        except UsageError:
            if not options.as_is:  # a body that cannot be read can still be sent, to see what the provider says
                raise
    if options.tools:
        request = request.with_more_tools(read_tools(files.read_json(options.tools), str(options.tools)))
    return request


def read_first_turn(options: ChatOptions, request: Request) -> FirstTurn:
    """Gather the request file's messages, and one more from the attachments, standard input and the prompt."""
    attached = attachments.attach(options.file or [], warn)
    paths = [path for path in (options.request, options.tools, options.schema) if path]
    paths += [attachment.path for attachment in attached]
    stdin_is_taken = options.no_stdin or options.as_is or files.STDIN in paths
    if options.interactive:
        piped = prompt.gather(None, read_stdin=not stdin_is_taken)
        if piped:
            attached.append(attachments.text_attachment("stdin", piped))
            warn("The piped text goes with your first message.", "dim")
        read_from_terminal()
        return FirstTurn([], attached, tuple(paths), True, " ".join(options.prompt or []))
    text = prompt.gather(options.prompt, read_stdin=not stdin_is_taken)

    parts = [attachment.part for attachment in attached]
    if text:
        parts.append(Text(text))
    messages = list(request.messages)
    if parts:
        messages.append(Message("user", tuple(parts)))

    in_terminal = sys.stdin is not None and sys.stdin.isatty()
    interactive = in_terminal and not (text or options.request or options.dry_run)
    if not (messages or interactive or options.request):
        raise UsageError("There is nothing to send. Give a prompt, or pipe one in.")
    return FirstTurn(messages, attached, tuple(paths), interactive)
