"""The same task compiles to the same policy. A change would rewrite every stored policy at its next run.

After a change that is meant, run these tests with GOLDEN=write, and read the difference.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.integration.enforce.steps import FOUR_EDITS, policies
from tests.support.gadgets import gadget
from tests.support.objects import POD, container, labels, node, simple, workload

SPACE = "golden"
PARTS = [{"name": "left", "value": "l"}, {"name": "right", "value": "r"}]
CASES = {
    "four-edits": (workload(SPACE), FOUR_EDITS),
    "every-container": (
        workload(SPACE, "web", "Deployment"),
        {
            "definition": container("*", resources={"limits": {"cpu": "1"}}),
            "remove": [f"{POD}/containers/*/env/name=S"],
            "name": None,
            "label_selectors": ["app in (web,api)", "!canary"],
        },
    ),
    "custom-resource": (
        gadget(SPACE, size="small", zones=["a"], parts=PARTS, free={"ratio": 0.5}),
        {
            "definition": {"spec": {"zones": ["b"], "parts": [{"name": "left", "port": 1}], "free": {"ratio": 0.25}}},
            "remove": ["/spec/parts/name=right", "/spec/size"],
            "reason": "It has a reason.",
        },
    ),
    "long-text": (simple("ConfigMap", SPACE, data={"file": "old"}), {"definition": {"data": {"file": "line\n" * 300}}}),
    "conditions": (
        workload(SPACE, "hotfix"),
        {
            "definition": container(image="ours:1", env=[{"name": "FIX", "value": "1"}]),
            "only_while": [{"path": f"{POD}/containers/name=app/image", "prefix": "vendor/agent:1"}],
            "expires": "2999-01-01",
        },
    ),
    "images": (workload(SPACE, "mirrored"), {"images": [{"from": "docker.io", "to": "mirror.example/hub"}]}),
    "cluster-scoped": (
        node("golden"),
        {"definition": labels(zone="b"), "name": None, "field_selectors": ["metadata.name=golden"]},
    ),
}


@pytest.fixture
def unique():
    return "golden"


@pytest.mark.parametrize("name", CASES)
def test_the_policy_is_as_it_was(api, gadgets, unique, enforce, name):
    manifest, options = CASES[name]
    api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SPACE}})
    enforce(api.apply(manifest), **options)
    stored = [
        {"name": each["metadata"]["name"], "annotations": each["metadata"]["annotations"], "spec": each["spec"]}
        for each in policies(api, unique)
    ]
    api.delete(manifest)
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "2000-01-01T00:00:00Z", json.dumps(stored, indent=1)) + "\n"
    path = Path(__file__).parent / "golden" / f"{name}.json"
    if os.environ.get("GOLDEN") == "write":
        path.write_text(text)
    assert text == path.read_text()
