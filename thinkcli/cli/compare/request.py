"""Make the request of a comparison from a request file, a prompt and the options."""

from msgspec.structs import replace

from thinkcli.cli import prompt
from thinkcli.cli.compare.options import CompareOptions
from thinkcli.conversation import history
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.request import Request, Sampling
from thinkcli.core.model.rules import Target
from thinkcli.core.request.read import read_request
from thinkcli.store import attachments, files
from thinkcli.store.settings import Settings
from thinkcli.ui.plain.output import warn


def requests_for(targets: list[Target], options: CompareOptions, body: Json | None, config: Settings) -> list[Request]:
    """One request for each target, since a body that fits several wires is read as the target's own."""
    added = _added_messages(options)
    if not (added or options.request):
        raise UsageError("There is nothing to send. Give a prompt or --request, or pipe a prompt in.")
    system = options.system
    if system is None and not options.request:  # a request file has its own system prompt
        system = config.system
    sampling = Sampling(options.max_tokens, options.temperature).given()

    requests = []
    for target in targets:
        request = Request()
        if options.request:
            request = read_request(body, files.label(options.request), likely=target.wire)
        messages = history.context([*request.messages, *added], system)
        requests.append(replace(request, messages=messages, sampling=replace(request.sampling, **sampling)))
    return requests


def _added_messages(options: CompareOptions) -> list[Message]:
    """The message that the attachments, standard input and the prompt make, if there is any of them."""
    parts = [attached.part for attached in attachments.attach(options.file or [], warn)]
    stdin_is_taken = options.no_stdin or options.request == files.STDIN
    typed = prompt.gather(options.prompt, read_stdin=not stdin_is_taken)
    if typed:
        parts.append(Text(typed))
    return [Message("user", tuple(parts))] if parts else []
