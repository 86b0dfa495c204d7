import os
from typing import Any

import click

import sov33
from sov33.cli import flags


@click.command("run", short_help="Evaluate a model and sign the result.")
@click.argument("model")
@click.argument("benchmarks", metavar="BENCH...", nargs=-1, required=True)
@flags.run_flags()
@flags.placement
@click.option("--dry-run", is_flag=True, help="Show rows, tokens, cost and time, and run nothing.")
@flags.as_json
def command(
    model: str,
    benchmarks: tuple[str, ...],
    detach: bool,
    foreground: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Evaluate MODEL, a Hub id, a folder or an alias, on each BENCH.

    Several models, with commas between them, take turns.

    The work goes on if the terminal closes. Ctrl-C pauses it, and the same command resumes it.

    \b
    Example:
      sov33 run Qwen/Qwen3-1.7B gsm8k --n 200
    """
    models = [model] if os.path.exists(model) else model.split(",")  # noqa: PTH110
    if not all(models):
        raise click.UsageError("MODEL has an empty name.")
    if dry_run:
        from sov33.cli.forecasts import report

        report(sov33.forecast(models, benchmarks, flags.options(given)), as_json)
        return
    from sov33.cli.follow import attend

    job = sov33.submit(models, benchmarks, flags.options(given), foreground=foreground)
    raise SystemExit(attend(job, detach=detach, as_json=as_json))
