"""Forms of reply, model-written and model-labelled. A label is what a careful reader takes."""

import re

import pytest

from sov33.benchmarks import find
from sov33.benchmarks.extraction.numerals import canonical
from sov33.benchmarks.extraction.reader import REQUESTED
from tests.benchmarks.scoring import jsonl, lettered, turn

GASES = ["Helium", "Neon", "Argon", "Krypton", "Xenon", "Radon", "Nitrogen", "Oxygen", "Hydrogen"]
QUESTIONS = {
    "gsm8k": "Ann has 3 boxes and waits 7 days. How many pens does she have?",
    "bbh:word_sorting": "Sort the following words alphabetically: List: cedar maple acorn birch",
    "bbh:dyck_languages": "Complete the rest of the sequence. Input: < [ (",
    "bbh:web_of_lies": "Bo lies. Ann says Bo lies. Does Ann tell the truth?",
}


def read(name, reply, options=(), finish="stop"):
    bench, _, task = name.partition(":")
    question = lettered(QUESTIONS.get(name, ""), list(options)).question
    if task:
        listing = "".join(map("\n({}) {}".format, question["letters"], options))
        question = {"task": task, "text": question["text"] + (listing and "\nOptions:" + listing)}
    return find(bench).read(question, turn(reply, finish), "sov33")


def misread(name, cases, options=(), finish="stop"):
    readings = {reply: read(name, reply, options, finish) for reply in cases}
    return {r: got for r, got in readings.items() if (got and got.answer) != cases[r]}


def test_the_shared_cases(shared):
    cases = jsonl(shared / "cases/extraction.jsonl")
    assert len(cases) == 71
    for case in cases:
        expected = {case["response"]: case["expected"]}
        assert not misread(
            case["benchmark"], expected, case.get("options", ()), case["finish_reason"]
        )


def test_a_reading_names_its_rule_and_its_place():
    for reply, rule, found in [
        ("So.\nAnswer: 1,200", REQUESTED, "1,200"),
        ("**Answer:** １２", "answer label", "１２"),
        ("So $\\boxed{12}$", "boxed", "12"),
        ("She has 12 pens.", "last sentence", "12"),
    ]:
        reading = read("gsm8k", reply)
        assert (reading.rule, reply[slice(*reading.span)]) == (rule, found)


