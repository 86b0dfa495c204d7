"""Run lm-eval on vLLM, and vLLM alone, on the prompts and limits of finished run folders.

Usage: python -m tests.perf.vllm_peer MODEL ENGINE_ARGS_AS_JSON NAME=FOLDER[,FOLDER]...
The name `plain` leaves lm-eval out. A line of JSON is printed as each job ends.
"""

import json
import sys
import time
from pathlib import Path

from tests.perf.lm_eval_peer import read, task

STARTED = time.monotonic()


def load(model, engine_args):
    from lm_eval.models.vllm_causallms import VLLM

    peer = VLLM(model, batch_size="auto", **engine_args)
    # Compiles the kernels for log-probabilities, as SOV33's probe does while it loads.
    peer._model_generate([peer.tok_encode("One, two, three.")])
    return peer


def with_lm_eval(peer, folders):
    import lm_eval

    lm_eval.simple_evaluate(
        peer,
        tasks=[task(folder) for folder in folders],
        task_manager=lm_eval.tasks.TaskManager(include_defaults=False),
        apply_chat_template=True,
        bootstrap_iters=0,
    )


def plain(peer, folders):
    """No harness, no grading and no text out."""
    from vllm import SamplingParams

    peer.model.reset_prefix_cache()  # lm-eval has just sent the same prompts.
    generation, rows = read(*folders)
    limit = generation["decoding"]["max_tokens"]
    chats = [row["samples"][0]["turns"][0]["messages"] for row in rows]
    prompts = peer.tok_encode([peer.apply_chat_template(chat) for chat in chats])
    params = SamplingParams(temperature=0, max_tokens=limit, detokenize=False)
    peer._model_generate(prompts, generate=True, sampling_params=params)


def our_replies(folders):
    samples = (sample for folder in folders for row in read(folder)[1] for sample in row["samples"])
    return {tuple(sample["turns"][0]["tokens"] or ()) for sample in samples}


def main(model, engine_args, *jobs):
    named = [job.split("=", 1) for job in jobs]
    folders_of = {name: [Path(folder) for folder in listed.split(",")] for name, listed in named}
    peer = load(model, json.loads(engine_args))
    loading = time.monotonic() - STARTED
    generate, replies = peer.model.generate, []

    def keeping_replies(*args, **options):
        outputs = generate(*args, **options)
        replies.extend(output.outputs[0].token_ids for output in outputs)
        return outputs

    peer.model.generate = keeping_replies
    try:
        for name, folders in folders_of.items():
            replies.clear()
            peer.enable_thinking = read(folders[0])[0]["thinking"]
            started = time.monotonic()
            (plain if name == "plain" else with_lm_eval)(peer, folders)
            seconds, ours = time.monotonic() - started, our_replies(folders)
            work = {"requests": len(replies), "tokens": sum(map(len, replies))}
            work["same"] = sum(tuple(reply) in ours for reply in replies)
            print(json.dumps({"job": name, "load": loading, "seconds": seconds} | work), flush=True)
    finally:
        peer.model.llm_engine.engine_core.shutdown()  # Or Python hangs as it exits.


if __name__ == "__main__":
    main(*sys.argv[1:])
