"""`make bench` runs every comparison, and `make bench ARGS=tasks` one. Each is a module here with a `main()`."""

import importlib
import sys

from tests.support.control_plane import exit_on_signals

PATCHING = ["tasks", "fleet", "changes", "images", "planning", "policies", "sets", "render"]
DEVICES = ["pools", "claims", "fit"]

exit_on_signals()
for name in sys.argv[1:] or [*PATCHING, *DEVICES]:
    importlib.import_module(f"tests.bench.{name}").main()
