"""Choosing a judge, its failures, and never paying twice."""

import threading
from functools import partial

import pytest

import sov33
from tests import in_process
from tests.commands import cli, result
from tests.in_process import rescore, resume
from tests.scripted_server import Fail, Raw, Say, ScriptedServer


def is_trial(call):
    return call.prompt.startswith("Reply with the letter m")


def exchanges(server):
    return [call for call in server.calls if not is_trial(call)]


def in_turn(*replies):
    """A judge that passes its trial, gives these replies, and then rates 8."""
    left = iter(replies)
    return lambda call: "m" if is_trial(call) else next(left, "Rating: [[8]]")


@pytest.fixture
def model():
    with ScriptedServer("<think>In private.</think>In public.") as server:
        yield server


@pytest.fixture
def judge():
    with ScriptedServer(in_turn()) as server:
        yield server


@pytest.fixture
def mt_bench(shared, model):
    return partial(in_process.run, "mt_bench", model, data=shared / "data", n=5)


@pytest.fixture
def alpaca_eval(shared, model):
    return partial(in_process.run, "alpaca_eval", model, data=shared / "data", n=3)


@pytest.fixture
def vendors(monkeypatch):
    with ScriptedServer(in_turn()) as openai, ScriptedServer("[[3]]") as anthropic:
        monkeypatch.setenv("OPENAI_BASE_URL", openai.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.origin)
        monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
        yield openai, anthropic


def test_thinking_reaches_neither_turn_two_nor_the_judge(mt_bench, model, judge):
    report, _ = mt_bench(judge="mine", judge_url=judge.url)
    assert (report.config.experiment.grading.judge.name, report.run.score.value) == ("mine", 8)
    assert sum("In public." in str(call.body) for call in model.calls + judge.calls) == 5 + 10
    assert not any("In private" in str(call.body) for call in model.calls + judge.calls)
    assert {call.body["temperature"] for call in judge.calls} == {0}


def test_judging_overlaps_generation(mt_bench, model, judge):
    judged, waits = threading.Event(), []
    judge.script = lambda call: "m" if is_trial(call) else judged.set() or "[[8]]"
    model.script = lambda call: waits.append(len(model.calls) < 3 or judged.wait(60)) or "Hi"
    mt_bench(judge_url=judge.url, concurrency=1)
    assert waits == [True] * 10


def test_neither_a_failure_nor_an_unreadable_verdict_becomes_a_rating(mt_bench, model, judge):
    judge.script = in_turn(Fail(400), "I would rather not say.")
    report, _ = mt_bench(judge_url=judge.url)
    assert "The judge failed. HTTP 400" in report.run.message
    judge.calls.clear()
    for summary in report.summary, resume(report, finalize=True)[0].summary:
        assert summary.metrics["judge_score"].value == 8
        names = "judged", "to_judge", "judge_failed", "judge_unreadable", "errors"
        assert [summary.counts[name] for name in names] == [8, 10, 1, 1, 1]
    assert (len(model.calls), judge.calls) == (10, [])

    assert rescore(report.run.id)[0].summary == summary
    retried, _ = rescore(report.run.id, judge_url=judge.url)
    assert (len(exchanges(judge)), retried.summary.counts["judged"]) == (1, 9)


def test_resume_retries_only_the_verdict_that_failed(mt_bench, model, judge):
    judge.script = in_turn(Fail(400))
    report, _ = resume(mt_bench(judge_url=judge.url)[0])
    assert report.summary.counts["judged"] == 10
    assert (len(model.calls), len(exchanges(judge))) == (10, 11)


def test_a_failed_turn_is_not_judged_but_the_one_before_is(mt_bench, model, judge):
    model.script = lambda call: Fail(400) if len(call.body["messages"]) > 1 else "Hi"
    report, rows = resume(mt_bench(judge_url=judge.url)[0], finalize=True)
    assert [row.scores["turns"] for row in rows] == [[8, None]] * 5
    assert (report.summary.counts["errors"], len(exchanges(judge))) == (5, 5)


