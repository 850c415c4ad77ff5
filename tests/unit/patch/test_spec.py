"""A spec is made and checked with no Ansible and no server."""

import subprocess
import sys

import pytest

from plugins.module_utils._patch.model.selection import Selection
from plugins.module_utils._patch.read_spec import InvalidSpec, read_spec
from plugins.module_utils._patch.spec import PatchSpec

VALID = {"patch_name": "p", "kind": "ConfigMap", "name": "settings", "definition": {"data": {"a": "b"}}}


def faults(**options):
    with pytest.raises(InvalidSpec) as refusal:
        read_spec({**VALID, **options})
    return refusal.value.faults


def test_what_is_left_out_has_its_default():
    spec = read_spec(VALID)
    (target,) = spec.targets
    assert spec == PatchSpec("p", (target,))
    assert (target.kind, target.selection, target.patch.body) == (
        "ConfigMap",
        Selection("settings"),
        VALID["definition"],
    )


def test_every_fault_is_listed_with_its_option():
    found = faults(
        patch_name="not valid",
        wait_timeout=-1,
        force_from=[" "],
        remove=["no-slash", "/kind"],
        definition=[{"data": {"a": None}}, {"data": {"b": None}}],
        label_selectors=["app=web"],
    )
    options = ["patch_name", "wait_timeout", "force_from", "remove", "remove", "definition", "kind", "definition"]
    assert [fault.option for fault in found] == options


@pytest.mark.parametrize("kind", ["Secret", "secrets", "SecretPatch", None])
def test_no_fault_names_a_path_inside_a_secrets_value(kind):
    found = faults(kind=kind, definition={"stringData": {"token": {"abc123": None}}})
    assert "abc123" not in str(found)


def test_reading_a_spec_imports_neither_ansible_nor_a_client():
    script = (
        "import sys; from plugins.module_utils._patch.read_spec import read_spec; "
        f"print(read_spec({VALID}).name, sorted({{'ansible', 'kubernetes', 'urllib3'}} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "p []\n"
