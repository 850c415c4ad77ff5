"""Check a set's documents as options of k8s_ssa_patch, as far as that goes without a server."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._errors import PatchworkError, did_you_mean
from .._kube.config import CONNECTION_OPTIONS
from .._patch.model.intent import check_name
from .._tasks.base import Params
from .._tasks.k8s_ssa_patch import TASK as PATCH_TASK

# The key under which the controller says where it has read a document.
ORIGIN = "_origin"
_VALIDATOR = ArgumentSpecValidator(PATCH_TASK.argument_spec, mutually_exclusive=PATCH_TASK.mutually_exclusive)


@dataclass(frozen=True)
class Origin:
    source: str  # a file, or an item of `patches`
    is_file: bool = False
    line: int | None = None
    option_lines: dict[str, int] = field(default_factory=dict)

    def at(self, option: str | None = None) -> str:
        line = self.option_lines.get(option or "", self.line)
        return f"{self.source}, line {line}" if line else self.source

    def error(self, message: str, option: str | None = None) -> PatchworkError:
        return PatchworkError(f"{self.at(option)}: {message}")


@dataclass(frozen=True)
class SetDocument:
    params: Params
    origin: Origin


def by_patch(given: Sequence[Params]) -> dict[str, list[SetDocument]]:
    """In their order. Documents that share a name are one patch on several targets."""
    patches: dict[str, list[SetDocument]] = {}
    for number, options in enumerate(given, 1):
        document = _checked(options, number)
        name, origin = document.params["patch_name"], document.origin
        first = patches[name][0].origin if name in patches else origin
        if origin.is_file and first.source != origin.source:
            raise origin.error(
                f"The patch {name} is in {first.source} too. Delete one of the files, or give it another patch_name.",
                "patch_name",
            )
        patches.setdefault(name, []).append(document)
    return patches


def task_params(**options: Any) -> Params:
    """Options of our own making, with the task's defaults."""
    params: Params = _VALIDATOR.validate(options).validated_parameters
    return params


def _checked(given: Params, number: int) -> SetDocument:
    origin = Origin(**given[ORIGIN]) if ORIGIN in given else Origin(f"Item {number} of patches")
    options = PATCH_TASK.expand_shorthand({name: value for name, value in given.items() if name != ORIGIN})
    for name in options:
        if name not in PATCH_TASK.argument_spec:
            raise origin.error(_about_unknown(name), name)
    checked = _VALIDATOR.validate(options)
    if checked.error_messages:
        message = checked.error_messages[0]
        raise origin.error(f"{message.rstrip('.')}. Correct that option.", _option_at_fault(options, message))
    try:
        check_name(checked.validated_parameters["patch_name"] or "")
    except PatchworkError as error:
        advice = " Without patch_name, it is the name of the file." * origin.is_file
        raise origin.error(error.msg + advice, "patch_name") from None
    return SetDocument(checked.validated_parameters, origin)


def _about_unknown(name: str) -> str:
    if name in CONNECTION_OPTIONS:
        return f"{name} is a connection option, and a set has one connection. Give it to the set's own task."
    if name in ("apiVersion", "metadata", "spec", "data"):
        return (
            f"{name} is a field of a manifest, and not an option of k8s_ssa_patch. Put the manifest under definition."
        )
    hint = did_you_mean(name, PATCH_TASK.argument_spec) or " Write only that task's options here."
    return f"k8s_ssa_patch has no option {name}.{hint}"


def _option_at_fault(options: Params, message: str) -> str | None:
    """The one that gives the same error by itself."""
    alone = {name: _VALIDATOR.validate({"patch_name": "any", name: value}) for name, value in options.items()}
    return next((name for name, checked in alone.items() if message in checked.error_messages), None)
