"""Run the command `patchwork`. A verb imports only what it needs, as the start-up is most of a small run's time."""

from __future__ import annotations

import argparse
import functools
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...module_utils._errors import PatchworkError
from .arguments import parser

SUCCESS, FAULT, UNREADABLE, INTERRUPTED = 0, 1, 2, 130
Warn = Callable[[str], None]


class Outcome(NamedTuple):
    code: int
    stdout: str = ""
    errors: Sequence[str] = ()


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    warn = functools.cache(functools.partial(_say, "warning"))  # Each is said once.
    try:
        outcome = {"render": _render, "check": _check, "schema": _schema}[options.verb](options, warn)
    except PatchworkError as error:
        outcome = Outcome(UNREADABLE, errors=[error.msg])
    except KeyboardInterrupt:
        return INTERRUPTED
    for message in outcome.errors:
        _say("error", message)
    try:
        sys.stdout.buffer.write(outcome.stdout.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would otherwise try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _say("error", f"Cannot write the output: {error.strerror}.")
        return UNREADABLE
    return outcome.code


def run() -> None:
    """Start the installed command. Its process is short, so a search for garbage would only cost time, also at exit."""
    gc.disable()
    code = main()
    gc.freeze()
    raise SystemExit(code)


def _say(level: str, message: str) -> None:
    print(f"patchwork: {level}: {message}", file=sys.stderr)


def _render(options: argparse.Namespace, warn: Warn) -> Outcome:
    from ...module_utils._documents import MAX_BYTES, decode
    from ...module_utils._sets.documents import SetFault, raise_faults
    from ...module_utils._tasks.set_documents import by_patch
    from .._render import inputs
    from .._render.manifests import Stream
    from .._render.renderer import render
    from .._render.settings import Settings
    from .files import LocalFiles

    if sys.stdin is None or sys.stdin.isatty():
        raise PatchworkError("render reads manifests on stdin. Pipe them in, or add < manifests.yaml.")
    # All of it is read first, or a fault in the set would reach the writer as a broken pipe.
    data = sys.stdin.buffer.read(MAX_BYTES + 1)
    files = LocalFiles([*options.vault_id, *options.vault_password_file])
    faults: list[SetFault] = []
    patches = by_patch(
        inputs.documents_of(options.set, None, options.overlay, files, warn, raise_faults), report=faults.extend
    )
    if faults:
        return Outcome(FAULT, errors=[fault.msg for fault in faults])
    stream = Stream(decode(data, "The input"), "The input")
    settings = Settings(warn, lambda name: f"--{name.replace('_', '-')}", options.namespace, options.ignore_missing)
    namespaces, kinds = (
        inputs.namespaces_in(files.texts(options.namespaces)),
        inputs.kinds_with(files.texts(options.crds)),
    )
    errors = [
        fault for result in render(patches, stream.manifests, namespaces, kinds, settings) for fault in result.faults
    ]
    return Outcome(FAULT, errors=errors) if errors else Outcome(SUCCESS, stream.written())


def _check(options: argparse.Namespace, warn: Warn) -> Outcome:
    from ...module_utils._sets.documents import SetFault
    from ...module_utils._tasks.set_documents import by_patch
    from .._render import inputs
    from .._render.check import faults_of
    from .files import LocalFiles

    files = LocalFiles([*options.vault_id, *options.vault_password_file])
    unread: list[SetFault] = []
    found: list[SetFault] = []
    patches = by_patch(
        inputs.documents_of(options.set, None, options.overlay, files, warn, unread.extend), report=found.extend
    )
    kinds = inputs.kinds_with(files.texts(options.crds))
    found += [fault for documents in patches.values() for fault in faults_of(documents, kinds, warn)]
    faults = sorted(
        {fault.msg: fault for fault in (*unread, *found)}.values(), key=lambda it: (it.source, it.line or 0)
    )
    code = UNREADABLE if unread else FAULT if found else SUCCESS
    if options.format == "json":
        listed = [{"file": fault.source, "line": fault.line, "msg": fault.problem} for fault in faults]
        return Outcome(code, json.dumps({"patches": list(patches), "faults": listed}, indent=2) + "\n")
    lines = [f"{fault.source}:{fault.line or 1}: {fault.problem}" for fault in faults]
    return Outcome(code, "\n".join([*lines, f"Patches checked: {len(patches)}. Faults: {len(faults)}.", ""]))


def _schema(_options: argparse.Namespace, _warn: Warn) -> Outcome:
    from .json_schema import patch_file_schema

    return Outcome(SUCCESS, json.dumps(patch_file_schema(), indent=2) + "\n")
