# Every target does its own set-up, in .venv and .agents.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
AGENTS ?= .agents
BIN := $(VENV)/bin

.PHONY: demo test test-all runners tricks test-agents lint bench screenshot clean

# With no terminal the demo runs headless, where exit code 1 is the false claim being caught.
demo: $(VENV)/installed
	@if [ -t 0 ] && [ -t 1 ] && [ "$$TERM" != dumb ]; then $(BIN)/stepwatch demo; \
	else $(BIN)/stepwatch demo --headless; [ $$? -eq 1 ]; fi

test: $(VENV)/dev-installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal

test-all: runners
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m 'slow and not agents'
	$(MAKE) test-agents

runners: $(VENV)/dev-installed
	$(BIN)/python -m tests.toolchains

tricks: runners
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m 'not agents' tests/tricks

# The agents' own UIs now and then drop a key on a busy machine, so what fails runs once more, alone.
REAL := $(BIN)/python -m tests.rig.isolate $(AGENTS) -- python -m pytest -q -m agents
test-agents: $(VENV)/dev-installed
	$(BIN)/python -m tests.rig.install $(AGENTS)
	$(REAL) -n 3 --dist worksteal --cache-clear || { [ $$? -eq 1 ] && $(REAL) --last-failed; }

# radon's rank D begins at 21. It lists what is that complex, and never fails by itself.
lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	found=$$($(BIN)/radon cc --min D --show-closures src tests benchmarks) && ! echo "$$found" | grep .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: $(VENV)/dev-installed
	$(BIN)/python -m tests.rig.install $(AGENTS) claude
	$(BIN)/python -m tests.rig.isolate $(AGENTS) -- python -m benchmarks

screenshot: $(VENV)/dev-installed
	$(BIN)/python -m tests.rig.screenshot docs/cockpit.png

clean:
	rm -rf .venv .agents .runners .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	@touch $@

$(VENV)/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
	@touch $@ $(VENV)/installed
