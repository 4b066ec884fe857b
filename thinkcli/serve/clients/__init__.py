"""Start a client against the server. Each client that needs settings of its own has a module here."""

from pathlib import Path

from thinkcli.serve.clients import claude, codex, opencode
from thinkcli.serve.clients.launch import Command, Endpoint, Launch, sdk_variables

# By the names of their programs and of their npm packages.
_CLIENTS = {
    "claude": claude.prepare,
    "claude-code": claude.prepare,
    "codex": codex.prepare,
    "opencode": opencode.prepare,
    "opencode-ai": opencode.prepare,
}
# Programs, and subcommands of theirs, that run the command that follows them.
_RUNNERS = (
    *("env", "sudo", "nice", "nohup", "time", "timeout", "stdbuf", "caffeinate", "exec", "node"),
    *("npx", "npm", "pnpx", "pnpm", "bunx", "bun", "yarn", "mise", "direnv", "dlx", "x", "run"),
)
_NAMES_A_PACKAGE = ("-p", "--package")


def prepare(words: list[str], endpoint: Endpoint, env: dict[str, str], scratch: Path) -> Launch:
    """Point a command at the server. `env` is what it may inherit, and `scratch` a private folder for its files."""
    env = env | endpoint.variables(env)
    position = _find_client(words)
    if position is None:
        env |= sdk_variables(endpoint)
        if endpoint.model:  # the command may be a script that starts opencode
            env |= opencode.variables(endpoint, env)
        return Launch(words, env)
    program, arguments = words[: position + 1], words[position + 1 :]
    if arguments[:1] == ["--"] and position > 0:  # it ends the runner's own options
        program, arguments = [*program, "--"], arguments[1:]
    elif _name_of(words[0]) == "npm" and "--" not in program:  # npm takes any options before that as its own
        program.append("--")
    return _CLIENTS[_name_of(words[position])](Command(program, arguments, env), endpoint, scratch)


def _find_client(words: list[str]) -> int | None:
    """The position of a known client in a command line, which runners such as `env` or `npx` may stand before."""
    previous = ""
    for position, word in enumerate(words):
        if _name_of(word) in _CLIENTS and "=" not in word and previous not in _NAMES_A_PACKAGE:
            return position
        is_runners_argument = word.startswith("-") or previous.startswith("-") or "=" in word or not word[:1].isalpha()
        if _name_of(word) not in _RUNNERS and not (position > 0 and is_runners_argument):
            return None
        previous = word
    return None


def _name_of(word: str) -> str:
    """A program's name without its folder and suffix, or a package's without its scope and version."""
    return Path(word).name.partition("@")[0].partition(".")[0].lower()
