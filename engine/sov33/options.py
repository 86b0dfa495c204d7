"""A run's options, as flags, the console and `sov33.toml` all give them."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from sov33.backends.base import BackendName
from sov33.errors import BadInput

Count = Annotated[int, Meta(ge=1, le=10**9)]
Dtype = Literal["bfloat16", "float16", "float32"]
DECODING = ("max_tokens", "temperature", "top_p", "samples")
"""The options that replace a benchmark's own decoding."""


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Null means not given. `sov33 run --help` explains each."""

    n: Count | None = None
    seed: Annotated[int, Meta(ge=0, le=2**53 - 1)] | None = None
    data: str | None = None
    split: str | None = None
    language: tuple[str, ...] | None = None
    protocol: str | None = None

    max_tokens: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    samples: Annotated[int, Meta(ge=1, le=1024)] | None = None
    thinking: bool | None = None
    system: str | None = None
    chat_template: str | None = None

    backend: BackendName | None = None
    revision: str | None = None
    base: str | None = None
    gpus: Annotated[str, Meta(pattern=r"^(all|[1-9]\d{0,3}|(\d{1,4},)+\d{0,4})$")] | None = None
    tp: Annotated[int, Meta(ge=1, le=4096)] | None = None
    dp: Annotated[int, Meta(ge=1, le=4096)] | None = None
    engine_args: dict[str, Any] | None = None
    device: Annotated[str, Meta(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = None
    dtype: Dtype | None = None
    context: Annotated[int, Meta(ge=64, le=10**9)] | None = None
    trust_remote_code: bool | None = None
    base_url: tuple[str, ...] | None = None
    judge: str | None = None
    judge_url: str | None = None

    concurrency: Count | None = None
    keep_warm: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    """Minutes."""
    key: str | None = None
    out: str | None = None

    def over(self, weaker: "Options") -> "Options":
        """These options, checked, with `weaker` filling what they leave out."""
        try:
            return msgspec.convert(msgspec.to_builtins(weaker) | msgspec.to_builtins(self), Options)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$.")
            flag = place.rstrip("`").replace("_", "-")
            raise BadInput(f"--{flag} is not valid: {problem}.") from error
