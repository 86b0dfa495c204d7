"""Whole runs on the real vLLM engine, with one process and with several."""

import os
import signal
import subprocess

import pytest

from tests import adapters
from tests.backends.real_vllm import (
    environment_of,
    family_of,
    listening,
    on_cpu,
    save_model,
    survivors,
)
from tests.commands import cli, command, result, stop_workers, wait_for


def run_and_kill_the_worker(*job):
    """Meanwhile nothing listens beyond loopback, and afterwards no process is left."""
    run_id = result(*job, "--backend", "vllm", "--keep-warm", 5, "--detach", **on_cpu())["run_id"]
    pid = wait_for(run_id, lambda run: run.pid or not run.active).pid
    worker = family_of(pid)[0]
    try:
        run = result("watch", run_id)
        family = family_of(pid)
        addresses = listening(family)
    finally:
        worker.kill()
    assert len(family) > 1
    assert not survivors(family)
    assert addresses <= {"127.0.0.1", "::1"}
    return run


def test_vllm_signs_the_same_rows_as_torch_and_dies_with_its_worker(smol):
    job = ("run", smol, "starter", "--n", 3, "--max-tokens", 10, "--dtype", "float32")
    run = run_and_kill_the_worker(*job)
    cli("verify", run["run_dir"])
    assert environment_of(run)["stack"]["backend"] == "vllm"
    assert environment_of(run)["repeatability"]["generation"] == "exact"
    assert run["content_root"] == result(*job, "--backend", "torch")["content_root"]


@pytest.mark.full
@pytest.mark.parametrize("flag", ["--dp", "--tp"])
def test_several_processes_sign_the_same_rows_and_die_with_their_worker(smol, tmp_path, flag):
    job = ("run", save_model(tmp_path / "m", smol), "starter", "--n", 4, "--max-tokens", 4)
    run = run_and_kill_the_worker(*job, flag, 2)
    assert run["content_root"] == result(*job, "--backend", "torch")["content_root"]
    if flag == "--dp":
        assert environment_of(run)["repeatability"]["generation"] == "exact"
        assert "the audit is exact" in cli("audit", run["run_id"], **on_cpu()).stdout


@pytest.mark.full
def test_an_adapter_chooses_and_scores_options_as_on_torch(smol, shared, tmp_path):
    adapters.train(save_model(tmp_path / "m", smol), tmp_path / "adapter")
    job = ("run", tmp_path / "adapter", "hellaswag", "--data", shared / "data", "--n", 3)
    jobs = [(*job, "--protocol", protocol) for protocol in ("likelihood", "choice")]
    try:
        runs = [result(*job, "--backend=vllm", "--keep-warm", 5, **on_cpu()) for job in jobs]
    finally:
        stop_workers()
    for job, run in zip(jobs, runs, strict=True):
        assert run["content_root"] == result(*job, "--backend=torch")["content_root"]


@pytest.mark.full
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_dying_engine_fails_the_run_and_no_reply_is_cut_short(smol, tmp_path, ending):
    job = ("run", save_model(tmp_path / "m", smol), "starter", "--n", 3, "--max-tokens", 10)
    started = result(*job, "--backend", "vllm", "--concurrency", 1, "--detach", **on_cpu())
    run_id = started["run_id"]
    family = family_of(wait_for(run_id, lambda run: run.done or not run.active).pid)
    max(family[1:], key=lambda child: child.memory_info().rss).send_signal(ending)

    failed = wait_for(run_id, lambda run: not run.active)
    assert failed.state == "failed" and "vLLM's engine stopped" in failed.message
    assert 0 < failed.done < 3
    resumed = result("resume", run_id, **on_cpu())
    assert resumed["content_root"] == result(*job, "--backend", "torch")["content_root"]


@pytest.mark.full
def test_ctrl_c_pauses_a_foreground_run_and_does_not_fail_it(smol, tmp_path):
    job = ("run", save_model(tmp_path / "m", smol), "starter", "--backend=vllm", "--foreground")
    options = on_cpu()
    with subprocess.Popen(
        command(*job, "--concurrency", 1, "--max-tokens", 10, python=options["python"]),
        env=os.environ | options["env"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as worker:
        run_id = worker.stderr.readline().split()[1]
        wait_for(run_id, lambda run: run.done or not run.active)
        family = family_of(worker.pid)
        os.killpg(worker.pid, signal.SIGINT)
        assert "Traceback" not in worker.stderr.read()
    assert wait_for(run_id, lambda run: not run.active).state == "paused"
    assert not survivors(family)
