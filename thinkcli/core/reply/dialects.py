"""The formats in which model families write tool calls as text. `markup` reads them."""

import re
from typing import NamedTuple


class Dialect(NamedTuple):
    """One format of tool-call markup, as a regular expression for each of its delimiters."""

    call: str
    """The start of a call. The group `name` is the tool's name; without that group, the JSON names the tool."""
    call_end: str
    section: str = ""
    """The start of a wrapper around all the calls, if the format has one."""
    section_end: str = ""
    argument: str = ""
    """The start of an argument, with the group `key` and perhaps `type`. If empty, the arguments are JSON."""
    argument_end: str = ""
    """The end of an argument. KEY stands for the argument's key, and allows arguments to nest."""
    padded: bool = False
    """Whether each value stands on lines of its own."""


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
    Dialect(
        section=rf"<{_DSML}\w*calls>",
        section_end=rf"</{_DSML}\w*calls>",
        call=f'<{_DSML}invoke name="{_NAME}">',
        call_end=f"</{_DSML}invoke>",
        argument=rf'<{_DSML}parameter name="(?P<key>[^"]+)"(?: string="(?P<type>\w+)")?>',
        argument_end=f"</{_DSML}parameter>",
    ),
    # DeepSeek V3, R1 and V3.1
    Dialect(
        section="<｜tool▁calls▁begin｜>",
        section_end="<｜tool▁calls▁end｜>",
        call=rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\s*```json)",
        call_end="(?:```)?<｜tool▁call▁end｜>",
    ),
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
    # gpt-oss
    Dialect(
        call=rf"<\|channel\|>commentary to=functions\.{_NAME} ?(?:<\|constrain\|>)?(?:json)?<\|message\|>",
        call_end="",
    ),
    # Mistral
    Dialect(call=rf"\[TOOL_CALLS\]{_NAME}(?:\[ARGS\])?", call_end=""),
    Dialect(call=r"\[TOOL_CALLS\]", call_end=""),
)
