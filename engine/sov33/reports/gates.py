"""What a release must reach: data/gates.toml, under the project's `[gates]`."""

import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sov33 import benchmarks, display, settings
from sov33.errors import BadInput
from sov33.paths import expanded

ARENA = "arena"


class Gate(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    bench: str
    metric: str
    min: float
    protocol: str
    split: str | None = None
    """Null takes any."""
    judge: str | None = None
    """Null for a benchmark that rules grade."""
    anchor: str | None = None
    """For the Arena: MODEL=RATING."""
    data: str | None = None
    """A copy that the questions must match, in place of the official data."""
    reason: str = "set by the project"

    @property
    def needs(self) -> str:
        return f">= {display.figure(self.metric, self.min)}"

    def reached_by(self, value: float) -> bool:
        # Receipts round to six places, and 23 of 30 must reach 23/30.
        return value >= round(self.min, 6)


class Policy(Struct, frozen=True):
    gates: dict[str, Gate]
    """By benchmark, those that were left out too."""
    chosen: list[str]

    @property
    def left_out(self) -> list[str]:
        return [bench for bench in self.gates if bench not in self.chosen]


def policy(only: Sequence[str] = (), folder: Path | None = None) -> Policy:
    """`only` chooses among the gates, in place of the project's own choice.

    `folder` stands for the working folder.
    """
    shipped = msgspec.toml.decode((files("sov33") / "data" / "gates.toml").read_bytes())
    gates = {name: _gate(Path("gates.toml"), name, table) for name, table in shipped.items()}
    wanted = None
    for path, tables in settings.tables("gates", folder):
        if "only" in tables:
            wanted = settings.shaped(path, "gates", tables.pop("only"), list[str])
        for name, table in tables.items():
            changes = settings.shaped(path, f"gates.{name}", table, dict[str, Any])
            bench, data = _benchmark(name, folder)
            base = msgspec.structs.asdict(gates[bench]) if bench in gates else _blank(bench, data)
            if isinstance(changes.get("data"), str):
                changes["data"] = str(path.parent / expanded(changes["data"]))
            if changes.get("metric", base["metric"]) != base["metric"]:
                base.pop("min", None)
            if "min" in changes:
                base.pop("reason", None)  # It was the reason for another bar.
            gates[bench] = _gate(path, bench, base | changes)
    chosen = [_benchmark(name, folder)[0] for name in only or (gates if wanted is None else wanted)]
    if unknown := [bench for bench in chosen if bench not in gates]:
        raise BadInput(
            f"There is no gate for {unknown[0]!r}.",
            f"Choose from {', '.join(gates)}, or add [gates.NAME] with a `min` to sov33.toml.",
        )
    if not chosen:
        raise BadInput("No gate is chosen.", "Name some in `only`, under [gates] in sov33.toml.")
    return Policy(gates, [bench for bench in gates if bench in chosen])


def _benchmark(name: str, folder: Path | None) -> tuple[str, str | None]:
    """Its name in receipts and, for one of the user's own, where its questions are."""
    if (plain := benchmarks.spelled(name)) in benchmarks.NAMES:
        return plain, None
    from sov33.sources import own

    defined = own.find(name, folder)
    return (defined.bench, defined.data) if defined else (name, None)


def _blank(name: str, data: str | None) -> dict[str, Any]:
    """A new gate has its benchmark's own metric, protocol and judge."""
    bench = benchmarks.find(name)
    judge = next(iter(bench.judges), None)
    return {"metric": bench.primary, "protocol": bench.protocols[0], "judge": judge, "data": data}


def _gate(path: Path, bench: str, table: dict[str, Any]) -> Gate:
    place = f"[gates.{bench}] in {path}"
    if isinstance(text := table.get("min"), str):
        top, _, bottom = text.replace("%", "/100").partition("/")
        try:
            table["min"] = float(top) / float(bottom or 1)
        except (ValueError, ZeroDivisionError):
            raise BadInput(
                f"The `min` of {place} is no number.", 'Write it as 0.7, "70%" or "23/30".'
            ) from None
    gate = settings.shaped(path, f"gates.{bench}", table | {"bench": bench}, Gate)
    if not math.isfinite(gate.min) or (display.is_rate(gate.metric) and not 0 <= gate.min <= 1):
        raise BadInput(
            f"No {gate.metric} can be {gate.min:g}, as {place} asks.",
            'Write a rate as 0.7 or "70%".',
        )
    return gate
