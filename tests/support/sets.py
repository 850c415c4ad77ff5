"""Documents, inventories and kubeconfigs for the tests and the benchmark of patch sets."""

import itertools
import json

from plugins.module_utils._sets.inventory import KEY, LABEL
from tests.support import add_ons, objects


def data_patch(name, obj, /, **data):
    """The options of a patch that sets these keys of a ConfigMap."""
    return {"patch_name": name, **objects.target(obj), "definition": {"data": data}}


def statuses(result):
    return {patch["patch_name"]: patch["status"] for patch in result["patches"]}


def inventory_object(namespace, set_name="platform"):
    return objects.simple("ConfigMap", namespace, f"patchwork-set-{set_name}")


def listed(api, namespace, set_name="platform"):
    """The inventory's patches, or None."""
    stored = api.get(inventory_object(namespace, set_name))
    return stored and json.loads(stored["data"][KEY])["patches"]


def count_rollouts(api, workload):
    """Count the changes of the workload's pod template since this version of it."""
    name, version = workload["metadata"]["name"], objects.version(workload)
    query = f"watch=1&timeoutSeconds=1&resourceVersion={version}&fieldSelector=metadata.name={name}"
    events = api.watch(f"{api.path(workload, named=False)}?{query}")
    templates = [each["spec"]["template"] for each in (workload, *(event["object"] for event in events))]
    return sum(one != other for one, other in itertools.pairwise(templates))


def forget_sets(api):
    """A patch belongs to one set in the whole cluster, so tests must not leave theirs behind."""
    for item in api.request("GET", f"/api/v1/configmaps?labelSelector={LABEL}")["items"]:
        api.delete({**item, "apiVersion": "v1", "kind": "ConfigMap"})


def write_kubeconfig(path, configs):
    """One file with a context for each of these single-context kubeconfigs, by name."""
    merged = {"apiVersion": "v1", "kind": "Config", "contexts": [], "clusters": [], "users": []}
    for name, config in configs.items():
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        merged["clusters"].append({**config["clusters"][0], "name": name})
        merged["users"].append({**config["users"][0], "name": name})
    path.write_text(json.dumps({**merged, "current-context": next(iter(configs))}))
    return path


def kubeadm_add_ons():
    """What examples/patches is written for."""
    kube_proxy = objects.workload("kube-system", "kube-proxy")
    command = ["/usr/local/bin/kube-proxy", "--config=/var/lib/kube-proxy/config.conf"]
    objects.pod_of(kube_proxy)["containers"] = [{"name": "kube-proxy", "image": "kube-proxy:1", "command": command}]
    return [
        objects.simple("ConfigMap", "kube-system", "kube-proxy", data={"config.conf": add_ons.KUBE_PROXY}),
        objects.simple("ConfigMap", "kube-system", "coredns", data={"Corefile": add_ons.COREFILE}),
        kube_proxy,
    ]


def run_killed(run_set, proxy, writes, patches, **options):
    """Nothing reaches the server after that many writes. It returns whether the run had more to write."""
    proxy.requests.clear()
    proxy.rule = lambda _request: (500, {"kind": "Status", "message": "killed"}) if len(proxy.writes) > writes else None
    run_set(*patches, host=proxy.url, fails=None, **options)
    return len(proxy.writes) > writes
