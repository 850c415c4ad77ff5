"""Random histories of patches, undos and a vendor's own edits, checked against a twin that is never patched."""

import copy
import json
import re
import uuid

from hypothesis import strategies as st

from tests.support import objects
from tests.support.history_cases import (
    CHOICES,
    MANIFESTS,
    Oddity,
    Slot,
    Upgrade,
    find,
    pointer,
    read,
    write,
)

# What a task may rightly say to a position or a key that no longer picks one item.
AMBIGUOUS = re.compile(r"matches (\d+|several) items|Count them from 0|both sets and removes")


def step_to(item):
    names = [name for name in ("name", "key") if isinstance(item, dict) and name in item]
    return (names[0], item[names[0]]) if names else ("=", item if isinstance(item, str) else json.dumps(item))


def flatten(value, path=()):
    """Each single value with its path, in order."""
    if isinstance(value, dict):
        children = sorted(value.items())
    elif isinstance(value, list):
        children = [(step_to(item), item) for item in value]
    else:
        return [(path, json.dumps(value))]
    return [leaf for step, child in children for leaf in flatten(child, (*path, step))]


def owned(obj):
    """Who owns which field or item. Who first made a map or list that a patch had made before is left aside."""

    def paths(tree, path):
        below = {found for name, child in tree.items() for found in paths(child, (*path, name))}
        return below or (set() if path[-1] == "." and path[-2].startswith("f:") else {path})

    return {path for owner, tree in objects.owners(obj).items() for path in paths(tree, owner)}


def overlap(one, other):
    return all(a == b for a, b in zip(one, other, strict=False))


def histories(kind):
    """Steps, ending with the undo of every patch. A task that is killed stops after its first write."""
    name, killed = st.sampled_from("abc"), st.sampled_from([False, False, False, True])
    slot, oddity = (st.sampled_from([each for each in CHOICES[kind] if isinstance(each, of)]) for of in (Slot, Oddity))
    change = st.tuples(slot, st.sampled_from(["one", "two", "as is", "remove"])) | st.tuples(oddity, st.none())
    changes, force = st.lists(change, min_size=1, max_size=4), st.sampled_from([True, True, False])
    patch = st.tuples(st.just("patch"), name, changes, force, killed)
    upgrade = st.sampled_from([each for each in CHOICES[kind] if not isinstance(each, Oddity)])
    operations = st.tuples(st.just("json_patch"), name, st.lists(slot, min_size=1, max_size=2), st.booleans(), killed)
    step = st.one_of(
        patch,
        patch.map(tuple),
        operations,
        st.tuples(st.just("undo"), name, killed),
        st.tuples(st.just("vendor"), upgrade),
    )
    undos = st.permutations([("undo", name, False) for name in "abc"])
    return st.builds(lambda steps, last: steps + last, st.lists(step, min_size=2, max_size=10), undos)


def check(server, namespace, kind, made_by, steps):
    history = History(server, MANIFESTS[kind](namespace, f"t-{uuid.uuid4().hex}"), made_by)
    try:
        for verb, *arguments in steps:
            getattr(history, verb)(*arguments)
        history.compare_with_twin()
    except AssertionError as error:
        error.add_note("\n".join([f"{kind} by {made_by}", *map(repr, steps)]))
        raise
    finally:
        for manifest in history.manifests:
            server.api.delete(manifest)


