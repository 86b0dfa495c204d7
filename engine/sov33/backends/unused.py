"""A receipt must not record a setting that the model never saw."""

from collections.abc import Iterable

from sov33.errors import BadInput
from sov33.options import Options

LOADING = ("chat_template", "base", "gpus", "tp", "dp", "engine_args")
"""Options that only a local chat model has."""


def refuse(options: Options, names: Iterable[str], where: str, next_step: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            flag = name.replace("_args", "-arg").replace("_", "-")
            raise BadInput(f"--{flag} has no effect on {where}.", next_step)
