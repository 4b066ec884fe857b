"""Answer a model's tool calls, only ever with the user's consent."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from thinkcli.core import jsontext
from thinkcli.core.errors import UsageError
from thinkcli.core.jsontext import Json
from thinkcli.core.model.events import Event
from thinkcli.core.model.messages import ToolCall, ToolResult
from thinkcli.core.model.notices import Notice

Runner = Callable[[Json], tuple[str, bool]]
"""Takes the arguments; returns the output, and whether the tool failed."""


class User(Protocol):
    def show(self, event: Event) -> None: ...

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        """The position of the chosen option; None if there is no terminal to ask on, or nothing was chosen."""

    def type_in(self, question: str) -> str | None: ...


def refusal(name: str) -> Notice:
    return Notice("tool-refused", f"The call to {name} was refused: nobody approved it, and it has no --allow.")


class Toolbox:
    def __init__(self, allowed: Iterable[str] = (), typed_results: bool = False) -> None:
        self.definitions: list[Json] = []
        self.allowed = set(allowed)
        self._runners: dict[str, Runner] = {}
        self._typed_results = typed_results

    def add(self, name: str, description: str, parameters: Json, runner: Runner) -> None:
        if name in self._runners:
            raise UsageError(f"Two MCP servers offer a tool named '{name}'.")
        self._runners[name] = runner
        function = {"name": name, "description": description, "parameters": parameters}
        self.definitions.append({"type": "function", "function": function})

    def can_answer(self, calls: Iterable[ToolCall], declared: Sequence[Json]) -> bool:
        """False if the calls are for the caller's own script to answer."""
        own = _names(declared)
        return self._typed_results or (bool(self._runners) and not any(call.name in own for call in calls))

    def answer(self, call: ToolCall, declared: Sequence[Json], user: User) -> ToolResult:
        text, failed = self._outcome(call, declared, user)
        return _error(call, text) if failed else ToolResult(call.id, call.name, text)

    def _outcome(self, call: ToolCall, declared: Sequence[Json], user: User) -> tuple[str, bool]:
        arguments = call.arguments
        if not isinstance(arguments, dict):
            return f"The arguments are not a JSON object: {call.raw_arguments[:500]}", True
        if call.name in _names(declared):
            typed = user.type_in(f"Result of {call.name}")
            return ("The user gave no result.", True) if typed is None else (typed, False)
        if call.name not in self._runners:
            return f"There is no tool named {call.name}.", True
        if not self._approved(call.name, arguments, user):
            return "The user did not allow this call.", True
        return self._runners[call.name](arguments)

    def _approved(self, name: str, arguments: Json, user: User) -> bool:
        if name in self.allowed:
            return True
        choice = user.choose(f"Run {name} {jsontext.dumps(arguments)}?", ("yes", "always", "no"))
        if choice is None:
            user.show(refusal(name))
        elif choice == 1:
            self.allowed.add(name)
        return choice in (0, 1)


def _error(call: ToolCall, text: str) -> ToolResult:
    """Chat Completions has no flag for failure, so the text itself says so."""
    return ToolResult(call.id, call.name, text if text.lower().startswith("error") else f"Error: {text}", failed=True)


def _names(definitions: Iterable[Json]) -> set[str]:
    return {tool["function"]["name"] for tool in definitions if "function" in tool}
