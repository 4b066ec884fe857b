"""Recognise secrets and hide them. No other module decides what a secret looks like.

`Redactor` takes a URL, headers, JSON or a command line, and gives back a copy that is safe to show. It remembers each
secret that it has met, so that `text` can also hide one that a provider quotes back in an error.

A model's own text never passes through here, because a placeholder key may well be a word of the answer.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

MASK = "***"

# Any other header or query parameter may be a gateway's credential, whatever it is called.
_PUBLIC_HEADERS = (
    r"(?i)accept.*|content-.*|user-agent|anthropic-(version|beta)|openai-beta|http-referer|x-title"
    r"|host|connection|origin|cache-control|pragma|priority|sec-(ch|fetch)-.*|x-stainless-.*|:(authority|method|scheme)"
)
_PUBLIC_PARAMETERS = r"(?i)(api[-_]?)?version|alt|beta|model|stream"
_SECRET_NAME = (
    r"(?i)(?<!cache_)key$|token$|secret|passw|passphrase|pwd|credential|cookie|auth(?!or(?!iz))|(^|[-_])(sig|pass|pat)$"
)
_CREDENTIAL_WORDS = {"KEY", "APIKEY", "TOKEN", "SECRET", "HEADERS"}
_KEY_SHAPE = r"\b(sk|pk|rk|gsk|hf|xai|gh[pousr]|github_pat|glpat|xox[abp])[-_][\w-]{8,}|\bAIza[\w-]{20,}"

_PROMPT_AND_SCHEMAS = (
    *("messages", "input", "contents", "system", "systemInstruction", "instructions"),
    *("tools", "response_format", "text", "output_config", "generationConfig"),
)

_NOT_SETTINGS_OF_A_TOOL = ("function", "parameters", "input_schema", "input_examples", "functionDeclarations", "format")
_URL_START = r"\w+://"
_USER_INFO = r"(?<=://)[^/?#]*"
_SHORTEST_KEY = 8  # a shorter one is a local server's placeholder, such as "ollama"
_SHORTEST_SECRET = 6
_RECOGNISABLE_START = 12


def is_secret_name(name: str) -> bool:
    """Whether the name of a field, option or variable suggests that its value is a secret."""
    return bool(re.search(_SECRET_NAME, name))


def is_secret_variable(name: str) -> bool:
    """Whether any word of an environment variable's name, as in `OPENAI_API_KEY_2`, says that it holds a credential."""
    return not _CREDENTIAL_WORDS.isdisjoint(name.upper().split("_"))


def is_placeholder(key: str) -> bool:
    """Whether a key is really an ordinary word such as `lm-studio`, or a file's path."""
    has_digit = any(character.isdigit() for character in key)
    shortest_real_key = 12 if has_digit else 20
    return key.startswith(("/", "~")) or len(key) < shortest_real_key


def public_url(url: str) -> str:
    """A URL without its credentials, and without the query parameters that may be secret."""
    address, _, query = re.sub(_USER_INFO + "@", "", url, count=1).partition("?")
    public = [pair for pair in query.split("&") if re.fullmatch(_PUBLIC_PARAMETERS, pair.partition("=")[0])]
    return f"{address}?{'&'.join(public)}" if public else address


def without_masked(value: Any, masked: Any, removed: set[str]) -> Any:
    """Copy `value` without the fields that differ in `masked`, which is a `Redactor`'s copy of it.

    The names of those fields are added to `removed`. A URL stays, without its secret parts.
    """
    if isinstance(value, (list, tuple)):
        return [without_masked(child, shown, removed) for child, shown in zip(value, masked, strict=True)]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, child in value.items():
        if _texts_in(child) == _texts_in(masked[name]):
            kept[name] = without_masked(child, masked[name], removed)
            continue
        removed.add(name)
        if isinstance(child, str) and re.match(_URL_START, child) and not is_secret_name(name):
            kept[name] = public_url(child)
    return kept


def _texts_in(value: Any) -> list[str]:
    """The strings that a field holds directly or in lists, but not those in objects below it."""
    if isinstance(value, (list, tuple)):
        return [text for child in value for text in _texts_in(child)]
    return [value] if isinstance(value, str) else []


