from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._controller import as_text


class ActionModule(ActionBase):  # type: ignore[misc]
    """This stands in place of `copy`, whose two modules would take as long as the rest of a report."""

    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        super().run(tmp, task_vars)
        page = Path(self._task.args["dest"])
        try:
            if not self._task.check_mode:
                _replace(page, self._task.args["content"])
        except OSError as error:
            return as_text({"failed": True, "msg": f"Cannot write {page}: {error.strerror}. Give another report_path."})
        return {"changed": True}


def _replace(page: Path, content: str) -> None:
    """Whoever reads the page meanwhile gets the old one or the new one, whole."""
    with tempfile.TemporaryDirectory(dir=page.parent, prefix=".") as folder:
        draft = Path(folder, page.name)
        draft.write_text(content, encoding="utf-8", errors="replace")
        if page.exists():
            shutil.copymode(page, draft)
        os.replace(draft, page)
