"""The one place that knows what a secret looks like, and hides it.

`Redactor` takes a URL, headers, JSON or a command line, and gives back a copy that is safe to show. It remembers each
secret that it has met, so that `text` can also hide one that a provider quotes back in an error.

A model's own text never passes through here: a placeholder key may well be a word of the answer.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

MASK = "***"

# Any other header or query parameter may be a gateway's credential, whatever it is called.
_PUBLIC_HEADERS = r"(?i)accept.*|content-.*|user-agent|anthropic-(version|beta)|openai-beta|http-referer|x-title"
_PUBLIC_PARAMETERS = r"(?i)(api[-_]?)?version|alt|beta|model|stream"
_SECRET_NAME = (
    r"(?i)(?<!cache_)key$|token$|secret|passw|passphrase|pwd|credential|cookie|auth(?!or(?!iz))|(^|[-_])(sig|pass|pat)$"
)
_KEY_SHAPE = r"\b(sk|pk|rk|gsk|hf|xai|gh[pousr]|github_pat|glpat|xox[abp])[-_][\w-]{8,}|\bAIza[\w-]{20,}"

_PROMPT_AND_SCHEMAS = (
    *("messages", "input", "contents", "system", "systemInstruction", "instructions"),
    *("tools", "response_format", "text", "output_config", "generationConfig"),
)

_SHORTEST_KEY = 8  # a shorter one is a local server's placeholder, such as "ollama"
_SHORTEST_SECRET = 6
_RECOGNISABLE_START = 12


def is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name))


def looks_like_a_key(value: str) -> bool:
    """Whether a value is too unusual to be a placeholder such as `lm-studio`, or the path of a key's file."""
    if value.startswith(("/", "~")):
        return False
    return len(value) >= 20 or (len(value) >= 12 and any(character.isdigit() for character in value))


class Redactor:
    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def key(self, key: str | None) -> None:
        if key and len(key) >= _SHORTEST_KEY:
            self._hide(key)

    def url(self, url: str) -> str:
        url = re.sub(r"(?<=://)[^/?#]*(?=@)", self._user_info, url, count=1)
        return re.sub(r"(?<=[?&])([^=&]*)=([^&]*)", self._parameter, url)

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        shown = dict(headers)
        for name, value in headers.items():
            if not re.fullmatch(_PUBLIC_HEADERS, name):
                shown[name] = self._credential(str(value))
        return shown

    def data(self, value: Any, secret: bool = False) -> Any:
        """JSON or TOML data. Text is hidden wherever the name above it suggests a secret."""
        if isinstance(value, dict):
            return {name: self._entry(name, child, secret) for name, child in value.items()}
        if isinstance(value, (list, tuple)):
            return [self.data(child, secret) for child in value]
        if not isinstance(value, str):
            return value
        if secret:
            return self._credential(value)
        return self.url(value) if re.match(r"\w+://", value) else value

    def body(self, body: dict[str, Any]) -> dict[str, Any]:
        """A request. Its prompt is the user's own text, and a schema's property names say nothing of secrets."""
        shown: dict[str, Any] = body | self.data(
            {key: value for key, value in body.items() if key not in _PROMPT_AND_SCHEMAS}
        )
        if isinstance(body.get("tools"), list):  # a hosted MCP tool has a token
            shown["tools"] = [self.data(tool) if "server_url" in str(tool) else tool for tool in body["tools"]]
        return shown

    def command(self, command: str) -> str:
        """A command line, with `--token X`, `NAME=X`, `Bearer X`, URLs and whatever is shaped like a key hidden."""
        command = re.sub(r"\w+://[^\s'\"]+", lambda found: self.url(found[0]), command)
        value = r"""("[^"]*"|'[^']*'|[^\s'"]+)"""
        for lead in (
            r"(Bearer|Basic)\s+",
            r"(?<![\w?&-])([\w-]+)(?:=|:\s*(?!Bearer|Basic|//))",
            r"(?<!\S)(--?[\w-]+)\s+(?!-)",
        ):
            command = re.sub(lead + value, self._argument, command)
        return re.sub(_KEY_SHAPE, lambda found: self._hide(found[0]), command)

    def text(self, text: str, unless_in: str = "") -> str:
        """`text` without the secrets met so far, except those that `unless_in` holds."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            if secret not in unless_in:
                text = _replace_start_of(secret, text)
        return text

    def _entry(self, name: str, value: Any, secret: bool) -> Any:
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
        if len(secret) >= _SHORTEST_SECRET:
            plain = unquote(secret)
            escaped = plain.replace("/", "\\/")  # as some JSON encoders write it
            self._secrets |= {secret, plain, escaped, quote(plain, safe="", errors="replace")}
        return MASK


def _replace_start_of(secret: str, text: str) -> str:
    """An excerpt may end inside a secret, so its start is enough to be hidden."""
    first, *pieces = text.split(secret[:_RECOGNISABLE_START])
    remainder = secret[_RECOGNISABLE_START:]
    shown = [first]
    for piece in pieces:
        shared = 0
        while shared < min(len(piece), len(remainder)) and piece[shared] == remainder[shared]:
            shared += 1
        shown.append(piece[shared:])
    return MASK.join(shown)
