"""The benchmarks, by name. A module is imported only when its benchmark is used."""

from functools import cache
from importlib import import_module
from typing import cast

from sov33.benchmarks.base import Benchmark
from sov33.benchmarks.own_definition import NEEDS
from sov33.errors import BadInput

GENERATIVE = ("mmlu_pro", "gsm8k", "aime2024", "ifeval", "bbh", "mt_bench", "alpaca_eval")
CHOICE = (
    "mmlu_pro", "mmlu_redux", "mmlu", "gpqa_diamond", "c_eval", "hellaswag", "winogrande",
    "truthfulqa_mc1", "arc_challenge", "mathqa", "aqua_rat", "mmlu_prox", "mmmlu",
)  # fmt: skip
NAMES = tuple(dict.fromkeys((*GENERATIVE, *CHOICE, "starter", "arena")))


def exists(name: str) -> bool:
    """Whether this release can grade it: one of ours, or a user's with one of our graders."""
    return name in NAMES or name.partition(":")[2] in NEEDS


def spelled(name: str) -> str:
    """Our names work with hyphens and in any case."""
    return name.lower().replace("-", "_")


@cache
def find(name: str) -> Benchmark:
    if ":" in name and exists(name):
        from sov33.benchmarks.own import GRADERS

        return GRADERS[name.partition(":")[2]](name)
    module = spelled(name)
    if module not in NAMES:
        raise BadInput(
            f"There is no benchmark called {name!r}.", f"Choose from {', '.join(NAMES)}."
        )
    if module in CHOICE and module not in GENERATIVE:
        return cast(Benchmark, import_module(f"{__name__}.choice_sets").BENCHMARKS[module])
    return cast(Benchmark, import_module(f"{__name__}.{module}").BENCHMARK)
