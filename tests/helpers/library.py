"""Send requests through the library to a provider that lives in this process, which is faster than a socket."""

import json

import httpx

import thinkcli
from tests.helpers.hosts import Response


def send(translation, *script, **options):
    """Return the reply and the bodies that were sent. The script is as for `Host.answers`, without functions."""
    bodies = []

    def respond(request):
        bodies.append(json.loads(request.content))
        response = script[min(len(bodies), len(script)) - 1]
        if not isinstance(response, Response):
            response = Response(response)
        return httpx.Response(response.status, headers=response.headers, content=iter(response.pieces))

    with httpx.Client(transport=httpx.MockTransport(respond)) as client:
        *_, finish = thinkcli.send(translation, key="k", client=client, **options)
    return finish.reply, bodies


def codes(result):
    """The codes of the notices of a reply or a translation."""
    return [notice.code for notice in result.notices]
