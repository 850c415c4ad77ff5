"""How planning time grows with the input. Tasks run on the in-memory model, whose own time is left out."""

import gc
import json
import statistics
import time
import uuid

from plugins.module_utils._collector import collect_seldom
from tests.bench.measure import verdict
from tests.support import objects
from tests.support.gadgets import gadget
from tests.support.model import Model
from tests.support.ownership_table import rule
from tests.support.servers import ModelServer

ROUNDS = 7


class TimedModel(Model):
    def __init__(self):
        super().__init__()
        self.seconds = 0

    def _timed(self, verb, *arguments, **options):
        start, before = time.process_time(), self.seconds
        result = verb(*arguments, **options)
        self.seconds = before + time.process_time() - start
        return result

    def get(self, *arguments):
        return self._timed(super().get, *arguments)

    def apply(self, *arguments, **options):
        return self._timed(super().apply, *arguments, **options)

    def patch(self, *arguments, **options):
        return self._timed(super().patch, *arguments, **options)


def planning_seconds(spec, tasks, earlier=()):
    """The processor time of `tasks`, on an object with this spec and the `earlier` patches."""
    server = ModelServer()
    server.api = TimedModel()
    target = objects.target(server.api.apply(gadget(name=uuid.uuid4().hex, **spec)))

    def run(task):
        result = server.run(**{"patch_name": "p", **target, "force_conflicts": True, **task})
        assert result["changed"], result.get("msg")

    for task in earlier:
        run(task)
    gc.collect()
    start = time.process_time() - server.api.seconds
    for task in tasks:
        run(task)
    return time.process_time() - server.api.seconds - start


def names(count):
    """New in each round, so that no cache helps."""
    prefix = uuid.uuid4().hex[:8]
    return [f"{prefix}-{number}" for number in range(count)]


def with_undo(task):
    return [task, {"state": "absent"}]


def keyed_items(count):
    theirs, ours = ([{"name": name, "value": "v"} for name in names(count)] for _side in range(2))
    return planning_seconds({"parts": theirs}, with_undo({"definition": {"spec": {"parts": ours}}}))


def merged_items(count):
    theirs, ours = (list(map(rule, names(count))) for _side in range(2))
    task = {"definition": {"spec": {"rules": ours}}, "merge": [{"path": "/spec/rules", "by": ["key"]}]}
    return planning_seconds({"rules": theirs}, with_undo(task))


def removed_items(count):
    theirs = names(count)
    task = {"remove": [f"/spec/rules/key={name}" for name in theirs[1:]]}
    return planning_seconds({"rules": list(map(rule, theirs))}, with_undo(task))


def patches(count):
    """One more patch, and the undo of the first, which lays all the others again."""
    merge = [{"path": "/spec/rules", "by": ["key"]}]
    tasks = [
        {"patch_name": name, "definition": {"spec": {"rules": [rule(name)]}}, "merge": merge}
        for name in names(count + 1)
    ]
    undo = {"patch_name": tasks[0]["patch_name"], "state": "absent"}
    return planning_seconds({"rules": [rule("vendor")]}, [tasks[-1], undo], earlier=tasks[:-1])


def edit_in_file(text_format, write):
    def seconds(kilobytes):
        services = names(kilobytes * 10)
        text, middle = write(services), services[len(services) // 2]
        assert 0.9 < len(text) / 1000 / kilobytes < 1.1, len(text)
        merge = {"path": "/spec/config", "format": text_format}
        if text_format == "lines":
            value, merge = "  port: 81\n", {**merge, "after": f"^{middle}:"}
        else:
            value = {middle: {"port": 81}}
        return planning_seconds(
            {"config": text}, with_undo({"definition": {"spec": {"config": value}}, "merge": [merge]})
        )

    return seconds


def keys_in_file(count):
    keys = names(count)
    task = {"definition": {"spec": {"config": dict.fromkeys(keys, "ours")}}}
    task["merge"] = [{"path": "/spec/config", "format": "yaml"}]
    return planning_seconds({"config": "".join(f"{key}: theirs  # a key\n" for key in keys)}, with_undo(task))


def roles_in_file(count):
    text = "".join(f"- rolearn: {name}\n  username: theirs\n" for name in names(count))
    task = {"definition": {"spec": {"config": [{"rolearn": name, "username": "ours"} for name in names(count)]}}}
    task["merge"] = [{"path": "/spec/config", "format": "yaml", "by": ["rolearn"]}]
    return planning_seconds({"config": text}, with_undo(task))


def as_yaml(services):
    return "".join(
        f"{name}:  # a service\n  port: 80\n  host: {name}.svc.example\n  tags: [a, b, c, d, e]\n" for name in services
    )


def as_json(services):
    return json.dumps({name: {"port": 80, "host": f"{name}.svc.example", "tls": True} for name in services}, indent=2)


CASES = {
    "keyed items added to as many": (keyed_items, 50),
    "items merged into as many": (merged_items, 50),
    "items removed": (removed_items, 50),
    "patches on one object": (patches, 10),
    "keys set in one YAML file": (keys_in_file, 200),
    "roles merged into one YAML file": (roles_in_file, 200),
    "KB of YAML": (edit_in_file("yaml", as_yaml), 50),
    "KB of JSON": (edit_in_file("json", as_json), 50),
    "KB of lines": (edit_in_file("lines", as_yaml), 50),
}


def main():
    collect_seldom()  # Every task does this, in the part that the model leaves out.
    print(f"\nPlanning a patch and its undo, in processor time (median of {ROUNDS})")
    for title, (seconds, size) in CASES.items():
        rounds = [(seconds(size), seconds(size * 10)) for _round in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        verdict(
            f"{size} and {size * 10} {title}, {small * 1000:.0f} and {large * 1000:.0f} ms", large / small, at_most=12
        )
