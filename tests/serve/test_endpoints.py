"""serve's stored responses, the features that it refuses, and the headers that it passes on."""

from tests.helpers.hosts import Response, refusal
from tests.helpers.serving import HELLO
from tests.helpers.streams import anthropic, call, chat, responses, text_block, think
from tests.serve.test_conformance import PATH, TIDE, events_in


def test_a_stored_response_is_fetched_as_it_was_given(serve, host):
    host.answers(chat(think("Hm"), "Looking.", call("tide"), finish="tool_calls"))
    server = serve("deepseek")
    body = {"input": "Tide?", "tools": [TIDE]}
    streamed = events_in(server.post(body | {"stream": True}, PATH))[-1]["response"]
    for response in (streamed, server.post(body, PATH).json()):
        assert server.http.get(f"{PATH}/{response['id']}").json() == response

    server.http.delete(f"{PATH}/{streamed['id']}")
    unstored = server.post(body | {"store": False}, PATH).json()
    for missing in (streamed["id"], unstored["id"], "resp_other"):
        assert server.http.get(f"{PATH}/{missing}").status_code == 404


def test_a_stored_response_has_no_token_of_a_tool(serve, host):
    host.answers(responses("Low water."))
    server = serve("openai")
    url = "https://tides.invalid/mcp?key=secret-in-the-url"
    tool = {"type": "mcp", "server_label": "tides", "server_url": url, "authorization": "secret-of-the-tool"}
    response = server.post({"input": "Tide?", "tools": [tool]}, PATH).json()
    stored = server.http.get(f"{PATH}/{response['id']}").text
    assert "tides.invalid" in stored
    assert "secret-" not in stored


def test_what_cannot_be_done_is_refused_by_name(serve, host):
    server = serve("openai")
    refused = [
        (server.post({"input": "Tide?", "background": True}, PATH), 400, "background"),
        (server.http.get(PATH, headers={"upgrade": "websocket", "connection": "upgrade"}), 426, "WebSockets"),
        (server.post({}, f"{PATH}/compact"), 404, "compaction"),
        (server.post({}, f"{PATH}/resp_1/cancel"), 404, "cancelling"),
        (server.http.get(f"{PATH}/resp_1/input_items"), 404, "input items"),
        (server.http.get(f"{PATH}/resp_1?stream=true"), 400, "streaming"),
        (server.post({}, "/v1/conversations"), 404, "Conversations"),
    ]
    for response, status, name in refused:
        assert (response.status_code, name in response.json()["error"]["message"]) == (status, True), name
    assert not host.requests


def test_only_a_model_that_is_served_is_found(serve):
    server = serve("glm:glm-5.2")
    assert server.http.get("/v1/models/glm-5.2").json()["lifecycle"] == "active"
    assert server.http.get("/v1/models/other").status_code == 404
    assert server.http.delete("/v1/models/glm-5.2").status_code == 405


def test_a_responses_body_on_the_chat_path_gets_a_chat_reply(serve, host):
    host.answers(responses("Low water."))
    body = {"input": "Tide?", "tools": [TIDE], "stream": True, "stream_options": {"include_usage": True}}
    chunks = serve("openai").post(body).text
    assert '"content":"Low water."' in chunks
    assert '"prompt_tokens"' in chunks
    assert host.bodies[0]["tools"][0]["name"] == "tide"
    assert "stream_options" not in host.bodies[0]


def test_the_request_id_and_rate_limits_go_back(serve, host):
    headers = {"X-Request-Id": "req_7", "X-RateLimit-Remaining-Tokens": "12", "set-cookie": "a=b"}
    server = serve("deepseek")
    for answer in (Response(chat("Hi"), headers=headers), refusal("Slow down", 429, **headers)):
        host.answers(answer)
        for stream in (True, False):
            got = server.post(HELLO | {"stream": stream}, "/v1/messages").headers
            assert (got["request-id"], got["x-request-id"]) == ("req_7", "req_7")
            assert (got["x-ratelimit-remaining-tokens"], got.get("set-cookie")) == ("12", None)


def test_the_user_agent_goes_on_and_betas_do_on_their_own_wire(serve, host):
    host.answers(anthropic(text_block("Hi")))
    server = serve("anthropic")
    headers = {"user-agent": "pilot/2.1", "anthropic-beta": "charts-1"}
    server.post(HELLO | {"context_management": {"edits": []}}, "/v1/messages", headers=headers)
    server.post(HELLO, headers=headers)
    server.post(HELLO, "/v1/messages", headers={"user-agent": "${PATH}", "anthropic-beta": "${PATH}"})
    own, across, variable = (request.headers for request in host.requests)
    assert (own.get_all("user-agent"), own["anthropic-beta"]) == (["pilot/2.1"], "charts-1")
    assert "context_management" in host.bodies[0]
    assert (across["user-agent"], across["anthropic-beta"]) == ("pilot/2.1", None)
    assert (variable["user-agent"].partition("/")[0], variable["anthropic-beta"]) == ("thinkcli", None)
