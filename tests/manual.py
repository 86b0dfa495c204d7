"""The manual's pages, and the examples in them."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def shell(page, swaps=None, *, only="", without="pip |make |sov33-tui"):
    """Run a page's shell examples in bash, stopping at a failure, and return what they printed.

    `swaps` replaces text that no test can supply. `only` picks blocks, and `without` drops lines.
    """
    script = "".join(block for block in blocks(page, "sh") if only in block).replace("\\\n", "")
    script = "\n".join(line for line in script.splitlines() if not re.search(without, line))
    for old, new in (swaps or {}).items():
        assert old in script, f"{page} no longer has {old!r}"
        script = script.replace(old, str(new))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exc", script], input="", capture_output=True, text=True,
        env=os.environ | {"PATH": path},
    )  # fmt: skip
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout


def python(page):
    (code,) = blocks(page, "python")
    return subprocess.check_output([sys.executable, "-c", code], text=True)
