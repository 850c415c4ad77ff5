"""What the histories with real owners draw from: the places that patches edit, and the moves that owners make."""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support import objects
from tests.support.objects import CONTAINER, POD, container, pod, pod_of


@dataclass(frozen=True)
class Slot:
    """A place that one patch edits. `ask(obj, value)` makes the owner ask for a value there, or for none."""

    name: str
    options: Callable = field(repr=False)  # It takes the stored object.
    ask: Callable = field(repr=False)
    ours: object = None  # It is None for a removal.
    theirs: Callable = field(default=lambda text: text, repr=False)
    is_required: bool = False
    is_in_text: bool = False
    is_block: bool = False
    is_by_position: bool = False
    is_only_ordinary: bool = False


def named(obj, name="app"):
    return next((each for each in pod_of(obj)["containers"] if each["name"] == name), {})


def put(holder, key, value):
    holder.pop(key, None)
    holder.update({} if value in (None, [], {}) else {key: value})


def put_item(holder, key, is_it, item):
    """An item that changes goes last, so the owner reorders its lists too."""
    items = holder.get(key, [])
    if item is None or item not in items:
        put(holder, key, [each for each in items if not is_it(each)] + [item] * (item is not None))


def variable(name, ours):
    def ask(obj, value):
        source = value if isinstance(value, dict) else {"value": value}
        put_item(named(obj), "env", lambda each: each["name"] == name, value and {"name": name, **source})

    options = {"definition": container(env=[{"name": name, "value": ours}])}
    return Slot(
        f"variable {name}", lambda _: options if ours else {"remove": [f"{CONTAINER}/env/name={name}"]}, ask, ours
    )


def flag(name, ours):
    def ask(obj, value):
        put_item(named(obj), "args", lambda word: word.startswith(f"{name}="), value and f"{name}={value}")

    merge = [{"path": f"{CONTAINER}/args", "by": ["flag"]}]
    options = {"definition": container(args=[f"{name}={ours}"]), "merge": merge}
    return Slot(f"flag {name}", lambda _: options if ours else {"remove": [f"{CONTAINER}/args/flag={name}"]}, ask, ours)


def gate(name, ours):
    """The sidecar has the flag, and may lose its last gate."""

    def ask(obj, value):
        args = named(obj, "sidecar")["args"]
        at = next(at for at, word in enumerate(args) if word.startswith("--gates="))
        gates = dict(each.split("=") for each in args[at].partition("=")[2].split(",") if each)
        if not ours and name not in gates:
            # The owner has one place for its gate, so it writes the same whether or not a patch has removed it.
            pairs = list(gates.items())
            pairs.insert(list(gates).index("Z"), (name, value))
            gates = dict(pairs)
        gates.update({name: value}) if value else gates.pop(name, None)
        args[at] = "--gates=" + ",".join(map("=".join, gates.items()))

    args = f"{POD}/containers/name=sidecar/args"
    options = (
        {"definition": container("sidecar", args=[f"--gates={name}={ours}"])}
        if ours
        else {"remove": [f"{args}/flag=--gates/{name}"]}
    )
    options["merge"] = [{"path": args, "by": ["flag"], "list_flags": ["--gates"]}]
    return Slot(f"gate {name}", lambda _: options, ask, ours, is_only_ordinary=True)


def _ask_init_image(obj, value):
    pod_of(obj)["initContainers"][0]["image"] = value


def _ask_first_volume(obj, value):
    put_item(
        pod_of(obj),
        "volumes",
        lambda each: each["name"] == "ours",
        value and {"name": "ours", "hostPath": {"path": value}},
    )


def _ask_limit(obj, value):
    app = named(obj)
    put(app.setdefault("resources", {}).setdefault("limits", {}), "cpu", value)


def _ask_toleration(obj, value):
    put_item(pod_of(obj), "tolerations", lambda each: each["key"] == "gpu", value and {"key": "gpu", "value": value})


