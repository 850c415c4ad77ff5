"""Everyday edits inside one value: flags by name, files in ConfigMaps, and every container."""

import difflib
import json

import pytest
import yaml

from tests.support import objects
from tests.support.add_ons import AWS_ROLES, COREFILE, DAEMON_JSON, KUBE_PROXY
from tests.support.objects import CONTAINER, POD, app_of, container, pod, pod_of, simple, state, workload

BY_FLAG = [{"path": f"{CONTAINER}/args", "by": ["flag"]}]
FILE = "/data/file"


@pytest.fixture
def cycle(api, force, undo):
    """Check, patch, repeat and undo. Gives the object as it was in between, and the lines of the diff that differ."""

    def run(obj, definition=None, **options):
        predicted = force(obj, definition, check_mode=True, diff=True, **options)
        result = force(obj, definition, diff=True, **options)
        assert (predicted["objects"], predicted["diff"]) == (result["objects"], result["diff"])
        patched = api.get(obj)
        assert not force(obj, definition, **options)["changed"]
        assert undo(obj)["warnings"] == []
        assert state(api.get(obj)) == state(obj)
        lines = difflib.ndiff(*(result["diff"][0][side].splitlines() for side in ("before", "after")))
        return patched, [f"{line[0]} {line[1:].strip()}" for line in lines if line[0] in "+-"]

    return run


@pytest.fixture
def with_args(api, namespace):
    def apply(*args):
        made = workload(namespace)
        app_of(made)["args"] = list(args)
        return api.apply(made, force=True)

    return apply


@pytest.fixture
def with_file(api, namespace):
    return lambda text: api.apply(simple("ConfigMap", namespace, data={"file": text, "other": "1"}), force=True)


def edit(value, text_format="yaml", **more):
    return {"definition": {"data": {"file": value}}, "merge": [{"path": FILE, "format": text_format, **more}]}


def file_of(obj):
    return obj["data"]["file"]


@pytest.mark.parametrize("spelling", ["--metric-resolution={}", "--metric-resolution {}"])
def test_a_flag_is_replaced_in_place_and_undone_to_the_vendors_latest(api, with_args, cycle, force, undo, spelling):
    obj, ours = with_args("--a", *spelling.format("15s").split(), "--z"), container(args=["--metric-resolution=30s"])
    patched, diff = cycle(obj, ours, merge=BY_FLAG)
    assert app_of(patched)["args"] == ["--a", "--metric-resolution=30s", "--z"]
    assert "+ - --metric-resolution=30s" in diff
    force(obj, ours, merge=BY_FLAG)
    upgraded = with_args("--a", *spelling.format("20s").split(), "--z")
    assert force(obj, ours, merge=BY_FLAG)["changed"]
    undo(obj)
    assert app_of(api.get(obj))["args"] == app_of(upgraded)["args"]


@pytest.mark.parametrize(
    ("theirs", "ours", "remove", "result"),
    [
        ("--a -- --v=1", "--v=2", None, "--a --v=2 -- --v=1"),
        ("--a 1", "--v 2", None, "--a 1 --v 2"),
        ("--a=1 serve", "--v=2 serve", None, "--a=1 --v=2 serve"),
        ("--debug --v=1", "--debug=false", None, "--debug=false --v=1"),
        ("--debug false --v=1", "--debug", None, "--debug --v=1"),
        ("--verbose --v=1", "--v=2", None, "--verbose --v=2"),
        ("--profiling=true --a", "", "--profiling", "--a"),
        ("--a --profiling all", "", "--profiling", "--a"),
        ("--x=1 --a --x 2 --x=1 -- --x=3", "", "--x", "--a -- --x=3"),
    ],
)
def test_flags_by_name(with_args, cycle, theirs, ours, remove, result):
    options = {"definition": container(args=ours.split()), "merge": BY_FLAG} if ours else {}
    patched, _diff = cycle(with_args(*theirs.split()), remove=remove and [f"{CONTAINER}/args/flag={remove}"], **options)
    assert app_of(patched)["args"] == result.split()


