"""Cassettes that hold a body as it came over the network. All the data here was written."""

import zlib

import pytest
import yaml

from thinkcli.captures import cassettes

BODY = b'{"choices": [{"message": {"content": "Rain."}, "finish_reason": "stop"}]}'


@pytest.mark.parametrize(("body", "is_compressed"), [(zlib.compress(BODY), True), (BODY, False)])
def test_the_cure_is_named_only_for_a_body_that_is_still_compressed(body, is_compressed):
    request = {"method": "POST", "uri": "http://localhost/v1/chat/completions"}
    response = {"headers": {"Content-Encoding": ["deflate"]}, "body": {"string": body}}
    text = yaml.safe_dump({"interactions": [{"request": request, "response": response}]})
    (capture,) = cassettes.read_yaml(iter([text.encode()]), "c.yaml")
    assert ("decode_compressed_response" in capture.shortfall) == is_compressed
