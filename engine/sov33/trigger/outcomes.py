"""What came of each push. A hook cannot wait for its suite, so this is where people look."""

import os
import time
from contextlib import suppress
from typing import Literal

import msgspec
import psutil
from msgspec import Struct
from msgspec.structs import replace

from sov33 import home
from sov33.reports.gating import Decision
from sov33.trigger.pushes import Contents, Push
from sov33.writing import replace_file

State = Literal["skipped", "waiting", "running", "interrupted", "passed", "not passed", "error"]
_DOCUMENTATION = "only documentation changed"


class Outcome(Struct, frozen=True):
    repository: str
    push: Push
    state: State
    message: str = ""
    started: dict[str, str] = {}
    """Run ids by benchmark, as are the reused ones."""
    reused: dict[str, str] = {}
    decision: Decision | None = None
    inherited: State | None = None
    """For a push of documentation: how the last evaluated commit before it stands now."""
    time: float = msgspec.field(default_factory=time.time)
    pid: int = msgspec.field(default_factory=os.getpid)

    @property
    def exit_code(self) -> int:
        return 0 if (self.inherited or self.state) in ("skipped", "passed") else 1


def skip(repository: str, push: Push, contents: Contents) -> Outcome | None:
    """Record a push that starts nothing. A change to a README must not turn a failure green."""
    if not contents.watches(push.branch):
        why = f"{push.branch} is not among [trigger] branches"
        return record(Outcome(repository, push, "skipped", why))
    if contents.may_differ_from(push.before):
        return None
    outcome = record(Outcome(repository, push, "skipped", _DOCUMENTATION))
    return _inheriting(outcome, history())


def record(outcome: Outcome) -> Outcome:
    """A later state of the same push takes the place of the earlier."""
    path = home.folder("trigger/outcomes") / f"{outcome.time:.6f}-{outcome.pid}.json"
    replace_file(path, msgspec.json.encode(outcome))
    return outcome


def history() -> list[Outcome]:
    """Newest first."""
    found = []
    for path in sorted(home.folder("trigger/outcomes").glob("[0-9]*.json"), reverse=True):
        with suppress(msgspec.DecodeError):
            outcome = msgspec.json.decode(path.read_bytes(), type=Outcome)
            abandoned = outcome.state in ("waiting", "running") and not _alive(outcome)
            found.append(replace(outcome, state="interrupted") if abandoned else outcome)
    return [_inheriting(outcome, found) for outcome in found]


def _inheriting(outcome: Outcome, every: list[Outcome]) -> Outcome:
    link, seen = outcome, set()
    while link.message == _DOCUMENTATION and (before := link.push.before) not in seen:
        seen.add(before)
        earlier = [it for it in every if it.push.commit == before]
        if evaluated := next((it for it in earlier if it.state != "skipped"), None):
            return replace(outcome, inherited=evaluated.state)
        link = next((it for it in earlier if it.message == _DOCUMENTATION), link)
    return outcome


def _alive(outcome: Outcome) -> bool:
    """A process that began later only has the same number."""
    try:
        process = psutil.Process(outcome.pid)
        return process.create_time() < outcome.time + 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