def test_a_flag_that_means_the_same_is_not_rewritten(with_args, patch):
    result = patch(with_args("--v", "2"), container(args=["--v=2"]), merge=BY_FLAG)
    assert (result["objects"][0]["changes"], result["conflicts"]) == ([], [])


@pytest.mark.parametrize(
    ("theirs", "ours", "says", "remove", "result"),
    [
        ("--x=1 --x=2", "--x=3", "--x more than once", "=--x=1", "--x=2 --x=3"),
        ("--debug serve", "--debug=false", "can be its value, or an argument", "=--debug", "serve --debug=false"),
        ("--debug all", "--debug=false", "can be its value, or an argument", "=--debug all", "--debug=false"),
    ],
)
def test_a_flag_with_two_readings_is_refused_with_advice_that_works(
    api, with_args, force, cycle, theirs, ours, says, remove, result
):
    obj = with_args(*theirs.split())
    assert says in force(obj, container(args=[ours]), merge=BY_FLAG, fails=True)["msg"]
    assert api.get(obj) == obj
    advised = {"merge": [{"path": f"{CONTAINER}/args"}], "remove": [f"{CONTAINER}/args/{remove}"]}
    assert app_of(cycle(obj, container(args=[ours]), **advised)[0])["args"] == result.split()


def test_a_flag_cannot_be_both_removed_by_name_and_added(with_args, force):
    options = {"merge": [{"path": f"{CONTAINER}/args"}], "remove": [f"{CONTAINER}/args/flag=--v"]}
    assert "write by: [flag]" in force(with_args("--v=1"), container(args=["--v=2"]), fails=True, **options)["msg"]


def test_a_removed_flag_stays_removed_when_the_patch_below_it_is_undone(api, with_args, force, undo):
    obj = with_args("--v=1", "--a")
    force(obj, container(args=["--v=2"]), "a", merge=BY_FLAG)
    force(obj, None, "b", remove=[f"{CONTAINER}/args/flag=--v"])
    undo(obj, "a")
    assert app_of(api.get(obj))["args"] == ["--a"]
    undo(obj, "b")
    assert state(api.get(obj)) == state(obj)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_one_setting_in_a_yaml_file_changes_one_line(with_file, cycle, newline):
    text = KUBE_PROXY.replace("\n", newline)
    patched, diff = cycle(with_file(text), **edit({"ipvs": {"strictARP": True}}))
    assert file_of(patched) == text.replace("strictARP: false", "strictARP: true")
    assert [line.removesuffix("\\r") for line in diff] == ["- strictARP: false", "+ strictARP: true"]


def test_results_name_the_entry_inside_the_text(with_file, force, undo, info):
    obj, setting = with_file(KUBE_PROXY), f"{FILE}/ipvs/strictARP"
    result = force(obj, **edit({"ipvs": {"strictARP": True}}))
    assert result["objects"][0]["changes"] == [{"op": "replace", "path": setting, "value": True}]
    assert [(conflict["field"], conflict["manager"]) for conflict in result["conflicts"]] == [(FILE, "vendor")]
    assert info(**objects.target(obj))["objects"][0]["patches"][0]["fields"] == [setting]
    assert undo(obj)["objects"][0]["changes"] == [{"op": "replace", "path": setting, "value": False}]


def test_a_setting_is_removed_from_a_file_that_the_definition_does_not_name(with_file, cycle):
    options = {"merge": [{"path": FILE, "format": "yaml"}], "remove": [f"{FILE}/ipvs/scheduler"]}
    assert file_of(cycle(with_file(KUBE_PROXY), **options)[0]) == KUBE_PROXY.replace('  scheduler: ""\n', "")


def role(name, *groups):
    return {"rolearn": f"arn:aws:iam::111122223333:role/{name}", "username": name, "groups": list(groups)}


