"""A model that is not whole gets no score, and one that runs out of memory loses no row."""

import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from sov33.backends.local.backend import LocalBackend
from tests import in_process
from tests.backends.tiny_models import edit, save_tiny

UP = "model.layers.1.mlp.up_proj"


def cut_weights(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-9])


def cut_stop_tokens(folder):
    (folder / "generation_config.json").write_text('{"eos_token_id": [2,')


def tensors(change):
    def damage(folder):
        weights = load_file(folder / "model.safetensors")
        change(weights)
        save_file(weights, folder / "model.safetensors", {"format": "pt"})

    return damage


def config(**fields):
    return lambda folder: edit(folder / "config.json", **fields)


def break_tokenizer(folder):
    (folder / "tokenizer.json").write_text('{"added_tokens": []}')


@pytest.fixture
def folder(smol, tmp_path):
    folder = save_tiny(tmp_path / "model", "llama", vocab_size=49152)
    for path in smol.glob("tokenizer*.json"):
        shutil.copy(path, folder)
    return folder


def run(folder, **options):
    options = {"n": 1, "max_tokens": 2, "device": "cpu"} | options
    return in_process.run("starter", model=str(folder), **options)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut_weights, "model.safetensors is cut short or damaged"),
        (cut_stop_tokens, "generation_config.json is cut short or damaged"),
        (tensors(lambda all_: all_.pop(f"{UP}.weight")), f"such as {UP}.weight"),
        (tensors(lambda all_: all_.update({f"{UP}.scale": torch.ones(1)})), f"{UP}.scale"),
        (config(num_hidden_layers=1), "no place for the weights' model.layers.1."),
        (config(intermediate_size=64), "has the shape [64, 128], not [64, 64]"),
        (config(architectures=["LlamaForSequenceClassification"]), "not a causal language model"),
        (config(transformers_weights="other.safetensors"), "names its own weights"),
        (config(hidden_size="wide"), "Cannot read the settings or tokenizer"),
        (config(quantization_config={"quant_method": "gptq", "bits": 4}), "Cannot load the model"),
        (break_tokenizer, "Cannot read the settings or tokenizer"),
    ],
)
def test_the_run_fails_and_names_the_damage(folder, damage, cause):
    damage(folder)
    report, _ = run(folder)
    assert report.run.state == "failed" and cause in report.run.message


def test_what_training_leaves_behind_changes_no_reply(folder):
    clean, [expected] = run(folder)
    leftovers = {"return_dict": False, "attn_implementation": "flash_attention_2"}
    config(quantization_config=None, **leftovers)(folder)
    edit(folder / "generation_config.json", max_new_tokens=0, temperature=9.0, do_sample=True)
    tensors(lambda all_: all_.update({"v_head.summary.weight": torch.ones(1, 64)}))(folder)
    report, [row] = run(folder)
    assert row.samples == expected.samples
    assert report.config.environment.stack == clean.config.environment.stack


def test_a_run_that_runs_out_of_memory_keeps_its_rows_and_resumes(folder, monkeypatch):
    options = {"n": 6, "max_tokens": 5, "concurrency": 1}
    undisturbed, _ = run(folder, **options)
    asked, generate = [], LocalBackend.generate

    async def exhausting(backend, *args):
        asked.append(args)
        if len(asked) == 4:
            backend.engine.runner.step = lambda _: torch.empty(2**60, dtype=torch.uint8)
        return await generate(backend, *args)

    monkeypatch.setattr(LocalBackend, "generate", exhausting)
    failed, _ = run(folder, **options)
    assert failed.run.state == "failed" and "ran out of memory" in failed.run.message
    asked[:] = [None] * 10
    resumed, _ = in_process.resume(failed)
    assert len(asked) == 10 + 3
    assert resumed.root.root_chain == undisturbed.root.root_chain