def test_marked_numbers():
    assert not misread("gsm8k", {
        "ANSWER: 12": "12", "answer = 12": "12", "__Answer__: 12": "12", "*Answer*: `12`": "12",
        "Answer:12": "12", "Answer:\n12": "12", "Answer - 12": "12", "Answer: <12>": "12",
        "**Final Answer:**\n\n$$\n\\boxed{12}\n$$": "12", "\\text{Answer: } 12": "12",
        "\\textbf{Answer:} 12": "12", '{"steps": 3, "answer": 12}': "12", "#### 12": "12",
        "<answer>\n12\n</answer>": "12", "#### 1. Count\nShe has 12.": "12", "\\boxed 12": "12",
        "Answer: 12\r\n": "12", "Answer: +12": "12", "Answer: x = 12": "12", "Answer: ~12": "12",
        "Answer: approximately 12 pens": "12", "Answer: €12": "12", "Answer: 12°C": "12",
        "Answer: 12kg": "12", "Answer: 12 cm²": "12", "Answer: 12 km/h": "12", "Answer: 12!": "12",
        "Answer: twelve": "12", "Answer: two hundred and five": "205", "Answer: ١٢": "12",
        "Answer: -$12": "-12", "Answer: $-12": "-12", "Answer: –12": "-12", "Answer: -0": "0",
        "Answer: negative 12": "-12", "Answer: .50": "0.5", "Answer: 1,200.50": "1200.5",
        "Answer: 1\\,200": "1200", "Answer: 1,\\!200": "1200", "Answer: 1 200": "1200",
        "Answer: 1,20,000": "120000", "Answer: $1.5 million": "1500000", "Answer: 70k": "70000",
        "Answer: 3/4": "0.75", "Answer: \\dfrac{1}{3}": "1/3", "Answer: 2 1/2": "2.5",
        "Answer: $12/hour": "12", "Answer: 2:00 pm": "2", "Answer: 12 (3 x 4)": "12",
        "Answer: 5 + 7 = 12": "12", "Answer: 12 = 5 + 7": "12", "\\boxed{m + n = 12}": "12",
        "Answer: 2 hours = 120 minutes": "2", "Answer: 12 pens, or 1 dozen": "12",
        "Answer: Ann has 12 pens after 7 days.": "12", "Answer: After 2 weeks she has 12.": "12",
        "Answer: The 3 boxes hold **12** pens, 4 each.": "12",
        "Answer: 3 boxes hold 12 pens.": "12", "Answer: 3 pens": "3",
        "Answer: One box holds 12 pens.": "12", "Réponse : 12": "12", "答案是12个。": "12",
        "The final answer is: $\\boxed{12}$. I hope it is correct.": "12",
        "The answer to the question is 12, from 3 boxes.": "12",
        "<|begin_of_box|>12<|end_of_box|> of 20": "12", "Answer: 12</s>Answer: 9": "12",
        "Answer: 12\nThe answer is right because 12 / 3 = 4.": "12",
        "Answer: 12\nIf we counted lids, the answer would be 15.": "12",
        "Answer: 12\nA common wrong answer is 15.": "12",
        "Answer: 12\nNote that the answer is not 15.": "12",
        "I must end with 'Answer: <number>'.\nAnswer: 12": "12",
        "Answer: First take 3 boxes.\nEach has 4.\nSo she has 12 pens.": "12",
        "Answer:\n1. Take 3 boxes.\n2. That makes 12 pens.": "12",
        "Answer: 9\nWait, I forgot a box. That makes 12.": "12",
        "Answer: 9\n\nActually, there is one more box, so she has 12 pens.": "12",
        "Answer: 12\nWait, let me check: 12 / 3 = 4. Good.": "12",
        "Question: Ann has 3 boxes and waits 7 days. How many pens?\nAnswer: 12": "12",
        "She has 12.\n\nQ: Tom buys 5 red kites at the fair. What is left?\nAnswer: 9": "12",
        "Answer: ~~10~~ 12": "12", "Answer: 11.8 ≈ 12": "12", "Ans: 12\n3 boxes": "12",
        "Answer: Ann has 12 pens.\n\nExplanation: 3 boxes hold 4 each.": "12", "Answer: 1½": "1½",
        "Answer: - 12": "-12", "Answer:\n- 12": "12", "\\boxed{\\mathbf{(C)}\\ 12}": "12",
        "Answer: 12\n\n### Instruction:\nAdd 4 and 5.\nAnswer: 9": "12", "Answer: 12, 13": None,
        "Answer: 10\nThat ignores the 2 spare. The correct total is 12.": "12",
        "Answer: 12 or 13": None, "Answer: 10-12": None, "Answer: between 10 and 12": None,
        "Answer: 3\nAnswer: cannot be determined": None, "Answer: N/A": None,
        "With 3 boxes we lack a price.\nAnswer: unknown": None,
        "Question 1: How many boxes?\nAnswer: 3\nQuestion 2: How many pens?\nAnswer: 12": "12",
        "Answer: 12\nSome count 15, but that is wrong: 3 are lids.": "12",
        "Answer: 1.250.000": "1250000", "That's why the answer is 12, not 9.": "12",
    })  # fmt: skip


@pytest.mark.parametrize(
    "written", ["2^{10}", "2**10", "2\\sqrt{3}", "2 + 3", "2e3", "2:30", "2\\pi"]
)
def test_an_expression_is_neither_evaluated_nor_cut_to_its_first_number(written):
    for reply in f"Answer: {written}", f"\\boxed{{{written}}}":
        assert read("aime2024", reply).answer == written


