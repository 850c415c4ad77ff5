"""Whether the policy that wrote a note still acts on its object. Someone may have removed it by hand."""

from __future__ import annotations

from ..._fields.values import Object
from ..._kube.client import Client
from ..policy import note
from .policies import Policies


class InForce:
    """It lists the policies of each patch once, and only when an object has its note."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._policies: dict[str, Policies | None] = {}

    def __call__(self, obj: Object, patch_name: str) -> bool | None:
        """None where the user may not see policies."""
        if patch_name not in self._policies:
            self._policies[patch_name] = self._listed(patch_name)
        if not (policies := self._policies[patch_name]):
            return None
        name = note.policy_of(obj, patch_name)
        source = policies.source(name)
        return bool(source and policies.is_bound(name) and source.scope.matches(obj))

    def _listed(self, patch_name: str) -> Policies | None:
        policies = Policies(self._client, patch_name, check_mode=True)
        return policies if policies.may_be_listed() else None
