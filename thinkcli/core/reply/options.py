"""What the splitter needs to know of the request that a reply answers."""

from msgspec import Struct

from thinkcli.core.jsontext import Json
from thinkcli.core.model.choices import TagMode


class OfferedTool(Struct, frozen=True):
    name: str
    """As the caller knows it. The provider may have been given another name."""
    parameters: Json = {}


class SplitOptions(Struct, frozen=True, kw_only=True):
    tags: TagMode = "auto"
    opener_in_prompt: bool = True
    """The reply may start inside reasoning, so answer text is provisional until that is settled."""
    hold: bool = True
    """Keep provisional text back, so that it never has to be retracted."""
    part_events: bool = True
    """Yield `PartStart`, `PartEnd` and `ArgumentsDelta`."""
    thinking_off: bool = False
    stop_sequences: bool = False
    max_tokens: int | None = None
    tools: dict[str, OfferedTool] = {}
    """The tools that the request offered, by the name that the provider was given."""
    literal_markers: tuple[str, ...] = ()
    """Openers that the prompt spells out. They and their closers are text."""
    json_answer: bool = False
    """The answer has to be JSON, so a code fence around it is removed."""
    cut_at: tuple[str, ...] = ()
    """Stop sequences that the provider does not take. The answer is cut at the first one."""