def test_unmarked_numbers():
    assert not misread("gsm8k", {
        "12": "12", "Twelve.": "12", "3 * 4 = 12": "12", "She has 12 pens after 7 days.": "12",
        "So 12 pens are in the 3 boxes.": "12", "She has 12 pens (4 a box).": "12",
        "She has 12 pens, since each box holds 4.": "12", "The floor is 12 m^2.": "12",
        "She has 12.\nCheck: 12 / 3 = 4.": "12", "She has 12. Would 2 more examples help?": "12",
        "On the 5th day she has 12.": "12", "It falls to -12.": "-12", "- 12 pens": "12",
        "3 boxes of 4.\n\nSo she has twelve pens.": "12", "她有12支笔。": "12",
        "As a percentage: 3 / 25 * 100% = 12%": "12", "So 60 / 5 = 12 rows of 5.": "12",
        "She has 12 because 12 / 3 = 4.": "12", "So 5 - 3 = 2:00 pm is the latest.": "2",
        "She has 12, which is 4 more than Bo.": "12",
        "It is 12 or 13.": None, "No one knows.": None, "I don't know.": None,
    })  # fmt: skip


def test_a_result_stands_when_the_reply_only_talks_on():
    twelve = [
        "Answer: Ann has 12 pens.\nShe keeps 4 in each of the 3 boxes.",
        "Answer: Ann has 12 pens.\n\nHere's why: each box has 4 pens, and she has 3 boxes.",
        "Ann has **12** pens.\n\nEach of the 3 boxes holds 4.", "12 pens. Each box holds 4.",
        "Ann has 12 pens. Here is the breakdown:\n1. She has 3 boxes.\n2. Each holds 4 pens.",
        "So she has 12 pens.\n\n**Verification:**\n12 / 3 = 4 ✓\n4 * 1 = 4 ✓",
        "Therefore, she has 12 pens. That is 4 per box.", "She has 12 pens.\nConfidence: 95%",
        "She has 12 pens. If she had 4 boxes, she would have 16.", "She has 12 instead of 15.",
        "She has 12 pens.\n\nIf you want, I can show 2 other ways.", "It is 12 in carbon-14.",
        "She has a total of 12 pens: 4 red and 8 blue.", "So 12 is the answer, from boxes of 4.",
        "She has 12 pens, as each box is packed with the other 4.",
        "The atomic number of magnesium is 12. It is the number of protons in the nucleus.",
        # Here the working does go on.
        "Answer: A box has 4 pens.\nShe has 12 because 3 times 4 equals 12.",
        "Therefore, each box holds 4. She does have 12 pens.",
        "A box has **4** pens. So she has 12.",
        "The answer is 10. Hmm, that doesn't seem right. 3 * 4 = 12. So she has 12 pens.",
        "```python\nanswer = 0\nanswer += 3 * 4\n```\nShe has 12 pens.",
        "To find the answer: 3 boxes times 4 pens.\nShe has 12 pens.",
        "The answer must be 2 digits long. Adding gives 5 + 7 = 12.",
    ]  # fmt: skip
    assert not misread("gsm8k", dict.fromkeys(twelve, "12"))


def test_a_question_about_money_is_answered_in_dollars():
    question = {"text": "Hens lay 16 eggs, which sell for $2 each. How much does she make?"}
    for reply in (
        "She sells 9 eggs for $18.",
        "She has **9** eggs.\nRevenue: $18",
        "**Answer: She makes $18.**\n\nShe has 16 - 7 = 9 eggs to sell.",
        "Answer: 18\nuser\nWhat is 2 + 2?\nassistant\nAnswer: 4",
    ):
        assert find("gsm8k").read(question, turn(reply), "sov33").answer == "18", reply


