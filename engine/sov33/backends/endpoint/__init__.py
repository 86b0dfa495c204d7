"""A model behind one or more OpenAI-compatible servers."""

from sov33.backends import unused
from sov33.backends.base import Announce, Backend, ModelSpec
from sov33.backends.endpoint.addresses import checked_url
from sov33.errors import BadInput
from sov33.options import Options
from sov33.text import well_formed

_LOCAL_ONLY = (*unused.LOADING, "revision", "device", "dtype", "context")


def choose_model(model: str, options: Options) -> ModelSpec:
    if not options.base_url:
        raise BadInput("The endpoint backend needs a server.", "Give its address with --base-url.")
    next_step = "Leave it out, and set it where the server is started."
    unused.refuse(options, _LOCAL_ONLY, "a server", next_step)
    urls = dict.fromkeys(checked_url(url, "--base-url") for url in options.base_url)
    return ModelSpec(name=well_formed(model), backend="endpoint", base_urls=tuple(urls))


async def open_backend(spec: ModelSpec, announce: Announce) -> Backend:
    from sov33.backends.endpoint.backend import EndpointBackend

    return EndpointBackend(spec)
