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
from ..module_utils._errors import BadText, PatchworkError
from ..module_utils._patch.options import Options
from ..module_utils._redact import is_path
from ..module_utils._sets.documents import ORIGIN, Origin, Report, SetFault, raise_faults
from ._set_files import SetFiles

_SUFFIXES = (".yml", ".yaml", ".json")
_VAULT_TAG, _TEXT_TAG = "!vault", "!!str "  # of one length, so that errors keep their columns
_PATCH_NAME = re.compile(r"""patch_name["']?\s*:\s*["']?([\w.-]+)""")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_set(
    src: Any, files: SetFiles, warn: Callable[[str], None], overlays: Sequence[str] = (), report: Report = raise_faults
) -> list[Options]:
    """Return the documents of a folder or a file. `overlays` are read by themselves, even if they lie inside it."""
    if not (is_path(src) and src.strip()):
        raise PatchworkError("src takes the path of a folder, or of one file. Give a list of patches as patches.")
    root = Path(files.find(src))
    if not root.is_dir():
        beside = {"beside": sorted(set(_patch_names_beside(root, files)))}
        documents = [{**each, ORIGIN: {**each[ORIGIN], **beside}} for each in _documents_of(root, src, files, report)]
        return _with_definitions(documents, files, root.parent, report)
    try:
        entries = sorted(filter(_is_visible, root.iterdir()), key=lambda path: path.name)
        folders = [path for path in entries if path.is_dir() and not any(map(path.samefile, overlays))]
        nested = [path for folder in folders for path in sorted(folder.glob("*")) if is_document_file(path)]
    except OSError as error:
        raise PatchworkError(f"Cannot read the folder {src}: {error.strerror}. Check its permissions.") from None
    paths = [path for path in entries if is_document_file(path)]
    documents = [each for path in paths for each in _documents_of(path, os.path.join(src, path.name), files, report)]
    used = {os.path.normpath(root / str(each["src"])) for each in documents if each.get("src")}
    if unused := [os.path.join(src, path.relative_to(root)) for path in nested if os.path.normpath(path) not in used]:
        more = f" and {len(unused) - 1} more" * bool(unused[1:])
        warn(f"A set does not read the folders inside its own, so it leaves out {unused[0]}{more}.")
    return _with_definitions(documents, files, root, report)


def _documents_of(path: Path, source: str, files: SetFiles, report: Report) -> list[Options]:
    try:
        return _read_file(path, source, files)
    except SetFault as fault:
        report([fault])
    except PatchworkError as error:
        report([SetFault(error.msg, source, error.line if isinstance(error, BadText) else None, error.msg)])
    return []


def _with_definitions(documents: list[Options], files: SetFiles, folder: Path, report: Report) -> list[Options]:
    whole = []
    for document in documents:
        try:
            whole.append(with_definition(document, files, folder))
        except SetFault as fault:
            report([fault])
    return whole


def with_definition(document: Any, files: SetFiles, folder: Path | None = None) -> Any:
    """In place of the document's own `src`, which starts at the set's folder."""
    if not isinstance(document, dict) or not document.get("src") or document.get("definition") is not None:
        return document
    src = document["src"]
    try:
        definition = files.definition(str(folder / src) if folder and is_path(src) else src)
    except PatchworkError as error:
        raise Origin(**document[ORIGIN]).error(error.msg, "src") if ORIGIN in document else error from None
    return {**{name: value for name, value in document.items() if name != "src"}, "definition": definition}


def _patch_names_beside(file: Path, files: SetFiles) -> Iterator[str]:
    """Yield the names that the other files of the folder would give their patches, whatever those files are."""
    for path in file.parent.glob("*"):
        if path != file and is_document_file(path):
            yield path.stem
            with contextlib.suppress(PatchworkError):
                yield from _PATCH_NAME.findall(files.text(str(path), path.name))


def _is_visible(path: Path) -> bool:
    """Editors and macOS keep files such as .#a.yml and ._a.yml beside a.yml."""
    return not path.name.startswith(".")


def is_document_file(path: Path) -> bool:
    return _is_visible(path) and path.suffix.lower() in _SUFFIXES and not path.is_dir()


def _read_file(path: Path, source: str, files: SetFiles) -> list[Options]:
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
                yield Origin(source, True, node.start_mark.line + 1, dict(_lines(node)))
    except yaml.YAMLError:
        return


def _lines(node: yaml.Node, place: str = "") -> Iterator[tuple[str, int]]:
    """Yield the line of each part of a document. The keys of data are left out, as one may be a Secret's value."""
    if isinstance(node, yaml.MappingNode):
        parts = [(key.value, key, value) for key, value in node.value]
    else:
        parts = [(at, it, it) for at, it in enumerate(node.value if isinstance(node, yaml.SequenceNode) else ())]
    for name, start, child in parts:
        yield f"{place}{name}", start.start_mark.line + 1
        if name not in ("data", "stringData"):
            yield from _lines(child, f"{place}{name}/")


def _without_vault_tags(text: str, source: str, files: SetFiles) -> tuple[str, dict[str, str]]:
    """With what each `!vault` value holds, by its encrypted text."""
    try:
        events = list(yaml.parse(text, yaml.SafeLoader)) if _VAULT_TAG in text else []
    except yaml.YAMLError:
        events = []  # The parser of documents says where.
    vaults = {}
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and event.tag == _VAULT_TAG and (mark := event.start_mark):
            if (opened := files.decrypted(event.value)) is None:
                raise Origin(source, True, mark.line + 1).error(f"Cannot open this vault. {files.vault_advice}")
            vaults[event.value] = opened
            text = text[: mark.index] + text[mark.index :].replace(_VAULT_TAG, _TEXT_TAG, 1)
    return text, vaults


def _opened(value: Any, vaults: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _opened(item, vaults) for key, item in value.items()}
    if isinstance(value, list):
        return [_opened(item, vaults) for item in value]
    return vaults.get(value, value) if isinstance(value, str) else value