def test_latex_and_html():
    assert not misread("aime2024", {
        "Answer: \\frac12": "0.5", "\\boxed{\\dfrac 1 2}": "0.5", "\\boxed{\\frac1{20}}": "0.05",
        "\\boxed{\\frac{15}2}": "7.5", "\\boxed{-\\tfrac34}": "-0.75", "\\boxed{\\bf 12}": "12",
        "\\boxed{\\color{red}{12}}": "12", "So $N \\equiv 33 \\pmod{1000}$.": "33",
        "\\boxed{\\frac{1+2}{3}}": "\\frac{1+2}{3}", "Answer: minus 12": "-12",
    })  # fmt: skip
    b = ["Answer: <b>B</b>", "Answer: <B>", "✅ B", "Answer: Ⓑ", "Answer — B", '{"choice": "B"}',
         "A. Helium ❌\nB. Neon ✅\nC. Argon ❌", "- **A**: Incorrect.\n- **B**: Correct.",
         "This matches choice (B). Option C is too heavy.", "I lean towards B.", "A: B",
         "A: Let's think. Neon glows red. So B.", "[ANSWER] B [/ANSWER]",
         "We can eliminate A and C, leaving B.", "Answer: (X) where X is B"]  # fmt: skip
    cases = dict.fromkeys(b, "B") | {"A. Helium ✅\nB. Neon ✅": None, "A: Helium": "A"}
    assert not misread("mmlu_pro", cases, GASES)


def test_a_cut_off_reply_counts_only_what_it_marked():
    cases = {"So far 12.": None, "\\boxed{12": None, "\\boxed{12}. Next, 5": "12",
             "The answer is 9. No wait, that is wrong, as 3": None,
        "Answer: 3 +": "3 +"}  # fmt: skip
    assert not misread("gsm8k", cases, finish="length")
    cases = {"B. Neon, which is": "B", "Take each:\nA. Helium is": None, "A gas such as": None,
             "A. Helium is light.\nB. Neon is": None, "Option A is Helium, and": None}  # fmt: skip
    assert not misread("mmlu_pro", cases, GASES, finish="length")


def test_letters():
    b = [
        "B)", "[B]", "b.", "`B`", "'B'", "$B$", "Option B", "B: Neon", "B - Neon", "(b) Neon",
        "**B. Neon**", "B\n\nA is too light, and C too heavy.", "B, because A is too light.",
        "B, I think.", "answer: b", "Answer: Option B", "Answer:\n\nB", "Correct option: B",
        "The correct answer is:\n\n**B. Neon**", "The best choice is (B).", "I choose B.",
        "I think it's B.", "I'd go with B", "B is correct.", "Option B is the correct answer.",
        "A is wrong. B is the right one. C is wrong.", "It is not A, it is B.",
        "B\n\nIncorrect answer: C", "The answer is B. The other answers are A and C.", "答案选B",
        "neon", "It is neon.", "The answer is not listed, but the closest option is (B).",
        "The answer is a noble gas, Neon.", "The answer is not A. The answer is B.",
        "The answer is B, not C.", "The answer is B and I am sure.", "The answer is B (Neon).",
        "Answer: A gas that glows red, so B.", "It glows red.\n\nB", "It glows red.\n\nB. Neon",
        "A. Helium: too light.\nB. Neon: fits.\nC. Argon: too heavy.\n\nSo the answer is B.",
        "B. Neon\n\nQuestion: Which is heaviest?\nAnswer: F", "<answer>B</answer>", "答案：B。",
        '{"answer": "B"}', "\\boxed{\\textbf{(B)}\\ \\text{Neon}}", "\\boxed{Neon}", "选B",
        "La respuesta correcta es la B.", "정답은 B입니다.", "The gas is **B**. It glows red.",
        "A\n\nNo, wait, it is B.", "The answer is A. Actually, it is B.", "B<|eot_id|>",
        "The answer is B. If it were lighter, the answer would be A.", "Answer B",
        "B. Neon\n\nOption A is the best for balloons.", "Neon is the gas. It glows red.",
        "The gas that is not inert is B. Neon. This is because it glows.",
    ]  # fmt: skip
    none = [
        "A or B", "A, B", "A/B", "The answer is (A) or (B).", "Answer: A and B", "Answer: J", "AB",
        "A. Helium\nB. Neon\nC. Argon", "It is not Neon.", "A hard question.", "I am unsure.",
        "The answer is Helium or Neon.", "A is wrong.", "None of the options fits.", "Answer: (X)",
        "The answer is (A) Helium or (B) Neon.", "Is it B?", "Neither A nor B is correct.",
        "(a) First find the mass, which is",
        "(B) comes close. The answer is (None of the provided options).",
    ]  # fmt: skip
    own = {"A": "A", "The answer is A because it floats.": "A", "The answer is I.": "I",
           "A Helium": "A", "I. Hydrogen": "I", "Answer: I think it is C.": "C"}  # fmt: skip
    assert not misread("mmlu_pro", dict.fromkeys(b, "B") | dict.fromkeys(none) | own, GASES)


