"""The formats in which model families write tool calls as text. `markup` reads them."""

import re
from typing import Literal, NamedTuple


class Dialect(NamedTuple):
    """One format of tool-call markup, as a regular expression for each of its delimiters."""

    call: str
    """The start of a call. The group `name` is the tool's name; without that group, the JSON names the tool."""
    call_end: str
    section: str = ""
    """The start of a wrapper around all the calls, if the format has one."""
    section_end: str = ""
    argument: str = ""
    """The start of an argument, with the group `key` and perhaps `type`. If empty, `notation` applies."""
    argument_end: str = ""
    """The end of an argument. KEY stands for the argument's key, and allows arguments to nest."""
    padded: bool = False
    """Whether each value stands on lines of its own."""
    notation: Literal["json", "gemma", "python"] = "json"
    """The notation of a call's body, if the format has no tags for arguments."""
    lacks_section: bool = False
    """Whether these are calls whose section tag was left out. After markup that failed, they could be its remains."""


_DSML = "[｜|]+ ?DSML ?[｜|]+ ?"
_M3 = re.escape("]<]minimax[>[")
_NAME = r"(?P<name>[\w.-]+)"
_INVOKE = Dialect(
    call=f'<invoke name="{_NAME}">',
    call_end="</invoke>",
    argument=r'<parameter name="(?P<key>[^"]+)"(?: string="(?P<type>\w+)")?>',
    argument_end="</parameter>",
)
_FUNCTION = Dialect(
    call=f"<function={_NAME}>",
    call_end="</function>",
    argument=r"<parameter=(?P<key>[^<>]+)>",
    argument_end="</parameter>",
    padded=True,
)
_TOOL_CALL = "(?:seed:|longcat_)?tool_call"
_DSML_SECTION = rf"{_DSML}\w*calls>"
_DSML_INVOKE = Dialect(
    call=f'<{_DSML}invoke name="{_NAME}">',
    call_end=f"</{_DSML}invoke>",
    argument=rf'<{_DSML}parameter name="(?P<key>[^"]+)"(?: string="(?P<type>\w+)")?>',
    argument_end=f"</{_DSML}parameter>",
)
_DEEPSEEK_CALL = Dialect(
    call=rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\s*```json)",
    call_end="(?:```)?<｜tool▁call▁end｜>",
)
_HARMONY_RECIPIENT = rf"to=functions\.{_NAME}"
_HARMONY_BODY = r" ?(?:<\|constrain\|>)?(?:json|JSON)?<\|message\|>"
_SUFFIX = r"(?::[\w-]{1,32})?"  # depends on Hunyuan's tokenizer

