"""A model on this machine: one template, tokenizer and stop logic above either engine."""

from collections.abc import Sequence
from functools import partial

from sov33.backends import likeliest
from sov33.backends.base import Identity, Progress, Reply, Request
from sov33.backends.engine import Engine, TokenRequest
from sov33.backends.local.chat import Chat
from sov33.backends.local.encoding import Encoder
from sov33.backends.local.stops import Stopper, find_stop
from sov33.benchmarks.base import Choice
from sov33.benchmarks.thinking import opens_thinking, split_thinking
from sov33.errors import ReplyImpossible
from sov33.tasks import gather
from sov33.text import well_formed


class LocalBackend:
    def __init__(self, engine: Engine, chat: Chat, identity: Identity) -> None:
        self.engine, self.chat, self.identity = engine, chat, identity
        self.capacity = engine.capacity
        self._encoder = Encoder(chat.encode_all)

    def thinking(self, wanted: bool | None) -> bool | None:
        return self.chat.thinking(wanted)

    async def generate(self, request: Request, progress: Progress) -> Reply:
        prompt, opened = await self.prompt(request)
        stopper = Stopper(request.stop, self.chat.decode, opened)

        def watch(tokens: Sequence[int]) -> bool:
            progress(len(tokens))
            return stopper.stops(tokens)

        budget = min(request.max_tokens, self.room(prompt))
        asked = TokenRequest(
            prompt, budget, request.temperature, request.top_p, request.seed, self.chat.stop_tokens
        )
        tokens = (await self.engine.generate(asked, watch)).tokens
        stopper.stops(tokens)
        return self.read(tokens[: stopper.length], request.stop, opened)

    async def prompt(self, request: Request) -> tuple[list[int], bool]:
        """Its tokens, and whether it opens the thinking for the model."""
        text = self.chat.render(request.messages, request.thinking)
        return await self._encoder.encode(text), opens_thinking(text)

    def read(self, tokens: list[int], stops: Sequence[str], opened: bool) -> Reply:
        """The reply that these tokens make."""
        ended = tokens[-1] in self.chat.stop_tokens
        raw = well_formed(self.chat.decode(tokens[:-1] if ended else tokens))
        cut = find_stop(raw, stops, opened)
        text, thinking = split_thinking(raw[:cut], opened=opened)
        stopped = ended or cut is not None
        usage = {"output_tokens": float(len(tokens))}
        return Reply(text, thinking, "stop" if stopped else "length", tokens, usage)

    async def choose(self, request: Request, choice: Choice) -> Reply:
        if choice.by_likelihood:
            totals = await self.option_scores(request, choice)
            return Reply(likeliest.letters(totals, choice), None, "stop", None)
        return await self.pick(await self.offer(request, choice), choice)

    async def offer(self, request: Request, choice: Choice) -> TokenRequest:
        """A request for one token, which must be one of the letters."""
        text = self.chat.render(request.messages, request.thinking)
        bare = self.chat.template is None and not text.endswith("Answer:")
        prompt = await self._encoder.encode(f"{text}\nAnswer:" if bare else text)
        self.room(prompt)
        return TokenRequest(prompt, 1, allowed=tuple(map(self.chat.letter_token, choice.letters)))

    async def pick(self, asked: TokenRequest, choice: Choice) -> Reply:
        tokens = (await self.engine.generate(asked, lambda _: False)).tokens
        letter = dict(zip(asked.allowed or (), choice.letters, strict=True))[tokens[0]]
        return Reply(letter, None, "stop", tokens, {"output_tokens": 1})

    def room(self, prompt: Sequence[int]) -> int:
        """A question is never cut; the reply gets what is left. One place is kept for an audit."""
        if (room := self.chat.context - len(prompt) - 1) < 1:
            raise ReplyImpossible(
                f"The prompt has {len(prompt)} tokens, and the context holds {self.chat.context}."
            )
        return room

    async def aclose(self) -> None:
        self.engine.close()

    async def option_scores(self, request: Request, choice: Choice) -> list[float]:
        """Each option's log-probability after the plain context."""
        prompt, *wholes = map(self.chat.encode_plain, likeliest.texts(request, choice))
        self.room(max(wholes, key=len))
        scored = await gather(
            [partial(self.engine.score, prompt, w[len(prompt) :]) for w in wholes]
        )
        return [sum(likelihood.given) for likelihood in scored]
