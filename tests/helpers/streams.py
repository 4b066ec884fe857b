"""Build response bodies for tests and the benchmark."""

import json


def event(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")


def chunk(delta, finish=None, **more):
    choice = {"index": 0, "delta": {"content": delta} if isinstance(delta, str) else delta, "finish_reason": finish}
    return event({"id": "reply-1", "object": "chat.completion.chunk", "model": "m", "choices": [choice]} | more)


def chat(*deltas, finish="stop", **more):
    """The events of a Chat Completions stream. A delta is an object, or a string for its content."""
    return [*map(chunk, deltas), *([chunk({}, finish, **more), b"data: [DONE]\n\n"] if finish else [])]


def think(text):
    return {"reasoning_content": text}


def call(name, arguments="{}", id="call_a", index=0):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}


def anthropic(*blocks, stop="end_turn"):
    """Each block is its opening object, followed by its deltas."""
    events = [{"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9}}}]
    for index, (block, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": {"stop_reason": stop}}, {"type": "message_stop"}]
    return [f"event: {item['type']}\n".encode() + event(item) for item in events]


def text_block(*texts):
    return [{"type": "text", "text": ""}, *({"type": "text_delta", "text": text} for text in texts)]


def thinking_block(text, signature):
    deltas = [{"type": "thinking_delta", "thinking": text}, {"type": "signature_delta", "signature": signature}]
    return [{"type": "thinking", "thinking": ""}, *deltas]


def responses(*texts):
    deltas = [{"type": "response.output_text.delta", "output_index": 0, "delta": text} for text in texts]
    return list(map(event, [*deltas, {"type": "response.completed", "response": {"status": "completed"}}]))


def gemini(*texts):
    parts = [{"content": {"role": "model", "parts": [{"text": text}]}} for text in texts]
    return [event({"candidates": [candidate]}) for candidate in [*parts, {"finishReason": "STOP"}]]
