"""One request: credentials, retries within the timeout, and a clear error."""

from __future__ import annotations

import json
import random
import re
import ssl
import threading
import time
from typing import Any
from urllib.parse import urlencode

from ansible.module_utils.basic import missing_required_lib

from .._errors import ApiError, PatchworkError, Unreachable
from .clear_text import WITHHELD, is_exposed, without_credentials
from .config import Connection
from .credentials import HAS_CLIENT, Credentials, Login
from .impersonation import impersonation_headers
from .output import Output
from .pool import brief, open_pool
from .senders import NoAnswer, Senders
from .throttle import Throttle

try:
    import urllib3
    from urllib3._collections import HTTPHeaderDict
except ImportError:
    pass  # Reported through credentials.HAS_CLIENT.

ATTEMPTS = 6
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
_NOT_PLAIN_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class Transport:
    """Safe to share between threads."""

    def __init__(self, connection: Connection, output: Output) -> None:
        if not HAS_CLIENT:
            raise PatchworkError(missing_required_lib("kubernetes"))
        self._is_exposed = is_exposed(connection)
        if self._is_exposed:
            connection = without_credentials(connection)
        self._connection, self._output = connection, output
        self._login, self._throttle, self._senders = Login(connection, output), Throttle(), Senders()
        self._impersonation = impersonation_headers(connection.user)
        self._lock = threading.Lock()
        self._session: tuple[Credentials, Any] | None = None

    def close(self) -> None:
        self._senders.close()
        if self._session:
            self._session[1].clear()

    def request(
        self,
        method: str,
        path: str,
        query: dict[str, Any] | None = None,
        body: Any = None,
        headers: dict[str, str] | None = None,
        attempts: int = ATTEMPTS,
    ) -> dict[str, Any]:
        """The reply's JSON. A write is retried too, so it must be safe to repeat."""
        query = {name: value for name, value in (query or {}).items() if value}
        url = self._connection.cluster["server"] + path + (f"?{urlencode(query)}" if query else "")
        data = None if body is None else _encode(body)
        stores = method != "GET" and "dryRun" not in query
        session = self._open()
        deadline = time.monotonic() + self._connection.timeout
        maybe_stored = renewed = False
        attempt = 0
        try:
            while True:
                attempt += 1
                pause = 0.05 * 2**attempt * random.uniform(0.5, 1)
                try:
                    return self._attempt(session, method, url, data, headers or {}, deadline, pause)
                except ApiError as refusal:
                    error: PatchworkError = refusal
                    if refusal.status == 401 and not renewed:
                        # A plugin or a token file may have a newer token by now.
                        renewed, stale, session = True, session, self._open(stale=session)
                        if session[0].authorization != stale[0].authorization or "exec" in self._connection.user:
                            continue
                    again, pause = refusal.is_busy, max(pause, refusal.retry_after or 0)
                    maybe_stored |= stores and refusal.is_busy and refusal.status != 429
                except _Broken as broken:
                    error, again = broken.error, isinstance(broken.error, Unreachable)
                    maybe_stored |= stores and broken.sent
                if not again or attempt >= attempts or time.monotonic() + pause >= deadline:
                    raise error
                time.sleep(pause)
        except PatchworkError as failure:
            failure.maybe_stored = maybe_stored
            raise

    def _open(self, stale: Any = None) -> tuple[Credentials, Any]:
        with self._lock:
            if self._session is None or self._session is stale or self._session[0].expires <= time.time():
                loaded = self._login.credentials()
                self._session = loaded, open_pool(self._connection, loaded.tls)
            return self._session

    def _attempt(
        self,
        session: Any,
        method: str,
        url: str,
        data: bytes | None,
        extra: dict[str, str],
        deadline: float,
        pause: float,
    ) -> dict[str, Any]:
        loaded, pool = session
        headers = HTTPHeaderDict(
            {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "patchwork.kube"}
        )
        headers.update(extra)
        if loaded.authorization:
            headers["Authorization"] = loaded.authorization
        for name, value in self._impersonation:
            headers.add(name, value)
        with self._throttle.turn(deadline, pause):
            try:
                reply = self._senders.exchange(pool, method, url, headers, data, deadline - time.monotonic())
            except NoAnswer:
                raise self._timed_out() from None
            except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
                raise self._broken(error) from None
            return self._read(reply, method)

    def _read(self, reply: Any, method: str) -> dict[str, Any]:
        try:
            document = json.loads(reply.data)
        except ValueError:
            document = None
        if reply.status >= 300:
            is_status = isinstance(document, dict) and document.get("kind") == "Status"
            lacks_credentials = self._is_exposed and reply.status in (401, 403)
            if lacks_credentials:
                # Some callers go on without what is forbidden, and some put the refusal in their own words.
                self._output.warn(f"The server refused a request ({reply.status}). {WITHHELD}")
            raise _refusal(reply, document if is_status else {"message": reply.reason}, lacks_credentials)
        if not isinstance(document, dict):
            message = (
                "The server's reply was cut short or is not JSON. Check that this address is a Kubernetes API server."
            )
            raise _Broken(Unreachable(message), sent=True)
        if method != "GET":
            for text in _WARNING.findall(reply.headers.get("Warning", "")):
                self._output.warn("The server warns: " + re.sub(r"\\(.)", r"\1", text))
        return document

    def _timed_out(self) -> _Broken:
        message = (
            f"The server gave no whole answer within {self._connection.timeout:g} s. "
            "Check the server and the network, or raise request_timeout."
        )
        return _Broken(Unreachable(message), sent=True)

    def _broken(self, error: Exception) -> _Broken:
        kinds = urllib3.exceptions
        cause = error.args[0] if error.args else None
        if isinstance(cause, (ssl.CertificateError, getattr(urllib3.util.ssl_match_hostname, "CertificateError"))):  # noqa: B009
            message = (
                f"The server's certificate is not trusted: {getattr(cause, 'verify_message', cause)}. "
                "Set ca_cert to the cluster's CA, and use a name that the certificate lists."
            )
            return _Broken(PatchworkError(message), sent=False)
        if isinstance(error, kinds.ProxyError):
            return _Broken(
                Unreachable(f"The proxy failed: {brief(error.args[-1])}. Check proxy and proxy_headers."), sent=False
            )
        if isinstance(error, (kinds.NewConnectionError, kinds.ConnectTimeoutError)):
            message = f"Cannot connect to the server: {brief(error)}. Check its address, and that it is running."
            return _Broken(Unreachable(message), sent=False)
        if isinstance(error, kinds.TimeoutError):
            return self._timed_out()
        if isinstance(error, ValueError):
            return _Broken(
                PatchworkError("A connection option has a character that HTTP does not allow. Remove it."), sent=False
            )
        reason = brief(error.args[-1] if error.args else error)
        return _Broken(Unreachable(f"The connection to the server broke: {reason}. Run the task again."), sent=True)


