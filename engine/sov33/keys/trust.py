"""Whom this machine believes: keys, published lists and rosters, each a file in `trust/`."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from sov33 import home
from sov33.errors import BadInput, Error
from sov33.keys import files
from sov33.receipts import format as fmt
from sov33.receipts import keylist
from sov33.receipts.council import Roster
from sov33.receipts.keylist import KeyList
from sov33.receipts.signatures import DEMO
from sov33.receipts.verdicts import Standing
from sov33.writing import replace_file


def public_key(text: str) -> str | None:
    digits = text.strip().lower().removeprefix("0x")
    return f"0x{digits}" if re.fullmatch("[0-9a-f]{64}", digits) else None


def record(name: str, kind: str, body: bytes = b"") -> None:
    """`name` is a key or a digest. `kind` is `trusted`, `revoked`, `list` or `roster`."""
    replace_file(home.folder("trust") / f"{name}.{kind}", body)


def entries(kind: str) -> list[Path]:
    """Reading makes no folder, so that a read-only home can verify."""
    return sorted(home.home().glob(f"trust/0x*.{kind}"))


def _recorded(kind: str) -> set[str]:
    return {path.stem for path in entries(kind)}


class Trust:
    def __init__(self, also: Collection[str] = ()) -> None:
        """`also` holds public keys that are trusted this once."""
        self._also = {public_key(text) for text in also}
        if None in self._also:
            raise BadInput("--key takes a public key: 64 hex digits, as a receipt's `verify_key`.")

    @cached_property
    def lists(self) -> list[KeyList]:
        try:
            return [keylist.read(path.read_bytes(), str(path)) for path in entries("list")]
        except fmt.Broken as broken:
            # It may hold revocations, so it cannot just be skipped.
            raise Error(f"{broken}.", "Delete it, and trust the list again.") from broken

    @cached_property
    def _revoked(self) -> set[str]:
        published = {key for listed in self.lists for key in listed.revoked}
        return published | _recorded("revoked")

    def revoked(self, verify_key: str) -> bool:
        return verify_key in self._revoked

    def trusts(self, roster: Roster) -> bool:
        return roster.digest in _recorded("roster")

    def standing(self, key: str, timestamp: str) -> tuple[Standing, str]:
        if key == DEMO.verify_key:
            return "demo", "is the demo key, which everyone has: it proves no origin"
        if self.revoked(key):
            return "revoked", "was revoked"
        listed = next((listed for listed in self.lists if listed.has(key)), None)
        if listed and listed.covers(key, fmt.moment(timestamp)):
            return "sovereign", f"is sovereign: it is in the trusted list {listed.name!r:.80}"
        if any(own.term.verify_key == key for own in files.everything().values()):
            return "trusted", "is your own key"
        if key in self._also | _recorded("trusted"):
            return "trusted", "is a key that you trust"
        if listed:
            return "unknown", f"is in {listed.name!r:.80}, but was not valid at {timestamp}"
        return "unknown", "is unknown here; if you know whose it is, pass it with --key"
