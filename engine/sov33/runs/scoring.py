"""Grade replies that exist already. Each becomes a run that lacks only its grades."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sov33 import keys, settings
from sov33.backends.base import Identity, ModelSpec
from sov33.benchmarks.base import Benchmark
from sov33.benchmarks.rows import conversation
from sov33.errors import BadInput
from sov33.options import Options
from sov33.paths import expanded
from sov33.receipts import format as fmt
from sov33.receipts.digests import fingerprint
from sov33.records import Config, Generation, Item, ModelId, Turn
from sov33.runs import control, jobs
from sov33.runs.jobs import Job, JobSpec
from sov33.runs.plan import PLAN, Plan, configure, git_sha, make_plan
from sov33.runs.replies import Replies, read_replies
from sov33.runs.selecting import open_benchmark
from sov33.store import rows, runs
from sov33.store.db import Db, opened, transaction
from sov33.text import well_formed

Answered = tuple[Item, list[list[Turn]]]
"""A question with its turns, by sample."""


def score(
    bench: str,
    replies: str,
    options: Options | None = None,
    *,
    model: str | None = None,
    foreground: bool = False,
) -> Job:
    """Grade a file of replies that were made elsewhere. `model` names who made them."""
    path = expanded(replies)
    name = model or Path(path.name.removesuffix(".gz")).stem
    name, options = settings.load().resolve(name, options or Options())
    if options.protocol == "likelihood":
        raise BadInput("The likelihood protocol needs the model itself.", "Use `sov33 run`.")
    benchmark, data, options = open_benchmark(bench, options)
    question = data.items[0].question
    with read_replies(path, data.items, benchmark.turns(question)) as given:
        plan, items = make_plan(benchmark, data, options)
        expected = len(benchmark.temperatures(question, plan.decoding_for(None)))
        if options.samples is not None and given.samples > expected:
            raise BadInput(f"{path} has {given.samples} samples, and --samples is {expected}.")
        if options.samples is None and given.samples != expected:
            plan, items = make_plan(benchmark, data, replace(options, samples=given.samples))
        name = well_formed(Path(name).name if Path(name).is_dir() else name)
        config = imported_config(plan, name)
        generation = config.experiment.generation
        answered = ((item, _samples(benchmark, item, generation, given)) for item in items)
        notices = _gaps(benchmark, items, generation, given)
        return submit_replies(plan, config, answered, options, notices, foreground)


def imported_config(plan: Plan, model: str) -> Config:
    identity = Identity(model=ModelId(), stack={}, repeatability="imported")
    here = replace(plan, git_sha=git_sha(None))
    return configure(here, _unloadable(model), identity, plan.thinking, None)


def submit_replies(
    plan: Plan,
    config: Config,
    answered: Iterable[Answered],
    options: Options,
    notices: list[str],
    foreground: bool,
) -> Job:
    """Store a run with all of its replies, and hand it to a worker, which will load no model."""
    environment = config.environment
    spec = JobSpec(
        model=_unloadable(environment.model),
        key=keys.locate(options.key),
        concurrency=options.concurrency,
    )
    verify_key = keys.signer(spec.key).verify_key
    run_id = jobs.new_id()
    with opened() as db, transaction(db):
        runs.add(db, run_id, environment.model, plan.bench, plan.selected.count, verify_key, None)
        content, essence = _store(db, run_id, answered), replace(plan, out=None)
        command = fingerprint([environment.model, environment.parent, verify_key, essence, content])
        if unfinished := runs.unfinished(db, command):
            runs.remove(db, run_id)
        else:
            runs.set_command(db, run_id, command)
            runs.put_document(db, run_id, PLAN, msgspec.json.encode(plan))
            runs.put_document(db, run_id, fmt.CONFIG, fmt.pretty(config))
            lease = jobs.enqueue(db, [(spec, [run_id])], keep_warm=0, alone=True)
    if unfinished:
        return control.resume(unfinished[0].id, options, foreground=foreground)
    return jobs.start([run_id], notices, lease, foreground=foreground)


def _store(db: Db, run_id: str, answered: Iterable[Answered]) -> str:
    """Write a reply at a time, and return a digest by which the same replies find their run."""
    items, content = [], hashlib.sha256()

    def replies() -> Iterator[tuple[int, int, int, bytes]]:
        for i, (item, samples) in enumerate(answered):
            items.append(item)
            for sample, turns in enumerate(samples):
                for t, turn in enumerate(turns):
                    content.update(body := msgspec.json.encode(turn))
                    yield i, sample, t, body

    rows.add_replies(db, run_id, replies())
    rows.add_items(db, run_id, items)
    return content.hexdigest()


def _unloadable(model: str) -> ModelSpec:
    return ModelSpec(name=model, backend="endpoint")


def _samples(
    bench: Benchmark, item: Item, generation: Generation, given: Replies
) -> list[list[Turn]]:
    """The messages are the protocol's. What the model was really asked is not known."""
    samples = []
    for sample in range(len(bench.temperatures(item.question, generation.decoding))):
        turns: list[Turn] = []
        for t in range(bench.turns(item.question)):
            messages = conversation(bench, item.question, generation, turns)
            turns.append(replace(given.turn(item.id, sample, t), messages=messages))
        samples.append(turns)
    return samples


def _gaps(
    bench: Benchmark, items: Sequence[Item], generation: Generation, given: Replies
) -> list[str]:
    found = [
        given.has(item.id, sample, t)
        for item in items
        for sample in range(len(bench.temperatures(item.question, generation.decoding)))
        for t in range(bench.turns(item.question))
    ]
    notices = []
    if missing := found.count(False):
        notices.append(f"{missing:,} of {len(found):,} replies are missing, and so unanswered.")
    if spare := given.count - found.count(True):
        notices.append(f"{spare:,} replies are to questions outside the sample, and are left out.")
    return notices
