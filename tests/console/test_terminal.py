"""The installed command, in a real pseudo-terminal."""

import base64
import os
import re
import subprocess
import threading

import psutil

import sov33
from tests.console import stores
from tests.console.terminal import CONSOLE, Terminal
from tests.scripted_server import ScriptedServer


def test_a_run_outlives_the_connection_and_verifies_on_return():
    release = threading.Event()

    def script(call):
        if stores.STARTER[-1]["question"] in call.prompt:
            release.wait()
        return stores.starter_reply(call)

    with ScriptedServer(script) as server:
        with Terminal(CONSOLE) as first:
            first.wait_for("No runs yet.")
            first.send("n")
            first.wait_for("[x] starter")
            first.send("served" + "\t" * 12 + server.url)
            first.wait_for(f"run served starter --base-url {server.url}")
            first.send("\x13")
            first.wait_for("23/24 rows")
            libraries = " ".join(m.path for m in psutil.Process(first.child.pid).memory_maps())
            assert not re.search("libtorch|tokenizers", libraries)
            first.drop()
        with Terminal(CONSOLE) as second, Terminal(CONSOLE) as onlooker:
            second.wait_for("● running")
            onlooker.wait_for("● running")
            second.send("\r")
            second.wait_for("23/24 rows")
            release.set()
            second.wait_for("■ sealed")
            onlooker.wait_for("■ sealed")
            second.send("v")
            second.wait_for("✓ Verified")
            second.send("\r")
            second.wait_for(stores.MARKUP)
            assert not any(code.encode() in second.output for code in ("\x1b]0;", "\x9b", "\u202e"))
            second.send("y")
            second.wait_for("clipboard")
            second.send("q")
            assert second.exit_code() == 0
    with sov33.Viewer() as viewer:
        sigil = viewer.row(viewer.runs()[0].id, 0).link.sigil
    assert b"\x1b]52;c;" + base64.b64encode(sigil.encode()) in second.output


def test_it_leaves_with_a_terminal_whose_hang_up_never_reaches_it():
    with Terminal("sh", "-c", f"trap '' HUP; exec {CONSOLE}") as terminal:
        terminal.wait_for("No runs yet.")
        terminal.drop()
        assert terminal.child.exitstatus == 1


def test_a_lone_escape_goes_back_and_a_stray_byte_harms_nothing(ids):
    with Terminal(CONSOLE, ids["starter"]) as terminal:
        terminal.wait_for("root_chain")
        os.write(terminal.child.child_fd, b"\xff\x1b[C")
        terminal.wait_for("row 1")
        terminal.send("\x1b")
        terminal.wait_for("6 stored")


def test_no_color_sends_no_colours(ids):
    with Terminal(CONSOLE, ids["starter"][:6], env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("■ » ? ■ ■ ×")
        for key, text in (
            ("b", "OUTCOME"),
            ("?", "Search looks in"),
            ("?", "OUTCOME"),
            ("1", "STATE"),
            ("n", "Benchmarks"),
        ):
            terminal.send(key)
            terminal.wait_for(text)
    codes = b";".join(re.findall(rb"\x1b\[([\d;]*)m", terminal.output)).split(b";")
    assert b"7" in codes
    assert not [code for code in codes if code and int(code) >= 30 and code not in (b"39", b"49")]


def test_without_a_terminal_it_says_so():
    done = subprocess.run([CONSOLE], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: The console needs a terminal.")
