from __future__ import annotations

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._tasks import k8s_ssa_patch
    from ..module_utils._tasks.base import Params
    from ..plugin_utils._action import TaskAction
    from ..plugin_utils._files import Files


class ActionModule(TaskAction):
    TASK = k8s_ssa_patch.TASK

    def arguments(self) -> Params:
        """`src` is read on the controller, where Ansible finds files and opens vaults."""
        arguments = super().arguments()
        src = arguments.get("src")
        if not src or arguments.get("definition") is not None:
            return arguments
        del arguments["src"]
        return {**arguments, "definition": Files(self._loader, self._find_needle).definition(src)}
