"""The pure rules of enforce. tests/integration/enforce shows what the policies do on a server."""

import json

import pytest

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._fields.document import Document
from plugins.module_utils._fields.pointer import Pointer
from plugins.module_utils._fields.schema import Schema
from plugins.module_utils._patch.model.intent import Patch
from plugins.module_utils._patch.model.merges import Merge
from plugins.module_utils._patch.model.terms import Stamp, Terms
from plugins.module_utils._patch.policy import findings, note, patterns
from plugins.module_utils._patch.policy.assembly import Kind, compile_policy
from plugins.module_utils._patch.policy.findings import ItemFacts
from plugins.module_utils._patch.policy.policy import POLICY, Role, Source
from plugins.module_utils._patch.policy.revert import revert
from plugins.module_utils._patch.policy.rules import rules_of
from plugins.module_utils._patch.policy.scope import Scope
from tests.support.gadgets import SPEC, gadget

SCHEMA = Schema({}, {"type": "object", "properties": {"metadata": {"type": "object"}, "spec": SPEC}})
BY_FLAG, BY_KEY = {"path": "/spec/args", "by": ["flag"]}, {"path": "/spec/rules", "by": ["key"]}


def patch(spec=None, merge=(), remove=()):
    return Patch("p", {"spec": spec} if spec else {}, tuple(map(Merge.of, merge)), tuple(map(Pointer.parse, remove)))


def scope(labels=None, fields=None, namespace=None, name=None):
    return Scope.of("example.com", "gadgets", namespace, name, labels, fields)


def compiled(given, found=None):
    kind = Kind("example.com/v1", "Gadget", True, SCHEMA, 34, ["v1"], [])
    return compile_policy(given, rules_of(given, SCHEMA), found or ItemFacts(), scope("a=b"), kind, Stamp(Terms("why")))


@pytest.mark.parametrize(
    ("given", "rules"),
    [
        (patch({"size": "s"}), ["SetField /spec/size"]),
        (patch({"args": ["--a"]}), ["SetField /spec/args"]),
        (patch({"args": ["--a", "1"]}, [{"path": "/spec/args"}]), ["EnsureItem /spec/args/=--a 1"]),
        (patch({"args": ["--a=1"]}, [BY_FLAG]), ["SetField /spec/args/flag=--a"]),
        (
            patch({"rules": [{"key": "k", "seconds": 1}]}, [BY_KEY]),
            ["EnsureItem /spec/rules/key=k", "SetField /spec/rules/key=k/seconds"],
        ),
        (
            patch({"rules": [{"seconds": 1}]}, [{"path": "/spec/rules/*"}]),
            ["EnsureItem /spec/rules/*", "SetField /spec/rules/*/seconds"],
        ),
        (patch(remove=["/spec/parts/*/args/flag=--v"]), ["RemoveField /spec/parts/*/args/flag=--v"]),
        (
            patch(remove=["/spec/settings/0", "/spec/settings/*"]),
            ["RemoveField /spec/settings/0", "RemoveField /spec/settings/*"],
        ),
    ],
)
def test_rules(given, rules):
    assert [f"{type(rule).__name__} {patterns.shown(rule.path)}" for rule in rules_of(given, SCHEMA)] == rules


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (patch({"config": {"a": 1}}, [{"path": "/spec/config", "format": "yaml"}]), "cannot parse text"),
        (patch(remove=["/spec/rules/0/seconds"]), "position 0"),
        (patch({"rules": [{"tags": ["a"]}]}, [{"path": "/spec/rules/0/tags"}]), "position 0"),
        (patch({"settings": {"a\nb": "c"}}), "control character"),
        (patch({"replicas": 2**60}), "would round the number"),
        (patch(remove=["/spec/free/ports/port=80"]), "whether 80 is a string"),
        (patch(remove=["/spec/rules/key=k/key"]), "how it finds the item"),
        (patch({"rules": [{"key": "k"}]}, [BY_KEY], ["/spec/rules/value=v/seconds"]), "more than one way"),
        (patch({"zones": ["a"]}, remove=["/spec/zones/*"]), "removal of every item"),
        (patch({"args": ["--a=1"]}, [{"path": "/spec/args"}], ["/spec/args/flag=--a"]), "both sets and removes"),
        (patch({"args": ["--a"]}, remove=["/spec/args/flag=--b"]), "both sets and removes"),
        (patch({"config": "x" * 100_000}), "Split it into several patches"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(PatchworkError, match=words):
        compiled(given)


@pytest.mark.parametrize(
    ("item", "present", "is_owners"),
    [
        ({"name": "a", "port": 1}, [{"name": "a", "value": "v"}], True),
        ({"name": "a", "port": 1}, [{"name": "a", "port": 2}], False),
        ({"name": "a", "port": 1}, [{"name": "b", "value": "v"}], False),
    ],
)
def test_an_item_is_the_owners_if_the_patch_gives_only_a_part_of_it(item, present, is_owners):
    objects = [Document(gadget()), Document(gadget(parts=present))]
    assert bool(findings.owners_items(rules_of(patch({"parts": [item]}), SCHEMA), objects, frozenset())) == is_owners


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [
        (patch({"size": "a"}), patch({"size": "a"}), True),
        (patch({"size": "a"}), patch({"mode": "a"}), False),
        (patch({"settings": {"a": "1"}}), patch(remove=["/spec/settings"]), True),
        (patch({"parts": [{"name": "a", "port": 1}]}), patch({"parts": [{"name": "a", "value": "v"}]}), False),
        (patch({"parts": [{"name": "a", "port": 1}]}), patch(remove=["/spec/parts/*/port"]), True),
        (patch({"parts": [{"name": "a"}]}), patch(remove=["/spec/parts/name=a"]), True),
        (patch({"parts": [{"name": "left", "port": 1}]}), patch(remove=["/spec/parts/value=l"]), True),
        (patch({"args": ["--a=1"]}, [BY_FLAG]), patch({"args": ["--a", "2"]}, [{"path": "/spec/args"}]), True),
        (patch({"args": ["--a=1"]}, [BY_FLAG]), patch({"args": ["--b=1"]}, [BY_FLAG]), False),
        (patch({"args": ["--a=1"]}, [BY_FLAG]), patch({"args": ["--b=1"]}), True),
        (patch({"rules": [{"key": "k"}]}, [{"path": "/spec/rules"}]), patch(remove=["/spec/rules/key=k"]), True),
    ],
)
def test_collisions(one, other, collide):
    values = Document(gadget(parts=[{"name": "left", "value": "l"}]))
    pairs = [(ours, theirs) for ours in rules_of(one, SCHEMA) for theirs in rules_of(other, SCHEMA)]
    assert any(patterns.collide(*pair, values) for pair in pairs) == collide
    assert any(patterns.collide(*reversed(pair), values) for pair in pairs) == collide


