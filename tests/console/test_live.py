"""A real worker, in its own process, on a server that holds back some of its replies."""

import os
import signal
import threading

import pytest

import sov33
from sov33 import gpus
from sov33.store import workers
from sov33.store.db import opened
from sov33_tui.app import Console
from tests.console import stores
from tests.console.driving import console
from tests.scripted_server import ScriptedServer

pytestmark = pytest.mark.anyio


@pytest.fixture
def held():
    """A server that answers the starter set's rows 0 to 19, and the rest once it is released."""
    release = threading.Event()

    def script(call):
        if any(row["question"] in call.prompt for row in stores.STARTER[:20]):
            return stores.starter_reply(call)
        release.wait()
        return "Answer: 0"

    with ScriptedServer(script) as server:
        server.release = release.set
        yield server
        release.set()


async def test_a_run_is_watched_paused_resumed_killed_and_finished(held, monkeypatch):
    card = gpus.Gpu("GPU-1", "H100", (9, 0), 80 * 2**30, 20 * 2**30, 0.97, "0")
    monkeypatch.setattr(gpus, "visible", {"GPU-1": [card]}.get)
    (run_id,) = sov33.submit("m", ["starter"], sov33.Options(base_url=(held.url,))).run_ids
    async with console(run_id) as user:
        await user.see("● running", "20/24 rows", "~50.00%", "provisional", "20 links", "tok/s")
        await user.see("■ » ? ■ ■ × ■ ×", "○ ○ ○ ○", "4 rows, 0 tokens", "row 23", "arithmetic")
        run = user.app.browser.run(run_id)
        with opened() as db:
            workers.set_device(db, run.worker_id, "busy", "GPU-1")
        await user.see("GPU 97% 60.0/80 GiB")
        await user.press("p")
        await user.see("‖ paused", "· · · ·", without=["GPU"])
        await user.press("r")
        await user.see("● running", "○ ○ ○ ○")
        os.kill(user.app.browser.run(run_id).pid, signal.SIGKILL)
        await user.see("↯ interrupted")
        held.release()
        await user.press("r")
        await user.see("■ sealed", "24/24 rows", "root_chain", without=["~", "provisional"])
        await user.press("y", "l")
        await user.see("› Log", f"Run {run_id} is sealed")
        assert user.app.clipboard == user.app.browser.report(run_id).root.root_chain


@pytest.fixture
def job_of_two(home):
    home.mkdir()
    (home / "sums.jsonl").write_text('{"q": "1+1?", "a": 2}\n{"q": "2+2?", "a": 4}\n')
    own = 'data = "sums.jsonl"\nprompt = "{q}"\nanswer = "a"\ngrader = "number"'
    (home / "sov33.toml").write_text(f"[benchmarks.sums]\n{own}")
    return stores.finish("m", ["starter", "sums"], "Answer: 2")


async def test_a_jobs_benchmarks_appear_together(job_of_two):
    async with console(job_of_two[0]) as user:
        await user.see("▌starter ■ sealed", "sums:numb", "24/24 rows")
        await user.press("right_square_bracket")
        await user.see("m · sums:number", job_of_two[1], "2/2 rows", "2 links", "■ ×")
        await user.click("starter")
        await user.see("m · starter", "24/24 rows")
        await user.press("escape", "n")
        await user.see("[ ] sums your own")


async def test_the_map_leads_to_rows_by_key_and_by_mouse(ids):
    async with console(ids["starter"]) as user:
        await user.press("right", "right", "right", "enter")
        await user.see("Row 3 ■ right")
        await user.press("escape")
        await user.click("» ? ■")
        await user.see("row 1")
        await user.click("» ? ■")
        await user.see("Row 1 » cut off")


async def test_a_large_run_is_shown_whole_until_it_is_zoomed(shared, server):
    data = str(shared / "data/gsm8k/train.jsonl.gz")
    options = sov33.Options(base_url=(server.url,), data=data, split="train")
    job = sov33.submit("m", ["gsm8k"], options, foreground=True)
    with opened() as db:
        workers.beat(db, job.lease.worker_id, workers.Pulse("Downloading m (3.4 GB)", 0.25))
    async with console(job.run_ids[0]) as user:
        await user.see("0/7,473 rows", "Downloading m (3.4 GB) 25%", "rows 0–", "z Zoom")
        await user.press("G")
        await user.see("–7,472")
        await user.press("z")
        await user.see("row 7,472")
        await user.until(lambda: user.reversed_text() == ["·"])
        await user.press("enter")
        await user.see("Row 7,472 · waiting", "question")
    os.close(job.lease.descriptor)


def test_an_unknown_run_is_refused_before_the_screen_opens():
    with pytest.raises(sov33.BadInput, match="There is no run"):
        Console("nope")
