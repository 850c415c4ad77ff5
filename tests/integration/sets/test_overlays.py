"""One set for clusters that differ."""

import json

import yaml

from tests.support import objects
from tests.support.playbooks import run_playbook
from tests.support.sets import write_kubeconfig

ARN = "arn:aws:eks:eu-west-1:1:cluster/west"


def write(folder, **patches):
    folder.mkdir(parents=True)
    for name, document in patches.items():
        (folder / f"{name}.yml").write_text(yaml.safe_dump(document))


def sets(**data):
    return {"kind": "ConfigMap", "name": "settings", "definition": {"data": data}}


def test_each_cluster_gets_its_own_overlay_in_one_run(cluster, api, unique, tmp_path):
    """The contexts are namespaces of one cluster, in which a patch has one set. So this runs in check mode."""
    contexts = {"east": f"{unique}-east", ARN: f"{unique}-west", "plain": f"{unique}-plain"}
    kubeconfig = write_kubeconfig(tmp_path / "fleet", dict.fromkeys(contexts, cluster.config()))
    config = json.loads(kubeconfig.read_text())
    for entry in config["contexts"]:
        entry["context"]["namespace"] = contexts[entry["name"]]
        api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": contexts[entry["name"]]}})
        api.create(objects.simple("ConfigMap", contexts[entry["name"]], data={"theirs": "1"}))
    kubeconfig.write_text(json.dumps(config))
    write(tmp_path / "base", a=sets(a="base"), b=sets(b="base"))
    write(tmp_path / "prod", b=sets(b="prod"))
    write(tmp_path / "clusters/east", a=sets(a="east"), c=sets(c="east"))
    write(tmp_path / "clusters" / ARN, a={"state": "absent"})
    write(tmp_path / "clusters/eats")
    answers = {"src": "base", "overlays": "prod", "overlay_root": "clusters", "kubeconfig": "fleet"}
    answers = {"set_name": "platform", **{name: str(tmp_path / value) for name, value in answers.items()}}

    def changes(**more):
        ran = run_playbook("patchwork.kube.patch_set", "--check", "-e", json.dumps({**answers, **more}))
        assert "clusters/eats names no context of the kubeconfig. Did you mean east?" in " ".join(ran.output.split())
        return [
            [(patch["patch_name"], patch["objects"][0]["changes"][0]["value"]) for patch in each["patches"]]
            for each in ran["Run the set"]["clusters"]
        ]

    east = [("a", "east"), ("b", "prod"), ("c", "east")]
    assert changes(contexts=list(contexts)) == [east, [("b", "prod")], [("a", "base"), ("b", "prod")]]
    assert changes() == [east]


def test_an_overlay_that_takes_a_patch_out_prunes_it(api, play, config_map, namespace, tmp_path):
    settings = config_map()
    write(tmp_path / "base", a={**sets(a="base"), "namespace": namespace})
    write(tmp_path / "base/without", a={"state": "absent"})
    write(tmp_path / "slip", aa={"state": "absent"})
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/a.yml").write_text(
        "kind: Node\nname: a\nremove: [/a]\nonly_while:\n- {path: /a, value: 1}\n- {path: /b}\n"
    )

    def task(name, *overlays, **keywords):
        options = {"name": "platform", "src": "base", "overlays": list(overlays), "inventory_namespace": namespace}
        return {"name": name, "patchwork.kube.k8s_ssa_patch_set": options, **keywords}

    failing = [task(name, name, ignore_errors=True) for name in ("slip", "broken", "missing")]
    ran = play([task("apply"), *failing, task("take out", "base/without")])

    assert "slip/aa.yml, line 1: The set has no patch aa to take out. Did you mean a?" in ran["slip"]["msg"]
    assert "broken/a.yml, line 6: The condition on /b needs exactly one" in ran["broken"]["msg"]
    assert "Cannot find the overlay missing" in ran["missing"]["msg"]
    assert (ran["apply"]["changed"], ran["take out"]["patches"][0]["status"]) == (True, "orphaned")
    assert objects.state(api.get(settings)) == objects.state(settings)
