import sys
from codecs import BOM_UTF8
from typing import Literal

import click

import sov33
from sov33.cli import flags
from sov33.cli.printing import emit, say
from sov33.paths import expanded


@click.command("export", short_help="Write runs as a bundle, a spreadsheet, a table or a page.")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "markdown", "html"]),
    help="Rows for a spreadsheet, a model card's table, or one page with plots.",
)
@click.option("--summary", is_flag=True, help="With --format: scores only, and no replies.")
@click.option("--receipt", is_flag=True, help="Only the signed root and its chain, as JSON.")
@click.option("-o", "--output", type=click.Path(), help="The file. [a bundle: RUN_ID.zip]")
@flags.as_json
def command(
    runs: tuple[str, ...],
    form: Literal["csv", "markdown", "html"] | None,
    summary: bool,
    receipt: bool,
    output: str | None,
    as_json: bool,
) -> None:
    """Write RUN as a bundle: its folder, zipped. Withheld rows are left out.

    --format takes several runs, or models, and verifies them first. With it or with --receipt, the
    text goes to standard output unless --output is given.

    \b
    Example:
      sov33 export 3fa9 --output gsm8k.zip
      sov33 export ./released ./checkpoint-9000 --format html --output report.html
    """
    from sov33.runs.checks.transfer import export_receipt
    from sov33.writing import replacing

    if form is None and (len(runs) > 1 or summary):
        raise click.UsageError("Without --format, give one RUN and no --summary.")
    if form and (receipt or (as_json and output is None)):
        raise click.UsageError("--format does not go with --receipt, nor with --json on its own.")
    if form or receipt:
        pieces = (
            map(str.encode, sov33.render(runs, form, summary=summary))
            if form
            else [export_receipt(runs[0])]
        )
        if output is None:
            sys.stdout.buffer.writelines(pieces)
            sys.stdout.flush()
            return
        with replacing(path := expanded(output)) as file:
            file.write(BOM_UTF8 * (form == "csv"))  # Excel takes any other file for a legacy one.
            file.writelines(pieces)
    else:
        path = sov33.export(runs[0], output)
    emit({"path": str(path.absolute())}) if as_json else say(str(path))
