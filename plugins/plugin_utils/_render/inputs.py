"""Read a set with its overlays, and the definitions that its kinds need, for the command and the module alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...module_utils._documents import parse_json
from ...module_utils._errors import PatchworkError
from ...module_utils._fields.document import get
from ...module_utils._patch.options import Options
from ...module_utils._sets.documents import Report, SetFault
from .. import _overlays
from .._set_files import SetFiles
from .._set_folder import read_set, with_definition
from .kinds import Kinds
from .manifests import Manifest, Stream

# A text comes with what errors call it.
Text = tuple[str, str]


def documents_of(
    src: Any, patches: list[Any] | None, overlays: Any, files: SetFiles, warn: Callable[[str], None], report: Report
) -> list[Options]:
    """Return the documents of `patches`, or else of `src`, with the overlays laid over them."""
    folders = _overlays.folders_of(overlays, files)
    unread: list[SetFault] = []

    def noting(faults: Sequence[SetFault]) -> None:
        unread.extend(faults)
        report(faults)

    if patches is None:
        base = read_set(src, files, warn, list(map(files.find, folders)), noting)
    else:
        base = [with_definition(each, files) for each in patches]
    documents = _overlays.overlaid(base, folders, files, warn, noting)
    if not (base or documents or unread):
        raise PatchworkError("The set has no patch. Give a folder that has .yml, .yaml or .json files, or one file.")
    return documents


def kinds_with(crds: Iterable[Text]) -> Kinds:
    """Return the built-in kinds, and those of texts that hold definitions or a server's OpenAPI document."""
    kinds = Kinds()
    for text, source in crds:
        documents = [value for value, _end in parse_json(text, source) or ()]
        if documents and all(isinstance(get(each, ("components", "schemas")), dict) for each in documents):
            for document in documents:
                kinds.publish(document)
        else:
            kinds.add(Stream(text, source).manifests)
    return kinds


def namespaces_in(texts: Iterable[Text]) -> list[Manifest]:
    found = (manifest for text, source in texts for manifest in Stream(text, source).manifests)
    return [manifest for manifest in found if (manifest.group, manifest.kind) == ("", "Namespace")]
