"""Choosing and claiming GPUs. The cards are described here; the locks and the store are real."""

import json
import os
from contextlib import closing
from functools import partial

import anyio
import pytest

from sov33 import BadInput, Options, gpus
from sov33.backends.base import ModelSpec
from sov33.backends.local import choosing, placing
from sov33.runs.worker.host import Host
from sov33.runs.worker.recorder import Recorder
from sov33.store import locks, workers
from sov33.store.db import opened


@pytest.fixture
def cards(monkeypatch):
    found = [gpus.Gpu(f"GPU-{n}", "Card", (9, 0), 80, 70 + n, 0, str(n)) for n in range(4)]
    monkeypatch.setattr(gpus, "visible", lambda: found)
    monkeypatch.setattr(placing, "find_spec", lambda name: name)
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"):
        monkeypatch.setenv(name, "")
    return found


@pytest.mark.parametrize(
    ("given", "placed"),
    [
        ({}, ("vllm", "cuda", 1, 1)),
        ({"device": "cpu"}, ("torch", "cpu", 1, 1)),
        ({"dtype": "float32"}, ("torch", "cuda", 1, 1)),
        ({"gpus": "all"}, ("vllm", "cuda", 1, 4)),
        ({"gpus": "4", "tp": 2}, ("vllm", "cuda", 2, 2)),
        ({"gpus": "1,3", "dp": 1}, ("vllm", "cuda:1,3", 2, 1)),
        (
            {"tp": 16, "engine_args": {"distributed-executor-backend": "ray"}},
            ("vllm", "cuda", 16, 1),
        ),
    ],
)
def test_placement(cards, given, placed):
    found = placing.place(Options(**given))
    assert tuple(found[name] for name in ("backend", "device", "tp", "dp")) == placed


def test_an_old_gpu_gets_the_torch_backend(cards):
    cards[:] = [gpus.Gpu("GPU-0", "T4", (7, 5), 16, 16, 0, "0")]
    assert placing.place(Options())["backend"] == "torch"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tp": 8}, "takes 8 GPUs"),
        ({"gpus": "3", "tp": 2}, "not the 3 GPUs"),
        ({"gpus": "0,4"}, "no GPU"),
        ({"gpus": "2", "backend": "torch"}, "need the vllm backend"),
        ({"engine_args": {"load_format": "dummy"}}, "sets the engine argument"),
        ({"engine_args": {"trust-remote-code": True}}, "sets the engine argument"),
        ({"engine_args": {"device_ids": [1]}}, "sets the engine argument"),
        ({"engine_args": {"pipeline_parallel_size": 2}}, "Use --tp on one machine"),
        ({"engine_args": {"hf_token": "secret"}}, "sets the engine argument hf_token itself"),
    ],
)
def test_impossible_placement(cards, given, cause):
    with pytest.raises(BadInput, match=cause):
        placing.place(Options(**given))


@pytest.mark.anyio
async def test_a_job_waits_for_enough_gpus_and_says_for_whom(cards):
    spec = ModelSpec(name="big", backend="vllm", device="cuda", tp=3)
    with opened() as db, closing(Recorder()) as recorder:
        alive = locks.take("first")
        workers.add(db, "first", "earlier-model", None, 0)
        async with anyio.create_task_group() as group:
            first, second = (Host(name, db, recorder, group) for name in ("first", "second"))
            workers.set_device(db, "first", "busy", await first._claim_gpus(spec))
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "1,2,3"
            group.start_soon(second._claim_gpus, spec)
            await anyio.wait_all_tasks_blocked()
            assert second.activity[0] == "Waiting for the GPU, which is running earlier-model"
            assert not locks.held("GPU-0")
            first.release()
        assert locks.held("GPU-3")
        second.release()
        os.close(alive)


def test_a_vllm_that_ignores_an_adapters_own_scales_is_not_given_it(cards, tmp_path, monkeypatch):
    for name in ("config.json", "model.safetensors", "adapter/adapter_model.safetensors"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    config = {"peft_type": "LORA", "r": 8, "lora_alpha": 8, "alpha_pattern": {"q_proj": 32}}
    (tmp_path / "adapter/adapter_config.json").write_text(json.dumps(config))
    choose = partial(choosing.choose_model, str(tmp_path / "adapter"), Options(base=str(tmp_path)))
    monkeypatch.setattr(choosing, "version", lambda _: "0.36.0")
    assert choose().backend == "vllm"
    monkeypatch.setattr(choosing, "version", lambda _: "0.26.0")
    with pytest.raises(BadInput, match="one scale"):
        choose()