def test_a_judge_that_fails_its_trial_stops_the_run_before_it_generates(mt_bench, model, judge):
    judge.script = lambda call: Fail(404)
    report, _ = mt_bench(judge_url=judge.url)
    assert "The judge gpt-4 failed its trial" in report.run.message
    assert not model.calls


def test_generating_outlives_the_judge(mt_bench, model, judge):
    judge.script = in_turn("[[8]]", *[Fail(429, "insufficient_quota")] * 10)
    report, _ = mt_bench(judge_url=judge.url, concurrency=1)
    assert "no credit" in report.run.message
    assert (report.run.state, len(model.calls)) == ("incomplete", 10)
    judge.script, judge.calls = in_turn(), []
    assert resume(report)[0].summary.counts["judged"] == 10
    assert (len(model.calls), len(exchanges(judge))) == (10, 9)


def test_without_a_judge_the_replies_wait_for_one(mt_bench, model, judge):
    report, _ = mt_bench()
    assert "No judge is configured" in report.run.message
    assert resume(report, finalize=True)[0].root is None
    late, _ = resume(report, judge="mine", judge_url=judge.url)
    assert len(model.calls) == 10
    assert late.root.root_chain == mt_bench(judge="mine", judge_url=judge.url)[0].root.root_chain


def test_the_default_judge_is_gpt_4_and_its_cost_is_counted(mt_bench, vendors):
    report, _ = mt_bench()
    openai, anthropic = vendors
    assert {call.body["model"] for call in openai.calls} == {"gpt-4"}
    assert not anthropic.calls
    read = sum(len(call.prompt.split()) for call in exchanges(openai))
    usage = report.config.environment.usage
    assert (usage["judge_input_tokens"], usage["judge_output_tokens"]) == (read, 20)
    assert usage["judge_cost_usd"] == pytest.approx((read * 30 + 20 * 60) / 1e6)


def test_claude_stands_in_and_then_serves_the_whole_run(mt_bench, vendors, monkeypatch):
    openai, anthropic = vendors
    openai.script, anthropic.script = lambda call: Fail(404), in_turn(Fail(400))
    report, _ = mt_bench()
    call = exchanges(anthropic)[0]
    assert (call.path, call.body["model"]) == ("/v1/messages", "claude-3-5-sonnet-20241022")
    assert call.body["system"] and call.body["messages"][0]["role"] == "user"
    assert "for-anthropic" in str(call.headers)
    assert "for-openai" not in str(call.headers)

    openai.script, openai.calls = in_turn(), []
    with monkeypatch.context() as without:
        without.delenv("ANTHROPIC_API_KEY")
        assert "claude-3.5-sonnet, has no key" in resume(report)[0].run.message
    report, _ = resume(report)
    assert report.root and not openai.calls
    assert report.config.experiment.grading.judge.name == "claude-3.5-sonnet"


def test_retired_judges_cost_no_reply_and_the_next_step_works(shared, model, vendors, monkeypatch):
    openai, anthropic = vendors
    gone = Fail(404, "The model does not exist or you do not have access to it.")
    openai.script = lambda call: gone if call.body["model"] == "gpt-4" else "[[8]]"
    anthropic.script = lambda call: gone
    job = ("run", "served", "mt_bench", "--n", 1, "--data", shared / "data", "--foreground")
    job += ("--base-url", model.url)
    both, _ = in_process.run("mt_bench", model, data=shared / "data", n=1)
    assert "claude-3.5-sonnet is retired" in both.run.message
    assert "--judge claude-" in both.run.message
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    said = cli(*job, code=1).stderr
    assert "Error: The judge gpt-4 is retired, or closed to your key. Add `--judge " in said
    assert not model.calls
    assert result(*job, *said.split("`")[1].split())["metrics"]["judge_score"]["value"] == 8


