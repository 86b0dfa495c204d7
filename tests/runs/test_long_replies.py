"""Long replies wait in the store, not in memory, and come back whole."""

import tracemalloc

import pytest

import sov33
from tests.in_process import number, rescore, resume, run, score, sums, write_lines
from tests.scripted_server import Fail, Say, ScriptedServer

THOUGHT = "Let me look at it again. " * 4000


def thinker(call):
    return Say("Answer: 1", fields={"reasoning": f"{THOUGHT}{call.body['seed']}"})


def thoughts(rows):
    return sorted(turn.thinking for row in rows for it in row.samples for turn in it.turns)


def test_samples_come_back_whole_from_an_earlier_attempt_and_from_this_one(tmp_path):
    options = {"data": sums(tmp_path, 2), "samples": 3}
    with ScriptedServer(thinker) as server:
        undisturbed, rows = run("gsm8k", server, **options)
        seeds = [call.body["seed"] for call in server.calls if number(call)]
        assert thoughts(rows[1:]) == sorted(f"{THOUGHT}{seed}" for seed in seeds)
        server.script = lambda call: Fail(400) if call.body["seed"] == seeds[0] else thinker(call)
        report, _ = run("gsm8k", server, **options)
        server.script = thinker
        report, _ = resume(report)
    assert report.root.root_chain == undisturbed.root.root_chain
    assert rescore(report.run.id)[0].root.content_root == report.root.content_root


def test_a_stored_verdict_does_not_cost_a_reply_its_thinking(shared):
    def first_turns(call):
        return Fail(400) if call.prompt.count("Answer: 1") > 1 else "[[8]]"

    with ScriptedServer(thinker) as model, ScriptedServer(first_turns) as judge:
        report, _ = run("mt_bench", model, data=shared / "data", n=2, judge_url=judge.url)
        assert (report.run.state, report.summary.counts["judged"]) == ("incomplete", 2)
        judge.script = lambda call: "[[8]]"
        report, rows = resume(report)
    assert report.summary.counts["judged"] == 4
    assert thoughts(rows) == sorted(f"{THOUGHT}{call.body['seed']}" for call in model.calls)


@pytest.mark.full
def test_memory_does_not_grow_with_a_file_of_replies(tmp_path):
    reply, count = {"response": "Answer: 1", "thinking": THOUGHT * 5}, 300
    file = write_lines(tmp_path / "r.jsonl", ({"index": i} | reply for i in range(count)))
    data = sums(tmp_path, count)
    score("gsm8k", file, data=data, n=1)  # Imports are not counted.
    tracemalloc.start()
    try:
        job = sov33.score("gsm8k", str(file), sov33.Options(data=str(data)), foreground=True)
        sov33.work(job)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    with sov33.Viewer() as viewer:
        assert viewer.run(job.run_ids[0]).state == "sealed"
    assert peak < file.stat().st_size / 2
