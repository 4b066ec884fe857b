"""Start a client against the server, and know it by its requests. Each client with needs of its own has a module."""

from collections.abc import Mapping
from pathlib import Path

from thinkcli.client.commands import check_batch_arguments, with_program_found
from thinkcli.serve.clients import claude, codex, opencode, wrappers
from thinkcli.serve.clients.launch import Command, Endpoint, Launch, sdk_variables
from thinkcli.serve.clients.quirks import Quirks

_PROGRAMS = {"claude": claude.prepare, "codex": codex.prepare, "opencode": opencode.prepare}
_NPM_PACKAGES = {"claude-code": claude.prepare, "opencode-ai": opencode.prepare}
_CLIENTS = _PROGRAMS | _NPM_PACKAGES
# Programs, and subcommands of theirs, that run the command that follows them.
_RUNNERS = (
    *("env", "sudo", "nice", "nohup", "time", "timeout", "stdbuf", "caffeinate", "exec", "setsid"),
    *("npx", "npm", "pnpx", "pnpm", "bunx", "bun", "yarn", "mise", "dlx", "x", "run"),
)
_PACKAGE_RUNNERS = ("npx", "npm", "pnpx", "pnpm", "bunx")


class QuirksByClient:
    """The quirks of each known client, which may keep state for as long as the server runs."""

    def __init__(self) -> None:
        self._known = (claude.ClaudeQuirks(), codex.CodexQuirks(), opencode.OpencodeQuirks())

    def of(self, headers: Mapping[str, str]) -> Quirks:
        user_agent = headers.get("user-agent", "").lower()
        return next((quirks for quirks in self._known if user_agent.startswith(quirks.user_agents)), Quirks())


def prepare(words: list[str], endpoint: Endpoint, env: dict[str, str], scratch: Path) -> Launch:
    """Point a command at the server. `env` is what it may inherit, and `scratch` a private folder for its files."""
    env = env | endpoint.variables(env)
    position = _find_client(words)
    if position is None:  # it may be a script that starts any of the clients
        env |= sdk_variables(endpoint)
        launch = Launch(with_program_found(words), env)
        wrapped = {name: _CLIENTS[name] for name in _PROGRAMS}
        if not endpoint.model:
            del wrapped["opencode"]  # it cannot start without a model
    else:
        client = _CLIENTS[_name_of(words[position])]
        launch = client(_split_at(position, words, env), endpoint, scratch)
        wrapped = {name: client for name in _PROGRAMS if _CLIENTS[name] is client}
    check_batch_arguments(launch.words)
    return launch._replace(env=launch.env | wrappers.install(wrapped, endpoint, env, scratch))


def _split_at(position: int, words: list[str], env: dict[str, str]) -> Command:
    """Split a command line after the client's name, which is where its options can go."""
    program = with_program_found(words[: position + 1])
    arguments = words[position + 1 :]
    if arguments[:1] == ["--"] and position > 0:  # it ends the runner's own options
        return Command([*program, "--"], arguments[1:], env)
    if _name_of(words[0]) == "npm" and "--" not in program:  # npm takes any options before that as its own
        return Command([*program, "--"], arguments, env)
    return Command(program, arguments, env)


def _find_client(words: list[str]) -> int | None:
    """The position of a known client in a command line, which runners such as `env` or `npx` may stand before."""
    runs_packages = False
    previous = ""
    for position, word in enumerate(words):
        is_package_to_install = runs_packages and previous in ("-p", "--package")
        if _name_of(word) in _CLIENTS and "=" not in word and not is_package_to_install:
            return position
        is_runner_argument = position > 0 and _may_be_runner_argument(word, previous)
        if _name_of(word) not in _RUNNERS and not is_runner_argument:
            return None
        runs_packages = runs_packages or _name_of(word) in _PACKAGE_RUNNERS
        previous = word
    return None


def _may_be_runner_argument(word: str, previous: str) -> bool:
    """Whether a word is an option, an option's value, a `NAME=value` for `env` or a duration for `timeout`."""
    return word.startswith("-") or previous.startswith("-") or "=" in word or word[:1].isdigit()


def _name_of(word: str) -> str:
    """A program's name without its folder and Windows' suffix, or a package's without its scope and version."""
    return Path(word).name.partition("@")[0].lower().removesuffix(".exe").removesuffix(".cmd")
