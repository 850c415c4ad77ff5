"""Find the manifests that a patch is for, as a server would find its objects."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.selectors import label_terms
from ...module_utils._patch.model.selection import Selection
from .kinds import Kind, Kinds
from .manifests import Manifest, namespace_labels
from .patching import Target
from .settings import Settings


class Undecided(PatchworkError):
    """Whether a manifest is a target depends on something that was not given."""


class Targets:
    def __init__(
        self, manifests: Iterable[Manifest], namespaces: Iterable[Manifest], kinds: Kinds, settings: Settings
    ) -> None:
        self._settings = settings
        self._by_name: dict[tuple[Kind, str | None], list[Manifest]] = {}
        self._targets: dict[Manifest, Target] = {}
        self._namespaces = {each.name: each for each in namespaces}
        for manifest in manifests:
            kind = kinds.of(manifest.group, manifest.kind)
            for name in (None, manifest.name):
                self._by_name.setdefault((kind, name), []).append(manifest)
        # A release's own Namespace is what the cluster is about to have.
        self._namespaces.update({each.name: each for each in self._by_name.get((kinds.of("", "Namespace"), None), ())})

    def find(self, kind: Kind, selection: Selection) -> list[Target]:
        selection = selection.scoped(kind.is_namespaced, self._settings.namespace)
        by_labels = Selection(labels=selection.labels)
        by_fields = Selection(fields=selection.fields)
        return [
            self._target(kind, manifest)
            for manifest in self._by_name.get((kind, selection.name), ())
            if by_labels.matches({"metadata": {"name": manifest.name, "labels": manifest.labels}})
            if self._is_in_namespace(manifest, selection)
            if not selection.fields or by_fields.matches(self._target(kind, manifest).live().obj)
        ]

    def names(self, kind: Kind) -> list[str]:
        """Return the name of each manifest of the kind, after its namespace if it has one."""
        found = self._by_name.get((kind, None), ())
        return [f"{self._namespace_of(kind, each)}/{each.name}".lstrip("/") for each in found]

    def _target(self, kind: Kind, manifest: Manifest) -> Target:
        if manifest not in self._targets:
            version = kind.version(manifest.api_version)
            self._targets[manifest] = Target(manifest, version, self._namespace_of(kind, manifest), self._settings)
        return self._targets[manifest]

    def _namespace_of(self, kind: Kind, manifest: Manifest) -> str:
        return (manifest.namespace or self._settings.namespace) if kind.is_namespaced else ""

    def _is_in_namespace(self, manifest: Manifest, selection: Selection) -> bool:
        """Raise where the answer depends on a namespace that nobody has given."""
        if selection.namespace is None and not selection.namespace_labels:
            return True
        namespace, option = manifest.namespace or self._settings.namespace, self._settings.option("namespace")
        if not namespace and (selection.namespace or selection.namespace_labels):
            raise Undecided(
                f"The {manifest.kind} {manifest.name} has no namespace, and the patch asks for one. Say in {option} "
                "where such objects go."
            )
        if selection.namespace_labels:
            return self._has_labels(namespace, selection.namespace_labels)
        if namespace and not selection.namespace:
            raise Undecided(
                f"The patch names no namespace, and the {manifest.kind} {manifest.name} is in {namespace}. Give the "
                f"patch its namespace, or give {option}."
            )
        return namespace == selection.namespace

    def _has_labels(self, namespace: str, selector: str) -> bool:
        known, terms = self._namespaces.get(namespace), list(label_terms(selector))
        labels = known.labels if known else namespace_labels(namespace)
        if not known and any(term.key not in labels for term in terms):
            raise Undecided(
                f"namespace_selectors needs the labels of the namespace {namespace}. Give its Namespace object in "
                f"{self._settings.option('namespaces')}, as kubectl get namespaces -o yaml prints it."
            )
        return all(term.allows(labels.get(term.key)) for term in terms)
