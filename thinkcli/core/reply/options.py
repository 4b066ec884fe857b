"""The facts about a request that the splitter needs in order to read its reply."""

from msgspec import Struct

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import TagMode


class OfferedTool(Struct, frozen=True):
    """A tool that the request offered to the model."""

    name: str
    """The name that the caller knows. The provider may have been given another."""
    parameters: Json = {}
    free_text: bool = False
    """The tool takes free text, which the model was asked to put under `input`."""
    member_name: str = ""
    """For a member of a namespace, its name without the namespace."""


class SplitOptions(Struct, frozen=True, kw_only=True):
    """The settings that control how one reply is split into reasoning, answer and tool calls."""

    tags: TagMode = "auto"
    opener_in_prompt: bool = True
    """The reply may start inside reasoning, so answer text is provisional until that is settled."""
    hold: bool = True
    """Keep provisional text back, so that it never has to be retracted."""
    part_events: bool = True
    """Yield `PartStart`, `PartEnd` and `ArgumentsDelta`."""
    details: bool = False
    """Yield the `Detail` events, with which a relay loses nothing of the response."""
    joins_messages: bool = True
    """Put a blank line between the reply's messages. A client that gets them apart, as they came, needs none."""
    thinking_off: bool = False
    """The request turned thinking off, so any reasoning draws a notice."""
    stop_sequences: bool = False
    """The request had stop sequences, so reasoning with no answer may have been cut, and never becomes the answer."""
    max_tokens: int | None = None
    tools: dict[str, OfferedTool] = {}
    """The tools that the request offered, by the name that the provider was given."""
    literal_markers: tuple[str, ...] = ()
    """Openers that occur in the prompt. In the reply, they and their closers are left as text."""
    json_answer: bool = False
    """The answer has to be JSON, so a code fence around it is removed."""
    cut_at: tuple[str, ...] = ()
    """Stop sequences that the provider does not take. The answer is cut at the first one."""
