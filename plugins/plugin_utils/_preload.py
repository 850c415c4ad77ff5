"""Ansible imports an action plugin once, before it forks a worker for each task. What is done then is done for all."""

from __future__ import annotations

import contextlib
import gc
import ssl
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader

from ..module_utils._collector import collector_paused

_OUR_LIBRARIES = tuple(f"{__name__.rsplit('.', 2)[0]}.{name}." for name in ("module_utils", "plugin_utils"))


class _CachingFinder:
    """Ansible compiles a collection's files anew in each run. Python's own loader keeps their bytecode."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(_OUR_LIBRARIES)):
            return None
        return FileFinder(next(iter(path)), (SourceFileLoader, SOURCE_SUFFIXES)).find_spec(name)


@contextlib.contextmanager
def preloading() -> Iterator[None]:
    """Surround an action plugin's imports, to make them and the workers quicker."""
    with collector_paused():
        sys.meta_path.insert(0, finder := _CachingFinder())
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # OpenSSL loads its ciphers for the first context of a process.
        # What is loaded by now stays for good. Otherwise each collection would walk it, and each worker copy it.
        gc.freeze()
