"""Keep credentials and Secret values out of everything that a task returns."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ._errors import PatchworkError, did_you_mean

MASK = "********"

_COPYING_ANNOTATION = re.compile(
    r"""
    (?!patchwork\.kube/) (.*[/.-])?
      last-?(applied|handled) (-?(config|configuration|manifest|object|resource|spec|state))?
    | kapp\.k14s\.io/original (-diff.*)?
    | objectset\.rio\.cattle\.io/applied
    | openshift\.io/token-secret\.value
    | kubernetes\.io/change-cause  # the command line that made the Secret
    """,
    re.VERBOSE | re.IGNORECASE,
)
# The start of a Secret's values in JSON, which may itself be inside a JSON string.
_EMBEDDED_VALUES = re.compile(r'"(data|stringData)\\*":\s*\{\s*\\*"[\w.-]+\\*":\s*\\*"')
_USER_IN_URL = re.compile(r"^(\w+://)?.*@", re.DOTALL)
_FILE_CONTENT = re.compile(
    r"""
    \n
    | ^[\s\[-]*\{ | :\s*\{  # JSON or YAML on one line
    | -----BEGIN | LS0tLS1CRUdJTi  # PEM, plain or in base64
    | [\w+/=]{256}
    """,
    re.VERBOSE,
)
_MAY_HOLD_SECRETS = ("definition", "json_patch", "only_while", "patches", "wait_field", "proxy_headers")
_SECRET_FIELDS = ("metadata", "type", "immutable", "data", "stringData")


def is_secret(obj: dict[str, Any]) -> bool:
    return obj.get("kind") == "Secret" and obj.get("apiVersion") == "v1"


def holds_secret_values(annotation: str, text: str = "") -> bool:
    """Whether a Secret's annotation has a copy of its values, by its name or by its text."""
    return bool(_COPYING_ANNOTATION.fullmatch(annotation) or _EMBEDDED_VALUES.search(text))


def mask_object(obj: dict[str, Any], before: dict[str, Any] | None = None) -> dict[str, Any]:
    """Mask a Secret by position. A value that differs from `before` gets another mask, so that a diff shows it."""
    if not is_secret(obj):
        return obj
    masked, before = dict(obj), before or obj
    for field in ("data", "stringData"):
        if obj.get(field):
            masked[field] = _masks(obj[field], before.get("data") or {})
    annotations, earlier = (side.get("metadata", {}).get("annotations") or {} for side in (obj, before))
    copies = {name: text for name, text in annotations.items() if holds_secret_values(name, text)}
    if copies:
        masked["metadata"] = {**obj["metadata"], "annotations": {**annotations, **_masks(copies, earlier)}}
    return masked


def _masks(values: dict[str, Any], earlier: dict[str, Any]) -> dict[str, str]:
    return {key: MASK if earlier.get(key, value) == value else f"{MASK} (changed)" for key, value in values.items()}


def check_secret_keys(body: dict[str, Any]) -> None:
    """Refuse a wrong key without naming it: YAML makes a key of what follows a comma or a line break in a value."""
    advice = "It is not shown, as it may be part of a value. Quote each value, or pass it through to_json."
    for field, values in body.items():
        if field not in _SECRET_FIELDS:
            hint = did_you_mean(field, _SECRET_FIELDS)
            raise PatchworkError(f"The definition has a field that no Secret has.{hint} {advice}")
        if field not in ("data", "stringData") or not isinstance(values, dict):
            continue
        for number, (key, value) in enumerate(values.items(), 1):
            if value is None:
                raise PatchworkError(
                    f"Key number {number} of /{field} has no value. {advice} "
                    "To delete a key, list /data/<key> in remove."
                )
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", key):
                raise PatchworkError(
                    f"Key number {number} of /{field} may have only letters, digits, '-', '_' and '.'. {advice}"
                )


def mask_url(url: str) -> str:
    """Up to the last @, because people write a password with a / in it as it is."""
    return _USER_IN_URL.sub(rf"\1{MASK}@", url)


def mask_arguments(params: dict[str, Any], spec: dict[str, Any]) -> dict[str, Any]:
    """The arguments as `invocation` may show them."""
    return {name: None if value is None else _shown(name, value, spec.get(name)) for name, value in params.items()}


def _shown(name: str, value: Any, option: dict[str, Any] | None) -> Any:
    # A misspelt option may hold anything.
    if option is None or option.get("no_log") or name in _MAY_HOLD_SECRETS:
        return MASK
    if name == "kubeconfig" or option.get("type") == "path":
        return value if is_path(value) else MASK
    if name in ("host", "proxy"):
        return mask_url(value) if isinstance(value, str) else MASK
    return value


def is_path(value: Any) -> bool:
    """People give a file's text, plain or in base64, where its path belongs. Only a path may be shown."""
    return isinstance(value, str) and not _FILE_CONTENT.search(value)


def scrub(message: str, secrets: Iterable[str]) -> str:
    """One line with no secret in it. A server or an admission policy can quote a value that it refuses."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        pattern = re.escape(secret)
        # A short value is masked only as a whole word: it would otherwise shred the message.
        message = re.sub(pattern if len(secret) >= 8 else rf"(?<!\w){pattern}(?!\w)", MASK, message)
    return " ".join(message.split())
