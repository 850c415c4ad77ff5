"""Random patches and random writes by an owner, for a DaemonSet and for a custom resource.

These try awkward names and values, with an owner that never asks for the patch's own. `owner_cases` has those that do.
"""

import random

from tests.support.gadgets import gadget
from tests.support.objects import POD, workload

AWKWARD = [
    '"',
    "'",
    "\\",
    "\\n",
    "%s",
    "%",
    "é",
    "日本",
    "مرحبا",
    "😀",
    "\t",
    "\n",
    "\x01",
    "\x07",
    "\u2028",
    "{{x}}",
    " ",
    ",",
]
KEYS = ["plain", 'q"uote', "back\\slash", "100%s", "ключ", "a/b~c", "'] + ['", "a.b c"]
FLAGS = ["--level", "--mode", "--path", "-v"]
VARIABLES = ["A", "B", "C", "D", "E"]


def escaped(key):
    return key.replace("~", "~0").replace("/", "~1")


class Case:
    """`manifest()` gives the owner's next object, and `options(obj)` the task for an ordinary patch of `obj`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.merge, self.remove = [], []
        self.definition = self.patch()

    def text(self, whose):
        return whose + "".join(self.random.choices(AWKWARD, k=self.random.randint(0, 3)))

    def chance(self, share=0.5):
        return self.random.random() < share

    def some(self, choices, always=()):
        """In their order."""
        return [choice for choice in choices if choice in always or self.chance()]

    def split(self, choices):
        """Those that the patch sets, and those that it removes."""
        fates = {choice: self.random.choice("ssr--") for choice in choices}
        return [[choice for choice in choices if fates[choice] == fate] for fate in "sr"]

    def flags(self, names, whose):
        pairs = [(name, self.text(whose)) for name in names]
        return [word for pair in pairs for word in (pair if self.chance() else ["=".join(pair)])]

    def patch_flags(self, pointer):
        ours, self.removed_flags = self.split(FLAGS)
        self.remove += [f"{pointer}/flag={name}" for name in self.removed_flags]
        if ours:
            self.merge.append({"path": pointer, **({"by": ["flag"]} if self.chance(0.7) else {})})
        return self.flags(ours, "ours")

    def owners_flags(self):
        rest = ["--", "--level", "file"] if self.chance(0.2) else []
        return self.flags(self.some(FLAGS, self.removed_flags), "theirs") + rest

    def options(self, _obj=None):
        return filled(definition=self.definition, merge=self.merge, remove=self.remove)


def filled(**fields):
    return {name: value for name, value in fields.items() if value not in ([], {}, None)}


class DaemonSetCase(Case):
    def patch(self):
        app = f"{POD}/containers/name=app"
        variables, self.removed_variables = self.split(VARIABLES)
        self.remove += [f"{app}/env/name={name}" for name in self.removed_variables]
        self.removes_cpu = self.chance()
        self.remove += [f"{POD}/containers/*/resources/limits/cpu"] * self.removes_cpu
        edited = filled(
            image="ours:1" if self.chance() else None,
            args=self.patch_flags(f"{app}/args"),
            env=[{"name": name, "value": self.text("ours")} for name in variables],
            securityContext={"runAsUser": 1000} if self.chance(0.3) else None,
        )
        containers = [{"name": "app", **edited}] * bool(edited)
        containers += [{"name": "*", "resources": {"requests": {"memory": "1024Mi"}}}] * self.chance()
        containers += [{"name": "added", "image": "ours:2", "args": [self.text("ours")]}] * self.chance(0.3)
        tolerations = [{"key": key, "operator": "Equal", "value": "ours"} for key in self.some(["gpu", "spot"])]
        if tolerations:
            self.merge.append({"path": f"{POD}/tolerations", **({"by": ["key"]} if self.chance() else {})})
        selector = {"pool": "ours"} if self.chance() else None
        self.merge += [{"path": f"{POD}/nodeSelector"}] * bool(selector and self.chance(0.7))
        pod = filled(containers=containers, tolerations=tolerations, nodeSelector=selector)
        notes = {"example.com/note": self.text("ours")}
        return {"spec": {"template": filled(metadata={"annotations": notes}, spec=pod)}}

    def manifest(self, namespace, name, is_first):
        def container(name, **fields):
            limits = filled(cpu=self.random.choice(["1", "500m"]) if self.removes_cpu or self.chance() else None)
            requests = filled(memory="64Mi" if self.chance() else None)
            resources = filled(limits=limits, requests=requests)
            return filled(name=name, image=f"vendor/{name}:{self.random.randint(1, 3)}", resources=resources, **fields)

        env = [{"name": name, "value": self.text("theirs")} for name in self.some(VARIABLES, self.removed_variables)]
        containers = [container("app", env=env, args=self.owners_flags())] * (is_first or self.chance(0.85))
        containers += [container(name) for name in self.some(["proxy", "logs"], always=["logs"])]
        self.random.shuffle(containers)
        obj = workload(namespace, name)
        obj["spec"]["template"]["metadata"].update(
            filled(annotations={"example.com/note": self.text("theirs")} if self.chance() else None)
        )
        obj["spec"]["template"]["spec"] = filled(
            containers=containers,
            tolerations=[{"key": key, "value": "theirs"} for key in self.some(["gpu", "other"])],
            nodeSelector=dict.fromkeys(self.some(["pool", "os"]), "theirs"),
        )
        return obj

    def options(self, obj=None):
        """An edit inside a container that the owner has dropped does nothing."""
        options = super().options()
        if obj is None or any(each["name"] == "app" for each in obj["spec"]["template"]["spec"]["containers"]):
            return options
        template = self.definition["spec"]["template"]
        others = [each for each in template.get("spec", {}).get("containers", []) if each["name"] != "app"]
        pod = filled(**{**template.get("spec", {}), "containers": others})
        merge = [entry for entry in self.merge if "name=app" not in entry["path"]]
        definition = {"spec": {"template": filled(metadata=template["metadata"], spec=pod)}}
        return filled(definition=definition, merge=merge, remove=self.remove)


class GadgetCase(Case):
    def patch(self):
        maps, self.removed_keys = {}, {}
        for field in ("settings", "selector", "free"):
            keys, self.removed_keys[field] = self.split(KEYS)
            self.remove += [f"/spec/{field}/{escaped(key)}" for key in self.removed_keys[field]]
            maps[field] = {key: self.text("ours") for key in keys}
        self.merge += [{"path": "/spec/selector"}] * bool(maps["selector"])
        if self.chance():
            maps["free"]["nested"] = {"list": [1, 2.5, {"deep": self.text("ours")}], "on": True}
        rules = [{"key": key, "value": self.text("ours")} for key in self.some(KEYS[:3])]
        if rules:
            self.merge.append({"path": "/spec/rules", **({"by": ["key"]} if self.chance() else {})})
        self.removes_part = self.chance()
        self.remove += ["/spec/parts/name=spare"] * self.removes_part
        spec = filled(
            size=self.text("ours"),
            replicas=7 if self.chance() else None,
            args=self.patch_flags("/spec/args"),
            zones=[self.text("ours")] * self.chance(),
            rules=rules,
            parts=[{"name": self.text("ours"), "port": 1}] * self.chance(),
            **maps,
        )
        return {"spec": spec}

    def manifest(self, namespace, name, is_first):
        maps = {
            field: {key: self.text("theirs") for key in self.some(KEYS, removed)}
            for field, removed in self.removed_keys.items()
        }
        nested = self.random.choice([False, 0.1234567891, {"other": 1}, {"list": [self.text("theirs")]}, "absent"])
        maps["free"].update({} if nested == "absent" else {"nested": nested})
        parts = self.some(["left", "spare", "right"], always=["spare"] * self.removes_part)
        spec = filled(
            size=self.text("theirs") if self.chance() else None,
            mode="theirs",
            replicas=self.random.randint(0, 3) if self.chance() else None,
            args=self.owners_flags(),
            zones=self.some(["a", "b"]),
            rules=[{"key": key, "value": self.text("theirs"), "seconds": 0} for key in self.some(KEYS[1:4])],
            parts=[{"name": part, "value": self.text("theirs")} for part in parts],
            **maps,
        )
        if is_first:
            self.owners_rules = {rule["key"] for rule in spec.get("rules", [])}
        return gadget(namespace, name, **spec)

    def options(self, obj=None):
        """An edit inside a rule that the owner has dropped does nothing."""
        if obj is None or {"path": "/spec/rules", "by": ["key"]} not in self.merge:
            return super().options()
        dropped = self.owners_rules - {rule["key"] for rule in obj["spec"].get("rules", [])}
        rules = [rule for rule in self.definition["spec"]["rules"] if rule["key"] not in dropped]
        merge = [entry for entry in self.merge if rules or entry["path"] != "/spec/rules"]
        return filled(
            definition={"spec": filled(**{**self.definition["spec"], "rules": rules})}, merge=merge, remove=self.remove
        )
