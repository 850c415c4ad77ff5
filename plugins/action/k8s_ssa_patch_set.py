from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._tasks import k8s_ssa_patch_set
    from ..module_utils._tasks.base import Params
    from ..plugin_utils._action import TaskAction
    from ..plugin_utils._files import Files
    from ..plugin_utils._set_folder import read_set, with_definition


class ActionModule(TaskAction):
    TASK = k8s_ssa_patch_set.TASK

    def arguments(self) -> Params:
        arguments, files = super().arguments(), Files(self._loader, self._find_needle)
        src, patches = arguments.get("src"), arguments.get("patches")
        if src is None:
            arguments.pop("src", None)
            if isinstance(patches, list):
                arguments["patches"] = [with_definition(each, files) for each in patches]
        elif patches is None:
            arguments["patches"] = read_set(arguments.pop("src"), files, Display().warning)
        k8s_ssa_patch_set.check_documents(arguments)
        return arguments
