"""One question to TypeSafe. The SDK retries, and what still fails is explained here."""

import dataclasses
import logging
import re
from collections.abc import Mapping

import anyio
import typesafe_sdk as sdk
from msgspec import Struct

from sov33.backends.decisions import INSTRUCTIONS
from sov33.backends.endpoint import faults
from sov33.backends.endpoint.addresses import Address, redacted
from sov33.errors import Error, ReplyFailed
from sov33.text import well_formed

log = logging.getLogger("sov33")

# The SDK's own two retries would not outwait a rate limit.
RETRY = sdk.RetryPolicy(max_retries=6, backoff_max=16, timeout=180)
# A service that has never answered is likelier mistyped than restarting.
_FIRST = dataclasses.replace(RETRY, api_connection_error=False)
_TIMEOUT = 60
_NAME = "answer"
_VERSIONED = re.compile(r".*\d+\.\d+\.\d+")


class Answer(Struct, frozen=True):
    model: str
    choice: str | None
    """As the service gave it, which need not be one that was offered."""
    input_tokens: int = 0
    output_tokens: int = 0


class Service:
    def __init__(self, address: Address) -> None:
        # At TYPESAFE_LOG_LEVEL=debug the SDK logs each question, and some may not be shown.
        logging.getLogger("typesafe_sdk").setLevel(logging.ERROR)
        self.address, self._proven = address, False
        self._client = sdk.AsyncTypeSafeClient(
            api_key=address.key, base_url=address.url, retry=RETRY, timeout=_TIMEOUT
        )

    async def version_of(self, model: str) -> str:
        """A name such as `jev-latest` moves, so one small question finds what it means today."""
        if _VERSIONED.fullmatch(model):
            return model
        return (await self.ask(model, {"question": "Which is even?"}, {"A": "1", "B": "2"})).model

    async def ask(self, model: str, state: dict[str, str], criteria: Mapping[str, str]) -> Answer:
        question = sdk.Choice(instructions=INSTRUCTIONS, criteria=dict(criteria))
        # Nothing is chained to these errors, as the SDK's hold whatever the service echoed.
        try:
            response = await self._client.system_one(
                state, {_NAME: question}, model=model, retry=None if self._proven else _FIRST
            )
        except sdk.TypeSafeAPIResponseValidationError as error:
            if error.field_path == f"answers.{_NAME}.choice":
                return Answer(model, None)
            raise ReplyFailed(_clean(f"The service sent no answer: {error}")) from None
        except sdk.TypeSafeAPIError as error:
            raise self._refusal(error) from None
        except sdk.TypeSafeAPITimeoutError:
            raise ReplyFailed(f"No answer came in {_TIMEOUT} s.") from None
        except sdk.TypeSafeAPIConnectionError:
            raise Error(f"Cannot reach {self.address.url}.", "Check the network.") from None
        self._proven = True
        request_id = response.raw_http_response.headers.get("x-typesafe-request-id")
        log.info(_clean(f"TypeSafe request {request_id} was answered by {response.model}"))
        if (answer := response.choices.get(_NAME)) is None:
            raise ReplyFailed("The service sent no answer to the question.")
        usage = response.usage
        return Answer(
            _clean(response.model),
            _clean(answer.choice),
            usage.input_tokens or 0,
            usage.output_tokens or 0,
        )

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._client.aclose()

    def _refusal(self, error: sdk.TypeSafeAPIError) -> Error:
        """The SDK's summary of a body leaves out the input that a validation error repeats."""
        said = str(error).removeprefix(f"{error.endpoint}: {error.status} ")
        return faults.failure(self.address, error.status, error.headers, said, proven=self._proven)


def _clean(text: str) -> str:
    return redacted(well_formed(text))
