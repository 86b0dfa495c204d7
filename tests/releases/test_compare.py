import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats

import sov33
from tests.in_process import right, sums
from tests.receipts.drafts import invoke
from tests.releases.conftest import knows, summary
from tests.scripted_server import Say, ScriptedServer


def compared(*args, code=0):
    return json.loads(invoke("compare", *args, "--json", code=code).stdout)


def test_a_pair_has_its_test_flips_and_settings(ran):
    old = ran("old", knows(range(10)))
    new = ran("new", knows(range(2, 22)), system="Be brief.")
    (pair,) = compared(old[:6], "new")["pairs"]
    assert pair["runs"] == [old, new]
    assert pair["difference"]["p"] == pytest.approx(stats.binomtest(12, 14).pvalue)
    assert (pair["difference"]["change"]["value"], pair["verdict"]) == (0.416667, "better")
    assert [flip["rows"][0] for flip in pair["flips"]] == [0, 1, *range(10, 22)]
    assert pair["flips"][0]["answers"] == ["25", "-7"]
    assert pair["settings"] == ["model.served_name (old -> new)", "system (None -> Be brief.)"]
    text = invoke("compare", "new", "old").output
    for words in "-41.67 points", "p = 0.0129, exact McNemar", "worse", "and 7 more", "-7 -> 25":
        assert words in text


def test_different_questions_are_paired_only_on_request(ran):
    whole, part = ran("m", knows(range(24))), ran("m", knows(()), n=8)
    done = invoke("compare", whole, part, code=2)
    assert "they have 24 and 8, and share 8" in done.stderr
    assert "[b]: accuracy; 8 of 24 questions" in done.stdout and "McNemar" not in done.stdout
    (pair,) = compared(whole, part, "--common")["pairs"]
    assert (pair["n"], pair["left_out"], pair["values"]) == (8, [16, 0], [1, 0])


def test_equal_ids_do_not_make_questions_the_same(ran, tmp_path):
    first = ran("a", right, "gsm8k", data=sums(tmp_path, 3))
    data = sums(tmp_path, 3)
    data.write_text(data.read_text().replace("#### 2", "#### 3"))
    second = ran("b", right, "gsm8k", data=data)
    assert "they have 3 and 3, and share 2" in invoke("compare", first, second, code=2).stderr
    assert "in common" in invoke("compare", first, ran("c", knows(())), code=2).stderr


def test_the_table_takes_each_models_newest_whole_run(ran):
    ran("a", knows(range(24)))
    newest = ran("a", knows(range(6)))
    ran("a", knows(range(24)), n=4)
    sample = ran("b", knows(range(24)), n=4)
    cells = {it["model"]: it["scores"]["starter"] for it in compared()["models"]}
    assert {name: it["run_id"] for name, it in cells.items()} == {"a": newest, "b": sample}
    assert (cells["a"]["value"], cells["b"]["n_questions"]) == (0.25, 4)
    assert "no sealed run" in invoke("compare", "a", "nobody", code=2).stderr


def test_a_folder_and_a_bundle_are_verified_first(ran, tmp_path):
    first, second = ran("a", knows(range(3))), ran("b", knows(range(9)))
    with sov33.Viewer() as viewer:
        folder = Path(viewer.run(first).folder)
    bundle = sov33.export(second, str(tmp_path))
    assert compared(folder, bundle)["pairs"][0]["values"] == [0.125, 0.375]
    rows = folder / "rows.jsonl"
    rows.write_bytes(rows.read_bytes().replace(b'"score":0', b'"score":1', 1))
    assert "does not verify" in invoke("compare", folder, bundle, code=1).stderr


def judge(call):
    luck = random.Random(call.prompt).random()
    if call.body.get("logprobs"):
        return Say("m", top_logprobs={"m": -3 * luck, "M": -1.1})
    return f"Rating: [[{int(luck * 10) + 1}]]" if luck > 0.05 else "No rating."


@pytest.mark.parametrize("bench", ["bbh", "mt_bench", "alpaca_eval"])
def test_the_paired_scores_are_the_headline_scores(ran, shared, bench):
    """A macro mean, a mean over turns and a fitted rate are none of them the mean of the rows."""

    def model(name):
        def script(call):
            dice = random.Random(name + call.prompt)
            return "Well. " * dice.randrange(300) + dice.choice(["Answer: (A)", "Answer: (B)"])

        return script

    with ScriptedServer(judge) as judging:
        options = {"data": shared / "data" / bench, "n": 60}
        options |= {"judge_url": judging.url} if bench != "bbh" else {}
        runs = [ran(name, model(name), bench, **options) for name in "ab"]
    pair = sov33.pair(*runs)
    headlines = [summary(run).metrics[pair.metric].value for run in runs]
    assert (pair.n, pair.difference.test) == (60, "paired bootstrap")
    assert pair.values == pytest.approx(headlines, abs=2e-6)
    change = pair.difference.change
    assert change.low < change.value < change.high
    assert change.value == pytest.approx(headlines[1] - headlines[0], abs=2e-6)


def test_the_consoles_calls_load_nothing_heavy(ran):
    run_id = ran("a", knows(range(24)))
    Path("sov33.toml").write_text("[gates.starter]\nmin = 0.5")
    code = f"""
import sov33, sys
results = sov33.Results()
assert sov33.Glance(results, sov33.policy()).status({run_id!r})[0] == "passed"
assert sov33.table(results).benches == ["starter"]
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "scipy", "pyarrow"} & set(loaded)


def test_a_question_that_flips_in_every_language_is_one_flip_of_evidence(ran, tmp_path):
    for code in ("DE_DE", "ES_LA", "FR_FR", "JA_JP"):
        rows = (f"{n},question {n},w,x,y,z,A,anatomy\n" for n in range(20))
        (tmp_path / f"{code}.csv").write_text(",Question,A,B,C,D,Answer,Subject\n" + "".join(rows))
    options = {"data": tmp_path, "language": ("all",)}
    old = ran("old", lambda call: "A", "mmmlu", **options)
    slips = ("question 0\n", "question 1\n")
    new = ran("new", lambda call: "AB"[any(it in call.prompt for it in slips)], "mmmlu", **options)
    (pair,) = compared(old, new)["pairs"]
    assert (pair["n"], len(pair["flips"]), pair["values"]) == (80, 8, [1, 0.9])
    assert pair["verdict"] == "no significant difference"
