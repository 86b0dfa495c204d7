"""Asking a judge, over OpenAI's protocol or Anthropic's."""

from typing import Any

import msgspec

from sov33.backends.base import Usage
from sov33.backends.endpoint.addresses import ANTHROPIC, Address
from sov33.backends.endpoint.chat import Chat, Said, chat_completion
from sov33.backends.endpoint.pool import Pool
from sov33.backends.endpoint.prices import Bill
from sov33.backends.endpoint.server import Server
from sov33.backends.judges import claude
from sov33.benchmarks.base import JudgeRequest
from sov33.records import Judge, Message, Verdict

_TRIAL = [Message("user", "Reply with the letter m and nothing else.")]
ROOM_TO_THINK = 8192
_LOGPROBS = ("logprobs", "top_logprobs")


class Client:
    def __init__(self, name: str, served_name: str, address: Address, concurrency: int) -> None:
        native = address.vendor is ANTHROPIC and address.url == ANTHROPIC.url
        send = claude.message if native else chat_completion
        self._chat = Chat(Pool([Server(address)], concurrency), served_name, send)
        self._bill = Bill(served_name, address, "judge_")
        self._thinks = False
        self.judge, self.url = Judge(name, logprobs=False), address.url

    async def try_out(self, *, soft: bool) -> None:
        """Learn that it answers, whether it thinks first, and if it gives log-probabilities."""
        said = await self._say(JudgeRequest(_TRIAL, 64, 5 if soft else 0), _LOGPROBS)
        self._thinks = said.thought or (said.finish == "length" and not said.text)
        # The first token of a judge that thinks is not its verdict.
        self.judge = Judge(self.judge.name, soft and bool(said.top_logprobs) and not self._thinks)

    async def ask(self, request: JudgeRequest) -> tuple[Verdict, Usage]:
        said = await self._say(request)
        logprobs = (said.top_logprobs or None) if request.top_logprobs else None
        usage = self._bill.usage(said.input_tokens, said.output_tokens)
        return Verdict(request.messages, said.text, logprobs), usage

    async def aclose(self) -> None:
        await self._chat.pool.aclose()

    async def _say(self, request: JudgeRequest, optional: tuple[str, ...] = ()) -> Said:
        fields: dict[str, Any] = {
            "messages": msgspec.to_builtins(request.messages),
            "max_tokens": request.max_tokens + ROOM_TO_THINK * self._thinks,
            "temperature": 0,
        }
        if request.top_logprobs:
            fields |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        return await self._chat.say(fields, ("temperature", *optional))
