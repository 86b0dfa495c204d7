import json

import msgspec
import pytest
from click.testing import CliRunner

import sov33
from sov33 import benchmarks, stats
from sov33.cli import main
from sov33.reports.reported import reported
from tests.hub_stand_in import HubStandIn, encode, rows_of
from tests.typesafe_mock import VERSION, TypeSafeMock, answer, first_option


@pytest.fixture
def mock(monkeypatch):
    with TypeSafeMock() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def run(mock, shared, monkeypatch):
    """Runs Jev on the stand-in's rows, which count as the official ones, and gives the run."""

    def run(bench, model=VERSION, **options):
        options = sov33.Options(backend="typesafe", **options)
        sov33.work(job := sov33.submit(model, [bench], options, foreground=True))
        with sov33.Viewer() as viewer:
            return viewer.run(job.run_ids[0])

    with HubStandIn(shared) as hub:
        hub.use_here(monkeypatch)
        yield run


def gaps(found):
    return {gap.bench: gap for gap in found}


def test_languages_of_several_runs_are_weighted_both_ways(run):
    japanese, chinese = run("mmmlu", language=("ja",)), run("mmmlu", language=("zh",), n=8)
    right = [it.headline.counts["correct"] for it in (japanese, chinese)]
    report = sov33.coverage(VERSION)
    (task,) = report.measured
    assert (task.correct, task.accuracy.value) == (sum(right), round(sum(right) / 108, 6))
    macro = task.language_macro_accuracy.value
    assert macro == pytest.approx((right[0] / 100 + right[1] / 8) / 2) != task.accuracy.value
    assert task.languages["zh_CN"].accuracy == chinese.score
    assert sum(subject.n for it in task.runs for subject in it.subjects.values()) == 108
    missing = gaps(report.coverage.missing)
    assert list(missing) == list(benchmarks.CHOICE) and len(missing["mmmlu"].languages) == 12
    assert gaps(report.coverage.partial)["mmmlu"].languages == ["zh_CN"]


def test_languages_that_ran_apart_have_the_interval_of_one_run_of_both(run):
    together = run("mmmlu", language=("ja", "zh"))
    apart = [run("mmmlu", language=(code,)).id for code in ("ja", "zh")]
    (task,) = sov33.coverage(VERSION).measured
    assert sorted(it.run_id for it in task.runs) == sorted(apart)
    assert task.accuracy == together.score != stats.wilson(task.correct, task.n)


def test_only_every_row_of_every_language_is_full_coverage(run, shared, tmp_path, monkeypatch):
    def coverage(*tasks):
        monkeypatch.setattr(benchmarks, "CHOICE", tasks)
        found = sov33.coverage(VERSION).coverage
        monkeypatch.setattr(benchmarks, "CHOICE", everything)
        return found

    everything = benchmarks.CHOICE
    few = rows_of(shared / "data/choice/aqua-rat/raw.test.jsonl.gz")[:3]
    (tmp_path / "few.jsonl").write_bytes(encode(few, ".jsonl"))
    run("mmlu_pro", split="validation", n=5)
    run("aqua_rat", data=str(tmp_path / "few.jsonl"))
    assert "validation split" in coverage("mmlu_pro").partial[0].reason
    assert "local copy" in coverage("aqua_rat").partial[0].reason
    assert not coverage("aqua_rat").complete
    run("aqua_rat")
    run("aqua_rat", n=2)
    assert coverage("aqua_rat").complete
    run("mmmlu", language=("ja",))
    assert not coverage("aqua_rat", "mmmlu").complete


def test_a_repeat_adds_no_rows_and_the_score_does_not_pick_the_run(run, mock):
    first = run("aqua_rat", n=20)
    mock.script = lambda body: "none of them"
    second = run("aqua_rat", n=20)
    mock.script = first_option
    smaller = run("aqua_rat", n=10)
    report = sov33.coverage(VERSION)
    (task,) = report.measured
    assert first.score.value > 0
    assert (task.n, task.accuracy, task.runs[0].run_id) == (20, stats.wilson(0, 20), second.id)
    assert set(report.not_counted) == {first.id, smaller.id}


def test_unfinished_runs_and_other_versions_of_a_name_are_not_counted(run, mock):
    old = run("aqua_rat", "jev-latest", n=2)
    mock.script = lambda body: (200, answer(first_option(body), "jev-2.0.0"))
    run("mathqa", "jev-latest", n=2)
    mock.script = lambda body: (401, {})
    failed = run("winogrande", "jev-latest", n=2)
    report = sov33.coverage("jev-latest")
    assert [task.bench for task in report.measured] == ["mathqa"]
    assert "another model" in report.not_counted[old.id]
    assert report.not_counted[failed.id] == "it is failed"
    assert not sov33.coverage("jev-latest", "likelihood").measured


def test_reported_figures_stay_apart_from_measured_ones(run):
    measured = run("arc_challenge", n=10)
    report = json.loads(CliRunner().invoke(main, ["coverage", VERSION, "--json"]).stdout)
    assert [(it["kind"], it["accuracy"]) for it in report["measured"]] == [
        ("measured", msgspec.to_builtins(measured.score))
    ]
    assert {it["kind"] for it in report["reported"]} == {"reported"}
    assert {"mmmlu", "truthfulqa_mc1"} <= {gap["bench"] for gap in report["coverage"]["missing"]}
    ours, theirs = CliRunner().invoke(main, ["coverage", VERSION]).stdout.split("\nReported")
    assert "97.6%" in theirs and "2610.11978" in theirs and "97.6" not in ours
    assert "coverage is incomplete" in ours and measured.id in ours
    assert all(it.source and it.bench in benchmarks.CHOICE for it in reported())
    with pytest.raises(sov33.BadInput, match=f"no run of 'Jev'. It has: {VERSION}"):
        sov33.coverage("Jev")
