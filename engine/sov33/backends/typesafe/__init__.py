"""TypeSafe's Jev service, through its official SDK."""

from importlib.util import find_spec

from sov33.backends import decisions
from sov33.backends.base import Announce, Backend, ModelSpec
from sov33.backends.endpoint.addresses import TYPESAFE, Address, at_vendor
from sov33.errors import BadInput
from sov33.options import Options
from sov33.text import well_formed


def choose_model(model: str, options: Options) -> ModelSpec:
    if options.base_url:  # It may come from a sov33.toml that someone else wrote.
        raise BadInput(
            "TypeSafe's key is never sent to a --base-url.", f"Set {TYPESAFE.url_variable}."
        )
    decisions.refuse_unused(options, "revision", "device", "dtype", "context")
    if find_spec("typesafe_sdk") is None:
        raise BadInput(
            "TypeSafe's SDK is not installed.", "Run `pip install '.[typesafe]'` in SOV33's folder."
        )
    address = _with_key(at_vendor(TYPESAFE))
    return ModelSpec(name=well_formed(model), backend="typesafe", base_urls=(address.url,))


async def open_backend(spec: ModelSpec, announce: Announce) -> Backend:
    from sov33.backends.typesafe.backend import TypeSafeBackend
    from sov33.backends.typesafe.service import Service

    service = Service(_with_key(Address(spec.base_urls[0], TYPESAFE.key_variable, TYPESAFE)))
    try:
        return TypeSafeBackend(service, await service.version_of(spec.name))
    except BaseException:
        await service.aclose()
        raise


def _with_key(address: Address) -> Address:
    if not address.key or " " in address.key:
        raise BadInput(f"The typesafe backend needs a key in {address.key_variable}.", "Set it.")
    return address
