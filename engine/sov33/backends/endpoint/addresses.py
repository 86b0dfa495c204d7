"""Where requests go, and which key goes with them. Keys come from the environment alone."""

import os
import re
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from sov33.errors import BadInput

OWN_KEYS = {"--base-url": "SOV33_API_KEY", "--judge-url": "SOV33_JUDGE_API_KEY"}
_SHORTEST_SECRET = 8  # Placeholders such as EMPTY are shorter, and are ordinary words.


class Vendor(Struct, frozen=True):
    key_variable: str
    url_variable: str
    default_url: str

    @property
    def url(self) -> str:
        return os.environ.get(self.url_variable, "").strip().rstrip("/") or self.default_url


OPENAI = Vendor("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")
ANTHROPIC = Vendor("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
TYPESAFE = Vendor("TYPESAFE_API_KEY", "TYPESAFE_BASE_URL", "https://api.typesafe.ai")


class Address(Struct, frozen=True):
    url: str
    key_variable: str
    vendor: Vendor | None = None

    @property
    def key(self) -> str:
        key = _key(self.key_variable)
        if not re.fullmatch(r"[ -~]*", key):
            raise BadInput(
                f"{self.key_variable} holds characters that no key has.", "Set it again."
            )
        return key


def at_vendor(vendor: Vendor) -> Address:
    _refuse_unusable(vendor.url, vendor.url_variable, vendor.key_variable)
    return Address(vendor.url, vendor.key_variable, vendor)


def at_url(url: str, flag: str) -> Address:
    """A vendor's key goes only to that vendor. Any other server gets the flag's own."""
    for vendor in (OPENAI, ANTHROPIC):
        if url in (vendor.url, f"{vendor.url}/v1"):
            variable = vendor.key_variable if _key(vendor.key_variable) else OWN_KEYS[flag]
            return Address(url, variable, vendor)
    return Address(url, OWN_KEYS[flag])


def checked_url(url: str, flag: str) -> str:
    """The base URL to store. It is stored, so one that could carry a secret is refused."""
    url = url.strip()
    _refuse_unusable(url, flag, OWN_KEYS[flag])
    url = url.rstrip("/").removesuffix("/chat/completions")
    return url if urlsplit(url).path else f"{url}/v1"


def redacted(text: str) -> str:
    """Servers quote keys in their errors: whole, starred out, or as the header they came in."""
    for secret in _secrets():
        text = text.replace(secret, "[key]")
    return re.sub(r"(?i)(?<=bearer )\S+|\bsk-[\w*.-]{6,}", "[key]", text)


def _refuse_unusable(url: str, source: str, key_variable: str) -> None:
    """Neither message quotes the URL."""
    if re.search(r"[@?#]|/sk-[\w-]{20}", url) or any(
        secret in unquote(url) for secret in _secrets()
    ):
        raise BadInput(
            f"{source} may not hold a user name, password, key or query.",
            f"Give the bare address, and put the key in {key_variable}.",
        )
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise BadInput(f"{source} is not a server's address.", "Write it as http://HOST:PORT/v1.")


def _key(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _secrets() -> list[str]:
    variables = [*OWN_KEYS.values(), *(it.key_variable for it in (OPENAI, ANTHROPIC, TYPESAFE))]
    keys = (key for key in map(_key, variables) if len(key) >= _SHORTEST_SECRET)
    return sorted(keys, key=len, reverse=True)
