"""Say what the reader of a set needs of its files. A task and the command each find and open them in their own way."""

from __future__ import annotations

import abc
from typing import Any

from ..module_utils._documents import parse_documents
from ..module_utils._errors import PatchworkError
from ..module_utils._redact import is_path


class SetFiles(abc.ABC):
    vault_advice = "Check the vault password."

    @abc.abstractmethod
    def find(self, src: str, what: str = "src") -> str:
        """Return the path of a file or folder that exists."""

    @abc.abstractmethod
    def text(self, path: str, source: str) -> str:
        """Return what the file says, also if it is a vault. `source` is what errors call it."""

    @abc.abstractmethod
    def decrypted(self, vault: str) -> str | None:
        """Return what the vault holds, or None where no password opens it."""

    def definition(self, src: Any) -> list[Any]:
        """What k8s_ssa_patch's `src` stands for."""
        if not is_path(src):
            raise PatchworkError("src takes the path of one file. Give a manifest itself as definition.")
        if not (documents := parse_documents(self.text(self.find(src), src), src)):
            raise PatchworkError(f"{src} is empty. Write the fields to patch in it.")
        return documents
