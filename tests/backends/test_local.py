"""Templates, tokens and stop rules, which both local engines share."""

import json
import os
import shutil
import time

import anyio
import pytest
from msgspec.structs import replace
from tokenizers import Tokenizer
from tokenizers.decoders import ByteFallback
from tokenizers.processors import TemplateProcessing
from transformers import AutoConfig

from sov33.backends import files
from sov33.backends.base import Identity, ModelSpec, Request
from sov33.backends.engine import Completion, Likelihood
from sov33.backends.local import configuration
from sov33.backends.local.backend import LocalBackend
from sov33.backends.local.chat import Chat
from sov33.backends.local.probe import probe
from sov33.backends.local.stops import Stopper
from sov33.errors import BadInput, ReplyImpossible
from sov33.records import Message, ModelId
from tests.backends.tiny_models import edit

pytestmark = pytest.mark.anyio

SPEC = ModelSpec(name="model", backend="torch")
ASK = Request(
    messages=[Message("user", "Hi")], max_tokens=99, temperature=0, top_p=1, seed=0, stop=(),
    thinking=None,
)  # fmt: skip
TURNS = "{% for m in messages %}{{ m.content }}{% endfor %}"


class Recital:
    """An engine that writes given tokens, a few at a time."""

    capacity = 4

    def __init__(self, tokens, at_a_time=1):
        self.tokens, self.at_a_time = tokens, at_a_time

    async def generate(self, request, watch):
        self.request, done = request, []
        for token in self.tokens[: request.max_tokens]:
            done.append(token)
            if token in request.stop_tokens or (len(done) % self.at_a_time == 0 and watch(done)):
                break
        return Completion(done, [])


@pytest.fixture
def folder(smol, tmp_path):
    return shutil.copytree(smol, tmp_path / "m", ignore=shutil.ignore_patterns("*.safetensors"))


@pytest.fixture(scope="module")
def chat(smol):
    return Chat(smol, SPEC)


def backend(chat, engine):
    return LocalBackend(engine, chat, Identity(model=ModelId(), stack={}, repeatability="exact"))


def test_a_prompt_has_one_start_token_and_no_end_token_whatever_the_tokenizer_adds(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    marks = [("<|im_start|>", 1), ("<|im_end|>", 2)]
    tokenizer.post_processor = TemplateProcessing("<|im_start|> $A <|im_end|>", None, marks)
    tokenizer.save(str(folder / "tokenizer.json"))
    edit(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    chat = Chat(folder, replace(SPEC, chat_template="{{ bos_token }}" + TURNS))
    assert chat.decode(chat.encode_plain("Hi")) == "<|im_start|>Hi"
    assert chat.decode(chat.encode(chat.render(ASK.messages, None))) == "<|im_start|>Hi"


def test_a_template_for_images_is_found_and_gets_its_text_in_parts(folder):
    edit(folder / "tokenizer_config.json", chat_template=None)
    parts = "{% for m in messages %}{% for p in m.content %}<{{ p.text }}>{% endfor %}{% endfor %}"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": parts}))
    assert Chat(folder, SPEC).render(ASK.messages, None) == "<Hi>"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ prompt }}", "leaves the question out"),
        ("{{ messages[-1].content }}", "leaves a system prompt out"),
        ("{{ raise_exception('No system role') if messages[1] }}" + TURNS, "No system role"),
        ("{{ messages[0].content + 1 }}", "template failed: can only concatenate"),
    ],
)
def test_a_template_that_loses_a_message_or_fails_is_refused(smol, template, cause):
    messages = [Message("system", "Rhyme"), *ASK.messages]
    with pytest.raises(BadInput, match=cause):
        Chat(smol, replace(SPEC, chat_template=template)).render(messages, None)


def test_yarn_allows_a_longer_context_when_asked(folder):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 8192}
    edit(folder / "config.json", rope_scaling=yarn)
    assert [Chat(folder, replace(SPEC, context=n)).context for n in (None, 32768)] == [8192, 32768]
    with pytest.raises(BadInput, match="context of 32768"):
        Chat(folder, replace(SPEC, context=32769))


def test_a_context_under_another_name_is_found():
    assert configuration.context(AutoConfig.for_model("mpt", max_seq_len=300), SPEC) == 300


def test_decoding_keeps_spaces_and_special_tokens(folder):
    edit(folder / "tokenizer_config.json", clean_up_tokenization_spaces=True)
    chat, text = Chat(folder, SPEC), " 3 . 5 , is n't <|im_start|> 語"
    assert chat.decode(chat.encode(text)) == text


