"""The undo record: what this release stored stays readable, and a bad one stops the task before any write."""

import json
import random
from pathlib import Path

import pytest

from tests.support import objects
from tests.support.objects import container, labels, simple, state

FIXTURES = sorted((Path(__file__).parent / "records").glob("format-*.json"))
STORED = [
    pytest.param(case, id=f"{file.stem}: {case['about']}") for file in FIXTURES for case in json.loads(file.read_text())
]


@pytest.mark.usefixtures("widgets")
@pytest.mark.parametrize("case", STORED)
def test_objects_as_a_release_left_them_are_read_and_undone(api, namespace, patch, undo, info, case):
    """Never edit a fixture. A new format gets a new file."""
    stored = {**case["stored"], "metadata": {**case["stored"]["metadata"], "namespace": namespace}}
    api.create(stored)
    api.patch(stored, [{"op": "add", "path": "/metadata/managedFields", "value": stored["metadata"]["managedFields"]}])
    listed = info(**objects.target(stored))["objects"][0]["patches"]
    # A later release may add keys.
    assert [{key: each[key] for key in case["patches"][0]} for each in listed] == case["patches"]
    for options in case["settled"]:
        assert not patch(stored, **options)["changed"]
    for found in case["patches"]:
        assert undo(stored, found["patch_name"])["changed"]
    if case["undone"] is None:
        assert api.get(stored) is None
    else:
        assert state(api.get(stored)) == state(
            {**case["undone"], "metadata": {**case["undone"]["metadata"], "namespace": namespace}}
        )


def test_there_is_a_fixture_for_the_format_that_is_written(daemon_set, patch):
    written = objects.record(patch(daemon_set, labels(a="b"))["result"], "p")["format"]
    assert f"format-{written}" in [file.stem for file in FIXTURES]


DAMAGE = {
    "not JSON": lambda record: "{oops",
    "not an object": lambda record: "[]",
    "no edits": lambda record: json.dumps({name: value for name, value in record.items() if name != "edits"}),
    "unknown edit": lambda record: json.dumps({**record, "edits": [{"op": "launch", "path": ["spec"]}]}),
    "bad path": lambda record: json.dumps({**record, "edits": [{"op": "set", "path": ["spec", None]}]}),
    "bad owner": lambda record: json.dumps({**record, "owed": [{"manager": 1, "paths": [["spec"]]}]}),
    "deep": lambda record: "[" * 100_000,
    "bad packing": lambda record: json.dumps({**record, "packed": "bm90IHpsaWI="}),
    "bad expression": lambda record: json.dumps(
        {**record, "edits": [{"op": "set", "path": ["spec", ["block", ["a"], None, "(", 0, 1]]}]}
    ),
    "newer feature": lambda record: json.dumps({**record, "needs": ["time travel"]}),
    "newer": lambda record: json.dumps({**record, "format": 99, "edits": "of a new kind"}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_newer_record_is_an_error_and_nothing_is_written(api, daemon_set, force, undo, info, damage):
    record = objects.record(force(daemon_set, container(image="ours:1"))["result"], "p")
    damaged = api.patch(
        daemon_set, {"metadata": {"annotations": {"patchwork.kube/p": DAMAGE[damage](record)}}}, "editor"
    )
    advice = "Upgrade patchwork.kube" if "newer" in damage else "kubectl annotate <object> patchwork.kube/p-"
    assert advice in undo(daemon_set, fails=True)["msg"]
    assert advice in force(daemon_set, container(image="ours:2"), fails=True)["msg"]
    assert advice in force(daemon_set, container(image="ours:2"), "other", fails=True)["msg"]
    assert api.get(daemon_set) == damaged
    listed = info(**objects.target(daemon_set))
    assert advice in listed["warnings"][0]
    assert not listed["objects"][0]["patches"][0]["intact"]


def test_without_its_record_a_patch_can_only_be_released(api, daemon_set, force, patch, undo):
    force(daemon_set, container(image="ours:1"))
    before = api.patch(daemon_set, {"metadata": {"annotations": {"patchwork.kube/p": None}}})
    assert "state: released" in undo(daemon_set, fails=True)["msg"]
    assert api.get(daemon_set) == before
    patch(daemon_set, state="released")
    assert objects.app_of(api.get(daemon_set))["image"] == "ours:1"
    assert list(objects.owners(api.get(daemon_set))) == [("vendor", "Apply")]


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_record_that_does_not_fit_fails_before_writing(api, namespace, force, check_mode):
    settings = api.create(simple("ConfigMap", namespace, data={"big": random.Random(1).randbytes(300_000).hex()}))
    assert "does not fit" in force(settings, {"data": {"big": "small"}}, check_mode=check_mode, fails=True)["msg"]
    assert api.get(settings) == settings


def test_check_mode_shows_what_a_tampered_record_would_write(api, daemon_set, force, undo):
    text = force(daemon_set, container(image="ours:1"))["result"]["metadata"]["annotations"]["patchwork.kube/p"]
    api.patch(
        daemon_set, {"metadata": {"annotations": {"patchwork.kube/p": text.replace("vendor/agent:1", "planted:1")}}}
    )
    assert undo(daemon_set, check_mode=True)["objects"][0]["changes"][0]["value"] == "planted:1"


def test_a_secrets_backup_as_a_release_left_it_is_restored(api, namespace, undo):
    case = json.loads((Path(__file__).parent / "records/secret-backup-1.json").read_text())
    for obj in case.values():
        obj["metadata"]["namespace"] = namespace
    stored, backup = api.create(case["stored"]), api.create(case["backup"])
    api.patch(
        stored, [{"op": "add", "path": "/metadata/managedFields", "value": case["stored"]["metadata"]["managedFields"]}]
    )

    undo(stored)

    assert (state(api.get(stored)), api.get(backup)) == (state(case["undone"]), None)
