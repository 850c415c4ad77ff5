"""Run the command `patchwork` on files that a test has written."""

import contextlib
import io
import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import yaml

from plugins.plugin_utils._command.main import main
from tests.support.collection import ROOT, environment

_ONE_AT_A_TIME = threading.Lock()  # The command's module has one set of streams.


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str

    @property
    def objects(self):
        assert self.code == 0, self.stderr
        with contextlib.suppress(json.JSONDecodeError):
            return [json.loads(self.stdout)]  # As kubectl does. YAML has no surrogate pairs, which JSON may have.
        return [each for each in yaml.load_all(self.stdout, yaml.CSafeLoader) if each]


def patchwork(*arguments, stdin=""):
    """Run it in this process. `stdin` is bytes, text, or a list of objects."""
    text = as_yaml(*stdin) if isinstance(stdin, list) else stdin
    given = io.TextIOWrapper(io.BytesIO(text if isinstance(text, bytes) else text.encode()))
    stdout, stderr = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    streams = SimpleNamespace(stdin=given, stdout=stdout, stderr=stderr)
    with _ONE_AT_A_TIME, mock.patch("plugins.plugin_utils._command.main.sys", streams):
        code = main(list(map(str, arguments)))
    stdout.flush()
    return Done(code, stdout.buffer.getvalue().decode(), stderr.getvalue())


def in_a_process(*arguments, stdin=(), **variables):
    """`stdin` is a list of objects, and `variables` are for the environment."""
    command = [sys.executable, "-c", f"import {main.__module__} as it; it.run()", *map(str, arguments)]
    done = subprocess.run(
        command, input=as_yaml(*stdin), env=environment(PYTHONPATH=ROOT, **variables), capture_output=True, text=True
    )
    return Done(done.returncode, done.stdout, done.stderr)


def as_yaml(*documents):
    return yaml.dump_all(json.loads(json.dumps(documents)), Dumper=yaml.CSafeDumper, sort_keys=False)


def write_set(folder, **files):
    """Write a file for each patch, from its text, its options or a list of them. Return the folder."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, given in files.items():
        text = given if isinstance(given, str) else as_yaml(*(given if isinstance(given, list) else [given]))
        Path(folder, f"{name}.yml").write_text(text)
    return folder
