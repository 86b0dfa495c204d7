from typing import Any

import click

import sov33
from sov33.cli import flags


@click.command("rescore", short_help="Grade a run again, with today's scorer or another judge.")
@click.argument("run")
@flags.run_flags("judge", "judge_url", "data", "concurrency", "key", "out")
@flags.placement
@flags.as_json
def command(run: str, detach: bool, foreground: bool, as_json: bool, **given: Any) -> None:
    """Grade the replies of RUN again, and write a new receipt that names it as its parent.

    RUN must verify, against --data if that is given. Its verdicts are kept unless --judge names
    another judge.

    \b
    Example:
      sov33 rescore 3fa9 --judge claude-sonnet-5
    """
    from sov33.cli.follow import attend

    job = sov33.rescore(run, flags.options(given), foreground=foreground)
    raise SystemExit(attend(job, detach=detach, as_json=as_json))
