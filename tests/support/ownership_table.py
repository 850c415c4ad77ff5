"""The rules of docs/ownership.md. Each row has operations, then the spec and the managers that they leave."""

import json
import re
from dataclasses import dataclass

from tests.support import objects
from tests.support.gadgets import gadget
from tests.support.model import paths_of


@dataclass
class Row:
    """`spec` is None where the object is gone. `says` is in the last task's warnings or error, and "" means none."""

    operations: list
    spec: dict | None
    managers: dict
    says: str = ""


def applies(manager="vendor", **spec):
    return lambda server, obj: server.api.apply({**obj, "spec": spec}, manager, force=True) and None


def updates(manager="other", **spec):
    def run(server, obj):
        live = server.api.get(obj)
        server.api.update({**live, "spec": {**live["spec"], **spec}}, manager)

    return run


def restored(server, obj):
    backup = objects.values(server.api.get(obj))
    server.api.delete(obj)
    server.api.create(backup, "restore")


def task(name, **options):
    return lambda server, obj: server.run(patch_name=name, **objects.target(obj), **options)


def patch(name="a", merge=None, remove=(), force=False, options=None, **spec):
    """Pointers start inside the spec. `merge` maps each to its `by`."""
    return task(
        name,
        definition={"spec": spec} if spec else {},
        merge=[{"path": f"/spec/{path}", "by": by} for path, by in (merge or {}).items()],
        remove=[f"/spec/{path}" for path in remove],
        force_conflicts=force,
        **(options or {}),
    )


def force(*arguments, **spec):
    return patch(*arguments, force=True, **spec)


def undo(name="a", **options):
    return task(name, state="absent", **options)


def release(name="a"):
    return task(name, state="released")


def rule(key, **fields):
    return {"key": key, "effect": "Avoid", **fields}


def managers(obj):
    """Each manager's innermost fields in the spec, as `size parts/top/value`. A patch goes by its name."""
    found = {}
    for (manager, _operation), tree in objects.owners(obj).items():
        paths = {path for path in paths_of(tree["f:spec"]) if path} if "f:spec" in tree else set()
        leaves = paths - {path[:length] for path in paths for length in range(len(path))}
        names = ("/".join(re.sub(r'^.:(\{"name":)?"?|"\}?$', "", name) for name in path) for path in leaves)
        found[manager.removeprefix("patchwork/")] = " ".join(sorted(names))
    return found


def check(server, namespace, row):
    obj, said = gadget(namespace), []
    for operation in row.operations:
        if result := operation(server, obj):
            said = [*result["warnings"], *([result["msg"]] if result.get("failed") else [])]
    live = server.api.get(obj)
    assert json.dumps(live and live["spec"], sort_keys=True) == json.dumps(row.spec, sort_keys=True), said
    assert (managers(live) if live else {}) == row.managers
    assert row.says in " ".join(said) if row.says else not said


SMALL = applies(size="small")
RULES, BY_KEY = applies(rules=[rule("v")]), {"rules": ["key"]}
TOP = {"name": "top", "value": "a", "args": ["--a"]}
CREATE = patch(size="small", options={"if_missing": "create"})

CONFLICTS = {
    "an added field is the patch's": Row(
        [SMALL, patch(mode="on")], {"size": "small", "mode": "on"}, {"vendor": "size", "a": "mode"}
    ),
    "a field named with the value that it has is shared": Row(
        [SMALL, patch(size="small")], {"size": "small"}, {"vendor": "size", "a": "size"}
    ),
    "changing another manager's field needs force": Row(
        [SMALL, patch(size="big")], {"size": "small"}, {"vendor": "size"}, "/spec/size is owned by vendor"
    ),
    "a forced field is lost to its owner": Row(
        [SMALL, force(size="big")], {"size": "big"}, {"a": "size"}, "takes /spec/size from vendor"
    ),
    "removing another manager's field needs force": Row(
        [SMALL, patch(remove=["size"])], {"size": "small"}, {"vendor": "size"}, "/spec/size is owned by vendor"
    ),
    "a removed field is lost to its owner": Row(
        [SMALL, force(remove=["size"])], {}, {"a": ""}, "takes /spec/size from vendor"
    ),
    "merging into another manager's atomic list needs force": Row(
        [RULES, patch(merge=BY_KEY, rules=[rule("a")])],
        {"rules": [rule("v")]},
        {"vendor": "rules"},
        "/spec/rules is owned by vendor",
    ),
    "the owner loses the whole of a merged map": Row(
        [applies(selector={"os": "linux"}), force(merge={"selector": None}, selector={"gpu": "yes"})],
        {"selector": {"os": "linux", "gpu": "yes"}},
        {"a": "selector"},
        "takes /spec/selector from vendor",
    ),
    "two patches merge different entries without force": Row(
        [RULES, force(merge=BY_KEY, rules=[rule("a")]), patch("b", merge=BY_KEY, rules=[rule("b")])],
        {"rules": [rule("v"), rule("a"), rule("b")]},
        {"a": "", "b": "rules"},
    ),
    "changing what another patch set needs force": Row(
        [SMALL, patch(mode="a"), patch("b", mode="b")],
        {"size": "small", "mode": "a"},
        {"vendor": "size", "a": "mode"},
        "/spec/mode is owned by patchwork/a",
    ),
    "setting what another patch removed needs force": Row(
        [SMALL, force(remove=["size"]), patch("b", size="big")], {}, {"a": ""}, "/spec/size is owned by patchwork/a"
    ),
    "the later patch wins until it is undone": Row(
        [SMALL, force(size="a"), force("b", size="b"), undo("b")], {"size": "a"}, {"a": "size"}
    ),
}

