"""Requests, scheduling and failures, on a tiny model."""

import asyncio
import random
import threading
from collections import Counter

import anyio
import pytest
import torch

from sov33.backends.engine import TokenRequest
from sov33.backends.packed import machine, products
from sov33.backends.packed.sequences import Generation, sample
from sov33.errors import Error, OutOfMemory, ReplyImpossible
from tests.backends.tiny_models import generate, never, opened, random_prompts, save_tiny, score

[PROMPT] = random_prompts(20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"), "llama")


@pytest.fixture
def engine(folder):
    with opened(folder) as engine:
        yield engine


def count_rows(engine):
    """A list that gains the number of positions in each step."""
    rows, step = [], engine.runner.step

    def counted(spans):
        rows.append(sum(span.end - span.start for span in spans))
        return step(spans)

    engine.runner.step = counted
    return rows


def test_sampling_follows_the_seed(engine):
    requests = [TokenRequest(PROMPT, 12, 1.0, 0.9, seed) for seed in (1, 2, 1)]
    first, second, again = generate(engine, requests)
    assert first == again != second
    assert generate(engine, requests[1:2]) == [second]


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [(1, 1, [100, 600, 300]), (1, 0.8, [0, 667, 333]), (0.5, 1, [22, 782, 196])],
)
def test_sampling_has_the_right_distribution(temperature, top_p, expected):
    logits = torch.tensor([0.1, 0.6, 0.3]).log()
    drawn = Counter(sample(logits, temperature, top_p, n / 1000) for n in range(1000))
    assert [drawn[token] for token in range(3)] == pytest.approx(expected, abs=1)


def test_allowed_takes_the_likeliest_offer_in_one_pass(engine):
    rows, offers = count_rows(engine), (9, 200, 31, 77)
    [reply] = generate(engine, [TokenRequest(PROMPT, 1, allowed=offers, logprobs=True)])
    assert rows == [len(PROMPT)]
    scores = score(engine, [PROMPT] * 4, [[offer] for offer in offers])
    best = max(zip([each.given for each in scores], offers, strict=True))
    assert best == (reply.logprobs, *reply.tokens)


def test_a_reply_ends_at_a_stop_token_the_watch_or_the_context(engine):
    [whole] = generate(engine, [TokenRequest(PROMPT, 10)])
    stop = whole.tokens[4]
    [stopped] = generate(engine, [TokenRequest(PROMPT, 10, stop_tokens=(stop,))])
    assert stopped.tokens == whole.tokens[: whole.tokens.index(stop) + 1]
    watched = asyncio.run(engine.generate(TokenRequest(PROMPT, 10), lambda so_far: len(so_far) > 2))
    assert watched.tokens == whole.tokens[:3]
    assert len(generate(engine, [TokenRequest([5] * 510, 10)])[0].tokens) == 2


def test_a_shared_prefix_is_computed_once(folder, engine):
    prefix, *tails = random_prompts(300, *[10] * 8)
    requests = [TokenRequest(prefix + tail, 1, logprobs=True) for tail in tails]
    rows = count_rows(engine)
    replies = generate(engine, requests)
    assert sum(rows) <= 300 + 8 * 10
    with opened(folder) as fresh:
        assert generate(fresh, requests[-1:]) == replies[-1:]


@pytest.mark.parametrize(("temperature", "count"), [(0.0, 1), (0.5, 1), (0.0, 64)])
def test_guessing_saves_steps_and_changes_nothing(folder, monkeypatch, temperature, count):
    if count > 1:  # One full batch, whose steps can be counted.
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
    requests = [
        TokenRequest(prompt, 150, temperature, allowed=(4, 5), logprobs=True)
        for prompt in random_prompts(*[20] * count)
    ]
    with opened(folder) as engine:
        rows = count_rows(engine)
        guessed = generate(engine, requests)
        assert len(rows) < 130
        assert max(rows) <= engine.schedule.rows
        monkeypatch.setattr(Generation, "guess", lambda *_: 0)
        assert generate(engine, requests) == guessed


def test_a_small_cache_queues_work_and_refuses_what_can_never_fit(folder, engine, monkeypatch):
    prompts = random_prompts(*[70] * 100)
    requests = [TokenRequest(prompts[n % 7][:66] + p[:9], 4) for n, p in enumerate(prompts)]
    monkeypatch.setattr(machine, "free_memory", lambda _: 2 * 5 * 2**16)  # Five pages.
    with opened(folder) as small:
        with pytest.raises(OutOfMemory, match="420 tokens"):
            generate(small, [TokenRequest(PROMPT, 400)])
        assert generate(small, requests) == generate(engine, requests)


