"""`sov33` with a local engine that answers at once, to time all that is not the model.

Usage: python -m tests.perf.instant ARGUMENT...
"""

import time
from itertools import cycle, islice

import anyio
from tokenizers import Tokenizer

from sov33 import cli
from sov33.backends import packed
from sov33.backends.engine import Completion, Likelihood

PROSE = "She sells 16 - 3 - 4 = 9 eggs a day, and 9 * 2 = 18 dollars is what she makes.\n"


class InstantEngine:
    """Like vLLM, it takes 2,048 requests, and shows each reply to its watcher token by token."""

    capacity = 2048

    def __init__(self, folder):
        self.reply = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROSE).ids
        self.stack, self.asked = {"backend": "instant"}, []

    async def generate(self, request, watch):
        if not request.logprobs:  # The probe's requests ask for them.
            self.asked.append(time.monotonic())
        await anyio.lowlevel.checkpoint()
        tokens = []
        for token in islice(cycle(request.allowed or self.reply), request.max_tokens):
            tokens.append(token)
            watch(tokens)
        return Completion(tokens, [0.0] * len(tokens))

    async def score(self, prompt, reply):
        return Likelihood([0.0] * len(reply), [0.0] * len(reply))

    def use_adapter(self, folder):
        pass

    def close(self):
        pass


if __name__ == "__main__":
    packed.load = lambda settings: InstantEngine(settings.folder)
    cli.main()
