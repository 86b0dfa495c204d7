"""Anthropic's Messages API, which has no log-probabilities."""

from typing import Any

from msgspec import Struct

from sov33.backends.endpoint.chat import Said
from sov33.backends.endpoint.server import Server
from sov33.errors import ReplyImpossible
from sov33.text import well_formed

_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class _Block(Struct):
    type: str
    text: str = ""


class _Tokens(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Tokens | None = None


async def message(body: dict[str, Any], tokens: int, server: Server) -> Said:
    """`body` is that of a chat completion."""
    asked = {name: value for name, value in body.items() if not name.endswith("logprobs")}
    asked["messages"] = [each for each in body["messages"] if each.role != "system"]
    if system := [each.content for each in body["messages"] if each.role == "system"]:
        asked["system"] = "\n\n".join(system)
    reply = await server.post("/v1/messages", asked, _Message, tokens)
    if reply.stop_reason == "refusal":  # What came before it may look like a verdict.
        raise ReplyImpossible("Anthropic's classifiers stopped the reply.")
    usage = reply.usage or _Tokens()
    return Said(
        text=well_formed("".join(block.text for block in reply.content)),
        thought=any(block.type.endswith("thinking") for block in reply.content),
        finish="length" if reply.stop_reason in _CUT_OFF else "stop",
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
    )
