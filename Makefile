# Every target first makes .venv with the locked development dependencies.

PYTHON ?= python3
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin

.PHONY: serve test test-postgresql lint cuda lock

serve: .venv/installed
	$(BIN)/reid serve $(ARGS)

test: .venv/installed
	$(BIN)/pytest $(ARGS)

# These spend their time on training and scoring, which are the same on either database.
NUMERICAL := test_without_torch.py models/test_activation.py search/test_decisions.py \
	search/test_poor_crops.py

test-postgresql: .venv/installed
	$(BIN)/pytest --database postgresql tests/storage tests/service tests/api tests/formats \
		$(addprefix --ignore tests/service/,$(NUMERICAL)) $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Swaps torch's CPU build for pip's usual one, which on Linux brings some 5 GB of CUDA libraries.
cuda: .venv/installed
	$(BIN)/pip uninstall --quiet --yes torch
	$(BIN)/pip install --requirement requirements-dev.txt

# Locks whatever is in .venv now.
lock:
	$(BIN)/pip freeze --exclude reidserve --exclude torchreid | sed 's/+cpu$$//' > requirements-dev.txt

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --retries 0 --timeout 10 --index-url $(TORCH_CPU_INDEX) \
		--constraint requirements-dev.txt torch \
		|| echo "No CPU build of torch came from $(TORCH_CPU_INDEX). Taking pip's usual one."
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[dev]'
	touch $@
