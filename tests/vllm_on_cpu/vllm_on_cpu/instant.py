"""With INSTANT_GPU set, steps take no time, which leaves the host's share of a run to be timed."""

import os
from typing import Any

from vllm.v1.outputs import ModelRunnerOutput

TOKEN = 260


def install(worker: Any) -> None:
    real, requests = worker.execute_model, {}

    def execute_model(self: Any, step: Any) -> Any:
        """The probe asks for log-probabilities, and so it gets the real model."""
        requests.update((new.req_id, new) for new in step.scheduled_new_reqs)
        ids, old = list(step.num_scheduled_tokens), step.scheduled_cached_reqs
        asked = [requests[each].sampling_params for each in ids]
        if not ids or any((it.logprobs, it.prompt_logprobs) != (None, None) for it in asked):
            return real(self, step)
        done, tokens = dict(zip(old.req_ids, old.num_computed_tokens, strict=True)), []
        for each, params in zip(ids, asked, strict=True):
            request = requests[each]
            read = done.get(each, request.num_computed_tokens) + step.num_scheduled_tokens[each]
            token = (params.allowed_token_ids or [TOKEN])[0]
            tokens.append([token] if read >= len(request.prompt_token_ids) else [])
        return ModelRunnerOutput(req_ids=ids, sampled_token_ids=tokens)

    if os.environ.get("INSTANT_GPU"):
        worker.execute_model = execute_model
