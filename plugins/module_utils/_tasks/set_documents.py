"""Check a set's documents as options of k8s_ssa_patch, as far as that goes without a server."""

from __future__ import annotations

from collections.abc import Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._errors import PatchworkError, did_you_mean
from .._kube.config import CONNECTION_OPTIONS
from .._patch.options import MUTUALLY_EXCLUSIVE, OPTIONS, expand_shorthand
from .._patch.read_spec import InvalidSpec, read_spec
from .._sets.documents import ORIGIN, Origin, SetDocument, refuse_self_defeating
from .base import Params

_VALIDATOR = ArgumentSpecValidator(OPTIONS, mutually_exclusive=MUTUALLY_EXCLUSIVE)


def by_patch(given: Sequence[Params], prunes: bool = True) -> dict[str, list[SetDocument]]:
    """Return the checked documents by patch, in their order. Those that share a name are one patch."""
    patches: dict[str, list[SetDocument]] = {}
    for number, options in enumerate(given, 1):
        document = _checked(options, number, prunes)
        name, origin = document.spec.name, document.origin
        first = patches[name][0].origin if name in patches else origin
        if origin.is_file and first.source != origin.source:
            raise origin.error(
                f"The patch {name} is in {first.source} too. Delete one of the files, or give it another patch_name.",
                "patch_name",
            )
        patches.setdefault(name, []).append(document)
    return patches


def _checked(given: Params, number: int, prunes: bool) -> SetDocument:
    origin = Origin(**given[ORIGIN]) if ORIGIN in given else Origin(f"Item {number} of patches")
    options = expand_shorthand({name: value for name, value in given.items() if name != ORIGIN})
    for name in options:
        if name not in OPTIONS:
            raise origin.error(_about_unknown(name), name)
    checked = _VALIDATOR.validate(options)
    if checked.error_messages:
        message = checked.error_messages[0]
        raise origin.error(f"{message.rstrip('.')}. Correct that option.", _option_at_fault(options, message))
    try:
        spec = read_spec(checked.validated_parameters)
        for target in spec.targets if prunes else ():
            refuse_self_defeating(target.selection, target.patch)
    except InvalidSpec as error:
        advice = {"patch_name": " Without patch_name, it is the name of the file." * origin.is_file}
        faults = (f"{origin.at(option, index)}: {msg}{advice.get(option, '')}" for option, msg, index in error.faults)
        raise PatchworkError(" ".join(faults)) from None
    except PatchworkError as error:
        raise origin.error(error.msg) from None
    return SetDocument(spec, origin)


def _about_unknown(name: str) -> str:
    if name in CONNECTION_OPTIONS:
        return f"{name} is a connection option, and a set has one connection. Give it to the set's own task."
    if name in ("apiVersion", "metadata", "spec", "data"):
        return (
            f"{name} is a field of a manifest, and not an option of k8s_ssa_patch. Put the manifest under definition."
        )
    hint = did_you_mean(name, OPTIONS) or " Write only that task's options here."
    return f"k8s_ssa_patch has no option {name}.{hint}"


def _option_at_fault(options: Params, message: str) -> str | None:
    """The one that gives the same error by itself."""
    alone = {name: _VALIDATOR.validate({"patch_name": "any", name: value}) for name, value in options.items()}
    return next((name for name, checked in alone.items() if message in checked.error_messages), None)
