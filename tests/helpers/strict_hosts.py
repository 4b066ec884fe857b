"""Hosts that call a tool twice and then answer, and that enforce their own send-back rules."""

from tests.helpers.hosts import refusal, whole
from tests.helpers.streams import anthropic, call, chat, event, text_block, think, thinking_block

ARGUMENTS = '{"a": 2, "b": 3}'


def chat_host(reasoning, tool=lambda body: ("add", ARGUMENTS)):
    """`reasoning` makes the delta that must come back on each assistant message. Every call has the same id."""

    def respond(body):
        replies = [message for message in body["messages"] if message["role"] == "assistant"]
        results = [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
        if any(not reasoning(f"Step {step}").items() <= reply.items() for step, reply in enumerate(replies)):
            return refusal("The reasoning must be passed back.")
        if results != [it["id"] for reply in replies for it in reply.get("tool_calls", [])]:
            return refusal("Each call needs its result.")
        step = len(replies)
        return chat(reasoning(f"Step {step}"), *(["Adding.", call(*tool(body), "call_0")] if step < 2 else ["Ten"]))

    return respond


def anthropic_host(body):
    replies = [message["content"] for message in body["messages"] if message["role"] == "assistant"]
    for step, blocks in enumerate(replies):
        if blocks[0] != {"type": "thinking", "thinking": f"Step {step}", "signature": f"sig{step}"}:
            return refusal("A thinking block was changed.")
        if step < 2 and body["messages"][2 * step + 2]["content"][0].get("tool_use_id") != blocks[1]["id"]:
            return refusal("Each call needs its result.")
    step = len(replies)
    tool = [
        {"type": "tool_use", "id": f"c{step}", "name": "add"},
        {"type": "input_json_delta", "partial_json": ARGUMENTS},
    ]
    return anthropic(thinking_block(f"Step {step}", f"sig{step}"), tool if step < 2 else text_block("Ten"))


def gemini_host(body):
    replies = [content["parts"] for content in body["contents"] if content["role"] == "model"]
    for step, parts in enumerate(replies[:2]):
        if [part.get("thoughtSignature") for part in parts if "functionCall" in part] != [f"sig{step}"]:
            return refusal("Function call is missing a thought_signature.")
    step = len(replies)
    called = {"functionCall": {"name": "add", "args": {"a": 2, "b": 3}}, "thoughtSignature": f"sig{step}"}
    parts = [{"text": f"Step {step}", "thought": True}, called if step < 2 else {"text": "Ten"}]
    return whole({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})


def responses_host(body):
    sealed = [item.get("encrypted_content") for item in body["input"] if item.get("type") == "reasoning"]
    step = sum(item.get("type") == "function_call_output" for item in body["input"])
    if sealed[:2] != [f"sig{number}" for number in range(step)]:
        return refusal("A function_call was provided without its required 'reasoning' item.")
    summary = [{"type": "summary_text", "text": f"Step {step}"}]
    thought = {"type": "reasoning", "id": f"rs_{step}", "summary": summary, "encrypted_content": f"sig{step}"}
    called = {"type": "function_call", "call_id": f"c{step}", "name": "add", "arguments": ARGUMENTS}
    answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Ten"}]}
    response = {"status": "completed", "output": [thought, called if step < 2 else answer]}
    return [event({"type": "response.completed", "response": response})]


HOSTS = {
    "deepseek": chat_host(think),
    "minimax": chat_host(lambda text: {"reasoning_details": [{"type": "reasoning.text", "id": "r1", "text": text}]}),
    "anthropic": anthropic_host,
    "gemini": gemini_host,
    "openai": responses_host,
}
