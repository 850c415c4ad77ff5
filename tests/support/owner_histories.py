"""Random histories in which real owners catch up with a patch, drop what it touches, and rewrite their files.

A twin gets the same writes and no patch. When every patch is undone, the two must be equal, to the byte.
"""

import copy
import json
import random
import re
import uuid

from plugins.module_utils._tasks import k8s_ssa_info, k8s_ssa_patch
from tests.support import objects
from tests.support.owner_cases import MANIFESTS, MOVES, SLOTS
from tests.support.owners import HELM_4, OWNERS, REWRITER, SERVER_SIDE, Owner, next_second
from tests.support.tasks import run_task

ASKS = ("adopt", "drop", "change")
# A task may rightly refuse a patch whose place the owner has taken away.
_HAS_NO_PLACE = re.compile(
    r"no longer has|No line of|list it in adds|image: Required|may not specify more than 1|may not be specified when"
    r"|httpGet.port: Invalid"
)
# The server refuses an owner's write that is invalid together with a patch, as the manual says.
_IS_INVALID_WITH_PATCH = re.compile(
    r"image: Required|may not specify more than 1|may not be specified when|httpGet.port: Inv"
)


def draw(seed):
    """Return the kind, the owner, the patches and the steps. Consecutive seeds go through all kinds and owners."""
    chance = random.Random(seed)
    kind, way = list(MANIFESTS)[seed // len(OWNERS) % len(MANIFESTS)], OWNERS[seed % len(OWNERS)]
    slots, patches = chance.sample(SLOTS[kind], 7), {}
    for name, chosen in zip("abc", (slots[:1], slots[1:4], slots[4:]), strict=True):
        blocks = [slot for slot in chosen if slot.is_block]
        chosen = [slot for slot in chosen if slot not in blocks[1:]]
        patches[name] = (
            chosen,
            chance.random() < 0.5 and not any(slot.is_in_text or slot.is_only_ordinary for slot in chosen),
        )

    def release():
        asks = [(chance.choice(ASKS), slot) for slot in chance.sample(slots, chance.randint(1, 3))]
        return "release", asks + [(move, None) for move in MOVES[kind] if chance.random() < 0.25]

    def task():
        return chance.choice(["patch", "patch", "undo"]), chance.choice("abc")

    steps = [("patch", name) for name in chance.sample("abc", 3)] + [release()]
    steps += [chance.choice([release, task])() for _step in range(chance.randint(0, 4))]
    return kind, way, patches, steps + [("undo", name) for name in chance.sample("abc", 3)]


def draw_terms(seed):
    """Return more options for each patch. The label `version` names the owner's release, and is absent at first."""
    chance, version = random.Random(f"terms {seed}"), "/metadata/labels/version"
    conditions = [{"absent": True}, {"one_of": ["v1", "v3"]}, {"prefix": "v"}]
    choices = [{}, {}, {"expires": "2999-01-01"}, *({"only_while": [{"path": version, **each}]} for each in conditions)]
    return {name: chance.choice(choices) for name in "abc"}


def check(cluster, namespace, seed):
    kind, way, patches, steps = draw(seed)
    history = History(cluster, namespace, MANIFESTS[kind](namespace, "any"), way)
    history.terms = draw_terms(seed)
    if kind == "ConfigMap":
        history.add_reader("abc"[seed % 3])
    try:
        for verb, argument in steps:
            if verb == "release":
                history.release(argument)
            else:
                slots, enforce = patches[argument]
                history.patch_slots(argument, slots, enforce) if verb == "patch" else history.undo(argument)
        history.compare_with_twin()
    except AssertionError as error:
        error.add_note(f"seed {seed}: {kind} by {way}\n" + "\n".join(history.log))
        raise
    finally:
        history.clean_up()


def merged(one, other):
    if isinstance(one, dict):
        return {**one, **{key: merged(one[key], value) if key in one else value for key, value in other.items()}}
    if isinstance(one, str):
        return one
    if all(isinstance(item, dict) and "name" in item for item in one + other):
        return list(merged(*({item["name"]: item for item in side} for side in (one, other))).values())
    return one + [item for item in other if item not in one]


class History:
    def __init__(self, cluster, namespace, manifest, way):
        self.cluster, self.api, self.owner = cluster, cluster.api, Owner(cluster, way, namespace)
        self.name, self.manifest, self.releases, self.applied, self.log = (
            f"t-{uuid.uuid4().hex[:12]}",
            manifest,
            0,
            {},
            [],
        )
        self.slots, self.terms, self.reader = {}, {}, None
        self.obj, self.twin = self.named(manifest), self.named(manifest, "-twin")
        for each in (self.obj, self.twin):
            assert self.owner.write(each), self.owner.complaint

    def named(self, manifest, suffix=""):
        return {**manifest, "metadata": {**manifest["metadata"], "name": self.name + suffix}}

    def add_reader(self, name):
        """Make a workload that one patch restarts."""
        self.reader = self.api.apply(objects.workload(self.obj["metadata"]["namespace"], self.name))
        self.terms[name] = {**self.terms[name], "restart": [{"kind": "DaemonSet", "name": self.name}]}

    def restarting(self, name, run):
        """Run a task, and check that the reader rolls out if the task has changed the data."""
        has_reader = "restart" in self.terms.get(name, {})
        before = has_reader and (self.api.get(self.obj)["data"], self.api.get(self.reader)["spec"])
        result = run()
        if before and before[0] != self.api.get(self.obj)["data"]:
            assert self.api.get(self.reader)["spec"] != before[1], "the data changed, and there was no restart"
        return result

    def run(self, task, name, **options):
        return run_task(task, self.cluster, patch_name=f"{self.name}-{name}", **objects.target(self.obj), **options)

    def patch_slots(self, name, slots, enforce):
        if name in self.applied and any(slot.is_by_position or slot.is_block for slot in slots):
            options = self.applied[name]
            if any(slot.is_by_position for slot in slots):
                return  # Its position now means another line.
        else:
            options, stored = self.terms.get(name, {}), self.api.get(self.obj)
            for slot in slots:
                options = merged(options, slot.options(stored))
        self.slots[name] = slots
        self.patch(name, options, enforce)

    def patch(self, name, options, enforce, may_refuse=_HAS_NO_PLACE):
        self.log.append(f"patch {name}, enforce={enforce}: {json.dumps(options)}")
        before, asked = self.api.get(self.obj), {**options, "enforce": enforce, "force_conflicts": True}
        result = self.restarting(name, lambda: self.run(k8s_ssa_patch.TASK, name, fails=None, **asked))
        if result.get("failed"):
            self.log.append(f"  refused: {result['msg']}")
            assert may_refuse.search(result["msg"]), result["msg"]
            assert self.api.get(self.obj) == before
            return
        self.applied[name] = options
        assert not self.run(k8s_ssa_patch.TASK, name, **asked)["changed"], "a repeat stored something"

    def undo(self, name):
        listed = self.run(k8s_ssa_info.TASK, name)["objects"]
        status = listed[0]["patches"][0]["status"] if listed else None
        self.log.append(f"undo {name}, which is {status}")
        before = self.api.get(self.obj)
        predicted = self.run(k8s_ssa_patch.TASK, name, state="absent", check_mode=True)
        # An expired patch is undone by its own task.
        expired = {**self.applied[name], "expires": "2001-01-01"} if "expires" in self.applied.get(name, {}) else None
        result = self.restarting(name, lambda: self.run(k8s_ssa_patch.TASK, name, **expired or {"state": "absent"}))
        self.log += [f"  {warning}" for warning in result["warnings"]]
        assert predicted["objects"] == result["objects"], "check mode predicted wrongly"
        if status == "adopted" or (status == "inactive" and "still on it" not in listed[0]["patches"][0]["msg"]):
            assert _content(result["result"]) == _content(before), "the undo of an adopted patch changed a value"
        self.applied.pop(name, None)

    def release(self, moves):
        """Let the owner write both objects. Each of its releases also has a new version in a label."""
        self.log.append(f"release {[(move, slot and slot.name) for move, slot in moves]}")
        self.releases += 1
        if self.owner.way == REWRITER:
            obj, twin = map(self.api.get, (self.obj, self.twin))
            for move, slot in moves:
                template = copy.deepcopy(twin)
                if not self._leaves_no_evidence(move, slot):
                    self._make(move, slot, twin, template)
                    # An owner that has dropped a key from its file does not change it, even where a patch has it.
                    if move != "change" or twin != template:
                        self._make(move, slot, obj, template)
        else:
            obj = copy.deepcopy(self.manifest)
            for move, slot in moves:
                self._make(move, slot, obj, copy.deepcopy(obj))
            twin = copy.deepcopy(obj)
        for each in (obj, twin):
            each["metadata"].setdefault("labels", {})["version"] = f"v{self.releases}"
        self.write(obj, twin)

    def _leaves_no_evidence(self, move, slot):
        """Say whether an owner that has no manifest would ask for a patch's own value.

        Nothing on the object shows that, so undo gives the last known value. Other tests check that it says so.
        """
        is_patched = slot in [each for name in self.applied for each in self.slots[name]]
        return is_patched and {"adopt": slot.ours, "drop": None, "change": slot.theirs("")}[move] == slot.ours

    def write(self, obj, twin):
        next_second()
        if not self.owner.write(self.named(obj)):
            self.log.append(f"  refused: {self.owner.complaint}")
            assert self.applied, self.owner.complaint
            assert _IS_INVALID_WITH_PATCH.search(self.owner.complaint), self.owner.complaint
            return
        assert self.owner.write(self.named(twin, "-twin")), self.owner.complaint
        self.manifest = obj

    def _make(self, move, slot, obj, template):
        text = f"v{self.releases}"
        if not slot:
            MOVES[obj["kind"]][move](obj, text, template)
        elif move == "change" or (move == "drop" and slot.is_required):
            slot.ask(obj, slot.theirs(text))
        else:
            slot.ask(obj, slot.ours if move == "adopt" else None)

    def compare_with_twin(self):
        ended, twin = (
            json.loads(json.dumps(self.api.get(each)).replace("-twin", "")) for each in (self.obj, self.twin)
        )
        assert objects.values(ended) == objects.values(twin), (_content(ended), _content(twin))
        assert not [manager for manager, _operation in objects.owners(ended) if manager.startswith("patchwork")]
        assert not self.reader or objects.state(self.api.get(self.reader)) == objects.state(self.reader)
        if self.owner.way in (HELM_4, SERVER_SIDE):
            assert objects.owners(ended) == objects.owners(twin), (objects.owners(ended), objects.owners(twin))

    def clean_up(self):
        for name in list(self.applied):
            self.run(k8s_ssa_patch.TASK, name, state="released", fails=None)
        for each in filter(None, (self.obj, self.twin, self.reader)):
            self.api.delete(each)


def _content(obj):
    plain = objects.values(obj, records=False)
    notes = plain["metadata"]["annotations"]
    plain["metadata"]["annotations"] = {key: text for key, text in notes.items() if "patchwork.kube/" not in key}
    return plain
