"""The deciding is pure, so it can be followed with no server."""

import pytest

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._fields import ownership
from plugins.module_utils._fields.document import Document
from plugins.module_utils._fields.flags import Flag, FlagName
from plugins.module_utils._fields.placement import new_index
from plugins.module_utils._fields.pointer import Pointer
from plugins.module_utils._fields.rendering import render
from plugins.module_utils._fields.segments import Key, Value
from plugins.module_utils._patch.model import record
from plugins.module_utils._patch.model.edits import SetField
from plugins.module_utils._patch.model.intent import Patch
from plugins.module_utils._patch.model.live import Live
from plugins.module_utils._patch.plan import outcome, proof, writes
from plugins.module_utils._patch.plan.conflicts import Conflicted
from plugins.module_utils._patch.plan.draft import Draft, RetryHints
from plugins.module_utils._patch.plan.state import State

VENDOR = {"manager": "vendor", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}
LIVE = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {
        "name": "a",
        "uid": "u",
        "resourceVersion": "7",
        "managedFields": [{**VENDOR, "fieldsV1": {"f:data": {"f:k": {}}}}],
    },
    "data": {"k": "theirs"},
}
OURS = {**VENDOR, "manager": "patchwork/p", "fieldsV1": {"f:data": {"f:k": {}}}}
REPLY = {**LIVE, "metadata": {**LIVE["metadata"], "managedFields": [OURS]}, "data": {"k": "ours"}}


def draft(force):
    patch = Patch("p", {"data": {"k": "ours"}}, force=force)
    return Draft(Live.read(LIVE, "p"), patch, lambda _base: [SetField(("data", "k"), "ours")], RetryHints())


def test_a_forced_value_is_one_guarded_apply_with_the_old_value_in_its_record():
    write = outcome.finish(draft(force=True), True, REPLY).write
    assert (write.verb, write.body["data"]) == (writes.APPLY, {"k": "ours"})
    assert write.body["metadata"].items() >= {"uid": "u", "resourceVersion": "7"}.items()
    assert '"was":"theirs"' in write.body["metadata"]["annotations"]["patchwork.kube/p"]
    assert LIVE["data"] == {"k": "theirs"}


def test_without_force_it_is_a_conflict():
    with pytest.raises(Conflicted, match="/data/k is owned by vendor"):
        outcome.finish(draft(force=False), True, REPLY)


def stored_with(kept):
    return writes.compose(REPLY, {**REPLY, "metadata": {"name": "a"}}, {"p": record.dump(kept, REPLY)})


def test_the_proof_corrects_a_record_whose_undo_would_go_wrong():
    forgetful, unpatched = record.Record("v1", 1, ()), State.of(Live.read(LIVE, "p"))
    assert proof.faults(stored_with(forgetful), "p", unpatched)
    proven = proof.proven(forgetful, "p", stored_with, unpatched)
    assert '"op":"correction","path":["data","k"],"value":"ours","was":"theirs"' in record.dump(proven, REPLY)
    assert not proof.faults(stored_with(proven), "p", unpatched)


def test_a_record_that_cannot_be_corrected_fails_and_names_the_field():
    forgetful, unpatched = record.Record("v1", 1, ()), State.of(Live.read(LIVE, "p"))
    with pytest.raises(PatchworkError, match="An undo could not restore /data/k"):
        proof.proven(forgetful, "p", lambda _corrected: stored_with(forgetful), unpatched)


def test_managed_fields_survive_reading_and_writing():
    fields = {
        "f:spec": {"f:ports": {'k:{"port":53,"protocol":"TCP"}': {".": {}, "f:port": {}}}, "f:set": {'v:"a"': {}}}
    }
    obj = {"metadata": {"managedFields": [{**VENDOR, "time": "2026-01-02T03:04:05Z", "fieldsV1": fields}]}}
    assert ownership.write(ownership.Ownership(ownership.read(obj)), obj) == obj["metadata"]["managedFields"]


@pytest.mark.parametrize(
    ("path", "text", "place"),
    [
        (("a/b~c",), "/a~1b~0c", ("a/b~c",)),
        (("ports", Key((("port", 53), ("protocol", "TCP")))), "/ports/port=53,protocol=TCP", ("ports", 1)),
        (("args", Value.of("--in=a/b,c=d")), "/args/=--in=a~1b,c=d", ("args", 0)),
        (("args", FlagName("--v")), "/args/flag=--v", ("args", FlagName("--v"))),
        (("args", Flag(("--v", "2"))), "/args/=--v 2", ("args", Flag(("--v", "2")))),
        (("ports", 0, "port"), "/ports/0/port", ("ports", 0, "port")),
        (("ports", Key((("port", 80),))), "/ports/port=80", None),
    ],
)
def test_a_rendered_pointer_finds_its_place(path, text, place):
    obj = {
        "a/b~c": 1,
        "ports": [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}],
        "args": ["--in=a/b,c=d", "--v", "2"],
    }
    assert render(path) == text
    assert Pointer.parse(text).locate_all(Document(obj)) == ([place] if place else [])


@pytest.mark.parametrize(("reference", "index"), [(["b", "gone", "c"], 1), (["c", "b"], 2), (["b", "a", "c"], 0)])
def test_a_new_item_goes_where_the_reference_has_it(reference, index):
    path = ("list", Value.of("b"))
    assert new_index(Document({"list": ["a", "c"]}), path, [Document({"list": reference})], None) == index
