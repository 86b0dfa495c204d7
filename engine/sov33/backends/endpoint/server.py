"""One try at one server. Retrying is the pool's job."""

import asyncio
import json
import os
from typing import Any, TypeVar

import aiohttp
import anyio
import msgspec

from sov33.backends.endpoint import connecting, faults
from sov33.backends.endpoint.addresses import Address
from sov33.backends.endpoint.faults import Passing
from sov33.errors import BadInput, ReplyFailed

T = TypeVar("T")

MOST_BYTES = 2**24
_TIMEOUT_VARIABLE = "SOV33_TIMEOUT"
_QUEUE_SECONDS, _SLOWEST_TOKENS_PER_SECOND = 120, 4


class Server:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._proven = False
        self._timeout = _chosen_timeout()
        self._headers = connecting.headers(address)
        self._session = connecting.session(address.url)

    async def post(self, path: str, body: dict[str, Any], shape: type[T], tokens: int) -> T:
        """`tokens` is the most that the reply may have."""
        seconds = self._timeout or _QUEUE_SECONDS + tokens / _SLOWEST_TOKENS_PER_SECOND
        url, data = self.address.url + path, msgspec.json.encode(body)
        try:
            async with (
                asyncio.timeout(seconds),
                # A redirect could take the key elsewhere.
                self._session.post(
                    url, data=data, headers=self._headers, allow_redirects=False
                ) as response,
            ):
                text = await _read(response)
        except aiohttp.ClientError as error:
            raise self._broken(error) from None
        except TimeoutError:
            cause = f"No reply came in {seconds:g} s; {_TIMEOUT_VARIABLE} sets that limit."
            raise Passing(cause, "silent") from None
        if response.status >= 300:
            raise faults.failure(
                self.address, response.status, response.headers, text[:10_000], proven=self._proven
            )
        try:
            # msgspec's own parser refuses a lone surrogate, which a reply cut in an emoji has.
            parsed = msgspec.convert(json.loads(text), shape)
        except (ValueError, RecursionError):
            said = faults.message(text[:10_000])
            raise Passing(f"The server sent no reply, but: {said}", "faulty") from None
        self._proven = True
        return parsed

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._session.close()

    def _broken(self, error: aiohttp.ClientError) -> Passing:
        """aiohttp's words for a proxy's faults hold its URL, and so its password."""
        match error:
            case aiohttp.ClientHttpProxyError():
                why = f"the environment's proxy answered HTTP {error.status}."
            case aiohttp.ClientProxyConnectionError():
                why = "the environment's proxy cannot be reached."
            case aiohttp.InvalidURL():
                why = "its address, or that of the environment's proxy, is malformed."
            case aiohttp.ConnectionTimeoutError():
                why = "connecting timed out."
            case aiohttp.ClientConnectorError(__cause__=ConnectionRefusedError()):
                why = "connection refused."
            case aiohttp.ClientConnectorError():
                why = faults.message(str(error.__cause__ or error))
            case _:
                return Passing("The connection broke before the reply was whole.", "faulty")
        return Passing(f"Cannot reach {self.address.url}: {why}", "unreachable")


async def _read(response: aiohttp.ClientResponse) -> str:
    data = bytearray()
    while chunk := await response.content.readany():
        data += chunk
        if len(data) > MOST_BYTES:
            raise ReplyFailed(f"The server's reply is over the limit of {MOST_BYTES // 2**20} MiB.")
    return data.decode(errors="replace")


def _chosen_timeout() -> float | None:
    if not (text := os.environ.get(_TIMEOUT_VARIABLE)):
        return None
    try:
        if (seconds := float(text)) > 0:
            return seconds
    except ValueError:
        pass
    raise BadInput(f"{_TIMEOUT_VARIABLE} must be a number of seconds above 0.")
