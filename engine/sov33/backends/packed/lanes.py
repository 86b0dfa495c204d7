"""The engine's threads. Each lane takes a batch, runs it on one core, and returns for more."""

import asyncio
import threading
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle

from sov33.backends.engine import Completion, Likelihood, TokenRequest, Watch
from sov33.backends.packed import adapters
from sov33.backends.packed.machine import explained
from sov33.backends.packed.runners import PackedRunner, SerialRunner
from sov33.backends.packed.schedules import PackedSchedule, SerialSchedule
from sov33.backends.packed.sequences import Generation, Scoring, Sequence, Span
from sov33.errors import Error, ReplyImpossible


class TorchEngine:
    def __init__(
        self,
        runner: PackedRunner | SerialRunner,
        schedule: PackedSchedule | SerialSchedule,
        stack: dict[str, Any],
        context: int,
    ) -> None:
        self.runner, self.schedule, self.stack, self.context = runner, schedule, stack, context
        self.capacity = schedule.capacity
        self.vocabulary = runner.model.get_input_embeddings().num_embeddings
        self.changed = threading.Condition()
        self.failure: Exception | None = None
        self.adapter: list[RemovableHandle] = []
        self.lanes = [
            threading.Thread(target=self._work, name="sov33-lane", daemon=True)
            for _ in range(schedule.lanes)
        ]
        for lane in self.lanes:
            lane.start()

    async def generate(self, request: TokenRequest, watch: Watch) -> Completion:
        self._check(request.prompt, request.allowed or (), room=1)
        limit = min(request.max_tokens, self.context - len(request.prompt))
        if limit < 1:
            return Completion([], [])
        completion: Completion = await self.submit(Generation(request, watch, limit))
        return completion

    async def score(self, prompt: list[int], reply: list[int]) -> Likelihood:
        self._check(prompt, tuple(reply), room=len(reply))
        if not reply:
            return Likelihood([], [])
        likelihood: Likelihood = await self.submit(Scoring(prompt, reply))
        return likelihood

    def use_adapter(self, folder: Path | None) -> None:
        with self.changed:
            # A cancelled request may still be in a step, and the cache is the last adapter's.
            while any(sequence.busy for sequence in self.schedule.running) and not self.failure:
                self.changed.wait(0.01)
            self.schedule.forget()
            while self.adapter:
                self.adapter.pop().remove()
            if folder is not None:
                torch.set_num_threads(1)
                runner = self.runner
                self.adapter = adapters.attach(runner.model, folder, runner.device, runner.cores)

    def close(self) -> None:
        self._fail(Error("The model was unloaded."))
        for lane in self.lanes:
            lane.join()
        self.runner.close()

    def _check(self, prompt: list[int], others: tuple[int, ...], room: int) -> None:
        """A bad request must fail alone, and not in a batch with others."""
        if not prompt:
            raise ReplyImpossible("The prompt is empty.")
        if len(prompt) + room > self.context:
            needed = len(prompt) + room
            raise ReplyImpossible(f"{needed:,} tokens exceed the context of {self.context:,}.")
        if min(chain(prompt, others)) < 0 or max(chain(prompt, others)) >= self.vocabulary:
            raise ReplyImpossible("A token is not in the model's vocabulary.")

    async def submit(self, sequence: Sequence) -> Any:
        with self.changed:
            if self.failure:
                raise self.failure
            self.schedule.waiting.append(sequence)
            self.changed.notify()
        return await asyncio.wrap_future(sequence.future)

    def _fail(self, failure: Exception) -> None:
        with self.changed:
            self.failure = self.failure or failure
            self.runner.closed.set()
            for sequence in (*self.schedule.running, *self.schedule.waiting):
                sequence.finish(self.failure)
            self.changed.notify_all()

    def _work(self) -> None:
        torch.set_num_threads(1)
        spans: list[Span] = []
        try:
            with torch.inference_mode():
                while spans := self._exchange(spans):
                    self._step(spans)
        except Exception as error:
            self._fail(explained(error))

    def _exchange(self, done: list[Span]) -> list[Span]:
        """Hand back one batch and wait for the next. There is none once the engine has ended."""
        with self.changed:
            for sequence, _, end in done:
                # Wrong guesses are gone from the tokens, and their positions are computed again.
                sequence.computed, sequence.busy = min(end, len(sequence.tokens) - 1), False
            while not self.failure:
                if spans := self.schedule.take():
                    for span in spans:
                        span.sequence.busy = True
                    self.changed.notify()  # There may be enough left for another lane.
                    return spans
                self.changed.wait()
        return []

    def _step(self, spans: list[Span]) -> None:
        logits = self.runner.step(spans).split_with_sizes([span.outputs for span in spans])
        for span, rows in zip(spans, logits, strict=True):
            if span.outputs and not span.sequence.future.done():
                try:
                    span.sequence.read(rows)
                except Exception as error:
                    span.sequence.finish(explained(error))
