"""A conversation: its history, and the steps from a user's message to the final answer."""

from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.client.client import Client
from thinkcli.client.step import ProviderStep, Show, Step
from thinkcli.conversation import history, latest
from thinkcli.conversation.tools import Toolbox, User, stopped
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event
from thinkcli.core.model.messages import Message, ToolCall, text_message
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import Target
from thinkcli.core.reply.options import SplitOptions
from thinkcli.core.request.translate import Translation, as_it_is, translate
from thinkcli.store import attachments
from thinkcli.store.attachments import Attachment
from thinkcli.store.sessions import Attempt, Session
from thinkcli.store.setup import Setup

if TYPE_CHECKING:
    from thinkcli.captures.recorder import Recorder
    from thinkcli.conversation.acp.agent import Agent
    from thinkcli.conversation.structured import Schema

_LINGER = 0.05  # seconds for which a live view's deltas are gathered: one frame


class Policy(Struct, frozen=True, kw_only=True):
    """The options of this run that are not stored with the conversation, as its `Setup` is."""

    client: Client
    strict: bool = False
    save: bool = True
    in_terminal: bool = False
    """Whether a person is reading, so that `--continue` in a terminal prefers this conversation."""
    max_steps: int = 20
    record: Path | None = None
    inputs: tuple[Path, ...] = ()
    """Files that a recording must not replace."""

    @property
    def timeout(self) -> float:
        return self.client.retry_policy.timeout


class RequestFile(Struct, frozen=True):
    """The request that `--request` begins a conversation with. Notices refer to its own field names."""

    request: Request = Request()
    body_as_is: Json | None = None
    """With `--as-is`, the body to send unchanged."""


