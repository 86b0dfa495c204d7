"""The endpoint backend against a loopback server: what it sends, and how it reads replies."""

import pytest

import sov33
from sov33 import benchmarks
from tests.in_process import number, right, run, sums, write_lines
from tests.scripted_server import Fail, Raw, Say, ScriptedServer

THOUGHT_IN_SECRET = {
    "choices": [{"message": {"content": "Answer: 0"}}],
    "usage": {"completion_tokens_details": {"reasoning_tokens": 64}},
}


def only_turn(reply, tmp_path, **options):
    with ScriptedServer(reply) as server:
        report, rows = run("gsm8k", server, data=sums(tmp_path, 1), **options)
    assert len(server.calls) == 1
    return report, rows[0].samples[0].turns[0]


@pytest.fixture
def colours(tmp_path):
    options = ["red", "a much longer blue", "green"]
    records = [{"question": f"Q{n}", "choices": options, "answer": 1} for n in range(3)]
    return write_lines(tmp_path / "colours.jsonl", (r | {"subject": "art"} for r in records))


def test_the_request_holds_what_the_receipt_records(tmp_path):
    given = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 77}
    with ScriptedServer(right) as server:
        report, rows = run(
            "gsm8k", server.origin, data=sums(tmp_path, 2), samples=2, system="Be brief.",
            thinking=True, **given,
        )  # fmt: skip
    for call in server.calls:
        assert given.items() <= call.body.items()
        assert call.body["messages"][0] == {"role": "system", "content": "Be brief."}
        assert call.body["chat_template_kwargs"]["enable_thinking"] is True
    assert len({call.body["seed"] for call in server.calls}) == 4
    assert [row.scores["samples"] for row in rows] == [[1, 1], [1, 1]]
    environment = report.config.environment
    assert environment.repeatability["generation"] == "recorded"
    assert environment.usage["output_tokens"] == 8
    assert "cost_usd" not in environment.usage
    assert "127.0.0.1" not in repr(report.config)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_a_reply_that_is_all_reasoning_is_cut_off_and_not_retried(tmp_path, field):
    report, turn = only_turn(Say(None, "length", {field: "Answer: 0"}), tmp_path)
    assert (turn.text, turn.thinking, turn.finish) == ("", "Answer: 0", "length")
    counts = report.summary.counts
    assert (counts["correct"], counts["cut_off"], counts["unanswered"]) == (0, 1, 1)


@pytest.mark.parametrize(
    ("reply", "text", "thinking"),
    [
        ("<think>Answer: 5</think>\n\nAnswer: 0", "Answer: 0", "Answer: 5"),
        (Say("\n\nAnswer: 0", fields={"reasoning": "hm"}), "Answer: 0", "hm"),
        (Say(None), "", None),
        (Say(None, fields={"refusal": "No."}), "No.", None),
        ("half an emoji \ud83d", "half an emoji \ufffd", None),
        (Raw(b'{"choices": [{"message": {"content": "a\xffb"}}]}'), "a\ufffdb", None),
        (Raw({"choices": [{"message": {"content": [{"text": "a"}, {"text": "b"}]}}]}), "ab", None),
    ],
)
def test_forms_of_reply(tmp_path, reply, text, thinking):
    _, turn = only_turn(reply, tmp_path)
    assert (turn.text, turn.thinking, turn.finish) == (text, thinking, "stop")


def test_thinking_that_the_template_opened_and_nothing_closed_is_not_graded(tmp_path):
    _, turn = only_turn(Say("Maybe\nAnswer: 0", "length"), tmp_path, thinking=True)
    assert (turn.text, turn.thinking) == ("", "Maybe\nAnswer: 0")


@pytest.mark.parametrize("reply", ["<think>hm</think>Answer: 0", Raw(THOUGHT_IN_SECRET)])
def test_a_server_that_ignores_thinking_off_stops_the_run(tmp_path, reply):
    with ScriptedServer(reply) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 2), thinking=False)
    assert (report.run.state, report.run.done) == ("failed", 0)
    assert "asked not to" in report.run.message


def test_stop_strings_end_the_reply_and_spare_the_thinking(shared):
    data = shared / "data/bbh/tasks/navigate.json"
    (stop, *_) = benchmarks.find("bbh").decoding("official", False).stop
    with ScriptedServer(Say(f"<think>a{stop}b</think>So the answer is No.{stop}x", "length")) as s:
        _, (row,) = run("bbh", s, data=data, protocol="official", n=1)
    turn = row.samples[0].turns[0]
    assert (turn.text, turn.thinking, turn.finish) == ("So the answer is No.", f"a{stop}b", "stop")
    assert "stop" not in s.calls[0].body


