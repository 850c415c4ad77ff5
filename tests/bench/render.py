"""`patchwork render` beside `kubectl kustomize`, with the same patches on 20 of a stream's documents."""

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.bench.measure import Cost, compare, verdict
from tests.support import built_in_kinds, objects, programs, wheel
from tests.support.collection import ROOT

PATCHED = 20
_LOADER, _DUMPER = yaml.CSafeLoader, yaml.CSafeDumper
# A child's peak memory counts that of its parent, so this small process starts the command and times it.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_pid, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status != 0)
"""


def _manifests(count):
    """Two of every five are Deployments, so that the smallest stream has enough of them."""
    samples = {each["kind"]: each for each in built_in_kinds.manifests("shop")}
    samples["ConfigMap"] = objects.simple("ConfigMap", "shop", data={"level": "info", "hosts": "a\nb\n"})
    for number in range(count):
        kind = ("Deployment", "Service", "Deployment", "ConfigMap", "Role")[number % 5]
        labels = {f"app.kubernetes.io/{key}": "shop" for key in ("name", "instance", "part-of")}
        metadata = {"name": f"part-{number}", "namespace": "shop", "labels": labels}
        yield json.loads(json.dumps({**samples[kind], "metadata": metadata}))


def _write(folder, count):
    manifests, change = (
        list(_manifests(count)),
        objects.container(image="ours:2", env=[{"name": "LEVEL", "value": "2"}]),
    )
    deployments = [each for each in manifests if each["kind"] == "Deployment"]
    (folder / "patches").mkdir(parents=True)
    (folder / "all.yaml").write_text(yaml.dump_all(manifests, Dumper=_DUMPER))
    for each in deployments[:: len(deployments) // PATCHED]:
        name = each["metadata"]["name"]
        (folder / f"patches/{name}.yml").write_text(yaml.safe_dump({**objects.target(each), "definition": change}))
        identity = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"}}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump({**identity, **change}))
    patches = [{"path": path.name} for path in sorted(folder.glob("part-*.yaml"))]
    assert len(patches) == PATCHED
    (folder / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["all.yaml"], "patches": patches}))


def _cost(command, folder, output):
    with open(folder / "all.yaml") as stdin, open(folder / output, "w") as stdout:
        measured = [sys.executable, "-S", "-c", _MEASURE, *command]
        done = subprocess.run(measured, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env={"HOME": str(folder)})
    assert done.returncode == 0, done.stderr
    return Cost(*map(float, done.stderr.split()[-2:]))


def _read(path):
    """Kustomize sorts the objects, puts a new variable first, and drops one of two ports that share a number."""
    found = {each["metadata"]["name"]: each for each in yaml.load_all(path.read_text(), _LOADER)}
    for each in (each for each in found.values() if each["kind"] == "Deployment"):
        objects.app_of(each).get("env", []).sort(key=lambda variable: variable["name"])
        del objects.app_of(each)["ports"]
    return found


def main():
    kubectl = programs.kubernetes("1.34") / "kubectl"
    with tempfile.TemporaryDirectory() as name:
        root, costs = Path(name), {}
        installed = wheel.installed(ROOT, root / "venv")
        for count, rounds in ((50, 9), (2000, 5), (20000, 3)):
            _write(folder := root / str(count), count)
            commands = {"patchwork render": [installed / "patchwork", "render", folder / "patches"]}
            commands.update({"kubectl kustomize": [kubectl, "kustomize", folder]} if count <= 2000 else {})
            contenders = {
                label: functools.partial(_cost, command, folder, label) for label, command in commands.items()
            }
            costs[count] = compare(f"{count:,} documents, {PATCHED} of them patched", contenders, rounds)
            if count <= 2000:
                assert _read(folder / "patchwork render") == _read(folder / "kubectl kustomize")
        small, large, larger = (costs[count]["patchwork render"] for count in costs)
        print()
        verdict("Time beside kustomize on 50", small.seconds / costs[50]["kubectl kustomize"].seconds, at_most=2)
        verdict("Times as fast on 2,000", costs[2000]["kubectl kustomize"].seconds / large.seconds, at_least=10)
        verdict("Time for ten times the input", larger.seconds / large.seconds, at_most=12)
        verdict("Memory for ten times the input", larger.megabytes / large.megabytes, at_most=12)


if __name__ == "__main__":
    main()
