import click

import sov33
from sov33.cli import flags
from sov33.cli.printing import emit, note, table

_FIELDS = ("model", "bench", "state", "done", "n_questions", "created", "score", "pid", "message")
_HEADINGS = ("RUN", "STARTED", "MODEL", "BENCH", "STATE", "ROWS", "SCORE (95% INTERVAL)")


@click.command("ls", short_help="List runs.")
@flags.as_json
def command(as_json: bool) -> None:
    """List the store's runs, newest first. A score marked ~ is provisional.

    \b
    Example:
      sov33 ls
    """
    with sov33.Viewer() as viewer:
        runs = viewer.runs()
    if as_json:
        emit(list(map(_fields, runs)))
    elif runs:
        table([_HEADINGS, *map(_line, runs)])
    else:
        note("No runs yet. Try `sov33 run HuggingFaceTB/SmolLM2-135M-Instruct starter`.")


def _fields(run: "sov33.Run") -> dict[str, object]:
    return {"run_id": run.id, "run_dir": run.folder} | {it: getattr(run, it) for it in _FIELDS}


def _line(run: "sov33.Run") -> tuple[str, ...]:
    from sov33 import display

    score = display.score(run.headline.primary, run.score) if run.headline else "-"
    mark = "~" if run.state != "sealed" and score != "-" else ""
    rows = f"{run.done}/{run.n_questions}"
    return run.id, display.moment(run.created), run.model, run.bench, run.state, rows, mark + score
