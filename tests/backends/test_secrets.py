"""A key goes only to the service that it is for, and is kept nowhere."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

import sov33
from sov33.backends.endpoint.addresses import at_url
from sov33.store.db import opened
from tests.commands import cli, stop_workers, wait_for
from tests.in_process import number, resume, right, run, sums
from tests.scripted_server import Fail, ScriptedServer

KEYS = {
    "OPENAI_API_KEY": "secret-for-openai",
    "ANTHROPIC_API_KEY": "secret-for-anthropic",
    "TYPESAFE_API_KEY": "secret-for-typesafe",
    "SOV33_API_KEY": "secret-for-model",
    "SOV33_JUDGE_API_KEY": "secret-for-judge",
}
OTHER = {
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_ORG_ID": "secret-organization",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret-gateway\nAuthorization: Bearer secret-custom",
}


@pytest.fixture(autouse=True)
def vendor(home, monkeypatch):
    with ScriptedServer("[[5]]") as server:
        urls = {"OPENAI_BASE_URL": server.url, "ANTHROPIC_BASE_URL": server.origin}
        for name, value in (KEYS | urls).items():
            monkeypatch.setenv(name, value)
        yield server


def secrets_seen(server):
    return {value for call in server.calls for value in call.headers.values() if "secret" in value}


@pytest.mark.parametrize("own_keys", [True, False])
def test_other_servers_get_only_their_own_keys(shared, monkeypatch, vendor, own_keys):
    for name, value in OTHER.items():
        monkeypatch.setenv(name, value)
    if not own_keys:
        monkeypatch.delenv("SOV33_API_KEY")
        monkeypatch.delenv("SOV33_JUDGE_API_KEY")
    with ScriptedServer("Hi") as model, ScriptedServer("[[5]]") as judge:
        report, _ = run("mt_bench", model, data=shared / "data", n=1, judge_url=judge.url)
    assert report.root and not vendor.calls
    assert secrets_seen(model) == ({"Bearer secret-for-model"} if own_keys else set())
    assert secrets_seen(judge) == ({"Bearer secret-for-judge"} if own_keys else set())


def test_a_vendor_gets_its_own_key_and_its_prices_apply(tmp_path, vendor):
    report, _ = run("gsm8k", vendor, model="gpt-4", data=sums(tmp_path, 1))
    assert secrets_seen(vendor) == {"Bearer secret-for-openai"}
    usage = report.config.environment.usage
    assert usage["cost_usd"] == pytest.approx((usage["input_tokens"] * 30 + 60) / 1e6)


def test_only_openai_is_told_the_organization(shared, monkeypatch, vendor):
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organization")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "secret-admin")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "secret-token")
    with ScriptedServer("[[5]]") as anthropic:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.origin)
        run("mt_bench", vendor, data=shared / "data", n=1, judge="claude-sonnet-5")
    assert secrets_seen(vendor) == {"Bearer secret-for-openai", "secret-organization"}
    assert {seen.split()[-1] for seen in secrets_seen(anthropic)} == {"secret-for-anthropic"}
    assert "anthropic-version" in anthropic.calls[0].headers


def test_a_detached_worker_has_no_secret_or_address_in_its_arguments(shared, home):
    asked, seen = threading.Event(), threading.Event()

    def held(call):
        asked.set()
        seen.wait(60)
        return "Hi"

    with ScriptedServer(held) as model, ScriptedServer("[[5]]") as judge:
        job = ("run", "m", "mt_bench", "--data", shared / "data", "--n", 1, "--detach")
        run_id = cli(*job, "--base-url", model.url, "--judge-url", judge.url).stdout.strip()
        try:
            assert asked.wait(60)
            with opened() as db:
                worker = psutil.Process(*db.execute("SELECT pid FROM workers").fetchone())
            shown = str([it.cmdline() for it in (worker, *worker.children(recursive=True))])
            seen.set()
            assert wait_for(run_id, lambda run: not run.active).state == "sealed"
        finally:
            seen.set()
            stop_workers()
    assert "sov33.runs.worker" in shown
    assert "secret-" not in shown and "127.0.0.1" not in shown
    assert secrets_seen(model) and secrets_seen(judge)
    assert not [it for it in home.rglob("*") if it.is_file() and b"secret-for" in it.read_bytes()]


def test_an_address_that_only_looks_like_the_vendors_is_not(vendor):
    for url in (f"{vendor.origin}0/v1", f"{vendor.url}/other"):
        assert at_url(url, "--base-url").key == "secret-for-model"


def test_a_redirect_is_not_followed(tmp_path):
    with ScriptedServer(right) as elsewhere:
        moved = Fail(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        with ScriptedServer(moved) as server:
            report, _ = run("gsm8k", server, data=sums(tmp_path, 1))
    assert "HTTP 307" in report.run.message
    assert not elsewhere.calls


def test_a_key_that_a_server_quotes_is_kept_and_shown_nowhere(tmp_path, home):
    def quoting(call):
        key = call.headers["authorization"].split()[-1]
        return Fail(400, f"Bad {key}, or sk-secret***del") if number(call) else right(call)

    with ScriptedServer(quoting) as server:
        done = cli(
            "run", "m", "gsm8k", "--data", sums(tmp_path, 2), "--base-url", server.url, code=1
        )
    assert "Bad [key], or [key]" in done.stderr
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"Bad [key]" in kept
    assert b"secret-for" not in kept + (done.stdout + done.stderr).encode()


@pytest.mark.parametrize(
    "form",
    [
        "http://me:secret@127.0.0.1:{port}/v1",
        "http://127.0.0.1:{port}/v1?api_key=secret",
        "http://127.0.0.1:{port}/secret-for-judge/v1",
        "http://127.0.0.1:{port}/secret-for-typesafe/v1",
        "http://127.0.0.1:{port}/secret%2Dfor-model/v1",
        "http://127.0.0.1:{port}/sk-secret-that-is-in-no-variable/v1",
        "127.0.0.1:{port}/secret",
        "http://127.0.0.1:secret/v1",
    ],
)
def test_a_url_that_may_hold_a_secret_is_refused_unquoted(shared, home, monkeypatch, vendor, form):
    url, options = form.format(port=vendor.port), {"data": shared / "data", "n": 1}
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    unjudged, _ = run("mt_bench", vendor, **options)
    for attempt in (
        lambda: run("mt_bench", url, **options),
        lambda: run("mt_bench", vendor, judge_url=url, **options),
        lambda: resume(unjudged, judge_url=url),
    ):
        with pytest.raises(sov33.BadInput, match=r"^--(base|judge)-url") as refusal:
            attempt()
        assert "secret" not in str(refusal.value)
    assert not any(url.encode() in path.read_bytes() for path in home.glob("sov33.db*"))


def test_a_key_that_cannot_be_a_header_is_not_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("SOV33_API_KEY", "secret\nsecond line")
    with ScriptedServer(right) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 1))
    assert report.run.message == "SOV33_API_KEY holds characters that no key has. Set it again."


def test_a_mirrors_password_stays_out_of_the_log(tmp_path, home):
    class Mirror(BaseHTTPRequestHandler):
        """It has the configuration. The first listing fails, which the client warns of."""

        failures = iter([502])

        def do_HEAD(self):
            found = self.path.endswith("/config.json")
            self.send_response(200 if found else next(self.failures, 400))
            for header in ("Content-Length", "2"), ("ETag", '"1"'), ("X-Repo-Commit", "a" * 40):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://me:secret-password@127.0.0.1:{mirror.server_port}"
        env = {"HF_ENDPOINT": url, "HF_HOME": tmp_path / "hf", "HF_TOKEN": "secret-token"}
        said = cli("run", "acme/model", "starter", env=env, code=1).stderr
        mirror.shutdown()
    assert "acme/model" in said and "secret-" not in said
    assert not [it for it in home.rglob("*") if it.is_file() and b"secret-" in it.read_bytes()]
