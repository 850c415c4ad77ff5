"""Read a set's folder into the documents of `patches`, each with the place that it was read from.

A file that is left out would be pruned, so whatever looks like a patch is either read whole or an error.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from ..module_utils._documents import parse_documents
from ..module_utils._errors import PatchworkError
from ..module_utils._redact import is_path
from ..module_utils._sets.documents import ORIGIN, Origin
from ..module_utils._tasks.base import Params
from ._files import Files

_SUFFIXES = (".yml", ".yaml", ".json")
_VAULT_TAG, _TEXT_TAG = "!vault", "!!str "  # of one length, so that errors keep their columns
_PATCH_NAME = re.compile(r"""patch_name["']?\s*:\s*["']?([\w.-]+)""")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_set(src: Any, files: Files, warn: Callable[[str], None], overlays: Sequence[str] = ()) -> list[Params]:
    """Return the documents of a folder or a file. `overlays` are read by themselves, even if they lie inside it."""
    if not (is_path(src) and src.strip()):
        raise PatchworkError("src takes the path of a folder, or of one file. Give a list of patches as patches.")
    root = Path(files.find(src))
    if not root.is_dir():
        beside = {"beside": sorted(set(_patch_names_beside(root, files)))}
        documents = [{**each, ORIGIN: {**each[ORIGIN], **beside}} for each in _read_file(root, src, files)]
        return [with_definition(each, files, root.parent) for each in documents]
    try:
        entries = sorted(filter(_is_visible, root.iterdir()), key=lambda path: path.name)
        folders = [path for path in entries if path.is_dir() and not any(map(path.samefile, overlays))]
        nested = [path for folder in folders for path in sorted(folder.glob("*")) if _is_patch_file(path)]
    except OSError as error:
        raise PatchworkError(f"Cannot read the folder {src}: {error.strerror}. Check its permissions.") from None
    paths = [path for path in entries if _is_patch_file(path)]
    documents = [each for path in paths for each in _read_file(path, os.path.join(src, path.name), files)]
    used = {os.path.normpath(root / str(each["src"])) for each in documents if each.get("src")}
    if unused := [os.path.join(src, path.relative_to(root)) for path in nested if os.path.normpath(path) not in used]:
        more = f" and {len(unused) - 1} more" * bool(unused[1:])
        warn(f"A set does not read the folders inside its own, so it leaves out {unused[0]}{more}.")
    return [with_definition(each, files, root) for each in documents]


def with_definition(document: Any, files: Files, folder: Path | None = None) -> Any:
    """In place of the document's own `src`, which starts at the set's folder."""
    if not isinstance(document, dict) or not document.get("src") or document.get("definition") is not None:
        return document
    src = document["src"]
    try:
        definition = files.definition(str(folder / src) if folder and is_path(src) else src)
    except PatchworkError as error:
        raise Origin(**document[ORIGIN]).error(error.msg, "src") if ORIGIN in document else error from None
    return {**{name: value for name, value in document.items() if name != "src"}, "definition": definition}


def _patch_names_beside(file: Path, files: Files) -> Iterator[str]:
    """Yield the names that the other files of the folder would give their patches, whatever those files are."""
    for path in file.parent.glob("*"):
        if path != file and _is_patch_file(path):
            yield path.stem
            with contextlib.suppress(PatchworkError):
                yield from _PATCH_NAME.findall(files.text(str(path), path.name))


def _is_visible(path: Path) -> bool:
    """Editors and macOS keep files such as .#a.yml and ._a.yml beside a.yml."""
    return not path.name.startswith(".")


def _is_patch_file(path: Path) -> bool:
    return _is_visible(path) and path.suffix.lower() in _SUFFIXES and not path.is_dir()


def _read_file(path: Path, source: str, files: Files) -> list[Params]:
    text, vaults = _without_vault_tags(files.text(str(path), source), source, files)
    parsed = parse_documents(text, source)
    documents = [each for document in parsed for each in (document if isinstance(document, list) else [document])]
    if not documents:
        raise PatchworkError(f"{source} is empty. Write a patch in it, or delete the file to undo its patch.")
    read, origins = [], _origins(text, source)
    for document in documents:
        origin = next(origins, Origin(source, is_file=True))
        if not isinstance(document, dict):
            raise origin.error(
                "This is not a mapping. Write the options of one k8s_ssa_patch task, such as kind: Node."
            )
        read.append({"patch_name": path.stem, **_opened(document, vaults), ORIGIN: asdict(origin)})
    return read


def _origins(text: str, source: str) -> Iterator[Origin]:
    """Of each document. They end early in JSON that is not YAML too."""
    try:
        for root in yaml.compose_all(text, _LOADER):
            if root.tag.endswith(":null"):
                continue
            for node in root.value if isinstance(root, yaml.SequenceNode) else [root]:
                lines = {}
                for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
                    entries = enumerate(value.value if isinstance(value, yaml.SequenceNode) else ())
                    lines[str(key.value)] = key.start_mark.line + 1
                    lines.update({f"{key.value}/{index}": entry.start_mark.line + 1 for index, entry in entries})
                yield Origin(source, True, node.start_mark.line + 1, lines)
    except yaml.YAMLError:
        return


def _without_vault_tags(text: str, source: str, files: Files) -> tuple[str, dict[str, str]]:
    """With what each `!vault` value holds, by its encrypted text."""
    try:
        events = list(yaml.parse(text, yaml.SafeLoader)) if _VAULT_TAG in text else []
    except yaml.YAMLError:
        events = []  # The parser of documents says where.
    vaults = {}
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and event.tag == _VAULT_TAG and (mark := event.start_mark):
            if (opened := files.decrypted(event.value)) is None:
                raise Origin(source, True, mark.line + 1).error("Cannot open this vault. Check the vault password.")
            vaults[event.value] = opened
            text = text[: mark.index] + text[mark.index :].replace(_VAULT_TAG, _TEXT_TAG, 1)
    return text, vaults


def _opened(value: Any, vaults: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _opened(item, vaults) for key, item in value.items()}
    if isinstance(value, list):
        return [_opened(item, vaults) for item in value]
    return vaults.get(value, value) if isinstance(value, str) else value
