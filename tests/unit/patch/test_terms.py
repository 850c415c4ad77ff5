"""Dates, conditions, image rules and operations, as far as they need no server."""

import datetime
import re

import pytest

from plugins.module_utils._patch.model import expiry
from plugins.module_utils._patch.model.images import ImageRule, Images
from plugins.module_utils._patch.model.terms import Stamp
from plugins.module_utils._patch.read_spec import InvalidSpec, read_spec
from plugins.plugin_utils._controller import plain

TARGET = {"patch_name": "p", "kind": "Deployment", "name": "web", "remove": ["/metadata/labels/a"]}
EAST = datetime.timezone(datetime.timedelta(hours=2))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2999-03-01", "2999-03-01"),
        (" 2999-3-1 ", "2999-03-01"),
        (datetime.date(2999, 3, 1), "2999-03-01"),
        (datetime.datetime(2999, 3, 1, 1, 30, tzinfo=EAST), "2999-02-28T23:30:00Z"),
        ("2999-03-01T18:00:00.25Z", "2999-03-01T18:00:00Z"),
        ("2999-03-01 18:00 -5", "2999-03-01T23:00:00Z"),
        ("2999-03-01t18:00:09+0530", "2999-03-01T12:30:09Z"),
    ],
)
def test_a_date_is_taken_as_yaml_gives_it_or_as_text(given, stored):
    assert read_spec(plain({**TARGET, "expires": given})).terms.expires == stored


def test_a_date_has_passed_from_the_start_of_its_day_in_utc():
    now = datetime.datetime.now(datetime.UTC)
    moments = [
        now.date(),
        now - datetime.timedelta(minutes=1),
        now + datetime.timedelta(minutes=1),
        (now + datetime.timedelta(days=2)).date(),
    ]
    assert [expiry.has_passed(expiry.normalised(each)) for each in moments] == [True, True, False, False]


RULES = {
    "docker.io": "mirror.example/hub",
    "docker.io/bitnami": "mirror.example/legacy",
    "bitnami/redis": "mirror.example/cache",
    "localhost:5000/": "mirror.example",
    "quay.io/one": "mirror.example",
}


@pytest.mark.parametrize(
    ("image", "result"),
    [
        ("nginx:1", "mirror.example/hub/library/nginx:1"),
        ("index.docker.io/nginx@sha256:ab", "mirror.example/hub/library/nginx@sha256:ab"),
        ("bitnami/nginx", "mirror.example/legacy/nginx"),
        ("bitnami/redis:7@sha256:ab", "mirror.example/cache:7@sha256:ab"),
        ("bitnami/redis-cluster", "mirror.example/legacy/redis-cluster"),
        ("bitnamilegacy/redis", "mirror.example/hub/bitnamilegacy/redis"),
        ("localhost:5000/a/b:5000", "mirror.example/a/b:5000"),
        ("localhost:5000", "mirror.example/hub/library/localhost:5000"),
        ("quay.io/one/two", "mirror.example/two"),
        *(
            (each, each)
            for each in ("localhost/a", "registry-1.docker.io/a", "Docker.io/a", "Host/a", "quay.io/one:1", "a b")
        ),
    ],
)
def test_names_are_compared_as_a_runtime_reads_them(image, result):
    images = Images.of(ImageRule.of({"from": source, "to": target}) for source, target in RULES.items())
    assert (images.rewritten(image), images.rewritten(result)) == (result, result)


def rules(*pairs):
    return {"images": [{"from": source, "to": target} for source, target in pairs]}


def condition(**test):
    return {"only_while": [{"path": "/spec/replicas", "value": 1}, {"path": "/metadata/labels/version", **test}]}


def operation(**members):
    return {"remove": None, "json_patch": [{"op": "test", "path": "/kind", "value": "a"}, members]}


