"""Read a Gemini response."""

import re
from typing import Any

from thinkcli.core import jsontext
from thinkcli.core.jsontext import Json, as_count, as_list, as_object, as_text
from thinkcli.core.model.events import Cited
from thinkcli.core.model.messages import FinishReason, Opaque
from thinkcli.core.model.reply import Citation, Failure
from thinkcli.core.reply.assembly import Assembler
from thinkcli.core.reply.drafts import CallDraft
from thinkcli.core.wires.common.decoder import Decoder, arguments_text, total
from thinkcli.core.wires.gemini.names import SIGNATURE, WIRE
from thinkcli.core.wires.gemini.parts import read_other_part

_FILTERS = (
    *("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "ESCALATION", "MODEL_ARMOR"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
FINISHES: dict[str, FinishReason] = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    **dict.fromkeys(_FILTERS, "filtered"),
}
_THOUGHT = ("thought",)
_PATH_KEY = r"\.([^.\[]+)|\[(\d{1,9})\]|\[['\"](.*?)['\"]\]"  # .name, [0] or ['name']
_MAX_PATH_DEPTH = 50


class GeminiDecoder(Decoder):
    """Reads Gemini's streamed chunks, or one whole response, into an assembler. Both have the same shape."""

    def __init__(self, assembler: Assembler) -> None:
        super().__init__(assembler)
        self._block_number = 0  # the key of the current block of reasoning; a signature or a call ends a block
        self._streaming_call: CallDraft | None = None
        self._partial_arguments: dict[str, list[Any]] = {}  # the pieces of the value at each JSON path

    def decode(self, event: Json) -> None:
        if self.assembler.model is None:
            self.assembler.identify(event.get("responseId"), event.get("modelVersion"))
        candidates = self.expect_objects(event.get("candidates"))
        has_other_candidates = len(candidates) > 1
        if candidates and candidates[0].get("index"):
            has_other_candidates = True
        elif candidates:
            self._read_candidate(candidates[0])
        if has_other_candidates:
            self.assembler.notice("other-choices", "The response has more than one candidate; only the first is read.")
        if "promptFeedback" in event:
            feedback = as_object(event["promptFeedback"])
            if feedback.get("blockReason"):
                self.assembler.finish("SAFETY", FINISHES)
                self.assembler.filter_reason = str(feedback.get("blockReasonMessage") or feedback["blockReason"])
        if "usageMetadata" in event:
            self._read_usage(as_object(event["usageMetadata"]))

    def close(self, framed: bool) -> None:
        if self._streaming_call and self.assembler.finish_reason:
            self._end_call()
        self.assembler.whole = not framed and self.assembler.parts.event == 1

    def _read_candidate(self, candidate: Json) -> None:
        for part in self.expect_objects(as_object(candidate.get("content")).get("parts")):
            self._read_part(part)
        if "groundingMetadata" in candidate:
            self._read_grounding(as_object(candidate["groundingMetadata"]))
        if "citationMetadata" in candidate:
            cited = as_object(candidate["citationMetadata"])
            for source in self.expect_objects(cited.get("citationSources") or cited.get("citations")):
                self.cite_without_span(source.get("uri"), source.get("title"))

        reason = candidate.get("finishReason")
        if reason and reason != "FINISH_REASON_UNSPECIFIED":
            explanation = as_text(candidate.get("finishMessage"))
            if explanation and str(reason) not in FINISHES:
                self.assembler.fail(Failure(f"{reason}: {explanation}", (str(reason),)))
            self.assembler.filter_reason = explanation or str(reason)
            self.assembler.finish(reason, FINISHES)

    def _read_grounding(self, grounding: Json) -> None:
        """Cite each source, and then the spans of the answer that it supports."""
        sources: dict[Any, Citation] = {}
        for index, chunk in enumerate(self.expect_objects(grounding.get("groundingChunks"))):
            for source in map(as_object, chunk.values()):
                sources[index] = self.assembler.cite(source.get("uri"), source.get("title"))
        if not grounding.get("groundingSupports"):
            for citation in sources.values():
                self.cite_without_span(citation.url, citation.title)
        for support in map(as_object, as_list(grounding.get("groundingSupports"))):
            segment = as_object(support.get("segment"))
            start = as_count(segment.get("startIndex")) or 0
            for position in map(as_count, as_list(support.get("groundingChunkIndices"))):
                if position in sources:
                    self.add_detail(Cited(sources[position], as_text(segment.get("text")), start, WIRE, {}))

    def _read_part(self, part: Json) -> None:
        signature = Opaque(WIRE, {SIGNATURE: part[SIGNATURE]}) if part.get(SIGNATURE) else None
        if part.get("functionCall") is not None:
            self._read_call(self.expect_object(part["functionCall"]), signature)
            self._block_number += 1
        elif "text" not in part and part.keys() - {SIGNATURE, "thought"}:
            self.text.whole_part(read_other_part(part))
        elif part.get("thought"):
            self.text.reasoning(part.get("text"), _THOUGHT, self._block_number)
            if signature:
                self.text.sign_reasoning(signature, "thought", self._block_number)
                self._block_number += 1
        else:
            self.text.answer(part.get("text"))
            if signature:
                self.text.sign_answer(signature)

    def _read_call(self, fields: Json, signature: Opaque | None) -> None:
        """Read a whole call, or a piece of one.

        Vertex AI streams a call's arguments as values at JSON paths, until a part no longer says `willContinue`.
        """
        if fields.get("name"):
            self._end_call()
            arguments = arguments_text(fields.get("args"))
            self._streaming_call = self.calls.add_whole(fields.get("id"), fields["name"], arguments)
        if self._streaming_call is None:
            return
        if signature:
            self.assembler.parts.count_size(signature)
            self._streaming_call.opaque = signature
        for piece in self.expect_objects(fields.get("partialArgs")):
            self.assembler.parts.count_size(piece)
            values = [piece[key] for key in ("stringValue", "numberValue", "boolValue") if key in piece]
            self._partial_arguments.setdefault(as_text(piece.get("jsonPath")), []).extend(values)
        continues = fields.get("willContinue")
        if not continues and fields.get("partialArgs"):
            continues = _last_piece_continues(fields["partialArgs"])
        if not continues:
            self._end_call()

    def _end_call(self) -> None:
        if self._streaming_call and self._partial_arguments:
            self.calls.arguments(self._streaming_call, jsontext.dumps(_build_arguments(self._partial_arguments)))
        self._streaming_call = None
        self._partial_arguments = {}

    def _read_usage(self, usage: Json) -> None:
        thoughts = usage.get("thoughtsTokenCount")
        self.assembler.usage(
            input_tokens=total(usage.get("promptTokenCount"), usage.get("toolUsePromptTokenCount")),
            output_tokens=total(usage.get("candidatesTokenCount"), thoughts),
            reasoning_tokens=thoughts,
            cached_tokens=usage.get("cachedContentTokenCount"),
        )


def _last_piece_continues(pieces: Any) -> bool:
    return isinstance(pieces, list) and bool(as_object(pieces[-1]).get("willContinue"))


def _build_arguments(pieces_by_path: dict[str, list[Any]]) -> Any:
    """Build the object that paths such as `$.stops[0].port` describe.

    A list is first built as a dict with integer keys, since its items may come in any order.
    """
    root: dict[Any, Any] = {}
    for path, pieces in pieces_by_path.items():
        keys = _parse_path(path)
        if not keys or len(keys) > _MAX_PATH_DEPTH:
            continue
        parent = root
        for key in keys[:-1]:
            if not isinstance(parent.get(key), dict):
                parent[key] = {}
            parent = parent[key]
        parent[keys[-1]] = _join_pieces(pieces)
    return _with_lists(root)


def _parse_path(path: str) -> list[str | int]:
    keys: list[str | int] = []
    for name, index, quoted_name in re.findall(_PATH_KEY, path):
        if index:
            keys.append(int(index))
        else:
            keys.append(name or quoted_name)
    return keys


def _join_pieces(pieces: list[Any]) -> Any:
    """Return the value that was streamed for one path. Only a string comes in several pieces."""
    if not pieces:
        return None
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    return pieces[0]


def _with_lists(value: Any) -> Any:
    """Turn each dict whose keys are all integers into a list."""
    if not isinstance(value, dict):
        return value
    if value and all(isinstance(key, int) for key in value):
        return [_with_lists(value[position]) for position in sorted(value)]
    return {str(key): _with_lists(child) for key, child in value.items()}
