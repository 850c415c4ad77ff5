"""Run random histories with fresh seeds for some minutes. `make soak` calls this, and docs/testing.md says how."""

import argparse
import contextlib
import itertools
import os
import secrets
import sys
import threading
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import HypothesisDeprecationWarning

from plugins.module_utils._patch.enforced import policies
from tests.support import (
    histories,
    image_names,
    owner_histories,
    policy_sweep,
    render_histories,
    set_histories,
    upgrade_histories,
)
from tests.support.control_plane import ControlPlane, exit_on_signals
from tests.support.gadgets import GADGETS
from tests.support.history_cases import MANIFESTS
from tests.support.servers import RealServer

# A history mostly waits, for a policy or for the next second.
AT_ONCE = 6
_NODE_PORTS, _DRAWING = threading.Lock(), threading.Lock()


def awkward_edits(cluster, namespace, number):
    kind, made_by = list(itertools.product(MANIFESTS, ("apply", "kubectl", "create")))[number % 12]
    drawn = []

    @seed(number)
    @settings(max_examples=3, phases=[Phase.generate], database=None, suppress_health_check=list(HealthCheck))
    @given(histories.histories(kind))
    def draw(steps):
        drawn.append(steps)

    with _DRAWING:
        draw()
    # Two Services cannot have one node port.
    with _NODE_PORTS if kind == "Service" else contextlib.nullcontext():
        histories.check(RealServer(cluster), namespace, kind, made_by, drawn[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--manifests", help="a folder whose subfolders each have an old.yaml and a new.yaml")
    parser.add_argument("--only", choices=["owners", "edits", "policies", "images", "upgrades", "render", "sets"])
    parser.add_argument("seeds", nargs="*", type=int, help="run these again, with --only")
    options = parser.parse_args()
    checks = {"owners": owner_histories.check, "edits": awkward_edits, "images": image_names.check}
    checks["policies"] = lambda _cluster, _namespace, number: policy_sweep.check(with_controllers, number)
    if options.manifests:
        if not (pairs := upgrade_histories.upgrades(options.manifests)):
            parser.error(f"{options.manifests} has no subfolder with an old.yaml and a new.yaml that differ.")
        checks["upgrades"] = lambda *arguments: upgrade_histories.check(*arguments, pairs)
    vendors = render_histories.vendors_objects(options.manifests) if options.manifests else []
    checks["render"] = lambda cluster, _namespace, number: render_histories.check(cluster, number, vendors)
    checks["sets"] = lambda cluster, _namespace, number: set_histories.check(cluster, number)
    names = [options.only] if options.only else ["owners", *checks]
    seeds = options.seeds or iter(lambda: secrets.randbelow(10**9), None)
    work, counts = zip(itertools.cycle(names), seeds), Counter()
    policies.REFRESH_SECONDS = 0  # There is one API server.
    os.environ["KUBECONFIG"] = "/nonexistent/kubeconfig"
    warnings.simplefilter("ignore", HypothesisDeprecationWarning)  # It takes other threads' use of random for its own.
    exit_on_signals()
    second = ControlPlane(dra=False, controllers=policy_sweep.CONTROLLERS)
    with ControlPlane() as cluster, second if "policies" in names else contextlib.nullcontext() as with_controllers:
        cluster.api.define(GADGETS)
        deadline = time.monotonic() + options.minutes * 60

        def run_histories(_worker):
            for name, number in itertools.takewhile(lambda _next: time.monotonic() < deadline, work):
                try:
                    checks[name](cluster, "default", number)
                    verdict, detail = "passed", ""
                except Exception:
                    verdict, detail = "FAILED", f"\n{traceback.format_exc()}"
                counts[name, verdict] += 1
                print(f"{name} {number} {verdict}{detail}", flush=True)

        with ThreadPoolExecutor(AT_ONCE) as threads:
            list(threads.map(run_histories, range(AT_ONCE)))
    print(", ".join(f"{count} {name} {verdict}" for (name, verdict), count in sorted(counts.items())))
    return any(verdict == "FAILED" for _name, verdict in counts)


if __name__ == "__main__":
    sys.exit(main())
