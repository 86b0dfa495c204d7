"""A connection to one server, with the headers, proxy and certificates of its official client.

The clients do not send the requests: `openai` takes three times the CPU that aiohttp does, which
is more than all the rest of a run.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from ssl import SSLContext
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from sov33.backends.endpoint.addresses import ANTHROPIC, OPENAI, Address
from sov33.errors import BadInput

_CONNECT_SECONDS = 20
_IDLE_SECONDS = 4  # Servers drop idle connections at 5 s.


def session(url: str) -> aiohttp.ClientSession:
    """It has no headers, for aiohttp would show them to a proxy too.

    Nor has it `trust_env`, which looks for a proxy at each request and sends what .netrc holds.
    """
    proxy = _proxy(url)
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=_trust(url))
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def headers(address: Address) -> dict[str, str]:
    """A vendor's client adds its API version, and the environment's organization and headers."""
    if address.vendor is OPENAI and address.key:
        from openai import OpenAI as Official
    elif address.vendor is ANTHROPIC and address.key:
        from anthropic import Anthropic as Official  # type: ignore[assignment]
    else:
        own = {"Content-Type": "application/json", "User-Agent": "sov33"}
        return own | ({"Authorization": f"Bearer {address.key}"} if address.key else {})
    with Official(api_key=address.key, base_url=address.url) as client:
        given = client.auth_headers | client.default_headers
    return {name: value for name, value in given.items() if isinstance(value, str)}


def _trust(url: str) -> SSLContext | bool:
    if urlsplit(url).scheme != "https":
        return True
    from httpx2 import create_ssl_context

    return create_ssl_context()


def _proxy(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    host = parts.hostname or ""
    if not proxy or proxy_bypass(parts.netloc) or _among(host, proxies.get("no", "")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith("http"):
        raise BadInput(
            f"The environment's proxy for {url} is not an HTTP proxy.",
            f"Set {parts.scheme.upper()}_PROXY to one, or add {host} to NO_PROXY.",
        )
    return proxy


def _among(host: str, networks: str) -> bool:
    """NO_PROXY may hold a range such as 10.0.0.0/8, which urllib does not read."""
    for network in networks.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(network.strip(), strict=False):
                return True
    return False
