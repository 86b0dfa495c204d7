"""What cannot work says why, in a line, and says what to do."""

import json
import shutil
import sqlite3

import pytest

from tests import in_process
from tests.commands import cli, result, wait_for
from tests.hub_stand_in import HubStandIn
from tests.scripted_server import ScriptedServer


@pytest.fixture
def hub(shared, tmp_path):
    with HubStandIn(shared) as stand_in:
        stand_in.env["HF_HOME"] = str(tmp_path / "hf")
        yield stand_in


def refusal(*args, code=2, **options):
    (line,) = cli(*args, code=code, **options).stderr.splitlines()
    assert len(line) < 400
    return line


def test_a_missing_or_gated_model_or_no_network(hub):
    hub.gated.add("acme/secret")
    assert "no folder, alias or public Hub model" in refusal(
        "run", "acme/typo", "starter", env=hub.env
    )
    assert "gated. Accept its terms" in refusal("run", "acme/secret", "starter", env=hub.env)
    assert "no folder ./typo" in refusal("run", "./typo", "starter")
    hub.stop()
    assert "Cannot reach the Hub" in refusal("run", "acme/model", "starter", env=hub.env, code=1)
    assert result("ls") == []


def test_gsm8k_comes_from_the_hub_once_and_reports_each_split(hub):
    with ScriptedServer("Answer: 18") as server:
        job = ("run", "served", "gsm8k", "--split", "all", "--n", 40, "--base-url", server.url)
        first = result(*job, env=hub.env)
        hub.stop()
        assert result(*job, env=hub.env)["root_chain"] == first["root_chain"]
    assert first["n_available"] == 1319 + 7473
    splits = first["groups"]["split"]
    assert splits["test"]["n"] == 6 and splits["train"]["n"] == 34
    assert first["metrics"]["accuracy"] == splits["test"]["metrics"]["accuracy"]
    assert "match the official data" in cli("verify", first["run_id"]).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--n", 0), "--n is not valid"),
        (("--temperature", "nan"), "--temperature is not valid"),
        (("--backend", "tpu"), "--backend is not valid"),
        (("--protocol", "mine"), "no protocol 'mine'"),
        (("--samples", 4, "--temperature", 0), "Greedy samples"),
        (("--key", "nobody"), "nobody"),
        (("--device", "cuda:99"), "no GPU cuda:99"),
        (("--chat-template", "absent.jinja"), "absent.jinja"),
        (("--out", "/dev/null/x"), "Cannot write to"),
    ],
)
def test_bad_flags(smol, flags, cause):
    assert cause in refusal("run", smol, "starter", *flags)


def test_a_bad_data_file_is_named_with_its_line(smol, tmp_path):
    data = tmp_path / "test.jsonl"
    data.write_text('{"question": "1 + 1?", "answer": "#### 2"}\n{"question": "2 + \n')
    line = refusal("run", smol, "gsm8k", "--data", data)
    assert str(data) in line and "line 2" in line
    assert result("ls") == []


def test_too_little_memory_then_changed_weights(smol, tmp_path):
    model = shutil.copytree(smol, tmp_path / "model")
    config = json.loads((smol / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"intermediate_size": 10**9}))
    said = cli("run", model, "starter", "--concurrency", 1, code=1).stderr
    assert "GB of memory" in said and "smaller model" in said

    (model / "config.json").write_text(json.dumps(config))
    (failed,) = result("ls")
    run_id = result("resume", failed["run_id"], "--detach")["run_id"]
    wait_for(run_id, lambda run: run.done or not run.active)
    cli("pause", run_id)
    (paused,) = result("ls")
    with (model / "model.safetensors").open("r+b") as weights:
        weights.seek(-2, 2)
        weights.write(b"\x00\x3f")
    assert "this changed: model.weights" in cli("resume", run_id, code=1).stderr
    assert result("ls")[0]["done"] == paused["done"] > 0


def test_a_store_from_a_newer_release_or_another_host_is_left_alone(home):
    cli("ls")
    (home / "host").write_text("another boot")
    assert "Another host" in refusal("ls", code=1)
    (home / "host").unlink()
    sqlite3.connect(home / "sov33.db").execute("PRAGMA user_version = 999").connection.close()
    assert "newer release" in refusal("ls", code=1)


def test_a_row_that_no_verifier_would_read_is_not_signed(tmp_path):
    with ScriptedServer("x" * 2**23) as server:
        data = in_process.sums(tmp_path, 1)
        report, _ = in_process.run("gsm8k", server, data=data, samples=8)
    assert (report.run.state, report.run.done) == ("failed", 0)
    assert "over a receipt's limit of 64 MiB" in report.run.message
