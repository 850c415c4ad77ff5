import pytest

from tests.support.command import patchwork, write_set


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Write the files into the set `patches`, and run a verb on it."""
    monkeypatch.chdir(tmp_path)

    def verb(name, *arguments, stdin="", **files):
        return patchwork(name, write_set("patches", **files), *arguments, stdin=stdin)

    return verb


@pytest.fixture
def render(run):
    return lambda stdin, *arguments, **files: run("render", *arguments, stdin=stdin, **files)
