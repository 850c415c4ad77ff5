"""Random patches of vendors' real objects, whose owner then upgrades them from one release to the next."""

import copy
import random
import re
from pathlib import Path

import yaml

from tests.support.owner_histories import History
from tests.support.owners import OWNERS, REWRITER

# A twin of these kinds can stand beside its object, and differs from it in nothing but its name.
_KINDS = ("ClusterRole", "ConfigMap", "DaemonSet", "Deployment", "Role", "ServiceAccount")
# A random patch may rightly be refused, by the server or as one that a policy cannot keep.
_IS_REFUSED = re.compile(r"server refuses the result|enforce cannot keep|The enforced patch|what identifies its item")


def upgrades(folder):
    """Return each object that the old.yaml and the new.yaml of a subfolder both have, at both releases."""
    pairs = []
    for old in sorted(Path(folder).glob("*/old.yaml")):
        before, after = (
            {(obj["kind"], obj["metadata"]["name"]): obj for obj in yaml.safe_load_all(file.read_text()) if obj}
            for file in (old, old.with_name("new.yaml"))
        )
        pairs += [(before[key], after[key]) for key in before if key in after and key[0] in _KINDS]
    return [
        (old, new)
        for old, new in pairs
        if old != new and old.get("spec", {}).get("selector") == new.get("spec", {}).get("selector")
    ]


def fields(value, path=()):
    """Yield the path of each value. It goes into maps and named items, and takes any other list whole."""
    if isinstance(value, list) and value and path[-1] in ("containers", "initContainers", "env", "volumes"):
        children = [(("name", item["name"]), {key: item[key] for key in item if key != "name"}) for item in value]
    elif isinstance(value, dict) and value and path[-1:] not in (("nodeSelector",), ("fieldRef",), ("secretKeyRef",)):
        children = [(key, child) for key, child in value.items() if child is not None]
    else:
        yield path, value
        return
    for step, child in children:
        yield from fields(child, (*path, step))


def definition_of(path, value):
    for step in reversed(path):
        value = {step: value} if isinstance(step, str) else [{"name": step[1], **value}]
    return value


def patchable(obj):
    return {
        path: value
        for path, value in fields(obj)
        if path[0] not in ("apiVersion", "kind") and "selector" not in path and value not in ({}, [])
        if path[:2] not in (("metadata", "name"), ("metadata", "namespace"))
        and path[:3] != ("spec", "template", "metadata")
    }


def draw_patch(chance, old, new):
    """Half of the patches are hotfixes, which do early what the next release does."""
    before, after = patchable(old), patchable(new)
    changed = [path for path in before if before[path] != after.get(path)]
    path = chance.choice(changed if changed and chance.random() < 0.6 else list(before))
    if path not in after or chance.random() < 0.2:
        tokens = (step if isinstance(step, str) else "=".join(step) for step in path)
        return path, {"remove": ["".join("/" + token.replace("/", "~1") for token in tokens)]}
    value = after[path]
    if value == before[path] or chance.random() < 0.3:
        value = (
            not value if isinstance(value, bool) else value + type(value)(1) if isinstance(value, (int, str)) else value
        )
    return path, {"definition": definition_of(path, value)}


def check(cluster, namespace, seed, pairs):
    chance = random.Random(seed)
    way, (old, new) = chance.choice([each for each in OWNERS if each != REWRITER]), copy.deepcopy(chance.choice(pairs))
    for obj in (old, new):
        obj["metadata"].update({} if obj["kind"] == "ClusterRole" else {"namespace": namespace})
    history = History(cluster, namespace, old, way)
    try:
        patches = dict(zip("abc", dict(draw_patch(chance, old, new) for _patch in "abc").values(), strict=False))
        for name, options in patches.items():
            history.patch(name, options, enforce=chance.random() < 0.5, may_refuse=_IS_REFUSED)
        history.log.append("upgrade")
        history.write(new, new)
        for name in chance.sample(list(patches), len(patches)):
            history.undo(name)
        history.compare_with_twin()
    except AssertionError as error:
        error.add_note(f"seed {seed}: {old['kind']} {old['metadata']['name']} by {way}\n" + "\n".join(history.log))
        raise
    finally:
        history.clean_up()