class _Broken(Exception):
    """An exchange that did not finish. `sent` says whether the server may have acted on it."""

    def __init__(self, error: PatchworkError, sent: bool) -> None:
        super().__init__(error.msg)
        self.error, self.sent = error, sent


def _encode(body: Any) -> bytes:
    """JSON that reads the same as YAML, which is how the server parses an apply.

    YAML refuses escaped surrogate pairs and raw control characters, and folds raw line separators.
    """
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return _NOT_PLAIN_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _refusal(reply: Any, body: dict[str, Any], lacks_credentials: bool) -> ApiError:
    status, after = reply.status, reply.headers.get("Retry-After", "")
    error = ApiError("", status, body, int(after) if after.isdecimal() else None)
    detail = (error.detail or "no reason given").rstrip(". \n")
    if lacks_credentials:
        error.msg = f"The server refused the request ({status}): {detail}. {WITHHELD}"
    elif status == 401:
        error.msg = "The server rejected the credentials (401). Check api_key, or log in again to renew the kubeconfig."
    elif error.is_rbac:
        error.msg = f"Forbidden: {detail}. Grant that verb in a Role or ClusterRole, or connect as another user."
    elif error.is_busy:
        error.msg = f"The server stayed busy or unavailable ({status}): {detail}. Run the task again later."
    else:
        error.msg = f"The server refused the request ({status}): {detail}."
    return error
