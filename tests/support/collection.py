"""Make the checkout findable as the collection, and give child processes an environment free of the user's.

`python -m tests.support.collection COMMAND...` runs a command in that environment.
"""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def _home():
    home = Path(tempfile.mkdtemp(prefix="patchwork-home-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "collections/ansible_collections/patchwork").mkdir(parents=True)
    (home / "collections/ansible_collections/patchwork/kube").symlink_to(ROOT)
    (home / "ansible.cfg").touch()
    return home


def collections_path():
    return _home() / "collections"


def environment(**extra):
    """No kubeconfig, credential or Ansible setting of the person who runs this gets through."""
    dropped = ("K8S_", "KUBE", "ANSIBLE_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return {
        **kept,
        "HOME": str(_home()),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_CONFIG": str(_home() / "ansible.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(collections_path()),
        "ANSIBLE_REMOTE_TMP": str(_home() / "tmp"),
        "ANSIBLE_ASYNC_DIR": str(_home() / "async"),
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        **{name: str(value) for name, value in extra.items()},
    }


if __name__ == "__main__":
    sys.exit(subprocess.run(sys.argv[1:], env=environment(), check=False).returncode)
