"""The doctor's look at the Hub and the judges. It shows no key."""

from collections.abc import Iterator

import anyio

from sov33 import benchmarks
from sov33.backends.base import JudgeSpec
from sov33.backends.judges import candidates, judge_spec, open_judge
from sov33.errors import Error
from sov33.options import Options
from sov33.preflight.findings import Diagnosis
from sov33.reports.gates import policy
from sov33.runs.viewing.models import STARTER

_PATIENCE = 5


def hub() -> Iterator[Diagnosis]:
    from huggingface_hub import constants, get_hf_file_metadata, get_token, hf_hub_url

    from sov33.hub_client import status_of

    meanwhile = "Until then, use model folders and --data."
    if constants.HF_HUB_OFFLINE:
        yield Diagnosis("Hub", "warning", "offline by choice", f"Unset HF_HUB_OFFLINE. {meanwhile}")
        return
    try:
        get_hf_file_metadata(hf_hub_url(STARTER, "config.json"), timeout=_PATIENCE)
    except Exception as error:  # The client passes on whatever its transport raises.
        if (status := status_of(error)) in (401, 403) and get_token():
            yield Diagnosis("Hub", "problem", "it refuses your token", "Run `hf auth login`.")
        else:
            detail = f"cannot be reached ({status or type(error).__name__})"
            fix = f"Check the network, HTTPS_PROXY and HF_ENDPOINT. {meanwhile}"
            yield Diagnosis("Hub", "warning", detail, fix)
        return
    if get_token():
        yield Diagnosis("Hub", "ok", "reachable, and a token is set")
    else:
        yield Diagnosis("Hub", "ok", "reachable; gated models and GPQA need `hf auth login`")


def judges(options: Options, *, trial: bool) -> Iterator[Diagnosis]:
    spec = judge_spec(options.judge, options.judge_url)
    for bench in map(benchmarks.find, ("mt_bench", "alpaca_eval")):
        offered = candidates(spec, bench.judges)
        if not offered:
            fix = "Set OPENAI_API_KEY, or `judge` and `judge_url` under [run] in sov33.toml."
            yield Diagnosis("judges", "warning", f"{bench.name} has none", fix)
            continue
        try:
            name = anyio.run(_try, spec, bench.judges) if trial else offered[0][0]
        except Error as error:
            yield Diagnosis("judges", "problem", f"{bench.name}: {error.cause}", error.next_step)
            continue
        state = "answers" if trial else "is configured; --try-judges asks it"
        detail = f"{bench.name}: {name} {state}"
        gate = policy().gates[bench.name]
        if name == gate.judge:
            yield Diagnosis("judges", "ok", detail)
        else:
            fix = f"Its gate counts only {gate.judge}, unless [gates.{gate.bench}] sets `judge`."
            yield Diagnosis("judges", "warning", detail, fix)


async def _try(spec: JudgeSpec, defaults: tuple[str, ...]) -> str:
    client = await open_judge(spec, defaults, soft=False, concurrency=1)
    assert client is not None, "there was a candidate"
    await client.aclose()
    return client.judge.name
