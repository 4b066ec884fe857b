"""One thinking switch and one correct split for every reasoning model. docs/library.md describes these names."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "AnswerDelta",
    "Calling",
    "Event",
    "Finish",
    "Notice",
    "ReasoningDelta",
    "Reply",
    "Retraction",
    "SplitOptions",
    "Splitter",
    "Started",
    "ToolCall",
    "Translation",
    "UsageError",
    "assistant_message",
    "chat",
    "send",
    "translate",
]

# With click installed, httpx imports its own command line, and rich with it. It is written to do without.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

if TYPE_CHECKING:
    from thinkcli.api import assistant_message, chat, send, translate
    from thinkcli.core.errors import UsageError
    from thinkcli.core.model.events import (
        AnswerDelta,
        Calling,
        Event,
        Finish,
        ReasoningDelta,
        Reply,
        Retraction,
        Started,
    )
    from thinkcli.core.model.messages import ToolCall
    from thinkcli.core.model.notices import Notice
    from thinkcli.core.reply.assembly import SplitOptions
    from thinkcli.core.request.translate import Translation
    from thinkcli.core.splitter import Splitter
else:

    def __getattr__(name: str) -> Any:
        """Load on first use: every command imports this package, and `--help` needs none of it."""
        if name in __all__:
            for module in ("core.model.events", "core.errors", "core.splitter", "api"):
                if hasattr(found := import_module(f"{__name__}.{module}"), name):
                    return getattr(found, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