def test_a_reply_takes_only_the_pages_that_it_fills(engine):
    asyncio.run(engine.generate(TokenRequest(PROMPT, 490), lambda so_far: len(so_far) == 60))
    assert set(engine.runner.pages.users) == {0, 1}


@pytest.mark.anyio
async def test_cancelling_frees_the_place(folder, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda _: 2 * 8 * 2**16)  # One long sequence.
    started, proceed, seen = threading.Event(), threading.Event(), []

    def watch(tokens):
        seen.append(len(tokens))
        started.set()
        return not proceed.wait(60)

    with opened(folder) as engine:
        long = asyncio.create_task(engine.generate(TokenRequest(PROMPT, 490), watch))
        queued = asyncio.create_task(engine.generate(TokenRequest(PROMPT, 490), watch))
        await asyncio.to_thread(started.wait, 60)
        long.cancel(), queued.cancel()
        await asyncio.wait([long, queued])
        proceed.set()
        assert len((await engine.generate(TokenRequest(PROMPT, 3), never)).tokens) == 3
    assert seen == [1]


@pytest.mark.anyio
async def test_a_bad_request_fails_alone(engine):
    outcomes = await asyncio.gather(
        engine.generate(TokenRequest([], 3), never),
        engine.generate(TokenRequest([256], 3), never),
        engine.score(PROMPT, [5] * 500),
        engine.generate(TokenRequest(PROMPT, 3), lambda _: 1 / 0),
        engine.generate(TokenRequest(PROMPT, 3), never),
        return_exceptions=True,
    )
    assert [type(each) for each in outcomes[:4]] == [ReplyImpossible] * 3 + [ZeroDivisionError]
    assert len(outcomes[4].tokens) == 3


@pytest.mark.anyio
async def test_a_failed_allocation_fails_every_caller(engine):
    engine.runner.step = lambda _: torch.empty(2**60, dtype=torch.uint8)
    calls = [engine.generate(TokenRequest(PROMPT, 3), never) for _ in range(100)]
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(each) for each in outcomes} == {OutOfMemory}


@pytest.mark.anyio
async def test_close_ends_callers_and_threads(folder):
    before = set(threading.enumerate())
    with opened(folder) as engine:
        call = asyncio.create_task(engine.generate(TokenRequest(PROMPT, 490), never))
        await asyncio.sleep(0)
    with pytest.raises(Error, match="unloaded"):
        await call
    assert set(threading.enumerate()) <= before


def test_weights_over_a_cgroup_limit_are_refused(folder, tmp_path, monkeypatch):
    (tmp_path / "membership").write_text("0::/job/step\n")
    (tmp_path / "job").mkdir()
    (tmp_path / "job/memory.max").write_text("1000000\n")
    (tmp_path / "job/memory.stat").write_text("anon 900000\nfile 5\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    with pytest.raises(OutOfMemory, match="weights need"):
        opened(folder)


def test_row_counts_that_add_in_another_order_are_avoided(monkeypatch):
    def fickle(_kernel, weight, _bias):
        def product(x):
            terms = (x[:, None] * weight).float()
            return (terms if 8 <= len(x) <= 32 else terms.flip(2)).sum(2).to(x.dtype)

        return product

    monkeypatch.setattr(products, "_bind", fickle)
    counts = products.RowCounts("blas", 64, 512, torch.bfloat16, bias=False)
    assert [counts.fit(rows) for rows in (1, 11, 32, 200)] == [8, 12, 32, 32]


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
async def test_soak_of_arrivals_cancellations_and_evictions(tmp_path, monkeypatch, dtype):
    windows = {"sliding_window": 300, "layer_types": ["sliding_attention", "full_attention"]}
    folder = save_tiny(tmp_path, "gemma3_text", max_position_embeddings=4096, **windows)
    rng, texts = random.Random(1), random_prompts(2500, 700, 200, 60)
    prompts = [text[: rng.randrange(len(text))] + PROMPT for text in rng.choices(texts, k=200)]
    requests = [
        TokenRequest(prompt, rng.randint(1, 40), n % 2, seed=n, logprobs=True)
        for n, prompt in enumerate(prompts)
    ]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with opened(folder, dtype, 4096) as engine:
        expected = [await engine.generate(request, never) for request in requests]

    async def arrive(request, reply):
        await asyncio.sleep(rng.random())
        with anyio.move_on_after(rng.random()):
            await engine.generate(request, never)
        assert await engine.generate(request, never) == reply
        assert (await engine.score(request.prompt, reply.tokens)).given == reply.logprobs

    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.setattr(machine, "free_memory", lambda _: 2 * 150 * 2**16)
    with opened(folder, dtype, 4096) as engine:
        await asyncio.gather(*map(arrive, requests, expected))
