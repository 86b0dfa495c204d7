"""The habits of the Hub's client that both models and data must allow for."""

import logging

from huggingface_hub import get_hf_file_metadata
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils.tqdm import disable_progress_bars

PATIENCE = 10
BUSY = (408, 429, 500, 502, 503, 504)
"""The statuses on which a download waits and tries again."""


def quieten() -> None:
    """Its warnings quote addresses, and a mirror's may hold a password."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()


def knock(url: str) -> None:
    """Without a network, a download retries for half a minute. This fails at once."""
    try:
        get_hf_file_metadata(url, timeout=PATIENCE)
    except HfHubHTTPError as error:
        if status_of(error) not in BUSY:
            raise


def status_of(error: BaseException | None) -> int | None:
    """The client reports most refusals as a missing local file, with the reply as their cause."""
    if error is None:
        return None
    status: int | None = getattr(getattr(error, "response", None), "status_code", None)
    return status or status_of(error.__cause__)
