"""Classify a provider's error by its wording and HTTP status. The first kind that matches counts."""

import re
from typing import NamedTuple

from thinkcli.core.model.reply import Failure


class Kind(NamedTuple):
    """A kind of refusal: its notice, and the wording or statuses that identify it."""

    code: str
    summary: str
    words: str
    """A pattern, matched in lower case against the message and the error's codes."""
    statuses: tuple[int, ...] = ()


_THINKING = "(thinking|reasoning)"
_SWITCH = "(thinking|reasoning(?! models)|effort)"
_SENT_BACK = (
    "(reasoning_content|reasoning_details|thinking block|`thinking`|reasoning item|type 'reasoning'|thought.signature)"
)
_NOT_TAKEN = (
    "(not (be )?(support|allow|permit|enabled|available)|unsupported|unknown|unrecogni[sz]ed|invalid|extra inputs"
    "|不支持)"
)

KINDS = (
    Kind(
        "context-too-long",
        "The conversation is longer than the model's context.",
        r"(?<!is less than the `)context.(length|window|size|limit)"  # Groq says that of too high a token limit
        r"|prompt (is )?too long|input (is )?too long|exceed_context"
        r"|input token count"
        r"|maximum prompt length|exceeded model token limit|range of input length|reduce the length|\b1261\b|超长",
    ),
    Kind(
        "quota-exhausted",
        "The account is out of credit or quota.",
        r"insufficient.(quota|balance|credit|fund)|current.quota|credit balance|(monthly|more) (included )?credits"
        r"|spend(ing)? limit|usage limit|arrearage|余额|欠费|使用上限",
        (402,),
    ),
    Kind(
        "key-refused",
        "The key was refused.",
        r"(invalid|incorrect|missing|bad|check the).{0,12}api.?key|api.?key.{0,20}(invalid|not valid)"
        r"|authentication_error",
        (401,),
    ),
    Kind(
        "rate-limited", "Too many requests or tokens were sent.", r"rate.?limit|tokens per minute|too many req", (429,)
    ),
    Kind(
        "call-invalid",
        "The model's tool call or structured output was invalid.",
        r"tool_use_failed|malformed_function_call|schema_enforcement_failed|failed to parse tool call",
    ),
    Kind(
        "forced-tool-refused",
        "A tool cannot be forced while the model thinks.",
        rf"{_THINKING}.{{0,80}}tool_choice|tool_choice.{{0,120}}{_THINKING}",
    ),
    Kind(
        "signature-refused",
        "A signature or encrypted item in the history was refused.",
        r"(invalid|corrupt\w*|bad) .{0,12}signature|signature.{0,30}(invalid|not valid)"
        r"|encrypted.content.{0,80}(verif|decrypt)"
        r"|invalid_encrypted_content|thinking.{0,60}cannot be modified",
    ),
    Kind(
        "reasoning-demanded",
        "Earlier reasoning has to come back, with what followed it.",
        rf"{_SENT_BACK}.{{0,90}}(passed back|is missing|required|must be (preserved|provided))"
        rf"|(missing|without|expected|start with).{{0,40}}({_SENT_BACK}|'reasoning' item)",
    ),
    Kind(
        "reasoning-forbidden",
        "Earlier reasoning is not taken in that field.",
        rf"messages.{{0,90}}reasoning.{{0,60}}{_NOT_TAKEN}|{_NOT_TAKEN}.{{0,90}}(messages.{{0,40}}reasoning"
        rf"|reasoning_content)"
        r"|extra_forbidden.{0,90}reasoning_content|reasoning_content.{0,60}(not (allowed|permitted|supported)"
        r"|intermediate)",
    ),
    Kind(
        "off-refused",
        "The model cannot stop thinking.",
        rf"{_THINKING} is (mandatory|required)|cannot be (disabled|turned off)|requires adaptive thinking"
        rf"|only works in thinking"
        rf"|(not support|cannot|can't) (disabl|turn\w* off)|thinking.{{0,12}}disabled.{{0,6}} is not supported"
        rf"|budget (of )?0 is invalid"
        r"|(not support|unsupported value|invalid \w+( \w+)?):? .?none\b"
        r"|enable_thinking.{0,30}restricted to true|不支持关闭",
    ),
    Kind(
        "effort-refused",
        "The effort or budget was refused.",
        r"(effort|thinking.?level|thinking.?budget|budget_tokens|reasoning value).{0,160}"
        r"(values? (are|is)|one of|must be|should be|please (use|choose)|supported (levels|types|efforts)"
        r"|valid (levels|values)|expected)"
        r"|thinking level \w+ is not supported",
    ),
    Kind(
        "switch-refused",
        "The thinking switch was refused.",
        rf"{_NOT_TAKEN}.{{0,50}}{_SWITCH}|{_SWITCH}.{{0,50}}{_NOT_TAKEN}",
    ),
    Kind(
        "model-refused",
        "The provider has no such model.",
        r"model.not.found|invalid.model|not a valid model|(unknown|no such|not supported) model|not_found_error"
        r"|model.{0,90}(does not exist|not found|not exist|decommissioned)|deployment.{0,40}does not exist"
        r"|no endpoints found for|unable to access model|模型不存在",
    ),
    Kind("schema-refused", "A schema was refused.", r"schema|response.format|structured.outputs|additionalproperties"),
    Kind(
        "media-refused",
        "An attachment was refused.",
        r"image|audio|video|vision|multi.?modal|file.data|mime type|content\[\]\.type|content must be a string"
        r"|fetch content",
    ),
    Kind(
        "history-refused",
        "The order or form of the messages was refused.",
        r"tool.(call|use|result|output).{0,60}(follow|preced|found|without|immediately|\bid\b|_id)"
        r"|no tool output|prefill"
        r"|roles? must alternate|(unexpected|expected last) role|\.role\b|system message must|must not be empty"
        r"|previous.response",
    ),
    Kind(
        "field-refused",
        "A field was refused.",
        rf"{_NOT_TAKEN}.{{0,30}}(param|field|argument|value|input|name)|not (support|enabled|permitted)|must be"
        rf"|should be"
        r"|range|field required|max_tokens|cannot both|param incorrect|unknown variant|no endpoints found that support",
    ),
    Kind(
        "overloaded",
        "The provider is busy or down.",
        r"overloaded|unavailable|system_resource",
        (500, 502, 503, 504, 529),
    ),
)


def kind_of(failure: Failure, status: int | None) -> Kind | None:
    """Return the kind of refusal that a failure is, if it came from the provider and is recognised."""
    if failure.cause != "provider":
        return None
    wording = " ".join((failure.message[:2000], *failure.codes)).lower()
    for kind in KINDS:
        # Gemini words a per-minute limit as a quota, and then says how long to wait.
        if kind.code == "quota-exhausted" and failure.retry_after is not None:
            continue
        if status in kind.statuses or re.search(kind.words, wording, re.DOTALL):
            return kind
    return None
