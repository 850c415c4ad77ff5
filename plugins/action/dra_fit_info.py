from __future__ import annotations

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._documents import parse_documents
    from ..module_utils._errors import PatchworkError
    from ..module_utils._redact import is_path
    from ..module_utils._tasks import dra_fit_info
    from ..module_utils._tasks.base import Params
    from ..plugin_utils._action import TaskAction
    from ..plugin_utils._files import Files


class ActionModule(TaskAction):
    TASK = dra_fit_info.TASK

    def arguments(self) -> Params:
        """`src` is read on the controller, where Ansible finds files and opens vaults."""
        arguments = super().arguments()
        if not arguments.get("src") or arguments.get("definition") is not None:
            return arguments
        src, files = arguments.pop("src"), Files(self._loader, self._find_needle)
        if not is_path(src):
            raise PatchworkError("src takes the path of one file. Give a manifest itself as definition.")
        return {**arguments, "definition": parse_documents(files.text(files.find(src), src), src)}
