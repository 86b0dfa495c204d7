import os

import pytest

import sov33
from sov33.runs.viewing import browsing
from sov33.store.db import opened
from tests.console.driving import console
from tests.console.stores import copy_runs

pytestmark = pytest.mark.anyio


def listed(user):
    return [line.strip("▌ ").split()[:2] for line in user.lines[2:-4] if "-" in line]


async def test_an_empty_store_shows_how_to_begin():
    async with console() as user:
        await user.see("No runs yet.", "n Start a run.", "sov33 run MODEL BENCH")
        await user.press("enter", "d", "p", "v", "j", "s", "slash", "escape")
        await user.see("No runs yet.", without=["Delete"])


async def test_the_list_shows_state_score_and_signer(ids):
    async with console(size=(200, 60)) as user:
        await user.see(
            "tiny-model starter ■ sealed 24 50.00% 31.43% to 68.57% trusted 0x",
            "flaky-model starter ◔ incomplete",
            "23/24 ~50.00%",
            "1 cut off, 2 unanswered, 0 errors",
        )
        await user.press("j")
        await user.see("The server choked.", "r Resume", without=["v Verify"])


async def test_filter_and_sort(ids):
    async with console() as user:
        await user.press("slash", *"70B se", "enter")
        await user.see("4 of 6 stored")
        assert [bench for _, bench in listed(user)] == [
            "mt_bench",
            "aime2024",
            "ifeval",
            "mmlu_pro",
        ]
        await user.press("s", "s")
        assert [bench for _, bench in listed(user)] == [
            "aime2024",
            "ifeval",
            "mmlu_pro",
            "mt_bench",
        ]
        await user.press("escape")
        await user.click("MODEL")
        await user.see("MODEL↓")
        assert listed(user)[-1] == ["tiny-model", "starter"]
        await user.press("S")
        assert listed(user)[0] == ["tiny-model", "starter"]
        await user.press("slash", "z", "z")
        await user.see("No run matches")


async def test_delete_and_cancel_ask_first(ids):
    async with console() as user:
        await user.press("d")
        await user.see(f"Delete run {ids['starter']}")
        await user.press("enter", "n")
        await user.see("6 stored", without=["Delete run"])
        await user.press("d", "y")
        await user.see("5 stored", without=["tiny-model"])
        await user.press("c", "y")
        await user.see("– cancelled")
    with sov33.Viewer() as viewer:
        assert ids["starter"] not in [run.id for run in viewer.runs()]
        assert viewer.run(ids["flaky"]).state == "cancelled"


async def test_finalizing_seals_an_incomplete_run(ids):
    async with console(ids["flaky"]) as user:
        await user.see("◔ incomplete", "! failed")
        await user.press("F", "y")
        await user.see("■ sealed", "root_chain", "1 errors")


async def test_the_cursor_stays_on_its_run_while_others_come_and_go(ids, server):
    async with console() as user:
        await user.press("j", "j")
        sov33.remove(ids["starter"])
        await user.see("5 stored")
        job = sov33.submit(
            "newcomer", ["starter"], sov33.Options(base_url=(server.url,)), foreground=True
        )
        await user.see("newcomer", "▌acme/big-70b mt_bench")
        os.close(job.lease.descriptor)
        await user.see("newcomer starter ↯ interrupted")


async def test_a_run_deleted_elsewhere_closes_its_screens(ids):
    async with console(ids["starter"]) as user:
        await user.press("b", "enter")
        await user.see("Row 0")
        sov33.remove(ids["starter"])
        await user.see("5 stored")


async def test_mouse_help_and_palette(ids):
    async with console() as user:
        await user.click("ifeval")
        await user.see("▌acme/big-70b ifeval")
        await user.click("ifeval")
        await user.see("› big-70b · ifeval")
        await user.click("Help")
        await user.see("The map has a cell for each row.", "Browse and filter the rows")
        await user.press("escape", "colon", *"browse")
        await user.see("Browse and filter the rows (b)", without=["Verify the receipt"])
        await user.press("enter")
        await user.see("› Rows")
        await user.click("Runs")
        await user.see("6 stored")


async def test_the_list_grows_whole_and_reads_the_run_under_the_cursor_ahead(ids, monkeypatch):
    monkeypatch.setattr(browsing, "_SLICE", 5)
    with opened() as db:
        copy_runs(db, ids["starter"], 120)
    async with console() as user:
        await user.see("126 stored")
        browser = user.app.browser
        await user.until(lambda: [len(it.arrived) for it in browser._kept.values()] == [24])
        for _ in range(2):
            await user.press("enter")
            await user.see("■ » ? ■ ■ ×", "24 rows", without=["reading rows"])
            assert user.app.screen.run.progress.scored == 24
            await user.press("escape")
