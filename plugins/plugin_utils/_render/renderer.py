"""Put a set's patches on a stream of manifests, and say what has become of each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._errors import PatchworkError, abbreviate
from ...module_utils._fields.values import Object
from ...module_utils._patch import status
from ...module_utils._patch.model import workloads
from ...module_utils._patch.model.intent import Patch
from ...module_utils._patch.model.selection import Selection
from ...module_utils._sets.documents import Origin, SetDocument
from .fitting import Fitting
from .kinds import Kinds
from .manifests import Manifest
from .patching import Stale, Target
from .settings import Settings
from .targets import Targets, Undecided

_SHOWN = 5


class Finding(NamedTuple):
    status: str
    msg: str = ""  # It starts with the file and the line.


@dataclass
class Rendered:
    """This is what has become of one patch."""

    name: str
    origin: Origin
    findings: list[Finding] = field(default_factory=list)
    applied: list[tuple[Target, Patch, Origin]] = field(default_factory=list)

    @property
    def status(self) -> str:
        return min((each.status for each in self.findings), key=status.BY_URGENCY.index, default=status.INTACT)

    @property
    def faults(self) -> list[str]:
        """Return why the result must not be used."""
        return list(dict.fromkeys(each.msg for each in self.findings if each.status in (status.FAILED, status.STALE)))

    def entry(self) -> Object:
        said = self.faults or list(dict.fromkeys(each.msg for each in self.findings if each.status == self.status))
        return {
            "patch_name": self.name,
            "file": self.origin.source if self.origin.is_file else None,
            "status": self.status,
            "failed": bool(self.faults),
            "msg": " ".join([*filter(None, said)][:_SHOWN]),
            "objects": [target.label for target, _patch, _origin in self.applied],
        }


def render(
    patches: Mapping[str, Sequence[SetDocument]],
    manifests: Sequence[Manifest],
    namespaces: Iterable[Manifest],
    kinds: Kinds,
    settings: Settings,
) -> list[Rendered]:
    """Change the manifests. It raises only for input that cannot be read."""
    renderer = _Renderer(manifests, namespaces, kinds, settings)
    results = [Rendered(name, documents[0].origin) for name, documents in patches.items()]
    for result in results:
        for document in patches[result.name]:
            renderer.run(document, result)
    for result in results:
        for target, patch, origin in result.applied:
            found, why = target.status(patch)
            result.findings.append(Finding(found, why and f"{origin.at()}: {target.label}: {why}"))
    return results


class _Renderer:
    def __init__(
        self, manifests: Sequence[Manifest], namespaces: Iterable[Manifest], kinds: Kinds, settings: Settings
    ) -> None:
        self._kinds, self._settings = kinds, settings
        kinds.add(manifests)
        self._targets = Targets(manifests, namespaces, kinds, settings)

    def run(self, document: SetDocument, result: Rendered) -> None:
        spec, at = document.spec, document.origin.at()
        if spec.is_expired:
            self._skip(result, status.EXPIRED, f"{at}: {status.describe_expired(spec.terms.expires, is_on_it=False)}")
        elif spec.ends_patch:
            self._skip(result, status.INTACT, f"{at}: The patch is left out, as its state is {spec.state}.")
        elif spec.subresource:
            self._skip(result, status.INTACT, f"{at}: The patch is left out, as a manifest cannot set a status.")
        else:
            try:
                self._apply(document, result)
            except Undecided as error:
                result.findings.append(Finding(status.FAILED, f"{at}: {error.msg}"))

    def _skip(self, result: Rendered, found: str, why: str) -> None:
        result.findings.append(Finding(found, why))
        self._settings.warn(why)

    def _apply(self, document: SetDocument, result: Rendered) -> None:
        origin, has_kinds, missing = document.origin, document.spec.has_kinds, []
        reached: dict[Target, bool] = {}  # It says of each whether the patch has changed it.

        def warn(text: str) -> None:
            self._settings.warn(f"{origin.at()}: {text}")

        for target_spec in document.spec.targets:
            fitting = Fitting(document, target_spec, self._kinds, warn)
            found = (
                self._targets.find(fitting.kind, target_spec.selection) if fitting.kind and not fitting.faults else []
            )
            if not found:
                fitting.patch(fitting.api_version)  # A patch with no target can be at fault too.
            patches = {target: fitting.patch(target.manifest.api_version) for target in found}
            if fitting.faults:
                result.findings += [Finding(status.FAILED, fault.msg) for fault in fitting.faults]
                continue
            missing += [] if found else [self._missing(fitting, document)]
            for target, patch in patches.items():
                if not (has_kinds and target in reached):  # `kinds` may spell one kind in two ways.
                    reached[target] = self._patch(target, patch, origin, result)
        if not (has_kinds and reached):
            result.findings += missing
        self._restart(document, reached, result)

    def _patch(self, target: Target, patch: Patch, origin: Origin, result: Rendered) -> bool:
        """Say whether the target has changed."""
        try:
            if target.has(patch.name):
                raise PatchworkError(
                    f"It gets the patch {patch.name} twice, and on a cluster each would undo the other. Join the "
                    "documents into one, or give each its own patch_name."
                )
            if why := target.why_inactive(patch):
                result.findings.append(Finding(status.INACTIVE, f"{origin.at()}: {target.label}: {why}"))
                return False
            is_changed = target.apply(patch)
        except PatchworkError as error:
            found = status.STALE if isinstance(error, Stale) else status.FAILED
            result.findings.append(Finding(found, f"{origin.at()}: {target.label}: {error.msg}"))
            return False
        result.applied.append((target, patch, origin))
        return is_changed

    def _restart(self, document: SetDocument, config_maps: Mapping[Target, bool], result: Rendered) -> None:
        """Put a checksum of each namespace's ConfigMaps into its workloads, if the patch has changed one."""
        name = document.spec.name
        for namespace in dict.fromkeys(each.namespace for each, is_changed in config_maps.items() if is_changed):
            for at, workload in enumerate(document.spec.terms.restart):
                checksum = workloads.checksum(each.live().obj for each in config_maps if each.namespace == namespace)
                patch = Patch(name, workloads.with_checksum(workloads.CHECKSUM_PREFIX + name, checksum))
                found = self._targets.find(self._kinds.of("apps", workload.kind), Selection(workload.name, namespace))
                for target in found:
                    self._patch(target, patch, document.origin, result)
                if not (found or self._may_miss(document)):
                    problem = f"The input has no {workload.kind} {workload.name} to restart. {self._advice('name')}"
                    result.findings.append(Finding(status.FAILED, document.origin.error(problem, "restart", at).msg))

    def _missing(self, fitting: Fitting, document: SetDocument) -> Finding:
        selection, kind = fitting.target.selection, fitting.kind.kind if fitting.kind else fitting.target.kind
        namespace = selection.scoped(not fitting.kind or fitting.kind.is_namespaced, self._settings.namespace).namespace
        what = f" {selection.name}" if selection.is_one_object else f" that matches {selection}"
        what *= bool(selection.name or selection.has_selector)
        problem = f"{document.origin.at()}: The input has no {kind}{what}{f' in {namespace}' if namespace else ''}."
        if self._may_miss(document):
            return Finding(status.INTACT, problem)
        if fitting.kind and (names := self._targets.names(fitting.kind)):
            problem += f" It has {abbreviate(names, _SHOWN)}."
        found, to_correct = (status.FAILED, "name") if selection.is_one_object else (status.STALE, "selectors")
        return Finding(found, f"{problem} {self._advice(to_correct)}")

    def _may_miss(self, document: SetDocument) -> bool:
        return self._settings.ignore_missing or document.spec.if_missing == "skip"

    def _advice(self, what: str) -> str:
        return f"Correct the {what}, or accept that with if_missing: skip or {self._settings.option('ignore_missing')}."