def test_undoing_one_role_leaves_the_other_patchs_and_the_vendors(api, with_file, force, undo):
    obj = with_file(AWS_ROLES)
    force(obj, name_of_patch="admins", **edit([role("admin", "system:masters")], by=["rolearn"]))
    second = force(obj, name_of_patch="viewers", **edit([role("viewer", "viewers")], by=["rolearn"]))
    assert second["conflicts"] == []
    added = "- rolearn: arn:aws:iam::111122223333:role/fargate # by eksctl\n  username: '{{SessionName}}'\n"
    api.patch(obj, {"data": {"file": file_of(api.get(obj)) + added}}, "eksctl")
    assert undo(obj, "admins")["warnings"] == []
    left = file_of(api.get(obj))
    assert yaml.safe_load(left)[1:-1] == [role("viewer", "viewers")]
    assert (left.startswith(AWS_ROLES), left.endswith(added)) == (True, True)
    undo(obj, "viewers")
    assert file_of(api.get(obj)) == AWS_ROLES + added


def test_a_list_inside_a_text_is_replaced_unless_a_merge_names_it(with_file, cycle):
    nodes = {"rolearn": "arn:aws:iam::111122223333:role/nodes", "groups": ["extra"]}
    options = edit([nodes], by=["rolearn"])
    assert yaml.safe_load(file_of(cycle(with_file(AWS_ROLES), **options)[0]))[0]["groups"] == ["extra"]
    options["merge"].append({"path": f"{FILE}/*/groups"})
    groups = yaml.safe_load(file_of(cycle(with_file(AWS_ROLES), **options)[0]))[0]["groups"]
    assert groups == ["system:bootstrappers", "system:nodes", "extra"]


ZONE = "corp.example:53 {\n    errors\n    forward . 10.0.0.2\n}\n"
REWRITE, FORWARD = "    rewrite name old.example new.example\n", "    forward . 192.0.2.53\n"
THEIR_FORWARD = "    forward . /etc/resolv.conf {\n       max_concurrent 1000\n    }\n"
BLOCKS = {
    "zone": (edit(ZONE, "lines"), lambda text: text + ZONE),
    "rewrite": (edit(REWRITE, "lines", after=r"^\.:53 \{"), lambda text: text.replace("{\n", "{\n" + REWRITE, 1)),
    "forward": (edit(FORWARD, "lines", replaces="resolv.conf"), lambda text: text.replace(THEIR_FORWARD, FORWARD)),
}


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(
    "saved", [str, lambda text: text.replace("\n", "\r\n"), str.rstrip], ids=["clean", "CRLF", "no final line break"]
)
def test_a_block_of_lines(with_file, cycle, block, saved):
    options, expected = BLOCKS[block]
    assert file_of(cycle(with_file(saved(COREFILE)), **options)[0]) == saved(expected(COREFILE))


@pytest.mark.parametrize("first_undone", BLOCKS)
def test_three_blocks_in_one_file_are_undone_in_any_order(api, with_file, force, undo, first_undone):
    obj, expected = with_file(COREFILE), COREFILE
    for name, (options, change) in BLOCKS.items():
        force(obj, name_of_patch=name, **options)
        expected = expected if name == first_undone else change(expected)
    assert not any(force(obj, name_of_patch=name, **options)["changed"] for name, (options, _change) in BLOCKS.items())
    undo(obj, first_undone)
    assert file_of(api.get(obj)) == expected
    for name in BLOCKS:
        undo(obj, name)
    assert state(api.get(obj)) == state(obj)


@pytest.mark.parametrize(
    ("options", "result"),
    [
        (edit("  log\n", "lines", after="^b"), "a {\n  log\n}\nb {\n  log\n  quiet\n}\n"),
        (edit("  log\n", "lines", replaces="quiet"), "a {\n  log\n}\nb {\n  log\n}\n"),
        (edit("  quiet\n", "lines", after="^a"), "a {\n  quiet\n  log\n}\nb {\n  quiet\n}\n"),
        ({"merge": [{"path": FILE, "format": "lines"}], "remove": [f"{FILE}/=  log"]}, "a {\n}\nb {\n  quiet\n}\n"),
    ],
)
def test_the_same_line_in_another_section_is_another_line(with_file, cycle, options, result):
    assert file_of(cycle(with_file("a {\n  log\n}\nb {\n  quiet\n}\n"), **options)[0]) == result


def without_lines(*tokens):
    return {"merge": [{"path": FILE, "format": "lines"}], "remove": [f"{FILE}/{token}" for token in tokens]}


