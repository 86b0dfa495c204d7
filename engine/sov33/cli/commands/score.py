from typing import Any

import click

import sov33
from sov33.cli import flags


@click.command("score", short_help="Grade and sign replies that were made elsewhere.")
@click.argument("bench")
@click.argument("replies", type=click.Path())
@click.option("--model", help="The name of the model that replied. [default: the file's]")
@flags.run_flags("data", "split", "language", "protocol", "n", "seed")
@flags.run_flags("max_tokens", "temperature", "top_p", "samples", "thinking", "system")
@flags.run_flags("judge", "judge_url", "concurrency", "key", "out")
@flags.placement
@flags.as_json
def command(
    bench: str,
    replies: str,
    model: str | None,
    detach: bool,
    foreground: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Grade REPLIES on BENCH. The receipt says that they were imported.

    REPLIES is JSONL or CSV with `response`, and `index` (from zero, in the data's order) or `id`.
    It may have `finish_reason`, `thinking`, `turn` and `sample`. A repeated reply is an error, and
    a missing one is unanswered. The decoding flags only record how the replies were made.

    \b
    Example:
      sov33 score gsm8k replies.jsonl --model my-model
    """
    from sov33.cli.follow import attend

    job = sov33.score(bench, replies, flags.options(given), model=model, foreground=foreground)
    raise SystemExit(attend(job, detach=detach, as_json=as_json))
