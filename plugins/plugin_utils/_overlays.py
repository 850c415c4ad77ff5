"""Lay folders of patches over a set, and find the folder that belongs to each cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..module_utils._errors import PatchworkError, did_you_mean
from ..module_utils._patch.options import OPTIONS, Options
from ..module_utils._redact import is_path
from ..module_utils._sets.documents import ORIGIN, Origin, Report, SetFault, raise_faults
from ._set_files import SetFiles
from ._set_folder import read_set

Warn = Callable[[str], None]
_NAME_A_TARGET = ("kind", "kinds", "definition", "everywhere")


def folders_of(overlays: Any, files: SetFiles) -> list[str]:
    """Return the option's folders as they were given, once each is known to exist."""
    folders = overlays if isinstance(overlays, list) else [] if overlays in (None, "") else [overlays]
    for folder in folders:
        if not (is_path(folder) and folder.strip()):
            raise PatchworkError("overlays takes a list of folders, none of them blank. Leave out any that is unset.")
        if not os.path.isdir(files.find(folder, "the overlay")):
            raise PatchworkError(f"The overlay {folder} is not a folder. Give the folder that its files are in.")
    return folders


def overlaid(
    documents: list[Any], folders: Sequence[str], files: SetFiles, warn: Warn, report: Report = raise_faults
) -> list[Any]:
    """Return the set with each overlay's patches in place of those of the same name."""
    for folder in folders:
        patches: dict[str, list[Options]] = {}
        for document in read_set(folder, files, warn, report=report):
            patches.setdefault(str(document["patch_name"]), []).append(document)
        for name, own in patches.items():
            try:
                documents = _with_patch(documents, name, own, warn)
            except SetFault as fault:
                report([fault])
    return documents


def _with_patch(documents: list[Any], name: str, own: list[Options], warn: Warn) -> list[Any]:
    names = [str(each.get("patch_name")) if isinstance(each, dict) else "" for each in documents]
    # With a misspelt option, the document stays in the set, whose check then names it.
    is_taken_out = all(each.get("state") == "absent" and set(each) <= {*OPTIONS, ORIGIN} for each in own)
    if name in names:
        rest = [each for each, other in zip(documents, names) if other != name]
        return [*rest[: names.index(name)], *([] if is_taken_out else own), *rest[names.index(name) :]]
    if not is_taken_out or any(each.get(option) for each in own for option in _NAME_A_TARGET):
        return [*documents, *own]
    origin, problem = Origin(**own[0][ORIGIN]), f"The set has no patch {name} to take out."
    if hint := did_you_mean(name, names):
        raise origin.error(f"{problem}{hint} Rename the file, or delete it.")
    warn(f"{origin.at()}: {problem} You can delete the file.")
    return documents


def folder_of(context: str, root: str) -> list[str]:
    """Return the overlay that is named after the context, if there is one. A / in the name leads into a folder."""
    is_inside = not {"", ".", ".."} & set(context.split("/"))
    return [str(Path(root, context))] if is_inside and os.path.isdir(Path(root, context)) else []


def unknown_folders(root: str, contexts: Sequence[str], under: str = "") -> list[str]:
    """Return a warning for each folder that is named after none of the contexts."""
    try:
        names = [
            under + path.name for path in sorted(Path(root, under).iterdir()) if path.is_dir() and path.name[0] != "."
        ]
    except OSError as error:
        raise PatchworkError(f"Cannot read overlay_root {root}: {error.strerror}. Give a folder of folders.") from None
    warnings = []
    for name in (name for name in names if name not in contexts):
        if any(context.startswith(f"{name}/") for context in contexts):
            warnings += unknown_folders(root, contexts, f"{name}/")
        else:
            warnings.append(
                f"The overlay {Path(root, name)} names no context of the kubeconfig.{did_you_mean(name, contexts)}"
            )
    return warnings
