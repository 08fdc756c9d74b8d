"""What changes in a run's answers to suit today's requests."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from wiretape_protocols.wire import json_rpc, mcp
from wiretape_protocols.wire.framing import framing_of
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.rules.echoes import Echoes
from wiretape_replay.matching.transcript import TwoWayMessage
from wiretape_store.redaction import Redactor
from wiretape_store.redaction.editing import Edit, Finder, apply, apply_to_chunks, scan_for
from wiretape_store.redaction.editing.addresses import header_edits
from wiretape_store.step import Chunk, Response, Step


class Rewriter:
    """Edits a run's answers as they are sent: it puts back redacted values, echoes, and today's JSON-RPC ids.

    It learns all three from the requests that have matched so far.
    """

    def __init__(self, redactor: Redactor, echoes: Echoes) -> None:
        self.echoes = echoes
        self._redactor = redactor
        self._has_tags: dict[int, bool] = {}
        self._ids: dict[object, json_rpc.Ids] = {}

    def may_change(self, step: Step) -> bool:
        if self._ids or self.echoes:
            return True
        if step.number not in self._has_tags:
            redacted = step.response and (step.response.body.redacted or "redacted" in str(step.response.headers))
            self._has_tags[step.number] = bool(redacted)
        return self._has_tags[step.number] and self._redactor.restorer is not None

    def note(self, step: Step, recorded: bytes, received: bytes) -> None:
        """A JSON-RPC call has matched. Its answer may come on another step of the same session."""
        ids = json_rpc.pair_ids(recorded, received)
        for scope in _scopes(step) if ids else ():
            self._ids.setdefault(scope, {}).update(ids)

    def headers(self, headers: Headers) -> Headers:
        for finder in self._finders(restoring="redacted" in str(headers)) if headers else ():
            headers = header_edits(finder, headers)[0]
        return headers

    def content(
        self, step: Step, response: Response, data: bytes, chunks: Sequence[Chunk]
    ) -> tuple[bytes, Sequence[Chunk]]:
        """For a whole body, or for whole events of it."""
        data, chunks = self._with_values(response, data, chunks)
        edits = self._id_edits(step, response, data)
        return (apply(data, edits), apply_to_chunks(chunks, edits)) if edits else (data, chunks)

    def messages(self, step: Step, response: Response, messages: Sequence[TwoWayMessage]) -> list[TwoWayMessage]:
        """For messages that follow each other. They are edited together, since a value may be streamed over several."""
        chunks = [Chunk(len(message.data), message.at, message.frame) for message in messages]
        data, edited = self._with_values(response, b"".join(message.data for message in messages), chunks)
        parts = (data[start:end] for start, end in pairwise([0, *accumulate(chunk.size for chunk in edited)]))
        return [
            message._replace(data=apply(part, self._id_edits(step, response, part)))
            for message, part in zip(messages, parts, strict=True)
        ]

    def _with_values(self, response: Response, data: bytes, chunks: Sequence[Chunk]) -> tuple[bytes, Sequence[Chunk]]:
        def ends(_: bytes) -> Iterator[int]:
            return accumulate(chunk.size for chunk in chunks)

        for finder in self._finders(restoring=response.body.redacted or b"redacted" in data):
            scan = scan_for(
                finder, response.headers, response=True, message_ends=ends if response.status == 101 else None
            )
            if edits := scan.scan(data, True)[1]:
                data, chunks = apply(data, edits), apply_to_chunks(chunks, edits)
        return data, chunks

    def _id_edits(self, step: Step, response: Response, data: bytes) -> list[Edit]:
        if not (self._ids and json_rpc.MARK in data):
            return []
        ids = ChainMap(*(self._ids.get(scope, {}) for scope in _scopes(step)))
        return [Edit(*edit) for edit in json_rpc.id_edits(data, framing_of(response.headers), ids)]

    def _finders(self, *, restoring: bool) -> tuple[Finder, ...]:
        restorer = self._redactor.restorer if restoring else None
        return tuple(finder for finder in (restorer, self.echoes) if finder)


def _scopes(step: Step) -> tuple[object, ...]:
    """From the narrowest to the widest."""
    url = parse_url(step.request.url)
    return step.number, (url.authority, url.path, header(step.request.headers, mcp.SESSION_HEADER)), url.authority
