"""`make test-matrix`: the suite on the oldest and on the newest supported ansible-core and client.

`make test-matrix ARGS="oldest -k undo"` runs one end, and passes the rest to pytest.
"""

import re
import subprocess
import sys

from tests.support import programs
from tests.support.collection import ROOT

# The Python of each end, and what it does not take from the pinned development requirements.
ENDS = {
    "oldest": ("3.11", ["ansible-core==2.16.*", "kubernetes==29.0.0", "jsonpatch==1.32", "urllib3==1.26.*"]),
    "newest": ("3.13", ["ansible-core", "kubernetes", "jsonpatch"]),
}
TOOLS = (
    "ansible-runner",
    "cel-expr-python",
    "hatchling",
    "hypothesis",
    "jsonschema",
    "py-rattler",
    "pytest",
    "pytest-xdist",
    "trustme",
)


def run_suite(end, arguments):
    version, packages = ENDS[end]
    python = programs.install(f"python-{version}", f"python={version}") / "python"
    venv = programs.CACHE / f"matrix-{end}"
    pins = [
        line for line in (ROOT / "requirements/dev.txt").read_text().splitlines() if re.split("==", line)[0] in TOOLS
    ]
    subprocess.run(["uv", "venv", "--quiet", "--clear", "--seed", "--python", python, venv], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", venv]
    subprocess.run([*install, "--requirement", ROOT / "requirements.txt", *packages, *pins], check=True)
    installed = subprocess.run(
        ["uv", "pip", "freeze", "--quiet", "--python", venv], check=True, capture_output=True, text=True
    )
    print(
        f"\n{end}: Python {version},",
        ", ".join(re.findall(r"^(?:ansible-core|kubernetes)==.*", installed.stdout, re.M)),
        flush=True,
    )
    pytest = [
        venv / "bin/python",
        "-m",
        "pytest",
        "--numprocesses=auto",
        "--maxprocesses=4",
        "--dist=loadfile",
        "--no-loadscope-reorder",
        "-m",
        "not tooling",
    ]
    return subprocess.run([*pytest, *arguments], cwd=ROOT, check=False).returncode


if __name__ == "__main__":
    ends = [word for word in sys.argv[1:] if word in ENDS] or ENDS
    sys.exit(max(run_suite(end, [word for word in sys.argv[1:] if word not in ENDS]) for end in ends))
