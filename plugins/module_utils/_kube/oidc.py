"""A kubeconfig's `auth-provider: oidc`: use its ID token, and renew that as kubectl does."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import json
import os
import ssl
import time
from typing import Any
from urllib.parse import quote_plus, urlencode, urljoin

from .._errors import PatchworkError
from .._redact import mask_url
from .config import Connection
from .output import Output
from .pool import brief, open_pool
from .senders import NoAnswer, Senders
from .tls import trusting

try:  # noqa: SIM105
    from urllib3.exceptions import HTTPError, SSLError
except ImportError:
    pass  # Reported through credentials.HAS_CLIENT.

# Seconds before its expiry at which a token is renewed, because clocks differ.
_MARGIN = 10
_REDIRECTS = 10


class OidcProvider:
    def __init__(self, connection: Connection, output: Output) -> None:
        self._connection, self._output = connection, output
        self._config: dict[str, str] = dict(connection.user["auth-provider"].get("config") or {})

    def token(self) -> tuple[str, float]:
        """The ID token, and when to ask again."""
        if self._is_expired():
            if self._connection.persist_config and os.path.isfile(self._connection.user_file):
                self._refresh_and_save()
            else:
                self._refresh_unsaved()
        if not (token := self._config.get("id-token")):
            raise PatchworkError("The OIDC provider gave no ID token. Log in again, with the scope openid.")
        return token, _expiry(token) - _MARGIN

    def _is_expired(self) -> bool:
        return _expiry(self._config.get("id-token") or "") - _MARGIN <= time.time()

    def _refresh_and_save(self) -> None:
        # It brings the text editor, which a task with a valid token has no need to load.
        from .token_store import TokenStore

        store = TokenStore(self._connection.user_file, self._connection.user_name)
        with store.locked(self._connection.timeout):
            # Another task, or kubectl, may have spent the refresh token since this task read the file.
            self._config = store.read()
            if self._is_expired():
                store.rehearse()
                self._refresh()
                store.write(self._config)

    def _refresh_unsaved(self) -> None:
        spent = self._config.get("refresh-token")
        self._refresh()
        if self._config["refresh-token"] != spent:
            self._output.warn(
                "The OIDC provider replaced the refresh token, and the new one was not saved, so you may have to log "
                "in again. To have it saved, give kubeconfig as the path of a file, and leave persist_config on."
            )

    def _refresh(self) -> None:
        for field in ("refresh-token", "idp-issuer-url", "client-id"):
            if not self._config.get(field):
                raise PatchworkError(f"The kubeconfig has no valid OIDC id-token, and no {field}. Log in again.")
        for field in ("id-token", "refresh-token", "client-secret"):
            self._output.hide(self._config.get(field) or "")
        tokens = self._redeem(self._token_endpoint())
        # A new refresh token is kept even if no ID token came with it, because the old one is spent.
        self._config["refresh-token"] = tokens.get("refresh_token") or self._config["refresh-token"]
        self._config["id-token"] = tokens.get("id_token") or ""

    def _token_endpoint(self) -> str:
        url = self._config["idp-issuer-url"].rstrip("/") + "/.well-known/openid-configuration"
        for _redirect in range(_REDIRECTS):
            reply = self._ask("GET", url, {})
            if not (location := reply.get_redirect_location()):
                break
            url = urljoin(url, location)
        if reply.status != 200 or not (endpoint := _json_object(reply.data).get("token_endpoint")):
            raise PatchworkError(
                f"The OIDC provider names no token_endpoint at {mask_url(url)} ({reply.status}). "
                "Check idp-issuer-url in the kubeconfig, and that the provider is running."
            )
        return str(endpoint)

    def _redeem(self, endpoint: str) -> dict[str, Any]:
        """Some providers want the client in a header and some in the form, so both are tried, in kubectl's order."""
        client, secret = self._config["client-id"], self._config.get("client-secret") or ""
        basic = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
        grant = {"grant_type": "refresh_token", "refresh_token": self._config["refresh-token"]}
        in_form = {"client_id": client, **({"client_secret": secret} if secret else {})}
        for headers, form in (({"Authorization": f"Basic {basic}"}, grant), ({}, {**grant, **in_form})):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            reply = self._ask("POST", endpoint, headers, urlencode(form).encode())
            answer = _json_object(reply.data)
            if reply.status == 200 and "error" not in answer:
                return answer
        if reply.status == 429 or reply.status >= 500:
            raise PatchworkError(
                f"The OIDC provider is busy or unavailable ({reply.status}). Run the task again later."
            )
        raise PatchworkError(
            f"The OIDC provider refused to renew the token ({answer.get('error') or reply.status}). Log in again."
        )

    def _ask(self, method: str, url: str, headers: dict[str, str], body: bytes | None = None) -> Any:
        if not url.lower().startswith("https://"):
            raise PatchworkError(
                f"The OIDC provider's address {mask_url(url)} does not start with https://, so no token is sent to it. "
                "Check idp-issuer-url in the kubeconfig."
            )
        # The cluster's proxy, CA and client certificate are not the provider's.
        provider = dataclasses.replace(self._connection, cluster={"server": url}, proxy_headers={})
        with open_pool(provider, self._tls()) as pool, contextlib.closing(Senders()) as senders:
            try:
                return senders.exchange(
                    pool, method, url, {"Accept": "application/json", **headers}, body, provider.timeout
                )
            except NoAnswer:
                problem = f"no answer within {provider.timeout:g} s. Run the task again, or raise request_timeout"
            except SSLError as error:
                problem = f"{brief(error)}. Set idp-certificate-authority in the kubeconfig to the provider's CA"
            except (HTTPError, OSError) as error:
                problem = f"{brief(error)}. Check idp-issuer-url in the kubeconfig, and the network"
        raise PatchworkError(f"Cannot renew the token at the OIDC provider {mask_url(url)}: {problem}.")

    def _tls(self) -> ssl.SSLContext:
        try:
            if data := self._config.get("idp-certificate-authority-data"):
                return trusting(ca_text=base64.b64decode(data).decode("ascii", "ignore"))
            return trusting(self._config.get("idp-certificate-authority"))
        except (OSError, ValueError):
            raise PatchworkError(
                "The OIDC provider's CA is not readable PEM. Check idp-certificate-authority in the kubeconfig."
            ) from None


def _expiry(token: str) -> float:
    """What cannot be read counts as expired. The server checks the signature."""
    try:
        _header, claims, _signature = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    except (KeyError, TypeError, ValueError):
        return 0


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except (TypeError, ValueError):
        return {}
