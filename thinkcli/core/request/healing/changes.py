"""Make the rules for a refused schema, tool name, signature or block, from the details of the refusal."""

import re
from collections.abc import Iterator

from thinkcli.core import jsontext, paths
from thinkcli.core.jsontext import Json
from thinkcli.core.model.messages import Document, Image, ToolResult, WireOnly
from thinkcli.core.model.request import Request
from thinkcli.core.model.rules import SchemaStep
from thinkcli.core.request import media, send_back, workarounds
from thinkcli.core.request.healing.refusal import Refusal

_USUAL_NAME_LENGTH = 64
_WORDS_FOR_FILES = {"image": "image|vision|图片", "pdf": "pdf|document|file"}
_MAX_EARLIER_SIGNATURES = 1000
_ANSWER_SCHEMA = r"response.?(format|schema|json)|output_(config|format)|text\.format"
_REMOVABLE_KEYWORDS = (
    *("pattern", "format", "minLength", "maxLength", "contentEncoding", "contentMediaType", "const"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "contains", "prefixItems", "not"),
    *("minProperties", "maxProperties", "propertyNames", "patternProperties", "additionalProperties"),
    *("dependentRequired", "default", "examples", "title", "deprecated", "$schema", "$id", "$comment"),
)
"""Schema keywords that a description can stand in for. Those that give a schema its shape are not among them."""


def _schema_section(refusal: Refusal) -> str:
    """The table of rules for the schema that was refused: the answer's, or a tool's."""
    return "output" if re.search(_ANSWER_SCHEMA, refusal.message) else "tools"


def _add_to_list(path: str, values: list[str], refusal: Refusal) -> Json | None:
    """Make a rule that extends one of the target's lists, which a rule would otherwise replace whole."""
    section, key = path.split(".")
    known = getattr(getattr(refusal.rules, section), key)
    new = [value for value in values if value not in known]
    return paths.nest(path, [*known, *new]) if new else None


def schema_step(step: SchemaStep, refusal: Refusal) -> Json | None:
    # A strict tool's schema is closed by the rule for an answer's.
    section = "output" if step == "closed" else _schema_section(refusal)
    return _add_to_list(f"{section}.schema", [step], refusal)


def keywords(refused: list[str], refusal: Refusal) -> Json | None:
    return _add_to_list(f"{_schema_section(refusal)}.refused_keywords", refused, refusal)


def named_keywords(refusal: Refusal) -> Json | None:
    # OpenAI also quotes the tool's name and the path to the keyword, which may hold a property such as "title".
    message = re.sub(r"in context=\(.*?\)|(function|response_format) '.*?'|response format", "", refusal.message)
    named = []
    for keyword in _REMOVABLE_KEYWORDS:
        word = re.escape(keyword.lower())
        quoted = rf"['\"`]{word}\\?['\"`]"
        in_a_sentence = rf"keywords?:? {word}\b|(^| ){word}(, \w+)* (is|are) not (supported|permitted|allowed)"
        ends_a_path = rf"\]\.{word}:"
        if re.search(f"{quoted}|{in_a_sentence}|{ends_a_path}", message):
            named.append(keyword)
    return keywords(named, refusal)


def signatures(refusal: Refusal) -> Json | None:
    """Refuse every signature that was sent, since a provider names at most the first bad one. Later ones still go."""
    body = jsontext.dumps(refusal.sent.body)
    digests = []
    for message in refusal.request.messages:
        digests += [send_back.digest(value) for value in workarounds.signatures_in(message) if value in body]
    if not digests:
        return None
    earlier = refusal.rules.history.refused_signatures[-_MAX_EARLIER_SIGNATURES:]
    return {"history": {"refused_signatures": [*earlier, *digests]}}


def blocks(refusal: Refusal) -> Json | None:
    """Refuse the types of block that the message names, or points at by a path."""
    complaint = refusal.message.partition("expected")[0]
    named = set(re.findall(r"['\"`](\w+)\\?['\"`]", complaint))
    path = re.search(r"\b(messages|input)(\[\d+\]|\.\d+|\.content|\.output)+", complaint)
    if path:
        dotted = path[0].replace("[", ".").replace("]", "")
        named.add(jsontext.as_text(paths.get(refusal.sent.body, f"{dotted}.type")))
    present = {jsontext.as_text(block.data.get("type")) for block in _blocks_that_can_be_text(refusal.request)}
    return _add_to_list("history.refused_blocks", sorted(named & present), refusal)


def _blocks_that_can_be_text(request: Request) -> Iterator[WireOnly]:
    for message in request.messages:
        for part in message.parts:
            content = part.parts if isinstance(part, ToolResult) else (part,)
            yield from (block for block in content if isinstance(block, WireOnly) and workarounds.can_be_text(block))


def plain_names(refusal: Refusal) -> Json:
    """Allow only the tool names that nearly every provider takes, or fewer if the message has a stricter rule."""
    length = re.search(r"(?:length|at most|longer than|\{1,)\D{0,12}(\d\d)\b", refusal.message)
    longest = min(int(length[1]), _USUAL_NAME_LENGTH) if length else _USUAL_NAME_LENGTH
    hyphen = "" if "0-9_]" in refusal.message else "-"
    return {"tools": {"names": f"[a-zA-Z][a-zA-Z0-9_{hyphen}]{{0,{longest - 1}}}"}}


def no_such_files(refusal: Refusal) -> Json | None:
    """Stop sending the kind of file that the message names, or else any kind that the request still holds."""
    sent = sorted({media.kind_of(file) for files in _files_sent(refusal) for file in files})
    complaint = refusal.message.partition("expected")[0]
    named = [kind for kind in sent if re.search(_WORDS_FOR_FILES[kind], complaint)]
    suspects = named or sent[-1:]  # fewer models take PDFs than images
    return {"inputs": dict.fromkeys(suspects, False)} if suspects else None


def newest_files(refusal: Refusal) -> Json | None:
    """Stop sending the files of the last message that has any, since the provider has taken the earlier ones before."""
    groups = _files_sent(refusal)
    return _add_to_list("history.refused_files", list(map(media.digest, groups[-1])), refusal) if groups else None


def _files_sent(refusal: Refusal) -> list[list[Image | Document]]:
    """Return the files that went to the provider, for each message that had any."""
    rules = refusal.rules
    groups = []
    for message in refusal.request.messages:
        files = [file for file in media.files_in(message.parts) if not media.is_of_refused_kind(file, rules.inputs)]
        groups.append([file for file in files if media.digest(file) not in rules.history.refused_files])
    return [files for files in groups if files]
