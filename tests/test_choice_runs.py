"""The finite-choice benchmarks, through the public commands and on real rows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sov33
from sov33 import benchmarks
from tests.backends.real_vllm import on_cpu
from tests.backends.tiny_nanojev import Plain, save_checkpoint
from tests.commands import cli, result, results, stop_workers
from tests.conftest import need
from tests.hub_stand_in import GPQA, encode, rows_of
from tests.scripted_server import Fail, ScriptedServer
from tests.typesafe_mock import KEY, VERSION, TypeSafeMock, first_option

PEERS = Path(__file__).parents[1] / ".venv-peers/bin/python"
JEV = (VERSION, "--backend", "typesafe")
EVALUATE = ("evaluate", "--foreground")  # One process costs less than two.
LANGUAGES = {"mmlu_prox": "ko", "mmmlu": "ja"}


@pytest.fixture(autouse=True)
def workers(home):
    yield
    stop_workers()


@pytest.fixture
def data(shared):
    return shared / "data/choice"


@pytest.fixture
def prepare(data, tmp_path):
    def prepare(bench, language=None, source=data, name=None):
        output = tmp_path / f"{name or bench}{language or ''}.jsonl"
        sov33.prepare(bench, output, language=language, data=source)
        return output

    return prepare


@pytest.fixture
def gpqa(tmp_path):
    (path := tmp_path / "gpqa_diamond.csv").write_bytes(encode(GPQA, ".csv"))
    return path


def rows(run):
    return [json.loads(line) for line in (Path(run["run_dir"]) / "rows.jsonl").open("rb")]


def written(*folders):
    """Every byte in every file."""
    return b"".join(path.read_bytes() for it in folders for path in it.rglob("*") if path.is_file())


def test_prepare_evaluate_verify_and_replay_with_nanojev(data, tmp_path):
    folder, arc, out = (
        save_checkpoint(tmp_path / "tiny"),
        tmp_path / "arc.jsonl",
        tmp_path / "r.json",
    )
    pin = "210d026faf9955653af8916fad021475a3f00453"
    asked = f"--benchmark ARC-challenge --config ARC-Challenge --language en --revision {pin}"
    source = result("prepare", *asked.split(), "--data", data, "--output", arc)
    assert source == json.loads((tmp_path / "arc.source.json").read_text())
    assert (source["revision"], source["counts"]["included"]) == (pin, 1172)

    model = ("--backend", "nanojev", "--checkpoint-dir", folder, "--device", "cpu")
    run = result(*EVALUATE, *model, "--data", arc, "--n", 24, "--output", out)
    plain, right = Plain(folder), 0
    for row in rows(run):
        question = row["question"]
        criteria = dict(zip(question["labels"], question["options"], strict=True))
        chances = plain.probabilities(question["text"], criteria)
        assert row["answer"] == question["letters"][chances.index(max(chances))]
        right += row["answer"] == row["key"]["answer"]
    report = json.loads(out.read_text())
    assert [(it["bench"], it["correct"], it["n"]) for it in report["measured"]] == [
        ("arc_challenge", right, 24)
    ]
    assert report == result("coverage", folder)
    cli("verify", run["run_id"], "--data", arc)
    again = sov33.replay(run["run_id"], options=sov33.Options(data=str(arc), concurrency=1))
    assert again.root_chain == run["root_chain"]


def test_all_thirteen_in_one_command(prepare, gpqa, data, home, tmp_path):
    files = [
        prepare(bench, LANGUAGES.get(bench), gpqa if bench == "gpqa_diamond" else data)
        for bench in benchmarks.CHOICE
    ]
    files.append(prepare("mmmlu", "zh"))
    out = tmp_path / "report.json"
    with TypeSafeMock() as mock:
        done = cli(
            "evaluate", "--backend", "typesafe", "--data", *files, "--n", 10, "--output", out,
            env=mock.env,
        )  # fmt: skip
    report = json.loads(out.read_text())
    measured = {task["bench"]: task for task in report["measured"]}
    assert [(bench, task["n"]) for bench, task in measured.items()] == [
        (bench, 10) for bench in benchmarks.CHOICE
    ]
    assert len(mock.bodies) == 1 + 130  # The first finds what `jev-latest` means.
    assert measured["c_eval"]["runs"][0]["dataset"]["source_split"] == "validation"
    assert measured["mmlu_redux"]["runs"][0]["dataset"]["excluded"]["no_correct_answer"] > 0
    missing = {gap["bench"]: len(gap["languages"]) for gap in report["coverage"]["missing"]}
    assert missing == {"mmlu_prox": 28, "mmmlu": 12} and not report["coverage"]["complete"]
    assert KEY.encode() not in written(tmp_path) and KEY not in done.stdout + done.stderr


def test_327_of_1172_with_illegal_choices_counted_wrong_and_not_retried(prepare, data):
    arc = rows_of(data / "arc-challenge/ARC-Challenge.test.jsonl.gz")
    known = {(it["question"], *it["choices"]["text"]): it["answerKey"] for it in arc[:327]}

    def script(body):
        options = body["questions"]["answer"]["criteria"].values()
        return known.get((body["state"]["question"], *options), "Z")

    with TypeSafeMock(script) as mock:
        done = cli(*EVALUATE, *JEV, "--data", prepare("arc_challenge"), env=mock.env)
    assert "27.90% (25.41% to 30.54%)" in done.stdout and "845 unanswered" in done.stdout
    assert len(mock.bodies) == 1172
    with sov33.Viewer() as viewer:
        cli("verify", viewer.runs()[0].id)


def test_changing_every_gold_and_explanation_changes_no_request(prepare, data, gpqa, tmp_path):
    """Backends are given only a `Request` and a `Choice`, and these two show all of both."""
    changes = {
        "mmlu_pro": ("mmlu-pro/default.validation", "answer", "AB", "cot_content"),
        "c_eval": ("c-eval/computer_network.dev", "answer", "AB", "explanation"),
        "mathqa": ("mathqa/default.test.sample", "correct", "ab", "Rationale"),
        "aqua_rat": ("aqua-rat/raw.test", "correct", "AB", "rationale"),
    }
    swap = {"Correct Answer": "Incorrect Answer 1", "Incorrect Answer 1": "Correct Answer"}
    sent, golds = [], []
    for variant in (0, 1):
        copies = {
            bench: [
                row | {gold: values[variant], why: f"SECRET {variant}"}
                for row in rows_of(data / f"{name}.jsonl.gz")[:5]
            ]
            for bench, (name, gold, values, why) in changes.items()
        }
        copies["gpqa_diamond"] = [
            row | {name: row[swap[name]] for name in swap if variant} | {"Explanation": "SECRET"}
            for row in GPQA[:5]
        ]
        files = []
        for bench, copy in copies.items():
            (path := tmp_path / "copy.json").write_bytes(encode(copy, ".json"))
            files.append(prepare(bench, source=path))
        with TypeSafeMock() as mock, ScriptedServer("A") as server:
            runs = results(*EVALUATE, *JEV, "--data", *files, env=mock.env)
            cli(*EVALUATE, "served", "--base-url", server.url, "--data", *files)
        sent.append(sorted(map(json.dumps, [*mock.bodies, *(it.body for it in server.calls)])))
        with sov33.Viewer() as viewer:
            golds.append([row.key["answer"] for run in runs for row in viewer.rows(run["run_id"])])
    assert sent[0] == sent[1] and len(sent[0]) == 50 and "SECRET" not in str(sent)
    assert all(one != other for one, other in zip(*golds, strict=True))


@pytest.mark.parametrize("backend", ["typesafe", "endpoint"])
def test_gpqa_text_stays_in_the_store_even_when_a_service_echoes_it(
    backend, prepare, gpqa, home, tmp_path
):
    def jev(body):
        question = body["state"]["question"]
        return (400, {"detail": f"Bad: {question}"}) if "7" in question else first_option(body)

    def chat(call):
        status = 400 if call.attempt else 500
        return Fail(status, f"Bad: {call.prompt}") if "number 7" in call.prompt else "A"

    public = tmp_path / "public"
    with TypeSafeMock(jev) as mock, ScriptedServer(chat) as server:
        model = JEV if backend == "typesafe" else ("served", "--base-url", server.url)
        env = mock.env | {"TYPESAFE_LOG_LEVEL": "debug", "OPENAI_LOG": "debug"}
        job = (*EVALUATE, *model, "--data", prepare("gpqa_diamond", source=gpqa))
        failed = cli(*job, "--json", "--output", public / "report.json", env=env, code=1)
        assert "rows failed" in failed.stderr and not (public / "report.json").exists()
        run_id = json.loads(failed.stdout)["run_id"]
        shown = [failed, cli("resume", run_id, "--finalize", "--foreground", env=env)]
    shutil.unpack_archive(sov33.export(run_id, str(tmp_path / "run.zip")), public)
    shown += [cli("coverage", model[0], "--json")]
    seen = written(public, home / "logs", home / "sov33-runs").decode(errors="replace")
    seen += "".join(it.stdout + it.stderr for it in shown)
    assert "gpqa_diamond" in seen and "protons" not in seen and "atomic number" not in seen


def test_a_gpqa_file_is_private_and_no_error_quotes_it(prepare, gpqa):
    assert prepare("gpqa_diamond", source=gpqa).stat().st_mode & 0o077 == 0
    gpqa.write_bytes(gpqa.read_bytes().partition(b"\n")[2])
    with pytest.raises(sov33.BadInput, match="no column 'Record ID'") as raised:
        prepare("gpqa_diamond", source=gpqa)
    assert "protons" not in str(raised.value)


def test_a_copy_can_be_prepared_again_beside_its_prepared_namesake(prepare, gpqa):
    first = prepare("gpqa_diamond", source=gpqa).read_bytes()
    assert prepare("gpqa_diamond", source=gpqa).read_bytes() == first
    assert prepare("gpqa_diamond", source=gpqa.parent, name="other").read_bytes() == first


def test_run_takes_mmlu_pro_as_a_choice(data):
    with ScriptedServer("C") as server:
        job = ("run", "served", "MMLU-Pro", "--protocol", "choice", "--data", data, "--n", 20)
        run = result(*job, "--foreground", "--base-url", server.url)
    assert {call.body["max_tokens"] for call in server.calls} == {16}
    assert run["counts"]["correct"] == sum(row["key"]["answer"] == "C" for row in rows(run)) > 0
    assert sov33.coverage("served").measured[0].bench == "mmlu_pro"


@pytest.mark.parametrize(
    ("bench", "options", "message"),
    [
        ("gsm8k", {}, "needs written replies"),
        ("arc_challenge", {"protocol": "likelihood"}, "only the protocol choice"),
        ("mmlu_pro", {"protocol": "sov33"}, "only the protocol choice"),
        ("arc_challenge", {"system": "Be brief."}, "--system has no effect"),
    ],
)
@pytest.mark.parametrize("backend", ["nanojev", "typesafe"])
def test_what_a_decision_model_cannot_do_is_refused_at_once(backend, bench, options, message, data):
    with pytest.raises(sov33.BadInput, match=message):
        sov33.submit("./model", [bench], sov33.Options(backend=backend, data=str(data), **options))
    with sov33.Viewer() as viewer:
        assert not viewer.runs()


@pytest.mark.full
def test_the_real_model_runs_all_of_arc(smol, prepare, tmp_path):
    out = tmp_path / "report.json"
    run = result("evaluate", smol, "--data", prepare("arc_challenge"), "--output", out)
    assert (run["n_questions"], run["counts"]["unanswered"], run["counts"]["errors"]) == (
        1172,
        0,
        0,
    )
    assert "1172 questions match the official data" in cli("verify", run["run_dir"]).stdout
    coverage = json.loads(out.read_text())["coverage"]
    assert len(coverage["missing"]) == 12 and not coverage["partial"]
    print(run["metrics"], run["counts"])


@pytest.mark.full
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("protocol", ["choice", "likelihood"])
def test_it_agrees_with_lm_eval_row_by_row(protocol, smol, prepare, data):
    need(PEERS.exists(), "lm-eval is not installed in .venv-peers")
    options = ("--n", 200, "--protocol", protocol, "--dtype", "float32", "--device", "cpu")
    run = result("evaluate", smol, "--data", prepare("arc_challenge"), *options)
    peer = [PEERS, Path(__file__).with_name("lm_eval_choices.py"), smol, run["run_dir"]]
    done = subprocess.run(peer, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    theirs, compared, near_ties = json.loads(done.stdout.splitlines()[-1]), 0, 0
    for row in rows(run):
        totals, question = theirs[row["id"]], row["question"]
        rankings = [(row["answer"], totals)]
        if protocol == "likelihood":
            each = [t / len(text) for t, text in zip(totals, question["options"], strict=True)]
            rankings.append((row["scores"]["answer_norm"], each))
        for letter, scores in rankings:
            gap = max(scores) - scores[question["letters"].index(letter)]
            assert gap < 1e-3, (row["id"], letter, scores)
            compared, near_ties = compared + 1, near_ties + (gap > 0)
    assert compared >= 200 and near_ties <= 2
    print(f"{protocol}: {near_ties} of {compared} differ, by a near-tie", file=sys.stderr)


@pytest.mark.full
@pytest.mark.parametrize("protocol", ["choice", "likelihood"])
def test_vllm_chooses_as_torch_does(protocol, smol, prepare):
    job = ("evaluate", smol, "--data", prepare("arc_challenge"), "--n", 4, "--protocol", protocol)
    on_vllm = result(*job, "--dtype", "float32", "--backend", "vllm", **on_cpu())
    assert rows(on_vllm) == rows(result(*job, "--dtype", "float32", "--backend", "torch"))
    assert on_vllm["counts"]["errors"] == on_vllm["counts"]["unanswered"] == 0
