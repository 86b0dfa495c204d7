"""Asking for a reply, with only the fields that the server takes."""

import logging
import re
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any

from msgspec import Struct

from sov33.backends.endpoint.faults import Refused
from sov33.backends.endpoint.pool import Pool
from sov33.backends.endpoint.server import Server
from sov33.errors import ReplyImpossible
from sov33.records import Finish

log = logging.getLogger("sov33")

_CONTEXT = re.compile("context|max_model_len", re.IGNORECASE)
_NEWER_LIMIT = "max_completion_tokens"


class Said(Struct, frozen=True, kw_only=True):
    text: str
    thinking: str | None = None
    thought: bool
    """Also when the server keeps the thinking to itself."""
    finish: Finish
    top_logprobs: list[tuple[str, float]] = []
    """Of the first token."""
    input_tokens: int
    output_tokens: int


Send = Callable[[dict[str, Any], int, Server], Awaitable[Said]]
"""One try at a request, given its body and the most tokens that its reply may have."""


class Chat:
    def __init__(self, pool: Pool, model: str, send: Send) -> None:
        self.pool, self._model, self._send = pool, model, send
        self._refused: set[str] = set()
        self._cramped = False

    async def say(self, fields: dict[str, Any], optional: Collection[str] = ()) -> Said:
        """As with a local model, a reply gets the room that its prompt leaves in the context."""
        budget = fields["max_tokens"]
        try:
            return await self._say(fields, optional, limited=True)
        except ReplyImpossible as error:
            if not (_CONTEXT.search(error.cause) and re.search(rf"\b{budget}\b", error.cause)):
                raise
        said = await self._say(fields, optional, limited=False)
        if not self._cramped:
            self._cramped = True
            log.info("%s has room for under %d tokens in some replies", self._model, budget)
        return said

    async def _say(
        self, fields: dict[str, Any], optional: Collection[str], *, limited: bool
    ) -> Said:
        """An `optional` field that the server refuses by name is left out from then on."""
        while True:
            body = {"model": self._model} | fields
            if not limited:
                del body["max_tokens"]
            elif "max_tokens" in self._refused:
                body[_NEWER_LIMIT] = body.pop("max_tokens")
            for name in self._refused.intersection(optional):
                body.pop(name, None)
            try:
                return await self.pool.call(partial(self._send, body, fields["max_tokens"]))
            except Refused as refusal:
                named = set(re.findall(r"\w+", refusal.cause))
                blamed = named.intersection(optional, body)
                if {"max_tokens", _NEWER_LIMIT} <= named and "max_tokens" in body:
                    blamed.add("max_tokens")
                if not blamed:
                    raise
                for name in sorted(blamed - self._refused):
                    log.info("%s refuses the field %s", self._model, name)
                self._refused |= blamed
