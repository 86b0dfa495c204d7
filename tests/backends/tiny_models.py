"""Tiny random models, and ways to drive an engine and to compare it with transformers."""

import asyncio
import json
import random
from contextlib import closing

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from sov33.backends.engine import EngineSettings
from sov33.backends.packed import load

SHAPE = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 512,
    "initializer_range": 0.2,  # Large enough that attention matters.
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def save_tiny(folder, kind, **changes):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SHAPE | changes)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def opened(folder, dtype="float32", context=512):
    return closing(load(EngineSettings(folder, dtype, "cpu", context)))


def random_prompts(*lengths):
    rng = random.Random(0)
    return [rng.choices(range(3, 256), k=length) for length in lengths]


def never(_):
    return False


def generate(engine, requests, concurrency=1000):
    async def run():
        places = asyncio.Semaphore(concurrency)

        async def one(request):
            async with places:
                return await engine.generate(request, never)

        return await asyncio.gather(*map(one, requests))

    return asyncio.run(run())


def score(engine, prompts, replies):
    async def run():
        return await asyncio.gather(*map(engine.score, prompts, replies))

    return asyncio.run(run())


def assert_matches_transformers(folder, prompts, completions):
    """Tokens equal those of `generate` up to its first near-tie, and so do log-probabilities."""
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    model.generation_config.eos_token_id = None
    torch.set_num_threads(1)  # Its threads spin when other tests hold the cores.
    for prompt, completion in zip(prompts, completions, strict=True):
        inputs = torch.tensor([prompt])
        output = model.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=len(completion.tokens),
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        theirs = output.sequences[0, len(prompt) :].tolist()
        steps = zip(output.logits, theirs, completion.tokens, completion.logprobs, strict=True)
        for logits, their_token, token, logprob in steps:
            expected = logits[0].log_softmax(0)
            assert abs(expected[token] - logprob) < 1e-3
            if token != their_token:
                assert expected[their_token] - expected[token] < 1e-3
                break
