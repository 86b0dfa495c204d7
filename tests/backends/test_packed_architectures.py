"""Every architecture gives transformers' answers, and the same bits in any batch."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForImageTextToText

from sov33.backends.engine import TokenRequest
from sov33.backends.packed import attention, loading, pages
from sov33.backends.packed import prompts as blocks
from tests.backends.tiny_models import (
    SHAPE,
    assert_matches_transformers,
    generate,
    opened,
    random_prompts,
    save_tiny,
    score,
)

EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 40}
MIXED = {"layer_types": ["sliding_attention", "full_attention"]}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
DYNAMIC = {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 1e4}
PACKED = {
    "qwen2": {},
    "qwen3": {},
    "qwen3_moe": EXPERTS,
    "gemma": {},
    "gemma2": {"sliding_window": 20, "attn_logit_softcapping": 2.0},
    "gemma3_text": {"sliding_window": 70, **MIXED},
    "mistral": {"sliding_window": 20, "intermediate_size": 37},
}
MORE_PACKED = {
    **{kind: {} for kind in ("llama", "phi3", "olmo2", "granite", "smollm3", "gpt_bigcode")},
    "qwen2_moe": {"num_experts": 4, "shared_expert_intermediate_size": 64, **EXPERTS},
    "mixtral": EXPERTS,
    "cohere2": {"sliding_window": 20, **MIXED},
}
SERIAL = {
    "mamba": {},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "gpt_oss": {"sliding_window": 20, **EXPERTS},
}


def jolted(folder):
    """Biases start at zero and norms at one, which would hide their being left out."""
    weights = load_file(folder / "model.safetensors")
    for name, weight in weights.items():
        if "norm" in name or name.endswith("proj.bias"):
            weight += 0.2 * torch.randn(weight.shape)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def repeatable_replies(engine):
    """Lengths fall on both sides of pages and blocks, and two prompts share a prefix."""
    prompts = random_prompts(1, 30, 150, 63, 5, 128)
    prompts += [prompts[2][:100] + prompts[1], prompts[2]]
    requests = [TokenRequest(prompt, 8, logprobs=True) for prompt in prompts]
    replies = generate(engine, requests)
    assert generate(engine, requests[::-1], concurrency=1)[::-1] == replies
    scores = score(engine, prompts, [reply.tokens for reply in replies])
    assert [each.given for each in scores] == [reply.logprobs for reply in replies]
    return prompts, replies


@pytest.mark.parametrize(
    "kind",
    [*PACKED, *SERIAL, *(pytest.param(kind, marks=pytest.mark.full) for kind in MORE_PACKED)],
)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_architecture(tmp_path, kind, dtype):
    folder = jolted(save_tiny(tmp_path, kind, **(PACKED | MORE_PACKED | SERIAL)[kind]))
    with opened(folder, dtype) as engine:
        assert engine.stack["packed"] == (kind not in SERIAL)
        prompts, replies = repeatable_replies(engine)
    if dtype == "float32":
        assert_matches_transformers(folder, prompts, replies)


@pytest.mark.parametrize("kernel", ["blas", "cublas"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_other_machines_code_paths(tmp_path, monkeypatch, kernel, dtype):
    """The paths of a CPU without oneDNN and of a GPU's fixed shapes, run on this CPU."""
    monkeypatch.setattr(loading, "choose_kernel", lambda *_: kernel)
    folder = save_tiny(tmp_path, "qwen3_moe", **EXPERTS)
    with opened(folder, dtype) as engine:
        assert engine.stack["packed"] and engine.stack["matmul"] == kernel
        prompts, replies = repeatable_replies(engine)
    if dtype == "float32":
        assert_matches_transformers(folder, prompts, replies)


def test_longrope_is_packed_only_below_its_switch(tmp_path):
    rope = {"rope_parameters": LONGROPE, "original_max_position_embeddings": 32, "head_dim": 16}
    folder = save_tiny(tmp_path, "phi3", **rope)
    with opened(folder, context=32) as engine:
        assert engine.stack["packed"]
    [prompt] = random_prompts(30)
    with opened(folder) as engine:
        assert not engine.stack["packed"]
        [reply] = generate(engine, [TokenRequest(prompt, 6, logprobs=True)])
        [afresh] = score(engine, [prompt + reply.tokens[:-1]], [reply.tokens[-1:]])
    assert reply.logprobs[-1] == pytest.approx(afresh.given[0], abs=1e-3)


def test_dynamic_rope_forgets_the_last_sequence(tmp_path):
    folder = save_tiny(tmp_path, "llama", rope_parameters=DYNAMIC, max_position_embeddings=32)
    short, long = (TokenRequest(prompt, 2, logprobs=True) for prompt in random_prompts(40, 90))
    with opened(folder) as engine:
        assert not engine.stack["packed"]
        before, _, after = generate(engine, [short, long, short])
    assert before == after


def test_a_model_that_packing_gets_wrong_is_not_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(attention.Form, "cap", lambda _, scores: torch.zeros_like(scores))
    with opened(save_tiny(tmp_path, "qwen3")) as engine:
        assert not engine.stack["packed"]


def test_a_model_that_also_sees_images_answers_with_its_language_model(tmp_path):
    eyes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
    config = AutoConfig.for_model(
        "mistral3",
        text_config=SHAPE | {"model_type": "mistral"},
        vision_config=eyes | {"num_attention_heads": 2},
    )
    model = AutoModelForImageTextToText.from_config(config)
    model.save_pretrained(tmp_path)
    with opened(tmp_path) as engine:
        assert engine.stack["packed"]
        [*_, prompt], [*_, reply] = repeatable_replies(engine)
    expected = model(input_ids=torch.tensor([prompt])).logits[0, -1].log_softmax(0).max()
    assert reply.logprobs[0] == pytest.approx(expected.item(), abs=1e-3)


@pytest.mark.parametrize("kind", ["qwen3", "gemma3_text"])
def test_unwritten_cache_is_never_read(tmp_path, monkeypatch, kind):
    def poisoned(like, count):
        return like.new_full((count, *like.shape[1:]), torch.nan)

    monkeypatch.setattr(pages, "_unwritten", poisoned)
    with opened(save_tiny(tmp_path, kind, **PACKED[kind])) as engine:
        repeatable_replies(engine)


def test_a_block_stays_whole_where_a_part_would_round_otherwise(tmp_path, monkeypatch):
    def fickle(_kernel, queries, keys):
        flipped = queries.shape[1] < 100
        return iter(queries.flip(2) @ keys.flip(1) if flipped else queries @ keys)

    monkeypatch.setattr(blocks, "_scores", fickle)
    monkeypatch.setattr(blocks, "_may_shrink", blocks._may_shrink.__wrapped__)
    with opened(save_tiny(tmp_path, "qwen3")) as engine:
        assert engine.stack["packed"]
        repeatable_replies(engine)
