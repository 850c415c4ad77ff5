"""Take the wheel's metadata from the collection's own files, so that each fact stands once."""

from pathlib import Path
from typing import Any

import yaml
from hatchling.metadata.plugin.interface import MetadataHookInterface


class CollectionMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        galaxy, runtime = (yaml.safe_load(self._text(name)) for name in ("galaxy.yml", "meta/runtime.yml"))
        metadata["version"], metadata["description"] = galaxy["version"], galaxy["description"]
        metadata["license"] = " AND ".join(galaxy["license"])
        libraries = self._text("requirements.txt").splitlines()
        metadata["dependencies"] = [f"ansible-core{runtime['requires_ansible']}", *libraries]

    def _text(self, name: str) -> str:
        return Path(self.root, name).read_text(encoding="utf-8")
