"""The collection as users install it, and as the ecosystem's own tools judge it."""

import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support import objects, programs
from tests.support.collection import ROOT, environment
from tests.support.playbooks import examples, run_tasks

SHIPPED = {"CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"}
SHIPPED |= {"awx", "docs", "examples", "helm", "meta", "playbooks", "plugins", "roles"}
# These take minutes together, and ruff, ansible-lint and the run on Python 3.9 cover much of the same.
SLOW_SANITY_TESTS = ("import", "pep8", "pylint", "yamllint")
# ansible-test downloads a script that puts pip into its environments. Given this one, it needs only the package index.
GET_PIP = f"""\
import subprocess, sys
arguments = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
pip = [{sys.executable!r}, "-m", "pip", "--python", sys.executable]
subprocess.run([*pip, "install", "--no-compile", *arguments], check=True)
"""


def run(*command, cwd=None, **env):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**env), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Built in the checkout itself, with its virtualenv and caches in place."""
    folder = tmp_path_factory.mktemp("archive")
    run("ansible-galaxy", "collection", "build", "--output-path", folder, cwd=ROOT)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree's files, where ansible-test wants it."""
    folder = tmp_path_factory.mktemp("clone") / "ansible_collections/patchwork/kube"
    shutil.copytree(
        ROOT,
        folder,
        ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", ".ansible", ".hypothesis", "__pycache__", "build"),
    )
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=Test"]):
        run("git", *arguments, cwd=folder)
    return folder


def test_the_archive_holds_only_what_users_need(archive):
    with tarfile.open(archive) as contents:
        names = contents.getnames()
    assert {name.split("/")[0] for name in names} == SHIPPED
    assert [name for name in names if "__pycache__" in name] == []


@pytest.mark.parametrize("source", ["archive", "git"])
def test_an_installed_collection_patches_an_object(request, cluster, api, namespace, tmp_path, source):
    where = {"ANSIBLE_COLLECTIONS_PATH": tmp_path / "installed"}
    if source == "git":
        (line,) = re.findall("ansible-galaxy .*", "".join(examples("docs/installing.md", "sh")))
        run("sh", "-c", line, cwd=request.getfixturevalue("clone"), **where)
    else:
        run("ansible-galaxy", "collection", "install", request.getfixturevalue("archive"), **where)
    run("ansible-galaxy", "collection", "verify", "--offline", "patchwork.kube", **where)
    settings = api.create(objects.simple("ConfigMap", namespace))
    options = {"patch_name": "p", **objects.target(settings), "definition": {"data": {"from": source}}}
    run_tasks(tmp_path, [{"patchwork.kube.k8s_ssa_patch": options}], env={"KUBECONFIG": cluster.kubeconfig, **where})
    assert api.get(settings)["data"] == {"from": source}
    assert list((tmp_path / "installed").rglob("patcher.*.pyc"))


@pytest.mark.tooling
def test_galaxy_imports_it(archive, tmp_path):
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")  # make lint has run it
    settings = {"GALAXY_IMPORTER_CONFIG": tmp_path / "importer.cfg"}
    output = run(sys.executable, "-m", "galaxy_importer.main", archive, cwd=tmp_path, **settings)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))] == []


@pytest.mark.tooling
def test_the_plugin_documentation_passes_antsibull_docs(clone):
    output = run("antsibull-docs", "lint-collection-docs", "--plugin-docs", "--validate-collection-refs", "self", clone)
    assert "plugins/" not in output


@pytest.mark.tooling
def test_it_passes_the_sanity_tests(clone):
    """`make test-sanity` includes the slow ones."""
    from ansible_test._internal.python_requirements import get_venv_packages

    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    pip = get_venv_packages(type("Python", (), {"version": python}))["pip"]
    home = programs.CACHE / "ansible-test"  # its environments take minutes to build, so they are kept
    (home / ".ansible/test/cache").mkdir(parents=True, exist_ok=True)
    (home / f".ansible/test/cache/get_pip_{pip.replace('.', '_')}.py").write_text(GET_PIP)
    # It also hides the user's pip settings, without which a private package index is out of reach.
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, check=True)
    settings = dict(re.findall(r"^\S+\.(cert|index-url|proxy|trusted-host)='(.*)'$", listed.stdout, re.MULTILINE))
    (home / ".pip").mkdir(mode=0o700, exist_ok=True)
    (home / ".pip/pip.conf").write_text("[global]\n" + "".join(f"{key} = {text}\n" for key, text in settings.items()))
    skipped = () if os.environ.get("SANITY") == "all" else SLOW_SANITY_TESTS
    options = ["--python", python, "--color=no", "--exclude=tests/", *(f"--skip-test={name}" for name in skipped)]
    output = run("ansible-test", "sanity", *options, cwd=clone, HOME=home)
    assert 'Running sanity test "validate-modules"' in output