@pytest.mark.parametrize(
    ("one", "other", "contains", "may_overlap"),
    [
        (scope("a=b, c in (y,x)"), scope("c in (x, y),a==b"), True, True),
        (scope(), scope("a=b", namespace="n"), True, True),
        (scope("a=b"), scope(), False, True),
        (scope("a=b"), scope("c=d"), False, True),
        (scope("a=b"), scope("a=c"), False, False),
        (scope("a"), scope("!a"), False, False),
        (scope("a notin (b)"), scope("a="), False, True),
        (scope(name="a,b"), scope(fields=r"metadata.name=a\,b"), True, True),
        (scope(name="a"), scope(fields="metadata.name!=a"), False, False),
        (scope(namespace="m"), scope(namespace="n"), False, False),
    ],
)
def test_scopes(one, other, contains, may_overlap):
    assert (one.contains(other), one.may_overlap(other)) == (contains, may_overlap)
    assert (one.policy_name("p") == other.policy_name("p")) == (contains and other.contains(one))


def test_a_policys_source_is_read_back():
    given = patch({"parts": [{"name": "a", "port": 1}]}, remove=["/spec/parts/*/args/flag=--v"])
    item = rules_of(given, SCHEMA)[1].path
    policy = compiled(given, ItemFacts(frozenset([item])))
    assert (
        Source.read({"metadata": {"name": policy.name, **policy.manifests()[Role(POLICY)]["metadata"]}})
        == policy.source
    )


@pytest.mark.parametrize(
    ("written", "value", "is_rounded"),
    [
        (r'["\x01\a\v\\x01\"\u2028\U000e0001"]', '\x01\a\v\\x01"\u2028\U000e0001', False),
        ("[0.1234567891]", 0.1234567891, False),
        ('[{"a":[null, true, 0.500000]}]', {"a": [None, True, 0.5]}, True),
        (
            r'[{"a":[0.123457], "b":0.000000}, "[\"a\", \"0.1234567\"]", "[\"b\", \"1e-07\"]"]',
            {"a": [0.1234567], "b": 1e-7},
            False,
        ),
        (r'[{"a":[0.000000]}, "[\"a\", \"1e-08\"]", "[\"a\", \"1e-07\"]"]', {"a": [0.0]}, True),
    ],
)
def test_a_held_back_value_is_read_as_cel_wrote_it(written, value, is_rounded):
    header = compiled(patch({"free": {"a": "ours"}})).source.header.dump()
    site = json.dumps({"op": "set", "path": ["spec", "free", "a"], "value": "ours"})
    obj = gadget(free={"a": "ours"})
    obj["metadata"]["annotations"] = {note.key("p"): f"{header}\nid\t{site}\t{written}"}
    reverted = revert(obj, "p", note.read(obj, "p"), ())
    assert (reverted.values["spec"], bool(reverted.rounded)) == ({"free": {"a": value}}, is_rounded)
    assert note.read({**obj, "kind": "ReplicaSet"}, "p") is None
