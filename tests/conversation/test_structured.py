import json

import pytest

from tests.helpers.streams import chat, think

SCHEMA = {
    "type": "object",
    "properties": {"n": {"$ref": "#/$defs/n"}},
    "required": ["n"],
    "$defs": {"n": {"type": "integer"}},
}


@pytest.fixture
def ask(ask, cli):
    cli.write("schema.json", SCHEMA)
    return lambda *arguments: ask("Count", "--schema", "schema.json", *arguments)


@pytest.mark.parametrize(
    "answer", ['{"n": 4}', '<think>{"n": 1}</think>```json\n{"n": 4}\n```', 'Sure [1]:\n```\n{"n": 4}\n```\nDone.']
)
def test_stdout_is_the_json_alone(ask, host, answer):
    host.answers(chat(answer))
    done = ask()
    assert (done.code, done.out) == (0, '{"n": 4}\n')


@pytest.mark.parametrize(
    "answer", ["According to [1], the primes are [2, 3, 5]", "I cannot:\n- [ ] a", "```\n[1]\n```\n```\n[2]\n```"]
)
def test_a_fragment_that_happens_to_validate_is_not_the_answer(ask, cli, host, answer):
    cli.write("schema.json", {"type": "array"})
    host.answers(chat(answer), chat("[2, 3, 5]"))
    assert (ask().out, len(host.requests)) == ("[2, 3, 5]\n", 2)


def test_a_huge_number_is_judged_without_a_crash(ask, cli, host):
    cli.write("schema.json", {"type": "number", "multipleOf": 0.3})
    host.answers(chat("1" * 400))
    assert ask().code == 1


def test_the_fallback_is_announced_and_keeps_thinking_on(ask, cli):
    done = ask("-p", "minimax", "--thinking", "on", "--system", "Be brief.", "--dry-run", "--json")
    system, _ = done.json["body"]["messages"]
    assert system["content"].startswith("Be brief.")
    assert json.dumps(SCHEMA) in system["content"]
    assert (done.codes, done.json["body"]["thinking"]) == (["schema-fallback"], {"type": "adaptive"})
    assert ask("--dry-run", "--json").json["body"]["response_format"] == {"type": "json_object"}


def test_a_host_that_can_is_given_the_schema(ask):
    done = ask("-p", "openai", "--dry-run", "--json")
    assert (done.codes, done.json["body"]["text"]["format"]["schema"]) == ([], SCHEMA)


def test_one_retry_with_the_validation_error(ask, host):
    host.answers(chat(think("Hm"), '{"n": "four"}'), chat('{"n": 4}'))
    assert ask().out == '{"n": 4}\n'
    assert "'four' is not of type 'integer'" in host.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize("answer", ["No.", '{"n": NaN}', '{"outer": {"n": 4}}', '{"outer": {"n": 4}'])
def test_twice_wrong_is_exit_1_with_nothing_on_stdout(ask, host, answer):
    host.answers(chat(answer))
    done = ask()
    assert (done.code, done.out, len(host.requests)) == (1, "", 2)
    assert "does not match the schema" in ask("--json").json["error"]


def test_a_cut_answer_is_not_printed(ask, host):
    host.answers(chat('{"n": 4', finish="length"))
    done = ask()
    assert (done.code, done.out) == (1, "")


def test_a_remote_ref_is_refused_and_never_fetched(ask, cli, host):
    cli.write("schema.json", {"properties": {"n": {"$ref": f"{host.url}/n.json"}}})
    done = ask()
    assert (done.code, host.requests) == (2, [])
    assert "nothing is ever fetched" in done.err


def test_a_wrong_schema(ask, cli):
    cli.write("schema.json", {"type": "objekt"})
    assert "no valid JSON Schema" in ask().err
