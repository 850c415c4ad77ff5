"""`check` and `schema`, which judge a set's files by themselves."""

import json

import jsonschema
import pytest
import yaml

from plugins.module_utils._patch.options import OPTIONS
from plugins.modules.k8s_ssa_patch import EXAMPLES
from tests.support import objects
from tests.support.collection import ROOT
from tests.support.command import patchwork, write_set
from tests.support.gadgets import GADGETS

FIELDS = """\
kind: Deployment
name: web
definition:
  spec:
    replicas: two
    template:
      spec:
        containers:
          - name: app
            imag: web:1
remove:
  - /spec/paused
  - /spec/pased
only_while:
  - {path: /spec/replica, value: 1}
expires: soon
"""
OPTIONS_AT_FAULT = "kind: Node\nnmae: a\nwait: maybe\nstate: gone\nremove: [spec]\n"
WEB = {"kind": "Deployment", "name": "web"}
MARK = {"definition": objects.labels(a="b")}


def test_it_lists_every_fault_with_its_file_and_line(run):
    done = run("check", "--format=json", fields=FIELDS, options=OPTIONS_AT_FAULT, good={**WEB, **MARK})
    expected = [
        ("fields", 5, "/spec/replicas has the wrong type"),
        ("fields", 10, "Did you mean image?"),
        ("fields", 13, "Did you mean paused?"),
        ("fields", 15, "Did you mean replicas?"),
        ("fields", 16, "not a date"),
        ("options", 2, "Did you mean name?"),
        ("options", 3, "maybe"),
        ("options", 4, "present, absent, released"),
        ("options", 5, "not a pointer"),
    ]
    faults = json.loads(done.stdout)["faults"]
    assert [(each["file"], each["line"]) for each in faults] == [
        (f"patches/{name}.yml", line) for name, line, _ in expected
    ]
    assert all(said in fault["msg"] for fault, (*_place, said) in zip(faults, expected, strict=True))
    assert done.code == 1


def test_a_file_that_cannot_be_read_hides_no_other_fault(run):
    write_set("prod", late="kind: [\n", lost={"state": "absent"})
    done = run("check", "--overlay", "prod", a="kind: Node\nname: a: b\n", b="", c="src: none.yml\n", last=FIELDS)
    places = [line.partition(": ")[0] for line in done.stdout.splitlines()]
    assert places[:4] == ["patches/a.yml:2", "patches/b.yml:1", "patches/c.yml:1", "patches/last.yml:5"]
    assert (done.code, places[-3:-1]) == (2, ["prod/late.yml:2", "prod/lost.yml:1"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (
            {**WEB, "enforce": True, "json_patch": [{"op": "remove", "path": "/spec/paused"}]},
            "cannot keep a json_patch",
        ),
        (
            {"kind": "Gadget", "name": "a", "enforce": True, "json_patch": [{"op": "remove", "path": "/a"}]},
            "a json_patch",
        ),
        ({"kind": "Secret", "name": "a", "enforce": True, **MARK}, "cannot keep a patch of a Secret"),
        ({**WEB, "enforce": True, "remove": [f"{objects.POD}/tolerations/0"]}, "at position 0"),
        ({**WEB, "json_patch": [{"op": "remove", "path": "/spec/pased"}]}, "Did you mean paused?"),
        (
            {**WEB, "json_patch": [{"op": "add", "path": f"{objects.POD}/volumes/-", "value": {"nam": "a"}}]},
            "mean name?",
        ),
        ({**WEB, **MARK, "api_version": "v1"}, "Did you mean Deployment of apps/v1?"),
        ({**WEB, "definition": objects.pod(containers=[{"image": "a"}])}, "no single value for name"),
        ({**WEB, "definition": {"spec": {"strategy": {"$patch": "replace"}}}}, "strategic merge patch"),
        ({**WEB, **MARK, "subresource": "status"}, "would discard metadata"),
        ({"kind": "Service", "name": "a", "images": [{"from": "a.io", "to": "b.io"}]}, "no containers in a Service"),
        ({"kind": "Node", "label_selectors": ["a=(b"], "remove": ["/spec/taints"]}, "label_selectors cannot be read"),
        ({"kind": "Node", "all_objects": True, "namespace_selectors": ["a"], **MARK}, "kinds that have a namespace"),
        ([{**WEB, **MARK}, {**WEB, **MARK, "kind": "deploy"}], "each would undo the other"),
    ],
)
def test_faults(run, options, said):
    done = run("check", p=options)
    assert (done.code, done.stdout.splitlines()[-1]) == (1, "Patches checked: 1. Faults: 1.")
    assert said in done.stdout


def test_it_says_what_it_could_not_check(run):
    done = run("check", p={"kind": "Gadget", "name": "a", "definition": {"spec": {"sise": "large"}}})
    assert (done.code, "The fields of Gadget are not checked" in done.stderr) == (0, True)
    assert "Did you mean size?" in run("check", "--crds", write_set("crds", gadgets=GADGETS)).stdout


@pytest.mark.parametrize("verb", ["check", "render"])
def test_no_set_is_no_all_clear(run, verb):
    for done, said in (
        (run(verb), "The set has no patch"),
        (patchwork(verb, "nowhere"), "Cannot find the file or folder"),
    ):
        assert (done.code, done.stdout) == (2, "")
        assert said in done.stderr


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(patchwork("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_examples_pass_both(run, validator):
    tasks = [task["patchwork.kube.k8s_ssa_patch"] for task in yaml.safe_load(EXAMPLES)]
    files = [yaml.safe_load(path.read_text()) for path in (ROOT / "examples/patches").glob("*.yml")]
    validator.validate(json.loads(json.dumps([*tasks, *files], default=str)))
    done = patchwork("check", ROOT / "examples/patches")
    assert (done.code, done.stdout, done.stderr) == (0, f"Patches checked: {len(files)}. Faults: 0.\n", "")


def test_the_schema_has_every_option(validator):
    fields = validator.schema["definitions"]["patch"]["properties"]
    assert list(fields) == list(OPTIONS)
    assert [name for name, field in fields.items() if not {"type", "anyOf", "enum"} & set(field)] == []
    assert "description" in fields["merge"]


@pytest.mark.parametrize(
    "options",
    [
        {"nmae": "a"},
        {"state": "gone"},
        {"merge": [{"by": ["key"]}]},
        {"remove": ["spec"]},
        {"only_while": [{"path": "/a", "value": "1", "prefix": "1"}]},
        {"definition": {}, "src": "a.yml"},
    ],
)
def test_the_schema_refuses(validator, options):
    assert validator.is_valid(WEB)
    assert not validator.is_valid({**WEB, **options})
