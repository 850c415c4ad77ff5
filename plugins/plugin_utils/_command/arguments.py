"""Declare the command's verbs and options."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

_EXIT_CODES = "Exit status: 0 is success, 1 a patch that is stale or at fault, and 2 bad usage or unreadable input."


def parser() -> argparse.ArgumentParser:
    command = argparse.ArgumentParser(
        prog="patchwork",
        description="Use a patch set of patchwork.kube without a cluster. It connects to nothing.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    command.add_argument("--version", action="version", version=f"patchwork {_version()}")
    verbs = command.add_subparsers(dest="verb", required=True, metavar="COMMAND", title="commands")

    def verb(name: str, summary: str, description: str) -> argparse.ArgumentParser:
        return verbs.add_parser(name, help=summary, description=description, epilog=_EXIT_CODES, allow_abbrev=False)

    render = verb(
        "render",
        "put a set's patches on manifests",
        "Read manifests on stdin, and write them to stdout with the set's patches on them. On failure stdout is empty.",
    )
    _add_set_options(render)
    render.add_argument("-n", "--namespace", default="", metavar="NS", help="for objects and patches that have none")
    _add_paths(render, "--namespaces", "a file or folder of Namespace objects, for namespace_selectors")
    render.add_argument("--ignore-missing", action="store_true", help="accept a patch whose target is not in the input")
    check = verb("check", "list the faults in a set's files", "List every fault of a set, with its file and line.")
    _add_set_options(check)
    check.add_argument(
        "--format", choices=["text", "json"], default="text", help="the form of the list (default: text)"
    )
    verb("schema", "print a JSON Schema of a patch file", "Print a JSON Schema of a patch file, for editors.")
    return command


def _add_set_options(verb: argparse.ArgumentParser) -> None:
    verb.add_argument("set", metavar="SET", help="a folder of patch files, or one file")
    _add_paths(verb, "--overlay", "a folder of patches to lay over the set", "DIR")
    _add_paths(verb, "--crds", "a file or folder of CustomResourceDefinitions, or of a server's OpenAPI documents")
    _add_paths(verb, "--vault-id", "a vault identity, as ansible-playbook takes it", "ID")
    _add_paths(verb, "--vault-password-file", "a file or script that gives a vault's password", "FILE")


def _add_paths(verb: argparse.ArgumentParser, option: str, summary: str, metavar: str = "PATH") -> None:
    verb.add_argument(option, action="append", default=[], metavar=metavar, help=f"{summary}; may be repeated")


def _version() -> str:
    galaxy = (Path(__file__).parents[3] / "galaxy.yml").read_text(encoding="utf-8")
    return str(re.findall(r"^version: (\S+)", galaxy, re.MULTILINE)[0])
