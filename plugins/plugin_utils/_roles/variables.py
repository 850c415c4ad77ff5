"""Check a role's variables against its argument spec, more strictly than Ansible does."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._errors import PatchworkError
from ...module_utils._quantity import parse_quantity

Variables = dict[str, Any]
Spec = Mapping[str, Mapping[str, Any]]

_EMPTY = {"str": str, "raw": str, "list": list, "dict": dict}
_LIKENESS = 0.75
# These look like `args`, and are words of Ansible's own that people use in their variables.
_NOT_MISSPELLINGS = ("vars", "tags")


def checked(given: Variables, spec: Spec) -> Variables:
    """Every variable of `spec`, in its type. One that is blank or left out has its default, or is empty."""
    given = {name: value for name, value in given.items() if value not in (None, "", [], {})}
    for name, option in spec.items():
        if name in given:
            given[name] = _one_item_as_list(given[name], option)
            _check_text(given[name], option, name)
        elif option.get("required"):
            raise PatchworkError(f"{name} is required, and may not be blank. Give it a value.")
    result = ArgumentSpecValidator(spec).validate(given)
    if result.error_messages:
        raise PatchworkError(f"{result.error_messages[0].rstrip('.')}. Correct that variable.")
    values = result.validated_parameters
    return {name: _settled(values[name], option) for name, option in spec.items()}


def refuse_misspellings(
    names: Collection[str], known: Iterable[str], prefix: str = "", ambient: Collection[str] = ()
) -> None:
    """A misspelt variable is one left out, and what is left out is undone. `ambient` names are not meant for us."""
    real = [name[len(prefix) :] for name in known]
    words = [name[len(prefix) :] for name in names if name.startswith(prefix)]
    for word in words:
        is_right = word in real or word in _NOT_MISSPELLINGS or prefix + word in ambient
        meant = None if is_right else _resembled(word, real)
        if meant and not _feeds(word, meant, words):
            raise PatchworkError(
                f"There is no variable {prefix}{word}. Did you mean {prefix}{meant}? "
                "If it is one of your own, rename it."
            )


def _feeds(word: str, real: str, defined: Collection[str]) -> bool:
    """Whether it is the user's own source for a variable that is set too, as `names` or `image_tag` may be."""
    is_set = real in defined or (real == "name" and "label_selectors" in defined)
    return is_set and (word == f"{real}s" or word.startswith(f"{real}_"))


def require_text(value: Any, where: str) -> None:
    if value is None:
        raise PatchworkError(f"{where} has no value. Give it one, or leave it out.")
    if isinstance(value, (dict, list)):
        raise PatchworkError(f"{where} must be text, not a {type(value).__name__}. Check its indentation.")
    if not isinstance(value, str):
        raise PatchworkError(f"{where} must be text, but YAML read it as {value}. Put quotes around it.")


def require_texts(variables: Variables, role: str, *names: str) -> None:
    """The values of these maps are all text."""
    for name in names:
        for key, value in variables[name].items():
            require_text(value, f"{role}_{name}.{key}")


def require_quantities(quantities: Mapping[str, Any], where: str) -> None:
    for key, value in quantities.items():
        try:
            parse_quantity(str(value))
        except ValueError:
            raise PatchworkError(f"{where}.{key} must be a quantity. Write it like 2, 250m or 80Gi.") from None


def _one_item_as_list(value: Any, option: Mapping[str, Any]) -> Any:
    """Ansible would cut --feature-gates=A=true,B=true at its comma."""
    return [value] if isinstance(value, str) and option.get("elements") == "str" else value


def _check_text(value: Any, option: Mapping[str, Any], where: str) -> None:
    """Ansible would turn the number that YAML made of 1.10 into the text 1.1."""
    if option["type"] == "str":
        require_text(value, where)
    elif option["type"] == "list" and isinstance(value, list):
        for index, item in enumerate(value):
            _check_text(item, {**option, "type": option["elements"]}, f"{where}[{index}]")
    elif option["type"] == "dict" and isinstance(value, dict):
        for name, inner in option.get("options", {}).items():
            if name in value:
                _check_text(value[name], inner, f"{where}.{name}")


def _settled(value: Any, option: Mapping[str, Any]) -> Any:
    """Without the nulls that Ansible puts in, so that a playbook can hand the value on to its role."""
    if value is None:
        return _EMPTY[option["type"]]()
    if "options" in option:
        return [{key: inner for key, inner in item.items() if inner is not None} for item in value]
    return value


def _resembled(word: str, real: list[str]) -> str | None:
    by_letters = {_letters(name): name for name in real}
    letters = _letters(word)
    near = [by_letters[match] for match in difflib.get_close_matches(letters, by_letters, 1, _LIKENESS)]
    shuffled = [name for name in real if sorted(_letters(name)) == sorted(letters)]
    cut_short = [name for name in real if name.startswith(f"{word}_")]
    return next(iter(cut_short + near + shuffled), None)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
