"""What a policy knows about a kind, from the table and from a schema."""

import pytest

from plugins.module_utils._fields.schema import Schema
from plugins.module_utils._fields.segments import Key
from plugins.module_utils._patch.policy.kinds import facts_of
from plugins.module_utils._patch.policy.scope import Scope

APP = Key((("name", "app"),))


@pytest.mark.parametrize(
    ("api_version", "kind", "fields", "path", "cannot_change"),
    [
        ("v1", "Pod", {}, ("spec", "containers", APP, "env"), True),
        ("v1", "Pod", {}, ("spec", "containers", APP, "image"), False),
        ("v1", "Pod", {}, ("metadata", "labels", "a"), False),
        ("batch/v1", "Job", {}, ("spec", "template", "metadata"), True),
        ("batch/v1", "Job", {}, ("spec", "parallelism"), False),
        ("apps/v1", "StatefulSet", {}, ("spec", "serviceName"), True),
        ("apps/v1", "StatefulSet", {}, ("spec", "template", "spec"), False),
        ("apps/v1", "Deployment", {}, ("spec",), True),
        ("v1", "ConfigMap", {}, ("data", "a"), False),
        ("v1", "ConfigMap", {"immutable": True}, ("data", "a"), True),
        ("example.com/v1", "Pod", {}, ("spec", "size"), False),
    ],
)
def test_what_cannot_change(api_version, kind, fields, path, cannot_change):
    assert facts_of(api_version, kind).cannot_change(fields, path) == cannot_change


@pytest.mark.parametrize(
    ("rule", "limited"),
    [
        ("self == oldSelf", ["disk", "disk.size", "zone"]),
        ("self.zone == oldSelf.zone", ["zone"]),
        ("self.disk.size >= oldSelf.?disk.size.orValue(0)", ["disk", "disk.size"]),
        ("has(self.disk) == has(oldSelf.disk)", ["disk"]),
        ("!oldSelf.hasValue() || self.zone == oldSelf.value().zone", ["zone"]),
        ("self.zone != 'a'", []),
    ],
)
def test_the_fields_that_a_transition_rule_limits(rule, limited):
    spec = {
        "properties": {"zone": {}, "disk": {"properties": {"size": {}}}},
        "x-kubernetes-validations": [{"rule": rule}],
    }
    schema = Schema({}, {"properties": {"spec": spec}})
    assert [
        it for it in ("disk", "disk.size", "zone") if schema.has_transition_rule(("spec", *it.split(".")))
    ] == limited


@pytest.mark.parametrize(
    ("one", "other", "may_overlap"),
    [
        ("a>3", "a<3", False),
        ("a>3", "a<4", False),
        ("a>3", "a<5", True),
        ("a>3", "a=2", False),
        ("a>3", "a!=4", True),
        ("a>3", "!a", False),
        ("a>3", "b<3", True),
    ],
)
def test_ranges_that_can_meet(one, other, may_overlap):
    first, second = (Scope.of("", "pods", None, None, labels, None) for labels in (one, other))
    assert first.may_overlap(second) == may_overlap