def test_options_that_look_like_letters_or_like_each_other():
    options = [
        "B cells",
        "E. coli",
        "I and II",
        "I and II only",
        "12 ohms",
        "120",
        "-120",
        "A wall",
    ]
    assert not misread("mmlu_pro", {
        "B cells": "A", "B": "B", "B. E. coli": "B", "The answer is E. coli.": "B", "E.": "E",
        "I and II only": "D", "Answer: I and II": "C", "The answer is 12.": "E", "Answer: 120": "F",
        "Answer: -120": "G", "Answer: 1200": None, "Answer: 120 + 5": None, "A wall": "H",
        "Answer: 120.0": "F", "A. B cells": "A", "\\boxed{12 \\text{ ohms}}": "E",
    }, options)  # fmt: skip


def test_an_option_repeated_in_full_is_that_option():
    options = ["20 mg", ".20 mg", "(a) 2 eV, (b) 48 kcal", "(A ⊃ F) ∨ C"]
    cases = {f"The answer is {text}.": letter for letter, text in zip("ABCD", options, strict=True)}
    assert not misread("mmlu_pro", cases | {"A. .20 mg": "A"}, options)


def test_verdicts():
    assert not misread("bbh:navigate", {
        "**Answer:** yes": "Yes", "No, you end 2 steps away.": "No", "\\boxed{\\text{No}}": "No",
        "We end at (0, 0), so yes.": "Yes", "You do not return to the starting point.": "No",
        "Answer: Yes or No": None, "No steps are listed.": None, "Answer: Not sure": None,
        "The answer is no because we end at (1, 0).": "No", "Answer: - Yes": "Yes",
        "Answer: Yes, no steps remain.": "Yes", "Yes.\nWait, no, we end at (1, 0). So no.": "No",
    })  # fmt: skip
    assert not misread("bbh:formal_fallacies", {
        "The argument is not deductively valid.": "invalid", "Answer: not valid": "invalid",
        "Answer: **Valid**": "valid", "Is it valid or invalid?": None, "It isn't valid.": "invalid",
    })  # fmt: skip
    assert not misread("bbh:formal_fallacies", dict.fromkeys([
        "The argument is **invalid**.\n\nIt affirms the consequent.",
        "The argument is invalid. A valid argument would need the converse.",
        "The argument is invalid, though it looks valid.", "It is not at all valid.",
    ], "invalid"))  # fmt: skip
    assert not misread("bbh:navigate", {"You never return to the starting point.": "No"})
    assert not misread("bbh:boolean_expressions", {
        "True and False is False.": "False", "not True is False": "False", "true": "True",
        "Answer: not False = True": "True", "Answer: True and False = False": "False",
    })  # fmt: skip
    assert not misread("bbh:sports_understanding", {
        "The sentence is not plausible.": "no", "Answer: plausible": "yes", "Implausible.": "no",
    })  # fmt: skip
    assert not misread("bbh:web_of_lies", {
        "Bo lies, so Ann tells the truth.": "Yes", "So Ann does not tell the truth.": "No",
        "Bo tells the truth.": None,
    })  # fmt: skip


