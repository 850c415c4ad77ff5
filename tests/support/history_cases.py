"""What random histories draw from: for each kind, the places that patches and its vendor write."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from tests.support import objects
from tests.support.gadgets import gadget
from tests.support.ownership_table import rule


def find(container, step):
    """A pair in a path picks a list item by a field, and ("=", x) the item x."""
    if isinstance(step, str):
        return step if isinstance(container, dict) and step in container else None
    items = container if isinstance(container, list) else []
    return next(
        (at for at, item in enumerate(items) if (item if step[0] == "=" else item.get(step[0])) == step[1]), None
    )


def read(obj, path):
    for step in path:
        if (place := find(obj, step)) is None:
            return None
        obj = obj[place]
    return obj


def write(obj, path, value):
    for step, following in zip(path, (*path[1:], None), strict=True):
        if isinstance(step, str) and following is None:
            obj[step] = json.loads(json.dumps(value))
        elif isinstance(step, str):
            kind = dict if isinstance(following, str) else list
            obj[step] = obj[step] if isinstance(obj.get(step), kind) else kind()
        elif find(obj, step) is None:
            effect = {"effect": "NoSchedule"} if step[0] == "key" else {}
            obj.append(step[1] if step[0] == "=" else {step[0]: step[1], **effect})
        obj = obj[find(obj, step)]


def pointer(path):
    steps = (step if isinstance(step, str) else f"{step[0].strip('=')}={step[1]}" for step in path)
    return "".join("/" + step.replace("/", "~1") for step in steps)


@dataclass(frozen=True)
class Slot:
    """A place that takes any text."""

    path: tuple
    merged: int = 0  # the length of the path to merge, if any
    required: bool = False
    whole: bool = False  # a list of tolerations or taints, replaced whole

    @property
    def place(self):
        """What naming or removing this slot may change."""
        return self.path[:-1] if self.path[-1] == "value" else self.path

    def value(self, text):
        return [{"key": text, "effect": "NoSchedule"}] if self.whole else text


@dataclass(frozen=True)
class Oddity:
    """An awkward change at `place`. Pointers start there. `shows` is true of the value there afterwards."""

    place: tuple
    value: object = None
    merge: dict = field(default_factory=dict)  # each pointer's other options
    remove: tuple = ()
    shows: Callable = field(default=lambda _value: True, repr=False)
    also_changes: tuple = ()


@dataclass(frozen=True)
class Upgrade:
    """The vendor makes a new value at `place`, from the one there and a text that it has never used."""

    about: str
    place: tuple
    make: Callable = field(repr=False)
    shifts: bool = False  # Nothing tells on which side of a new first item a removed first item belongs.


def sets(place, value, **more):
    return Oddity(place, value, shows=lambda found: json.dumps(found) == json.dumps(value), **more)


def merges(place, items, shows=None, **more):
    return Oddity(place, items, {"": {}}, shows=shows or (lambda found: all(item in found for item in items)), **more)


def by_flag(place, words):
    def shows(found):
        return " ".join(words) in " ".join(found) and " ".join(found).count(words[0].split("=")[0]) == 1

    return Oddity(place, words, {"": {"by": ["flag"]}}, shows=shows)


def settings(place, parse, text_format):
    """Edits of the YAML or JSON below."""

    def edit(value, shows, remove=(), **merged):
        merge = {"": {"format": text_format}, **{f"/{path}": {"by": by} for path, by in merged.items()}}
        return Oddity(place, value, merge, remove, lambda found: shows(parse(found)))

    def role(name, group):
        wanted = {"name": name, "groups": [group]}
        return edit({"roles": [wanted]}, lambda found: wanted in found["roles"], roles=["name"])

    return [
        *(edit({"proxy": {"strict": on}}, lambda found, on=on: found["proxy"]["strict"] == on) for on in (True, "no")),
        edit({"proxy": {"mode": {"ipvs": 1}}}, lambda found: found["proxy"]["mode"] == {"ipvs": 1}),
        edit({"new": {"deep": "a: b"}}, lambda found: found["new"]["deep"] == "a: b"),
        *(role(name, group) for name, group in ("ax", "bx", "vx")),
        edit(None, lambda found: "mode" not in found["proxy"], remove=("/proxy/mode",)),
        edit(None, lambda found: all(each["name"] != "v" for each in found["roles"]), remove=("/roles/name=v",)),
    ]


def blocks(place):
    def block(text, **where):
        return Oddity(place, text, {"": {"format": "lines", **where}}, shows=lambda found: text in found)

    return [
        block("zone {\n  errors\n}\n"),
        *(block(f"  {line}\n", after="^main") for line in ("log", "errors", "rewrite")),
        block("  last\n", within="^main"),
        block("# first\n", at="start"),
        *(block(f"  forward {address}\n", replaces="^  forward") for address in "ab"),
        Oddity(place, None, {"": {"format": "lines"}}, ("/=  loop",), shows=lambda found: "loop" not in found),
        Upgrade("a line in front", place, lambda old, text: f"# {text}\n{old}"),
        Upgrade("a line inside", place, lambda old, text: old.replace("  cache\n", f"  cache\n  {text}\n")),
    ]


def command_line(place):
    """The vendor's has `--port 4 --workers 4 -v -v --res=15s`."""

    def has(*words):
        return lambda found: " ".join(words) in " ".join(found)

    def has_gates(found):
        return all(gate in " ".join(found) for gate in ("A=1", "B=2"))

    return [
        merges(place, ["--retries", "4"], has("--retries", "4")),
        merges(place, ["--port", "80"], has("--port", "80")),
        merges(place, ["--res=30s"], remove=("/=--res=15s",)),
        Oddity(place, remove=("/=--workers 4",), shows=lambda found: not has("--workers", "4")(found or [])),
        *(by_flag(place, words) for words in (["--res=30s"], ["--workers", "8"], ["--new=1"])),
        Oddity(place, ["--gates=A=1,B=2"], {"": {"by": ["flag"], "list_flags": ["--gates"]}}, shows=has_gates),
        Oddity(place, ["--gates", "C=3"], {"": {"by": ["flag"], "list_flags": ["--gates"]}}),
        Oddity(place, ["--front"], {"": {"at": "start"}}, shows=has("--front")),
        Oddity(place, remove=("/flag=--res",), shows=lambda found: "--res" not in " ".join(found or [])),
        Oddity(place, remove=("/flag=-v",), shows=lambda found: "-v" not in (found or [])),
        Oddity(place, remove=("/5",)),
        Oddity(place, remove=("/4", "/5")),
        sets(place, ["-v", "-v"]),
        Upgrade("a flag", place, lambda words, text: [*(words or []), f"--{text}", "4"]),
        Upgrade("a flag in front", place, lambda words, text: [f"--{text}", *(words or [])], shifts=True),
    ]


