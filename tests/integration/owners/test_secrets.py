"""A Secret's old values are kept in a second Secret, and nowhere else."""

import itertools
import json

import pytest

from plugins.module_utils._tasks import k8s_ssa_info, patch_scan
from tests.support import objects
from tests.support.objects import encode
from tests.support.owners import HELM_3, KUBECTL, Owner, next_second
from tests.support.tasks import run_task

OLD = {"token": encode("old-hunter2"), "gone": encode("gone-hunter2"), "kept": encode("kept-hunter2")}
CHANGE = {"definition": {"stringData": {"token": "new-hunter2"}}, "remove": ["/data/gone"]}


@pytest.fixture
def secret(api, namespace):
    return api.apply(objects.simple("Secret", namespace, data=OLD))


@pytest.fixture
def backups(api, namespace):
    return lambda: [each for each in api.list("v1", "Secret", namespace) if each["type"] == "patchwork.kube/backup"]


def test_undo_restores_from_a_backup_that_the_secret_owns(cluster, api, secret, backups, force, undo):
    results = [force(secret, check_mode=True, diff=True, **CHANGE)]
    assert backups() == []
    results.append(force(secret, diff=True, **CHANGE))

    (backup,) = backups()
    assert backup["data"] == {"token": OLD["token"], "gone": OLD["gone"]}
    assert [owner["uid"] for owner in backup["metadata"]["ownerReferences"]] == [secret["metadata"]["uid"]]
    assert not force(secret, **CHANGE)["changed"]
    results += [api.get(secret)["metadata"], run_task(k8s_ssa_info.TASK, cluster, **objects.target(secret))]
    results += [run_task(patch_scan.TASK, cluster, fails=None), undo(secret, diff=True, check_mode=True)]
    assert backups() == [backup]
    results.append(undo(secret, diff=True))
    assert (objects.state(api.get(secret)), backups(), results[-1]["warnings"]) == (objects.state(secret), [], [])
    assert [value for value in ("hunter2", *OLD.values(), encode("new-hunter2")) if value in json.dumps(results)] == []


def test_release_deletes_the_backup_and_a_new_key_needs_none(api, secret, backups, force, patch):
    force(secret, {"stringData": {"more": "1"}})
    assert backups() == []
    patched = force(secret, **CHANGE)["result"]

    patch(secret, state="released")

    assert (backups(), api.get(secret)["data"].keys()) == ([], patched["data"].keys())


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_patches_of_one_key_are_undone_in_any_order(api, secret, backups, force, undo, order):
    for name in "ab":
        force(secret, {"stringData": {"token": name}}, patch_name=name)

    undo(secret, patch_name=order[0])
    assert api.get(secret)["data"]["token"] == encode(order[1])
    undo(secret, patch_name=order[1])

    assert (objects.state(api.get(secret)), backups()) == (objects.state(secret), [])


@pytest.mark.parametrize("way", [HELM_3, KUBECTL])
def test_a_value_that_the_owner_has_adopted_stays(cluster, api, namespace, backups, force, undo, way):
    owner, manifest = Owner(cluster, way, namespace), objects.simple("Secret", namespace, data=OLD)
    assert owner.write(manifest)
    force(manifest, **CHANGE)
    next_second()
    assert owner.write(later := {**manifest, "data": {"token": encode("new-hunter2"), "kept": OLD["kept"]}})

    undo(manifest)

    assert (api.get(manifest)["data"], backups()) == (later["data"], [])


def test_a_backup_that_cannot_be_stored_stops_the_write(api, secret, proxy, backups, force, undo):
    forbidden = (403, {"kind": "Status", "reason": "Forbidden", "message": "secrets is forbidden"})
    proxy.rule = lambda request: forbidden if "/secrets/patchwork-" in request.path else None

    for check_mode in (True, False):
        refused = force(secret, host=proxy.url, fails=True, check_mode=check_mode, **CHANGE)
        assert ("secret_backup: false" in refused["msg"], api.get(secret)) == (True, secret)

    force(secret, host=proxy.url, secret_backup=False, **CHANGE)
    assert undo(secret, host=proxy.url)["warnings"]
    assert (api.get(secret)["data"], backups()) == ({"token": encode("new-hunter2"), "kept": OLD["kept"]}, [])


def test_without_its_backup_undo_fails_and_release_works(api, secret, backups, force, patch, undo):
    force(secret, **CHANGE)
    api.delete(*backups())
    before = api.get(secret)

    assert "state: released" in undo(secret, fails=True)["msg"]

    assert api.get(secret) == before
    assert patch(secret, state="released")["changed"]


def test_a_task_that_is_killed_after_any_write_is_mended_by_running_it_again(api, secret, proxy, backups, force, undo):
    killed = (500, {"kind": "Status", "message": "killed"})
    for writes in itertools.count(1):
        were_cut = []
        for task in (lambda **more: force(secret, **CHANGE, **more), lambda **more: undo(secret, **more)):
            proxy.requests.clear()
            proxy.rule = lambda _request, limit=writes: killed if len(proxy.writes) > limit else None
            were_cut.append(task(host=proxy.url, fails=None).get("failed"))
            task()
        assert (objects.state(api.get(secret)), backups()) == (objects.state(secret), [])
        if not any(were_cut):
            break
    assert writes > 1
