"""Servers that throttle, break, hang and die."""

import threading
import time
from email.utils import formatdate

import pytest

import sov33
from sov33.backends.endpoint import faults, pool
from sov33.backends.endpoint.addresses import Address
from sov33.backends.endpoint.server import MOST_BYTES
from sov33.errors import Error, ReplyImpossible
from tests.in_process import number, resume, right, run, sums
from tests.scripted_server import Break, Fail, Raw, Say, ScriptedServer

TOO_LONG = Fail(400, "This model's maximum context length is 512 tokens.")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(pool, "FIRST_WAIT", 0.005)


def asked(server, n):
    return sum(number(call) == n for call in server.calls)


def test_retry_after_is_obeyed_and_endless_throttling_is_an_error(tmp_path):
    times = []

    def script(call):
        if number(call) == 1:
            times.append(time.monotonic())
            return Fail(429, headers={"Retry-After": 1}) if call.attempt < 2 else right(call)
        return Fail(429, "Slow down") if number(call) == 2 else right(call)

    with ScriptedServer(script) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 4))
        assert times[1] - times[0] >= 1 and times[2] - times[1] >= 1
        assert [asked(server, n) for n in (0, 1, 3)] == [1, 3, 1]
        assert pool.TRIES <= asked(server, 2) < 4 * pool.TRIES
        assert (report.run.state, report.root) == ("incomplete", None)
        assert "Row 2: HTTP 429: Slow down." in report.run.message
        server.calls.clear()
        report, rows = resume(report, finalize=True)
    assert not server.calls
    assert [row.samples[0].turns[0].finish for row in rows] == ["stop", "stop", "error", "stop"]
    counts = report.summary.counts
    assert (counts["correct"], counts["errors"], counts["unanswered"]) == (3, 1, 0)


def test_retry_after_as_a_date_or_milliseconds():
    def wait(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return faults.failure(Address("", ""), 429, named, "", proven=True).wait

    assert wait(retry_after=formatdate(time.time() + 100, usegmt=True)) == pytest.approx(100, abs=9)
    assert (wait(retry_after_ms="250", retry_after="1"), wait(retry_after="soon")) == (0.25, None)


@pytest.mark.parametrize(
    ("status", "hint", "body", "meaning"),
    [
        (429, None, "Request too large for m on tokens per min (TPM)", faults.Refused),
        (429, None, '{"error": {"code": "project_spend_limit_exceeded"}}', Error),
        (429, None, '{"error": {"code": "billing_not_active"}}', Error),
        (500, "false", "", faults.Refused),
        (400, "true", "", "faulty"),
        (500, None, "Context size has been exceeded.", "busy"),
        (500, None, '{"error": {"type": "exceed_context_size_error"}}', ReplyImpossible),
        (400, None, "max_tokens=8192 cannot be greater than max_model_len=4096", ReplyImpossible),
        (403, None, '{"error": {"code": "model_not_found"}}', faults.NotServed),
        (410, None, "", faults.NotServed),
    ],
)
def test_what_vendors_and_servers_mean_by_their_errors(status, hint, body, meaning):
    headers = {"x-should-retry": hint} if hint else {}
    error = faults.failure(Address("", ""), status, headers, body, proven=False)
    assert getattr(error, "trouble", type(error)) == meaning


def test_a_reply_over_the_size_limit_fails_its_row_at_once(tmp_path):
    with ScriptedServer(Raw(b" " * (MOST_BYTES + 1))) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 1))
    assert "over the limit of 16 MiB" in report.run.message
    assert len(server.calls) == 1


def test_a_pause_of_hours_is_not_sat_out(tmp_path):
    with ScriptedServer(Fail(429, headers={"Retry-After": 7200})) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 1))
    assert "pause of 7200 s" in report.run.message


def test_a_prompt_over_the_context_fails_its_row_at_once(tmp_path):
    with ScriptedServer(lambda call: right(call) if number(call) else TOO_LONG) as server:
        report, rows = run("gsm8k", server, data=sums(tmp_path, 10), concurrency=1)
    assert len(server.calls) == 10
    assert (report.summary.counts["correct"], report.summary.counts["errors"]) == (9, 1)
    assert (rows[0].answer, rows[0].samples[0].turns[0].text) == (None, None)
    with sov33.Viewer() as viewer:
        assert "maximum context length" in viewer.row(report.run.id, 0).failure


def test_a_context_too_small_for_every_row_signs_none(tmp_path):
    with ScriptedServer(TOO_LONG) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 200))
        assert (report.run.state, report.run.done) == ("failed", 0)
        assert "maximum context length" in report.run.message
        assert len(server.calls) < 100
        server.script = right
        report, _ = resume(report)
    assert report.summary.counts["correct"] == 200


