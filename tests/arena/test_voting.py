import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import msgspec
import pytest

from sov33 import BadInput, arena
from sov33.arena.replies import masked
from tests.arena.helpers import board, ingest, simulated
from tests.commands import cli, command
from tests.scripted_server import ScriptedServer

STYLES = {"acme/Falcon-7b": "long", "heron-2": "short", "ibis-3": "odd"}


@pytest.fixture(scope="module")
def home_with_runs(tmp_path_factory):
    def reply(call):
        model = call.body["model"]
        return f"I am {model}.\x1b[2J {STYLES[model]}"

    folder = tmp_path_factory.mktemp("runs") / "home"
    with ScriptedServer(reply) as server:
        for model in STYLES:
            args = ("starter", "--base-url", server.url, "--foreground")
            cli("run", model, *args, env={"SOV33_HOME": folder})
    return folder


@pytest.fixture
def runs(home_with_runs, home):
    shutil.copytree(home_with_runs, home)


def sides(ballot):
    return tuple(text.split()[-1] for text in (ballot.turns[0].a, ballot.turns[0].b))


def test_each_comparison_is_asked_once_blind_and_on_either_side(runs, home):
    booth, seen = arena.Booth("first", seed=0), []
    while ballot := booth.ballot():
        text = msgspec.json.encode(ballot).decode().lower()
        assert not any(name in text for name in ("acme", "falcon", "heron", "ibis"))
        a, b = sides(ballot)
        seen.append((ballot.turns[0].prompt, a, b))
        booth.cast(ballot, "a" if a == "long" else "b" if b == "long" else "both_bad")
    prompts = {prompt for prompt, _, _ in seen}
    assert len(seen) == len({(it[0], *sorted(it[1:])) for it in seen}) == 3 * len(prompts)
    assert len({it[1:] for it in seen}) == 6
    found = board()
    assert found["acme/Falcon-7b"].reason == "not rateable: unbeaten"
    assert found["heron-2"].rating == found["ibis-3"].rating == 1000
    assert arena.Booth("first").ballot() is None and arena.Booth("second").ballot()
    with closing(sqlite3.connect(home / "sov33.db")) as db:
        query = "SELECT voter, runs.bench FROM arena_ballots JOIN runs ON runs.id = run_a"
        assert db.execute(query).fetchall() == [("first", "starter")] * len(seen)


def test_the_least_certain_pairs_are_favoured(runs):
    for voter in range(6):
        booth = arena.Booth(f"voter {voter}", seed=voter)
        while ballot := booth.ballot():
            if "odd" not in sides(ballot):
                booth.cast(ballot, "tie")
    asked = Counter("odd" in sides(arena.Booth("new", seed=seed).ballot()) for seed in range(60))
    assert asked[True] >= 56  # Chance alone gives 40.


def test_local_votes_go_to_the_entrant_and_stay_apart_until_joined(runs, tmp_path):
    alias = arena.enter("heron-2").alias
    booth = arena.Booth(seed=1)
    for _ in range(9):
        booth.cast(ballot := booth.ballot(), "tie")
    with pytest.raises(BadInput, match="cast already"):
        booth.cast(ballot, "a")
    local = board()
    assert local.keys() == {"acme/Falcon-7b", alias, "ibis-3"}
    ingest(tmp_path / "v.jsonl", simulated(100, {alias: 0, "bee": 0}))
    assert board().keys() == {alias, "bee"} and "9 local votes" in arena.board().notes[0]
    assert board(pool="local") == local
    total = local[alias].votes + 100
    assert board(pool="joined", window="all")[alias].votes == total
    assert arena.status().entrants[0].votes == total


def test_voting_at_the_command_line(runs):
    done = subprocess.run(
        command("arena", "vote"), input="a\nwhat\ns\nT\nx\n", capture_output=True, text=True
    )
    assert done.returncode == 0 and "Votes cast: 3." in done.stdout
    assert done.stdout.count("--- reply B") == 5
    assert "heron" not in done.stdout and "\x1b" not in done.stdout
    assert arena.status().votes == {"imported": 0, "local": 3}


def test_models_whose_replies_were_made_elsewhere_keep_their_own_votes(tmp_path):
    for model, style in STYLES.items():
        replies = tmp_path / "replies.jsonl"
        replies.write_text(f'{{"index": 0, "response": "It is {style}"}}')
        cli("score", "starter", replies, "--model", model, "--foreground")
    booth = arena.Booth()
    while ballot := booth.ballot():
        booth.cast(ballot, "tie")
    assert {model: it.votes for model, it in board().items()} == dict.fromkeys(STYLES, 2)


def test_voting_needs_runs():
    with pytest.raises(BadInput, match="two models' finished runs"):
        arena.Booth().ballot()


def test_a_name_is_masked_only_where_it_is_a_name():
    text = "I'm Llama 3, or llama-3-8b. A llama is small, and I am small."
    expected = "I'm [model] 3, or [model]. A llama is small, and I am small."
    assert masked(text, ["meta/Llama-3-8B", "a"]) == expected