INNER = "  b {\n    log\n  }\n"
NESTED = f'a {{ # }}\n{INNER}  say "}}" {{$HOME}}\n}}\nc {{\n{INNER}}}\n'


@pytest.mark.parametrize(
    ("options", "result"),
    [
        (edit("x\n", "lines", replaces="^a"), f"x\nc {{\n{INNER}}}\n"),
        (edit("x {\n}\n", "lines", replaces="^a"), f"x {{\n}}\nc {{\n{INNER}}}\n"),
        (edit("x {\n", "lines", replaces="^c"), NESTED.replace("c {", "x {")),
        (edit("  # {\n", "lines", replaces="say"), NESTED.replace('say "}" {$HOME}', "# {")),
        (without_lines("=a { # }"), f"c {{\n{INNER}}}\n"),
        (without_lines(2, 0, 1, 5), f"c {{\n{INNER}}}\n"),
        (without_lines(1), NESTED.replace(INNER, "", 1)),
        (without_lines(1, 7), NESTED.replace(INNER, "")),
    ],
)
def test_a_line_that_opens_a_block_goes_with_its_block(with_file, cycle, options, result):
    assert file_of(cycle(with_file(NESTED), **options)[0]) == result


def test_a_line_that_its_section_already_has_is_not_repeated(with_file, patch):
    assert patch(with_file(COREFILE), **edit("    loop\n", "lines", after=r"^\.:53"))["objects"][0]["changes"] == []


def test_a_block_moves_when_the_task_gives_it_another_place(api, with_file, force):
    obj = with_file("a\nb\nc\n")
    force(obj, **edit("x\n", "lines", after="a"))
    force(obj, **edit("x\n", "lines", after="b"))
    assert file_of(api.get(obj)) == "a\nb\nx\nc\n"


def test_two_patches_of_one_line_never_leave_two_lines(api, with_file, force, undo):
    obj = with_file(COREFILE)
    for name in "ab":
        force(obj, name_of_patch=name, **edit(f"    forward . {name}\n", "lines", replaces=r"^\s*forward "))
    undo(obj, "a")
    assert file_of(api.get(obj)) == COREFILE.replace(THEIR_FORWARD, "    forward . b\n")
    undo(obj, "b")
    assert state(api.get(obj)) == state(obj)


def test_lines_cannot_go_inside_another_patchs_block(api, with_file, force):
    obj = with_file(COREFILE)
    force(obj, name_of_patch="zone", **edit(ZONE, "lines"))
    assert "a block of the patch zone" in force(obj, fails=True, **edit("    log\n", "lines", after="^corp"))["msg"]


def test_a_json_file_keeps_its_indentation_and_key_order(with_file, cycle):
    patched, _diff = cycle(with_file(DAEMON_JSON), **edit({"log": {"level": "debug", "files": 3}}, "json"))
    assert file_of(patched) == DAEMON_JSON.replace('"info"', '"debug"').replace('"10m"', '"10m",\n\t\t"files": 3')


def test_a_file_that_is_not_there_is_made_and_goes_with_its_last_entry(api, namespace, patch, undo):
    obj = api.apply(simple("ConfigMap", namespace, data={"other": "1"}))
    for name in "ab":
        patch(obj, name_of_patch=name, **edit([role(name, "viewers")], by=["rolearn"]))
    undo(obj, "a")
    assert yaml.safe_load(file_of(api.get(obj))) == [role("b", "viewers")]
    undo(obj, "b")
    assert state(api.get(obj)) == state(obj)


def test_a_number_that_means_the_same_is_not_rewritten(with_file, patch):
    obj = with_file("ratio: 1.0\n")
    assert patch(obj, **edit({"ratio": 1}))["objects"][0]["changes"] == []
    assert not patch(obj, **edit({"ratio": 1}))["changed"]


def test_the_record_of_an_edit_in_a_large_file_stays_small(with_file, cycle):
    text = "".join(f"key{number}: ~  # note {hash((number, 1))}\n" for number in range(3000))
    options = {**edit({"key2900": "set"}), "remove": [f"{FILE}/key7"]}
    assert len(json.dumps(objects.record(cycle(with_file(text), **options)[0], "p"))) < 1500


