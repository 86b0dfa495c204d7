"""Which earlier receipt a benchmark's run would only repeat."""

import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from msgspec.structs import replace

from sov33 import gpus, home
from sov33.backends import folders
from sov33.backends.base import ModelSpec
from sov33.receipts.digests import fingerprint
from sov33.reports.results import Results
from sov33.runs.checks.verifying import verify
from sov33.runs.plan import Plan


def model_digest(spec: ModelSpec, served_by: object) -> str:
    """All that decides a model's replies and is known without loading it.

    Nothing shows what a server does, so `served_by` stands for that.
    """
    if spec.device is None:
        return fingerprint([spec, served_by])
    places = [
        (place.name, place.revision) if place.folder is None else folders.digest(Path(place.folder))
        for place in (spec, spec.base)
        if place is not None
    ]
    return fingerprint([places, replace(spec, folder=None, base=None), _stack()])


def key_of(model: str, plan: Plan, verify_key: str) -> str:
    defaults = [plan.decoding_for(thinking) for thinking in (False, True)]
    essence = replace(plan, out=None, git_sha=None)
    return fingerprint([model, essence, defaults, plan.benchmark.scorer, verify_key])


def remember(key: str, run_id: str) -> None:
    (home.folder("trigger/receipts") / key).write_text(run_id)


def earlier_run(key: str, plan: Plan, results: Results) -> str | None:
    """One that is sealed, still verifies, and had the judge that is wanted, not a stand-in."""
    path = home.folder("trigger/receipts") / key
    entry = results.entries.get(path.read_text()) if path.exists() else None
    judge = plan.judge.name or next(iter(plan.benchmark.judges), None)
    if entry is None or entry.state != "sealed" or entry.judge != judge:
        return None
    return None if verify(entry.run_id).status == "failed" else entry.run_id


def _stack() -> object:
    """The true stack shows only once a model is loaded, so take all that it could depend on."""
    packages = sorted({f"{it.name} {it.version}" for it in distributions()})
    cpu = Path("/proc/cpuinfo")
    chips = (
        re.findall(r"(?m)^(?:model name|flags|Features).*", cpu.read_text()) if cpu.exists() else []
    )
    driver = Path("/proc/driver/nvidia/version")
    return [
        packages,
        platform.python_version(),
        sorted({platform.machine(), *chips}),
        [card.name for card in gpus.visible()],
        driver.read_text() if driver.exists() else None,
    ]
