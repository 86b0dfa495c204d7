from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sov33
from sov33.cli import checks, flags
from sov33.cli.printing import emit, note, say

if TYPE_CHECKING:
    from sov33.receipts.council import Method, Roster
    from sov33.receipts.verdicts import Verification

_REFUSED = "Not endorsed: every check of the run itself must pass, that of the questions too."
_FILE = click.Path(path_type=Path)


@click.group("council", short_help="Have a roster of members endorse a run.")
def command() -> None:
    """Have a roster of members endorse a run. More than two thirds of them are a quorum.

    \b
    Example:
      sov33 council endorse 3fa9 --roster roster.json --check audit
    """


@command.command()
@click.argument("name")
@click.argument("members", metavar="KEY...", nargs=-1, required=True)
@click.option("-o", "--output", type=_FILE, default="roster.json", show_default=True)
@flags.as_json
def create(name: str, members: tuple[str, ...], output: Path, as_json: bool) -> None:
    """Write a roster of public keys, and trust it here.

    \b
    Example:
      sov33 council create "Eval council" $(cat members.txt)
    """
    from sov33.runs.checks import endorsing

    _show(endorsing.create_roster(name, members, output), output, as_json)


@command.command()
@click.argument("roster", type=_FILE)
@flags.as_json
def trust(roster: Path, as_json: bool) -> None:
    """Count quorums under ROSTER. Get it from its council, never from a run's publisher.

    \b
    Example:
      sov33 council trust roster.json
    """
    from sov33.runs.checks import endorsing

    _show(endorsing.trust_roster(roster), roster, as_json)


@command.command()
@click.argument("run")
@click.option("--roster", type=_FILE, required=True, help="The roster that you are a member of.")
@click.option("--key", help="Your key as a member: a name or a key file.")
@click.option(
    "--check",
    "method",
    type=click.Choice(["verify", "audit", "replay"]),
    default="verify",
    show_default=True,
    help="What must pass here first.",
)
@click.option("-o", "--output", type=_FILE, help="[default: endorsement-RUN-KEY.json]")
@checks.model_flags
@flags.as_json
def endorse(
    run: str,
    roster: Path,
    key: str | None,
    method: "Method",
    output: Path | None,
    model: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Check RUN yourself, and endorse it if it passes.

    \b
    Example:
      sov33 council endorse run.zip --roster roster.json --check replay
    """
    from sov33.receipts.format import pretty
    from sov33.runs.checks import endorsing
    from sov33.writing import replace_file

    def check() -> "Verification":
        if method == "verify":
            return sov33.verify(run, data=given["data"])
        with checks.progress() as progress:
            recheck = sov33.audit if method == "audit" else sov33.replay
            return recheck(run, model=model, options=flags.options(given), on_progress=progress)

    verification, signed = endorsing.endorse(endorsing.read_roster(roster), key, method, check)
    if signed is not None:
        parts = (verification.signature or "", signed.endorsements[0].member)
        output = output or Path("endorsement-{}-{}.json".format(*(it[2:10] for it in parts)))
        replace_file(output, pretty(signed))
    if as_json:
        emit(checks.fields(verification) | {"endorsement": signed and str(output)})
    else:
        checks.report(verification, False, "Checked")
        say(f"Endorsed in {output}.") if signed else note(_REFUSED)
    raise SystemExit(0 if signed else verification.exit_code or 3)


@command.command()
@click.argument("run")
@click.argument("endorsements", metavar="FILE...", type=_FILE, nargs=-1, required=True)
@flags.as_json
def merge(run: str, endorsements: tuple[Path, ...], as_json: bool) -> None:
    """Add members' endorsements to RUN, in the store or a folder.

    \b
    Example:
      sov33 council merge 3fa9 endorsement-*.json
    """
    from sov33.runs.checks import endorsing

    merged, check = endorsing.merge(run, endorsements)
    counts = {"endorsements": len(merged.endorsements), "members": len(merged.roster.members)}
    emit(counts | {"bft_council": merged.claim, "check": check}) if as_json else say(check.detail)


def _show(roster: "Roster", path: Path, as_json: bool) -> None:
    size = len(roster.members)
    if as_json:
        emit({"path": str(path), "digest": roster.digest, "members": size, "quorum": roster.quorum})
    else:
        say(f"{path}: you trust {roster.name!r}, where {roster.quorum} of {size} are a quorum.")
        say(f"Its digest is {roster.digest}.")
