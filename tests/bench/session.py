"""A coding agent's session through `serve`: every request resends the whole history, with the proxy's own replies."""

import http.client
import json
from contextlib import closing

from tests.bench.serving import CLIENTS, TOKEN, running
from tests.bench.workplace import print_header, print_row
from tests.helpers.streams import call, chat, think

STEPS = 300
SYSTEM = "Keep each change small, and run the tests. " * 250
SCHEMA = {"type": "object", "properties": {"path": {"type": "string", "description": "A file's path. " * 20}}}
TOOLS = [{"name": name, "description": "What it does. " * 100} for name in ("read", *(f"tool_{n}" for n in range(11)))]


def file_text(step):
    return "".join(f'{line}\tvalue_{step} = lookup("key {line}")  # a line\n' for line in range(50))


def chat_body():
    tools = [{"type": "function", "function": tool | {"parameters": SCHEMA}} for tool in TOOLS]
    return {"tools": tools, "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Go."}]}


def chat_step(body, events, result):
    deltas = [choice["delta"] for event in events for choice in event.get("choices", [])]
    fragments = [fragment for delta in deltas for fragment in delta.get("tool_calls") or []]
    arguments = "".join(fragment["function"].get("arguments") or "" for fragment in fragments)
    made = {"id": fragments[0]["id"], "type": "function", "function": {"name": "read", "arguments": arguments}}
    thought = "".join(delta.get("reasoning_content") or "" for delta in deltas)
    body["messages"].append({"role": "assistant", "content": None, "reasoning_content": thought, "tool_calls": [made]})
    body["messages"].append({"role": "tool", "tool_call_id": made["id"], "content": result})


def anthropic_body():
    tools = [tool | {"input_schema": SCHEMA} for tool in TOOLS]
    return {"tools": tools, "system": SYSTEM, "max_tokens": 999, "messages": [{"role": "user", "content": "Go."}]}


def anthropic_step(body, events, result):
    def joined(name):
        return "".join(event["delta"].get(name, "") for event in events if event["type"] == "content_block_delta")

    thought, use = (event["content_block"] for event in events if event["type"] == "content_block_start")
    thought |= {"thinking": joined("thinking"), "signature": joined("signature")}
    use |= {"input": json.loads(joined("partial_json"))}
    answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result}
    body["messages"] += [{"role": "assistant", "content": [thought, use]}, {"role": "user", "content": [answer]}]


def responses_body(store=False):
    tools = [tool | {"type": "function", "parameters": SCHEMA} for tool in TOOLS]
    return {"tools": tools, "instructions": SYSTEM, "store": store, "input": [{"role": "user", "content": "Go."}]}


def responses_step(body, events, result):
    output = events[-1]["response"]["output"]
    body["input"] += [*output, {"type": "function_call_output", "call_id": output[-1]["call_id"], "output": result}]


SESSIONS = {
    "Chat Completions": ("chat", chat_body, chat_step),
    "Messages": ("anthropic", anthropic_body, anthropic_step),
    "Responses": ("responses", responses_body, responses_step),
    "Responses, with `store` on": ("responses", lambda: responses_body(store=True), responses_step),
}


def seconds_for(proxy, client, new_body, add_step):
    body = new_body() | {"model": "local:m", "stream": True}
    headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
    before = proxy.cpu
    with closing(http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=600)) as connection:
        for step in range(STEPS):
            connection.request("POST", CLIENTS[client][0], json.dumps(body).encode(), headers)
            lines = connection.getresponse().read().split(b"\n")
            add_step(body, [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")], file_text(step))
    return proxy.cpu - before


def run(place):
    thoughts = [think(f"Thought {number}, of some ten words. ") for number in range(10)]
    reply = chat(*thoughts, call("read", '{"path": "src/main.py"}'), finish="tool_calls")
    (place.folder / "step").write_bytes(b"".join(reply))
    with running(place, "aichat", "step") as proxy:
        peer = seconds_for(proxy, *SESSIONS["Chat Completions"])

    store = place.folder / "home-step-0" / "serve"
    print_header(f"{STEPS} tool steps from a client of", "CPU", "Ratio to aichat", "Store")
    print_row("Chat Completions, through aichat", f"{peer:.2f} s", "", "")
    for name, session in SESSIONS.items():
        with running(place, "thinkcli", "step") as proxy:
            seconds = seconds_for(proxy, *session)
            proxy.process.terminate()
            proxy.process.wait()
        size = (store / "replies.db").stat().st_size
        (store / "replies.db").unlink()
        print_row(name, f"{seconds:.2f} s", f"{seconds / peer:.2f}x", f"{size / 1e6:.1f} MB")
    print()
