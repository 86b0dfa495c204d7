"""What decision models share. They are given a state and named options, and never write."""

from msgspec.structs import replace

from sov33.backends import unused
from sov33.backends.base import Progress, Reply, Request
from sov33.benchmarks.base import Benchmark, Choice
from sov33.errors import BadInput
from sov33.options import Options

BACKENDS = ("nanojev", "typesafe")
INSTRUCTIONS = "Choose the best answer."
_UNUSED = (*unused.LOADING, "system", "max_tokens", "top_p", "trust_remote_code", "base_url")


class DecisionModel:
    """The part of `Backend` that concerns writing."""

    def thinking(self, wanted: bool | None) -> bool | None:
        return None

    async def generate(self, request: Request, progress: Progress) -> Reply:
        raise BadInput("This model only chooses among options.", "Use one that can write.")


def state(choice: Choice) -> dict[str, str]:
    return {"question": choice.stem}


def criteria(choice: Choice) -> dict[str, str]:
    return dict(zip(choice.labels, choice.options, strict=True))


def fitted(bench: Benchmark, options: Options) -> Options:
    """A decision model has one protocol. Any other backend's options stay as they are."""
    if options.backend not in BACKENDS:
        return options
    if "choice" not in bench.protocols:
        raise BadInput(
            f"{bench.name} needs written replies, and {options.backend} only chooses.",
            "Name a finite-choice benchmark, such as arc_challenge.",
        )
    if options.protocol not in (None, "choice"):
        raise BadInput(
            f"The {options.backend} backend has only the protocol choice.", "Leave --protocol out."
        )
    return replace(options, protocol="choice")


def refuse_unused(options: Options, *also: str) -> None:
    unused.refuse(options, (*_UNUSED, *also), f"the {options.backend} backend", "Leave it out.")
