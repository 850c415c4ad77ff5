"""A task's files, read on the controller, where Ansible finds them and opens vaults."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._documents import read_text
from ..module_utils._errors import PatchworkError
from ._set_files import SetFiles


class Files(SetFiles):
    def __init__(self, loader: Any, find_needle: Callable[[str, str], str]) -> None:
        self._loader, self._find_needle = loader, find_needle

    def find(self, src: str, what: str = "src") -> str:
        try:
            return str(self._find_needle("files", src))
        except AnsibleError:
            raise PatchworkError(
                f"Cannot find {what} {src}. Give a full path, or put it in files/ of the role or beside the playbook."
            ) from None

    def text(self, path: str, source: str) -> str:
        """`source` is what errors call it."""
        try:
            opened = self._loader.get_real_file(path)
        except AnsibleError:
            raise PatchworkError(
                f"Cannot open src {source}. Check that it is a file, and any vault password."
            ) from None
        try:
            return read_text(opened, source)
        finally:
            self._loader.cleanup_tmp_file(opened)

    def decrypted(self, vault: str) -> str | None:
        """None where no password opens it."""
        try:
            return str(self._loader._vault.decrypt(vault).decode())
        except (AnsibleError, ValueError):
            return None
