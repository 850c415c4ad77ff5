"""Owners that write their objects as real ones do. Each takes a whole manifest, and says whether it was stored."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import programs
from tests.support.api import Refused
from tests.support.collection import environment

HELM_3, HELM_4, KUBECTL, SERVER_SIDE, REWRITER = OWNERS = (
    "helm 3",
    "helm 4",
    "kubectl apply",
    "kubectl apply --server-side",
    "read, change, write",
)
_HELM_RELEASES = {HELM_3: "3.19", HELM_4: "4.2"}


def next_second():
    """The times in managedFields count seconds, and no real owner writes twice in one."""
    time.sleep(1.02 - time.time() % 1)


class Owner:
    def __init__(self, cluster, way, namespace):
        self.cluster, self.way, self.namespace, self.complaint = cluster, way, namespace, ""

    def write(self, manifest):
        """Return whether the server took it. `complaint` then says why not."""
        if self.way in _HELM_RELEASES:
            return self._helm(manifest)
        if self.way == REWRITER:
            api = self.cluster.api
            try:
                (api.update if "resourceVersion" in manifest["metadata"] else api.create)(manifest, "operator")
            except Refused as refusal:
                self.complaint = str(refusal)
                return False
            return True
        flags = ["--server-side", "--force-conflicts"] * (self.way == SERVER_SIDE)
        cache = ["--cache-dir", self.cluster.folder / "cache"]
        return self._run(
            [self.cluster.bin / "kubectl", *cache, "apply", "--validate=false", *flags, "-f", "-"], manifest
        )

    def _helm(self, manifest):
        release = _HELM_RELEASES[self.way]
        program = programs.install(f"helm-{release}", f"kubernetes-helm={release}") / "helm"
        with tempfile.TemporaryDirectory() as folder:
            chart = Path(folder)
            (chart / "templates").mkdir()
            (chart / "Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
            (chart / "object.json").write_text(json.dumps(manifest, indent=1))
            (chart / "templates/object.yaml").write_text('{{ .Files.Get "object.json" | fromJson | toYaml }}')
            flags = ["--disable-openapi-validation", *["--force-conflicts"] * (self.way == HELM_4)]
            name = manifest["metadata"]["name"].replace(":", "-")
            return self._run([program, "upgrade", "--install", name, chart, "--namespace", self.namespace, *flags])

    def _run(self, command, stdin=None):
        env = environment(XDG_CACHE_HOME=self.cluster.folder)
        command = [*command, "--kubeconfig", self.cluster.kubeconfig]
        done = subprocess.run(command, env=env, input=json.dumps(stdin), capture_output=True, text=True, check=False)
        self.complaint = done.stderr
        return done.returncode == 0
