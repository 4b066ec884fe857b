"""Use any reasoning model through one interface. docs/library.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

__all__ = [
    "AnswerDelta",
    "ArgumentsDelta",
    "Calling",
    "Citation",
    "Commentary",
    "Document",
    "Effort",
    "Event",
    "Failure",
    "Finish",
    "FinishReason",
    "HostedTool",
    "Image",
    "Intent",
    "Message",
    "Notice",
    "OfferedTool",
    "Opaque",
    "Origin",
    "OutputFormat",
    "Part",
    "PartEnd",
    "PartStart",
    "Reasoning",
    "ReasoningDelta",
    "Reply",
    "ReplyError",
    "Request",
    "Retraction",
    "Rules",
    "Sampling",
    "SplitOptions",
    "Splitter",
    "Started",
    "Target",
    "Text",
    "Thinking",
    "Timing",
    "Tool",
    "ToolCall",
    "ToolChoice",
    "ToolResult",
    "Translation",
    "Usage",
    "UsageError",
    "Wire",
    "WireOnly",
    "achat",
    "asend",
    "assistant_message",
    "chat",
    "lint",
    "send",
    "split",
    "split_text",
    "translate",
]

if TYPE_CHECKING:
    from thinkcli.api import achat, asend, assistant_message, chat, lint, send, split, split_text, translate
    from thinkcli.core.errors import ReplyError, UsageError
    from thinkcli.core.library_splitter import Splitter
    from thinkcli.core.model.choices import Effort, Thinking, Wire
    from thinkcli.core.model.events import (
        AnswerDelta,
        ArgumentsDelta,
        Calling,
        Commentary,
        Event,
        Finish,
        PartEnd,
        PartStart,
        ReasoningDelta,
        Retraction,
        Started,
    )
    from thinkcli.core.model.intent import Intent
    from thinkcli.core.model.messages import (
        Document,
        FinishReason,
        Image,
        Message,
        Opaque,
        Origin,
        Part,
        Reasoning,
        Text,
        ToolCall,
        ToolResult,
        WireOnly,
    )
    from thinkcli.core.model.notices import Notice
    from thinkcli.core.model.reply import Citation, Failure, Reply
    from thinkcli.core.model.request import HostedTool, OutputFormat, Request, Sampling, Tool, ToolChoice
    from thinkcli.core.model.rules import Rules, Target
    from thinkcli.core.model.usage import Timing, Usage
    from thinkcli.core.reply.options import OfferedTool, SplitOptions
    from thinkcli.core.request.translate import Translation
else:
    # The lightest first, so that using the splitter alone loads no catalog.
    _MODULES = (
        *("core.errors", "core.model.choices", "core.model.messages", "core.model.events", "core.model.reply"),
        *("core.reply.options", "core.library_splitter", "core.model.request", "core.model.rules", "api"),
    )

    def __getattr__(name: str) -> Any:
        """Load on first use: every command imports this package, and `--help` needs none of it."""
        for module_name in _MODULES if name in __all__ else ():
            module = import_module(f"{__name__}.{module_name}")
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
