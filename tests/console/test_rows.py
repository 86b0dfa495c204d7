import pytest

import sov33
from tests.console import stores
from tests.console.driving import console

pytestmark = pytest.mark.anyio


async def test_markup_shows_as_written_and_control_codes_as_symbols(ids):
    async with console(ids["starter"]) as user:
        await user.press("enter")
        await user.see(stores.MARKUP, "␛]0;owned␇␛[2J\ufffd31m\ufffd")
        assert user.reversed_text() == ["25"]


async def test_filters_combine_with_search(ids):
    async with console(ids["starter"]) as user:
        await user.press("b", "f")
        await user.see("10 of 24 rows", "5 × wrong -7 30", without=["0 ■ right"])
        await user.press("f")
        await user.see("1 of 24 rows", "1 » cut off")
        await user.click("? unanswered")
        await user.see("2 ? unanswered")
        await user.click("× wrong")
        await user.press("c")
        await user.see("facts 10")
        await user.press("j", "j", "enter")
        await user.see("category facts", "5 of 24 rows")
        await user.press("slash", *"LEGS")
        await user.see("1 of 24 rows", "How many legs does a dog have?")
        await user.press("enter", "escape")
        await user.see("5 of 24 rows")


async def test_search_finds_thinking_which_is_folded(ids):
    async with console(ids["starter"]) as user:
        await user.press("slash", *"zebra")
        await user.see("1 of 24 rows")
        await user.press("enter", "enter")
        await user.see("Row 3", "▸ thinking", without=[stores.THOUGHT])
        await user.press("t")
        await user.see(stores.THOUGHT)


async def test_stepping_through_rows_keeps_to_the_filter(ids):
    async with console(ids["starter"]) as user:
        await user.press("b", "f", "enter", "right", "right", "y")
        await user.see("Row 9 × wrong", "answer -7", "gold 3", "3 of 10")
        assert len(user.app.clipboard) == 130
        await user.see(f"sigil {user.app.clipboard[:40]}")
        await user.press("escape")
        await user.see("▌ 9 × wrong")


async def test_a_failed_row_says_why(ids):
    async with console(ids["flaky"], size=(200, 60)) as user:
        await user.press("b")
        await user.click("! failed")
        await user.see("1 of 24 rows", "Row 5 ! failed", "The server choked.", "What is 40 - 10?")


async def test_each_ifeval_rule_has_its_verdicts(ids):
    async with console(ids["ifeval"]) as user:
        await user.press("enter")
        with user.app.browser as viewer:
            scores = viewer.row(ids["ifeval"], 0).row.scores
        for rule, strict, loose in zip(*map(scores.get, ("rules", "strict", "loose")), strict=True):
            await user.see(f"{'✗✓'[strict]} strict {'✗✓'[loose]} loose {rule}")


async def test_each_sample_can_be_read(ids):
    async with console(ids["aime"], size=(80, 60)) as user:
        samples = user.app.browser.row(ids["aime"], 0).row.samples
        other = next(s for s, sample in enumerate(samples) if sample.answer != samples[0].answer)
        await user.press("enter")
        await user.see("majority", *(f"sample {s} ✗ {x.answer}" for s, x in enumerate(samples)))
        await user.press(*"s" * other)
        await user.see(f"▸sample {other}")
        assert user.reversed_text() == [samples[other].answer]


async def test_the_judges_verdict_follows_each_turn(ids):
    async with console(ids["mt_bench"], size=(200, 60)) as user:
        await user.see("judge_score", "by category", "◆ scored")
        await user.press("enter")
        await user.see("judge's verdict", "▸ sent to the judge", without=["impartial"])
        assert user.text.count("A fair answer. Rating: [[") == 2
        await user.press("t")
        await user.see("impartial")


@pytest.fixture
def long_replies(shared):
    def script(call):
        return "Hmm, 漢字 ≤ that.\n" * 8000 + f"Answer: {call.body['seed'] % 1000}"

    data = str(shared / "data/aime2024")
    return stores.finish("m", ["aime2024"], script, data=data, n=1, samples=2)[0]


async def test_long_replies_are_listed_and_each_samples_answer_is_found(long_replies):
    with sov33.Viewer() as viewer:
        row = viewer.row(long_replies, 0).row
    async with console(long_replies) as user:
        await user.press("b")
        await user.see(f"{row.answer} {row.key['answer']} {row.question['text'][:9]}")
        await user.press("enter")
        for n, sample in enumerate(row.samples):
            await user.press("a")
            await user.see(f"sample {n} 1 of 1", f"Answer: {sample.answer}")
            assert user.reversed_text() == [sample.answer]
            await user.press("s")
