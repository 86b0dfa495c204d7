"""The benchmarks that drive every command and screen still run. No time is checked."""

import subprocess
import sys
from pathlib import Path

import pytest

from sov33.cli import main

pytestmark = pytest.mark.full


def titles(module, shared):
    """Of the lines of its table."""
    command = [sys.executable, "-m", f"tests.perf.{module}", shared / "data", "30"]
    table = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    return {line.split()[0].rstrip(",") for line in table.splitlines()[1:]}


def test_every_command_is_timed(shared, smol):
    assert set(main.list_commands(None)) <= titles("wide", shared)


def test_the_tour_reaches_its_last_screen(shared):
    assert {"receipt", "gates", "pair", "vote"} <= titles("screens", shared)
