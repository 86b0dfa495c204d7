"""A table and a few lines of TOML, through the public commands."""

import json
from pathlib import Path

import pytest

from sov33 import BadInput, benchmarks
from sov33.benchmarks.own_definition import DEFINITION
from sov33.sources import own
from tests.commands import cli, result, results
from tests.scripted_server import ScriptedServer

TABLE = (
    "\ufeffId,Topic,Ask,A,B,C,D,E,Letter,Word,Number\r\n"
    'q1,sea,"Fish, how many?",1,2,3,4,None,E,None,"1,200"\r\n'
    "q2,land,Which {Word}?,oak,elm,ash,,,elm,New York,-3.50\r\n"
)
COMMON = 'data = "set.csv"\nid = "id"\ncategory = "topic"\nprompt = "%s: {ask}"\ngrader = "%s"\n'
DEFINITIONS = {
    "number": 'answer = "number"',
    "choice": 'answer = "letter"\noptions = ["A", "B", "C", "D", "E"]',
    "exact": 'answer = "word"\nmax_tokens = 9',
    "contains": 'answer = "word"',
    "regex": "answer = \"word\"\npattern = '<a>(.*?)</a>'",
    "judge": 'rubric = "Asked {prompt}, it said {reply}. We wanted {word}."',
}
REPLIES = {
    "number": ("There are 1200 fish.", "Answer: 3.5"),
    "choice": ("The answer is (E).", "Oak"),
    "exact": (" none. ", "It is New York"),
    "contains": ("I think none, sadly", "New Yorkers"),
    "regex": ("<a>One</a> or rather <a>None</a>", "New York"),
    "judge": ("None", "Paris"),
}


def script(call):
    if call.body["model"] == "rater":
        return (
            "Rating: [[9]]" if "it said None. We wanted None." in call.prompt else "Rating: [[2]]"
        )
    return REPLIES.get(call.prompt.partition(":")[0], ("", ""))["Fish" not in call.prompt]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "set.csv").write_text(TABLE, newline="")
    tables = (f"[benchmarks.my_{g}]\n{COMMON % (g, g)}{more}\n" for g, more in DEFINITIONS.items())
    (tmp_path / "sov33.toml").write_text("".join(tables))
    return tmp_path


def test_each_grader_scores_and_its_receipt_verifies_without_the_files(project):
    with ScriptedServer(script) as server:
        flags = ("--base-url", server.url, "--judge", "rater", "--judge-url", server.url)
        runs = results("run", "m", *(f"my_{grader}" for grader in DEFINITIONS), *flags, cwd=project)
    asked = {call.prompt: call.body for call in server.calls}
    assert "choice: Fish, how many?\nA. 1\nB. 2\nC. 3\nD. 4\nE. None" in asked
    assert asked["exact: Which {Word}?"]["max_tokens"] == 9
    for grader, run in zip(DEFINITIONS, runs, strict=True):
        by_topic = {
            name: group["metrics"][run["primary"]]["value"]
            for name, group in run["groups"]["category"].items()
        }
        assert run["bench"] == f"my_{grader}:{grader}"
        assert by_topic == ({"sea": 9, "land": 2} if grader == "judge" else {"sea": 1, "land": 0})
        checks = {c["name"]: c["status"] for c in result("verify", run["run_dir"])["checks"]}
        assert (checks["questions"], checks["messages"], checks["scores"]) == (
            "unconfirmed",
            "passed",
            "passed",
        )
    config = Path(runs[4]["run_dir"], "config.json").read_text()
    carried = json.loads(json.loads(config)["experiment"]["generation"]["prompts"][DEFINITION])
    assert carried["pattern"] == "<a>(.*?)</a>" and str(project) not in config

    for where in ({"cwd": project}, {}):
        data = () if where else ("--data", project / "set.csv")
        assert "unconfirmed" not in cli("verify", runs[0]["run_id"], *data, **where).stdout
    (project / "set.csv").write_text(TABLE.replace("-3.50", "3.5"))
    cli("verify", runs[0]["run_id"], "--data", project / "set.csv", code=1)


@pytest.mark.parametrize(
    ("gold", "reply", "found"),
    [
        ("12", "it is 12.", True),
        ("12", "it is 12.5", False),
        ("200", "1,200", False),
        ("no", "not at all", False),
        ("c++", "use c++17", True),
        ("北京", "首都是北京。", True),
    ],
)
def test_contains_wants_whole_words_and_numbers(gold, reply, found):
    assert benchmarks.find("x:contains").matches(reply, gold) == found


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('grader = "exact"\nanswer = "Ask"', "shows the model the answers"),
        ('grader = "exact"', "needs `answer`"),
        ('grader = "python"', "Invalid enum value"),
        ('grader = "exact"\nanswer = "word"\ncode = "x"', "unknown field `code`"),
        ('grader = "regex"\nanswer = "word"\npattern = "("', "not valid RE2"),
        ('grader = "judge"\nrubric = "Good?"', "no {reply}"),
        ('grader = "exact"\nanswer = "word"\nname = "GSM-8K"', "not one of ours"),
        ('grader = "exact"\nanswer = "gold"', "no column 'gold'"),
        ('grader = "number"\nanswer = "word"', "line 2: 'None' is not a number"),
        ('grader = "choice"\nanswer = "number"\noptions = ["A", "B"]', "line 2: '1,200' is not"),
    ],
)
def test_a_bad_definition_is_explained(project, lines, cause):
    (project / "mine.toml").write_text(f'data = "set.csv"\nprompt = "{{ask}}"\n{lines}')
    with pytest.raises(BadInput, match=cause):
        defined = own.find("mine.toml", project)
        own.load(defined.definition, Path(defined.data))


def gold_of(folder, answer):
    (folder / "set.jsonl").write_text(json.dumps({"ask": "?", "gold": answer}))
    lines = 'data = "set.jsonl"\nprompt = "{ask}"\ngrader = "number"\nanswer = "gold"'
    (folder / "mine.toml").write_text(lines)
    defined = own.find("mine.toml", folder)
    return next(iter(own.load(defined.definition, Path(defined.data)).items)).key["answer"]


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        ("+3", "3"),
        ("-$1,200.50", "-1200.5"),
        (".5%", "0.5"),
        ("8E+00", "8"),
        (0.00001, "0.00001"),
        ("1" * 40, "1" * 40),
    ],
)
def test_a_number_is_the_same_answer_however_it_is_saved(tmp_path, saved, meant):
    assert gold_of(tmp_path, saved) == meant


@pytest.mark.parametrize(
    ("saved", "cause"), [("-", "not a number"), ("$", "not a number"), ("1.23457E+11", "rounded")]
)
def test_an_answer_that_no_reply_could_match_is_refused(tmp_path, saved, cause):
    with pytest.raises(BadInput, match=cause):
        gold_of(tmp_path, saved)
