from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._tasks import k8s_ssa_patch_set
    from ..module_utils._tasks.base import Params
    from ..plugin_utils import _contexts, _overlays
    from ..plugin_utils._action import TaskAction
    from ..plugin_utils._controller import plain
    from ..plugin_utils._files import Files
    from ..plugin_utils._set_folder import read_set, with_definition

# The playbook patch_set passes its overlay_root in this task variable.
_OVERLAY_ROOT = "_patchwork_overlay_root"


class ActionModule(TaskAction):
    TASK = k8s_ssa_patch_set.TASK

    def arguments(self) -> Params:
        arguments, files = super().arguments(), self._files
        overlays = _overlays.folders_of(arguments.pop("overlays", None), files)
        src, patches = arguments.get("src"), arguments.get("patches")
        if src is None:
            arguments.pop("src", None)
            if isinstance(patches, list):
                arguments["patches"] = [with_definition(each, files) for each in patches]
        elif patches is None:
            arguments["patches"] = read_set(
                arguments.pop("src"), files, Display().warning, list(map(files.find, overlays))
            )
        return self._with_overlays(arguments, overlays)

    def for_each_context(self, arguments: dict[str, Params], task_vars: dict[str, Any]) -> dict[str, Params]:
        """Give each cluster its own overlay. All are read before the first is run."""
        if not (root := plain(self._templar.template(task_vars.get(_OVERLAY_ROOT)))):
            return arguments
        known, current = _contexts.known_and_current(next(iter(arguments.values())), "overlay_root")
        for warning in _overlays.unknown_folders(root, known):
            Display().warning(warning)
        return {
            context: self._with_overlays(each, _overlays.folder_of(context or current, root))
            for context, each in arguments.items()
        }

    @property
    def _files(self) -> Files:
        return Files(self._loader, self._find_needle)

    def _with_overlays(self, arguments: Params, folders: list[str]) -> Params:
        if folders and isinstance(base := arguments.get("patches") or [], list):
            patches = _overlays.overlaid(base, folders, self._files, Display().warning)
            # A set that its overlays have emptied is undone, where an empty folder would be a mistake.
            is_emptied = base and not patches and boolean(arguments.get("prune", True), strict=False)
            arguments = {**arguments, "patches": patches, **({"state": "absent"} if is_emptied else {})}
        k8s_ssa_patch_set.check_documents(arguments)
        return arguments
