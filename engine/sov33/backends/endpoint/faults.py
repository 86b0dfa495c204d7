"""What a server's failure means: try again, fail one row, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from sov33.backends.endpoint.addresses import Address, redacted
from sov33.errors import Error, ReplyFailed, ReplyImpossible
from sov33.text import well_formed

Trouble = Literal["busy", "silent", "unreachable", "faulty"]

_INCURABLE = re.compile(
    r"context[ _](length|size|window|limit)|max(imum)?[ _]model[ _]len|(prompt|input) is too long"
    r"|too many (input )?tokens|input token count|`inputs` (tokens|must have)"
    r"|content[ _](filter|policy|management)|invalid_prompt|cyber_policy",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    "insufficient_quota|credit[ _]balance|billing_not_active|(spend|usage)_limit_exceeded"
)
# OpenAI's 429 for one request over a minute's whole allowance, and an older llama-server's 500.
_LASTING = re.compile("Request too large for|exceed_context_size_error")
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model.{0,100} (not found|does not exist)",
    re.IGNORECASE,
)


class Passing(ReplyFailed):
    """Another try may succeed."""

    def __init__(self, cause: str, trouble: Trouble, wait: float | None = None) -> None:
        super().__init__(cause)
        self.trouble, self.wait = trouble, wait


class Refused(ReplyFailed):
    """The server will not take the request as it is."""


class NotServed(Error):
    """The server has no such path or model."""


def failure(
    address: Address, status: int, headers: Mapping[str, str], body: str, *, proven: bool
) -> Error:
    """`proven` says that the server has answered before, so its address and key were right."""
    said = f"HTTP {status}: {message(body)}"
    if status == 401:
        problem = "refused the key" if address.key else "wants a key"
        return Error(f"{address.url} {problem} (HTTP 401).", f"Check {address.key_variable}.")
    if not proven and _is_not_served(status, body):
        return NotServed(f"{address.url} answered {said}", "Check the URL and the model's name.")
    if status == 403 and not proven and "logprobs" not in body:
        return Error(f"{address.url} answered {said}", f"Check {address.key_variable}.")
    if status == 402 or _NO_CREDIT.search(body):
        return Error(f"The account at {address.url} has no credit. {said}")
    if trouble := _trouble(status, headers, body):
        return Passing(said, trouble, _retry_after(headers))
    if status == 413 or _INCURABLE.search(body):
        return ReplyImpossible(said)
    return Refused(said)


def message(body: str) -> str:
    """The server's own words, as one short sentence without any key."""
    found: object = body
    with suppress(ValueError, RecursionError):
        found = json.loads(body)
    for name in ("error", "detail", "message"):
        if isinstance(found, dict):
            found = found.get(name) or found
    text = " ".join(redacted(well_formed(str(found))).split())[:300] or "no message"
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _is_not_served(status: int, body: str) -> bool:
    named = status in (400, 403, 422) and _NO_MODEL.search(body) is not None
    return named or status < 400 or status in (404, 405, 410, 501)


def _trouble(status: int, headers: Mapping[str, str], body: str) -> Trouble | None:
    """Nothing where another try would fail alike. Vendors may say which it is, in a header."""
    hint = headers.get("x-should-retry")
    if hint == "false" or _LASTING.search(body):
        return None
    # llama-server's slots share one cache, and this is its 500 when together they fill it.
    if status in (429, 503, 529) or "Context size has been exceeded" in body:
        return "busy"
    if hint == "true" or status in (408, 409) or (status >= 500 and status != 501):
        return "faulty"
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        return float(headers.get("retry-after", ""))
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    return None
