# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _patch_options
short_description: The variables of the patch reports, cleaned for their tasks
version_added: 0.2.0
author:
  - The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the playbooks C(patch_set) and C(patch_report). Do not use it yourself, because it changes with them.
  - Drops blank answers, reads lists and booleans from text, and makes paths absolute.
options:
  _input:
    description: The variables by name.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Clean two answers
  ansible.builtin.debug:
    msg: "{{ {'contexts': 'east, west', 'report_path': ''} | patchwork.kube._patch_options }}"
"""

RETURN = r"""
_value:
  description: The variables that have a value, or only C(refusal) with what is wrong.
  type: dict
"""

import os
from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import PatchworkError
from ..module_utils._sets.inventory import check_set_name
from ..plugin_utils._controller import as_text
from ..plugin_utils._reports.answers import WORDS, Options, absolute, cleaned
from ..plugin_utils._roles.answers import extra_variables, refuse_wrong_names


def patch_options(answers: Mapping[str, Any]) -> Any:
    try:
        return as_text(_options(answers))
    except PatchworkError as error:
        return as_text({"refusal": error.msg})


def _options(answers: Mapping[str, Any]) -> Options:
    refuse_wrong_names(sorted(extra_variables()), answers)
    options = cleaned(answers, ("prune", "fail_on_drift"), {"optional_kinds": WORDS})
    if "set_name" in answers:
        if "set_name" not in options:
            raise PatchworkError("set_name is required, and may not be blank. Give the name of the set.")
        check_set_name(str(options["set_name"]))
    if "src" in options:
        options["src"] = absolute(options["src"])
    # The page is written last, when the clusters may have been changed already.
    if "report_path" in options and not os.path.isdir(folder := os.path.dirname(options["report_path"])):
        raise PatchworkError(f"report_path is in {folder}, and no such folder exists. Make it first.")
    return options


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_patch_options": patch_options}
