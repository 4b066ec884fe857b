"""A conversation: its history, and the steps from a user's message to the final answer."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from thinkcli.catalog import Catalog
from thinkcli.client import keys
from thinkcli.client.retries import Patience
from thinkcli.client.turn import HostTurn, Show, Turn
from thinkcli.conversation.tools import Toolbox, User
from thinkcli.core.errors import UsageError
from thinkcli.core.model.events import AnswerDelta, Event, Failure, Finish, Reply, Retraction, Started
from thinkcli.core.model.messages import Message, Text
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.rules import Target
from thinkcli.core.reply.assembly import SplitOptions
from thinkcli.core.request.read import Request
from thinkcli.core.request.translate import Translation, translate
from thinkcli.store.sessions import Session, Setup

if TYPE_CHECKING:
    from thinkcli.conversation.acp.agent import Agent
    from thinkcli.conversation.structured import Schema


class Policy(Struct, frozen=True, kw_only=True):
    """How this run behaves. Unlike a `Setup`, none of it is stored."""

    patience: Patience = Patience()
    split: SplitOptions = SplitOptions()
    strict: bool = False
    save: bool = True
    max_steps: int = 20
    record: Path | None = None


def target_of(setup: Setup, catalog: Catalog) -> Target:
    return catalog.target(setup.provider, setup.model, setup.wire, setup.base_url, setup.path, setup.key_variable)


class Conversation:
    def __init__(self, setup: Setup, session: Session, catalog: Catalog, policy: Policy, toolbox: Toolbox) -> None:
        self.setup = setup
        self.session = session
        self.catalog = catalog
        self.toolbox = toolbox
        self.messages = session.messages
        self.agent: Agent | None = None
        self.schema: Schema | None = None
        self.last_turn: Turn | None = None
        self._policy = policy
        self._recorded = 0
        self._standing_notices: Sequence[Notice] = ()

    @property
    def speaker(self) -> str:
        return self.agent.name if self.agent else str(target_of(self.setup, self.catalog))

    def start_afresh(self) -> None:
        self.session, self.messages = Session(), []

    def translation(self, new: Sequence[Message] = ()) -> Translation:
        """What the host would be sent next."""
        target = target_of(self.setup, self.catalog)
        request, notices = self._request(new, target)
        sent = translate(request, target, self.setup.extra)
        self._enforce(sent.notices)
        split = replace(sent.split, tags=self._policy.split.tags, hold=self._policy.split.hold)
        return replace(sent, notices=sent.notices + notices, split=split)

    def send(self, new: Sequence[Message], user: User) -> Reply:
        """Add messages, then ask until there is a final reply."""
        self.messages += new
        reply = self._run_tools(user)
        if not self.schema:
            return reply
        checked = _validated(reply, self.schema)
        if reply.finish == "stop" and checked.failure:
            user.show(Notice("schema-retry", f"{checked.error} Asking once more."))
            user.show(Finish(replace(checked, finish="stop", failure=None)))
            self.messages.append(Message("user", (Text(f"{checked.error} Answer again, with the JSON only."),)))
            reply = self._run_tools(user)
            checked = _validated(reply, self.schema)
        if reply.finish == "stop":
            user.show(AnswerDelta(checked.answer))
            user.show(Finish(checked))
        return checked

    def retry(self, user: User) -> Reply:
        """Ask the last user message again. The earlier reply is only replaced by one that says something."""
        asked = [at for at, message in enumerate(self.messages) if message.role == "user"]
        if not asked:
            raise UsageError("There is no message to send again.")
        before, self.messages = self.messages, self.messages[: asked[-1] + 1]
        try:
            return self.send((), user)
        finally:
            if not any(message.parts for message in self.messages[asked[-1] + 1 :]):
                self.messages = before
                self._save(user)

    def _request(self, new: Sequence[Message], target: Target | None) -> tuple[Request, list[Notice]]:
        setup, messages = self.setup, [*self.messages, *new]
        if setup.system:
            messages.insert(0, Message("system", (Text(setup.system),)))
        tools = [*setup.fields.get("tools", []), *self.toolbox.definitions]
        request = Request(tuple(messages), setup.fields | ({"tools": tools} if tools else {}), setup.intent)
        return self.schema.demand(request, target) if self.schema and messages else (request, [])

    def _enforce(self, notices: Sequence[Notice]) -> None:
        if self._policy.strict and (unmet := [notice.message for notice in notices if notice.level == "unmet"]):
            raise UsageError(f"Nothing was sent, because of --strict: {' '.join(unmet)}")

    def _next_turn(self, user: User) -> Turn:
        if self.agent:
            turn = self.agent.turn(self._request((), None)[0], self._policy.split, user)
            self._enforce(turn.notices)
            return turn
        sent = self.translation()
        return HostTurn(sent, keys.find(sent.target), self._policy.patience)

    def _run_tools(self, user: User) -> Reply:
        declared = self.setup.fields.get("tools", [])
        for step in count(1):
            reply = self._step(user)
            calls = [call for call in reply.tool_calls if not call.delegated]
            if reply.finish != "tool_calls" or not calls or not self.toolbox.can_answer(calls, declared):
                return reply
            if step >= self._policy.max_steps:
                break
            try:
                for call in calls:
                    self.messages.append(Message("tool", (result := self.toolbox.answer(call, declared, user),)))
                    user.show(result)
            finally:
                self._save(user)
        stopped = Reply((), "error", Failure(f"Stopped after {step} steps of tool calls (--max-steps sets this)."))
        user.show(Finish(stopped))
        return stopped

    def _step(self, user: User) -> Reply:
        turn, recording = self._next_turn(user), None
        if first := self._policy.record:
            from thinkcli.captures.recorder import Recording

            self._recorded += 1
            path = first.with_stem(f"{first.stem}-{self._recorded}") if self._recorded > 1 else first
            recording = Recording(path, turn)
        # A notice is given when it starts to hold, and not again for each later request.
        fresh = [notice for notice in turn.notices if notice not in self._standing_notices]
        self.last_turn, self._standing_notices, turn.notices = turn, turn.notices, fresh
        try:
            return turn.play(_without_answer(user.show) if self.schema else user.show)
        finally:
            if turn.reply:
                self.messages.append(Message("assistant", turn.reply.parts, turn.origin, turn.reply.finish))
                self._save(user)
            try:
                if recording:
                    recording.close(self.setup.intent, self.catalog)
            except UsageError as error:
                user.show(Notice("not-saved", f"The recording is incomplete. {error}"))

    def _save(self, user: User) -> None:
        try:
            if self._policy.save:
                self.session.save(self.messages, self.setup)
        except UsageError as error:
            user.show(Notice("not-saved", f"This turn was not stored. {error}"))


def _validated(reply: Reply, schema: "Schema") -> Reply:
    """The reply with its JSON alone as the answer, or with no answer and an error."""
    if reply.finish != "stop":
        return reply
    others = tuple(part for part in reply.parts if not isinstance(part, Text))
    try:
        return replace(reply, parts=(*others, Text(schema.extract(reply.answer))))
    except ValueError as mismatch:
        failure = Failure(f"The answer does not match the schema: {mismatch}.")
        return replace(reply, parts=others, finish="error", failure=failure)


def _without_answer(show: Show) -> Show:
    """An answer under a schema is only shown once it is known to be valid."""

    def filtered(event: Event) -> None:
        if isinstance(event, Started):
            show(replace(event, json_answer=True))
        elif isinstance(event, Finish):
            if event.reply.finish != "stop":
                show(event)
        elif not isinstance(event, AnswerDelta | Retraction):
            show(event)

    return filtered
