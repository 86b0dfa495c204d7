"""Requests to an in-process `AsyncLLM`."""

import itertools
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vllm import AsyncEngineArgs, SamplingParams
from vllm.inputs import tokens_input
from vllm.lora.request import LoRARequest
from vllm.sampling_params import RequestOutputKind
from vllm.v1.engine.async_llm import AsyncLLM
from vllm.v1.engine.exceptions import EngineDeadError, EngineGenerateError

from sov33 import gpus
from sov33.backends.engine import Completion, EngineSettings, Likelihood, TokenRequest, Watch
from sov33.backends.vllm import executor, failures
from sov33.backends.vllm.arguments import arguments, limits
from sov33.backends.vllm.children import Children
from sov33.errors import ReplyFailed

_SCORES_A_SUFFIX = "prompt_logprob_start" in SamplingParams.__struct_fields__  # From vLLM 0.36.


class VllmEngine:
    def __init__(self, settings: EngineSettings) -> None:
        chosen = arguments(settings)
        ours = executor.OneGpu if settings.tp == 1 else executor.ManyGpus
        self._children = Children()
        try:
            with self._children.starting():
                args = AsyncEngineArgs(**{"distributed_executor_backend": ours} | chosen)
                self._llm = AsyncLLM.from_engine_args(args)
        except Exception as error:
            with self._children.ending():
                causes = self._children.failures() or " ".join(str(error).split())
            raise failures.at_start(causes) from error
        # One GPU's engine has nothing to save. Several share memory, which they must unlink.
        self._grace = 0 if settings.tp == 1 else None
        self._ids = map(str, itertools.count())
        self._adapter: Any = None
        self._fits: int = self._llm.model_config.max_model_len
        if self._fits < settings.context:
            # vLLM 0.26 counts a block that it keeps, and a reply would wait for it for ever.
            self._fits -= self._llm.vllm_config.cache_config.block_size
        # Twice a batch, so that a free place is filled without a trip through this process.
        self.capacity: int = 2 * chosen["max_num_seqs"] * settings.dp
        self.stack: dict[str, Any] = {
            "backend": "vllm",
            **{name: version(name) for name in ("vllm", "torch", "triton", "transformers")},
            "device": gpus.visible()[0].name if settings.device == "cuda" else "cpu",
            "dtype": settings.dtype,
            **limits(settings),
            "tp": settings.tp,
            # Copies of a dense model are independent, but vLLM divides the experts among them.
            **({"dp": settings.dp} if self._llm.model_config.is_moe else {}),
            "lora_rank": settings.lora_rank,
            "engine_args": settings.engine_args,
            "batch_invariant": os.environ["VLLM_BATCH_INVARIANT"] == "1",
            "breakable_graphs": False,
            "compilation": chosen.get("compilation_config", {}).get("inductor_compile_config"),
            "cublas_shapes": list(dict.fromkeys(self._children.note(executor.CUBLAS).split())),
        }

    async def generate(self, request: TokenRequest, watch: Watch) -> Completion:
        sampled = request.temperature > 0
        budget = min(request.max_tokens, self._room(len(request.prompt)))
        outputs = self._ask(
            request.prompt,
            max_tokens=budget,
            temperature=request.temperature,
            top_p=request.top_p if sampled else 1.0,
            seed=request.seed if sampled else None,
            stop_token_ids=list(request.stop_tokens),
            allowed_token_ids=list(request.allowed) if request.allowed else None,
            logprobs=0 if request.logprobs else None,
            output_kind=RequestOutputKind.DELTA,
        )
        done = Completion([], [])
        async with aclosing(outputs):
            async for output in outputs:
                new = output.outputs[0]
                done.tokens.extend(new.token_ids)
                if request.logprobs:
                    pairs = zip(new.token_ids, new.logprobs, strict=True)
                    done.logprobs.extend(known[token].logprob for token, known in pairs)
                if watch(done.tokens):
                    return done
        if new.finish_reason == "length" and budget < request.max_tokens:
            raise self._too_long()  # A reply never depends on how much memory was free.
        return done

    async def score(self, prompt: list[int], reply: list[int]) -> Likelihood:
        self._room(len(prompt) + len(reply))
        suffix = {"prompt_logprob_start": len(prompt) - 1, "skip_reading_prefix_cache": False}
        outputs = self._ask(
            prompt + reply,
            max_tokens=1,
            temperature=0,
            prompt_logprobs=1,
            flat_logprobs=True,
            **suffix if _SCORES_A_SUFFIX and reply else {},
        )
        # Each position has two: the given token's, and the best token's.
        values = [output async for output in outputs][-1].prompt_logprobs.logprobs
        pairs = values[len(values) - 2 * len(reply) :]
        return Likelihood(given=pairs[::2], best=pairs[1::2])

    def use_adapter(self, folder: Path | None) -> None:
        """vLLM caches by name and number, and a folder's files may have changed."""
        number = int(next(self._ids)) + 1
        self._adapter = folder and LoRARequest(f"adapter-{number}", number, str(folder))

    def close(self) -> None:
        with self._children.ending():
            self._llm.shutdown(self._grace)
        # Its finalizer shuts down again, and fails loudly if that waits until Python exits.
        self._llm.shutdown = lambda *_, **__: None

    async def _ask(self, prompt: list[int], **sampling: Any) -> AsyncGenerator[Any]:
        """Closing this aborts the request."""
        params = SamplingParams(**sampling, detokenize=False, skip_clone=True)
        outputs = self._llm.generate(
            tokens_input(prompt), params, next(self._ids), lora_request=self._adapter
        )
        cause = "its process crashed or was killed"
        try:
            async with aclosing(outputs):
                async for output in outputs:
                    # An engine that is told to stop hands back its replies, unfinished.
                    if (reason := output.outputs[0].finish_reason) not in (None, "stop", "length"):
                        cause = f"it ended a reply with {reason!r}"
                        break
                    yield output
                else:
                    return
        except EngineDeadError:
            pass
        except EngineGenerateError as error:
            cause = str(error.__cause__)
        raise failures.in_a_run(self._children.failures() or cause)

    def _room(self, taken: int) -> int:
        if taken >= self._fits:
            raise self._too_long()
        return self._fits - taken

    def _too_long(self) -> ReplyFailed:
        return ReplyFailed(
            f"It needs more than the {self._fits} tokens that the GPU's free memory holds.",
            f"Stop what else uses the GPU, or start anew with --context {self._fits}.",
        )
