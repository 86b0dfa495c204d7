"""Models that grade replies: which one serves a run, and where it is."""

import logging
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from sov33.backends.base import JudgeSpec
from sov33.backends.endpoint.addresses import (
    ANTHROPIC,
    OPENAI,
    Address,
    at_url,
    at_vendor,
    checked_url,
)
from sov33.backends.endpoint.faults import NotServed
from sov33.errors import Error
from sov33.text import well_formed

if TYPE_CHECKING:
    from sov33.backends.judges.client import Client

log = logging.getLogger("sov33")

_VENDOR_NAMES = {"claude-3.5-sonnet": "claude-3-5-sonnet-20241022"}
_CURRENT = {OPENAI: "gpt-5.4", ANTHROPIC: "claude-sonnet-5"}


def judge_spec(name: str | None, url: str | None) -> JudgeSpec:
    """Check what the user typed, before it is stored."""
    return JudgeSpec(name and well_formed(name), url and checked_url(url, "--judge-url"))


def candidates(spec: JudgeSpec, defaults: tuple[str, ...]) -> list[tuple[str, str, Address]]:
    """The judges that are configured, best first: each one's name, served name and address."""
    found = []
    for name in (spec.name,) if spec.name else defaults[: 1 if spec.url else None]:
        address = _address(name, spec.url)
        if address.key or spec.url:
            found.append((name, _VENDOR_NAMES.get(name, name) if address.vendor else name, address))
        elif spec.name:
            raise Error(
                f"The judge {name} needs a key.",
                f"Set {address.key_variable}, or give its server with --judge-url.",
            )
    return found


async def open_judge(
    spec: JudgeSpec, defaults: tuple[str, ...], *, soft: bool, concurrency: int
) -> "Client | None":
    """The first judge that passes a trial, or nothing when none is configured.

    `soft` says that the benchmark can use log-probabilities.
    """
    failures, next_step = [], "--judge and --judge-url choose another."
    for name, served_name, address in candidates(spec, defaults):
        from sov33.backends.judges.client import Client

        client = Client(name, served_name, address, concurrency)
        async with AsyncExitStack() as unless_chosen:
            unless_chosen.push_async_callback(client.aclose)
            try:
                await client.try_out(soft=soft)
            except Error as error:
                log.info(failure := f"The judge {name} failed its trial. {error}")
                if isinstance(error, NotServed) and address.vendor and not spec.name:
                    failure = f"The judge {name} is retired, or closed to your key."
                    next_step = f"Add `--judge {_CURRENT[address.vendor]}`, or name another."
                failures.append(failure)
            else:
                unless_chosen.pop_all()
                return client
    if failures:
        raise Error(" ".join(failures), next_step)
    return None


def _address(name: str, url: str | None) -> Address:
    if url:
        return at_url(url, "--judge-url")
    return at_vendor(ANTHROPIC if name.startswith("claude") else OPENAI)
