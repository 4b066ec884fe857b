"""Read the items of a long list in a YAML file one at a time, as plain data, within limits."""

from base64 import b64decode
from collections.abc import Container, Iterator
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from thinkcli.core.limits import MAX_CONTAINERS, MAX_NESTING, LimitError

_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the C parser, if PyYAML was built with it


class _ChunkFile:
    """Wraps an iterator of bytes in the file interface that the YAML parser reads from."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = b""

    def read(self, size: int) -> bytes:
        data = self._rest or next(self._chunks, b"")
        self._rest = data[size:]
        return data[:size]


class _Loader(Composer, SafeConstructor, Resolver):
    """Builds values from a parser's events, and limits their size and depth.

    An alias counts as the full size of its anchor, since a few nested aliases can expand to a huge value.
    """

    def __init__(self, parser: Any) -> None:
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        Resolver.__init__(self)
        self.check_event = parser.check_event
        self.peek_event = parser.peek_event
        self.get_event = parser.get_event
        self._anchor_sizes: dict[str, int] = {}
        self._size = 0
        self._depth = 0

    def next_value(self) -> Any:
        """Build the next value in the document. The size limit applies to each value alone."""
        self._size = 0
        return self.construct_document(self.compose_node(None, 0))

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        size_before = self._size
        is_alias = isinstance(event, yaml.AliasEvent)
        # An alias to an anchor that is still open would repeat for ever, so it counts as too large.
        self._size += self._anchor_sizes.get(event.anchor, MAX_CONTAINERS) if is_alias else 1
        self._depth += 1
        if self._depth > MAX_NESTING or self._size > MAX_CONTAINERS:
            raise LimitError(f"it is nested more than {MAX_NESTING} deep, or has over {MAX_CONTAINERS:,} objects")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._anchor_sizes[event.anchor] = self._size - size_before
        return node


def _untagged(loader: Any, tag: str, node: yaml.Node) -> Any:
    """Construct a node that has a language's own tag, such as `!!python/tuple`, as plain data."""
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return b64decode(node.value) if tag.endswith("binary") else node.value


_Loader.add_multi_constructor("", _untagged)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)  # dates stay text


def items_under(keys: Container[str], chunks: Iterator[bytes]) -> Iterator[Any]:
    """Yield the items of each list under one of the document's top-level `keys`.

    Invalid YAML raises YAMLError, and an item that is too large or too deep raises LimitError.
    """
    loader = _Loader(_Parser(_ChunkFile(chunks)))
    while loader.check_event(yaml.StreamStartEvent, yaml.DocumentStartEvent):
        loader.get_event()
    if not isinstance(loader.get_event(), yaml.MappingStartEvent):
        return
    while not loader.check_event(yaml.MappingEndEvent):
        key = loader.next_value()
        if key in keys and loader.check_event(yaml.SequenceStartEvent):
            loader.get_event()
            while not loader.check_event(yaml.SequenceEndEvent):
                yield loader.next_value()
            loader.get_event()
        else:
            loader.next_value()  # skip this key's value