class Conversation:
    """Sends a user's messages to a provider or an agent, runs the tools that it calls, and stores each step."""

    def __init__(
        self,
        setup: Setup,
        session: Session,
        catalog: Catalog,
        policy: Policy,
        *,
        toolbox: Toolbox,
        agent: "Agent | None",
        schema: "Schema | None",
        request_file: RequestFile,
    ) -> None:
        self.setup = setup
        self.session = session
        self.catalog = catalog
        self.policy = policy
        self.toolbox = toolbox
        self.agent = agent
        self.messages = session.messages
        self.last_step: Step | None = None
        self._schema = schema
        self._request_file = request_file
        self._recorded = 0
        self._saving = policy.save
        self._notices_given: Sequence[Notice] = ()

    @property
    def speaker(self) -> str:
        return self.agent.name if self.agent else str(self.target)

    @property
    def target(self) -> Target:
        return self.setup.target(self.catalog)

    def switch_to(self, session: Session, setup: Setup) -> None:
        self.session = session
        self.messages = session.messages
        self.setup = setup
        self.last_step = None

    @property
    def is_unanswered(self) -> bool:
        """Whether the last user message has drawn no answer and no tool call."""
        asked = history.last_prompt(self.messages)
        return asked is not None and _progress(self.messages[asked:]) is _Progress.NOTHING

    def translation(self, new: Sequence[Message] = ()) -> Translation:
        """The request that the provider would be sent next, with `new` added to the history."""
        target = self.target
        request, notices = self._request(new, target)
        if self._request_file.body_as_is is None:
            translation = translate(request, target, self.setup.extra)
        else:
            translation = as_it_is(self._request_file.body_as_is, request, target)
        self._enforce(translation.notices)
        return replace(translation, all_notices=translation.all_notices + notices)

    def send(self, new: Sequence[Message], user: User) -> Reply:
        """Add messages, then ask until there is a final reply."""
        before = self.messages
        self.messages = [*before, *new]
        try:
            return self._answer_to_schema(user, self._schema) if self._schema else self._run_tools(user, user.show)
        except UsageError:
            if len(self.messages) == len(before) + len(new):  # nothing was sent
                self.messages = before
            raise

    def retry(self, user: User) -> Reply:
        """Send the last user message again. The new reply replaces the old one, unless it got less far."""
        before = self.messages
        asked = history.last_prompt(before)
        if asked is None:
            raise UsageError("There is no message to send again.")
        self.messages = history.cut_at(before, asked + 1)
        start_of_new = len(self.messages)
        self._saving = False
        try:
            return self.send((), user)
        finally:
            self._saving = self.policy.save
            new = self.messages[start_of_new:]
            if new and _progress(new) >= _progress(before[asked:]):
                self._keep_attempt("retried", [message for message in before[asked + 1 :] if not message.summarises])
            else:
                self.messages = before
                self._keep_attempt("retried", new)
            self.save(user.show)

    def undo(self, show: Show) -> Message:
        """Take back the last user message, which is returned, and all that followed it."""
        asked = history.last_prompt(self.messages)
        if asked is None:
            raise UsageError("There is nothing to undo.")
        prompt = self.messages[asked]
        remaining = history.cut_at(self.messages, asked)
        removed = [message for message in self.messages[asked:] if message not in remaining[asked:]]
        self._keep_attempt("undone", [replace(message, parts=()) for message in removed if message.usage])
        self.messages = remaining
        self.save(show)
        return prompt

    def ask_separately(self, prompt: str, show: Show) -> Reply:
        """Send the same model one request that is not part of the conversation."""
        translation = translate(
            Request((text_message("user", prompt),), intent=self.setup.intent), self.target, self.setup.extra
        )
        return self._provider_step(replace(translation, all_notices=[])).play(show)

    def save(self, show: Show) -> None:
        """Store the conversation. A failure is only a notice, so that the chat can go on."""
        if not (self._saving and (self.messages or self.session.id)):
            return
        try:
            forked = self.session.save(self.messages, self.setup)
        except UsageError as error:
            show(Notice("not-saved", f"This turn was not stored. {error}"))
            return
        if self.policy.in_terminal and self.session.id and any(map(history.is_answer, self.messages)):
            latest.remember(self.session.id)
        if forked:
            message = "This conversation was changed elsewhere meanwhile, so it goes on here as a copy"
            show(Notice("conversation-copied", f"{message}, number {self.session.id}."))

    def _keep_attempt(self, reason: Literal["retried", "undone"], messages: Sequence[Message]) -> None:
        if messages:
            number = sum(message.role == "user" for message in self.messages)
            self.session.attempts.append(Attempt(number, reason, tuple(messages)))

    # From the history to a request

    def _request(self, new: Sequence[Message], target: Target | None) -> tuple[Request, list[Notice]]:
        setup = self.setup
        given = self._request_file.request
        request = replace(
            setup.request.with_more_tools(self.toolbox.definitions),
            messages=history.context([*self.messages, *new], setup.system),
            intent=setup.intent,
            paths=given.paths,
        )
        if given.intent == setup.intent:
            request = replace(request, switch=given.switch, notices=given.notices)
        if self._schema and request.messages:
            return self._schema.demand(request, target)
        return request, []

    def _enforce(self, notices: Sequence[Notice]) -> None:
        """With --strict, refuse a request that cannot be sent as it was asked for."""
        unmet = [notice.message for notice in notices if notice.level == "unmet"]
        if self.policy.strict and unmet:
            raise UsageError(f"Nothing was sent, because of --strict: {' '.join(unmet)}")

    def _provider_step(self, translation: Translation) -> ProviderStep:
        client = self.policy.client
        return ProviderStep(client.exchange(translation), _LINGER if client.retracts else 0)

    def _next_step(self, user: User) -> Step:
        if not self.agent:
            return self._provider_step(self.translation())
        request, _ = self._request((), None)
        step = self.agent.step(request, self.policy.client.split_options(SplitOptions()), user)
        self._enforce(step.notices)
        return step

    def check_readable(self, attached: Sequence[Attachment]) -> None:
        """Raise UsageError if the model in use could not read one of these files."""
        if attached and not self.agent:
            attachments.check_readable(attached, self.setup.target(self.catalog))

    # Steps

    def _answer_to_schema(self, user: User, schema: "Schema") -> Reply:
        """Run a turn whose answer must match a schema, and ask once more if it does not."""
        from thinkcli.conversation.structured import AnswerFilter

        first_try = AnswerFilter(schema, user.show, will_retry=True)
        reply = self._run_tools(user, first_try.show)
        if not (first_try.validated and first_try.validated.failure):
            return first_try.validated or reply

        self.messages.append(text_message("user", f"{first_try.validated.error} Answer again, with the JSON only."))
        last_try = AnswerFilter(schema, user.show, will_retry=False)
        reply = self._run_tools(user, last_try.show)
        return last_try.validated or reply

    def _run_tools(self, user: User, show: Show) -> Reply:
        """Take steps, and answer their tool calls, until a reply has none. `show` gets the steps' events."""
        declared = {tool.name for tool in self.setup.request.functions}
        for number in count(1):
            holds_calls = number < self.policy.max_steps and self.toolbox.may_ask
            reply = self._take_step(user, self.toolbox.holding_calls(show, declared) if holds_calls else show)
            calls = self.toolbox.calls_to_answer(reply, declared)
            if not calls:
                return reply
            if number >= self.policy.max_steps:
                break
            self._answer_calls(calls, declared, user, announce=holds_calls)
        failure = Failure(f"Stopped after {number} steps of tool calls (--max-steps sets this).")
        user.show_failure(failure)
        return Reply((), "error", failure)

    def _answer_calls(self, calls: list[ToolCall], declared: set[str], user: User, announce: bool) -> None:
        """Answer each call in turn. If the user stops the turn, the remaining calls get an error as their result."""
        waiting = list(calls)
        try:
            while waiting:
                if announce:
                    user.show(waiting[0])
                result = self.toolbox.answer(waiting[0], declared, user)
                self.messages.append(Message("tool", (result,)))
                del waiting[0]
                user.show(result)
        except KeyboardInterrupt:
            self.messages += [Message("tool", (stopped(call),)) for call in waiting]
            with suppress(OSError):  # the terminal may be gone
                for call in waiting[:1]:
                    user.show(stopped(call))
            raise
        finally:
            self.save(user.show)

    def _take_step(self, user: User, show: Show) -> Reply:
        step = self.last_step = self._next_step(user)
        recorder = self._recorder()
        show = _only_new_notices(show, self._notices_given)
        self._notices_given = step.notices
        try:
            return step.play(show)
        finally:
            if step.reply:
                self._remember_learned_rule(step)
                self.messages.append(step.reply.as_message(step.origin))
                self.save(user.show)
            if recorder:
                self._record(recorder, step, user)

    def _remember_learned_rule(self, step: Step) -> None:
        if isinstance(step, ProviderStep) and step.exchange.learned_rule:
            healed = step.exchange.translation
            self.setup = replace(self.setup, learned_rules=step.exchange.learned_rules(self.setup.learned_rules))
            self._notices_given = healed.notices

    def _recorder(self) -> "Recorder | None":
        """A recorder for the next step. Steps after the first get a number in their file's name."""
        path = self.policy.record
        if path is None:
            return None
        from thinkcli.captures.recorder import Recorder

        self._recorded += 1
        if self._recorded > 1 and not str(path).startswith("/dev/"):
            path = path.with_stem(f"{path.stem}-{self._recorded}")
        return Recorder(path, self.policy.inputs)

    def _record(self, recorder: "Recorder", step: Step, user: User) -> None:
        try:
            if isinstance(step, ProviderStep):
                recorder.save_exchange(step.exchange, self.catalog)
            elif step.reply:
                recorder.save(step.transcript(), step.reply)
        except UsageError as error:
            user.show(Notice("not-saved", f"The reply was not recorded. {error}"))


class _Progress(IntEnum):
    """How far the replies to a message have got."""

    NOTHING = 0
    PARTIAL = 1
    FINISHED = 2


def _progress(turn: Sequence[Message]) -> _Progress:
    replies = [message for message in turn if history.is_answer(message)]
    if not replies:
        return _Progress.NOTHING
    return _Progress.FINISHED if replies[-1].finish in (None, "stop") else _Progress.PARTIAL


def _only_new_notices(show: Show, given: Sequence[Notice]) -> Show:
    """Leave out the notices that were given for the last request, so that none is repeated at every step."""

    def filtered(event: Event) -> None:
        if type(event) is not Notice or event not in given:
            show(event)

    return filtered if given else show