@pytest.mark.parametrize("at_a_time", [1, 2, 8])
def test_a_stop_string_is_seen_among_the_bytes_of_characters(at_a_time):
    """SentencePiece spells rare characters and line ends in bytes, and decodes each run whole."""
    tokens = [f"<0x{byte:02X}>" for byte in "🙂\n\n🙂🙂".encode()]
    stopper = Stopper(["\n\n"], ByteFallback().decode, opened=False)
    for end in range(at_a_time, len(tokens), at_a_time):
        stopper.stops(tokens[:end])
    assert stopper.length == 6


def test_a_letter_has_a_space_before_it_only_without_a_template(chat, folder):
    assert chat.decode([chat.letter_token("A")]) == "A"
    edit(folder / "tokenizer_config.json", chat_template=None)
    plain = Chat(folder, SPEC)
    assert plain.decode([plain.letter_token("A")]) == " A"


def test_a_template_that_prints_the_date_prints_a_fixed_one(smol):
    chat = Chat(smol, replace(SPEC, chat_template="\n{{ strftime_now('%d %b %Y') }}" + TURNS))
    assert chat.render(ASK.messages, None) == "\n01 Jan 2025Hi"


def test_thinking_is_read_from_the_template_and_can_be_turned_off(chat, smol):
    assert [chat.thinking(wish) for wish in (None, True, False)] == [None, True, None]
    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    hybrid = Chat(smol, replace(SPEC, chat_template=TURNS + switch))
    assert [hybrid.thinking(wish) for wish in (None, True, False)] == [True, True, False]
    forced = Chat(smol, replace(SPEC, chat_template=TURNS + "<think>"))
    assert forced.thinking(None) and forced.thinking(False) is False
    assert forced.render(ASK.messages, False).endswith("</think>\n\n")
    with pytest.raises(BadInput, match="cannot turn thinking off"):
        Chat(smol, replace(SPEC, chat_template=TURNS + "[THINK]")).thinking(False)


async def test_every_end_token_of_the_generation_config_ends_a_reply(folder):
    edit(
        folder / "generation_config.json",
        eos_token_id=[2, 7],
        repetition_penalty=1.1,
        max_new_tokens=0,
    )
    chat = Chat(folder, SPEC)
    words = chat.encode("Yes")
    reply = await backend(chat, Recital([*words, 7, *words])).generate(ASK, print)
    assert (reply.text, reply.finish, reply.tokens) == ("Yes", "stop", [*words, 7])


@pytest.mark.parametrize("at_a_time", [1, 3, 16, 100])
async def test_a_stop_string_waits_for_the_thinking_however_tokens_arrive(chat, at_a_time):
    wanted = chat.encode("<think>a\n\nb</think>Answer: 7\n\n")
    engine = Recital([*wanted, *chat.encode("Question: and 8?\n\nNo")], at_a_time)
    reply = await backend(chat, engine).generate(replace(ASK, stop=("\n\n",)), print)
    assert (reply.text, reply.thinking, reply.finish) == ("Answer: 7", "a\n\nb", "stop")
    assert reply.tokens == wanted


async def test_the_budget_shrinks_to_the_context_and_the_question_is_never_cut(smol):
    chat, engine = Chat(smol, replace(SPEC, context=512)), Recital([100] * 999)
    ask = replace(ASK, messages=[Message("user", "word " * 300)], max_tokens=512)
    reply = await backend(chat, engine).generate(ask, lambda _: None)
    assert chat.decode(engine.request.prompt).count("word") == 300
    assert reply.finish == "length" and len(engine.request.prompt) + len(reply.tokens) == 511
    with pytest.raises(ReplyImpossible, match="context holds 512"):
        await backend(chat, engine).generate(replace(ask, messages=ask.messages * 2), print)


@pytest.mark.parametrize("wobble", [0, 1e-7])
async def test_the_probe_notices_the_smallest_effect_of_the_batch(chat, wobble):
    class Wobbly:
        busy = 0

        async def generate(self, request, watch):
            self.busy += 1
            await anyio.sleep(0)
            logprobs = [-1.0 - wobble * self.busy] * request.max_tokens
            self.busy -= 1
            return Completion([], logprobs)

        async def score(self, prompt, reply):
            return Likelihood([-1.0] * len(reply), [])

    assert (await probe(Wobbly(), chat.encode_plain, 512, False)).passed == (not wobble)


def test_a_cached_digest_does_not_survive_an_edit_that_hides_itself(tmp_path, home, monkeypatch):
    path = tmp_path / "model.safetensors"
    path.write_bytes(b"first")
    first = files.digest_of([path])
    assert not list((home / "digests").iterdir())  # Too new to tell a later write from this one.
    time.sleep(0.05)
    monkeypatch.setattr(files, "_SETTLED_SECONDS", 0.02)
    assert files.digest_of([path]) == first and list((home / "digests").iterdir())
    before = path.stat()
    path.write_bytes(b"other")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert files.digest_of([path]) != first