UNDO = {
    "an added field goes": Row([SMALL, patch(mode="on"), undo()], {"size": "small"}, {"vendor": "size"}),
    "an overwritten field comes back with its owner": Row(
        [SMALL, force(size="big"), undo()], {"size": "small"}, {"vendor": "size"}
    ),
    "a removed item comes back in its position": Row(
        [applies(zones=["a", "b", "c"]), force(remove=["zones/=b"]), undo()],
        {"zones": ["a", "b", "c"]},
        {"vendor": "zones/a zones/b zones/c"},
    ),
    "what a later run no longer names is undone": Row(
        [SMALL, force(size="big"), patch(mode="on")],
        {"size": "small", "mode": "on"},
        {"vendor": "size", "a": "mode"},
        "no longer names /spec/size, so that is undone",
    ),
    "a field that someone changed stays": Row(
        [SMALL, force(size="big"), updates(size="theirs"), undo()],
        {"size": "theirs"},
        {"other": "size"},
        "has set /spec/size since the patch did",
    ),
    "a merged entry that someone changed stays": Row(
        [RULES, force(merge=BY_KEY, rules=[rule("a", value="1")]), updates(rules=[rule("a", value="2")]), undo()],
        {"rules": [rule("a", value="2")]},
        {"other": "rules"},
        "/spec/rules/key=a/value since the patch did",
    ),
    "the owner's newer value comes back after the patch took the field again": Row(
        [SMALL, force(size="big"), applies(size="newer"), force(size="big"), undo()],
        {"size": "newer"},
        {"vendor": "size"},
    ),
    "a value that the owner now applies too stays": Row(
        [SMALL, force(size="big"), applies(size="big"), undo()], {"size": "big"}, {"vendor": "size"}, "so that stays"
    ),
    "a merged entry that the owner now applies too stays": Row(
        [RULES, force(merge=BY_KEY, rules=[rule("a")]), applies(rules=[rule("v"), rule("a")]), undo()],
        {"rules": [rule("v"), rule("a")]},
        {"vendor": "rules"},
        "The owner now asks for the same as the patch",
    ),
    "a shared field that its owner has dropped goes": Row(
        [applies(size="small", mode="on"), patch(mode="on"), SMALL, undo()], {"size": "small"}, {"vendor": "size"}
    ),
    "a patch restored from a backup is undone": Row(
        [SMALL, force(size="big", mode="on"), restored, undo()], {"size": "small"}, {"vendor": "size", "restore": ""}
    ),
    "the original passes to the patch that overwrote the field": Row(
        [SMALL, force(size="a"), force("b", size="b"), undo(), undo("b")], {"size": "small"}, {"vendor": "size"}
    ),
    "an item that a later patch builds on goes with the last of them": Row(
        [SMALL, patch(parts=[{"name": "top"}]), patch("b", parts=[{"name": "top", "port": 1}]), undo(), undo("b")],
        {"size": "small"},
        {"vendor": "size"},
    ),
    "an undo says which later patch still holds the field": Row(
        [SMALL, force(size="a"), force("b", size="b"), undo()],
        {"size": "b"},
        {"b": "size"},
        "The patch b still holds /spec/size",
    ),
    "an item that a later patch builds on stays whole": Row(
        [SMALL, patch(parts=[TOP]), force("b", parts=[{"name": "top", "value": "b"}]), undo()],
        {"size": "small", "parts": [{**TOP, "value": "b", "weight": 1}]},
        {"vendor": "size", "b": "parts/top/args parts/top/name parts/top/value"},
        "The patch b builds on /spec/parts/name=top, so that stays whole",
    ),
    "it stays whole too when its own patch has run again since": Row(
        [
            SMALL,
            patch(parts=[TOP]),
            patch("b", parts=[{"name": "top", "port": 1}]),
            patch(parts=[TOP], mode="on"),
            undo(),
        ],
        {"size": "small", "parts": [{**TOP, "port": 1, "weight": 1}]},
        {"vendor": "size", "b": "parts/top/args parts/top/name parts/top/port parts/top/value"},
        "The patch b builds on /spec/parts/name=top",
    ),
    "it goes when the later patch no longer names it": Row(
        [SMALL, patch(parts=[TOP]), patch("b", parts=[{"name": "top", "port": 1}]), undo(), patch("b", mode="on")],
        {"size": "small", "mode": "on"},
        {"vendor": "size", "b": "mode"},
        "no longer names",
    ),
    "an added item that someone changed stays whole": Row(
        [SMALL, patch(parts=[TOP]), updates(parts=[{**TOP, "value": "theirs"}]), undo()],
        {"size": "small", "parts": [{**TOP, "value": "theirs", "weight": 1}]},
        {"vendor": "size", "other": "parts/top/value"},
        "The patch added /spec/parts/name=top, which stays",
    ),
    "an added item that the owner now applies is as the owner gives it": Row(
        [SMALL, patch(parts=[TOP]), applies(parts=[{"name": "top", "port": 1}]), undo()],
        {"parts": [{"name": "top", "port": 1, "weight": 1}]},
        {"vendor": "parts/top/name parts/top/port"},
        "same as the patch in /spec/parts/name=top, so that stays",
    ),
    "a removed entry stays away when its owner has applied the list since": Row(
        [applies(args=["--a", "--b"]), force(remove=["args/=--a"]), applies(args=["--c"]), undo()],
        {"args": ["--c"]},
        {"vendor": "args"},
        "same as the patch in /spec/args/=--a",
    ),
    "a removed entry comes back beside what someone has added since": Row(
        [applies(args=["--a", "--b"]), force(remove=["args/=--a"]), updates(args=["--b", "--c"]), undo()],
        {"args": ["--a", "--b", "--c"]},
        {"other": "args"},
        "nothing shows whether it still asks for that",
    ),
    "a patch made between the two writes of another's undo gets the original": Row(
        [SMALL, force(size="a"), undo(killed=True), force("b", size="b"), undo(), undo("b")],
        {"size": "small"},
        {"vendor": "size"},
    ),
    "an object that the patch created is deleted": Row([CREATE, undo()], None, {}),
    "a created object stays when others have fields on it": Row(
        [CREATE, applies("other", mode="on"), undo()],
        {"size": "small", "mode": "on"},
        {"other": "mode"},
        "it has fields from other",
    ),
}

