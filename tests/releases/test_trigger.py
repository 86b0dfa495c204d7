"""Real repositories and pushes. The model is a scripted server, or tiny real weights."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

import sov33
from sov33 import trigger
from sov33.errors import Error
from sov33.runs import jobs
from sov33.trigger import planning, reusing, snapshots
from sov33.trigger.pushes import Contents
from sov33.trigger.repository import git as run_git
from tests.conftest import need
from tests.receipts.drafts import invoke
from tests.releases.conftest import knows
from tests.scripted_server import Fail, ScriptedServer

SETTINGS = """
[trigger]
model = "ours"
benchmarks = ["starter", "faq"]
[gates.starter]
min = 0.5
[benchmarks.faq]
data = "faq.csv"
prompt = "{q}"
answer = "a"
grader = "exact"
"""
FILES = {"sov33.toml": SETTINGS, "faq.csv": "q,a\nping,pong\n", "serve.py": "", "README.md": ""}


def git(*args, cwd="."):
    done = subprocess.run(["git", *map(str, args)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return (done.stdout + done.stderr).strip()


def commit(files, *flags):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    git("add", "-A")
    git("commit", "-qm", "Change", *flags)
    return git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def repository(project, monkeypatch, tmp_path):
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git("init", "-qb", "main")


@pytest.fixture
def in_process(monkeypatch):
    """The worker runs in the test's process, which spares a second of imports for each push."""
    monkeypatch.setattr(jobs, "detach", lambda lease: sov33.work(sov33.Job([], [], lease)))


@pytest.fixture
def origin(tmp_path):
    git("init", "-q", "--bare", "-b", "main", tmp_path / "model.git")
    git("remote", "add", "origin", tmp_path / "model.git")
    return tmp_path / "model.git"


@pytest.fixture
def server():
    def script(call):
        return "pong" if "ping" in call.prompt else knows(range(20))(call)

    with ScriptedServer(script) as server:
        yield server


def triggered(server, *args, code=0):
    done = invoke("trigger", *args, "--base-url", server.url, "--json", code=code)
    return [json.loads(line) for line in done.stdout.splitlines()]


def config(run_id):
    with sov33.Viewer() as viewer:
        return viewer.report(run_id).config


def settled(count):
    deadline = time.monotonic() + 120
    while len(found := trigger.history()) < count or found[0].state in ("waiting", "running"):
        assert time.monotonic() < deadline, found
        time.sleep(0.05)
    return found[0]


def test_a_commit_is_run_as_committed_and_unchanged_benchmarks_are_reused(server, in_process):
    sha = commit(FILES)
    Path("sov33.toml").write_text("not even = = TOML")
    status = git("status", "--porcelain"), Path(".git/index").read_bytes()
    (first,) = triggered(server, "run")
    assert status == (git("status", "--porcelain"), Path(".git/index").read_bytes())
    assert (first["state"], list(first["started"])) == ("passed", ["starter", "faq:exact"])
    assert config(first["started"]["starter"]).environment.git_sha == first["git_sha"] == sha
    assert "arena" in first["gate"]["left_out"]

    commit({"sov33.toml": SETTINGS.replace("{q}", "Say: {q}").replace("0.5", "0.9")})
    (second,) = triggered(server, "run", "--since", sha, code=1)
    assert second["reused"] == {"starter": first["started"]["starter"]}
    assert (list(second["started"]), second["state"]) == (["faq:exact"], "not passed")
    assert "starter: reused run" in invoke("trigger", "log", second["git_sha"][:7], code=1).output

    commit({"serve.py": "temperature = 2"})
    (third,) = triggered(server, "run", "--since", "HEAD~", code=1)
    assert not third["reused"]
    for text in "One.", "Two.":
        commit({"README.md": text})
        (documented,) = triggered(server, "run", "--since", "HEAD~", code=1)
        assert (documented["state"], documented["inherited"]) == ("skipped", "not passed")
    sov33.remove(first["started"]["starter"])
    assert list(triggered(server, "run", sha)[0]["started"]) == ["starter"]


@pytest.mark.parametrize(
    "path, starts",
    [
        ("README.md", False),
        ("docs/ünï code/plot.png", False),
        ("notes/log.txt", False),
        ("prompts/system.md", True),
        ("docs/persona.md", True),
        ("docs/faq.csv", True),
        ("merges.txt", True),
        ("serve.py", True),
    ],
)
def test_only_documentation_starts_nothing(path, starts):
    text = '[trigger]\nignore = ["notes/*"]\n[run]\nchat_template = "docs/persona.md"'
    before = commit({"sov33.toml": text})
    commit({path: "changed"})
    after = commit({"CHANGELOG": "The last commit of the push is not all of it."})
    contents = Contents(trigger.Repository("."), after)
    assert contents.may_differ_from(before) is starts