def test_fields_that_a_server_refuses_by_name_are_renamed_or_left_out(tmp_path):
    def strict(call):
        if "max_tokens" in call.body:
            return Fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        return Fail(422, 'Unknown name "seed"') if "seed" in call.body else right(call)

    with ScriptedServer(strict) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 5), concurrency=1, max_tokens=9)
    assert report.summary.counts["correct"] == 5
    assert len(server.calls) == 7
    assert server.calls[-1].body["max_completion_tokens"] == 9


def test_a_servers_own_sampling_defaults_are_turned_off(tmp_path):
    with ScriptedServer(right) as server:
        run("gsm8k", server, data=sums(tmp_path, 1), temperature=0.7)
    neutral = {"repetition_penalty": 1, "top_k": -1, "min_p": 0, "top_p": 1}
    assert neutral.items() <= server.calls[0].body.items()


def test_a_reasoning_model_that_takes_no_sampling_fields_is_run_at_temperature_1(tmp_path):
    def strict(call):
        unknown = call.body.keys() - {"model", "messages", "max_tokens"}
        return Fail(400, f"Unknown parameter: '{min(unknown)}'.") if unknown else right(call)

    with ScriptedServer(strict) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 3), temperature=1, thinking=True)
    assert report.summary.counts["correct"] == 3


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Say("3 3 3", "repetition"), "3 3 3"),
        (Fail(400, "Could not finish because max_tokens or model output limit was reached."), ""),
    ],
)
def test_other_ways_of_saying_that_a_reply_was_cut_off(tmp_path, reply, text):
    _, turn = only_turn(reply, tmp_path)
    assert (turn.text, turn.finish) == (text, "length")


def test_text_that_is_cut_off_after_hidden_thinking_is_not_taken_for_thinking(tmp_path):
    choices = [{"message": {"content": "It is"}, "finish_reason": "length"}]
    _, turn = only_turn(Raw(THOUGHT_IN_SECRET | {"choices": choices}), tmp_path, thinking=True)
    assert (turn.text, turn.thinking) == ("It is", None)


def test_a_refused_temperature_is_never_dropped_in_silence(tmp_path):
    with ScriptedServer(Fail(400, "'temperature' does not support 0")) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 2))
    assert report.run.state == "incomplete"
    assert "'temperature' does not support 0" in report.run.message
    assert [number(call) for call in server.calls] in ([0, 1], [1, 0])


def test_a_choice_is_one_short_request_even_when_the_letter_is_illegal(colours):
    letters = iter(["B", "Z", "C"])
    with ScriptedServer(lambda call: next(letters)) as server:
        _, rows = run("mmlu", server, data=colours, concurrency=1)
    assert [row.answer for row in rows] == ["B", None, "C"]
    assert [call.body["max_tokens"] for call in server.calls] == [16] * 3


def test_choices_that_are_all_lost_in_thinking_stop_the_run(shared):
    with ScriptedServer(Say("<think>Well", "length")) as server:
        report, _ = run("arc_challenge", server, data=shared / "data", n=20)
    assert report.run.state == "failed"
    assert "--max-tokens" in report.run.message


def test_likelihood_from_echoed_logprobs(colours):
    def echo(call):
        words = call.prompt.split()
        given = [None, *({"red": -3, "green": -9}.get(word, -1) for word in words[1:]), -50]
        choice = {"logprobs": {"token_logprobs": given}}
        return Raw({"choices": [choice], "usage": {"prompt_tokens": len(words)}})

    with ScriptedServer(echo) as server:
        _, rows = run("mmlu", server, data=colours, protocol="likelihood")
    assert [(row.answer, row.scores["answer_norm"]) for row in rows] == [("A", "B")] * 3


@pytest.mark.parametrize(
    "reply",
    [
        Raw({"choices": [{"text": "x", "logprobs": None}]}),
        Raw({"choices": [{"text": "x", "logprobs": {"token_logprobs": [-1.0]}}]}),
        Raw({"choices": [{"logprobs": {"content": [{}]}}], "usage": {"prompt_tokens": 9}}),
        Fail(400, "echo is not supported"),
        Fail(404, "Not Found"),
    ],
)
def test_likelihood_names_what_the_server_lacks(colours, reply):
    with ScriptedServer(reply) as server:
        report, _ = run("mmlu", server, data=colours, protocol="likelihood")
    assert (report.run.state, report.run.done) == ("failed", 0)
    assert "no log-probabilities for a prompt" in report.run.message


@pytest.mark.parametrize("option", [{"dtype": "float16"}, {"chat_template": "t.jinja"}])
def test_options_that_cannot_reach_a_server_are_refused(option):
    with ScriptedServer("") as server, pytest.raises(sov33.BadInput, match="no effect on a server"):
        run("starter", server, **option)