@pytest.mark.parametrize(
    "fault",
    [
        Break.HALF,
        Break.CLOSE,
        Break.HANG,
        Fail(500),
        Raw(b'{"choices": [{"mess'),
        Raw(b"<html>Gateway</html>"),
        Raw({"error": {"message": "upstream"}}),
        Raw({"choices": []}),
        Say("Answer: 12", "abort"),
    ],
)
def test_a_broken_reply_is_asked_for_again_and_never_graded(tmp_path, monkeypatch, fault):
    monkeypatch.setenv("SOV33_TIMEOUT", "2")
    with ScriptedServer(lambda call: right(call) if call.attempt else fault) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 2))
    assert report.summary.counts["correct"] == 2
    assert len(server.calls) == 4


def test_resume_asks_only_for_the_sample_that_failed(tmp_path):
    options = {"data": sums(tmp_path, 2), "samples": 3}
    with ScriptedServer(right) as server:
        undisturbed, _ = run("gsm8k", server, **options)
        seed = server.calls[0].body["seed"]
        server.script = lambda call: Break.HALF if call.body["seed"] == seed else right(call)
        report, _ = run("gsm8k", server, **options)
        assert "connection broke" in report.run.message
        server.script, server.calls = right, []
        report, _ = resume(report)
    assert [call.body["seed"] for call in server.calls] == [seed]
    assert report.root.root_chain == undisturbed.root.root_chain


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Fail(401), "wants a key (HTTP 401). Check SOV33_API_KEY."),
        (Fail(404, "The model `served` does not exist."), "Check the URL and the model's name."),
        (Fail(400, "Invalid model: served"), "Check the URL and the model's name."),
        (Fail(429, "insufficient_quota"), "has no credit"),
        (Fail(400, "No system role"), "50 requests in a row failed"),
    ],
)
def test_a_wrong_setup_stops_the_run_early(tmp_path, reply, words):
    with ScriptedServer(reply) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 500))
    assert (report.run.state, report.run.done) == ("failed", 0)
    assert words in report.run.message
    assert len(server.calls) < 100


def test_concurrency_falls_to_what_the_server_bears(tmp_path):
    slots = threading.Semaphore(3)

    def script(call):
        if not slots.acquire(blocking=False):
            return Fail(429)
        time.sleep(0.02)
        slots.release()
        return right(call)

    with ScriptedServer(script) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 150))
    assert report.summary.counts["correct"] == 150
    assert len(server.calls) < 150 + 80


def test_every_row_gets_through_a_tight_rate_limit(tmp_path):
    turnstile, opens = threading.Lock(), [0.0]

    def script(call):
        with turnstile:
            if (wait := opens[0] - time.monotonic()) > 0:
                return Fail(429, headers={"retry-after-ms": wait * 1000})
            opens[0] = time.monotonic() + 0.05
        return right(call)

    with ScriptedServer(script) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 30))
    assert report.summary.counts["correct"] == 30


def test_replicas_share_a_job_and_outlive_each_other(tmp_path):
    def mortal(call):
        if len(doomed.calls) < 20:
            return right(call)
        doomed.close()
        return Break.CLOSE

    data = sums(tmp_path, 120)
    with ScriptedServer(right) as steady, ScriptedServer(mortal) as doomed:
        report, _ = run("gsm8k", doomed, steady, data=data, concurrency=4)
        assert len(doomed.calls) >= 20
        assert len(steady.calls) < 120
        alone, _ = run("gsm8k", steady, data=data)
    assert report.root.root_chain == alone.root.root_chain


def test_a_run_whose_server_dies_stops_and_resumes(tmp_path):
    def mortal(call):
        if number(call) == 5:
            server.close()
        return right(call)

    with ScriptedServer(mortal) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 10), concurrency=1)
    assert (report.run.state, report.run.done) == ("failed", 5)
    assert f"Cannot reach {server.url}: connection refused." in report.run.message
    with ScriptedServer(right, server.port) as restarted:
        report, _ = resume(report)
    assert list(map(number, restarted.calls)) == [5, 6, 7, 8, 9]
    assert report.summary.counts["correct"] == 10


def test_a_reply_gets_the_room_that_its_prompt_leaves(tmp_path):
    def script(call):
        if number(call) == 0:
            return TOO_LONG
        if budget := call.body.get("max_tokens"):
            return Fail(400, f"{TOO_LONG.message} However, you requested {budget} output tokens.")
        return right(call)

    with ScriptedServer(script) as server:
        report, rows = run("gsm8k", server, data=sums(tmp_path, 3))
    assert [row.score for row in rows] == [0, 1, 1]
    assert (report.summary.counts["errors"], asked(server, 0)) == (1, 1)
