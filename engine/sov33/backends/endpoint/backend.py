"""Replies from OpenAI-compatible servers."""

from collections.abc import Collection
from functools import partial
from typing import Any

import anyio

from sov33.backends import likeliest
from sov33.backends.base import Identity, ModelSpec, Progress, Reply, Request
from sov33.backends.endpoint.addresses import at_url
from sov33.backends.endpoint.chat import Chat
from sov33.backends.endpoint.completions import chat_completion
from sov33.backends.endpoint.likelihood import prompt_logprobs
from sov33.backends.endpoint.pool import Pool
from sov33.backends.endpoint.prices import Bill
from sov33.backends.endpoint.server import Server
from sov33.benchmarks.base import Choice
from sov33.errors import Error
from sov33.records import ModelId
from sov33.tasks import gather

_PER_REPLICA = 32
_MOST_STOPS = 4
_LOST_CHOICES = 10
# Left out, these come from the model's generation_config.json, and the receipt would not say so.
_NO_PENALTIES = {"repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
_EVERY_TOKEN = {"top_k": -1, "min_p": 0}


class EndpointBackend:
    def __init__(self, spec: ModelSpec) -> None:
        addresses = [at_url(url, "--base-url") for url in spec.base_urls]
        self._name, self._pool = spec.name, Pool([Server(address) for address in addresses])
        self._chat = Chat(self._pool, spec.name, chat_completion)
        self._bill = Bill(spec.name, addresses[0])
        self._obeyed, self._disobeyed = False, 0
        self.capacity = _PER_REPLICA * len(addresses)
        self.identity = Identity(
            model=ModelId(served_name=spec.name),
            stack={"backend": "endpoint"},
            repeatability="recorded",
        )

    def thinking(self, wanted: bool | None) -> bool | None:
        return wanted

    async def generate(self, request: Request, progress: Progress) -> Reply:
        reply, thought = await self._reply(request)
        if request.thinking is False:
            self._expect(not thought, 1, "Leave out --thinking off.")
        return reply

    async def choose(self, request: Request, choice: Choice) -> Reply:
        """A chat server writes its choice, and what it writes is graded as it stands."""
        if choice.by_likelihood:
            return await self._likeliest(request, choice)
        reply, _ = await self._reply(request)
        answered = bool(reply.text) or reply.finish != "length"
        self._expect(answered, _LOST_CHOICES, "Give it room to finish, with --max-tokens 8192.")
        return reply

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def _reply(self, request: Request) -> tuple[Reply, bool]:
        """Also whether the model thought, which some servers tell without showing how."""
        said = await self._chat.say(*_fields(request))
        text, thinking, finish = said.text, said.thinking, said.finish
        if request.thinking and not said.thought and finish == "length":
            # The template opened the thinking, and the reply never closed it.
            text, thinking = "", text.strip() or None
        if cuts := [at for stop in request.stop if (at := text.find(stop)) >= 0]:
            text, finish = text[: min(cuts)], "stop"
        usage = self._bill.usage(said.input_tokens, said.output_tokens)
        # Replies that came together are all read before any is graded, which saves 6% of the CPU.
        await anyio.lowlevel.checkpoint()
        return Reply(text, thinking, finish, None, usage), said.thought

    def _expect(self, obeyed: bool, patience: int, next_step: str) -> None:
        """Once one reply has not thought, a stray one is the model's doing, not the server's."""
        self._obeyed |= obeyed
        self._disobeyed += not obeyed
        if not self._obeyed and self._disobeyed >= patience:
            raise Error("The served model thinks, though it was asked not to.", next_step)

    async def _likeliest(self, request: Request, choice: Choice) -> Reply:
        texts = likeliest.texts(request, choice)
        prompt, *wholes = scored = await gather(
            [partial(prompt_logprobs, self._pool, self._name, text) for text in texts]
        )
        totals = [sum(whole[len(prompt) :]) for whole in wholes]
        usage = self._bill.usage(sum(map(len, scored)), len(scored))
        return Reply(likeliest.letters(totals, choice), None, "stop", None, usage)


def _fields(request: Request) -> tuple[dict[str, Any], Collection[str]]:
    """What to send, and which of it can be left out for a server that lacks it."""
    needed: dict[str, Any] = {"messages": request.messages, "max_tokens": request.max_tokens}
    optional: dict[str, Any] = {"seed": request.seed} | _NO_PENALTIES
    if request.temperature:
        optional |= _EVERY_TOKEN
    for name, value in ("temperature", request.temperature), ("top_p", request.top_p):
        (optional if value == 1 else needed)[name] = value
    if request.thinking is not None:  # Templates differ in what they call it.
        switches = dict.fromkeys(("enable_thinking", "thinking"), request.thinking)
        optional["chat_template_kwargs"] = switches
    if request.thinking is False and request.stop:  # A server would fire them inside thinking too.
        optional["stop"] = request.stop[:_MOST_STOPS]
    return needed | optional, optional.keys()
