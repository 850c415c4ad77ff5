"""Find every fault in a set's documents that takes neither a cluster nor manifests to see."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ...module_utils._errors import PatchworkError
from ...module_utils._patch.policy.checks import refuse_kind
from ...module_utils._patch.policy.rules import rules_of
from ...module_utils._patch.spec import TargetSpec
from ...module_utils._sets.documents import SetDocument, SetFault
from .fitting import Fitting
from .kinds import Kinds


def faults_of(documents: Sequence[SetDocument], kinds: Kinds, warn: Callable[[str], None]) -> Iterator[SetFault]:
    """Yield the faults of one patch's documents, beyond those of their options."""
    seen: dict[object, SetDocument] = {}
    for document in documents:
        origin = document.origin

        def warn_here(text: str, at: str = origin.at()) -> None:
            warn(f"{at}: {text}")

        for warning in document.spec.warnings:
            warn_here(warning)
        for target in document.spec.targets:
            fitting = Fitting(document, target, kinds, warn_here)
            if not document.spec.ends_patch:
                yield from _of_patch(document, target, fitting, warn_here)
            yield from fitting.faults
            place = (fitting.kind or target.kind, target.selection, document.spec.subresource)
            if place in seen and not (document.spec.has_kinds and seen[place] is document):
                yield origin.error(
                    f"This and {seen[place].origin.at()} both put the patch {document.spec.name} on one target, and "
                    "each would undo the other. Join them into one, or give each its own patch_name."
                )
            seen[place] = document


def _of_patch(
    document: SetDocument, target: TargetSpec, fitting: Fitting, warn: Callable[[str], None]
) -> Iterator[SetFault]:
    is_kind_at_fault = bool(fitting.faults) and not fitting.kind
    if is_kind_at_fault:
        return
    patch, version = fitting.patch(fitting.api_version), fitting.version(fitting.api_version)
    if not version.is_known:
        kind = " of ".join(filter(None, (target.kind, fitting.api_version)))
        warn(f"The fields of {kind} are not checked, as its definition is not among the CRDs.")
    # Without a schema, only what no policy can do is certain.
    can_tell = (
        patch.operations
        or any(merge.opens_texts for merge in patch.merges)
        or (version.is_known and not fitting.faults)
    )
    if document.spec.enforce and can_tell:
        try:
            if fitting.kind:
                refuse_kind(fitting.kind.group, fitting.kind.kind)
            rules_of(patch, version.schema)
        except PatchworkError as error:
            yield document.origin.error(error.msg, "enforce")
