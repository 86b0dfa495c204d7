"""OpenAI's chat completions, as each kind of server spells them."""

import math
from typing import Any

from msgspec import Struct

from sov33.backends.endpoint.chat import Said
from sov33.backends.endpoint.faults import Passing, Refused
from sov33.backends.endpoint.server import Server
from sov33.benchmarks.thinking import split_thinking
from sov33.errors import ReplyImpossible
from sov33.text import well_formed

_BROKEN_OFF = ("abort", "error")
_CUT_OFF = ("length", "model_length", "repetition")
_SPENT = "model output limit was reached"


class _Details(Struct):
    reasoning_tokens: int | None = None


class Tokens(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class _Part(Struct):
    text: str | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Likely(Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Likely] | None" = None


class _Logprobs(Struct):
    content: list[_Likely] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: Tokens | None = None


async def chat_completion(body: dict[str, Any], tokens: int, server: Server) -> Said:
    try:
        completion = await server.post("/chat/completions", body, _Completion, tokens)
    except Refused as refusal:
        if _SPENT not in refusal.cause:
            raise
        # OpenAI reports as an error a reply whose budget ran out before its first word.
        return Said(text="", thought=False, finish="length", input_tokens=0, output_tokens=tokens)
    if not completion.choices or completion.choices[0].finish_reason in _BROKEN_OFF:
        raise Passing("The server gave up on the reply.", "faulty")
    choice, usage = completion.choices[0], completion.usage or Tokens()
    if choice.finish_reason == "content_filter":
        raise ReplyImpossible("The server's content filter withheld the reply.")
    text, thinking = _text_and_thinking(choice.message)
    hidden = usage.completion_tokens_details and usage.completion_tokens_details.reasoning_tokens
    return Said(
        text=text,
        thinking=thinking,
        thought=bool(thinking or hidden),
        finish="length" if choice.finish_reason in _CUT_OFF else "stop",
        top_logprobs=_first_token(choice.logprobs),
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
    )


def _text_and_thinking(message: _Message) -> tuple[str, str | None]:
    content = message.content or message.refusal or ""
    if not isinstance(content, str):
        content = "".join(part.text or "" for part in content)
    text, inline = split_thinking(well_formed(content))
    if not (apart := (message.reasoning or message.reasoning_content or "").strip()):
        return text, inline
    # As in a local reply, the blank lines after thinking belong to neither.
    return text.lstrip(), "\n\n".join(filter(None, (well_formed(apart), inline)))


def _first_token(logprobs: _Logprobs | None) -> list[tuple[str, float]]:
    options = logprobs.content[0].top_logprobs if logprobs and logprobs.content else None
    return [
        (well_formed(option.token), option.logprob)
        for option in options or []
        if option.logprob is not None and math.isfinite(option.logprob)
    ]
