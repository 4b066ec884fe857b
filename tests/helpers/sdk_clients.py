"""The official SDKs as three clients with one interface. Each keeps its history as its own users do."""

import json
from dataclasses import dataclass, field

import anthropic
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
ERRORS = (openai.OpenAIError, anthropic.APIError)


@dataclass
class Seen:
    id: str
    reasoning: str
    answer: str
    finish: str
    output_tokens: int
    calls: list = field(default_factory=list)
    """Each is an id, a name and the arguments."""


class Client:
    def __init__(self, url, token, stream=True, drops_reasoning=False, **fields):
        self.stream = stream
        self.drops_reasoning = drops_reasoning
        self.fields = {"model": "any"} | fields
        self.history = []
        self.sdk = self.connect(url, token)

    def connect(self, url, token):
        return openai.OpenAI(base_url=f"{url}/v1", api_key=token, max_retries=0)

    def ask(self, prompt):
        self.history.append({"role": "user", "content": prompt})
        return self.send()

    def loop(self, prompt):
        """Every step, up to the answer."""
        self.fields["tools"] = self.tools
        steps = [self.ask(prompt)]
        while steps[-1].calls:
            self.history += [self.result(call_id, "5") for call_id, _, _ in steps[-1].calls]
            steps.append(self.send())
        return steps


class ChatClient(Client):
    tools = ({"type": "function", "function": {"name": "add", "parameters": SCHEMA}},)

    def send(self):
        request = self.fields | {"messages": self.history}
        if self.stream:
            state = ChatCompletionStreamState()
            for chunk in self.sdk.chat.completions.create(
                **request, stream=True, stream_options={"include_usage": True}
            ):
                state.handle_chunk(chunk)
            reply = state.current_completion_snapshot
        else:
            reply = self.sdk.chat.completions.create(**request)
        message = reply.choices[0].message
        kept = message.model_dump(
            exclude_none=True, include={"role", "content", "tool_calls"} if self.drops_reasoning else None
        )
        self.history.append(kept)
        calls = [(it.id, it.function.name, json.loads(it.function.arguments)) for it in message.tool_calls or []]
        reasoning = getattr(message, "reasoning_content", None) or ""
        return Seen(
            reply.id,
            reasoning,
            message.content or message.refusal or "",
            reply.choices[0].finish_reason,
            reply.usage.completion_tokens,
            calls,
        )

    def result(self, call_id, text):
        return {"role": "tool", "tool_call_id": call_id, "content": text}


class MessagesClient(Client):
    tools = ({"name": "add", "input_schema": SCHEMA},)

    def connect(self, url, token):
        return anthropic.Anthropic(base_url=url, api_key=token, max_retries=0)

    def send(self):
        request = {"max_tokens": 9000} | self.fields | {"messages": self.history}
        if self.stream:
            with self.sdk.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = self.sdk.messages.create(**request)
        blocks = [block.to_dict(exclude_none=True) for block in reply.content]
        kept = [block for block in blocks if not (self.drops_reasoning and "thinking" in block["type"])]
        self.history.append({"role": "assistant", "content": kept})
        return Seen(
            reply.id,
            "".join(block.get("thinking", "") for block in blocks),
            "".join(block.get("text", "") for block in blocks),
            {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length"}.get(
                reply.stop_reason, reply.stop_reason
            ),
            reply.usage.output_tokens,
            [(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
        )

    def result(self, call_id, text):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}]}


class ResponsesClient(Client):
    tools = ({"type": "function", "name": "add", "parameters": SCHEMA},)

    def send(self):
        request = self.fields | {"input": self.history}
        reply = self._streamed(request) if self.stream else self.sdk.responses.create(**request)
        items = [item.to_dict(exclude_none=True, warnings=False) for item in reply.output]
        self.history += [item for item in items if not (self.drops_reasoning and item["type"] == "reasoning")]
        thoughts = [
            part for item in items if item["type"] == "reasoning" for part in item["summary"] or item.get("content", [])
        ]
        calls = [
            (it["call_id"], it["name"], json.loads(it["arguments"])) for it in items if it["type"] == "function_call"
        ]
        parts = [part for item in reply.output if item.type == "message" for part in item.content]
        refusals = [part.refusal for part in parts if part.type == "refusal"]
        finish = "length" if reply.status == "incomplete" else "tool_calls" if calls else "stop"
        return Seen(
            reply.id,
            "".join(part["text"] for part in thoughts),
            reply.output_text or "".join(refusals),
            finish,
            reply.usage.output_tokens,
            calls,
        )

    def _streamed(self, request):
        with self.sdk.responses.stream(**request) as stream:
            events = list(stream)
        reply = events[-1].response
        if reply.status == "failed":
            raise openai.OpenAIError(reply.error.message)
        assert "".join(it.delta for it in events if it.type == "response.output_text.delta") == reply.output_text
        return reply

    def result(self, call_id, text):
        return {"type": "function_call_output", "call_id": call_id, "output": text}


CLIENTS = {"openai-chat": ChatClient, "anthropic": MessagesClient, "openai-responses": ResponsesClient}
