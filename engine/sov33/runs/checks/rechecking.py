"""What an audit and a replay share: verify the receipt, then find and confirm its model.

A receipt may name a Hub model and a commit. It cannot name a path or an address, nor allow code.
"""

import os
import re
from collections.abc import Iterator
from typing import get_args

import msgspec
from msgspec.structs import replace

from sov33.backends import family
from sov33.backends.base import Backend, ModelSpec
from sov33.errors import BadInput
from sov33.options import DECODING, Dtype, Options
from sov33.receipts import format as fmt
from sov33.receipts.integrity import Signed
from sov33.receipts.regrade import benchmark_of
from sov33.receipts.verdicts import Check, Verification
from sov33.records import Config, Environment, Row
from sov33.runs import jobs
from sov33.runs.changes import differences
from sov33.runs.checks.opening import Opened

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_COMMIT = re.compile("[0-9a-f]{40}")
_SIGNERS = {"demo": "the demo key, which proves no origin", "unknown": "an unknown key"}


def receipt_checks(verification: Verification) -> list[Check]:
    """A verification in brief. Who signed does not change what the weights say."""
    if doubts := verification.doubts:
        worst = max(doubts, key=lambda check: check.status == "failed")
        return [replace(worst, name="receipt")]
    signer = _SIGNERS.get(verification.signer or "", f"a {verification.signer} key")
    questions = [check for check in verification.checks if check.name == "questions"]
    return [Check("receipt", "passed", f"it verifies, and is signed by {signer}"), *questions]


def obstacle(signed: Signed) -> Check | None:
    """Why no model can check this receipt, if none can."""
    experiment = signed.config.experiment
    generation, decoding = experiment.generation, experiment.generation.decoding
    if benchmark_of(experiment) is None:
        return Check("model", "unconfirmed", "a newer SOV33 is needed to check this")
    if generation.model.weights is None:
        detail = "its replies came from a service or a file, so it names no weights"
        return Check("model", "unconfirmed", detail)
    settings = {name: getattr(decoding, name) for name in DECODING}
    try:
        msgspec.convert(settings | {"context": generation.context}, Options)
    except msgspec.ValidationError as error:
        return Check(
            "model", "failed", f"{fmt.CONFIG}: no run has such settings ({error})", fmt.CONFIG
        )
    return None


def stored_rows(source: Opened) -> Iterator[Row]:
    for i, line in enumerate(source.receipt.rows or ()):
        yield fmt.read(line, Row, fmt.ROWS, i)


def model_spec(source: Opened, config: Config, model: str | None, options: Options) -> ModelSpec:
    """As near to the run's stack as this machine comes, unless the options say otherwise."""
    generation, environment = config.experiment.generation, config.environment
    used = environment.stack.get("backend")
    anywhere = used in ("torch", "nanojev")
    same = Options(
        backend=used if anywhere else None,
        device="cpu" if anywhere and environment.stack.get("device") == "cpu" else None,
        dtype=next((it for it in get_args(Dtype) if it == generation.dtype), None),
        context=generation.context,
    )
    own = _own_spec(source)
    if own and own.backend == "vllm" and not (options.backend or options.device or options.dtype):
        same = replace(same, backend=own.backend, tp=own.tp, engine_args=own.engine_args)
        if "dp" in environment.stack:  # Only there does the number of copies change the bits.
            same = replace(same, dp=own.dp)
    if own and own.base:
        same = replace(same, base=own.base.folder or own.base.name)
    model = model or (own.folder if own else None)
    if model is None:
        model, same = environment.model, replace(same, revision=_pin(environment))
    options = options.over(same)
    spec = family(options.backend).choose_model(model, options)
    return replace(spec, chat_template=spec.chat_template or (own.chat_template if own else None))


def check_model(config: Config, spec: ModelSpec, backend: Backend) -> Check:
    generation, identity = config.experiment.generation, backend.identity
    claimed = msgspec.structs.asdict(generation.model) | {
        "context": generation.context,
        "stop_tokens": generation.decoding.stop_tokens,
        "thinking": generation.thinking,
    }
    found = msgspec.structs.asdict(identity.model) | {
        "context": identity.context,
        "stop_tokens": identity.stop_tokens,
        "thinking": backend.thinking(generation.thinking),
    }
    where = f"the folder {spec.name}" if spec.folder else f"{spec.name} at {spec.revision}"
    where += f", on the base {spec.base.name}" if spec.base else ""
    if changed := differences(claimed, found):
        detail = f"{fmt.CONFIG}: its model is not {where}: {'; '.join(changed)}"
        if claimed | {"chat_template": None} == found | {"chat_template": None}:
            detail += "; if the run had its own template, give it with --chat-template"
        return Check("model", "failed", detail, fmt.CONFIG)
    return Check("model", "passed", f"its weights, tokenizer and template are those of {where}")


def stack_differences(config: Config, backend: Backend) -> list[str]:
    theirs = config.environment.stack | {"dtype": config.experiment.generation.dtype}
    return differences(theirs, backend.identity.stack | {"dtype": backend.identity.dtype})


def place(row: Row, sample: int, turn: int) -> str:
    """Words that tell a row's replies apart, where it has several."""
    several = len(row.samples) > 1 or len(row.samples[sample].turns) > 1
    return f"in sample {sample}, turn {turn}, " if several else ""


def some_rows(rows: list[int], shown: int = 12) -> str:
    more = f" and {len(rows) - shown} more" if len(rows) > shown else ""
    return ", ".join(map(str, rows[:shown])) + more


def _pin(environment: Environment) -> str:
    name, revision = environment.model, environment.model_revision or ""
    if not (_HUB_ID.fullmatch(name) and _COMMIT.fullmatch(revision)):
        raise BadInput(
            f"The receipt does not pin {name!r:.80} on the Hub.", "Give its folder with --model."
        )
    if os.path.exists(name):  # noqa: PTH110 - `Path` raises for a name that is too long.
        raise BadInput(
            f"{name} is also a path here, which may have come with the receipt.",
            "Give it with --model if you trust it, or work in another folder.",
        )
    return revision


def _own_spec(source: Opened) -> ModelSpec | None:
    """What this user asked for when the run was made here, which no receipt can alter."""
    if source.db is None or source.run is None or source.run.job_id is None:
        return None
    return jobs.spec_of(source.db, source.run.job_id).model
