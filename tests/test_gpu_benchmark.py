"""`make bench-gpu`, rehearsed on vLLM's real engine on the CPU."""

import os
import re
import subprocess
import venv
from pathlib import Path

import pytest

from tests.backends import real_vllm
from tests.conftest import need

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / ".venv-peers"


@pytest.mark.full
@pytest.mark.timeout(2400)
def test_every_row_runs_and_the_peer_gets_our_prompts(shared, smol, tmp_path):
    need(PEERS.exists(), "lm-eval is not installed in .venv-peers")
    options = real_vllm.on_cpu()
    venv.create(both := tmp_path / "both")
    sites = (next(env.glob("lib/*/site-packages")) for env in (real_vllm.ENVIRONMENT, PEERS))
    below = "".join(f"import site; site.addsitedir({str(site)!r})\n" for site in sites)
    (next(both.glob("lib/*/site-packages")) / "below.pth").write_text(below)
    model = real_vllm.save_model(tmp_path / "model", smol)

    command = [options["python"], "-m", "tests.perf.gpu", model, shared / "data"]
    done = subprocess.run(
        [*command, both / "bin/python", "--rehearse"],
        cwd=ROOT,
        env=os.environ | options["env"],
        capture_output=True,
        text=True,
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    ratios = re.findall(r"^(\w+): SOV33 .*; (lm-eval|plain vLLM) .*x\)$", done.stdout, re.M)
    assert [work for work, _ in ratios] == ["gsm8k", "choice", "five", "gsm8k"]
    # On the CPU the peer's arithmetic is ours, so equal replies show equal prompts and limits.
    alike = re.findall(r"made (\d+) requests .* and (\d+) replies equal", done.stdout)
    assert alike == [("2", "2"), ("10", "10"), ("2", "2")]
    assert "warm: the first row took" in done.stdout
    assert "seven: 7 sealed" in done.stdout
    assert "0 false; the same stack, so the audit is exact" in done.stdout
