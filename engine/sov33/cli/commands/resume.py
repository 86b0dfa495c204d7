from typing import Any

import click

import sov33
from sov33.cli import flags


@click.command("resume", short_help="Go on with an unfinished run.")
@click.argument("run")
@click.option("--finalize", is_flag=True, help="Count failed rows as errors, and seal the run.")
@flags.run_flags("base_url", "judge", "judge_url", "concurrency", "keep_warm", "key", "out")
@flags.placement
@flags.as_json
def command(
    run: str, finalize: bool, detach: bool, foreground: bool, as_json: bool, **given: Any
) -> None:
    """Do what a paused, interrupted, failed or incomplete RUN still lacks.

    It refuses if the experiment, the weights, the stack or the key has changed.

    \b
    Example:
      sov33 resume 3fa9
    """
    from sov33.cli.follow import attend

    job = sov33.resume(run, flags.options(given), finalize=finalize, foreground=foreground)
    raise SystemExit(attend(job, detach=detach, as_json=as_json))
