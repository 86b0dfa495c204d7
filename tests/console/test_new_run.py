import shlex

import pytest

import sov33
from sov33.cli import drafts
from sov33.runs.viewing import models
from tests.console.driving import console

pytestmark = pytest.mark.anyio


async def fill(user, flag, value):
    y = next(y for y, line in enumerate(user.lines) if line[45:].split()[:1] == [flag])
    await user.pilot.click(offset=(70, y))
    await user.press("ctrl+e", "ctrl+u")
    await user.paste(value)


async def test_a_first_run_needs_one_key_and_shows_its_command():
    async with console() as user:
        await user.press("n")
        await user.see(f"$ sov33 run {models.STARTER} starter --keep-warm 10", "[x] starter")


async def test_the_form_starts_a_run_and_opens_it(ids, server):
    async with console() as user:
        await user.press("n", *"tiny")
        await user.see("tiny-model recent", "Choose a benchmark", without=["flaky-model"])
        await user.press("down", "enter", "space", "j", "space")
        await user.see("$ sov33 run tiny-model starter mmlu_pro --base-url http://127.0.0.1:")
        await user.press("space")
        await fill(user, "base-url", server.url)
        await fill(user, "n", "0")
        await user.press("ctrl+s")
        await user.see("✗ --n is not valid", without=["$ sov33"])
        await fill(user, "n", "6")
        await fill(user, "data", "/no/such file")
        await user.press("ctrl+s")
        await user.see("✗", "--data '/no/such file'", without=["Checking"])
        assert len(user.app.browser.runs()) == 6
        await fill(user, "data", "")
        await user.press("ctrl+r")
        await user.see("--dry-run", "rows 6 of 24", "Nothing was run.")
        await user.press("escape", "ctrl+y", "ctrl+s")
        await user.see("tiny-model · starter", "■ sealed", "6/6 rows")
        assert shlex.split(user.app.clipboard)[:6] == [
            "sov33",
            "run",
            "tiny-model",
            "starter",
            "--n",
            "6",
        ]
        await user.press("escape")
        await user.see("7 stored", "▌tiny-model starter ■ sealed 6 ")


def test_models_come_from_recent_runs_aliases_and_downloads(ids, home, tmp_path, monkeypatch):
    (home / "sov33.toml").write_text('[models.mine]\nmodel = "acme/mine"')
    for repo, file in ("acme--whole", "model.safetensors"), ("acme--begun", "config.json"):
        (tmp_path / f"models--{repo}/snapshots/1").mkdir(parents=True)
        (tmp_path / f"models--{repo}/snapshots/1" / file).touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    found = {model.name: model.origin for model in models.suggestions()}
    assert list(found)[:3] == ["tiny-model", "flaky-model", "acme/big-70b"]
    assert (found["mine"], found["acme/whole"]) == ("alias", "downloaded")
    assert "acme/begun" not in found


def test_settings_decide_how_long_the_model_stays_warm(home):
    home.mkdir()
    (home / "sov33.toml").write_text("[run]\nkeep_warm = 0")
    assert drafts.arguments("m", ["starter"], {}) == ["run", "m", "starter"]
    assert drafts.resume_arguments("id") == ["resume", "id", "--keep-warm", "0"]


@pytest.mark.parametrize(
    ("values", "more", "cause"),
    [
        ({"--n": "many"}, "", "not a valid integer"),
        ({"--thinking": "maybe"}, "", "not one of"),
        ({"--protocol": "mine"}, "", "has no protocol"),
        ({}, "--system 'open", "cannot be read"),
        ({}, "--help", "No such option"),
        ({}, "--foreground", "only on the command line"),
    ],
)
def test_a_bad_draft_names_its_cause(values, more, cause):
    with pytest.raises(sov33.BadInput, match=cause):
        drafts.arguments("m", ["starter"], values, more)
