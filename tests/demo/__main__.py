"""`make demo`: run examples/demo.yml against a new local control plane, with a kubeconfig of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import dra
from tests.support.collection import ROOT, environment
from tests.support.control_plane import ControlPlane, exit_on_signals
from tests.support.objects import workload


def agent(image):
    return workload("kube-system", "gpu-agent", image=image)


def gpu_cluster():
    """Five GPUs are free, and a pod waits because no node has four of them."""
    nodes = ("node-a", "node-b")
    return [
        dra.namespace(),
        dra.device_class(),
        *map(dra.node, nodes),
        *(dra.resource_slice(node, dra.gpus(4)) for node in nodes),
        dra.claim("train", "node-a", "gpu-0", "gpu-1", pods=["train-0"]),
        dra.claim("notebook", "node-b", "gpu-0", pods=["notebook-0"]),
        dra.claim_for("tune", dra.request("gpu", 4)),
        dra.pod("tune-0", "tune"),
    ]


def play(cluster, report):
    manifests = {version: cluster.folder / f"agent-{version}.json" for version in ("1.1", "2.0")}
    for version, file in manifests.items():
        file.write_text(json.dumps(agent(f"vendor/agent:{version}")))
    env = environment(
        KUBECONFIG=cluster.kubeconfig,
        ANSIBLE_CALLBACK_RESULT_FORMAT="yaml",
        ANSIBLE_DISPLAY_SKIPPED_HOSTS="false",
        PYTHONWARNINGS="ignore:DSA is deprecated",  # Ansible's own SSH agent, on a new cryptography
    )
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), str(cluster.bin), env["PATH"]])
    variables = json.dumps({"manifests": manifests, "report_path": report}, default=str)
    command = ["ansible-playbook", "--diff", "--extra-vars", variables, ROOT / "examples/demo.yml"]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, check=False).returncode


def main(report=ROOT / "build/pool-report.html"):
    exit_on_signals()
    Path(report).parent.mkdir(exist_ok=True)
    print("Starting etcd and kube-apiserver on loopback.", flush=True)
    with ControlPlane() as cluster:
        cluster.api.apply(agent("vendor/agent:1.0"))
        dra.load(cluster, *gpu_cluster())
        code = play(cluster, report)
    print("Stopped the control plane.")
    if code == 0:
        print(f"The pool report is in {report}\nNext, try a patch on a cluster of yours: docs/getting-started.md")
    return code


sys.exit(main(*sys.argv[1:]))
