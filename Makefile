# Every target first makes .venv with the locked development dependencies.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test test-postgresql lint lock

serve: .venv/installed
	$(BIN)/reid serve $(ARGS)

test: .venv/installed
	$(BIN)/pytest $(ARGS)

test-postgresql: .venv/installed
	$(BIN)/pytest --database postgresql tests/storage tests/service tests/api tests/formats $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Locks whatever is in .venv now.
lock:
	$(BIN)/pip freeze --exclude reidserve --exclude torchreid | sed 's/+cpu$$//' > requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[dev]'
	touch $@
