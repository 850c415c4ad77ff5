"""The demo tells its story, and its control plane never outlives it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.api import eventually
from tests.support.collection import ROOT, environment


def start(scratch):
    (scratch / "kubeconfig").write_text("not: [a kubeconfig")
    return subprocess.Popen(
        [sys.executable, "-m", "tests.demo", scratch / "report.html"],
        cwd=ROOT,
        env=environment(TMPDIR=scratch, KUBECONFIG=scratch / "kubeconfig"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def servers(folder):
    """The programs that run in a control plane's folder under this one."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd").startswith(str(folder)):
                found.append((process / "comm").read_text().strip())
        except OSError:
            continue
    return found


def test_the_demo_shows_each_step_and_stops_its_servers(scratch):
    demo = start(scratch)
    output = rest = demo.communicate(timeout=300)[0]
    assert demo.returncode == 0, output
    steps = [
        "is owned by vendor",
        "and its binding: created\n",
        "held_back: vendor/agent:1.1",
        "running: vendor/agent:1.0-hotfix",
        "running: vendor/agent:2.0",
        "status: inactive",
        "overwritten. DaemonSet kube-system/gpu-agent",
        "all valid pools",
        "ml/tune",
        "Stopped the control plane",
        str(scratch / "report.html"),
    ]
    assert "tune-0" in (scratch / "report.html").read_text()
    for step in steps:
        assert step in rest, output
        rest = rest.partition(step)[2]
    assert servers(scratch) == []


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_no_server_outlives_an_interruption(scratch, how):
    with start(scratch) as demo:
        eventually(lambda: "kube-apiserver" in servers(scratch))
        if how == "Ctrl-C":
            os.killpg(demo.pid, signal.SIGINT)
        else:
            demo.kill()
    assert eventually(lambda: servers(scratch) == [])
    assert how == "kill -9" or list(scratch.glob("control-plane-*")) == []


def test_a_platform_without_a_build_is_pointed_to_kind(monkeypatch):
    monkeypatch.setattr(programs.platform, "system", lambda: "Darwin")
    with pytest.raises(SystemExit, match="Use kind instead"):
        programs.kubernetes("1.34")
