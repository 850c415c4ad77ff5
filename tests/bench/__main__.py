"""`make bench` runs every comparison, and `make bench ARGS=tasks` one. Each is a module here with a `main()`."""

import importlib
import sys

from tests.support.control_plane import exit_on_signals

exit_on_signals()
for name in sys.argv[1:] or ["tasks", "fleet", "changes", "planning", "policies", "sets", "pools", "claims", "fit"]:
    importlib.import_module(f"tests.bench.{name}").main()
