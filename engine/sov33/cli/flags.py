"""Flags that several commands share. Each run flag has the name of a field of `Options`."""

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

import sov33

if TYPE_CHECKING:
    from sov33.options import Options

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")

_RUN_FLAGS: dict[str, dict[str, Any]] = {
    "n": {"type": int, "help": "Take a seeded sample of this many questions."},
    "seed": {"type": int, "help": "Seeds the sample and any sampled reply. [default: 0]"},
    "data": {"type": click.Path(), "help": "A local copy of the benchmark, in place of the Hub's."},
    "split": {"help": "For gsm8k: test, train or all."},
    "language": {"multiple": True, "help": "For a multilingual set: codes, with commas, or all."},
    "protocol": {"help": "sov33, official, choice or likelihood."},
    "max_tokens": {"type": int, "help": "The most tokens in one reply."},
    "temperature": {"type": float, "help": "In place of the benchmark's own."},
    "top_p": {"type": float, "help": "Nucleus sampling. [default: 1]"},
    "samples": {"type": int, "help": "Replies per question, for avg@k and pass@k."},
    "thinking": {"type": click.Choice(["on", "off"]), "help": "[default: the model's own]"},
    "system": {"help": "A system prompt."},
    "chat_template": {"type": click.Path(), "help": "A Jinja file, in place of the model's own."},
    "backend": {"help": "vllm, torch, endpoint, nanojev or typesafe. [default: vllm on a GPU]"},
    "revision": {"help": "A Hub model's branch, tag or commit."},
    "base": {"help": "An adapter's base model, in place of the one that it names."},
    "gpus": {"help": "How many GPUs to use, all, or which: 0,2."},
    "tp": {"type": int, "help": "Split the model over this many GPUs."},
    "dp": {"type": int, "help": "Run this many copies of it. [default: --gpus over --tp]"},
    "engine_arg": {"multiple": True, "metavar": "NAME=VALUE", "help": "For vLLM; it is recorded."},
    "device": {"help": "cpu, cuda or cuda:N. [default: a free GPU, else the CPU]"},
    "dtype": {"help": "bfloat16, float16 or float32. [default: the checkpoint's]"},
    "context": {"type": int, "help": "A context limit below the model's own."},
    "trust_remote_code": {"is_flag": True, "default": None, "help": "Run the model's own code."},
    "base_url": {"multiple": True, "help": "An OpenAI-compatible server. Repeat it for replicas."},
    "judge": {"help": "The judge's model name, in place of the authors'."},
    "judge_url": {"help": "An OpenAI-compatible server for the judge."},
    "concurrency": {"type": int, "help": "The most replies in flight. It changes no row."},
    "keep_warm": {"type": float, "metavar": "MINUTES", "help": "Keep the model for another job."},
    "key": {"help": "The signing key: a name, a key file, or demo."},
    "out": {"type": click.Path(), "help": "Put run folders here, not in the home."},
}


def run_flags(*names: str) -> Callable[[F], F]:
    """The named flags, or all of them."""

    def decorate(command: F) -> F:
        for name in reversed(names or _RUN_FLAGS):
            command = click.option(f"--{name.replace('_', '-')}", name, **_RUN_FLAGS[name])(command)
        return command

    return decorate


def placement(command: F) -> F:
    """Where the worker runs."""
    flag = partial(click.option, is_flag=True, callback=_one_place)
    detach = flag("--detach", help="Start the job, print its ids and return.")
    foreground = flag("--foreground", help="Work in this process, for Slurm, containers and CI.")
    return detach(foreground(command))


def _one_place(context: click.Context, _: click.Parameter, given: bool) -> bool:
    if given and any(context.params.get(name) is True for name in ("detach", "foreground")):
        raise click.UsageError("Choose either --detach or --foreground.")
    return given


def options(flags: dict[str, Any]) -> "Options":
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if "thinking" in given:
        given["thinking"] = given["thinking"] == "on"
    if "language" in given:
        given["language"] = tuple(",".join(given["language"]).replace(",", " ").split())
    if "engine_arg" in given:
        given["engine_args"] = dict(map(_engine_arg, given.pop("engine_arg")))
    return sov33.Options(**given)


def _engine_arg(text: str) -> tuple[str, Any]:
    """A value is JSON, or else text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise sov33.BadInput(f"--engine-arg takes NAME=VALUE, not {text!r}.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
