"""The manual's examples run as written, on small samples and stand-ins for servers and models.

Those that need GPUs are only parsed (test_docs.py). Slurm's and the verifier's have own tests.
"""

import json
import shutil
from pathlib import Path

import pytest

import sov33
from sov33 import settings
from sov33.trigger.pushes import Suite
from tests import in_process
from tests.commands import cli, result, results
from tests.conftest import SMOL
from tests.hub_stand_in import HubStandIn
from tests.manual import blocks, python, shell
from tests.scripted_server import ScriptedServer
from tests.trust.test_hsm import PIN, hsm  # noqa: F401
from tests.typesafe_mock import TypeSafeMock


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with ScriptedServer("m\nRating: [[8]]\nAnswer: 8") as server:
        yield server


@pytest.fixture
def hub(shared, monkeypatch):
    with HubStandIn(shared) as hub:
        hub.use_here(monkeypatch)
        yield hub


def configure(models=None, **options):
    lines = ["[run]", *(f"{name} = {json.dumps(value)}" for name, value in options.items())]
    lines += ["[models]", *(f'"{name}" = "{it}"' for name, it in (models or {}).items())]
    Path("sov33.toml").write_text("\n".join(lines))


def sealed():
    runs = result("ls")
    assert {run["state"] for run in runs} == {"sealed"}
    return sorted(run["bench"] for run in runs)


def test_readme(hub, server):
    configure(base_url=server.url)
    newest = "$(sov33 ls | awk 'NR == 2 {print $1}')"
    assert "32 questions match the official data" in shell("README.md", {"3fa9": newest})


def test_running(smol):
    assert python("running.md").endswith("passed\n")
    Path("sov33.toml").write_text(*blocks("running.md", "toml"))
    assert settings.load().resolve("sov33_large", sov33.Options())[1].tp == 2


def test_own_benchmarks(server):
    configure(base_url=server.url)
    Path("quiz.csv").write_text(*blocks("own-benchmarks.md", "csv"))
    Path("quiz.toml").write_text(*blocks("own-benchmarks.md", "toml"))
    assert "50.00%" in shell("own-benchmarks.md")


def test_servers(shared, server):
    configure(n=2, data=f"{shared}/data", base_url=server.url, judge_url=server.url)
    Path("replies.jsonl").write_text(*blocks("servers.md", "json"))
    judged = result("run", "MODEL", "mt_bench")["run_id"]
    local = {f"{host}:8000": server.url.split("/")[2] for host in ("localhost", "node1")}
    with ScriptedServer(server.script) as other:
        local |= {it: other.url.split("/")[2] for it in ("node2:8000", "localhost:8001")}
        assert "claude-sonnet-5" in shell("servers.md", local | {"3fa9": judged})
    assert set(sealed()) == set(sov33.benchmarks.GENERATIVE)


def test_choice_and_data(hub, smol, monkeypatch):
    from tests.backends.tiny_nanojev import save_checkpoint

    configure({"Qwen/Qwen3-1.7B": smol, "Qwen/Qwen3-1.7B-Base": smol}, n=1)
    save_checkpoint(Path("NanoJev"))
    with TypeSafeMock() as service:
        monkeypatch.setenv("TYPESAFE_BASE_URL", service.env["TYPESAFE_BASE_URL"])
        swaps = {"de,ja": "zh,ja", "--language all": "--language ja,zh", "cuda:0": "cpu"}
        printed = shell("choice.md", swaps | {"...": service.env["TYPESAFE_API_KEY"]})
    assert "NanoJev, protocol choice: coverage is incomplete" in printed
    assert len(json.loads(Path("report.json").read_text())["measured"]) == 2
    assert len(sealed()) == 7
    assert "1,172 of arc_challenge" in shell("data.md")


def test_releases(hub, shared, server):
    configure(n=2, data=f"{shared}/data", base_url=server.url, judge_url=server.url)
    cli("run", "./released", "gsm8k")
    printed = shell("releases.md", {"./released": "./released || test $? = 1"})
    for words in "Nothing was run", "exact McNemar", "is a sample: 2 of", "| gsm8k | accuracy |":
        assert words in printed

    gates, trigger = blocks("releases.md", "toml")
    support = '[benchmarks.support]\ndata = "s.csv"\nprompt = "{q}"\ngrader = "exact"\nanswer = "a"'
    Path("sov33.toml").write_text(f"{gates}\n{trigger}\n{support}")
    assert sov33.policy().chosen == ["gsm8k", "mt_bench", "support:exact"]
    assert settings.section("trigger", Suite).benchmarks == ["gsm8k", "ifeval"]


def test_arena(shared, server):
    shutil.copy(shared / "data/arena/votes_140k_sample.jsonl", "votes.jsonl")
    configure(base_url=server.url)
    for model in ("one", "other"):
        in_process.run("starter", server, model=model, n=1)
    printed = shell("arena.md")
    for words in "RANK", "Entered as anon-", "--- reply B", "Leaderboard on Arena":
        assert words in printed
    assert "gemini" in python("arena.md")


def test_trust(smol, hsm):  # noqa: F811
    (run,) = results("run", SMOL, "starter", "--n", 2, "--max-tokens", 4, "--out", "results")
    Path("public-keys.txt").write_text(result("keys")["verify_key"])
    printed = shell("trust.md", {"3fa9": run["run_id"]}, without="--hsm|pip ")
    assert "1/1 quorum" in printed and "revoked" in printed
    swaps = {"...": PIN, "/usr/lib/softhsm/libsofthsm2.so": hsm[1], "--token sov33": "--token lab"}
    assert " hsm " in shell("trust.md", swaps | {"create lab": "create vault"}, only="--hsm")


def test_clusters(shared, server):
    configure(n=1, data=f"{shared}/data", judge_url=server.url)
    with ScriptedServer(server.script) as other:
        nodes = {"http://node1:8000": server.url, "http://node2:8000": other.url}
        shell("clusters.md", nodes, only="--base-url")
    assert len(sealed()) == 7
