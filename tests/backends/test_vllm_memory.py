"""Running out of GPU memory: before vLLM starts, while it starts, and in a run."""

import json
import time
from contextlib import suppress

import psutil
import pytest

from sov33 import gpus
from sov33.backends.engine import EngineSettings
from sov33.backends.vllm import failures
from sov33.backends.vllm.arguments import GIB, arguments
from sov33.errors import OutOfMemory
from tests.backends.real_vllm import family_of, on_cpu, save_model, survivors
from tests.commands import result, wait_for


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """The arguments for 30 GiB of weights, on 80 GiB cards with so much free."""
    (tmp_path / "config.json").write_text(json.dumps({"dtype": "bfloat16"}))
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.truncate(30 * GIB)

    def on(*free, **settings):
        cards = [gpus.Gpu("GPU-0", "Card", (9, 0), 80 * GIB, gib * GIB, 0, "0") for gib in free]
        monkeypatch.setattr(gpus, "visible", lambda: cards)
        return arguments(EngineSettings(tmp_path, "bfloat16", "cuda", 4096, **settings))

    return on


def test_vllm_gets_only_what_the_fullest_card_has_free(plan):
    assert plan(80)["gpu_memory_utilization"] == 0.9
    assert plan(80, 41.5, dp=2)["gpu_memory_utilization"] == 0.5
    assert plan(21.5, 80, tp=2)["gpu_memory_utilization"] == 0.25


def test_weights_that_cannot_fit_are_refused_before_vllm_starts(plan):
    with pytest.raises(OutOfMemory, match=r"take 30\.0 GiB, and the Card has 20\.0 GiB"):
        plan(21.5)
    assert plan(21.5, engine_args={"cpu_offload_gb": 20})["gpu_memory_utilization"] == 0.25
    with pytest.raises(OutOfMemory, match=r"has 0\.0 GiB"):
        plan(1, engine_args={"cpu_offload_gb": 20})


@pytest.mark.parametrize(
    "cause",
    [
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "RuntimeError: CUDA_ERROR_OUT_OF_MEMORY",
        "torch.OutOfMemoryError: in vllm/model_executor/layers/batch_invariant.py",
    ],
)
def test_each_librarys_wording_is_understood(cause):
    assert type(failures.at_start(cause)) is type(failures.in_a_run(cause)) is OutOfMemory


@pytest.fixture
def job(smol, tmp_path):
    return "run", save_model(tmp_path / "model", smol), "starter", "--n", 3, "--max-tokens", 10


@pytest.mark.full
@pytest.mark.parametrize(
    ("fault", "flags", "message"),
    [
        ("init_device", (), "Another program took or freed GPU memory"),
        ("load_model", (), "The GPU ran out of memory while the model loaded"),
        ("load_model 1", ("--tp", 2), "The GPU ran out of memory while the model loaded"),
        ("determine_available_memory", ("--dp", 2), "The GPU ran out of memory while"),
        ("compile_or_warm_up_model", (), "The GPU ran out of memory while the model loaded"),
        ("execute_model 1", ("--tp", 2), "The GPU ran out of memory. Stop what else"),
        ("", ("--engine-arg", "kv_cache_memory_bytes=1"), "The model leaves no GPU memory"),
    ],
)
def test_a_start_that_fails_says_why_and_leaves_no_process(job, tmp_path, fault, flags, message):
    (switch := tmp_path / "fault").write_text(fault)
    started = result(*job, *flags, "--backend=vllm", "--detach", **on_cpu(VLLM_ON_CPU_FAULT=switch))
    failed, family = until_it_stops(started["run_id"])
    assert failed.state == "failed" and failed.message.startswith(message)
    assert len(family) > 2 and not survivors(family)


@pytest.mark.full
def test_memory_that_runs_out_in_a_run_costs_no_row(job, tmp_path):
    options = on_cpu(VLLM_ON_CPU_FAULT=(switch := tmp_path / "fault"))
    run_id = result(*job, "--backend=vllm", "--concurrency", 1, "--detach", **options)["run_id"]
    wait_for(run_id, lambda run: run.done or not run.active)
    switch.write_text("execute_model")
    failed, family = until_it_stops(run_id)
    assert failed.state == "failed" and failed.message.startswith("The GPU ran out of memory.")
    assert 0 < failed.done < 3 and not survivors(family)

    again = result(*job, "--backend=vllm", **on_cpu())
    assert again["run_id"] == run_id
    assert again["content_root"] == result(*job, "--backend=torch")["content_root"]


@pytest.mark.full
def test_a_reply_that_outgrows_the_cache_fails_and_is_never_cut(job):
    cache = f"kv_cache_memory_bytes={7 * 32 * 1024}"  # Seven blocks, at 1 KiB a token.
    flags = "--backend=vllm", "--engine-arg", cache, "--engine-arg", "block_size=32", "--n", 1
    run = result(*job, "--max-tokens", 300, *flags, code=1, **on_cpu())
    assert run["state"] == "incomplete"
    assert "tokens that the GPU's free memory holds" in run["message"]


def until_it_stops(run_id):
    """The run, and every process that its worker had meanwhile."""
    family = set()

    def stopped(run):
        if run.pid:
            with suppress(psutil.NoSuchProcess):
                family.update(family_of(run.pid))
        time.sleep(0.5)
        return not run.active

    return wait_for(run_id, stopped, 600), list(family)