class Redactor:
    """Makes copies of values with their secrets masked, and remembers those secrets for `text`."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def key(self, key: str | None) -> None:
        """Remember an API key, unless it is short enough to be a placeholder."""
        if key and len(key) >= _SHORTEST_KEY:
            self._hide(key)

    def url(self, url: str) -> str:
        """Mask a URL's credentials, and each query parameter that is not known to be public."""
        url = re.sub(_USER_INFO + "(?=@)", self._user_info, url, count=1)
        return re.sub(r"(?<=[?&])([^=&]*)=([^&]*)", self._parameter, url)

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Mask each header that is not known to be public."""
        shown = dict(headers)
        for name, value in headers.items():
            if not re.fullmatch(_PUBLIC_HEADERS, name):
                shown[name] = self._credential(str(value))
        return shown

    def data(self, value: Any, secret: bool = False) -> Any:
        """Mask the strings in JSON or TOML data whose names suggest a secret, or all strings if `secret` is true."""
        if isinstance(value, dict):
            is_schema = "properties" in value or "$defs" in value
            if is_schema and not secret:
                return value  # in a JSON Schema, a property named `key` holds no key
            return {name: self._entry(name, child, secret) for name, child in value.items()}
        if isinstance(value, (list, tuple)):
            return [self.data(child, secret) for child in value]
        if not isinstance(value, str):
            return value
        if secret:
            return self._credential(value)
        return self.url(value) if re.match(_URL_START, value) else value

    def body(self, body: dict[str, Any]) -> dict[str, Any]:
        """Mask a request body. Its prompt and schemas are the user's own text, and are left as they are."""
        settings = {key: value for key, value in body.items() if key not in _PROMPT_AND_SCHEMAS}
        shown: dict[str, Any] = body | self.data(settings)
        if isinstance(body.get("tools"), list):
            shown["tools"] = self.tools(body["tools"])
        for key in ("input", "messages"):
            if isinstance(body.get(key), list):
                shown[key] = self._with_tools_hidden(body[key])
        return shown

    def tools(self, value: Any) -> Any:
        """Mask tool definitions, except their schemas. A hosted tool, such as an MCP connector, may have a token."""
        if isinstance(value, (list, tuple)):
            return [self.tools(child) for child in value]
        if not isinstance(value, dict):
            return value
        shown = dict(value)
        for name, child in value.items():
            if name in _NOT_SETTINGS_OF_A_TOOL:
                continue
            is_container = isinstance(child, (dict, list, tuple))
            if is_container and name != "headers" and not is_secret_name(name):
                shown[name] = self.tools(child)
            else:
                shown[name] = self._entry(name, child, secret=False)
        return shown

    def _with_tools_hidden(self, items: list[Any]) -> list[Any]:
        """Mask the tool definitions that stand among a prompt's messages or inside their content."""
        shown = []
        for item in items:
            if isinstance(item, dict) and ("tools" in item or "tool" in item):
                item = self.tools(item)
            elif isinstance(item, dict) and isinstance(item.get("content"), list):
                item = item | {"content": self._with_tools_hidden(item["content"])}
            shown.append(item)
        return shown

    def command(self, command: str) -> str:
        """Mask `--token X`, `NAME=X`, `Bearer X`, URLs and anything shaped like a key in a command line."""
        command = re.sub(r"\w+://[^\s'\"]+", lambda found: self.url(found[0]), command)
        value = r"""("[^"]*"|'[^']*'|[^\s'"]+)"""
        for lead in (
            r"(Bearer|Basic)\s+",  # Bearer X
            r"(?<![\w?&-])([\w-]+)(?:=|:\s*(?!Bearer|Basic|//))",  # NAME=X, or Name: X
            r"(?<!\S)(--?[\w-]+)\s+(?!-)",  # --option X
        ):
            command = re.sub(lead + value, self._argument, command)
        return re.sub(_KEY_SHAPE, lambda found: self._hide(found[0]), command)

    def text(self, text: str, unless_in: str = "") -> str:
        """Mask the secrets met so far in `text`, except those that also occur in `unless_in`."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            if secret not in unless_in:
                text = _replace_start_of(secret, text)
        return text

    def quoted(self, value: Any) -> Any:
        """Mask the secrets met so far in every string of JSON data."""
        if isinstance(value, dict):
            return {name: self.quoted(child) for name, child in value.items()}
        if isinstance(value, list):
            return [self.quoted(child) for child in value]
        could_hold_secret = isinstance(value, str) and len(value) >= _SHORTEST_SECRET
        return self.text(value) if could_hold_secret else value

    def _entry(self, name: str, value: Any, secret: bool) -> Any:
        """Mask the value of one field, in the way that its name calls for."""
        if name.endswith("headers") and isinstance(value, dict):
            return self.headers(value)
        if name.endswith("command") and isinstance(value, str):
            return self.command(value)
        return self.data(value, secret or name == "env" or is_secret_name(name))

    def _argument(self, found: re.Match[str]) -> str:
        if found[1] not in ("Bearer", "Basic") and not is_secret_name(found[1]):
            return found[0]
        return found[0].removesuffix(found[2]) + self._hide(found[2].strip("'\""))

    def _user_info(self, found: re.Match[str]) -> str:
        """Mask a URL's `user:password`, and also remember the form that it takes in a Basic header."""
        from base64 import b64encode

        user, _, password = found[0].partition(":")
        self._hide(b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode())
        return self._hide(password or user)

    def _parameter(self, found: re.Match[str]) -> str:
        if re.fullmatch(_PUBLIC_PARAMETERS, found[1]):
            return found[0]
        return f"{found[1]}={self._hide(found[2])}"

    def _credential(self, value: str) -> str:
        scheme, _, rest = value.partition(" ")
        if scheme in ("Bearer", "Basic") and rest:
            return f"{scheme} {self._hide(rest)}"
        return self._hide(value)

    def _hide(self, secret: str) -> str:
        """Remember a secret in each encoding that it may be quoted in, and return the mask."""
        if len(secret) >= _SHORTEST_SECRET:
            plain = unquote(secret)
            escaped = plain.replace("/", "\\/")  # as some JSON encoders write it
            self._secrets |= {secret, plain, escaped, quote(plain, safe="", errors="replace")}
        return MASK


def _replace_start_of(secret: str, text: str) -> str:
    """Mask `secret` in `text`, and also any long start of it, since an excerpt may end inside a secret."""
    first, *pieces = text.split(secret[:_RECOGNISABLE_START])
    remainder = secret[_RECOGNISABLE_START:]
    shown = [first]
    for piece in pieces:
        shared = 0
        while shared < min(len(piece), len(remainder)) and piece[shared] == remainder[shared]:
            shared += 1
        shown.append(piece[shared:])
    return MASK.join(shown)
