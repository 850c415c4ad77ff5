"""k8s_ssa_info: who owns what, and which patches hold."""

from unittest.mock import ANY

import pytest

from tests.support import objects
from tests.support.objects import CONTAINER, POD, container, labels, simple, target, workload


def test_it_says_who_owns_each_field(daemon_set, force, info):
    force(daemon_set, container(image="ours:1"))
    (found,) = info(**target(daemon_set))["objects"]
    fields = {entry["manager"]: entry["fields"] for entry in found["managers"]}
    assert f"{CONTAINER}/image" in set(fields["patchwork/p"]) - set(fields["vendor"])
    assert f"{POD}/tolerations" in fields["vendor"]
    assert found["object"] is None


def test_it_says_which_fields_of_a_patch_have_been_overwritten(api, namespace, daemon_set, force, info):
    force(daemon_set, {**container(image="ours:1"), **labels(team="gpu")})
    fields = ["/metadata/labels/team", f"{CONTAINER}/image"]
    whole = {"patch_name": "p", "subresource": None, "fields": fields, "overwritten": [], "intact": True}
    whole |= {"reason": None, "applied_by": "admin", "applied_at": ANY, "enforced": False, "held_back": []}
    whole |= {"status": "intact", "msg": "", "expires": None}
    held_back = [{"field": fields[1], "value": "vendor/agent:1", "certain": True}]
    assert info(**target(daemon_set))["objects"][0]["patches"] == [{**whole, "held_back": held_back}]
    api.apply(workload(namespace, image="vendor/agent:2"), force=True)
    assert info(**target(daemon_set))["objects"][0]["patches"] == [
        {
            **whole,
            "overwritten": fields[1:],
            "intact": False,
            "status": "overwritten",
            "msg": f"vendor overwrote {fields[1]}.",
        }
    ]


@pytest.mark.usefixtures("widgets")
def test_it_finds_a_patch_on_any_kind_from_metadata_lists(api, namespace, unique, proxy, patch, info):
    made = [simple("ConfigMap", namespace), objects.node(unique), objects.widget(namespace)]
    for each in made:
        patch(api.create(each), labels(a="b"), unique)
    patch(made[0], labels(c="d"), "other")
    found = info(patch_name=unique, host=proxy.url)["objects"]
    assert [(each["kind"], [entry["patch_name"] for entry in each["patches"]]) for each in found] == [
        (each["kind"], [unique]) for each in made
    ]
    assert all(
        "PartialObjectMetadataList" in request.headers["Accept"]
        for request in proxy.requests
        if "limit=" in request.path
    )
    assert [each["kind"] for each in info(patched_only=True, namespace=namespace)["objects"]] == ["ConfigMap", "Widget"]


def test_it_warns_of_kinds_that_it_may_not_list(namespace, info):
    result = info(patched_only=True, namespace=namespace, impersonate_user="nobody")
    assert result["objects"] == []
    assert "Secret" in result["warnings"][0]


def test_it_lists_a_kind_with_or_without_the_unpatched(api, namespace, patch, info):
    maps = [api.create(simple("ConfigMap", namespace, name)) for name in "ab"]
    patch(maps[1], labels(a="b"))
    assert [each["name"] for each in info(kind="cm", namespace=namespace)["objects"]] == ["a", "b"]
    assert [each["name"] for each in info(kind="cm", namespace=namespace, patched_only=True)["objects"]] == ["b"]
    assert info(kind="cm", namespace=namespace, name="missing")["objects"] == []
    assert "Set kind" in info(fails=True)["msg"]
