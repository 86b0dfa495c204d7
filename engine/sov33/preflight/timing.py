"""How long a run will take, going by the runs that this machine has made."""

import math

from msgspec import Struct

from sov33.backends.base import ModelSpec
from sov33.records import Config, Generation
from sov33.runs import jobs
from sov33.store import runs
from sov33.store.db import opened

_RECENT = 500


class Duration(Struct, frozen=True):
    seconds: float
    load_seconds: float
    run_id: str
    """The earlier run that this is scaled from."""
    at_limit: bool
    """That run was of another kind, so every reply is taken to reach its limit."""


class Earlier(Struct, frozen=True):
    run_id: str
    spec: ModelSpec
    config: Config


class History:
    def __init__(self) -> None:
        self.runs: list[Earlier] = []
        """Newest first. An imported run has no job, and a scored one generated nothing."""
        with opened() as db:
            for run in runs.select(db, "runs.state = 'sealed' AND job_id IS NOT NULL")[:_RECENT]:
                config = runs.config(db, run.id)
                if config and config.environment.repeatability.get("generation") != "imported":
                    spec = jobs.spec_of(db, run.job_id or "").model
                    self.runs.append(Earlier(run.id, spec, config))

    def duration(self, wanted: Config, spec: ModelSpec, most_tokens: int) -> Duration | None:
        generation = wanted.experiment.generation
        alike = [it for it in self.runs if _runs_alike(it, spec, generation)]
        if same := [it for it in alike if _work(_generation(it)) == _work(generation)]:
            # A short run does not fill the batch, so the nearest in size says the most.
            rows = generation.selected.count
            nearest = min(same, key=lambda it: abs(math.log(_generation(it).selected.count / rows)))
            return _scaled(nearest, rows / _generation(nearest).selected.count, at_limit=False)
        # One token a row says nothing of writing, and the other way round.
        alike = [it for it in alike if _writes(_generation(it)) and _writes(generation)]
        longest = max(alike, key=_tokens, default=None)
        if longest is None or not _tokens(longest):
            return None
        return _scaled(longest, most_tokens / _tokens(longest), at_limit=True)


def _runs_alike(earlier: Earlier, spec: ModelSpec, generation: Generation) -> bool:
    """Checkpoints of one architecture are as fast as each other."""
    fields = ("backend", "device", "dtype", "tp", "dp", "base_urls")
    model = _generation(earlier).model
    same = (
        model.config == generation.model.config
        if generation.model.config
        else earlier.spec.name == spec.name
    )
    return same and all(getattr(earlier.spec, name) == getattr(spec, name) for name in fields)


def _work(generation: Generation) -> object:
    limits = generation.decoding.max_tokens, generation.decoding.samples
    return generation.bench, generation.protocol, generation.thinking, limits


def _writes(generation: Generation) -> bool:
    return generation.protocol not in ("choice", "likelihood")


def _generation(earlier: Earlier) -> Generation:
    return earlier.config.experiment.generation


def _tokens(earlier: Earlier) -> float:
    return earlier.config.environment.usage.get("output_tokens", 0)


def _scaled(earlier: Earlier, factor: float, *, at_limit: bool) -> Duration:
    timings = earlier.config.environment.timings
    seconds, load = timings.get("run_seconds", 0) * factor, timings.get("load_seconds", 0)
    return Duration(round(seconds, 3), round(load, 3), earlier.run_id, at_limit)
