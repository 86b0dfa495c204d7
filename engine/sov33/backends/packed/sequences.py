"""One request on its way through the model."""

import math
import random
from array import array
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from sov33.backends.engine import Completion, Likelihood, TokenRequest, Watch
from sov33.errors import ReplyImpossible

ECHOES, FAINT_ECHOES = (8, 3), (2, 1)
"""How many tokens must repeat earlier ones before the next are guessed. Longer is surer."""


class Sequence:
    def __init__(self, prompt: list[int], reply_length: int) -> None:
        self.prompt = np.array(prompt)
        self.tokens = list(prompt)
        self.length = len(prompt) + reply_length - 1
        """The most positions that the model will read: all but the reply's last token."""
        self.computed = 0
        self.pages: list[int] = []
        self.busy = False
        self.future: Future[Any] = Future()

    def guess(self, most: int, bold: bool) -> int:
        """Append up to `most` tokens that are likely to come next. Returns how many."""
        return 0

    def read(self, logits: Tensor) -> None:
        """Take the logits that follow the next positions, one row each."""
        raise NotImplementedError

    def finish(self, outcome: Completion | Likelihood | Exception) -> None:
        with suppress(InvalidStateError):  # The caller may cancel at any moment.
            if isinstance(outcome, Exception):
                self.future.set_exception(outcome)
            else:
                self.future.set_result(outcome)


class Span(NamedTuple):
    """The positions of a sequence that one step computes."""

    sequence: Sequence
    start: int
    end: int

    @property
    def outputs(self) -> int:
        """How many of the last positions predict a token of the reply."""
        return max(0, self.end - max(self.start, len(self.sequence.prompt) - 1))


def _check(best: float) -> None:
    if not math.isfinite(best):
        raise ReplyImpossible("The model's output is not a number.", "Try a wider dtype.")


def sample(logits: Tensor, temperature: float, top_p: float, draw: float) -> int:
    """The token at `draw`, from 0 to 1, in the cumulative distribution."""
    chances = ((logits.double() - logits.max()) / temperature).softmax(0).numpy()
    if top_p < 1:
        ranked = np.sort(chances)[::-1]
        last = min(int(ranked.cumsum().searchsorted(top_p)), len(ranked) - 1)
        chances = np.where(chances >= ranked[last], chances, 0)
    cumulative = chances.cumsum()
    return int(cumulative.searchsorted(draw * cumulative[-1], side="right"))


class Generation(Sequence):
    def __init__(self, request: TokenRequest, watch: Watch, limit: int) -> None:
        super().__init__(request.prompt, limit)
        self.request, self.watch, self.limit = request, watch, limit
        self.allowed = sorted(set(request.allowed)) if request.allowed else None
        self.random = random.Random(request.seed)
        self.reply = Completion([], [])
        self.streak = 0

    def guess(self, most: int, bold: bool) -> int:
        """Expect what followed the last few tokens when they last appeared.

        A guess gets the very logits that a later step would give it, so it changes only speed.
        """
        most = min(most, self.streak + 2, self.length - len(self.tokens))
        if most < 1 or not self.reply.tokens:
            return 0
        text = array("i", self.tokens).tobytes()
        for echo in ECHOES + FAINT_ECHOES * bold:
            if (found := text.rfind(text[-4 * echo :], 0, -4)) >= 0:
                count, after = min(most, echo), found // 4 + echo
                for position in range(after, after + count):
                    self.tokens.append(self.tokens[position])
                return count
        return 0

    def read(self, logits: Tensor) -> None:
        known = len(self.prompt) + len(self.reply.tokens)
        guesses = self.tokens[known:]
        del self.tokens[known:]
        for row, guess in zip(logits, [*guesses, None], strict=True):
            self._choose(row)
            if self.tokens[-1] != guess or self.future.done():
                break
        self.streak = len(self.tokens) - known - 1

    def _choose(self, logits: Tensor) -> None:
        request, reply = self.request, self.reply
        offered = logits[self.allowed] if self.allowed else logits
        values = offered.numpy()
        choice = int(values.argmax())
        _check(values[choice])
        if request.temperature > 0:
            choice = sample(offered, request.temperature, request.top_p, self.random.random())
        token = self.allowed[choice] if self.allowed else choice
        self.tokens.append(token)
        reply.tokens.append(token)
        if request.logprobs:
            reply.logprobs.append(float(logits.log_softmax(0)[token]))
        ended = token in request.stop_tokens or len(reply.tokens) == self.limit
        if ended or self.watch(reply.tokens):
            self.finish(reply)


class Scoring(Sequence):
    def __init__(self, prompt: list[int], reply: list[int]) -> None:
        super().__init__(prompt, len(reply))
        self.tokens += reply[:-1]
        self.reply = list(reply)
        self.likelihood = Likelihood([], [])

    def read(self, logits: Tensor) -> None:
        given, best = self.likelihood.given, self.likelihood.best
        for row in logits.log_softmax(1).numpy():
            given.append(float(row[self.reply[len(given)]]))
            best.append(float(row.max()))
            _check(best[-1])
        if len(given) == len(self.reply):
            self.finish(self.likelihood)
