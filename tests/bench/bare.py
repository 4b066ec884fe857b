"""The least that a typer + httpx + httpx-sse client can do."""

import json

import typer


def main(url: str, prompt: str) -> None:
    import httpx
    from httpx_sse import connect_sse

    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": prompt}]}
    with httpx.Client() as client, connect_sse(client, "POST", f"{url}/chat/completions", json=body) as source:
        for event in source.iter_sse():
            if event.data != "[DONE]":
                print(json.loads(event.data)["choices"][0]["delta"].get("content") or "", end="", flush=True)


typer.run(main)
