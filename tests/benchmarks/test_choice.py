import random

import pytest
from msgspec.structs import replace

from sov33 import stats
from sov33.benchmarks import CHOICE, NAMES, find, translations
from sov33.errors import BadInput
from sov33.records import Metric
from tests.benchmarks.scoring import Scoring, lettered, turn

GASES = lettered("Which is lightest?", ["Neon", "Helium", "1"], "B", subject="general_chemistry")


def choice_of(scoring, item):
    return scoring.bench.choice(item.question, scoring.generation)


def test_names_work_with_hyphens_and_in_any_case():
    assert len(CHOICE) == 13
    assert [find(name.upper().replace("_", "-")).name for name in NAMES] == list(NAMES)
    with pytest.raises(BadInput, match="no benchmark"):
        find("choice_sets")


@pytest.mark.parametrize("name", CHOICE)
def test_every_set_offers_its_options_under_both_protocols(name):
    scoring = Scoring(name, "choice")
    assert scoring.prompt(GASES).endswith("Which is lightest?\nA. Neon\nB. Helium\nC. 1\nAnswer:")
    assert choice_of(scoring, GASES).letters == ["A", "B", "C"]
    assert not choice_of(scoring, GASES).by_likelihood
    assert choice_of(Scoring(name, "likelihood"), GASES).by_likelihood
    assert find(name).protocols[0] == ("sov33" if name == "mmlu_pro" else "choice")


def test_letters_stay_with_their_slots_and_labels_with_the_source():
    item = replace(GASES, question=GASES.question | {"letters": list("ABD"), "labels": list("123")})
    scoring = Scoring("arc_challenge")
    assert "\nD. 1\n" in scoring.prompt(item)
    assert choice_of(scoring, item).labels == ["1", "2", "3"]
    assert choice_of(scoring, item).stem == "Which is lightest?"
    assert [scoring.row(item, letter).answer for letter in "CD"] == [None, "D"]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("B", "B"), ("**B**", "B"), ("B. Heli", "B"), ("The answer is B", "B"), ("A light gas", None),
     ("E", None), ("Helium", None), ("1", None), ("", None), ("A or B", None)],
)  # fmt: skip
def test_only_an_offered_letter_is_a_choice(reply, answer):
    assert Scoring("arc_challenge").row(GASES, turn(reply, "length")).answer == answer


@pytest.mark.parametrize(
    ("name", "text", "context", "continuation"),
    [
        ("arc_challenge", "Why?", "Question: Why?\nAnswer:", "Ann"),
        ("hellaswag", "Baking: He stirs. Then", "Baking: He stirs. Then", "Ann"),
        ("winogrande", "Ann beat Bo, so _ smiled.", "Ann beat Bo, so", "Ann smiled."),
        ("mmlu", "Why?", "The following are questions (with answers) about world history.\n\n"
         "Question: Why?\nAnswer:", "Ann"),
    ],
)  # fmt: skip
def test_likelihood_contexts(name, text, context, continuation):
    scoring = Scoring(name, "likelihood")
    item = lettered(text, ["Ann", "Bo"], subject="world_history")
    assert scoring.prompt(item) == context
    assert choice_of(scoring, item).options[0] == continuation


def test_likelihood_reports_both_accuracies():
    scoring = Scoring("arc_challenge", "likelihood")
    graded = [scoring.row(GASES, text) for text in ("B B", "A B", "C B", "B")]
    values = {name: metric.value for name, metric in scoring.summary(graded).metrics.items()}
    assert values == {"accuracy": 0.25, "accuracy_norm": 0.75}


def test_the_published_arc_interval():
    scoring = Scoring("arc_challenge")
    graded = [scoring.row(GASES, "B")] * 327 + [scoring.row(GASES, "A")] * 845
    assert scoring.summary(graded).metrics == {"accuracy": Metric(0.27901, 0.254086, 0.305378)}


def translated(scoring, language, question, text):
    tags = {"language": language, "category": "x"}
    return scoring.row(replace(GASES, id=f"{language}/x/{question}", tags=tags), text)


def test_translating_the_questions_does_not_narrow_the_interval():
    scoring = Scoring("mmmlu")
    rows = [translated(scoring, code, n, "BA"[n % 2]) for code in ("de", "ko") for n in range(40)]
    summary = scoring.summary(rows)
    german = summary.groups["language"]["de"].metrics["accuracy"]
    assert german == stats.wilson(20, 40)
    assert summary.metrics == {"accuracy": german, "macro_accuracy": german}


def test_the_interval_over_languages_covers_the_truth():
    rng, covered = random.Random(0), 0
    for _ in range(1000):
        chances = [rng.betavariate(0.5, 0.5) for _ in range(60)]
        rows = [(f"{k}/{n}", rng.random() < p) for k in range(14) for n, p in enumerate(chances)]
        found = translations.accuracy(rows)
        covered += found.low <= 0.5 <= found.high
    assert 935 <= covered <= 985


def test_the_mean_over_languages_is_kept_apart_from_the_mean_over_rows():
    scoring = Scoring("mmmlu")
    german = [translated(scoring, "de", n, "B") for n in range(3)]
    summary = scoring.summary([*german, translated(scoring, "ko", 0, "A")])
    assert (summary.metrics["accuracy"].value, summary.metrics["macro_accuracy"].value) == (
        0.75,
        0.5,
    )
    assert {name: group.n for name, group in summary.groups["language"].items()} == {
        "de": 3,
        "ko": 1,
    }
    assert summary.groups["category"]["x"].n == 4
