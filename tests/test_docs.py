"""The docs say what the product does."""

import re
import shlex
import subprocess
import sys

import pytest
from msgspec import inspect

from tests.helpers.cli import COMMAND, ROOT
from tests.helpers.hosts import refusal
from tests.helpers.streams import call, chat, think
from tests.helpers.systems import WINDOWS
from thinkcli.catalog.provider import Facts
from thinkcli.core.model.notices import CODES
from thinkcli.core.model.rules import Rules
from thinkcli.store.settings import Settings

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def python(cli, code, **env):
    done = subprocess.run([sys.executable, "-c", code], env=cli.env | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_generated_pages_are_fresh():
    done = subprocess.run([sys.executable, DOCS / "generate.py", "check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_notice_code_has_one_entry_and_is_used():
    assert sorted(re.findall(r"(?m)^\| `([\w-]+)` \|", (DOCS / "notices.md").read_text("utf-8"))) == sorted(CODES)
    source = "".join(path.read_text("utf-8") for path in (ROOT / "thinkcli").rglob("*.py") if path.name != "notices.py")
    assert set(re.findall(r'[nN]otice\(\s*"([\w-]+)",', source)) <= set(CODES)
    assert [code for code in CODES if f'"{code}"' not in source] == []


def keys(kind):
    kind = getattr(kind, "value_type", None) or getattr(kind, "types", [kind])[0]
    fields = getattr(kind, "fields", ())
    return {field.name for field in fields}.union(*(keys(field.type) for field in fields))


@pytest.mark.parametrize(("page", "kind"), [("settings.md", Settings), ("catalog.md", Rules), ("catalog.md", Facts)])
def test_every_key_is_described(page, kind):
    described = set(re.findall(r"\w+", " ".join(re.findall("(?s)`+(.*?)`+", (DOCS / page).read_text("utf-8")))))
    assert keys(inspect.type_info(kind)) - described == set()


@pytest.mark.parametrize("text", blocks("settings.md", "toml") + blocks("catalog.md", "toml"))
def test_settings_examples_load(cli, text):
    cli.settings(text)
    done = cli("config")
    assert done.code == 0, done.err


def weather(body):
    if "tools" in body and body["messages"][-1]["role"] == "user":
        return chat(think("Ask the tool."), call("get_weather", '{"city": "Oslo"}'))
    if "tools" in body and body["messages"][1].get("reasoning_content") != "Ask the tool.":
        return refusal("The reasoning must be passed back.")
    return chat("<think>7 x 13", "</think>No.")


@pytest.mark.parametrize(
    ("code", "output"), list(zip(blocks("library.md", "python"), blocks("library.md", "text"), strict=True))
)
def test_library_examples_print_what_the_page_says(cli, host, code, output):
    host.answers(weather)
    assert python(cli, code, BASE_URL=host.url) == output


def test_library_examples_pass_strict_mypy(cli):
    pytest.importorskip("mypy")
    examples = [cli.write(f"example_{at}.py", code) for at, code in enumerate(blocks("library.md", "python"))]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", *examples], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *DOCS.glob("*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            headings = re.findall("(?m)^#+ (.*)", (page.parent / (path or page.name)).read_text("utf-8"))
            assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, path)


def test_the_commands_that_show_each_behaviour_run(cli):
    command = []
    page = (DOCS / "thinking.md").read_text("utf-8")
    for cell in re.findall(r"(?m)\| `((?:thinkcli |-)[^`]*)` \|$", page):
        if cell.startswith("thinkcli"):
            command = cell.split()[1:-1]
        else:
            assert cli(*command, *shlex.split(cell)).code == 0, cell


def faulty_deepseek(body):
    if any("tool_calls" in message and "reasoning_content" not in message for message in body["messages"]):
        return refusal("Bad request")
    return chat(think("No, since 91 is 7 times 13."))


@pytest.mark.skipif(WINDOWS, reason="the commands are for a POSIX shell")
def test_the_incidents_go_as_the_page_says(cli, host):
    host.answers(faulty_deepseek)
    cli.settings(f'[hosts.deepseek]\nbase_url = "{host.url}"')
    page = (DOCS / "troubleshooting.md").read_text("utf-8")
    statuses = []
    for command, shown in re.findall(r"(?s)```sh\n(.*?)```\n\n(?:```text\n(.*?)```)?", page):
        script = f'thinkcli() {{ {shlex.join(COMMAND)} "$@"; }}\n{command}'
        done = subprocess.run(["sh", "-c", script], env=cli.env, cwd=cli.folder, capture_output=True, text=True)
        said = done.stdout + done.stderr
        assert [line for line in shown.splitlines() or ["answer-promoted"] if line not in said] == [], said
        statuses.append(done.returncode)
    assert statuses == [0, 1, 0, 0, 1, 1, 1, 1]


def test_the_library_loads_no_terminal_code(cli):
    code = "import sys, thinkcli; [getattr(thinkcli, name) for name in thinkcli.__all__]; print(*sys.modules)"
    assert not {"typer", "rich", "prompt_toolkit"} & {name.split(".")[0] for name in python(cli, code).split()}