def test_an_unfinished_suite_fails_and_the_same_command_resumes_it(server, in_process):
    commit(FILES)
    working = server.script
    server.script = lambda call: Fail(422) if "15 + 10" in call.prompt else working(call)
    (first,) = triggered(server, "run", code=1)
    assert "incomplete" in first["message"]
    server.script, asked = working, len(server.calls)
    (second,) = triggered(server, "run")
    assert second["started"] == {"starter": first["started"]["starter"]}
    assert len(server.calls) == asked + 1


def test_polling_follows_real_pushes(server, origin, in_process):
    def poll(code=0):
        found = triggered(server, "poll", "--once", "--repo", origin.as_uri(), code=code)
        return [(it["branch"], it["state"], len(it["started"])) for it in found]

    assert poll() == []
    commit(FILES)
    git("push", "origin", "main")
    assert (poll(), poll()) == ([("main", "passed", 2)], [])
    commit({"README.md": "More."})
    git("push", "origin", "main", "main:side", "main:refs/tags/v1")
    assert poll() == [("main", "skipped", 0), ("side", "passed", 0)]
    commit({"faq.csv": "q,a\nping?,pong\n"}, "--amend")
    git("push", "--force", "origin", "main", ":side")
    assert poll() == [("main", "passed", 1)]
    commit({"sov33.toml": "[trigger"})
    git("push", "origin", "main")
    assert (poll(code=1), poll()) == ([("main", "error", 0)], [])
    assert "sov33.toml at" in invoke("trigger", "log").output


@pytest.mark.parametrize("kind", ["post-receive", pytest.param("pre-push", marks=pytest.mark.full)])
def test_the_hook_evaluates_a_push_in_the_background(server, origin, kind, tmp_path, monkeypatch):
    hooked = origin if kind == "post-receive" else Path(".git").absolute()
    earlier = f"#!/bin/sh\ncat >> {tmp_path}/heard\n"
    (hooked / "hooks" / kind).write_text(earlier)
    (hooked / "hooks" / kind).chmod(0o755)
    for _ in range(2):
        invoke("trigger", "install", "--repo", hooked, "--base-url", server.url)
    planted = f"open({str(tmp_path / 'ran')!r}, 'w')"
    commit(FILES | dict.fromkeys(["click.py", "sov33/__init__.py", "sitecustomize.py"], planted))
    sha = commit({"README.md": "Second."})
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("SOV33_HOME", str(tmp_path / "the pusher's"))
        assert f"main: evaluating {sha[:12]}" in git("push", "origin", "main", "main:refs/tags/v1")
    outcome = settled(1)
    assert outcome.state == "passed", outcome
    assert config(outcome.started["starter"]).environment.git_sha == sha
    commit({"README.md": "Third."})
    assert "only documentation changed" in git("push", "origin", "main", ":refs/tags/v1")
    assert len(trigger.history()) == 2 and not (tmp_path / "ran").exists()
    assert sha in (tmp_path / "heard").read_text()
    invoke("trigger", "install", "--repo", hooked, "--remove")
    assert (hooked / "hooks" / kind).read_text() == earlier


def test_a_deleted_or_unlisted_branch_starts_nothing():
    sha, zeros = commit({"sov33.toml": '[trigger]\nbranches = ["release/*"]'}), "0" * 40
    lines = [f"{sha} {zeros} refs/heads/release/1", f"{zeros} {sha} refs/heads/wip"]
    (said,) = trigger.receive(trigger.Repository("."), "post-receive", lines, [])
    assert "wip is not among" in said


@pytest.mark.parametrize(
    "line", ['judge_url = "{url}"', 'engine_args = {{a = "b"}}', "trust_remote_code = true"]
)
def test_a_push_cannot_redirect_keys_or_run_code(server, line):
    commit(FILES | {"sov33.toml": f"[run]\n{line.format(url=server.url)}\n{SETTINGS}"})
    (outcome,) = triggered(server, "run", code=1)
    assert outcome["state"] == "error" and "sov33.toml cannot" in outcome["message"]
    assert not server.calls


def test_a_push_chooses_neither_the_key_nor_where_to_write(server, in_process, tmp_path):
    commit(FILES | {"sov33.toml": f'[run]\nkey = "demo"\nout = "{tmp_path}/out"\n{SETTINGS}'})
    assert triggered(server, "run")[0]["state"] == "passed" and not (tmp_path / "out").exists()


def test_head_is_that_of_the_working_tree_given(tmp_path):
    first, _ = commit({"a": "1"}), commit({"a": "2"})
    git("worktree", "add", tmp_path / "other", first)
    assert trigger.Repository(str(tmp_path / "other")).commit("HEAD") == first


def test_bad_arguments_are_refused(tmp_path):
    commit(FILES)
    for args, words in [
        (["run", "--repo", tmp_path], "as a repository"),
        (["run", "--repo", "nowhere"], "no folder nowhere"),
        (["run", "v9"], "no commit 'v9'"),
        (["install", "--base-url", "http://me:secret@127.0.0.1/v1"], "may not hold"),
        (["poll", "--once", "--repo", "http://me:secret@127.0.0.1:9/m.git"], "credential helper"),
        (["install", "--remove"], "not SOV33's hook"),
    ]:
        assert words in invoke("trigger", *args, code=2).stderr
    git("config", "core.hooksPath", ".husky")
    assert ".husky" in invoke("trigger", "install", code=2).stderr


