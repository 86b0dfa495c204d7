import pytest

import sov33
from sov33 import arena
from sov33.arena.catalog import catalog
from tests.arena import helpers
from tests.console import stores
from tests.console.driving import console
from tests.hub_stand_in import HubStandIn, encode

pytestmark = pytest.mark.anyio


@pytest.fixture
def contenders(home):
    stores.finish("wise-model", ["starter"], lambda _: f"Wisely. {stores.ESCAPES}", n=3)
    stores.finish("rash-model", ["starter"], lambda _: "I am rash-model.", n=3)


def figures(it):
    return f"{it.model} {it.votes:,} {it.rating:.1f}"


async def test_real_votes_are_ingested_rated_filtered_and_sealed(shared):
    async with console(size=(120, 30)) as user:
        await user.press("2")
        await user.see("No votes yet.")
        await user.press("enter", "S", "x", "slash", "v")
        await user.see("Voting needs two models'")
        await user.press("a", "escape", "i")
        await user.paste(str(shared / "data/arena/votes_2023.csv.gz"))
        await user.press("enter")
        await user.see("26,919 votes", "undated", "w window all", "26,919 new, 0 known")
        best = arena.board().standings[0]
        await user.see(f"▌ 1 {figures(best)} {best.low:.1f} to {best.high:.1f}", "●")
        await user.press("a")
        await user.paste("nobody=1")
        await user.press("enter")
        await user.see("✗ The anchor 'nobody' has no votes")
        await user.press("a", "ctrl+u")
        await user.paste(f"{best.model}=1500")
        await user.press("enter", "slash", *best.model[:3], "enter")
        await user.see(f"{best.model} {best.votes:,} 1500.0", without=["vicuna"])
        await user.press("enter")
        await user.see("These votes have no times")
        await user.press("escape", "S", "enter", "1")
        await user.see("Leaderboard arena ■ sealed")
        await user.press("2")
        await user.see("1500.0", without=["vicuna"])
    with sov33.Viewer() as viewer:
        (run,) = viewer.runs()
        assert "1500" in viewer.report(run.id).config.experiment.grading.tables["board.json"]


async def test_terms_change_the_board_and_its_history(tmp_path):
    old = helpers.simulated(300, days=(0, 20), language="de", category="math")
    new = helpers.simulated(200, {"ant": -1, "bee": 1}, days=(50, 60), language="en")
    helpers.ingest(tmp_path / "votes.jsonl", old + new)
    async with console() as user:
        await user.press("2")
        await user.see("200 votes 2 models, 2025-07-15", figures(helpers.board()["bee"]))
        await user.press("w", "j", "j", "enter")
        await user.see("500 votes 4 models")
        await user.click("category")
        await user.press("j", "enter")
        await user.see("300 votes", figures(helpers.board(window="all", category="math")["dog"]))
        await user.press("l", "G", "enter")
        await user.see("l language en", "No vote fits")
        await user.press("c", "g", "enter")
        await user.see("200 votes")
        await user.press("enter")
        last = arena.history("bee", arena.Query(window="all", language="en"))[-1]
        await user.see("› bee", f"200 {last.rating:.1f} {last.low:.1f} to {last.high:.1f}", "┤")
        await user.press("escape", "p", "j", "enter")
        await user.see("p pool local", without=["200 votes"])


async def test_followed_votes_arrive_with_their_rejects(tmp_path):
    path = helpers.write(tmp_path / "live.jsonl", helpers.simulated(50))
    try:
        async with console(size=(200, 60)) as user:
            await user.press("2", "F")
            await user.paste(str(path))
            await user.press("enter")
            await user.see("● following", "votes/s 50 new", "50 votes 4 models")
            hostile = helpers.vote("[b]x\x1b[2J", winner="tie")
            helpers.write(path, [helpers.vote(winner="nobody"), hostile], "a")
            await user.see("51 votes 5 models", "[b]x␛[2J", "line 51: unknown winner 'nobody'")
        async with console() as user:
            await user.press("2", "f")
            await user.see("● following", "51 new, 1 rejected")
            await user.press("x", "enter")
            await user.see("– stopped", without=["x Stop"])
    finally:
        arena.stop()


async def test_an_entrants_name_is_hidden_until_it_has_the_votes(tmp_path, contenders):
    strengths = {"anon-1": 1, "bee": 0}
    async with console(size=(200, 60)) as user:
        await user.press("2", "e")
        await user.paste("wise-model --alias anon-1")
        await user.press("enter")
        await user.see("◆ anon-1 name hidden")
        votes = helpers.simulated(5000, strengths, days=(0, 9), category="math")
        helpers.ingest(tmp_path / "votes.jsonl", votes[:-1])
        await user.see("◆ anon-1 4,999", "4,999 of the 5,000", "┤", without=["wise"])
        await user.press("enter")
        await user.see("› anon-1", "4,999", without=["wise"])
        await user.press("escape")
        helpers.ingest(tmp_path / "votes.jsonl", votes)
        await user.see("◆ wise-model 5,000")
        await user.press("c", "j", "enter")
        await user.see("shown from 10,000 votes")


async def test_voting_is_blind_and_counts_for_the_side_chosen(contenders):
    async with console() as user:
        await user.press("2", "v")
        for cast in range(2):
            await user.see(f"{cast} cast", "reply A reply B", "Wisely. ␛]0;", without=["-model"])
            line = next(line for line in user.lines if "Wisely" in line)
            await user.press("a" if line.index("Wisely") < 40 else "b")
        await user.see("2 cast")
        await user.press("x")
        await user.see("3 cast", "There is nothing more to compare.")
        await user.press("escape")
        await user.see("p pool local", "1 wise-model 3 1139.8", "rash-model 3 860.2")


async def test_a_snapshot_is_ingested_from_the_hub(shared, monkeypatch):
    snapshot = catalog().datasets["100k"]
    with HubStandIn(shared) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.env["HF_ENDPOINT"])
        hub.commits.add(("hub", snapshot.repo, snapshot.revision))
        files = {name: encode(helpers.simulated(70), name).__bytes__ for name in snapshot.files}
        hub.repositories = {("hub", snapshot.repo): files}
        async with console() as user:
            await user.press("2", "i", *"55k", "enter")
            await user.see("… arena ingest 0s")
            await user.see("local copy", without=["… arena ingest"])
            await user.press("i", *"100k", "enter")
            await user.see("70 new, 0 known", "70 votes 4 models", without=["… arena ingest"])