WORDS = ["--port", "4", "--workers", "4", "-v", "-v", "--res=15s"]
YAML = """\
# Settings
proxy:
    mode: ~   # none yet
    strict: 'false'
roles:
- {name: w, groups: []}
- name: v
  # who may
  groups: [g]
"""
JSON = '{\n\t"proxy": {"mode": null, "strict": false},\n\t"roles": [{"name": "w"}, {"name": "v", "groups": ["g"]}]\n}'
LINES = "main {\n  errors\n  forward vendor\n  cache\n  ready\n  loop\n}\n"
CONFIG, JSON_FILE, LINES_FILE = ("spec", "config"), ("spec", "settings", "json"), ("spec", "settings", "lines")
POD = ("spec", "template", "spec")
APP, SIDECAR = ((*POD, "containers", ("name", name)) for name in ("app", "sidecar"))
TOLERATIONS, RULES, INGRESS = (*POD, "tolerations"), ("spec", "rules"), ("spec", "free", "ingress")
TOP = ("spec", "parts", ("name", "top"))
TIMED = {"key": "timed", "operator": "Exists", "effect": "NoExecute"}
METADATA = [
    Slot(("metadata", field, key)) for field, key in (("labels", "tier"), ("labels", "new"), ("annotations", "n"))
]


def _daemon_set(namespace, name):
    made = objects.workload(namespace, name)
    objects.pod_of(made)["containers"][1]["args"] = list(WORDS)
    objects.pod_of(made)["tolerations"].insert(0, {**TIMED, "tolerationSeconds": 30})
    return made


def _gadget(namespace, name):
    return gadget(
        namespace,
        name,
        size="small",
        replicas=2,
        args=list(WORDS),
        config=YAML,
        settings={"json": JSON, "lines": LINES},
        zones=["a", "b"],
        selector={"os": "linux"},
        free={"deep": {"one": "1"}, "ingress": False},
        rules=[rule("v", seconds=30, tags=["x"]), rule("w"), rule("w")],
        parts=[{"name": "left", "value": "l"}, {"name": "right", "value": "r"}],
    )


def _service(namespace, name):
    spec = {"type": "NodePort", "selector": {"app": "a"}, "ports": [{"name": "web", "port": 80, "nodePort": 30001}]}
    return objects.simple("Service", namespace, name, spec=spec)


