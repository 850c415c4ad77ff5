from __future__ import annotations

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._tasks import dra_claim_info
    from ..plugin_utils._action import TaskAction


class ActionModule(TaskAction):
    TASK = dra_claim_info.TASK
