"""Messages to tokens and back, the same way for every local engine."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from sov33.backends.base import ModelSpec
from sov33.backends.local import configuration
from sov33.benchmarks.thinking import opens_thinking
from sov33.errors import BadInput
from sov33.records import Message

# Some templates print today's date, which would make every day another experiment.
# transformers passes no function to a template, so a macro takes the place of its own.
_FIELDS = (f"%{code}" for code in ["-d", "-m", *"aAbBdeFHIjmMpSTyYzZ"])
_FILTERS = "".join(f" | replace('{field}', '{date(2025, 1, 1):{field}}')" for field in _FIELDS)
_FIXED_DATE = "{% macro strftime_now(format) %}{{ format" + _FILTERS + " }}{% endmacro %}\n"
_CHECK = "Check --system and --chat-template."
_HELLO = [Message("user", "Hello")]


class Chat:
    def __init__(self, folder: Path, spec: ModelSpec, words: Path | None = None) -> None:
        """`words` holds the tokenizer, where that is not beside the weights."""
        options: dict[str, Any] = {"trust_remote_code": spec.trust_remote_code}
        self.config: Any = AutoConfig.from_pretrained(folder, **options)
        configuration.check_kind(self.config, spec)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(
            words or folder, config=self.config, **options
        )
        self.template: str | None = spec.chat_template
        if self.template is None and self._tokenizer.chat_template:
            self.template = self._tokenizer.get_chat_template()
        elif self.template is None:  # Where models that also see images used to keep it.
            self.template = configuration.field(folder / "chat_template.json", "chat_template")
        self.context = configuration.context(self.config, spec)
        self.stop_tokens = configuration.stop_tokens(folder, self.config, self._tokenizer)
        # A tokenizer that was saved for training adds an end token too, which no prompt may have.
        framed, bare = (self._tokenizer.encode("a", add_special_tokens=on) for on in (True, False))
        self._start: list[int] = framed[: framed.index(bare[0])]
        self._in_parts = False
        self._in_parts = not self._shows(_HELLO)
        if not self._shows(_HELLO):
            raise BadInput("The chat template leaves the question out.", "Check --chat-template.")
        on, off = (self._fill(_HELLO, thinking) for thinking in (True, False))
        self._switchable = on != off
        self._letters: dict[str, int] = {}
        self._always_thinks = opens_thinking(off) or "<|channel|>" in (self.template or "")

    def thinking(self, wanted: bool | None) -> bool | None:
        """Whether the model will think; null for one that shows no sign of such a mode."""
        if wanted is None and self._switchable:
            return self._fill(_HELLO, None) != self._fill(_HELLO, False)
        if not (self._switchable or self._always_thinks):
            return wanted or None
        if (
            wanted is False
            and self._always_thinks
            and not self._closable(self._fill(_HELLO, False))
        ):
            raise BadInput(
                "This model's template cannot turn thinking off.",
                "Use a protocol that lets it write, or pass --chat-template.",
            )
        return wanted is not False

    def render(self, messages: Sequence[Message], thinking: bool | None) -> str:
        text = self._fill(messages, thinking)
        if messages[0].role == "system" and not self._takes_system:
            raise BadInput("The chat template leaves a system prompt out.", _CHECK)
        return f"{text}\n</think>\n\n" if thinking is False and self._closable(text) else text

    def encode(self, text: str) -> list[int]:
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        """A template writes its own start token; plain text gets the tokenizer's."""
        return self._encode(texts, self.template is None)

    def encode_plain(self, text: str) -> list[int]:
        return self._encode([text], True)[0]

    def decode(self, tokens: Sequence[int]) -> str:
        """Special tokens stay, as some of them mark thinking."""
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def letter_token(self, letter: str) -> int:
        """`A` opens a chat reply, while ` A` follows a plain `Answer:`."""
        if letter not in self._letters:
            text = f"Answer: {letter}" if self.template is None else f"\n{letter}"
            self._letters[letter] = self._encode([text], False)[0][-1]
        return self._letters[letter]

    def _encode(self, texts: Sequence[str], start: bool) -> list[list[int]]:
        encoded = self._tokenizer(
            list(texts), add_special_tokens=False, return_attention_mask=False, verbose=False
        )["input_ids"]
        return [self._start + ids for ids in encoded] if start else list(encoded)

    @cached_property
    def _takes_system(self) -> bool:
        return self._shows([Message("system", "Be brief"), *_HELLO])

    def _shows(self, messages: Sequence[Message]) -> bool:
        """A template may drop a role, or text that is not in a list of parts, without a word."""
        text = self._fill(messages, None)
        return all(message.content in text for message in messages)

    def _fill(self, messages: Sequence[Message], thinking: bool | None) -> str:
        if self.template is None:
            return "\n\n".join(message.content for message in messages)
        switch = {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
        turns = [
            {
                "role": m.role,
                "content": [{"type": "text", "text": m.content}] if self._in_parts else m.content,
            }
            for m in messages
        ]
        try:
            text = self._tokenizer.apply_chat_template(
                turns,
                chat_template=_FIXED_DATE + self.template,
                tokenize=False,
                add_generation_prompt=True,
                **switch,
            )
        except Exception as error:  # A template is a program, and can fail in any way.
            raise BadInput(f"The chat template failed: {error}.", _CHECK) from error
        return str(text)

    @staticmethod
    def _closable(text: str) -> bool:
        return text.rstrip().endswith("<think>")
