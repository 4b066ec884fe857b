import shlex
import stat
import sys

import pytest

from tests.helpers.streams import chat
from tests.helpers.systems import needs_file_modes


def test_flags_beat_the_environment_which_beats_the_file(cli):
    cli.settings('\ufeffmodel = "glm:glm-5.3"\r\neffort = "MAX"\r\n')
    assert (cli.body()["model"], cli.body()["reasoning_effort"]) == ("glm-5.3", "max")
    cli.env |= {"THINKCLI_PROVIDER": "deepseek", "THINKCLI_THINKING": "off"}
    assert (cli.body()["model"], cli.body()["thinking"]) == ("deepseek-flash", {"type": "disabled"})
    assert cli.body("-m", "deepseek-v4-pro", "--effort", "low")["reasoning_effort"] == "low"
    assert "thinking" not in cli.body("-p", "minimax", "--thinking", "auto")


def test_nothing_is_read_from_the_current_folder(cli):
    cli.write("config.toml", 'provider = "glm"')
    assert cli("chat", "hi", "--dry-run").code == 2


def test_set_keeps_comments_and_refuses_a_mistake(cli):
    path = cli.settings("# why\nretries = 1\n")
    assert cli("config", "set", "timeout", "30").code == cli("config", "set", "system", "42").code == 0
    assert cli("config", "set", "hosts.glm.keys", '["MINE"]').code == cli("config", "unset", "retries").code == 0
    before = path.read_text("utf-8")
    assert cli("config", "set", "thinking", "of").code == cli("config", "set", "provider", "glmm").code == 2
    assert before.startswith("# why\n")
    assert path.read_text("utf-8") == before
    shown = cli("config", "--json").json
    assert (shown["timeout"], shown["system"], shown["retries"], shown["hosts"]) == (
        30,
        "42",
        3,
        {"glm": {"keys": ["MINE"]}},
    )
    assert cli("config", "path").out == f"{path}\n"


def test_show_masks_secrets(cli):
    cli.settings('hosts.glm.headers.x-token = "hush"\nmcp.a = { command = "a", env.TOKEN = "hush" }')
    out = cli("config").out
    assert out.count("***") == 2
    assert "hush" not in out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('modle = "x"', "unknown key 'modle'. Did you mean 'model'"),
        ('reasoning = "hiden"', "'reasoning' cannot be 'hiden'. Did you mean 'hidden'"),
        ('timeout = "soon"', "'timeout'"),
        ('thinking = "off"\neffort = "low"', "contradict"),
        ('hosts.lab.base_ur = "x"', "unknown key 'hosts.lab.base_ur'. Did you mean 'base_url'"),
        ('hosts.lab.key_comand = "x"', "Did you mean 'key_command'"),
        ('[[hosts.glm.models]]\nmatch = ["x"]\neffort.level = []', "Did you mean 'levels'"),
        ('hosts.lab.extends = "glmm"', "Did you mean 'glm'"),
        ('hosts.lab.extends = "lab"', "extends itself"),
        ("hosts.glm.models = 3", "hosts.glm.models"),
        ('hosts.glm.history.call_ids = "["', "call_ids"),
        ("format = 2", "Upgrade"),
        ("model = ", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_key(cli, text, words):
    path = cli.settings(text)
    done = cli("chat", "-p", "glm", "hi", "--dry-run")
    assert done.code == 2
    assert str(path) in done.err
    assert words in done.err


def test_a_users_rule_goes_over_the_catalogs(cli):
    cli.settings('[[hosts.glm.models]]\nmatch = ["glm-5.3"]\nthinking.off.unsupported = ""')
    assert cli.body("-m", "glm:glm-5.3", "--thinking", "off")["thinking"] == {"type": "disabled"}


def test_a_key_from_a_command(cli, host):
    host.answers(chat("Hi"))
    command = shlex.join([sys.executable, "-c", "print('from-the-vault'); print('notes')"])
    cli("config", "set", "hosts.kimi.key_command", command)
    cli("chat", "-p", "kimi", "--base-url", host.url, "hi")
    assert host.requests[0].headers["authorization"] == "Bearer from-the-vault"
    cli("config", "set", "hosts.kimi.key_command", shlex.join([sys.executable, "-c", "exit(4)"]))
    assert "exit status 4" in cli("chat", "-p", "kimi", "--base-url", host.url, "hi").err


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("chat --provider mini", "minimax-intl"),
        ("chat -p glm --model glm-5.3-", "glm-5.3-flash"),
        ("probe dee", "deepseek"),
    ],
)
def test_shell_completion(cli, words, offered):
    env = {
        "_THINKCLI_COMPLETE": "complete_bash",
        "COMP_WORDS": f"thinkcli {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert offered in cli(env=env).out.split()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (("effort", "high"), ("thinking", "off")),
        (("budget", "900"), ("thinking", "auto")),
        (("thinking", "off"), ("effort", "high")),
        (("model", "glm:glm-5.2"), ("provider", "kimi")),
        (("presets.a.effort", "high"), ("presets.A.thinking", "off")),
    ],
)
def test_the_newer_of_two_settings_that_clash_wins(cli, older, newer):
    cli("config", "set", *older)
    done = cli("config", "set", *newer)
    assert (done.code, done.err) == (0, f"{older[0]} said otherwise, so it is removed.\n")
    saved = (cli.home / "config.toml").read_text("utf-8")
    assert (older[1] in saved, newer[1] in saved) == (False, True)


def test_a_providers_table_is_found_in_any_letter_case(cli):
    cli.settings('[hosts.Lab]\nbase_url = "http://127.0.0.1:1/v1"\n[hosts.LAB]\ndefault_model = "m"\n')
    cli("config", "set", "hosts.lab.default_model", "large")
    assert "hosts.lab" not in (cli.home / "config.toml").read_text("utf-8")
    assert cli.body("-p", "Lab")["model"] == "large"


@needs_file_modes
def test_settings_that_are_a_link_stay_a_link_and_become_private(cli):
    real = cli.write("dotfiles/thinkcli.toml", "")
    cli.home.mkdir()
    (cli.home / "config.toml").symlink_to(real)
    cli("config", "set", "retries", "1")
    assert (real.read_text("utf-8"), stat.S_IMODE(real.stat().st_mode)) == ("format = 1\nretries = 1\n", 0o600)
