"""`sov33-tui [RUN]`."""

import argparse
import gc
import os
import sys

from sov33.errors import Error
from sov33.text import printable


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="sov33-tui",
        description="Start, watch and verify evaluations. Quitting never stops a run.",
    )
    parser.add_argument(
        "run", metavar="RUN", nargs="?", help="open this id, unique prefix, run folder or export"
    )
    name = parser.parse_args().run
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        print("Error: The console needs a terminal. Use `ssh -t`, or `sov33 ls`.", file=sys.stderr)
        sys.exit(2)

    gc.disable()  # Starting makes no garbage worth finding. The console turns it back on.
    # Making a new store imports sqlite-utils, which would load pandas and pyarrow if it could.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    # A new screen takes several of Textual's frames to settle. An idle one takes none.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    os.environ.setdefault("ESCDELAY", "10")  # Milliseconds for an Esc to prove an arrow.
    sys.setswitchinterval(0.001)  # A key waits this long for a busy thread, many times over.
    from sov33_tui.app import Console

    try:
        console = Console(name)
    except Error as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(error.exit_code)
    console.run()
    sys.exit(console.return_code)
