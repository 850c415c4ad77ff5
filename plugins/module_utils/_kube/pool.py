"""The connections to a server, direct or through a proxy. The client's releases each choose the proxy differently."""

from __future__ import annotations

import ipaddress
import re
import ssl
import sys
import warnings
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment

from .._errors import PatchworkError
from .._redact import mask_url
from .config import Connection

try:
    import urllib3
    from requests.utils import should_bypass_proxies
except ImportError:
    pass  # Reported through credentials.HAS_CLIENT.

# Enough that a server 30 ms away keeps one processor busy. The throttle lowers it when the server asks.
CONCURRENCY = 16


def choose_proxy(connection: Connection) -> str | None:
    """As kubectl chooses: a named proxy, else the environment's, which loopback and NO_PROXY bypass."""
    server = urlsplit(connection.cluster["server"])
    proxy, no_proxy = connection.cluster.get("proxy-url"), connection.no_proxy
    if not proxy and not is_loopback(server.hostname or ""):
        environment = getproxies_environment()
        proxy, no_proxy = environment.get(server.scheme), no_proxy or environment.get("no")
    if not proxy or (no_proxy and should_bypass_proxies(server.geturl(), no_proxy)):
        return None
    return str(proxy) if "://" in proxy else f"http://{proxy}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def open_pool(connection: Connection, tls: ssl.SSLContext) -> Any:
    settings: dict[str, Any] = {"maxsize": CONCURRENCY, "ssl_context": tls, "cert_reqs": tls.verify_mode}
    if name := connection.cluster.get("tls-server-name"):
        settings["server_hostname"] = name
    if tls.verify_mode == ssl.CERT_NONE:
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
    if not (proxy := choose_proxy(connection)):
        return urllib3.PoolManager(**settings)
    if re.search(r"[/?#\\].*@", proxy.partition("://")[2], re.DOTALL):
        # The user name would be taken for the proxy's host, and the password for its port and path.
        raise _unusable(proxy)
    try:
        if proxy.lower().startswith("socks"):
            return _socks_pool(proxy, settings)
        headers: dict[str, Any] = dict(connection.proxy_headers)
        address = urlsplit(proxy)
        if address.username:
            headers.setdefault("proxy_basic_auth", unquote(f"{address.username}:{address.password or ''}"))
        return urllib3.ProxyManager(proxy, proxy_headers=urllib3.util.make_headers(**headers), **settings)
    except ValueError:
        raise _unusable(proxy) from None


def _socks_pool(proxy: str, settings: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", urllib3.exceptions.DependencyWarning)
            from urllib3.contrib.socks import SOCKSProxyManager
    except ImportError:
        raise PatchworkError(
            f"The proxy {mask_url(proxy)} needs the Python library PySocks. "
            f"Install it with: {sys.executable} -m pip install PySocks"
        ) from None
    address = urlsplit(proxy)
    # kubectl lets the proxy look up the server's name, which often resolves only behind it.
    scheme = "socks5h" if address.scheme == "socks5" else address.scheme
    user, password = (unquote(part) if part else None for part in (address.username, address.password))
    return SOCKSProxyManager(f"{scheme}://{address.netloc.rpartition('@')[2]}", user, password, **settings)


def _unusable(proxy: str) -> PatchworkError:
    escapes = " Percent-encode the signs in its user and password, such as %2F for a slash." if "@" in proxy else ""
    return PatchworkError(
        f"Cannot use the proxy {mask_url(proxy)}. Write it as http://name:port or socks5://name:port.{escapes}"
    )


def brief(error: Any) -> str:
    """The reason at the end of urllib3's nested message."""
    return str(error).rpartition("] ")[2].strip("')\"") or type(error).__name__