OFF, ON = applies(free={"ingress": False}), {"free": {"ingress": {"enabled": True}}}
TYPES = {
    "making a map of a single value needs force": Row(
        [OFF, patch(**ON)], {"free": {"ingress": False}}, {"vendor": "free/ingress"}, "/spec/free/ingress is owned by"
    ),
    "the single value comes back": Row(
        [OFF, force(**ON), undo()], {"free": {"ingress": False}}, {"vendor": "free/ingress"}
    ),
    "a map that became a single value comes back": Row(
        [applies(**ON), force(free={"ingress": 0}), undo()], ON, {"vendor": "free/ingress/enabled"}
    ),
    "a value that a merged list replaced comes back": Row(
        [OFF, force(merge={"free/ingress": None}, free={"ingress": ["a"]}), undo()],
        {"free": {"ingress": False}},
        {"vendor": "free/ingress"},
    ),
}

ARGS = {"args": None}
SERVER = applies(args=["--port", "8080", "--workers", "4"])
RESOLUTION = force(merge=ARGS, args=["--res=30s"], remove=["args/=--res=15s"])
FLAGS = {
    "a flag and its value are one entry": Row(
        [SERVER, force(merge=ARGS, args=["--retries", "4"])],
        {"args": ["--port", "8080", "--workers", "4", "--retries", "4"]},
        {"a": "args"},
        "takes",
    ),
    "its undo leaves the other flag's equal value": Row(
        [SERVER, force(merge=ARGS, args=["--retries", "4"]), undo()],
        {"args": ["--port", "8080", "--workers", "4"]},
        {"vendor": "args"},
    ),
    "a flag is there in either spelling": Row(
        [SERVER, patch(merge=ARGS, args=["--port=8080"])],
        {"args": ["--port", "8080", "--workers", "4"]},
        {"vendor": "args", "a": "args"},
    ),
    "a flag may repeat with another value": Row(
        [applies(args=["-v", "a"]), force(merge=ARGS, args=["-v", "b", "-v", "a"])],
        {"args": ["-v", "a", "-v", "b"]},
        {"a": "args"},
        "takes",
    ),
    "a new flag goes before the end of the flags": Row(
        [applies(args=["--a", "--", "sh"]), force(merge=ARGS, args=["--b=1"])],
        {"args": ["--a", "--b=1", "--", "sh"]},
        {"a": "args"},
        "takes",
    ),
    "a replaced flag does not come back beside the owner's newer one": Row(
        [applies(args=["--res=15s"]), RESOLUTION, applies(args=["--res=20s"]), RESOLUTION, undo()],
        {"args": ["--res=20s"]},
        {"vendor": "args"},
    ),
    "nor when the owner updates": Row(
        [applies(args=["--res=15s"]), RESOLUTION, updates(args=["--res=20s"]), RESOLUTION, undo()],
        {"args": ["--res=20s"]},
        {"other": "args"},
    ),
    "one of two equal words goes and comes back": Row(
        [applies(args=["-v", "x", "-v"]), force(remove=["args/2"]), undo()],
        {"args": ["-v", "x", "-v"]},
        {"vendor": "args"},
    ),
}