@pytest.mark.parametrize(
    ("options", "entry", "words"),
    [
        ({"expires": "01/03/2027"}, None, "not a date"),
        ({"expires": 20270301}, None, "not a date"),
        ({"expires": "2027-02-30"}, None, "no such day"),
        ({"expires": "2027-03-01 18:00"}, None, "without a zone"),
        (condition(), 1, "exactly one of"),
        (condition(value="a", prefix="a"), 1, "exactly one of"),
        (condition(prefx="a"), 1, "Did you mean prefix"),
        (condition(value=1.1), 1, "Quote it"),
        (condition(prefix=""), 1, "not empty"),
        (condition(one_of=[]), 1, "single value"),
        (condition(value={"a": 1}), 1, "single value"),
        (condition(absent=False), 1, "only absent: true"),
        (condition(path="/spec/containers/*/image", value="a"), 1, "any item or every item"),
        ({"only_while": "version=1"}, 0, "a map with a path"),
        ({"kind": "Secret", **condition(path="/data/token", value="hunter2")}, None, "cannot compare a Secret's value"),
        ({"if_missing": "create", **condition(value="a")}, None, "someone else makes"),
        (rules(("nginx", "mirror.example")), 0, "docker.io/library/nginx for the official image"),
        (rules(("docker.io", "https://mirror.example")), 0, "Leave out any https://"),
        (rules(("docker.io/a/b:1", "mirror.example")), 0, "tag or digest"),
        (rules(("docker.io", "docker.io/mirror")), None, "rewritten only once"),
        (rules(("docker.io/library", "docker.io/mirror")), None, "rewritten only once"),
        (rules(("a.io", "b.io"), ("b.io/x", "c.io")), None, "rewritten only once"),
        (rules(("docker.io", "a.io"), ("index.docker.io", "b.io")), None, "two rules"),
        ({"images": [{"name": "a", "newName": "b"}]}, 0, "only from and to"),
        (operation(op="ad", path="/a", value=1), 1, "Did you mean add"),
        (operation(op="add", path="/a", vaule=1), 1, "has no value"),
        (operation(op="move", path="/a"), 1, "has no from"),
        (operation(op="add", path="a", value=1), 1, "Start it with /"),
        (operation(op="add", path="/a", value={"b": None}), 1, "op: remove"),
        (operation(op="replace", path="/metadata/name", value="a"), 1, "identity"),
        ({"remove": None, "json_patch": '[{"op": "add", "path": "/a", "value": 1, "op": "remove"}]'}, None, "twice"),
        ({"remove": None, "json_patch": {"op": "remove", "path": "/a"}}, None, "one list of operations"),
        ({"json_patch": [{"op": "remove", "path": "/a"}]}, None, "in place of remove"),
        ({"restart": [{"kind": "Job", "name": "a"}]}, 0, "Name one of"),
        ({"restart": ["web"]}, 0, "a kind and a name"),
        ({"kinds": ["Job"]}, None, "in place of kind"),
        ({"namespace": "a", "namespace_selectors": ["a=b"]}, None, "contradicts the namespace"),
        ({"namespace_selectors": []}, None, "set all_namespaces"),
        ({"merge": [{"path": "/a", "list_flags": ["--gates"]}]}, 0, re.escape("Add by: [flag]")),
        ({"merge": [{"path": "/a", "within": "a"}]}, 0, "Add format: lines"),
        ({"merge": [{"path": "/a", "format": "lines", "at": "start", "after": "a"}]}, 0, "Keep one"),
    ],
)
def test_a_fault_names_its_entry_and_a_fix(options, entry, words):
    with pytest.raises(InvalidSpec, match=words) as caught:
        read_spec({**TARGET, **options})
    assert [fault.entry for fault in caught.value.faults] == [entry]
    assert "hunter2" not in caught.value.msg


def test_the_terms_are_stored_in_this_form_and_read_back():
    options = {"kind": "ConfigMap", "reason": "why", "expires": "2999-01-01", "restart": {"kind": "sts", "name": "db"}}
    options["only_while"] = [{"path": "/data/file/mode", "value": 1}, {"path": "/data/new", "absent": True}]
    terms = read_spec({**TARGET, **options, "merge": [{"path": "/data/file", "format": "yaml"}]}).terms
    stored = {
        "reason": "why",
        "expires": "2999-01-01",
        "onlyWhile": [
            {"path": "/data/file/mode", "one_of": ["1"], "merge": [{"path": "/data/file", "format": "yaml"}]},
            {"path": "/data/new", "absent": True},
        ],
        "restart": [{"kind": "StatefulSet", "name": "db"}],
    }
    assert (Stamp(terms).dump(), Stamp.read(stored).terms) == (stored, terms)
