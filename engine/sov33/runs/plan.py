"""What a run will do: all that is settled before its model loads."""

import platform
import shutil
import subprocess
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import msgspec
from msgspec import Struct

from sov33 import benchmarks, home, seeds, sources
from sov33.backends.base import Identity, JudgeSpec, ModelSpec
from sov33.backends.judges import judge_spec
from sov33.benchmarks.base import Benchmark
from sov33.errors import BadInput
from sov33.options import DECODING, Options
from sov33.paths import expanded
from sov33.receipts.digests import tally
from sov33.records import (
    Config,
    Decoding,
    Environment,
    Experiment,
    Generation,
    Grading,
    Item,
    Judge,
    Origin,
    Tally,
)
from sov33.sources.base import Data, DataRequest
from sov33.text import well_formed

PLAN = "plan.json"
CHOOSING = ("choice", "likelihood")


class Plan(Struct, frozen=True, kw_only=True):
    bench: str
    split: str
    languages: list[str]
    protocol: str
    prompts: dict[str, str]
    tables: dict[str, str]
    items: Tally
    selected: Tally
    origin: Origin
    seed: int
    system: str | None
    thinking: bool | None
    decoding: dict[str, int | float]
    """What the user set, in place of the benchmark's defaults."""
    judge: JudgeSpec
    out: str | None
    git_sha: str | None

    @property
    def benchmark(self) -> Benchmark:
        return benchmarks.find(self.bench)

    def decoding_for(self, thinking: bool | None) -> Decoding:
        defaults = self.benchmark.decoding(self.protocol, bool(thinking))
        return msgspec.structs.replace(defaults, **self.decoding)

    def grading(self, judge: Judge | None) -> Grading:
        return Grading(self.benchmark.scorer, judge, self.tables)


def protocol_for(bench: Benchmark, wanted: str | None) -> str:
    if wanted is not None and wanted not in bench.protocols:
        raise BadInput(
            f"{bench.name} has no protocol {wanted!r}.", f"It has {', '.join(bench.protocols)}."
        )
    return wanted or bench.protocols[0]


def load_data(bench: Benchmark, options: Options) -> Data:
    protocol = protocol_for(bench, options.protocol)
    request = DataRequest(bench.name, protocol, options.split, options.language or (), options.data)
    return sources.load(request, home.folder("datasets"))


def make_plan(bench: Benchmark, data: Data, options: Options) -> tuple[Plan, list[Item]]:
    protocol, seed = protocol_for(bench, options.protocol), options.seed or 0
    items = seeds.draw(data.items, options.n, seed)
    given = {name: getattr(options, name) for name in DECODING}
    choosing = protocol in CHOOSING
    if choosing and (options.thinking or options.temperature or (options.samples or 1) > 1):
        raise BadInput(
            f"The {protocol} protocol takes the best option once, without thinking.",
            "Leave out --thinking, --temperature and --samples.",
        )
    plan = Plan(
        bench=bench.name,
        split=data.split,
        languages=data.languages,
        protocol=protocol,
        prompts=data.prompt_files | bench.prompts(protocol),
        tables=data.grading_files,
        items=data.tally,
        selected=data.tally if len(items) == len(data.items) else tally(items),
        origin=data.origin,
        seed=seed,
        system=options.system and well_formed(options.system),
        thinking=False if choosing else options.thinking,
        decoding={name: value for name, value in given.items() if value is not None},
        judge=judge_spec(options.judge, options.judge_url) if bench.judges else JudgeSpec(),
        out=options.out and writable(options.out),
        git_sha=None,
    )
    temperatures = [bench.temperatures(item.question, plan.decoding_for(None)) for item in items]
    if all(len(each) > 1 and not any(each) for each in temperatures):
        raise BadInput(
            "Greedy samples are all the same.", "Give --samples a --temperature above 0."
        )
    return plan, items


def configure(
    plan: Plan, spec: ModelSpec, identity: Identity, thinking: bool | None, judge: Judge | None
) -> Config:
    """The receipt's configuration, apart from what is only known at the end."""
    decoding = msgspec.structs.replace(
        plan.decoding_for(thinking), stop_tokens=identity.stop_tokens
    )
    generation = Generation(
        model=identity.model,
        dtype=identity.dtype,
        bench=plan.bench,
        split=plan.split,
        languages=plan.languages,
        protocol=plan.protocol,
        prompts=plan.prompts,
        system=plan.system,
        items=plan.items,
        selected=plan.selected,
        context=identity.context,
        decoding=decoding,
        thinking=thinking,
        seed=plan.seed,
    )
    environment = Environment(
        model=spec.name,
        model_revision=spec.revision,
        dataset=plan.origin,
        sov33_ver=_version("sov33") or "unknown",
        git_sha=plan.git_sha,
        python_ver=platform.python_version(),
        torch_ver=_version("torch") if spec.device else None,
        stack=identity.stack,
        concurrency=None,
        timings={},
        usage={},
        parent=None,
        repeatability={
            "generation": identity.repeatability,
            "grading": "recorded" if plan.benchmark.judges else "exact",
        },
    )
    return Config(Experiment(generation, plan.grading(judge)), environment)


def writable(out: str) -> str:
    """Find out now, not after hours of generating."""
    path = expanded(out).absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise BadInput(f"Cannot write to {out}: {error.strerror}.", "Check --out.") from error
    return str(path)


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def git_sha(folder: Path | None) -> str | None:
    """The commit of the repository that the user works in, if any."""
    if shutil.which("git") is None:
        return None
    found = subprocess.run(
        ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, cwd=folder
    )
    return found.stdout.decode().strip() or None
