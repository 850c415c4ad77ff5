"""Random sets on one workload: to store their patches in one write must give the same as to store them one by one."""

import copy
import difflib
import json
import random
import re
import uuid

from plugins.module_utils._tasks import k8s_ssa_patch, k8s_ssa_patch_set
from tests.support import histories, objects, owner_cases, render_histories
from tests.support.command import as_yaml
from tests.support.sets import inventory_object
from tests.support.tasks import run_task

_MIRROR = {"images": [{"from": "docker.io", "to": "mirror.example/hub"}]}


def _draw(chance, namespace):
    """Return a manifest, and two versions of a set for it."""
    if chance.random() < 0.6:
        draws = [render_histories.awkward(chance, namespace, "DaemonSet") for _draw in range(4)]
        obj, choices = draws[0][0][0], [options for _manifests, patches in draws for options in patches]
    else:
        obj = owner_cases.MANIFESTS["DaemonSet"](namespace, "agent")
        choices = [copy.deepcopy(slot.options(obj)) for slot in owner_cases.SLOTS["DaemonSet"]]
    choices = [render_histories.aimed(chance, options, obj) for options in (*choices, _MIRROR)]
    for options in choices:
        options["force_conflicts"] = chance.random() < 0.9
    names = [f"{namespace}-{number}" for number in range(chance.randint(2, 4))]
    first = dict(zip(names, chance.sample(choices, len(names)), strict=True))
    return (
        obj,
        first,
        {name: chance.choice([options, *[chance.choice(choices)] * 2]) for name, options in first.items()},
    )


def _what_it_says(result):
    fields = ("status", "changed", "failed", "held_back")
    patches = {
        patch["patch_name"]: {
            **{name: patch[name] for name in fields},
            "changes": [json.dumps(each["changes"]) for each in patch["objects"]],
        }
        for patch in result.get("patches", ())
    }
    return {"patches": patches, "warnings": sorted(result["warnings"])}


def _changes(result):
    return [[each["changes"] for each in patch["objects"]] for patch in result["patches"]]


def _owners(obj):
    """Count the patches as one owner. An apply gives a shared list to the last, and a JSON Patch gives it to all."""
    return sorted({re.sub(r"patchwork/[\w-]+", "patchwork", str(path)) for path in histories.owned(obj)})


def _history(cluster, seed, namespace, is_joint):
    """Yield what can be seen after each step. A patch that may wait for its target is always written alone."""
    chance, api = random.Random(seed), cluster.api
    manifest, first, second = _draw(chance, namespace)
    obj = chance.choice([api.apply, api.create])(manifest)

    def seen(step, **results):
        stored = api.get(obj)
        return {"step": step, "values": objects.values(stored, records=False), "owners": _owners(stored), **results}

    def run_set(patches, check_mode=False):
        alone = {} if is_joint else {"if_missing": "wait", "wait_timeout": 1}
        documents = [{"patch_name": name, **options, **alone} for name, options in patches.items()]
        state = {"patches": documents} if patches else {"state": "absent"}
        generation = api.get(obj)["metadata"]["generation"]
        result = run_task(
            k8s_ssa_patch_set.TASK,
            cluster,
            check_mode,
            fails=None,
            name=namespace,
            inventory_namespace=namespace,
            **state,
        )
        return result, api.get(obj)["metadata"]["generation"] - generation

    def undo(name):
        return run_task(k8s_ssa_patch.TASK, cluster, fails=None, patch_name=name, state="absent", **objects.target(obj))

    try:
        for patches in (first, second):
            predicted, _none = run_set(patches, check_mode=True)
            result, rollouts = run_set(patches)
            if is_joint and not result.get("failed"):
                assert _changes(predicted) == _changes(result), f"check mode: {predicted['msg']}"
            yield seen("the set", **_what_it_says(result))
            assert rollouts <= 1 or not is_joint or result.get("failed"), f"{rollouts} rollouts"
            if chance.random() < 0.3:
                api.apply(manifest, force=True)
        for name in chance.sample(list(first), chance.randint(0, len(first))):
            yield seen(f"the undo of {name}", warnings=undo(name)["warnings"])
        if is_joint:
            run_set({})
        else:
            for name in reversed(first):
                undo(name)
        yield seen("the end")
    finally:
        api.delete(obj)
        api.delete(inventory_object(namespace, namespace))


def check(cluster, seed):
    namespace = f"t-{uuid.uuid4().hex[:10]}"
    cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    try:
        joint, one_by_one = (list(_history(cluster, seed, namespace, is_joint)) for is_joint in (True, False))
        for ours, theirs in zip(joint, one_by_one, strict=True):
            texts = (as_yaml(side).splitlines() for side in (theirs, ours))
            assert ours == theirs, "\n".join([f"after {ours['step']}", *difflib.unified_diff(*texts, lineterm="")])
    except AssertionError as error:
        _manifest, *sets = _draw(random.Random(seed), namespace)
        error.add_note(f"seed {seed}\n{as_yaml(*sets)}")
        raise