@pytest.mark.parametrize(
    ("text", "options", "says"),
    [
        ("a: 1\nb: [\n", edit({"a": 2}), f"{FILE} is not valid YAML at line 3"),
        ('{"a": 1,\n}', edit({"a": 2}, "json"), f"{FILE} is not valid JSON at line 2"),
        ("a: 1\n---\na: 2\n", edit({"a": 2}), f"{FILE} holds several documents"),
        ("a: &x {b: 1}\nc: *x\n", edit({"c": {"b": 2}}), "alias"),
        ("just words\n", edit({"a": 2}), f"{FILE} holds a single value, and the definition gives a map"),
        ("a: 1\n", edit("a: 2\n"), "give the entries to set as a map or a list"),
        ("a: 1\n", edit({"a": 2}, "lines"), "give the lines as one string"),
        ("a: 1\n", {"remove": [f"{FILE}/a"]}, "list the string in merge with its format"),
        ("a: 1\n", {"definition": {"data": {"file": {"a": 2}}}}, "list the string in merge with its format"),
        (COREFILE, edit(FORWARD, "lines", after="^nothing"), f"No line of {FILE} matches '^nothing'"),
        (COREFILE, edit(FORWARD, "lines", replaces="lo"), f"Lines 20, 21, 22 of {FILE} match 'lo'"),
        (COREFILE, edit("a {\n", "lines"), "would unbalance the braces"),
        (COREFILE, edit("}\na {\n", "lines"), "would unbalance the braces"),
        (COREFILE, edit("    loop {\n", "lines", replaces="loop"), "would unbalance the braces"),
        (COREFILE, edit(FORWARD, "lines", replaces="^}"), "would unbalance the braces"),
        (COREFILE, without_lines("=}"), "would unbalance the braces"),
        (COREFILE, edit(FORWARD, "lines", after="(.:53"), "not a regular expression"),
        (COREFILE, edit(FORWARD, "lines", after="a", replaces="b"), "both after and replaces"),
        ("a: 1\n", edit({"a": 2}, after="a"), "Add format: lines"),
    ],
)
def test_what_cannot_be_edited_is_refused_and_nothing_is_written(api, with_file, force, text, options, says):
    obj = with_file(text)
    assert says in force(obj, fails=True, **options)["msg"]
    assert api.get(obj) == obj


def test_a_secrets_file_is_refused(api, namespace, force):
    secret = api.apply(simple("Secret", namespace, data={"file": objects.encode("password: hunter2\n")}))
    for field in ("data", "stringData"):
        options = {"merge": [{"path": f"/{field}/file", "format": "yaml"}]}
        result = force(secret, {field: {"file": {"password": "hunter3"}}}, fails=True, **options)
        assert f"format cannot edit inside /{field}/file of a Secret" in result["msg"]
        assert "hunter" not in str(result)


def test_a_file_that_someone_broke_keeps_the_record_until_it_is_mended(api, with_file, force, patch, undo, info):
    obj = with_file("a: 1\nb: 2\n")
    patch(obj, objects.labels(a="b"), "below")
    force(obj, remove=[f"{FILE}/b"], **edit({"c": 3}))
    api.patch(obj, {"data": {"file": "a: 1\nc: 3\nd: [\n"}}, "editor")
    message = undo(obj, fails=True)["msg"]
    assert f"{FILE} is not valid YAML" in message
    assert "state: released" in message
    assert not info(**objects.target(obj))["objects"][0]["patches"][1]["intact"]
    undo(obj, "below")
    api.patch(obj, {"data": {"file": "a: 1\nc: 3\nd: []\n"}}, "editor")
    undo(obj)
    assert yaml.safe_load(file_of(api.get(obj))) == {"a": 1, "b": 2, "d": []}


def resources(obj):
    every = pod_of(obj)["containers"] + pod_of(obj).get("initContainers", [])
    return {each["name"]: each["resources"] for each in every}


def with_limits(namespace, name, *containers):
    made, limits = workload(namespace, name), {"resources": {"limits": {"cpu": "1"}}}
    pod_of(made)["containers"] = [{"name": each, "image": "i:1", **limits} for each in containers]
    return made