class History:
    def __init__(self, server, manifest, made_by):
        self.server, self.api, self.made_by = server, server.api, made_by
        twin = json.loads(json.dumps(manifest).replace('"nodePort": 30001', '"nodePort": 30002'))
        twin["metadata"]["name"] += "-twin"
        self.manifests = self.obj, self.twin = manifest, twin
        self.places, self.removes, self.upgrades, self.has_shifted = {}, {}, 0, False
        if made_by == "kubectl":
            text = "".join(map(json.dumps, self.manifests))
            server.cluster.kubectl("apply", "--validate=false", "-f", "-", stdin=text)
        else:
            for each in self.manifests:
                getattr(self.api, made_by)(each)
        self.addresses = [self.api.get(each)["spec"].get("clusterIP") for each in self.manifests]

    def vendor(self, change):
        """The vendor makes one change to the object and to its twin."""
        self.upgrades += 1
        text, updates = f"vendor{self.upgrades}", self.made_by != "apply"
        path = change.place if isinstance(change, Upgrade) else change.path
        if not isinstance(path[-1], str):
            path = (*path[:-1], ("=", text))
        elif updates and path[-1] == "value":
            # An update reads first, and would take over a half of an item that a patch made or removed.
            path = (*path[:-2], (path[-2][0], text), "value")
        if updates and self._would_blur(change, path):
            return
        self.has_shifted |= updates and isinstance(change, Upgrade) and change.shifts
        for manifest in self.manifests:
            obj = self.api.get(manifest) if updates else manifest
            write(obj, path, change.make(read(obj, path), text) if isinstance(change, Upgrade) else change.value(text))
            if updates:
                self.api.update(obj, "kubectl-edit" if self.made_by == "kubectl" else "vendor")
            else:
                self.api.apply(obj, force=True)

    def _would_blur(self, change, path):
        """Whether nothing could tell this update from one that wants to keep what a patch did."""
        whole = [place for places in self.places.values() for place, is_whole in places if is_whole]
        reach = len(path) + isinstance(change, Upgrade)
        builds_on_a_whole_value = any(overlap(place, path) and len(place) < reach for place in whole)
        replaces_a_list = isinstance(change, Slot) and change.whole
        removed = (each for pointers in self.removes.values() for each in pointers)
        return builds_on_a_whole_value or (replaces_a_list and any(each.startswith(pointer(path)) for each in removed))

    def patch(self, name, changes, force, killed):
        live, places, checks = self.api.get(self.obj), [], []
        options = {"definition": {}, "merge": [], "remove": [], "force_conflicts": force}
        for change, action in changes:
            if not any(overlap(change.place, place) for place, _is_whole in places):
                is_oddity = isinstance(change, Oddity)
                is_whole = not (change.merge or change.remove) if is_oddity else change.whole or action == "remove"
                places.append((change.place, is_whole))
                places += [(place, False) for place in change.also_changes] if is_oddity else []
                checks.append(add_oddity(options, change) if is_oddity else add_slot(options, change, action, live))
        if self.run(name, places, options, killed):
            after = self.api.get(self.obj)
            for path, shows in checks:
                assert shows(read(after, path)), (path, read(after, path))

    def json_patch(self, name, slots, removes, killed):
        """Make the changes of some slots as operations on what the object has without this patch."""
        self.undo(name, False)
        before = self.api.get(self.obj)
        after, places = copy.deepcopy(before), []
        for slot in (slot for slot in slots if not any(overlap(slot.place, place) for place, _is_whole in places)):
            is_removal = removes and not slot.required and read(after, slot.place) is not None
            places.append((slot.place, slot.whole or is_removal))
            if is_removal:
                holder = read(after, slot.place[:-1])
                del holder[find(holder, slot.place[-1])]
            else:
                write(after, slot.path, slot.value("one"))
        operations = list(operations_between(before, after, ()))
        if operations and self.run(name, places, {"json_patch": operations, "force_conflicts": True}, killed):
            # Its difference removes the items of a list that it replaces.
            self.removes[name] = [pointer(place) for place, is_whole in places if is_whole]
            stored = self.api.get(self.obj)
            assert all(
                read(stored, slot.path) == read(after, slot.path)
                for slot in slots
                if not isinstance(read(after, slot.path), list)
            )

    def undo(self, name, killed):
        assert self.run(name, [], {"state": "absent"}, killed) or killed

    def run(self, name, places, options, killed):
        """Whether the task succeeded."""

        def task(**mode):
            return self.server.run(patch_name=name, **objects.target(self.obj), **copy.deepcopy(options), **mode)

        before = self.api.get(self.obj)
        predicted = task(check_mode=True)
        assert self.api.get(self.obj) == before, "check mode stored something"
        result = task(killed=killed)
        after = self.api.get(self.obj)
        if predicted.get("failed"):
            assert after == before
            is_refused_conflict = result["conflicts"] and options.get("force_conflicts") is False
            assert is_refused_conflict or AMBIGUOUS.search(result["msg"]), result["msg"]
            return False

        named = [place for place, _is_whole in places + self.places.get(name, [])]
        rest = [
            [
                leaf
                for leaf in flatten(objects.values(obj, records=False))
                if not any(overlap(leaf[0], place) for place in named)
            ]
            for obj in (before, after)
        ]
        assert rest[0] == rest[1], f"something unnamed changed: {set(rest[0]) ^ set(rest[1])}"
        self.places[name], self.removes[name] = places, options.get("remove", [])
        if killed:
            return not result.get("failed")
        assert _comparable(predicted) == _comparable(result), "check mode predicted wrongly"
        assert result["changed"] == (after != before)
        repeat = task()
        assert not repeat.get("failed"), repeat["msg"]
        assert not repeat["changed"]
        assert self.api.get(self.obj) == after, "a repeat stored something"
        return True

    def compare_with_twin(self):
        ended, twin = (self.api.get(obj) for obj in self.manifests)
        text = json.dumps(twin).replace("-twin", "").replace('"nodePort": 30002', '"nodePort": 30001')
        twin = json.loads(text.replace(*map(json.dumps, reversed(self.addresses))))
        order = (lambda leaves: sorted(leaves, key=repr)) if self.has_shifted else list
        ours, theirs = (order(flatten(objects.values(obj))) for obj in (ended, twin))
        assert ours == theirs, (set(ours) - set(theirs), set(theirs) - set(ours), ended["spec"])
        assert self.has_shifted or objects.values(ended) == objects.values(twin)
        assert owned(ended) == owned(twin), (owned(ended) - owned(twin), owned(twin) - owned(ended))


def operations_between(before, after, path):
    """Yield an operation for each field that differs."""
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if isinstance(new, dict) and (isinstance(old, dict) or key in ("labels", "annotations")):
            yield from operations_between(old or {}, new, (*path, key))
        elif old != new:
            yield {"path": pointer((*path, key)), **({"op": "remove"} if new is None else {"op": "add", "value": new})}


def add_slot(options, slot, action, live):
    if action == "remove" and not slot.required:
        options["remove"].append(pointer(slot.place))
        return slot.place, lambda found: found is None
    text = action if action in ("one", "two") else (not slot.whole and read(live, slot.path)) or "one"
    write(options["definition"], slot.path, slot.value(text))
    merge = {"path": pointer(slot.path[: slot.merged]), "by": ["key"] if slot.path[-1] == "value" else None}
    if slot.merged and merge not in options["merge"]:
        options["merge"].append(merge)
    return slot.path, lambda found: found == (slot.value(text) if isinstance(slot.path[-1], str) else slot.path[-1][1])


def add_oddity(options, oddity):
    if oddity.value is not None:
        write(options["definition"], oddity.place, oddity.value)
    options["merge"] += [{"path": pointer(oddity.place) + rest, **more} for rest, more in oddity.merge.items()]
    options["remove"] += [pointer(oddity.place) + rest for rest in oddity.remove]
    return oddity.place, oddity.shows


def _comparable(result):
    """A dry run shows another free node port than the write gets."""
    return re.sub(r"\b3\d{4}\b", "a port", json.dumps({**result, "result": None}, sort_keys=True))
