"""An ACP agent on the official SDK. The prompt's last word says how to behave."""

import asyncio
import os
from pathlib import Path

import acp
from acp import schema


def say(text):
    return schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))


def think(text):
    return schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text))


class Agent:
    effort = "low"
    sessions = 0

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(
            protocol_version=1, agent_info=schema.Implementation(name="scripted", version="1")
        )

    def options(self):
        values = [{"value": value, "name": value} for value in ("none", "low", "high")]
        return [
            {
                "id": "depth",
                "name": "Depth",
                "category": "thought_level",
                "type": "select",
                "currentValue": self.effort,
                "options": values,
            }
        ]

    async def new_session(self, **_):
        self.sessions += 1
        return acp.NewSessionResponse(session_id=f"s{self.sessions}", config_options=self.options())

    async def set_config_option(self, value, **_):
        self.effort = value
        return acp.SetSessionConfigOptionResponse(config_options=self.options())

    async def cancel(self, **_):
        Path("cancelled").touch()
        self.cancelled.set()

    async def prompt(self, prompt, session_id, **_):
        async def send(update):
            await self.client.session_update(session_id=session_id, update=update)

        order = prompt[-1].text.split()[-1]
        self.cancelled = asyncio.Event()
        if order == "tags":
            for update in (think("<think>kept</think>"), say("<thi"), say("nk>Add.</think>4")):
                await send(update)
        elif order == "tool":
            await send(think("Look."))
            await send(
                schema.ToolCallStart(tool_call_id="t1", title="read", status="pending", raw_input={"path": "notes"})
            )
            kinds = {"yes": "allow_once", "no": "reject_once"}
            options = [schema.PermissionOption(option_id=name, name=name, kind=kind) for name, kind in kinds.items()]
            call = schema.ToolCallUpdate(tool_call_id="t1")
            answer = await self.client.request_permission(session_id=session_id, tool_call=call, options=options)
            await send(schema.ToolCallProgress(tool_call_id="t1", status="completed"))
            await send(think(f"You said {getattr(answer.outcome, 'option_id', 'nothing')}."))
        elif order == "state":
            await send(say(f"{self.effort} {session_id} {len(prompt)}"))
        else:
            await send(think("Hm"))
            await send(say("So far"))
            if order == "die":
                os.write(2, b"segfault\n")
                os._exit(1)
            if order == "junk":
                print("Loading...", file=open("/dev/stdout", "w"), flush=True)  # noqa: PTH123, SIM115
            await self.cancelled.wait()
            return acp.PromptResponse(stop_reason="cancelled")
        return acp.PromptResponse(stop_reason="end_turn")


Path("pid").write_text(str(os.getpid()))
asyncio.run(acp.run_agent(Agent()))
