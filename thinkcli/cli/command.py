"""Make a command of a dataclass of options, with grouped help and strict parsing."""

import inspect
import os
import re
from collections import Counter
from importlib import import_module
from typing import Any, get_type_hints

from typer import Exit, Typer
from typer.core import TyperCommand

from thinkcli.core.errors import UsageError

_NUMERIC_RANGE = re.compile(r"; [\d.<=]*x[<>]=?[\d.]+(?=[;\]])|\s*\[[\d.<=]*x[<>]=?[\d.]+\]")


class Command(TyperCommand):
    """A command with options grouped in its help, which refuses an option that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            args = [_as_text(argument) for argument in self.prepare(args)]
            self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def prepare(self, args: list[str]) -> list[str]:
        """Rewrite the arguments before they are parsed. Subclasses override this."""
        return args

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            record = param.get_help_record(ctx)
            if record:
                is_argument = param.param_type_name == "argument"
                title = getattr(param, "rich_help_panel", None) or ("Arguments" if is_argument else "Other options")
                names, text = record
                text = _NUMERIC_RANGE.sub("", text)
                groups.setdefault(title, []).append((names, f"{text} Can be repeated." if param.multiple else text))
        for title in sorted(groups, key=_place_of_group):
            with formatter.section(title):
                formatter.write_dl(groups[title])

    def _refuse_repeats(self, ctx: Any, args: list[str]) -> None:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for param, times in Counter(given).items():
            if times > 1 and not (param.multiple or getattr(param, "is_flag", False)):
                raise UsageError(f"{max(param.opts, key=len)} is given {times} times, and takes one value.")


def add_command(
    app: Typer, name: str, summary: str, options: type, examples: str, kind: type[Command] = Command
) -> None:
    """Add a command whose options are the fields of a dataclass. Its `run` module is only imported when it runs."""

    def callback(**values: Any) -> None:
        runner = import_module(f"thinkcli.cli.{name}.run")
        raise Exit(runner.run(options(**values)))

    callback.__signature__ = inspect.signature(options)  # type: ignore[attr-defined]
    callback.__annotations__ = get_type_hints(options, include_extras=True)
    app.command(name, cls=kind, help=summary, epilog=f"\b\nExamples:\n{examples}")(callback)


def _place_of_group(title: str) -> int:
    return {"Arguments": 0, "Model": 1, "Thinking": 2, "Connection": 4, "Other options": 5}.get(title, 3)


def _as_text(argument: str) -> str:
    """Decode an argument as UTF-8 if the locale could not decode it, unless it names a file."""
    try:
        argument.encode()
    except UnicodeError:
        if os.path.lexists(argument):
            return argument
        try:
            return os.fsencode(argument).decode()
        except UnicodeError:
            raise UsageError(
                "An argument is neither UTF-8 nor in this locale's encoding. Check LANG and LC_ALL."
            ) from None
    return argument