def _ask_env_from(obj, value):
    source = {"configMapRef": {"name": "ours"}}
    put_item(named(obj, "sidecar"), "envFrom", source.__eq__, value and source)


def _ask_probe(obj, value):
    if "httpGet" in (probe := named(obj).get("livenessProbe", {})):
        put(probe["httpGet"], "path", value)


def _daemon_set(namespace, name):
    made = objects.workload(namespace, name)
    made["spec"]["selector"]["matchLabels"] = made["spec"]["template"]["metadata"]["labels"] = {"app": "agent"}
    made["metadata"]["labels"] = {"tier": "system", "spare": "yes"}
    named(made).update(
        args=["--level=1", "--first", "--old=1", "--last"],
        env=[{"name": name, "value": name.lower()} for name in ("A", "FIRST", "S", "LAST")],
        resources={"limits": {"cpu": "1", "memory": "1Gi"}},
        livenessProbe={"httpGet": {"port": 80, "path": "/theirs"}},
    )
    named(made, "sidecar").update(envFrom=[{"configMapRef": {"name": "theirs"}}], args=["--gates=A=off,Old=on,Z=on"])
    pod_of(made).update(
        initContainers=[{"name": "init", "image": "quay.io/init:1"}], volumes=[{"name": "theirs", "emptyDir": {}}]
    )
    return made


def _label(name, ours):
    options = {"definition": objects.labels(**{name: ours})} if ours else {"remove": [f"/metadata/labels/{name}"]}
    return Slot(
        f"label {name}", lambda _: options, lambda obj, value: put(obj["metadata"]["labels"], name, value), ours
    )


def _rename_container(obj, text, twin):
    """The owner drops the container, and adds one from its own template."""
    if template := named(twin):
        containers = [each for each in pod_of(obj)["containers"] if each["name"] != "app"]
        pod_of(obj)["containers"] = [*containers, {**copy.deepcopy(template), "name": text}]


def _change_probe_handler(obj, _text, _twin):
    named(obj)["livenessProbe"] = {"tcpSocket": {"port": 81}}


