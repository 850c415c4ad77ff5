"""Read the name of a kind as people write it. That needs no server."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._errors import PatchworkError

_VERSION_AND_GROUP = re.compile(r"(v\d+(?:(?:alpha|beta)\d+)?)\.(.+)")


class KindName(NamedTuple):
    spellings: list[str]  # The first is as it was given.
    group: str  # It is empty unless the name itself has one.
    api_version: str | None

    @classmethod
    def of(cls, kind: str, api_version: str | None) -> KindName:
        """Read what kubectl takes (`ds`, `daemonsets.apps`), and Pulumi's `DaemonSetPatch`."""
        name, _dot, group = kind.partition(".")
        if qualified := _VERSION_AND_GROUP.fullmatch(group):
            group = qualified[2]
            api_version = api_version or f"{group}/{qualified[1]}"
        if api_version and group and not api_version.startswith(f"{group}/"):
            raise PatchworkError(f"The kind {kind} contradicts the API version {api_version}. Give only one of them.")
        return cls(list(dict.fromkeys([name, name.removesuffix("Patch") or name])), group, api_version)
