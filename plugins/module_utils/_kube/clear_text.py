"""Credentials never cross a network in clear text."""

from __future__ import annotations

import dataclasses
from urllib.parse import urlsplit

from .._errors import PatchworkError
from .config import Connection
from .pool import choose_proxy, is_loopback

WITHHELD = "No credentials were sent, because http:// would carry them unencrypted. Use the server's https:// address."


def is_exposed(connection: Connection) -> bool:
    """Say whether a request could leave this machine unencrypted."""
    server = urlsplit(connection.cluster["server"])
    # For urllib3 a backslash ends the host, so it would connect to what urlsplit takes for the user.
    is_here = is_loopback(server.hostname or "") and "\\" not in server.netloc
    return server.scheme == "http" and not (is_here and choose_proxy(connection) is None)


def without_credentials(connection: Connection) -> Connection:
    """Drop the kubeconfig's credentials, as kubectl does. Those of options are refused, as they say who must act."""
    given = list(connection.credential_options)
    if choose_proxy(connection):
        # A proxy is sent both of these with each plain request, and may pass them on.
        if "basic_auth" in connection.proxy_headers:
            given.append("proxy_headers.basic_auth")
        if urlsplit(connection.cluster["server"]).password:
            given.append("the password in the server's address")
    if given:
        raise PatchworkError(
            f"The task has credentials ({', '.join(given)}), and none are sent to an http:// server unless it is on "
            "a loopback address and reached with no proxy. Use the server's https:// address."
        )
    impersonation = {field: value for field, value in connection.user.items() if field.partition("-")[0] == "as"}
    return dataclasses.replace(connection, user=impersonation)