MEMORY = {"requests": {"memory": "64Mi"}}
EVERY = {
    "definition": pod(**{field: [{"name": "*", "resources": MEMORY}] for field in ("containers", "initContainers")}),
    "remove": [f"{POD}/containers/*/resources/limits/cpu"],
}


def test_every_container_of_every_daemon_set(api, namespace, force):
    with_init = with_limits(namespace, "two", "b", "c")
    pod_of(with_init)["initContainers"] = [{"name": "init", "image": "i:1"}]
    fleet = [api.apply(with_limits(namespace, "one", "a")), api.apply(with_init)]
    selected = {"name": None, "label_selectors": ["app"]}
    force(fleet[0], **selected, **EVERY)
    assert [resources(api.get(obj)) for obj in fleet] == [{"a": MEMORY}, dict.fromkeys(["b", "c", "init"], MEMORY)]
    assert not force(fleet[0], **selected, **EVERY)["changed"]
    force(fleet[0], state="absent", **selected)
    assert [state(api.get(obj)) for obj in fleet] == list(map(state, fleet))


def test_a_repeat_reaches_a_container_that_came_since(api, namespace, force, proxy):
    obj = api.apply(with_limits(namespace, "one", "a"))
    force(obj, EVERY["definition"])
    assert not force(obj, EVERY["definition"], host=proxy.url)["changed"]
    assert {request.method for request in proxy.requests} == {"GET"}
    api.apply(with_limits(namespace, "one", "a", "b"))
    assert force(obj, EVERY["definition"])["changed"]
    assert resources(api.get(obj))["b"]["requests"] == MEMORY["requests"]


def test_a_container_that_is_named_wins_field_by_field(api, namespace, cycle):
    general = {"name": "*", "resources": {"requests": {"memory": "64Mi", "cpu": "10m"}}}
    named = {"name": "b", "resources": {"requests": {"memory": "1Gi"}, "limits": {"cpu": "2"}}}
    added = {"name": "new", "image": "i:1"}
    obj = api.apply(with_limits(namespace, "one", "a", "b"))
    patched, _diff = cycle(obj, pod(containers=[general, named, added]), remove=EVERY["remove"])
    assert resources(patched) == {
        "a": general["resources"],
        "b": {"requests": {"memory": "1Gi", "cpu": "10m"}, "limits": {"cpu": "2"}},
        "new": {},
    }


@pytest.mark.parametrize("every", ["*", "name=*"])
def test_a_flag_on_every_container(api, namespace, cycle, every):
    manifest = workload(namespace)
    pod_of(manifest)["containers"][1]["command"] = ["sidecar"]
    daemon_set = api.apply(manifest)
    merge = [{"path": f"{POD}/containers/{every}/args", "by": ["flag"]}]
    patched, _diff = cycle(daemon_set, container("*", args=["--v=2"]), merge=merge)
    assert [each["args"] for each in pod_of(patched)["containers"]] == [["--one", "--two", "--v=2"], ["--v=2"]]


def test_every_item_of_a_list_without_keys(api, namespace, cycle):
    made, timed = workload(namespace), {"operator": "Exists", "effect": "NoExecute"}
    pod_of(made)["tolerations"] = [{**timed, "tolerationSeconds": seconds} for seconds in (30, 60)]
    obj = api.apply(made)
    assert pod_of(cycle(obj, remove=[f"{POD}/tolerations/*/tolerationSeconds"])[0])["tolerations"] == [timed, timed]
    assert "tolerations" not in pod_of(cycle(obj, remove=[f"{POD}/tolerations/*"])[0])


@pytest.mark.usefixtures("widgets")
def test_every_container_of_a_custom_resource_whose_list_is_one_value(api, namespace, cycle):
    widget = objects.widget(namespace)
    widget["spec"]["free"] = {"containers": [{"name": "a", "image": "1"}, {"name": "b"}]}
    patched, _diff = cycle(api.apply(widget), {"spec": {"free": {"containers": [{"name": "*", "tty": True}]}}})
    assert patched["spec"]["free"]["containers"] == [
        {"name": "a", "image": "1", "tty": True},
        {"name": "b", "tty": True},
    ]
