"""Rows that ran long before are begun first, and no row is the different for it."""

import threading

from tests.in_process import number, right, run, sums
from tests.scripted_server import ScriptedServer

LONG = {37: 50, 21: 90, 30: 20}
PLACES = 8


def wordy(call):
    return "Let me see. " * LONG.get(number(call), 0) + right(call)


def begun_first(data, script, **options):
    """No reply goes out until every place is taken, or later rows could overtake the first."""
    full = threading.Event()

    def held(call):
        if len(server.calls) >= PLACES:
            full.set()
        full.wait(30)
        return script(call)

    with ScriptedServer(held) as server:
        report, _ = run("gsm8k", server, data=data, concurrency=PLACES, **options)
    order = [number(call) for call in server.calls]
    assert sorted(order) == list(range(40))
    return report.root, set(order[:PLACES])


def test_the_longest_replies_of_an_earlier_run_go_first(tmp_path):
    data = sums(tmp_path, 40)
    root, first = begun_first(data, wordy)
    assert first == set(range(PLACES))
    again, first = begun_first(data, wordy)
    # A quarter of the places, so the third keeps its turn.
    assert first == {21, 37, *range(6)}
    assert again.root_chain == root.root_chain


def test_the_same_model_is_a_better_guide_than_a_later_one(tmp_path):
    data = sums(tmp_path, 40)
    begun_first(data, wordy)
    assert 37 in begun_first(data, right, model="other")[1]
    assert 37 in begun_first(data, wordy)[1]
    assert 37 not in begun_first(data, right, model="other")[1]
