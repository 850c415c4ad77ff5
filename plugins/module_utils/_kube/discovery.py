"""Find what the server calls a kind, asking about as few API groups as possible. Nothing is cached on disk."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .._errors import ApiError, NotServed, PatchworkError, did_you_mean
from .kind_names import KindName
from .transport import ATTEMPTS, Transport

# Where to look first, so that the usual kinds need no search. The server has the last word.
_LIKELY_GROUP = {
    "apps": re.compile(r"daemonsets?|ds|deployments?|deploy|statefulsets?|sts|replicasets?|rs"),
    "node.k8s.io": re.compile(r"runtimeclass(es)?"),
    "resource.k8s.io": re.compile(r"resource(slice|claim|claimtemplate)s?|deviceclass(es)?|devicetaintrules?"),
}
_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")
_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...] = ()
    short_names: tuple[str, ...] = ()
    subresources: tuple[str, ...] = ()

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def type_meta(self) -> dict[str, Any]:
        return {"apiVersion": self.api_version, "kind": self.kind}

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{_namespace(namespace)}" if self.namespaced and namespace else ""
        return f"{api_path(self.api_version)}{scope}/{self.plural}" + ("" if name is None else f"/{_segment(name)}")

    def answers_to(self, name: str) -> bool:
        return name.lower() in (self.kind.lower(), self.plural, *self.short_names)


def api_path(api_version: str) -> str:
    if not _API_VERSION.fullmatch(api_version):
        raise PatchworkError(f"{api_version!r} is not an API version. Write it like v1 or apps/v1.")
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _segment(name: str) -> str:
    """Refuses only what no kind allows. Each kind has its own rule for the rest, which the server applies."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise PatchworkError(f"{name!r} cannot be the name of an object or a namespace. Give the name alone.")
    return quote(name, safe="")


def _namespace(name: str) -> str:
    """The server would list such a namespace as empty."""
    if any(map(str.isspace, name)):
        raise PatchworkError(f"{name!r} cannot be the name of a namespace. Remove the white space.")
    return _segment(name)


class Discovery:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._replies: dict[str, dict[str, Any]] = {}
        self._found: dict[tuple[str, str | None], Resource] = {}

    def minor_release(self) -> int:
        """34 for Kubernetes 1.34. Managed clusters write it as `34+`."""
        if not (digits := re.match(r"\d+", self._get("/version").get("minor", ""))):
            raise PatchworkError("The server does not say its release at /version. Check any proxy on the way.")
        return int(digits[0])

    def patch_release(self) -> int:
        """Return 2 for Kubernetes 1.34.2, or 0 if the server does not say."""
        found = re.match(r"v?\d+\.\d+\.(\d+)", self._get("/version").get("gitVersion", ""))
        return int(found[1]) if found else 0

    def versions(self, group: str) -> list[str]:
        """The API versions of a group, the preferred one first. Empty where the group is not served."""
        if not group:
            return ["v1"]
        return [version["groupVersion"] for version in self._get(f"/apis/{_segment(group)}").get("versions") or []]

    def resources(self, api_version: str, attempts: int = ATTEMPTS) -> list[Resource]:
        """The kinds of one API version. Empty where it is not served."""
        group, _slash, version = api_version.rpartition("/")
        entries = self._get(api_path(api_version), attempts).get("resources") or []
        names = [entry["name"].partition("/") for entry in entries]
        return [
            Resource(
                group,
                version,
                entry["kind"],
                entry["name"],
                entry["namespaced"],
                tuple(entry.get("verbs") or ()),
                tuple(entry.get("shortNames") or ()),
                tuple(sub for plural, _slash, sub in names if sub and plural == entry["name"]),
            )
            for entry in entries
            if "/" not in entry["name"]
        ]

    def everything(self) -> tuple[list[Resource], list[str]]:
        """Every kind at its preferred version, and the API versions that did not answer."""
        found, down = self.resources("v1"), []
        reply = self._transport.request("GET", "/apis", headers={"Accept": _AGGREGATED})
        for group in reply.get("items") or []:
            for version in group.get("versions") or []:
                name = group["metadata"]["name"]
                if version.get("freshness") == "Stale":
                    down.append(f"{name}/{version['version']}")
                else:
                    found += _aggregated(name, version)
        for group in reply.get("groups") or []:
            for version in group["versions"]:
                try:
                    found += self.resources(version["groupVersion"], attempts=1)
                except ApiError:
                    down.append(version["groupVersion"])
        preferred: dict[tuple[str, str], Resource] = {}
        for resource in found:
            preferred.setdefault((resource.group, resource.plural), resource)
        return list(preferred.values()), down

    def find(self, kind: str, api_version: str | None = None) -> Resource:
        """Takes what kubectl takes (`ds`, `daemonsets.apps`), and Pulumi's `DaemonSetPatch`."""
        if (kind, api_version) not in self._found:
            self._found[kind, api_version] = self._find(kind, api_version)
        return self._found[kind, api_version]

    def _find(self, kind: str, api_version: str | None) -> Resource:
        spellings, group, api_version = KindName.of(kind, api_version)
        name = spellings[0]
        likely = next((group for group, names in _LIKELY_GROUP.items() if names.fullmatch(spellings[-1].lower())), "")

        seen: list[Resource] = []
        for version in [api_version] if api_version else self.versions(group or likely):
            seen += self.resources(version)
            if matches := _matching(seen, spellings):
                return matches[0]
        down: list[str] = []
        if not api_version and not group:
            seen, down = self.everything()
            matches = [match for match in _matching(seen, spellings) if "patch" in match.verbs]
            if len(matches) > 1:
                choices = ", ".join(match.api_version for match in matches)
                raise PatchworkError(f"The kind {kind} is ambiguous. Set api_version to one of: {choices}.")
            if matches:
                return matches[0]
        hint = did_you_mean(name, (resource.kind for resource in seen)) or " List its kinds with kubectl api-resources."
        raise NotServed(
            f"The server has no kind {kind}{f' in {api_version}' if api_version else ''}.{hint}"
            + (f" These APIs did not answer: {', '.join(down)}." if down else "")
        )

    def _get(self, path: str, attempts: int = ATTEMPTS) -> dict[str, Any]:
        if path not in self._replies:
            try:
                self._replies[path] = self._transport.request("GET", path, attempts=attempts)
            except ApiError as error:
                # Every cluster has the core API, so a 404 there means that this is no cluster.
                if error.status != 404 or path == "/api/v1":
                    raise
                self._replies[path] = {}
        return self._replies[path]


def _matching(resources: list[Resource], spellings: list[str]) -> list[Resource]:
    for name in spellings:
        if matches := [resource for resource in resources if resource.answers_to(name)]:
            return matches
    return []


def _aggregated(group: str, version: dict[str, Any]) -> list[Resource]:
    return [
        Resource(
            group,
            version["version"],
            entry["responseKind"]["kind"],
            entry["resource"],
            entry["scope"] == "Namespaced",
            tuple(entry.get("verbs") or ()),
            tuple(entry.get("shortNames") or ()),
            tuple(sub["subresource"] for sub in entry.get("subresources") or ()),
        )
        for entry in version.get("resources") or []
        if (entry.get("responseKind") or {}).get("kind")
    ]
