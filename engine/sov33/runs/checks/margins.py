"""Hold one stored reply against a model, by reading it and never by generating it.

A margin is how far the model's best choice stands above the claimed one, in log-probability.
"""

from math import sqrt

from sov33.backends import likeliest
from sov33.backends.base import Request
from sov33.backends.local.backend import LocalBackend
from sov33.backends.local.stops import Stopper
from sov33.benchmarks.base import Choice
from sov33.errors import ReplyImpossible
from sov33.records import Turn
from sov33.runs.checks.evidence import Examined


async def examine(
    backend: LocalBackend, request: Request, choice: Choice | None, turn: Turn, *, exact: bool
) -> Examined:
    try:
        if choice is None:
            return await _written(backend, request, turn)
        if choice.by_likelihood:
            return await _likeliest(backend, request, choice, turn)
        return await _chosen(backend, request, choice, turn, exact)
    except ReplyImpossible:
        return Examined(fault=None if _missing(turn) else "its prompt does not fit the context")


async def _written(backend: LocalBackend, request: Request, turn: Turn) -> Examined:
    chat, tokens = backend.chat, turn.tokens
    prompt, opened = await backend.prompt(request)
    budget = min(request.max_tokens, backend.room(prompt))
    if _missing(turn):
        return Examined(skipped="missing")
    if not tokens or min(tokens) < 0 or max(tokens) >= chat.config.get_text_config().vocab_size:
        return Examined(fault="it has no token ids of this model")
    stopper = Stopper(request.stop, chat.decode, opened)
    stopper.stops(tokens[:-1])
    if len(tokens) > budget or stopper.length or not set(chat.stop_tokens).isdisjoint(tokens[:-1]):
        return Examined(fault="it goes on after the reply had to end")
    reply = backend.read(tokens, request.stop, opened)
    if (reply.text, reply.thinking) != (turn.text, turn.thinking):
        return Examined(fault="its token ids do not decode to its text")
    if reply.finish != turn.finish or (reply.finish == "length" and len(tokens) < budget):
        ending = f"{turn.finish!r} after {len(tokens)} of {budget} tokens"
        return Examined(fault=f"it was cut short: its tokens do not end with {ending}")
    if request.temperature > 0:
        return Examined(skipped="sampled")
    read = await backend.engine.score(prompt, tokens)
    return Examined([best - given for given, best in zip(read.given, read.best, strict=True)])


async def _chosen(
    backend: LocalBackend, request: Request, choice: Choice, turn: Turn, exact: bool
) -> Examined:
    asked = await backend.offer(request, choice)
    if _missing(turn):
        return Examined(skipped="missing")
    claimed = dict(zip(choice.letters, asked.allowed or (), strict=True)).get(turn.text or "")
    if claimed is None or (turn.tokens, turn.thinking, turn.finish) != ([claimed], None, "stop"):
        return Examined(fault="it is not one offered letter and its token")
    reply = await backend.pick(asked, choice)
    if reply.text == turn.text:
        return Examined([0.0])
    if exact:  # Even a tie has one winner.
        return Examined(fault=f"it claims {turn.text}, but the model chooses {reply.text}")
    best = await backend.engine.score(asked.prompt, reply.tokens or [])
    given = await backend.engine.score(asked.prompt, [claimed])
    return Examined([max(best.given[0] - given.given[0], 0.0)])


async def _likeliest(
    backend: LocalBackend, request: Request, choice: Choice, turn: Turn
) -> Examined:
    totals = await backend.option_scores(request, choice)
    each = likeliest.per_character(totals, choice)
    if _missing(turn):
        return Examined(skipped="missing")
    letters = (turn.text or "").split(" ")
    offered = len(letters) == 2 and set(letters) <= set(choice.letters)
    if not offered or (turn.tokens, turn.thinking, turn.finish) != (None, None, "stop"):
        return Examined(fault="it is not two offered letters")
    first, second = map(choice.letters.index, letters)
    # An option's score is a sum, whose rounding errors grow as the root of its length.
    noise = sqrt(max(1, *(len(option.split()) for option in choice.options)))
    length = max(len(choice.options[second]), 1)
    gaps = max(totals) - totals[first], (max(each) - each[second]) * length
    return Examined([gap / noise for gap in gaps])


def _missing(turn: Turn) -> bool:
    return (turn.text, turn.thinking, turn.tokens, turn.finish) == (None, None, None, "error")
