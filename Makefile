PYTHON ?= python3
VENV ?= .venv
DEMO_VENV ?= build/demo
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup demo test test-unit lint test-sanity test-matrix test-kind soak bench kinds lock

setup: $(VENV)/ready

define new_venv
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: run make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --constraint requirements/dev.txt $(1)
endef

# uv installs these many packages in a third of pip's time.
$(VENV)/ready: requirements/dev.txt
	$(call new_venv,uv)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) --no-deps --requirement $<
	touch $@

$(DEMO_VENV)/ready: requirements/demo.in requirements/dev.txt requirements.txt
	$(call new_venv,--requirement $<)
	touch $@

demo: $(DEMO_VENV)/ready
	$(DEMO_VENV)/bin/python -m tests.demo

# Many tests wait for a server, so one worker more than there are cores still pays.
test: lint
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

test-unit: setup
	HISTORIES=$${HISTORIES:-20} TEXTS=$${TEXTS:-20} $(BIN)/pytest --numprocesses auto tests/unit $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tests.support.collection ansible-lint --offline

test-sanity: setup
	SANITY=all $(BIN)/pytest tests/integration/test_packaging.py -k sanity

test-matrix: setup $(if $(ARGS),,test-sanity)
	$(BIN)/python -m tests.matrix $(ARGS)

test-kind: setup
	$(BIN)/python -m tests.molecule.run kind

soak: setup
	$(BIN)/python -m tests.soak --minutes $(or $(MINUTES),20) $(if $(MANIFESTS),--manifests $(MANIFESTS)) $(ARGS)

bench: setup
	$(BIN)/python -m tests.bench $(ARGS)

kinds: setup
	$(BIN)/python -m tests.support.kinds_table

lock: setup
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		requirements/dev.in --output-file requirements/dev.txt
