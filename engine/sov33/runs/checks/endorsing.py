"""What `sov33 council` does: make a roster, endorse a run, and gather the endorsements."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from sov33 import keys
from sov33.errors import BadInput, Error
from sov33.keys import files, managing
from sov33.keys.trust import Trust, public_key, record
from sov33.receipts import council, folder
from sov33.receipts import format as fmt
from sov33.receipts.council import Council, Roster
from sov33.receipts.integrity import check_root
from sov33.receipts.signatures import Signer
from sov33.receipts.verdicts import Check, Verification
from sov33.receipts.verify import check_council
from sov33.runs.checks.opening import open_receipt
from sov33.store import runs
from sov33.store.db import opened, transaction
from sov33.writing import replace_file


def create_roster(name: str, members: Sequence[str], output: Path) -> Roster:
    """Members are public keys, or names of our own. Whoever makes a roster trusts it."""
    listed = sorted(public_key(each) or managing.describe(each).verify_key for each in members)
    try:
        roster = Roster(council.ROSTER, name, listed)
    except ValueError as error:
        raise BadInput(f"Cannot make that roster: {error}.") from error
    if output.is_file() and folder.read_whole(output) != fmt.pretty(roster):
        raise BadInput(f"{output} is there already.", "Remove it, or choose another with --output.")
    replace_file(output, fmt.pretty(roster))
    return trust_roster(output)


def trust_roster(path: Path) -> Roster:
    roster = read_roster(path)
    record(roster.digest, "roster", fmt.pretty(roster))
    return roster


def read_roster(path: Path) -> Roster:
    try:
        return fmt.read(folder.read_whole(path), Roster, str(path))
    except fmt.Broken as broken:
        raise BadInput(f"{broken}.", "Give a roster from `sov33 council create`.") from broken


def endorse(
    roster: Roster, key: str | None, method: council.Method, check: Callable[[], Verification]
) -> tuple[Verification, Council | None]:
    """Run the member's own check. Sign only if it leaves no doubt but who signed the run.

    The questions count here: a member must not vouch for a sample that nobody has redrawn.
    """
    signer = _member(roster, key)
    verification = check()
    confirmed = any(it.name == "questions" and it.status == "passed" for it in verification.checks)
    if verification.doubts or not confirmed or verification.signature is None:
        return verification, None
    return verification, council.endorse(verification.signature, roster, method, signer)


def merge(run: str, paths: Sequence[Path]) -> tuple[Council, Check]:
    """Add endorsements to a run in the store or a folder. Nothing changes unless all hold."""
    if Path(run).is_file():
        raise BadInput(f"{run} is an export, which cannot change.", "Import it, and merge there.")
    with open_receipt(run) as source:
        root, documents = check_root(source.receipt), source.receipt.documents
        parts = [council.read(folder.read_whole(path), root, str(path)) for path in paths]
        if fmt.COUNCIL in documents:
            parts.append(council.read(documents[fmt.COUNCIL], root))
    if len({part.roster.digest for part in parts}) != 1:
        raise Error("These endorsements are under different rosters.", "A run has one council.")
    merged = council.merged(parts[0].roster, (it for part in parts for it in part.endorsements))
    changed = {
        fmt.COUNCIL: fmt.pretty(merged),
        fmt.ROOT: fmt.pretty(replace(root, bft_council=merged.claim)),
    }
    place = source.run.folder if source.run else run
    if place and Path(place).is_dir():
        # A root that claims nothing suits any council, so the folder holds after each write.
        replace_file(Path(place) / fmt.ROOT, fmt.pretty(replace(root, bft_council=None)))
        for name, body in changed.items():
            replace_file(Path(place) / name, body)
    if source.run:
        with opened() as db, transaction(db):
            for name, body in changed.items():
                runs.put_document(db, source.run.id, name, body)
    return merged, check_council(merged, Trust())[0]


def _member(roster: Roster, key: str | None) -> Signer:
    """A roster outlasts a rotation, so sign with the generation that it lists."""
    for pinned in reversed(files.names().get(key or "default", [])):
        if files.read(files.path_of(pinned)).term.verify_key in roster.members:
            return keys.signer(pinned)
    if (signer := keys.signer(key)).verify_key not in roster.members:
        raise BadInput(
            f"{signer.verify_key} is not a member of {roster.name!r:.80}.",
            "Choose your member's key with --key.",
        )
    return signer