def pointer(content):
    oid = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


def filled(source):
    repository = trigger.Repository(str(source))
    repository.update()
    sha = repository.commit("HEAD")
    folder = snapshots.check_out(repository, sha)
    contents = Contents(repository, sha)
    snapshots.fill_pointers(
        repository, sha, contents, folder, lambda path: planning.is_input(path, [folder], [])
    )
    return folder


def test_a_pointer_is_never_taken_for_weights():
    others = dict.fromkeys(["old/model.safetensors", "pytorch_model.bin", "q4.gguf"], pointer(b"x"))
    commit({"model.safetensors": pointer(b"weights"), **others})
    with pytest.raises(sov33.Error, match=r"model\.safetensors is a Git LFS pointer"):
        filled(".")
    oid = hashlib.sha256(b"weights").hexdigest()
    (stored := Path(".git/lfs/objects", oid[:2], oid[2:4], oid)).parent.mkdir(parents=True)
    stored.write_bytes(b"weigh")
    with pytest.raises(sov33.Error, match="damaged"):
        filled(".")
    stored.write_bytes(b"weights")
    assert (filled(".") / "model.safetensors").read_bytes() == b"weights"


def test_git_lfs_fetches_only_the_model(origin):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    git("lfs", "install")
    git("lfs", "track", "*.safetensors")
    commit({"model.safetensors": "new", "old/model.safetensors": "old"})
    git("push", "origin", "main")
    assert (filled(origin) / "model.safetensors").read_text() == "new"
    assert (filled(origin.as_uri()) / "model.safetensors").read_text() == "new"
    mirror = trigger.Repository(origin.as_uri()).git_dir
    assert len(list(mirror.glob("lfs/objects/*/*/*"))) == 1


def test_each_file_of_a_model_and_its_stack_decide_reuse(project, monkeypatch):
    from sov33.backends.base import ModelSpec

    def digest(**fields):
        spec = ModelSpec(name="m", backend="torch", device="cpu", folder=str(project), **fields)
        return reusing.model_digest(spec, None)

    monkeypatch.setattr(reusing, "distributions", lambda: [])
    names = ["config.json", "model.safetensors", "tokenizer.json", "generation_config.json"]
    commit(dict.fromkeys(names, ""))
    seen = [digest()]
    for name in [*names, "chat_template.jinja"]:
        Path(name).write_text("{}")
        seen.append(digest())
    Path("train.py").write_text("")
    assert digest() == seen[-1]
    seen.append(digest(dtype="float16"))
    monkeypatch.setattr(reusing.platform, "python_version", lambda: "9")
    assert len({*seen, digest()}) == len(seen) + 1


@pytest.mark.full
def test_the_actions_example_gates_real_weights_in_lfs(smol, origin, tmp_path):
    need(shutil.which("git-lfs"), "git-lfs is not installed")
    git("lfs", "install")
    git("lfs", "track", "*.safetensors")
    shutil.copytree(smol, ".", dirs_exist_ok=True)
    text = '[run]\nmax_tokens = 4\n[gates]\nonly = ["starter"]\n[gates.starter]\nmin = '
    example = Path(__file__).parents[2] / "examples/github-actions.yml"
    step = yaml.safe_load(example.read_text())["jobs"]["gate"]["steps"][1]

    def job(before, bar):
        sha, runner = commit({"sov33.toml": text + bar}), tmp_path / f"runner {bar}"
        git("push", "origin", "main")
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "GIT_LFS_SKIP_SMUDGE": "1",
            "GITHUB_SHA": sha,
            "BEFORE": before,
            "GITHUB_REF_NAME": "main",
            "RUNNER_TEMP": str(runner),
            "GITHUB_STEP_SUMMARY": str(runner / "summary.md"),
        }
        clone = ["git", "clone", "-q", origin.as_uri(), tmp_path / "model"]
        shutil.rmtree(clone[-1], ignore_errors=True)
        subprocess.run(clone, env=env, check=True)
        runner.mkdir()
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        code = subprocess.run(shell, cwd=clone[-1], env=env).returncode
        return sha, code, (runner / "summary.md").read_text()

    sha, code, summary = job("0" * 40, "0")
    assert code == 0 and "**PASSED" in summary
    assert json.loads(invoke("gate", smol, "--json").stdout)["passed"]
    _, code, summary = job(sha, "1")
    assert code == 1 and "reused run" in summary and "| starter | failed |" in summary


def test_a_login_is_removed_before_a_long_error_is_shortened(tmp_path):
    with pytest.raises(Error, match=r"127\.0\.0\.1/m\.git") as raised:
        run_git(tmp_path, "init", f"--from=http://me:{'secret' * 60}@127.0.0.1/m.git")
    assert "secret" not in str(raised.value)
