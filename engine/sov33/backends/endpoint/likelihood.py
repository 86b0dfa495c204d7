"""How likely a continuation is, from a server that echoes its prompt's log-probabilities."""

from msgspec import Struct

from sov33.backends.endpoint.completions import Tokens
from sov33.backends.endpoint.faults import NotServed, Refused
from sov33.backends.endpoint.pool import Pool
from sov33.errors import Error


class _Logprobs(Struct):
    token_logprobs: list[float | None] | None = None


class _Choice(Struct):
    logprobs: _Logprobs | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: Tokens | None = None


async def prompt_logprobs(pool: Pool, model: str, text: str) -> list[float]:
    """One per token of `text`. The first has none, and counts as 0."""
    # Servers disagree about `max_tokens: 0`, so one token is asked for and left out.
    body = {"model": model, "prompt": text, "echo": True, "logprobs": 1}
    body |= {"max_tokens": 1, "temperature": 0}

    try:
        completion = await pool.call(lambda it: it.post("/completions", body, _Completion, 1))
    except Refused:
        raise _lacking() from None
    except NotServed as error:
        raise _lacking(f" {error}") from None
    choice = completion.choices[0] if completion.choices else _Choice()
    given = (choice.logprobs and choice.logprobs.token_logprobs) or []
    count = (completion.usage and completion.usage.prompt_tokens) or len(given) - 1
    if not 0 < count <= len(given) or None in given[1:count] or len(given) < 2:
        raise _lacking()
    return [logprob or 0.0 for logprob in given[:count]]


def _lacking(detail: str = "") -> Error:
    return Error(
        "The server gives no log-probabilities for a prompt (`echo` with `logprobs` on "
        f"/completions), which the likelihood protocol needs.{detail}",
        "Use --protocol choice, or a server that has them, such as vLLM.",
    )
