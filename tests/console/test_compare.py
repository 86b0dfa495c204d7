import shutil

import pytest

import sov33
from tests.console import stores
from tests.console.driving import console

pytestmark = pytest.mark.anyio


def knows(rows):
    def script(call):
        i = next(i for i, row in enumerate(stores.STARTER) if row["question"] in call.prompt)
        return f"Answer: {stores.STARTER[i]['answer']}" if i in rows else "[b]Lost.\nAnswer: -7"

    return script


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rivals") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOV33_HOME", str(folder))
        stores.finish("sampled", ["starter"], knows(range(24)), n=6)
        stores.finish("weak", ["starter"], knows(range(10)))
        stores.finish("strong", ["starter"], knows(range(1, 24)))
    return folder


@pytest.fixture(autouse=True)
def project(rivals, home, tmp_path, monkeypatch):
    shutil.copytree(rivals, home, dirs_exist_ok=True)
    (tmp_path / "sov33.toml").write_text('[gates]\nonly = ["starter"]\nstarter.min = "40%"\n')
    monkeypatch.chdir(tmp_path)
    return tmp_path


async def test_the_gate_shows_in_the_list_and_on_the_plot(project):
    (project / "sov33.toml").write_text('[gates.starter]\nmin = "75%"\n')
    async with console() as user:
        await user.see(
            "79.76–99.26 ✓", "24.47–61.17 ✗", "60.97–100 –", "passed: it needs >= 75.00%"
        )
        await user.press("j", "enter")
        await user.see("gate ✗ failed: it needs >= 75.00%", "75%┤╌", "╌ gate 75.00%")
        (project / "sov33.toml").write_text('[gates.starter]\nmin = "many"\n')
        await user.press("3")
        await user.see("strong ▸95.83% a", "The `min` of [gates.starter]", without=["✓"])
        await user.press("1")
        await user.see("› weak · starter", without=["╌ gate"])


async def test_a_run_opened_by_name_has_its_gate_and_leads_back_to_its_line():
    with sov33.Viewer() as viewer:
        name = next(run.id for run in viewer.runs() if run.model == "weak")
    async with console(name) as user:
        await user.see("╌ gate 40.00%")
        await user.press("escape")
        await user.see("▌weak")


async def test_a_pair_shows_its_test_and_the_flipped_rows_side_by_side():
    async with console() as user:
        await user.press("3")
        await user.see("strong ▸95.83% ✓a", "weak 41.67% ✓a", "sampled 100.00% b")
        await user.press("equals_sign")
        await user.see("Press Space on the baseline")
        await user.press("j", "space", "k", "equals_sign")
        await user.see("41.67% 95.83% +54.17", "▲ better", "1 lost and 14 gained of 24; p = 0.0010")
        await user.press("enter")
        gold = stores.STARTER[0]["answer"]
        await user.see("weak score 1 strong score 0", f"│ Answer: {gold} │ [b]Lost.", "1 of 15")
        assert user.reversed_text() == [str(gold), "-7"]
        await user.press("right", "escape")
        await user.see("▌▲ gained 10")
        await user.press("f")
        await user.see("Lost rows", "▼ lost 0", without=["▲ gained"])


async def test_runs_of_other_questions_are_paired_only_on_request():
    async with console(size=(200, 60)) as user:
        await user.press("G", "space", "k", "equals_sign")
        await user.see("did not ask the same starter questions", "press c")
        await user.press("c")
        await user.see("starter 6 100.00%", "(without 0 and 18)", "score 0", without=["press c"])


async def test_gates_verify_and_fail_a_regression(project):
    async with console(size=(140, 40)) as user:
        await user.press("3")
        await user.see("starter, gate >= 40.00%")
        await user.press("j", "v")
        await user.see("✓ PASSED: 1 passed", "starter ✓ passed 41.67%", "spans the bar", "━┃●━")
        await user.press("escape", "k", "space", "j", "v")
        await user.see("✗ NOT PASSED", "a significant regression", "change -54.17 points")
        await user.press("y", "enter")
        await user.see("› weak · starter")
        assert "| starter" in user.app.clipboard
        await user.press("3", "e", "enter")
        await user.see("report.html.")
    assert "strong" in (project / "report.html").read_text()


@pytest.fixture
def choices(shared, project):
    for bench, source in ("arc_challenge", "arc-challenge"), ("mmlu", "mmlu"), ("c_eval", "c-eval"):
        data = str(shared / "data/choice" / source)
        stores.finish("weak", [bench], lambda _: "A", data=data, n=2, protocol="choice")


async def test_columns_scroll_sort_and_open_and_coverage_keeps_reported_apart(choices):
    async with console(size=(60, 40)) as user:
        await user.press("3")
        await user.see("3 models 2 ›", without=["STARTER"])
        await user.press("l", "l", "l", "s")
        await user.see("‹ 2", "STARTER↓", "▌sampled")
        await user.click("95.83%")
        await user.press("enter")
        await user.see("› strong · starter")
        await user.press("escape", "slash", *"weak", "enter", "c")
        await user.see("◔ Incomplete", "Measured here\nmmlu test", "mmlu a sample, 2 of 300")
        assert user.words.index("c_eval validation") < user.words.index("Missing")
        await user.press("G")
        await user.see("Reported by others, and not measured here")


@pytest.fixture
def both_protocols(choices, shared, smol):
    data = str(shared / "data/choice/arc-challenge")
    for protocol, n in ("likelihood", 1), ("choice", 2):
        options = sov33.Options(data=data, n=n, protocol=protocol)
        sov33.work(sov33.submit(str(smol), ["arc_challenge"], options, foreground=True))


@pytest.mark.full
async def test_coverage_shows_subjects_and_each_protocol(both_protocols):
    async with console(size=(100, 40)) as user:
        await user.press("3")
        await user.see("4 models")
        await user.press("c")
        await user.see("protocol choice", "a sample, 2 of", "its protocol is likelihood")
        await user.press("p")
        await user.see("protocol likelihood", "a sample, 1 of")
        await user.press("p")
        await user.see("protocol choice")
        await user.press("escape", "j", "c")
        await user.see("Measured here\nmmlu test", without=["p Protocol"])
        before = user.words.count("%")
        await user.press("s")
        await user.until(lambda: user.words.count("%") > before)


async def test_other_commands_run_from_the_console():
    async with console(size=(120, 30)) as user:
        await user.press("J", "enter")
        await user.see("4 stored")
        await user.until(lambda: user.words.count("■ sealed") == 4)
        await user.press("exclamation_mark")
        await user.paste("sov33 keys nonsense")
        await user.press("enter")
        await user.see("$ sov33 keys nonsense", "No such command", "exit code 2")
