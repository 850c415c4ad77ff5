"""Random sets: to render a manifest and create it must give the same object as to create it and run the set."""

import copy
import itertools
import json
import random
import re
import tempfile
import uuid
from pathlib import Path

import yaml

from plugins.module_utils._tasks.k8s_ssa_patch_set import TASK
from tests.support import enforce_cases, histories, history_cases, objects, owner_cases, upgrade_histories
from tests.support.api import Refused
from tests.support.command import as_yaml, patchwork, write_set
from tests.support.gadgets import GADGETS
from tests.support.history_cases import Oddity, Slot
from tests.support.tasks import run_task

# A create may give these fields any value, and an update may not change them.
_ONLY_ON_CREATE = re.compile(r"field is immutable|cannot change roleRef|may not change once set")
# Histories that run at once need different ones, from those that the server allocates last.
_NODE_PORTS = itertools.cycle(range(30003, 30085))


def awkward(chance, namespace, kind=None):
    """Return the manifests and the patches of one history, as each function below does."""
    kind = kind or chance.choice(list(history_cases.MANIFESTS))
    obj = history_cases.MANIFESTS[kind](namespace, namespace)
    if kind == "Service":
        obj["spec"]["ports"][0]["nodePort"] = next(_NODE_PORTS)
    choices, patches = [each for each in history_cases.CHOICES[kind] if isinstance(each, (Slot, Oddity))], []
    for _patch in range(chance.randint(1, 3)):
        options, places = {"definition": {}, "merge": [], "remove": []}, []
        for change in chance.sample(choices, chance.randint(1, 4)):
            if not any(histories.overlap(change.place, place) for place in places):
                places.append(change.place)
                if isinstance(change, Oddity):
                    histories.add_oddity(options, change)
                else:
                    histories.add_slot(options, change, chance.choice(["one", "one", "as is", "remove"]), obj)
        patches.append(options)
    if chance.random() < 0.3:
        after, slot = copy.deepcopy(obj), chance.choice([each for each in choices if isinstance(each, Slot)])
        history_cases.write(after, slot.path, slot.value("one"))
        patches += [{"json_patch": found}] if (found := list(histories.operations_between(obj, after, ()))) else []
    return [obj], chance.sample(patches, len(patches))


def _of_owners(chance, namespace):
    kind = chance.choice(list(owner_cases.MANIFESTS))
    obj = owner_cases.MANIFESTS[kind](namespace, "agent")
    patches = [copy.deepcopy(slot.options(obj)) for slot in chance.sample(owner_cases.SLOTS[kind], 3)]
    if kind == "ConfigMap":
        chance.choice(patches)["restart"] = [{"kind": "ds", "name": "agent"}]
    return [obj, *[objects.workload(namespace)] * (kind == "ConfigMap")], patches


def _of_any_shape(chance, namespace):
    case = chance.choice([enforce_cases.DaemonSetCase, enforce_cases.GadgetCase])(chance.random())
    return [case.manifest(namespace, "agent", is_first=chance.random() < 0.7)], [case.options()]


def _of_secrets(chance, namespace):
    def some(spell):
        return {key: spell(chance.choice(["one", "twö\n"])) for key in chance.sample("abcd", chance.randint(1, 2))}

    obj = objects.simple("Secret", namespace, data=some(objects.encode), stringData=some(str))
    definition = chance.choice([{"data": some(objects.encode)}, {"stringData": some(str)}])
    return [obj], [{"definition": definition}, {"remove": [f"/data/{chance.choice('abcd')}"]}][: chance.randint(1, 2)]


def _of_vendors(chance, namespace, vendors):
    obj, later = copy.deepcopy(chance.choice(vendors))
    obj["metadata"].update({"namespace": namespace} if "namespace" in obj["metadata"] else {"name": namespace})
    patches = dict(upgrade_histories.draw_patch(chance, obj, later) for _patch in range(3))
    mirror = {"images": [{"from": each, "to": f"mirror.example/{each}"} for each in ("quay.io", "registry.k8s.io")]}
    return [obj], [*patches.values(), *[mirror] * ("template" in obj.get("spec", {}))]


def vendors_objects(folder):
    """Return each object of each old.yaml and new.yaml, with the same object at the other release."""
    pairs = []
    for old in sorted(Path(folder).glob("*/old.yaml")):
        sides = [
            {(obj["kind"], obj["metadata"]["name"]): obj for obj in yaml.safe_load_all(file.read_text()) if obj}
            for file in (old, old.with_name("new.yaml"))
        ]
        for ours, theirs in (sides, sides[::-1]):
            pairs += [(obj, theirs.get(key, obj)) for key, obj in ours.items() if upgrade_histories.patchable(obj)]
    # These two cannot be made again under one name without their controllers.
    return [pair for pair in pairs if pair[0]["kind"] not in ("Namespace", "CustomResourceDefinition")]