PORTS, WITH_TYPE = ("spec", "ports"), (("spec",),)
MANIFESTS = {
    "DaemonSet": _daemon_set,
    "Node": lambda _namespace, name: objects.node(name),
    "Service": _service,
    "Gadget": _gadget,
}
CHOICES = {
    "DaemonSet": [
        *METADATA,
        Slot((*APP, "image"), required=True),
        *(Slot((*APP, "env", ("name", name), "value")) for name in "ABN"),
        *(Slot((*APP, "args", ("=", argument)), merged=6) for argument in ("--one", "--new")),
        *(Slot((*POD, "nodeSelector", key), merged=4) for key in ("kubernetes.io/os", "new")),
        *(Slot((*TOLERATIONS, ("key", key), "value"), merged=4) for key in "ab"),
        Slot(TOLERATIONS, whole=True),
        *command_line((*SIDECAR, "args")),
        merges(TOLERATIONS, [{**TIMED, "tolerationSeconds": 0}]),
        merges(TOLERATIONS, [{**TIMED, "value": ""}], lambda found: TIMED in found),
        Oddity(TOLERATIONS, remove=("/0/tolerationSeconds",)),
        Oddity((*POD, "hostPID"), False),
        sets((*POD, "terminationGracePeriodSeconds"), 0),
        sets((*POD, "serviceAccountName"), "ours", also_changes=((*POD, "serviceAccount"),)),
        Oddity((*APP, "livenessProbe"), {"httpGet": {"port": 80}}, shows=lambda found: found["httpGet"]["port"] == 80),
        Upgrade("one in front", TOLERATIONS, lambda items, text: [objects.toleration(text), *(items or [])], True),
    ],
    "Node": [
        *METADATA,
        *(Slot(("spec", "taints", ("key", key), "value"), merged=2) for key in ("first", "second", "a", "b")),
        Slot(("spec", "taints"), whole=True),
        Oddity(("spec", "unschedulable"), False),
        Oddity(("spec", "taints"), remove=("/0",)),
    ],
    "Service": [
        *METADATA,
        *(Slot(("spec", "selector", key), merged=2) for key in ("app", "new")),
        *(sets(("spec", "type"), kind, also_changes=WITH_TYPE) for kind in ("ClusterIP", "NodePort", "LoadBalancer")),
        sets(("spec", "sessionAffinity"), "ClientIP", also_changes=(("spec", "sessionAffinityConfig"),)),
        Oddity(PORTS, [{"name": "dns", "port": 53}], shows=lambda found: len(found) == 2),
        Oddity(PORTS, [{"port": 80, "targetPort": "web"}], shows=lambda found: found[0]["targetPort"] == "web"),
    ],
    "Gadget": [
        *METADATA,
        Slot(("spec", "size")),
        Slot(("spec", "mode")),
        *(Slot(("spec", "parts", ("name", name), "value")) for name in ("left", "top")),
        *(Slot(("spec", "zones", ("=", zone))) for zone in "ac"),
        *(Slot(("spec", "selector", key), merged=2) for key in ("os", "new")),
        *(Slot(("spec", "free", *keys)) for keys in (("deep", "one"), ("new", "one"), ("new", "two"))),
        *(Slot((*RULES, ("key", key), "value"), merged=2) for key in "av"),
        Slot(RULES, whole=True),
        *command_line(("spec", "args")),
        *settings(CONFIG, yaml.safe_load, "yaml"),
        *settings(JSON_FILE, json.loads, "json"),
        *blocks(LINES_FILE),
        Upgrade("a setting in front", CONFIG, lambda old, text: f"{text}: 1 # new\n{old}"),
        Upgrade("a role in front", CONFIG, lambda old, text: old.replace("roles:\n", f"roles:\n- name: {text}\n")),
        Upgrade("a setting in front", JSON_FILE, lambda old, text: old.replace("{", f'{{\n\t"{text}": 1,', 1)),
        *(sets(INGRESS, value) for value in (0, "", ["a"], False)),
        Oddity(INGRESS, {"on": True}, shows=lambda found: found["on"] is True),
        Oddity(INGRESS, {"tls": {"on": 0}}, shows=lambda found: found["tls"]["on"] == 0),
        merges(INGRESS, ["b"]),
        sets(("spec", "replicas"), 0),
        merges(RULES, [{"key": "plain"}], lambda found: found.count(rule("plain")) == 1),
        merges(RULES, [rule("w", seconds=0)]),
        Oddity(
            RULES,
            [{"tags": ["y"]}],
            {"/0/tags": {}},
            shows=lambda found: any("y" in each.get("tags", ()) for each in found),
        ),
        Oddity(RULES, remove=("/0/seconds",)),
        Oddity(RULES, remove=("/2",)),
        Oddity((*TOP, "args"), ["--a"], also_changes=(TOP,)),
        Upgrade("text", INGRESS, lambda _value, text: text),
        Upgrade("a list", INGRESS, lambda _value, text: [text]),
        Upgrade("one in front", RULES, lambda items, text: [rule(text), *(items or [])], shifts=True),
    ],
}