DIALECTS = (
    # Hermes and Qwen 2.5 to 3
    Dialect(call=f"<{_TOOL_CALL}>", call_end=f"</{_TOOL_CALL}>"),
    # Qwen3-Coder and later, Seed and Nemotron; some leave out the first tag
    _FUNCTION._replace(section=f"(?:<{_TOOL_CALL}>)?", section_end=f"(?:</{_TOOL_CALL}>)?"),
    # Llama 3.1
    Dialect(call=f"<function={_NAME}>", call_end="</function>"),
    # GLM and LongCat
    Dialect(
        call=rf"<{_TOOL_CALL}>\s*{_NAME}",
        call_end=f"</{_TOOL_CALL}>",
        argument=r"<(?:longcat_)?arg_key>(?P<key>[^<>]+)</(?:longcat_)?arg_key>\s*<(?:longcat_)?arg_value>",
        argument_end="</(?:longcat_)?arg_value>",
    ),
    # MiniMax M2, and Claude
    _INVOKE._replace(section="<(?:minimax:tool_call|function_calls|tool_call)>", section_end=r"</[\w:]+_calls?>"),
    _INVOKE,
    # MiniMax M3
    Dialect(
        section=f"{_M3}<tool_call>",
        section_end=f"{_M3}</tool_call>",
        call=f'{_M3}<invoke name="{_NAME}">',
        call_end=f"{_M3}</invoke>",
        argument=rf"{_M3}<(?P<key>[\w.-]+)>",
        argument_end=f"{_M3}</KEY>",
    ),
    # DeepSeek V3.2 and V4
    _DSML_INVOKE._replace(section=f"<{_DSML_SECTION}", section_end=f"</{_DSML_SECTION}"),
    _DSML_INVOKE._replace(section_end=f"(?:</{_DSML_SECTION})?", lacks_section=True),
    # DeepSeek V3, R1 and V3.1
    _DEEPSEEK_CALL._replace(section="<｜tool▁calls▁begin｜>", section_end="<｜tool▁calls▁end｜>"),
    _DEEPSEEK_CALL._replace(section_end="(?:<｜tool▁calls▁end｜>)?", lacks_section=True),
    # Kimi K2
    Dialect(
        section=r"<\|tool_calls_section_begin\|>",
        section_end=r"<\|tool_calls_section_end\|>",
        call=rf"<\|tool_call_begin\|>\s*(?:functions\.)?{_NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>",
        call_end=r"<\|tool_call_end\|>",
    ),
    # Kimi K3
    Dialect(
        section=r"<\|open\|>tools<\|sep\|>",
        section_end=r"<\|close\|>tools<\|sep\|>",
        call=rf'<\|open\|>call tool="{_NAME}"(?: index="\d+")?<\|sep\|>',
        call_end=r"<\|close\|>call<\|sep\|>",
        argument=r'<\|open\|>argument key="(?P<key>[^"]+)"(?: type="(?P<type>\w+)")?<\|sep\|>',
        argument_end=r"<\|close\|>argument<\|sep\|>",
    ),
    # gpt-oss, with the recipient after or before the channel
    Dialect(call=rf"<\|channel\|>commentary {_HARMONY_RECIPIENT}{_HARMONY_BODY}", call_end=""),
    Dialect(
        call=rf"(?:<\|start\|>assistant )?{_HARMONY_RECIPIENT} ?<\|channel\|>commentary{_HARMONY_BODY}",
        call_end="",
    ),
    # Gemma 4
    Dialect(call=rf"<\|tool_call>call:{_NAME}", call_end=r"<tool_call\|>", notation="gemma"),
    # Inkling
    Dialect(call=r"(?:<\|message_model\|>[\w.-]*)?<\|content_invoke_tool_json\|>", call_end=r"<\|end_message\|>"),
    # Hunyuan A13B, whose calls stand inside the answer's wrapper
    Dialect(call="<tool_calls>", call_end=r"</tool_calls>(?:\s*</answer>)?"),
    # Hunyuan Hy3
    Dialect(
        section=f"<tool_calls{_SUFFIX}>",
        section_end=f"</tool_calls{_SUFFIX}>",
        call=rf"<tool_call{_SUFFIX}>\s*{_NAME}\s*<tool_sep{_SUFFIX}>",
        call_end=f"</tool_call{_SUFFIX}>",
        argument=rf"<arg_key{_SUFFIX}>(?P<key>[^<>]+)</arg_key{_SUFFIX}>\s*<arg_value{_SUFFIX}>",
        argument_end=f"</arg_value{_SUFFIX}>",
    ),
    # Llama 3
    Dialect(call=r"<\|python_tag\|>", call_end=""),
    # Llama 4
    Dialect(call=r"<\|python_start\|>", call_end=r"<\|python_end\|>", notation="python"),
    # Granite 3.0 and 3.1, which write a list and no closer
    Dialect(call=r"(?:<\|tool_call\|>|<tool_call>)(?=\s*\[)", call_end=""),
    # Mistral
    Dialect(call=rf"\[TOOL_CALLS\]{_NAME}(?:\[ARGS\])?", call_end=""),
    Dialect(call=r"\[TOOL_CALLS\]", call_end=""),
)