def aimed(chance, options, obj):
    """Return the patch with its target, chosen in one of several ways, and sometimes with a condition."""
    target = objects.target(obj)
    labels = obj["metadata"].get("labels") or {}
    if "namespace" in target and chance.random() < 0.3:
        name, kind = target.pop("name"), target.pop("kind")
        ways = [{"all_objects": True}, {"field_selectors": [f"metadata.name={name}"]}, {"label_selectors": ["!other"]}]
        target.update({**chance.choice(ways), **chance.choice([{"kind": kind.lower()}, {"kinds": [kind]}])})
    if chance.random() < 0.25:
        test = chance.choice([{"absent": True}, {"value": labels.get("tier", "none")}, {"prefix": "sys"}])
        target["only_while"] = [{"path": "/metadata/labels/tier", **test}]
    return {**target, **options, "force_conflicts": True}


def _as_helm_writes(chance, manifests):
    """Return the text of the manifests, where a field with nothing in it is null."""
    manifests = copy.deepcopy(manifests)
    for obj in manifests:
        obj["metadata"].update({} if chance.random() < 0.5 else {"annotations": obj["metadata"].get("annotations")})
    return chance.choice(
        [as_yaml(*manifests), as_yaml(*manifests), "---\n".join(f"{json.dumps(it)}\n" for it in manifests)]
    )


def _comparable(api, manifests, given):
    """Return the stored objects, without what the server chooses at random for each."""

    def is_allocated(key, value):
        return key in ("clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort") and str(value) not in given

    def without_allocations(fields):
        return {key: "allocated" if is_allocated(key, value) else value for key, value in fields.items()}

    stored = [api.get(each) for each in manifests]
    texts = [json.dumps(objects.values(obj, records=False)).replace(obj["metadata"]["uid"], "uid") for obj in stored]
    return [json.loads(text, object_hook=without_allocations) for text in texts]


def check(cluster, seed, vendors=()):
    """Return whether there were objects to compare. Where there are none, both ways have refused the set."""
    chance, api, namespace = random.Random(seed), cluster.api, f"t-{uuid.uuid4().hex[:10]}"
    if vendors and chance.random() < 0.5:
        manifests, drawn = _of_vendors(chance, namespace, vendors)
    else:
        manifests, drawn = chance.choice([*[awkward] * 4, _of_owners, _of_owners, _of_any_shape, _of_secrets])(
            chance, namespace
        )
    patches = {f"{namespace}-{number}": aimed(chance, options, manifests[0]) for number, options in enumerate(drawn)}
    text = _as_helm_writes(chance, manifests)
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    try:
        with tempfile.TemporaryDirectory() as folder:
            crds = write_set(Path(folder, "crds"), gadgets=GADGETS)
            done = patchwork("render", write_set(Path(folder, "set"), **patches), "--crds", crds, stdin=text)
        rendered, refusal = None, done.stderr
        if done.code == 0:
            try:
                rendered = _created(api, done.objects, lambda: _comparable(api, manifests, text))
            except Refused as error:
                refusal = str(error)
        assert done.code in (0, 1), done.stderr

        def run_set():
            documents = [{"patch_name": name, **options} for name, options in patches.items()]
            result = run_task(
                TASK, cluster, fails=None, name=namespace, inventory_namespace="default", patches=documents
            )
            return result, _comparable(api, manifests, text)

        result, patched = _created(api, manifests, run_set)
        if result.get("failed"):
            assert rendered is None or _ONLY_ON_CREATE.search(result["msg"]), f"only the set fails: {result['msg']}"
            return False
        assert rendered is not None, f"only render fails: {refusal}"
        ours, theirs = ({leaf for obj in side for leaf in histories.flatten(obj)} for side in (rendered, patched))
        assert rendered == patched, f"only rendered: {ours - theirs}\nonly live: {theirs - ours}"
        return True
    except AssertionError as error:
        error.add_note(f"seed {seed}\n{as_yaml(*patches.values())}")
        raise
    finally:
        api.delete(objects.simple("ConfigMap", "default", f"patchwork-set-{namespace}"))


def _created(api, manifests, look):
    """Return what `look` gives while the objects exist."""
    try:
        for manifest in manifests:
            api.create(manifest)
        return look()
    finally:
        for manifest in filter(api.get, manifests):
            api.request("DELETE", f"{api.path(manifest)}?propagationPolicy=Background")
