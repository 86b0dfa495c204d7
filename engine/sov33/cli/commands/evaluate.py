from pathlib import Path
from typing import Any

import click

import sov33
from sov33.cli import flags
from sov33.cli.printing import note


class _SeveralFiles(click.Command):
    """Click has no option that takes any number of values, as `--data A B` does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            after_file = spread[-2:-1] == ["--data"] or "".join(spread[-1:]).startswith("--data=")
            spread += ["--data", word] if after_file and not word.startswith("-") else [word]
        return super().parse_args(ctx, spread)


@click.command("evaluate", cls=_SeveralFiles, short_help="Evaluate a model on prepared files.")
@click.argument("model", required=False)
@click.option("--checkpoint-dir", "--model", "named", metavar="MODEL", help="In place of MODEL.")
@click.option(
    "--data", "files", metavar="FILE...", multiple=True, required=True, help="Prepared files."
)
@click.option("--output", type=click.Path(path_type=Path), help="Write the report here, as JSON.")
@flags.run_flags("n", "seed", "protocol", "max_tokens", "system", "chat_template")
@flags.run_flags("backend", "revision", "device", "dtype", "context", "trust_remote_code")
@flags.run_flags("base_url", "concurrency", "keep_warm", "key", "out")
@flags.placement
@flags.as_json
def command(
    model: str | None,
    named: str | None,
    files: tuple[str, ...],
    output: Path | None,
    detach: bool,
    foreground: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """`sov33 run` over the files that `sov33 prepare` wrote, each with its .source.json.

    Files of one benchmark and split, such as one for each language, make one run. The report is
    that of `sov33 coverage`, for these runs alone.

    \b
    Example:
      sov33 evaluate --backend nanojev --checkpoint-dir NanoJev --data arc.jsonl --output out.json
    """
    from sov33.cli.follow import attend
    from sov33.runs.evaluating import check_output, write_report

    if model and named:
        raise click.UsageError(f"{model} and {named} both name the model. Files follow --data.")
    if output and detach:
        raise click.UsageError("--output needs the job's end. Use `sov33 coverage` after --detach.")
    if output:
        check_output(output)
    job = sov33.evaluate(model or named, files, flags.options(given), foreground=foreground)
    code = attend(job, detach=detach, as_json=as_json)
    if output and write_report(job, output):
        note(f"Wrote {output}.")
    elif output:
        note(f"No finite-choice run was sealed, so {output} was not written.")
        code = 1
    raise SystemExit(code)