def test_sequences():
    closed = ["Answer: )]>", "Answer: `) ] >`", "**Answer: ) ] >**", "Answer: < [ ( ) ] >", ") ] >",
              "Answer:\n```\n) ] >\n```", "\\boxed{) ] >}", "We must add: ) ] >",
              "Answer: ) ] > (three brackets)", 'So the answer is ") ] >".']  # fmt: skip
    cases = dict.fromkeys(closed, ") ] >") | {"Answer: <brackets>": None, "Answer: ) ]": ") ]"}
    assert not misread("bbh:dyck_languages", cases)
    ordered = ["Answer: Acorn, Birch, Cedar, and Maple.", "acorn birch cedar maple",
               "Answer: ['acorn', 'birch', 'cedar', 'maple']",
               "Answer: 1. acorn 2. birch 3. cedar 4. maple",
               "Answer:\n\n1. acorn\n\n2. birch\n\n3. cedar\n\n4. maple",
               "Answer: Sorted list: acorn birch cedar maple",
               "Answer: <words>acorn birch cedar maple</words>",
               "Answer: acorn < birch < cedar < maple",
               "Sorted:\n1. acorn\n2. birch\n3. cedar\n4. maple",
               "\\boxed{\\text{acorn birch cedar maple}}",
               "Answer:\n- acorn\n- birch\n- cedar\n- maple\n\nDone.",
               "The sorted list is: acorn birch cedar maple. Done!",
               "Answer: The sorted list is acorn, birch, cedar, maple."]  # fmt: skip
    cases = dict.fromkeys(ordered, "acorn birch cedar maple") | {
        "Answer: acorn birch cedar maple oak": "acorn birch cedar maple oak",
        "Answer: <words>": None,
    }
    assert not misread("bbh:word_sorting", cases)


@pytest.mark.parametrize(
    ("asked", "reply", "answer"),
    [
        ("How much does she make every day?", "She makes $18 per day, or $126 per week.", "18"),
        ("How much does she make per week?", "The answer is $18 a day, or $126 a week.", "126"),
        ("How much does she make every day?", "She earns $18 daily and $126 weekly.", "18"),
        ("How many minutes does it take?", "It takes 90 minutes, or 1.5 hours.", "90"),
        ("How many minutes does it take?", "Answer: 1.5 hours (90 minutes)", "90"),
        ("How many minutes does it take?", "It takes 90 minutes, i.e. 1.5 hours.", "90"),
        ("How many minutes?", "It takes 90 minutes, i.e. 1 hour and 30 minutes.", "90"),
        ("How many minutes?", "Answer: 1 hour and 30 minutes (90 minutes)", "90"),
        ("How many inches tall is he?", "He is 66 inches tall, or 5 feet 6 inches.", "66"),
        ("How many hours?", "It takes 120 minutes, or 2 hours and 0 minutes.", "2"),
        ("How long does it take?", "Answer: 1.5 hours (90 minutes)", "1.5"),
        ("How many pens has she?", "Ann has 12 pens worth 24 dollars.", "12"),
        ("How many hours will it take?", "It takes 15 hours to clean 45 rooms.", "15"),
        ("How far is it?", "He left at 22, and since he came at 32, it is 32-22=10 miles.", "10"),
        ("Find $m+n$.", "It is \\boxed{\\frac{25}{8}}. Thus m + n = 25 + 8 = 33.", "33"),
        ("Find $m+n$.", "It is \\boxed{33}. Here m+n = 25+8.", "33"),
        ("Find the remainder of N.", "N = \\boxed{5694}. The remainder is 694.", "694"),
        ("Find N.", "N = \\boxed{5694}. The remainder is 694.", "5694"),
    ],
)
def test_the_question_says_which_of_two_numbers_is_the_result(asked, reply, answer):
    assert find("gsm8k").read({"text": asked}, turn(reply), "sov33").answer == answer


def test_the_result_is_found_in_peoples_solutions_without_their_answer_line(shared):
    """Most of the rest end in a slip, or in dollars where cents were asked."""
    rows = jsonl(shared / "data/gsm8k/test.jsonl.gz")
    right = 0
    for row in rows:
        working, _, gold = re.sub("<<.*?>>", "", row["answer"]).rpartition("####")
        reading = find("gsm8k").read({"text": row["question"]}, turn(working), "sov33")
        right += bool(reading) and reading.answer == canonical(gold)
    assert right > 0.99 * len(rows)
