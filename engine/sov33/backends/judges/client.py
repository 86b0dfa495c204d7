"""Asking a judge, over OpenAI's protocol or Anthropic's."""

from typing import Any

from sov33.backends.base import Usage
from sov33.backends.endpoint.addresses import ANTHROPIC, Address
from sov33.backends.endpoint.chat import Chat, Said
from sov33.backends.endpoint.completions import chat_completion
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
        self._thinks = said.thought or _needs_room(said)
        # The first token of a judge that thinks is not its verdict.
        self.judge = Judge(self.judge.name, soft and bool(said.top_logprobs) and not self._thinks)

    async def ask(self, request: JudgeRequest) -> tuple[Verdict, Usage]:
        had_room, tries = self._thinks, [said := await self._say(request)]
        if not had_room and _needs_room(said):  # Some think only when a question is hard.
            self._thinks = True
            tries.append(said := await self._say(request))
        logprobs = said.top_logprobs if request.top_logprobs and not said.thought else None
        read, written = sum(t.input_tokens for t in tries), sum(t.output_tokens for t in tries)
        return Verdict(request.messages, said.text, logprobs or None), self._bill.usage(
            read, written
        )

    async def aclose(self) -> None:
        await self._chat.pool.aclose()

    async def _say(self, request: JudgeRequest, optional: tuple[str, ...] = ()) -> Said:
        fields: dict[str, Any] = {
            "messages": request.messages,
            "max_tokens": request.max_tokens + ROOM_TO_THINK * self._thinks,
            "temperature": 0,
        }
        if request.top_logprobs:
            fields |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        return await self._chat.say(fields, ("temperature", *optional))


def _needs_room(said: Said) -> bool:
    return said.finish == "length" and (said.thought or not said.text)
