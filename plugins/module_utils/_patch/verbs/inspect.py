"""Read what has become of the patches on a cluster. It writes nothing."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import NotServed
from ..._fields.selectors import NAME, NAMESPACE
from ..._fields.values import Object
from .. import status
from ..enforced.policies import Policies
from ..model.selection import Selection
from ..ordinary.context import PatchContext
from ..ordinary.targets import list_selected, with_namespaces
from ..policy.policy import Source
from ..status import PatchStatus
from . import search


class Inspection:
    """An inspection lists the policies of all patches once, and judges any number of objects by them."""

    def __init__(self, context: PatchContext) -> None:
        self._client = context.client
        self.policies = Policies(context.client, None, check_mode=True).as_found()
        self._surroundings = status.Surroundings(self.policies, context.releases.read_if_possible)

    def statuses(self, obj: Object) -> list[PatchStatus]:
        return status.statuses(obj, self._surroundings)

    def find(self, selection: Selection, patch_name: str | None, api_version: str | None) -> search.SearchResult:
        """Find the objects of every kind that have a patch, or that a policy should have given one."""
        in_namespaces = with_namespaces(self._client, selection).has_namespace_of
        selection = replace(selection, namespace_labels=None)
        found = search.in_every_kind(self._client, selection, patch_name, api_version)
        for source in (each.source for each in self.policies or () if each.source):
            if patch_name in (None, source.patch_name) and source.header.kind not in found.unread:
                found.patched += self._unpatched_targets(source, selection, api_version)
        return replace(found, patched=[each for each in search.once_each(found.patched) if in_namespaces(each.obj)])

    def _unpatched_targets(self, source: Source, selection: Selection, api_version: str | None) -> list[search.Patched]:
        scope, kind = source.scope, source.header.kind
        discovery = self._client.discovery
        if api_version and api_version.rpartition("/")[0] != scope.group:
            return []
        try:
            resource = (
                discovery.find(f"{kind}.{scope.group}", api_version) if scope.group else discovery.find(kind, "v1")
            )
        except NotServed:
            return []
        if selection.namespace and not resource.namespaced:
            return []
        narrowed = replace(
            selection,
            name=selection.name or (None if selection.fields else scope.only(NAME)),
            namespace=selection.namespace or scope.only(NAMESPACE),
            labels=",".join(filter(None, (selection.labels, *map(str, sorted(scope.labels))))) or None,
        )

        def if_unpatched(obj: Object) -> search.Patched | None:
            is_unpatched = scope.matches(obj) and source.patch_name not in status.patch_names(obj)
            return search.Patched(resource, obj) if is_unpatched else None

        return list(list_selected(self._client, resource, narrowed, keep=if_unpatched))
