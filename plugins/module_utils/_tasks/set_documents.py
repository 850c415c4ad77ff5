"""Check a set's documents as options of k8s_ssa_patch, as far as that goes without a server."""

from __future__ import annotations

from collections.abc import Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._errors import PatchworkError, did_you_mean
from .._kube.config import CONNECTION_OPTIONS
from .._patch.options import MUTUALLY_EXCLUSIVE, OPTIONS, Options, expand_shorthand
from .._patch.read_spec import InvalidSpec, read_spec
from .._sets.documents import ORIGIN, Origin, Report, SetDocument, SetFault, raise_faults, refuse_self_defeating

_VALIDATOR = ArgumentSpecValidator(OPTIONS, mutually_exclusive=MUTUALLY_EXCLUSIVE)
_JUDGED_ALONE = ("remove", "only_while", "expires", "images", "json_patch", "restart", "force_from", "wait_field")


def by_patch(
    given: Sequence[Options], prunes: bool = True, report: Report = raise_faults
) -> dict[str, list[SetDocument]]:
    """Return the checked documents by patch, in their order. Those that share a name are one patch.

    If `report` returns, a document that has faults is there as far as it could be read.
    """
    patches: dict[str, list[SetDocument]] = {}
    for number, options in enumerate(given, 1):
        document, faults = _checked(options, number, prunes)
        name, origin = document.spec.name, document.origin
        first = patches[name][0].origin if name in patches else origin
        if origin.is_file and first.source != origin.source:
            problem = (
                f"The patch {name} is in {first.source} too. Delete one of the files, or give it another patch_name."
            )
            faults.append(origin.error(problem, "patch_name"))
        if faults:
            report(faults)
        patches.setdefault(name, []).append(document)
    return patches


def _checked(given: Options, number: int, prunes: bool) -> tuple[SetDocument, list[SetFault]]:
    origin = Origin(**given[ORIGIN]) if ORIGIN in given else Origin(f"Item {number} of patches")
    options = expand_shorthand({name: value for name, value in given.items() if name != ORIGIN})
    validated, refused = _validated(options)
    faults = [origin.error(problem, option) for option, problem in refused]
    try:
        spec = read_spec(validated)
        for target in spec.targets if prunes else ():
            refuse_self_defeating(target.selection, target.patch)
    except InvalidSpec as error:
        spec = error.spec
        advice = {"patch_name": " Without patch_name, it is the name of the file." * origin.is_file}
        # What a document seems to lack may be in an option that was refused.
        found = (it for it in error.faults if not refused or it.option in _JUDGED_ALONE)
        faults += [origin.error(msg + advice.get(option, ""), option, index) for option, msg, index in found]
    except PatchworkError as error:
        faults.append(origin.error(error.msg))
    return SetDocument(spec, origin), faults


def _validated(options: Options) -> tuple[Options, list[tuple[str | None, str]]]:
    """Return the options that Ansible takes, in their types, and why it refuses each of the others."""
    refused: list[tuple[str | None, str]] = [(name, _about_unknown(name)) for name in options if name not in OPTIONS]
    known = {name: value for name, value in options.items() if name in OPTIONS}
    checked = _VALIDATOR.validate(known)
    if checked.error_messages:
        for message in checked.error_messages:
            refused.append((_option_at_fault(known, message), f"{message.rstrip('.')}. Correct that option."))
        rest = {name: value for name, value in known.items() if not _errors_of(name, value)}
        checked = _VALIDATOR.validate({"patch_name": "any", **rest})
    return checked.validated_parameters, refused


def _about_unknown(name: str) -> str:
    if name in CONNECTION_OPTIONS:
        return f"{name} is a connection option, and a set has one connection. Give it to the set's own task."
    if name in ("apiVersion", "metadata", "spec", "data"):
        return (
            f"{name} is a field of a manifest, and not an option of k8s_ssa_patch. Put the manifest under definition."
        )
    hint = did_you_mean(name, OPTIONS) or " Write only that task's options here."
    return f"k8s_ssa_patch has no option {name}.{hint}"


def _option_at_fault(options: Options, message: str) -> str | None:
    """The one that gives the same error by itself."""
    return next((name for name, value in options.items() if message in _errors_of(name, value)), None)


def _errors_of(name: str, value: object) -> list[str]:
    return list(_VALIDATOR.validate({"patch_name": "any", name: value}).error_messages)
