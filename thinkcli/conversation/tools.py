"""Answer a model's tool calls, only ever with the user's consent."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event, Finish
from thinkcli.core.model.messages import Content, Text, ToolCall, ToolResult, paragraphs
from thinkcli.core.model.notices import Notice
from thinkcli.core.model.reply import Failure, Reply
from thinkcli.core.model.request import Tool


class Outcome(NamedTuple):
    """The content that a tool returned, and whether it failed."""

    parts: tuple[Content, ...]
    failed: bool = False


class Choice(NamedTuple):
    """The option that the user picked from a menu."""

    position: int
    reason: str = ""
    """The text that the user typed after the option."""


class User(Protocol):
    """The person at the terminal, as a conversation sees them."""

    def show(self, event: Event) -> None: ...

    def show_running(self, name: str) -> None:
        """Show that a tool has started to run."""

    def show_failure(self, failure: Failure) -> None:
        """Show why a turn has ended, when the cause is not in one of its replies."""

    def choose(self, question: str, options: Sequence[str], arguments: object = None) -> Choice | None:
        """Ask the user to pick an option. Returns None if there is no terminal, or nothing was picked."""

    def type_in(self, question: str, arguments: object = None) -> str | None: ...


class Connected(NamedTuple):
    """An MCP server's tool, and the function that runs it."""

    tool: Tool
    server: str
    run: Callable[[Json], Outcome]


def refusal(name: str) -> Notice:
    return Notice("tool-refused", f"The call to {name} was refused: nobody approved it, and it has no --allow.")


def failure(text: str) -> Outcome:
    return Outcome((Text(text),), failed=True)


def stopped(call: ToolCall) -> ToolResult:
    """The result of a call that the user refused or interrupted by stopping the turn."""
    return ToolResult(call.id, call.name, (Text("Error: The user stopped this call."),), True)


class Toolbox:
    """The tools that a conversation can run, and which of them the user has allowed."""

    def __init__(self, allowed: Iterable[str] = (), typed_results: bool = False) -> None:
        self.connected: dict[str, Connected] = {}
        self.allowed = set(allowed)
        self._typed_results = typed_results
        self._approved_always: set[str] = set()

    def forget_approvals(self) -> None:
        """Ask again before running the tools that the user has answered "always" for."""
        self.allowed -= self._approved_always
        self._approved_always.clear()

    @property
    def definitions(self) -> list[Tool]:
        return [connected.tool for connected in self.connected.values()]

    def add(self, connected: Connected) -> str:
        """Add a tool and return its name, which gets a number if another server's tool has the same."""
        name = connected.tool.name
        number = 1
        while name in self.connected:
            number += 1
            name = f"{connected.tool.name[:60]}_{number}"
        self.connected[name] = connected._replace(tool=replace(connected.tool, name=name))
        return name

    @property
    def may_ask(self) -> bool:
        """Whether a call could lead to a question for the user."""
        return self._typed_results or not self.allowed.issuperset(self.connected)

    def calls_to_answer(self, reply: Reply, declared: Container[str]) -> list[ToolCall]:
        """The calls of a reply that are answered here. There are none if they are for the caller's own script."""
        calls = [call for call in reply.tool_calls if not call.delegated]
        can_run = bool(self.connected) and not any(call.name in declared for call in calls)
        return calls if reply.finish == "tool_calls" and (self._typed_results or can_run) else []

    def holding_calls(self, show: Callable[[Event], None], declared: Container[str]) -> Callable[[Event], None]:
        """Wrap `show` to leave out the calls that are answered here, so that each can be shown with its question."""
        held: list[ToolCall] = []

        def filtered(event: Event) -> None:
            if type(event) is ToolCall and not event.delegated:
                held.append(event)
                return
            if type(event) is Finish and not self.calls_to_answer(event.reply, declared):
                for call in held:
                    show(call)
            show(event)

        return filtered

    def answer(self, call: ToolCall, declared: Container[str], user: User) -> ToolResult:
        """Run a call, or ask the user for its result. `declared` names the tools that only have a definition."""
        parts, failed = self._outcome(call, declared, user)
        text = paragraphs(parts)
        if failed and not text.lower().startswith("error"):
            parts = (Text(f"Error: {text}"), *(part for part in parts if not isinstance(part, Text)))
        return ToolResult(call.id, call.name, parts, failed)

    def _outcome(self, call: ToolCall, declared: Container[str], user: User) -> Outcome:
        arguments = call.arguments
        if not isinstance(arguments, dict):
            return failure(f"The arguments are not a JSON object: {call.raw_arguments[:500]}")
        if call.name in declared:
            typed = user.type_in(f"Result of {call.name}", arguments)
            return failure("The user gave no result.") if typed is None else Outcome((Text(typed),))
        if call.name not in self.connected:
            return failure(f"There is no tool named {call.name}.")
        refused = self._refused(call.name, arguments, user)
        if refused:
            return refused
        user.show_running(call.name)
        return self.connected[call.name].run(arguments)

    def _refused(self, name: str, arguments: Json, user: User) -> Outcome | None:
        """Ask for approval where it is needed. Returns the outcome of a refusal, or None if the tool may run."""
        if name in self.allowed:
            return None
        options = ("yes", "always", "no")
        choice = user.choose(f"Run {name}? After no, you can give the model a reason.", options, arguments)
        if choice is None:
            user.show(refusal(name))
        elif options[choice.position] != "no":
            if options[choice.position] == "always":
                self.allowed.add(name)
                self._approved_always.add(name)
            return None
        reason = f" Their reason: {choice.reason}" if choice and choice.reason else ""
        return failure(f"The user did not allow this call.{reason}")
