from __future__ import annotations

import json
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._errors import PatchworkError
    from ..module_utils._redact import is_secret
    from ..module_utils._sets.documents import raise_faults
    from ..module_utils._tasks.set_documents import by_patch
    from ..plugin_utils._controller import as_text, plain
    from ..plugin_utils._files import Files
    from ..plugin_utils._render import inputs
    from ..plugin_utils._render.manifests import Stream
    from ..plugin_utils._render.renderer import render
    from ..plugin_utils._render.settings import Settings

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.utils.display import Display

ARGUMENT_SPEC: dict[str, Any] = {
    "manifests": {"type": "raw", "required": True},
    "src": {"type": "path"},
    "patches": {"type": "list", "elements": "dict"},
    "overlays": {"type": "list", "elements": "path"},
    "namespace": {"type": "str"},
    "ignore_missing": {"type": "bool", "default": False},
    "crds": {"type": "raw"},
    "namespaces": {"type": "raw"},
}
_SOURCES = [("src", "patches")]


class ActionModule(ActionBase):  # type: ignore[misc]
    """This always runs on the controller, which has the set's files and the table of kinds."""

    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            result = self._rendered(plain(self._task.args))
        except PatchworkError as error:
            result = {"failed": True, "msg": error.msg, "objects": [], "patches": [], **error.result}
        # A masked Secret could not be applied, so the play gets its values, and the log gets none of the result.
        hidden = {"_ansible_no_log": True} if any(map(is_secret, result["objects"])) else {}
        return as_text({"changed": False, **result, **hidden})  # type: ignore[no-any-return]

    def _rendered(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        checked = ArgumentSpecValidator(ARGUMENT_SPEC, _SOURCES, required_one_of=_SOURCES).validate(given)
        if checked.error_messages:
            raise PatchworkError(checked.error_messages[0])
        params, files, warn = checked.validated_parameters, Files(self._loader, self._find_needle), Display().warning
        documents = inputs.documents_of(
            params["src"], params["patches"], given.get("overlays"), files, warn, raise_faults
        )
        manifests = [each for text in _texts(params, "manifests") for each in Stream(*text).manifests]
        settings = Settings(
            warn, lambda name: f"the option {name}", params["namespace"] or "", params["ignore_missing"]
        )
        namespaces, kinds = (
            inputs.namespaces_in(_texts(params, "namespaces")),
            inputs.kinds_with(_texts(params, "crds")),
        )
        results = render(by_patch(documents), manifests, namespaces, kinds, settings)
        entries = [result.entry() for result in results]
        if failed := [entry["msg"] for entry in entries if entry["failed"]]:
            raise PatchworkError(
                " ".join([f"{len(failed)} of {len(entries)} patches failed.", *failed]), patches=entries
            )
        return {"objects": [manifest.obj for manifest in manifests], "patches": entries}


def _texts(params: dict[str, Any], option: str) -> list[inputs.Text]:
    """Return an option that takes text, an object, or a list of either, as texts."""
    given = [] if params[option] is None else params[option]
    named = (
        [(item, f"Item {at} of {option}") for at, item in enumerate(given, 1)]
        if isinstance(given, list)
        else [(given, option)]
    )
    return [(item if isinstance(item, str) else json.dumps(item), source) for item, source in named]