def test_what_claude_wrote_before_it_was_stopped_is_no_rating(mt_bench, vendors):
    stopped = Raw({"content": [{"type": "text", "text": "[[1]]"}], "stop_reason": "refusal"})
    vendors[1].script = in_turn(stopped)
    summary = mt_bench(judge="claude-sonnet-5")[0].summary
    assert (summary.metrics["judge_score"].value, summary.counts["judge_failed"]) == (8, 1)


def test_a_judge_that_thinks_only_on_hard_questions_is_given_room(alpaca_eval, vendors):
    def adaptive(call):
        cramped = call.body["max_tokens"] < 1000 and not is_trial(call)
        return (
            Raw({"content": [{"type": "thinking"}], "stop_reason": "max_tokens"})
            if cramped
            else "m"
        )

    vendors[1].script = adaptive
    report, _ = alpaca_eval(judge="claude-sonnet-5")
    assert (report.summary.counts["judged"], report.summary.counts["judge_unreadable"]) == (3, 0)


def test_a_judges_room_to_think_fits_its_context(alpaca_eval, judge):
    def small(call):
        if (budget := call.body.get("max_tokens", 0)) > 4096:
            return Fail(400, f"max_tokens={budget} cannot be greater than max_model_len=4096.")
        return "<think>M?</think>m"

    judge.script = small
    assert alpaca_eval(judge_url=judge.url)[0].summary.counts["judged"] == 3


def test_a_run_with_verdicts_refuses_another_judge(mt_bench, judge):
    judge.script = in_turn(Fail(400))
    report, _ = mt_bench(judge="one", judge_url=judge.url)
    assert "judge.name (one -> two)" in resume(report, judge="two")[0].run.message
    assert resume(report, judge="one")[0].root


def test_an_exchange_is_paid_for_once_until_its_run_is_removed(mt_bench, judge):
    first, _ = mt_bench(judge_url=judge.url)
    second, _ = mt_bench(judge_url=judge.url)
    assert (len(exchanges(judge)), second.root.root_chain) == (10, first.root.root_chain)
    assert second.config.environment.usage["verdicts_reused"] == 10
    with ScriptedServer("[[2]]") as namesake:
        assert mt_bench(judge_url=namesake.url)[0].run.score.value == 2
    sov33.remove(first.run.id)
    mt_bench(judge_url=judge.url)
    assert len(exchanges(judge)) == 20


@pytest.mark.parametrize(
    ("script", "soft", "budget"),
    [
        (lambda call: Say("m", top_logprobs={"m": -0.5, "M": -1, "x": float("-inf")}), True, 1),
        (lambda call: "m", False, 16),
        (lambda call: Fail(403, "No logprobs here") if "logprobs" in call.body else "m", False, 16),
        (lambda call: Say("<think>M?</think>m", top_logprobs={"<think>": 0}), False, 16 + 8192),
    ],
)
def test_preferences_are_hard_without_logprobs(alpaca_eval, judge, script, soft, budget):
    judge.script = script
    report, rows = alpaca_eval(judge_url=judge.url)
    assert report.config.experiment.grading.judge.logprobs is soft
    assert report.summary.counts["hard_preferences"] == (0 if soft else 3)
    assert [row.score in (0, 1) for row in rows] == [not soft] * 3
    assert {call.body["max_tokens"] for call in exchanges(judge)} == {budget}


def test_rescoring_keeps_the_same_judges_verdicts_and_asks_another(mt_bench, judge):
    parent, _ = mt_bench(judge="one", judge_url=judge.url)
    judge.script, judge.calls = (lambda call: "[[4]]"), []
    for options in {}, {"judge": "one", "judge_url": judge.url}:
        same, _ = rescore(parent.folder, **options)
        assert same.root.content_root == parent.root.content_root
        assert same.config.environment.repeatability["grading"] == "imported"
    assert not judge.calls
    other, _ = rescore(parent.run.id, judge="two", judge_url=judge.url)
    assert (other.run.score.value, len(exchanges(judge))) == (4, 10)
    assert other.config.experiment.grading.judge.name == "two"
    assert other.config.environment.repeatability["grading"] == "recorded"