TIMED = rule("v", seconds=5)
ITEMS = {
    "a position in merge picks the object's item": Row(
        [applies(rules=[rule("v", tags=["x"])]), force(merge={"rules/0/tags": None}, rules=[{"tags": ["y"]}])],
        {"rules": [rule("v", tags=["x", "y"])]},
        {"a": "rules"},
        "takes",
    ),
    "a field removed by position goes back to its item, wherever that is now": Row(
        [applies(rules=[TIMED]), force(remove=["rules/0/seconds"]), updates(rules=[rule("new"), rule("v")]), undo()],
        {"rules": [rule("new"), TIMED]},
        {"other": "rules"},
        "/seconds goes back from nothing to 5",
    ),
    "an item that differs only by a zero is another item": Row(
        [RULES, force(merge={"rules": None}, rules=[rule("v", seconds=0)])],
        {"rules": [rule("v"), rule("v", seconds=0)]},
        {"a": "rules"},
        "takes",
    ),
    "an item that the server completes is added once": Row(
        [RULES, *[force(merge={"rules": None}, rules=[{"key": "a"}], mode=mode) for mode in ("on", "off")]],
        {"rules": [rule("v"), rule("a")], "mode": "off"},
        {"a": "mode rules"},
    ),
    "it is there already if the object has it complete": Row(
        [RULES, patch(merge={"rules": None}, rules=[{"key": "v"}])],
        {"rules": [rule("v")]},
        {"vendor": "rules", "a": "rules"},
    ),
}

RELEASE = {
    "a released patch keeps its values, and the taken field returns to its owner": Row(
        [SMALL, force(size="big", mode="on"), release()], {"size": "big", "mode": "on"}, {"vendor": "size"}
    ),
    "a removed field stays away": Row([SMALL, force(remove=["size"]), release()], {}, {}),
    "a later patch of the same field gives it back in its turn": Row(
        [SMALL, force(size="a"), force("b", size="b"), release(), undo("b")], {"size": "a"}, {"vendor": "size"}
    ),
    "an object that the patch created stays": Row([CREATE, release()], {"size": "small"}, {}),
    "releasing a misspelt name warns": Row(
        [SMALL, patch("gpu-nodes", mode="on"), release("gpu-node")],
        {"size": "small", "mode": "on"},
        {"vendor": "size", "gpu-nodes": "mode"},
        "Did you mean gpu-nodes?",
    ),
}

ROWS = {**CONFLICTS, **UNDO, **TYPES, **FLAGS, **ITEMS, **RELEASE}