def _change_variable_source(obj, _text, _twin):
    """The variable always goes last, so the owner writes one order whether or not a patch has changed its value."""
    for value in (None, {"valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}}):
        variable("A", "").ask(obj, value)


def _take_own_env_from(obj, _text, _twin):
    put_item(named(obj, "sidecar"), "envFrom", {"configMapRef": {"name": "theirs"}}.__eq__, None)


YAML = """\
# Settings
billing:
  country: NO   # Norway
  acct: 012345678901
  # It is looked up at the start.
  p: !secret db
  level: 1
build:
  sha: 1234e56
  extra: {}
other:
  rev: r0
roles:
  - name: w
  - name: v   # who may
    groups: ['g']
  - name: x
"""
JSON = '{\n  "rate": 1.50,\n  "old": [ 1e3, "\\u00e9" ],\n  "last": true,\n  "rev": "r0"\n}\n'
SERVER = "server {{\n  server_name {};\n  listen {};\n  location /admin {{\n    deny all;\n  }}\n}}\n"
LINES = "# rev: r0\n" + SERVER.format("a", 81) + SERVER.format("b", 82) + "location /b {\n  root /b;\n}\n"


def edit(obj, file, pattern, replacement, count=1):
    obj["data"][file] = re.sub(pattern, replacement, obj["data"][file], count=count, flags=re.MULTILINE)


def _in_file(file, text_format, value=None, remove=None, **merge):
    return {
        **({"definition": {"data": {file: value}}} if value else {"remove": [f"/data/{file}/{remove}"]}),
        "merge": [{"path": f"/data/{file}", "format": text_format, **merge}],
    }


def _yaml_key(section, key, ours):
    def ask(obj, value):
        edit(obj, "yaml", rf"^( +{key}: )(?:!\S+ )?\S+(.*\n)", rf"\g<1>{value}\2" if value else "")
        if value and not ours and not re.search(rf"^ +{key}: ", obj["data"]["yaml"], re.MULTILINE):
            edit(obj, "yaml", r"^( +)# It is looked up.*\n", rf"\g<0>\1{key}: {value}\n")

    options = _in_file("yaml", "yaml", ours and {section: {key: ours}}, f"{section}/{key}")
    return Slot(f"yaml {key}", lambda _: options, ask, ours, is_in_text=True)


def _json_key(key, ours):
    def ask(obj, value):
        edit(obj, "json", rf'^( +"{key}": ).*(,\n)', rf'\1"{value}"\2' if value else "")
        if value and not ours and f'"{key}"' not in obj["data"]["json"]:
            edit(obj, "json", r'^( +)(?="last")', rf'\1"{key}": "{value}",\n\1')

    return Slot(
        f"json {key}", lambda _: _in_file("json", "json", ours and {key: ours}, key), ask, ours, is_in_text=True
    )


def _remove_second_deny(stored):
    lines = [line.strip() for line in stored["data"]["lines"].splitlines()]
    found = [at for at, line in enumerate(lines) if line == "deny all;" and at > lines.index("server_name b;")]
    return _in_file("lines", "lines", remove=found[0] if found else len(lines))


def _ask_deny(obj, value):
    if not value:
        edit(obj, "lines", r"(server_name b;[^}]*?\n) +deny all;\n", r"\1")


def _ask_gzip(obj, value):
    edit(obj, "lines", r"^( +)(server_name b;\n)( +gzip on;\n)?", r"\1\2" + r"\1gzip on;\n" * bool(value))


def _indent(obj, _text, _twin):
    for file in ("yaml", "json", "lines"):
        edit(obj, file, r"^(?= )", "  ", count=0)


def _comment(obj, text, _twin):
    edit(obj, "yaml", r"^(?=other:)", f"# {text}\n")
    edit(obj, "yaml", r"^( +)(?=level:)", rf"\1# {text}\n\1")
    edit(obj, "lines", r"^( +)(?=location)", rf"\1# {text}\n\1", count=0)


def _reorder(obj, _text, _twin):
    block = re.search(r"^build:\n(?: .*\n)*", obj["data"]["yaml"], re.MULTILINE)[0]
    obj["data"]["yaml"] = obj["data"]["yaml"].replace(block, "") + block


def _block_in_front(obj, text, _twin):
    edit(obj, "lines", r"^(?=server \{)", SERVER.format(text, 90).replace("  listen", "  gzip on;\n  listen"))


def _change_other_keys(obj, text, _twin):
    for file in ("yaml", "json", "lines"):
        edit(obj, file, r'(rev"?: "?)\w+', rf"\g<1>{text}")


def _block(name, text, ask, ours, **place):
    def options(stored):
        indent = re.search(r"^( +)server_name b;", stored["data"]["lines"], re.MULTILINE)[1]
        return _in_file("lines", "lines", indent + text, **place)

    return Slot(name, options, ask, ours, lambda _text: ours, is_in_text=True, is_block=True)


def _fixed(**options):
    return lambda _stored: options


MANIFESTS = {
    "DaemonSet": _daemon_set,
    "ConfigMap": lambda namespace, name: {
        **objects.simple("ConfigMap", namespace, name, data={"yaml": YAML, "json": JSON, "lines": LINES}),
        "metadata": {"namespace": namespace, "name": name, "labels": {"tier": "system", "spare": "yes"}},
    },
}
_LABELS = [_label("tier", "ours"), _label("new", "ours"), _label("spare", None)]
SLOTS = {
    "DaemonSet": [
        *_LABELS,
        Slot(
            "image",
            _fixed(definition=container(image="ours:2")),
            lambda obj, value: named(obj).update(image=value),
            "ours:2",
            lambda text: f"vendor/agent:{text}",
            is_required=True,
        ),
        *(variable(name, ours) for name, ours in (("A", "ours"), ("N", "ours"), ("S", None))),
        *(flag(name, ours) for name, ours in (("--level", "9"), ("--new", "ours"), ("--old", None))),
        *(gate(name, ours) for name, ours in (("A", "on"), ("N", "on"), ("Old", None))),
        Slot(
            "mirror",
            _fixed(images=[{"from": "quay.io", "to": "mirror.example"}]),
            _ask_init_image,
            "mirror.example/init:1",
            lambda text: f"quay.io/init:{text}",
            is_required=True,
        ),
        Slot(
            "first volume",
            _fixed(
                definition=pod(volumes=[{"name": "ours", "hostPath": {"path": "/ours"}}]),
                merge=[{"path": f"{POD}/volumes", "at": "start"}],
            ),
            _ask_first_volume,
            "/ours",
            lambda text: f"/{text}",
        ),
        Slot(
            "limit",
            _fixed(definition=container(resources={"limits": {"cpu": "2000m"}})),
            _ask_limit,
            "2000m",
            lambda text: f"1{text[1:]}m",
        ),
        Slot(
            "toleration",
            _fixed(
                definition=pod(tolerations=[{"key": "gpu", "value": "ours"}]),
                merge=[{"path": f"{POD}/tolerations", "by": ["key"]}],
            ),
            _ask_toleration,
            "ours",
        ),
        Slot(
            "envFrom",
            _fixed(
                definition=container("sidecar", envFrom=[{"configMapRef": {"name": "ours"}}]),
                merge=[{"path": f"{POD}/containers/name=sidecar/envFrom"}],
            ),
            _ask_env_from,
            "ours",
            lambda _text: "ours",
        ),
        Slot(
            "probe",
            _fixed(definition=container(livenessProbe={"httpGet": {"path": "/ours"}})),
            _ask_probe,
            "/ours",
            lambda text: f"/{text}",
        ),
    ],
    "ConfigMap": [
        *_LABELS,
        _yaml_key("billing", "country", "SE"),
        _yaml_key("billing", "acct", "none"),
        _yaml_key("billing", "p", None),
        _yaml_key("build", "sha", "main"),
        Slot(
            "yaml extra",
            _fixed(**_in_file("yaml", "yaml", {"build": {"extra": {"debug": True}}})),
            lambda _obj, _value: None,
            is_in_text=True,
        ),
        Slot(
            "yaml role",
            _fixed(**_in_file("yaml", "yaml", remove="roles/name=v")),
            lambda obj, value: value or edit(obj, "yaml", r"^ +- name: v .*\n.*\n", ""),
            is_in_text=True,
        ),
        _json_key("rate", "ours"),
        _json_key("old", None),
        Slot("second deny", _remove_second_deny, _ask_deny, is_in_text=True, is_by_position=True),
        _block("added line", "gzip on;\n", _ask_gzip, "on", after="server_name b;"),
        _block("line in a block", "  deny 10.0.0.0/8;\n", lambda _obj, _value: None, None, within="location /b"),
        _block(
            "replaced line",
            "listen 443;\n",
            lambda obj, value: value and edit(obj, "lines", "listen 82;", "listen 443;"),
            "443",
            replaces="listen 82;",
        ),
    ],
}
# Each takes an object, a text that has never been used, and the twin, which shows the owner's own template.
MOVES = {
    "DaemonSet": {
        "rename a container": _rename_container,
        "change a probe's handler": _change_probe_handler,
        "change a variable's source": _change_variable_source,
        "take out its own entry": _take_own_env_from,
    },
    "ConfigMap": {
        "indent": _indent,
        "comment": _comment,
        "reorder": _reorder,
        "a block in front": _block_in_front,
        "change other keys": _change_other_keys,
    },
}
