"""The real vLLM engine, on the CPU through tests/vllm_on_cpu."""

import json
import shutil
from pathlib import Path

import psutil

from tests.backends.tiny_models import save_tiny
from tests.conftest import need

ENVIRONMENT = Path(__file__).resolve().parents[2] / ".venv-vllm"
VOCABULARY = 1024


def on_cpu(**variables):
    """The options with which `cli` runs vLLM."""
    need(
        any(ENVIRONMENT.glob("lib/*/site-packages/vllm")), "`make test` installs vLLM on Linux x86"
    )
    variables |= {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # Or each process compiles vLLM's source again.
    return {"python": ENVIRONMENT / "bin/python", "env": variables}


def save_model(folder, smol):
    """Tiny random weights. The tokenizer is cut, as Triton's interpreter pays for each entry."""
    save_tiny(folder, "qwen3", vocab_size=VOCABULARY, max_position_embeddings=4096)
    shutil.copy(smol / "tokenizer_config.json", folder)
    whole = json.loads((smol / "tokenizer.json").read_text())
    bpe = whole["model"]
    bpe["vocab"] = {token: id_ for token, id_ in bpe["vocab"].items() if id_ < VOCABULARY}
    bpe["merges"] = [pair for pair in bpe["merges"] if pair.replace(" ", "") in bpe["vocab"]]
    (folder / "tokenizer.json").write_text(json.dumps(whole))
    return folder


def environment_of(run):
    return json.loads(Path(run["run_dir"], "config.json").read_text())["environment"]


def family_of(pid):
    worker = psutil.Process(pid)
    return [worker, *worker.children(recursive=True)]


def listening(family):
    """The addresses, without their ports."""
    sockets = (socket for process in family for socket in process.net_connections())
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


def survivors(family):
    _, left = psutil.wait_procs(family, timeout=15)
    return [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
