"""Read the command's files from the current folder. Ansible is loaded only if one of them has a vault."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._documents import read_text
from ...module_utils._errors import PatchworkError
from .._set_files import SetFiles
from .._set_folder import is_document_file

_VAULT_HEADER = "$ANSIBLE_VAULT;"


class LocalFiles(SetFiles):
    vault_advice = "Give its password with --vault-password-file or --vault-id, or in Ansible's configuration."

    def __init__(self, vault_ids: Sequence[str]) -> None:
        self._vault_ids = vault_ids

    def find(self, src: str, what: str = "src") -> str:
        if not os.path.exists(path := os.path.abspath(os.path.expanduser(src))):
            raise PatchworkError(
                f"Cannot find {'the file or folder' if what == 'src' else what} {src}. Check the path."
            )
        return path

    def text(self, path: str, source: str) -> str:
        text = read_text(path, source)
        if not text.startswith(_VAULT_HEADER):
            return text
        if (opened := self.decrypted(text)) is None:
            raise PatchworkError(f"Cannot open the vault {source}. {self.vault_advice}")
        return opened

    def decrypted(self, vault: str) -> str | None:
        from ansible.errors import AnsibleError

        try:
            return str(self._vault.decrypt(vault).decode())
        except (AnsibleError, ValueError):
            return None

    def texts(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield the text and the name of each file, and of each YAML or JSON file under each folder."""
        for given in paths:
            root = Path(self.find(given))
            for path in sorted(filter(is_document_file, root.rglob("*"))) if root.is_dir() else [root]:
                source = str(Path(given, path.relative_to(root)))
                yield self.text(str(path), source), source

    @functools.cached_property
    def _vault(self) -> Any:
        """Return a vault that has the passwords which ansible-playbook would have."""
        from ansible import constants
        from ansible.cli import CLI
        from ansible.parsing.dataloader import DataLoader
        from ansible.parsing.vault import VaultLib

        vault_ids = [*constants.DEFAULT_VAULT_IDENTITY_LIST, *self._vault_ids]
        return VaultLib(CLI.setup_vault_secrets(DataLoader(), vault_ids, auto_prompt=False))
