"""Install the project with pip, as users do, into a virtualenv that borrows its libraries from this one."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

# The build backend is here already, so pip needs no package index.
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation"]


def installed(source, folder):
    """Return the folder of the programs. `source` is whatever pip takes. It fails if a requirement is not met."""
    venv.create(folder, symlinks=True)
    (site_packages,) = Path(folder).glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([folder / "bin/python", "-m", "pip", "install", *OFFLINE, str(source)], check=True)
    return folder / "bin"


def built(source, folder):
    """Return the path of the wheel."""
    subprocess.run([sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "-w", folder, source], check=True)
    return next(Path(folder).glob("*.whl"))
