"""Grade a sealed run's replies again, with today's scorer or another judge."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO

import msgspec
from msgspec.structs import replace

from sov33 import benchmarks, home, settings
from sov33.errors import BadInput, Error, disk_faults
from sov33.options import Options
from sov33.receipts.format import Lines
from sov33.receipts.integrity import Signed
from sov33.records import Config, Grading, Item, Row, Turn
from sov33.runs.checks.opening import open_receipt
from sov33.runs.checks.verifying import verify_opened
from sov33.runs.jobs import Job
from sov33.runs.plan import Plan, make_plan
from sov33.runs.scoring import imported_config, submit_replies
from sov33.sources.base import Data


def rescore(run: str, options: Options | None = None, *, foreground: bool = False) -> Job:
    """Write a new receipt whose `parent` is `run`, which must verify.

    Of the options, these apply: `judge`, `judge_url`, `concurrency`, `key`, `out`, and `data` as
    a copy that the questions must match.
    """
    with disk_faults(), TemporaryFile(dir=home.home()) as copy:
        return _rescore(run, options or Options(), copy, foreground)


def _rescore(run: str, flags: Options, copy: IO[bytes], foreground: bool) -> Job:
    parent, notices = _verified(run, flags.data, copy)
    options = flags.over(settings.load().run)
    generation, grading = parent.config.experiment.generation, parent.config.experiment.grading
    # Only a flag replaces the run's judge: a default in the settings must not start paying.
    if grading.judge and not flags.judge:
        same = options.judge in (None, grading.judge.name)
        url = options.judge_url if same else flags.judge_url
        options = replace(options, judge=grading.judge.name, judge_url=url)
    plan = _plan(parent.config, [row.item for row in _rows(copy)], options)
    if (flags.judge or flags.judge_url) and not plan.benchmark.judges:
        raise BadInput(f"{plan.bench} is graded by rules.", "Leave out --judge and --judge-url.")
    kept = grading.judge if grading.judge and grading.judge.name == options.judge else None
    grading, retry = plan.grading(kept), bool(flags.judge or flags.judge_url)
    answered = (
        (row.item, [[_turn(t, grading, retry) for t in sample.turns] for sample in row.samples])
        for row in _rows(copy)
    )
    fresh, old = imported_config(plan, parent.root.model), parent.config.environment
    environment = replace(
        fresh.environment,
        model_revision=old.model_revision,
        torch_ver=old.torch_ver,
        stack=old.stack,
        parent=parent.root.run_id,
        repeatability=fresh.environment.repeatability | ({"grading": "imported"} if kept else {}),
    )
    experiment = replace(fresh.experiment, generation=generation, grading=grading)
    config = Config(experiment, environment)
    return submit_replies(plan, config, answered, options, notices, foreground)


def _verified(run: str, data: str | None, copy: IO[bytes]) -> tuple[Signed, list[str]]:
    """A new signature must not make a bad receipt look good."""
    with open_receipt(run) as source:
        # A private copy, so that the rows that are checked are the rows that are signed.
        receipt = source.receipt
        copy.writelines(line + b"\n" for line in receipt.rows or ())
        lines = None if receipt.rows is None else Lines(partial(_lines, copy))
        held = replace(source, receipt=replace(receipt, rows=lines))
        verification, signed = verify_opened(held, data=data)
    if verification.status == "failed":
        raise Error(
            f"That run does not verify, so it is not rescored: {verification.checks[-1].detail}.",
            "`sov33 verify` says more.",
        )
    if signed is None or lines is None:
        raise BadInput("That receipt does not hold its rows, so there is nothing to grade.")
    if signed.root.bench == "arena":
        raise BadInput("A sealed board has no replies to grade.", "`sov33 verify` fits it again.")
    experiment = signed.config.experiment
    if experiment.grading.scorer > benchmarks.find(experiment.generation.bench).scorer:
        raise BadInput("A newer release of SOV33 graded that run.", "Upgrade SOV33 to rescore it.")
    notices = [
        f"Unconfirmed in the parent, {check.name}: {check.detail}."
        for check in verification.checks
        if check.status == "unconfirmed" and check.name != "questions"
    ]
    return signed, notices


def _lines(copy: IO[bytes]) -> Iterator[bytes]:
    copy.seek(0)
    return (line.removesuffix(b"\n") for line in copy)


def _rows(copy: IO[bytes]) -> Iterator[Row]:
    return (msgspec.json.decode(line, type=Row) for line in _lines(copy))


def _plan(parent: Config, items: list[Item], options: Options) -> Plan:
    generation, origin = parent.experiment.generation, parent.environment.dataset
    data = Data(
        items, generation.items, generation.split, generation.languages,
        origin, generation.prompts, parent.experiment.grading.tables,
    )  # fmt: skip
    own = Options(
        protocol=generation.protocol,
        judge=options.judge,
        judge_url=options.judge_url,
        out=options.out,
    )
    plan, _ = make_plan(benchmarks.find(generation.bench), data, own)
    return replace(plan, selected=generation.selected)


def _turn(turn: Turn, grading: Grading, retry: bool) -> Turn:
    """The same judge's verdict stands. With `retry`, one that failed is asked for again."""
    failed = turn.judge is not None and turn.judge.text is None
    return replace(turn, judge=None) if grading.judge is None or (failed and retry) else turn
